//! Updates that turn a body without straining it.

use crate::math::{Vec3, at_node};
use crate::model::Model;
use nalgebra::Matrix3;

/// Points in a line have no inertia about it, so every axis gets this fraction more.
const RIDGE: f64 = 1e-9;

/// Bends a straight `update` d from `displacement` into (I − ω×/2)⁻¹ d, where ω is the spin that best fits d on each
/// connected part. By Cayley's formula, an infinitesimal rotation then becomes a finite one.
pub fn bend_update(model: &Model, displacement: &[f64], update: &mut [f64]) {
    if model.terms.iter().any(|term| term.info().is_linearised) {
        return;
    }
    for part in model.components() {
        let nodes = || model.nodes.points_among(part);
        let place = |node: usize| model.nodes.rest[node] + at_node(displacement, node);
        let center = nodes().map(place).sum::<Vec3>() / nodes().count() as f64;
        let (mut spread, mut moment) = (Matrix3::zeros(), Vec3::zeros());
        for node in nodes() {
            let arm = place(node) - center;
            spread += arm * arm.transpose();
            moment += arm.cross(&at_node(update, node));
        }
        let inertia = Matrix3::from_diagonal_element((1.0 + RIDGE) * spread.trace()) - spread;
        let half = 0.5 * inertia.try_inverse().unwrap_or_default() * moment;
        for node in nodes() {
            let straight = at_node(update, node);
            let bent =
                (straight + half.cross(&straight) + half * half.dot(&straight)) / (1.0 + half.norm_squared());
            update[3 * node..][..3]
                .copy_from_slice(bent.component_mul(&at_node(&model.free, node)).as_slice());
        }
    }
}
