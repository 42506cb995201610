//! The rotations with which a kept factor follows a rod.

use super::frame::{Turn, turned_by};
use super::framework::Framework;
use crate::math::{Mat3, Vec3};
use nalgebra::UnitQuaternion;

/// `turn`, then the least rotation that brings it to take the direction of `rest` to that of `now`.
fn aligned(turn: Turn, rest: Vec3, now: Vec3) -> Turn {
    let carried = turned_by(&turn, rest);
    let lengths = (carried.norm_squared() * now.norm_squared()).sqrt();
    let whole = Turn::from_parts(lengths + carried.dot(&now), carried.cross(&now)) * turn;
    let norm = whole.norm();
    if norm > 0.0 { whole * norm.recip() } else { turn }
}

impl Framework {
    /// Each point's rotation follows its tangent, and differs from that of the point before by no twist. A round
    /// section is as stiff after a twist as before, so only the centreline counts.
    pub fn set_point_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        let mut set = |point: u32, turn: Turn| {
            let matrix = UnitQuaternion::new_unchecked(turn).to_rotation_matrix();
            rotations[point as usize] = Mat3::from_fn(|i, j| matrix[(i, j)]);
        };
        let mut carried = None;
        for (index, segment) in self.segments().iter().enumerate() {
            let (mut rest, mut now) = (segment.tangent * segment.length, segment.span(displacement));
            let at_tail = carried.unwrap_or_else(|| {
                let own = aligned(Turn::identity(), rest, now);
                set(segment.ends()[0], own);
                own
            });
            let next = self.next(index).map(|next| &self.members[next]);
            if let Some(next) = next {
                rest += next.tangent * next.length;
                now += next.span(displacement);
            }
            let at_head = aligned(at_tail, rest, now);
            set(segment.head, at_head);
            carried = next.map(|_| at_head);
        }
    }
}
