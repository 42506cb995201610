//! A term as single nodes feel it, for methods that move one node at a time.

use super::{Jacobian, Kinematics};
use crate::math::Vec3;
use nalgebra::Matrix3;

/// The force on a node, and its diagonal block of a Jacobian.
#[derive(Clone, Copy, Default)]
pub struct NodalResponse {
    pub force: Vec3,
    pub block: Matrix3<f64>,
}

/// Adds a term's response at each of the nodes that it was made for, in their order. The block may leave out what
/// [`Structure::Semidefinite`](super::Structure::Semidefinite) does.
pub type NodalKernel = Box<dyn FnMut(Kinematics, Jacobian, &mut [NodalResponse]) + Send>;

/// Each of `stencils` that has one of the sorted `nodes`: its index, that node's index within it, and that in `nodes`.
pub fn stencils_at<'a>(nodes: &[u32], stencils: impl Iterator<Item = &'a [u32]>) -> Vec<[usize; 3]> {
    let mut found = Vec::new();
    for (index, stencil) in stencils.enumerate() {
        for (corner, node) in stencil.iter().enumerate() {
            if let Ok(place) = nodes.binary_search(node) {
                found.push([index, corner, place]);
            }
        }
    }
    found
}
