//! Solves with the exact matrix of a stage that has converged, or with its transpose, for derivatives of the motion.
//!
//! The factor that found the stage preconditions them. With that of projective dynamics, A, this is the iteration
//! z ← A⁻¹(b + ΔA z) of DiffPD (Du et al. 2021), with GMRES to choose the length of each update.

use super::{Predictor, SolverPool, StageSolver, Weights};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::Kinematics;

/// No linear solve can be trusted further.
const LEAST_TOLERANCE: f64 = 1e-12;

/// The matrix of one stage.
pub struct LinearizedStage<'a> {
    solver: &'a mut StageSolver,
    at: Kinematics<'a>,
    weights: Weights,
}

impl SolverPool {
    /// It is meant for after the run, since it spoils what the solver has learned of the motion.
    pub fn linearize<'a>(
        &'a mut self,
        at: Kinematics<'a>,
        weights: Weights,
        is_transposed: bool,
    ) -> Result<LinearizedStage<'a>, SolveFailure> {
        let solver = self.solver_for(weights);
        solver.krylov.is_transposed = is_transposed;
        solver.preconditioner.begin_stage(weights);
        solver.preconditioner.prepare(at)?;
        Ok(LinearizedStage { solver, at, weights })
    }
}

impl LinearizedStage<'_> {
    /// `rhs` must be zero where it is pinned. The earlier solutions of the same `series` give the first guess.
    pub fn solve(&mut self, series: usize, rhs: &[f64], x: &mut [f64]) -> Result<(), SolveFailure> {
        let (StageSolver { model, settings, preconditioner, krylov, predictors, .. }, at, weights) =
            (&mut *self.solver, self.at, self.weights);
        if dense::max_abs(rhs) == 0.0 {
            x.fill(0.0);
            return Ok(());
        }
        let predictor = predictors.entry(usize::MAX - series).or_insert_with(|| Predictor::new(x.len()));
        predictor.guess(0, 1.0, x);
        let weight = if weights.is_static() { 0.0 } else { weights.position };
        preconditioner.null_space.set_free_fall(x, |dof| weight * rhs[dof]);
        krylov.begin_at(at, weights, rhs, x);
        let (tolerance, mut floor) = (settings.tolerance.max(LEAST_TOLERANCE).powi(2), None);
        for _ in 0..settings.max_iterations {
            if preconditioner.policy.is_due() && !preconditioner.policy.was_refactorized_in_stage() {
                preconditioner.refactorize(at)?;
            }
            let decrement = krylov.iterate(preconditioner, at, weights, x)?;
            preconditioner.policy.count_iteration(1.0);
            let Some(decrement) = decrement else { continue };
            // Where the matrix is indefinite, the solution's own size in its norm can vanish.
            let floor = *floor.get_or_insert(f64::EPSILON * decrement);
            if decrement <= tolerance * dense::dot(x, rhs).abs().max(floor) {
                predictor.record(0, [&*x], model.mass.lumped());
                return Ok(());
            }
        }
        Err(SolveFailure::IterationLimit)
    }
}

impl Drop for LinearizedStage<'_> {
    fn drop(&mut self) {
        self.solver.preconditioner.policy.end_stage(1);
        self.solver.krylov.is_transposed = false;
    }
}
