//! The lowest modes of the present stiffness, which follow the motion from step to step.

use super::linearized::LinearizedStep;
use super::projected::momentum;
use crate::error::SolveFailure;
use crate::linalg::{EigenGoal, Operator, RitzBlock, block_size, lowest_block};
use crate::math::{Random, dense};
use crate::model::{Jacobian, TermKind};
use crate::solver::{ShiftedInverse, SolverPool, Weights};
use std::borrow::Cow;

/// As fractions of an element's own ω²: the shift σ that lets a free body be factorised, and the round-off of any ω².
const SHIFT: f64 = 1e-9;
const NOISE: f64 = 1e-18;

/// A mode slower than this ω h needs no more accuracy than one that has it, since a step hardly tells it from rest.
const SLOWEST: f64 = 0.1;

/// The iterations of the first search, and of one that starts from the last. A slack sheet has a crowd of modes
/// that no number would tell apart.
const COLD_ITERATIONS: usize = 60;
const WARM_ITERATIONS: usize = 12;

/// The symmetric part of the K that does not depend on the velocity, plus σ M, with the metric M.
struct StiffnessPencil<'a> {
    step: &'a LinearizedStep,
    inverse: ShiftedInverse<'a>,
    shift: f64,
    solves: u64,
    failure: Option<SolveFailure>,
}

impl Operator for StiffnessPencil<'_> {
    fn multiply(&mut self, x: &[f64]) -> Vec<f64> {
        let (model, at) = (&self.step.model, self.step.at.kinematics());
        let mut product = vec![0.0; x.len()];
        model.mass.apply(self.shift, x, &mut product);
        for term in model.all_terms() {
            match term.info().kind {
                TermKind::Conservative => term.add_product(at, Jacobian::STIFFNESS, x, &mut product),
                TermKind::Follower => {
                    let half = Jacobian { stiffness: 0.5, damping: 0.0 };
                    term.add_product(at, half, x, &mut product);
                    term.add_transposed_product(at, half, x, &mut product);
                }
                TermKind::Dissipative | TermKind::Dead => {}
            }
        }
        dense::update(&mut product, [&model.free], |product, [free]| free * product);
        product
    }

    fn precondition(&mut self, x: &[f64]) -> Vec<f64> {
        let mut response = x.to_vec();
        self.solves += 1;
        if let Err(failure) = self.inverse.estimate(&mut response) {
            self.failure = Some(failure);
            response.fill(0.0);
        }
        self.inverse.set_free_fall(&mut response, |dof| x[dof] / self.shift);
        response
    }

    fn metric<'a>(&self, x: &'a [f64]) -> Cow<'a, [f64]> {
        let mut product = momentum(&self.step.model.mass, x);
        dense::update(&mut product, [&self.step.model.free], |product, [free]| free * product);
        Cow::Owned(product)
    }
}

/// Those of the `count` lowest modes that converge to the solver's tolerance in the energy norm, M-orthonormal.
/// The search starts from the modes that `solvers` kept, and has a factor of its own.
pub fn follow_modes(
    step: &LinearizedStep,
    solvers: &mut SolverPool,
    count: usize,
) -> Result<Vec<Vec<f64>>, SolveFailure> {
    let (model, dt) = (&step.model, step.dt);
    if count == 0 {
        return Ok(Vec::new());
    }
    let scale = model.energy_scale() / (model.mass.total() * model.element_size.powi(2));
    let shift = if scale.is_normal() { SHIFT * scale } else { (dt * dt).recip() };
    let relative = solvers.settings().tolerance.powi(2);
    let goal = EigenGoal {
        relative,
        noise: (NOISE / SHIFT * shift).max(relative * (SLOWEST / dt).powi(2)),
        most_iterations: if solvers.modes.is_empty() { COLD_ITERATIONS } else { WARM_ITERATIONS },
    };

    let (mut starts, mut random) = (std::mem::take(&mut solvers.modes), Random::new(0));
    starts.resize_with(block_size(count), || model.free.iter().map(|free| free * random.signed()).collect());
    let weights = Weights { position: shift.recip(), velocity: 0.0 };
    let inverse = solvers.shifted_inverse(step.at.kinematics(), weights)?;
    let mut pencil = StiffnessPencil { step, inverse, shift, solves: 0, failure: None };
    let block = lowest_block(&mut pencil, count, goal, starts);
    pencil.inverse.finish(pencil.solves / block_size(count) as u64);
    if let Some(failure) = pencil.failure {
        return Err(failure);
    }
    let RitzBlock { pairs, converged } = block.ok_or(SolveFailure::NotFinite)?;
    solvers.modes = pairs.into_iter().map(|(_, shape)| shape).collect();
    Ok(solvers.modes[..converged.min(count)].to_vec())
}
