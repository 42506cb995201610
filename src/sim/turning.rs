//! How far the solids of small strain have turned. Their law takes a rotation by θ for a strain of θ²/2.

use super::Simulation;
use crate::fem::Solid;
use crate::math::{SortWith, Vec3, at_node};
use nalgebra::Matrix3;

/// A rotation is spread over a body, so this many of its elements show it.
const SAMPLES: usize = 64;

/// The angle is that which this fraction of them pass, since a point load or a clamp's corner distorts a few.
const WORST_FRACTION: f64 = 0.1;

/// Explicit steps are so short that it is enough to look after this many.
const EXPLICIT_STEPS: u64 = 32;

impl Simulation {
    pub(super) fn watch_turning(&mut self) {
        if self.method.is_implicit() || self.steps.is_multiple_of(EXPLICIT_STEPS) {
            self.turns = self.largest_turns();
        }
    }

    /// In radians: the largest rotation so far of each of [`Bodies::solids`](crate::bodies::Bodies::solids), or 0 for one
    /// whose stress turns with it.
    pub(crate) fn largest_turns(&self) -> Vec<f64> {
        let (scene, displacement) = (self.scene(), &self.state.displacement);
        let largest = |(index, solid): (usize, &std::sync::Arc<Solid>)| {
            let now = if solid.is_small_strain() {
                turn(solid, &scene.model.nodes.rest, displacement)
            } else {
                0.0
            };
            self.turns.get(index).map_or(now, |earlier| earlier.max(now))
        };
        scene.bodies.solids().enumerate().map(largest).collect()
    }
}

fn turn(solid: &Solid, rest: &[Vec3], displacement: &[f64]) -> f64 {
    let elements = solid.elements();
    let angle = |nodes: &[u32]| {
        let edges = |of: &dyn Fn(usize) -> Vec3| {
            Matrix3::from_columns(&[1, 2, 3].map(|corner| of(nodes[corner] as usize) - of(nodes[0] as usize)))
        };
        let gradient =
            edges(&|node| at_node(displacement, node)) * edges(&|node| rest[node]).try_inverse()?;
        // For F = R(θ), the skew part of F has the norm √2 sin θ, and tr F = 1 + 2 cos θ.
        let sine = (gradient - gradient.transpose()).norm() / 8f64.sqrt();
        Some(sine.atan2(1.0 + 0.5 * gradient.trace()))
    };
    let mut angles: Vec<f64> =
        elements.connectivity().step_by(elements.count.div_ceil(SAMPLES)).filter_map(angle).collect();
    angles.sort_with(|a, b| b.total_cmp(a));
    angles.get((WORST_FRACTION * angles.len() as f64) as usize).copied().unwrap_or(0.0)
}
