//! The error of natural frequencies, by Rayleigh's quotient ω² = φᵀKφ / φᵀMφ: that of the mode's strain energy, and that
//! which lumping makes in its kinetic energy.

use super::enriched::EnrichedSolid;
use super::excess::StiffnessExcess;
use super::hooke::small_stresses;
use super::lanes::{FunctionSums, LaneGroup, Pass, weighted_sum};
use super::supports::Supports;
use super::{ErrorSite, MeshError, net_error};
use crate::analysis::NaturalMode;
use crate::bodies::{Bodies, Body, SolidPart};
use crate::math::{at_node, dot, parallel};
use crate::model::{Model, State};
use pulp::Simd;

pub struct FrequencyError {
    pub error: MeshError,
    /// The place of the worst mode among those given.
    pub mode: usize,
}

/// For the worst of the `modes` about `state`. It is 0 if all are rigid.
pub fn frequency_error(
    bodies: &Bodies,
    model: &Model,
    state: &State,
    modes: &[NaturalMode],
) -> FrequencyError {
    let supports = Supports::new(model, bodies, state.kinematics(), &[]);
    let bodies = bodies.iter().filter(|body| !body.solid_parts().is_empty());
    let solids =
        parallel::map(bodies, |body| EnrichedSolid::new(body, model, &state.displacement, &supports));
    let mut worst = FrequencyError { error: MeshError::new(0.0, None), mode: 0 };
    for (place, mode) in modes.iter().enumerate().filter(|(_, mode)| mode.omega != 0.0) {
        let error = mode_error(model, state, &solids, mode);
        if error.fraction > worst.error.fraction {
            worst = FrequencyError { error, mode: place };
        }
    }
    worst
}

fn mode_error(model: &Model, state: &State, solids: &[EnrichedSolid], mode: &NaturalMode) -> MeshError {
    let found = parallel::map(solids, |solid| {
        let stresses = |part: &SolidPart| {
            let moved = f64::from(!part.solid.is_small_strain());
            small_stresses(
                &part.solid,
                &|node| model.nodes.rest[node] + at_node(&state.displacement, node) * moved,
                &mode.shape,
            )
        };
        let stresses: Vec<_> = solid.body().solid_parts().iter().map(stresses).collect();
        Some((solid.body(), StiffnessExcess::new(solid, &stresses, &[], 0.0)?))
    });
    let found: Vec<(&dyn Body, StiffnessExcess)> = found.into_iter().flatten().collect();
    let inertia = model.mass.norm_squared(&mode.shape);
    let of_stiffness = |part: fn(&StiffnessExcess) -> f64| {
        found.iter().map(|(_, own)| own.energy_norm * part(own)).sum::<f64>() / (mode.omega.powi(2) * inertia)
    };
    let excess_inertia: f64 = solids.iter().map(|solid| excess_inertia(solid, &mode.shape)).sum();
    // Each is the true frequency over the mesh's, as one cause would have it.
    let by_shapes = (1.0 - of_stiffness(|own| own.stiff)).max(0.0).sqrt();
    let by_cap = (1.0 + of_stiffness(|own| own.soft)).sqrt();
    let by_lumping = (inertia / (inertia - excess_inertia)).sqrt();
    let error = |ratio: f64| 1.0 - ratio.min(ratio.recip());
    let net = net_error(
        error(by_shapes * by_cap * by_lumping),
        error(by_shapes),
        error(by_cap * by_lumping.max(1.0)),
    );
    MeshError {
        is_from_lumping: error(by_lumping) > error(by_shapes * by_cap),
        ..MeshError::new(net, ErrorSite::find(&found, &model.nodes.rest))
    }
}

/// φᵀMφ for a lumped mass, less that for the consistent one.
fn excess_inertia(solid: &EnrichedSolid, shape: &[f64]) -> f64 {
    if !solid.is_lumped() {
        return 0.0;
    }
    let field = solid.space.field(&|node| at_node(shape, node));
    solid.parts.iter().flat_map(|part| part.run(&ExcessInertia(&field), &mut [])).sum()
}

struct ExcessInertia<'a>(&'a [[f64; 3]]);

impl Pass<1> for ExcessInertia<'_> {
    type Kept = f64;

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, _: &mut FunctionSums<1>, sum: &mut f64) {
        let basis = group.part.basis;
        let vectors = group.gather_field(self.0, 0..basis.own);
        for (&vector, weights) in vectors.iter().zip(&basis.lumping_excess) {
            *sum += (dot(vector, weighted_sum(weights, &vectors)) * group.load(&group.batch.masses)).sum();
        }
    }
}
