//! What cloth and shells have in common: their triangles, their mass, their filling and their wind.

mod fluids;
mod source;

pub use fluids::{ClosedParts, Fluids, WindTable};
pub use source::{Grid, SheetSource, SourcedSheet};

use crate::math::Vec3;
use crate::model::Nodes;
use std::ops::Range;

/// The lumped mass of each of `nodes`: a third of each triangle around it, at this `density` in kg/m².
pub fn lumped_masses(density: f64, triangles: &[[u32; 3]], nodes: Range<usize>, rest: &[Vec3]) -> Vec<f64> {
    let mut masses = vec![0.0; nodes.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|node| rest[node as usize]);
        let doubled_area = (b - a).cross(&(c - a)).norm();
        for &node in triangle {
            masses[node as usize - nodes.start] += density * doubled_area / 6.0;
        }
    }
    masses
}

/// Lowers the clearance of each node to the least altitude of its triangles.
pub fn limit_clearances(triangles: &[[u32; 3]], nodes: &mut Nodes) {
    for triangle in triangles {
        let [a, b, c] = triangle.map(|node| nodes.rest[node as usize]);
        let altitude =
            (b - a).cross(&(c - a)).norm() / (b - a).norm().max((c - a).norm()).max((c - b).norm());
        for node in triangle.map(|node| node as usize) {
            nodes.clearances[node] = nodes.clearances[node].min(altitude);
        }
    }
}
