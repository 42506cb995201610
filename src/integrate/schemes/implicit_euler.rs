//! Backward Euler, converged or linearised: v' = v + h a' and u' = u + h v'.

use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense;
use crate::model::State;

pub enum ImplicitEuler {
    Converged,
    /// One Newton step with the exact Jacobian: (M + h D + h² K) Δv = h (f − h K v).
    Linearized,
}

impl Integrator for ImplicitEuler {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        dense::add_scaled(&mut to.displacement, dt, &from.velocity);
        match self {
            // The tangent of a body that is yielding says nothing of how it unloads.
            Self::Linearized if !(system.restarts(from) && system.jolts_history(from)) => {
                system.solve_linearized_stage(from, to, dt * dt, dt)
            }
            _ => system.solve_stage(from, to, dt * dt, dt),
        }
    }

    fn ends_on_solved_stage(&self) -> bool {
        matches!(self, Self::Converged)
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn end_weight(&self) -> f64 {
        1.0
    }
}
