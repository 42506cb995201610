//! The error of the stored energy at one state.

use super::enriched::EnrichedSolid;
use super::excess::StiffnessExcess;
use super::hooke::small_stresses;
use super::supports::Supports;
use super::{ErrorSite, MeshError, net_error};
use crate::bodies::{Body, SolidPart};
use crate::fem::{Observation, Solid};
use crate::math::{Mat3, Vec3, at_node, dense, parallel};
use crate::mesh::bounds;
use crate::model::Model;
use crate::scene::Scene;

/// A strain is round-off below this multiple of |u| / h, for the shortest edge h. A solve may leave a strain of up to the
/// second fraction of the angle through which the solid has turned.
const ROUND_OFF: f64 = 1e-13;
const LEFT_BY_SOLVES: f64 = 1e-8;

/// Over all the solids of `scene`. `model` is the scene's, without the pins that have let go.
pub fn energy_error(scene: &Scene, model: &Model, observed: Observation) -> MeshError {
    let supports =
        Supports::new(model, &scene.bodies, observed.at, &scene.nodes_under_point_loads(observed.at));
    let tractions = scene.tractions(observed.at);
    let at_rest = observed.linear.map(|linear| vec![0.0; linear.len()]);
    let bodies = scene.bodies.iter().filter(|body| !body.solid_parts().is_empty());
    let found = parallel::map(bodies, |body| {
        let solid = EnrichedSolid::new(
            body,
            model,
            at_rest.as_deref().unwrap_or(observed.at.displacement),
            &supports,
        );
        let stresses = |part: &SolidPart| match observed.linear {
            Some(linear) => small_stresses(&part.solid, &|node| model.nodes.rest[node], linear),
            None => total_stresses(part, observed, scene.is_static),
        };
        let stresses: Vec<_> = body.solid_parts().iter().map(stresses).collect();
        let excess = StiffnessExcess::new(
            &solid,
            &stresses,
            &tractions,
            noise(&**body, model, observed.at.displacement),
        )?;
        Some((&**body, excess))
    });
    let found: Vec<(&dyn Body, StiffnessExcess)> = found.into_iter().flatten().collect();
    let (mut error, mut lumping, mut total) = (0.0, 0.0, 0.0);
    for (_, excess) in &found {
        let (stiff, soft) =
            (excess.stiff + (-excess.lumping).max(0.0), excess.soft + excess.lumping.max(0.0));
        error += excess.energy_norm * net_error(stiff - soft, stiff, soft);
        lumping += excess.energy_norm * excess.lumping.abs();
        total += excess.energy_norm;
    }
    let fraction = if found.is_empty() { 0.0 } else { error / total };
    MeshError {
        is_from_lumping: lumping > 0.5 * error,
        ..MeshError::new(fraction, ErrorSite::find(&found, &model.nodes.rest))
    }
}

/// The elastic and the viscous stress, since only their sum is in balance.
fn total_stresses(part: &SolidPart, observed: Observation, is_static: bool) -> Vec<Mat3<f64>> {
    let mut stresses = part.solid.point_stresses(observed);
    if part.properties.is_viscous() && !is_static {
        let viscosity = part.properties.viscosity;
        let term = part.solid.viscosity(String::new(), viscosity.lambda, viscosity.mu);
        let viscous = term.downcast::<Solid>().expect("viscosity is a law on the same elements");
        for (sum, stress) in stresses.iter_mut().zip(viscous.point_stresses(observed)) {
            *sum = *sum + stress;
        }
    }
    stresses
}

/// The energy norm of a strain that cannot be told from none.
fn noise(body: &dyn Body, model: &Model, displacement: &[f64]) -> f64 {
    let nodes = body.nodes();
    let moved: Vec<Vec3> = nodes.clone().map(|node| at_node(displacement, node)).collect();
    let extent = |points: &[Vec3]| {
        let (low, high) = bounds(points);
        (high - low).norm()
    };
    let farthest = dense::max_abs(&displacement[3 * nodes.start..3 * nodes.end]);
    let strain = ROUND_OFF * farthest / body.data().min_edge
        + LEFT_BY_SOLVES * extent(&moved) / extent(&model.nodes.rest[nodes]);
    let stiffness = |part: &SolidPart| part.solid.moduli().mu * part.solid.elements().volume;
    2.0 * body.solid_parts().iter().map(stiffness).sum::<f64>() * strain * strain
}
