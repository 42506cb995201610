//! The energy of the rigid motion of a model's pieces.

use crate::math::{Vec3, at_node};
use crate::model::{Model, State};
use nalgebra::Matrix3;

/// Gives a straight chain of particles some inertia about its own line.
const RIDGE: f64 = 1e-12;

/// In J: the kinetic energy of the centres of mass, along the axes on which no pin holds their pieces.
pub fn energy_of_flight(model: &Model, state: &State) -> f64 {
    let of_piece = |nodes: &Vec<u32>| {
        let (mut total, mut momentum, mut free) = (0.0, Vec3::zeros(), Vec3::repeat(1.0));
        for node in model.nodes.points_among(nodes) {
            let mass = model.mass.row_sums()[3 * node];
            total += mass;
            momentum += at_node(&state.velocity, node) * mass;
            free.component_mul_assign(&at_node(&model.free, node));
        }
        if total > 0.0 { 0.5 * momentum.component_mul(&free).norm_squared() / total } else { 0.0 }
    };
    model.components().iter().map(of_piece).sum()
}

/// In J: a bound on what the pieces lose by turning for `length`. It is Σ T min(θ², 1), for a piece whose kinetic energy is
/// T and whose rigid rotation would be θ.
pub fn loss_to_turning(model: &Model, state: &State, length: f64) -> f64 {
    let of_piece = |nodes: &Vec<u32>| {
        let particles = || {
            model.nodes.points_among(nodes).map(|node| {
                let position = model.nodes.rest[node] + at_node(&state.displacement, node);
                (model.mass.lumped()[3 * node], position, at_node(&state.velocity, node))
            })
        };
        let total: f64 = particles().map(|(mass, ..)| mass).sum();
        let center = particles().map(|(mass, position, _)| position * mass).sum::<Vec3>() / total;
        let (mut inertia, mut momentum, mut kinetic) = (Matrix3::zeros(), Vec3::zeros(), 0.0);
        for (mass, position, velocity) in particles() {
            let arm = position - center;
            inertia +=
                (Matrix3::identity() * (1.0 + RIDGE) * arm.norm_squared() - arm * arm.transpose()) * mass;
            momentum += arm.cross(&velocity) * mass;
            kinetic += 0.5 * mass * velocity.norm_squared();
        }
        let spin = inertia.cholesky().map_or(0.0, |inertia| inertia.solve(&momentum).norm());
        kinetic * (spin * length).powi(2).min(1.0)
    };
    model.components().iter().map(of_piece).sum()
}
