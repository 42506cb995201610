//! The kept factor of a stage's matrix H, lent to a method that builds a subspace with it and solves no stage.

use super::{SolverPool, StageSolver, Weights};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::Kinematics;

/// No solve reduces its decrement by more than this factor, which is near the square of round-off.
const LEAST_REDUCTION: f64 = 1e-28;

/// H⁻¹ at one state. Its solutions leave out the translations that no force resists: see [`Self::set_free_fall`].
pub struct ShiftedInverse<'a> {
    solver: &'a mut StageSolver,
    at: Kinematics<'a>,
    weights: Weights,
}

impl SolverPool {
    pub fn shifted_inverse<'a>(
        &'a mut self,
        at: Kinematics<'a>,
        weights: Weights,
    ) -> Result<ShiftedInverse<'a>, SolveFailure> {
        let solver = self.solver_for(weights);
        solver.preconditioner.begin_stage(weights);
        solver.preconditioner.prepare(at)?;
        Ok(ShiftedInverse { solver, at, weights })
    }
}

impl ShiftedInverse<'_> {
    /// Overwrites the forces `x` with an estimate of H⁻¹x, from one solve with the factor.
    pub fn estimate(&mut self, x: &mut [f64]) -> Result<(), SolveFailure> {
        self.solver.preconditioner.solve(self.at, x)?;
        if dense::sum_of([x], |[entry]| entry).is_finite() { Ok(()) } else { Err(SolveFailure::NotFinite) }
    }

    /// Overwrites them with H⁻¹x, by GMRES, and returns the iterations. `goal` gives the decrement rᵀH⁻¹r at which to
    /// stop, from the first one and the solution so far.
    pub fn solve(&mut self, x: &mut [f64], goal: &dyn Fn(f64, &[f64]) -> f64) -> Result<u64, SolveFailure> {
        let StageSolver { settings, preconditioner, krylov, .. } = &mut *self.solver;
        if x.iter().all(|&force| force == 0.0) {
            return Ok(0);
        }
        preconditioner.null_space.balance(x);
        krylov.begin().copy_from_slice(x);
        x.fill(0.0);
        let mut first = None;
        for iteration in 1..=settings.max_iterations {
            let Some(decrement) = krylov.iterate(preconditioner, self.at, self.weights, x)? else { continue };
            let first = *first.get_or_insert(decrement);
            if decrement <= goal(first, x).max(LEAST_REDUCTION * first) {
                return Ok(iteration);
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Translates `motion` so that each part that nothing holds has the momentum Σ `impulse`.
    pub fn set_free_fall(&self, motion: &mut [f64], impulse: impl Fn(usize) -> f64) {
        self.solver.preconditioner.null_space.set_free_fall(motion, impulse);
    }

    /// Ends its use. The growth of these `iterations` from step to step shows when the factor has gone stale.
    pub fn finish(self, iterations: u64) {
        let policy = &mut self.solver.preconditioner.policy;
        for _ in 0..iterations {
            policy.count_iteration(1.0);
        }
        policy.end_stage(0);
    }
}
