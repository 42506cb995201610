//! The explicit methods that keep energy bounded up to ω h = 2.

use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense::add_scaled;
use crate::model::State;

/// v' = v + h a, then u' = u + h v'.
#[derive(Default)]
pub struct SymplecticEuler {
    acceleration: Vec<f64>,
}

impl Integrator for SymplecticEuler {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        system.acceleration(from, &mut self.acceleration);
        add_scaled(&mut to.velocity, dt, &self.acceleration);
        add_scaled(&mut to.displacement, dt, &to.velocity);
        system.apply_pins(to);
        Ok(())
    }

    fn stable_up_to(&self) -> f64 {
        2.0
    }
}

/// Velocity Verlet. Viscous forces at the end of the step see the estimate v + h a, which keeps the
/// method explicit and of second order.
#[derive(Default)]
pub struct Verlet {
    first: Vec<f64>,
    change: Vec<f64>,
}

/// Moves `state`, which has its final time already, over `dt` from the acceleration `first`. It leaves in `change` the
/// acceleration at the end, less that one.
pub(super) fn verlet_step(
    system: &mut System,
    state: &mut State,
    dt: f64,
    first: &[f64],
    change: &mut Vec<f64>,
) {
    add_scaled(&mut state.velocity, 0.5 * dt, first);
    add_scaled(&mut state.displacement, dt, &state.velocity);
    add_scaled(&mut state.velocity, 0.5 * dt, first);
    system.apply_pins(state);
    system.acceleration(state, change);
    add_scaled(change, -1.0, first);
    add_scaled(&mut state.velocity, 0.5 * dt, change);
}

impl Integrator for Verlet {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        system.acceleration(from, &mut self.first);
        verlet_step(system, to, dt, &self.first, &mut self.change);
        Ok(())
    }

    fn order(&self) -> u32 {
        2
    }

    fn stable_up_to(&self) -> f64 {
        2.0
    }
}
