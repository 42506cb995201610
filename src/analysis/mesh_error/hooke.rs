//! The stress of a small displacement, such as a mode, by Hooke's law.

use crate::fem::Solid;
use crate::math::{Mat3, Vec3, at_node};
use nalgebra::Matrix3;

/// At each quadrature point of each element in turn, for a `motion` of nodes that lie at these `positions`.
pub fn small_stresses(solid: &Solid, positions: &dyn Fn(usize) -> Vec3, motion: &[f64]) -> Vec<Mat3<f64>> {
    let (elements, moduli) = (solid.elements(), solid.point_moduli());
    let kind = elements.kind();
    let slopes: Vec<Vec<[f64; 3]>> =
        kind.quadrature().iter().map(|point| kind.shape_gradients(point.place)).collect();
    let mut stresses = Vec::with_capacity(elements.count * slopes.len());
    let mut nodal = Vec::new();
    for nodes in elements.connectivity() {
        nodal.clear();
        nodal.extend(nodes.iter().map(|&node| (positions(node as usize), at_node(motion, node as usize))));
        let (mut volume, mut swelling) = (0.0, 0.0);
        for slopes in &slopes {
            let (mut jacobian, mut gradient) = (Matrix3::zeros(), Matrix3::zeros());
            for ((position, moved), &slope) in nodal.iter().zip(slopes) {
                jacobian += position * Vec3::from(slope).transpose();
                gradient += moved * Vec3::from(slope).transpose();
            }
            let gradient = gradient * jacobian.try_inverse().unwrap_or_default();
            stresses.push(moduli.hooke(Mat3::from_fn(|i, j| gradient[(i, j)]).symmetric_part()).1);
            volume += jacobian.determinant();
            swelling += jacobian.determinant() * gradient.trace();
        }
        // The rest of λ acts on the mean dilatation.
        let tension = (solid.moduli().lambda - moduli.lambda) * swelling / volume;
        for stress in stresses.iter_mut().rev().take(slopes.len()) {
            *stress = stress.plus_identity(tension);
        }
    }
    stresses
}
