//! Time integrators, and the handle through which they see a model.

mod implicit_euler;
mod limit;
mod runge_kutta;
mod symplectic;
mod system;

pub use implicit_euler::ImplicitEuler;
pub use limit::{Limit, stability_limit};
pub use runge_kutta::RungeKutta;
pub use symplectic::{SymplecticEuler, Verlet};
pub use system::System;

use crate::model::State;
use crate::newton::SolveFailure;

/// A way to take one step in time. Each run gets its own instance, so it may keep scratch space.
pub trait Integrator: Send {
    /// Sets the displacements and velocities of `to`, which is `dt` after `from`.
    ///
    /// `to` arrives as a copy of `from`, with its time already advanced. Its pinned unknowns must end
    /// up at their pins: see [`System::apply_pins`]. `from` need not be where the last call ended, so an
    /// integrator that remembers earlier steps must check its time.
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure>;

    /// Whether it solves stages. The solver is then set up before the first step, and `[solver]` applies.
    fn is_implicit(&self) -> bool {
        false
    }

    /// The share of a step for which forces act at their final value rather than their first.
    /// It sets the quadrature of the `work` and `dissipated` columns.
    fn end_weight(&self) -> f64 {
        0.5
    }
}
