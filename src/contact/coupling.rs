//! The stiffness of contact pair by pair, so that a factor made for other contacts can be corrected.

use super::friction::Motion;
use super::{Contact, Key, Touch};
use crate::math::Vec3;
use nalgebra::Matrix3;

/// The matrix with the blocks w_i w_j `block`, between the corners of a pair.
#[derive(Clone, Copy)]
pub struct Coupling {
    /// Its pair, and whether it is that pair's friction.
    pub source: (bool, Key),
    weights: [f64; 4],
    pub block: Matrix3<f64>,
}

impl Contact {
    /// The semidefinite Jacobian but for the mollifier's part, in order of sources. `scales` are those on the
    /// derivatives by displacement and by velocity.
    pub fn couplings(&self, touch: &Touch, motion: Motion, scales: [f64; 2]) -> Vec<Coupling> {
        let normal = self.pushes(touch, motion[0]).map(|(pair, push)| {
            let (nearest, stiffness) =
                (push.meeting.nearest, scales[0] * push.spring.secant(push.meeting.gap, pair.expected));
            Coupling {
                source: (false, pair.key),
                weights: nearest.weights,
                block: nearest.normal * nearest.normal.transpose() * stiffness,
            }
        });
        let friction = touch.grips.iter().map(|grip| {
            let block =
                grip.resistance(self.slip(grip, motion), grip.heading) * scales[usize::from(!grip.is_static)];
            Coupling { source: (true, grip.key), weights: grip.weights, block }
        });
        normal.chain(friction).filter(|coupling| coupling.block != Matrix3::zeros()).collect()
    }

    /// out += C x.
    pub fn add_coupled(&self, couplings: &[Coupling], x: &[f64], out: &mut [f64]) {
        for Coupling { source: (_, key), weights, block } in couplings {
            let points = self.points(*key);
            let values = self.at_corners(x, points);
            let force = block * (0..4).map(|corner| values[corner] * weights[corner]).sum::<Vec3>();
            self.scatter(points, &weights.map(|weight| force * weight), 1.0, out);
        }
    }
}
