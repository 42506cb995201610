//! The rotations with which a kept factor follows a rod.

use super::frame::{Turn, turned_by};
use super::framework::Framework;
use crate::math::{Mat3, Vec3};
use nalgebra::UnitQuaternion;

/// In radians: a joint that is bent by more than this at rest has a plane of its own.
const CURVED: f64 = 0.01;

/// `turn`, then the least rotation that brings it to take the direction of `rest` to that of `now`.
fn aligned(turn: Turn, rest: Vec3, now: Vec3) -> Turn {
    let carried = turned_by(&turn, rest);
    let lengths = (carried.norm_squared() * now.norm_squared()).sqrt();
    let whole = Turn::from_parts(lengths + carried.dot(&now), carried.cross(&now)) * turn;
    let norm = whole.norm();
    if norm > 0.0 { whole * norm.recip() } else { turn }
}

impl Framework {
    /// Each point's rotation follows its tangent and the plane of its bend. Where the rod is straight at rest, it has no
    /// twist against that of the point before. A round section is as stiff after a twist, so only the centreline counts.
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
            let mut binormals = None;
            if let Some(next) = next {
                let ahead = next.span(displacement);
                binormals = Some([segment.tangent.cross(&next.tangent), now.cross(&ahead)]);
                rest += next.tangent * next.length;
                now += ahead;
            }
            let mut at_head = aligned(at_tail, rest, now);
            if let Some([rest, now]) = binormals.filter(|[rest, _]| rest.norm_squared() > CURVED * CURVED) {
                at_head = aligned(at_head, rest, now);
            }
            set(segment.head, at_head);
            carried = next.map(|_| at_head);
        }
    }
}
