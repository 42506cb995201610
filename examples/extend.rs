//! The `stiffstep` command with one more material and one more integrator:
//!
//! ```text
//! cargo run --release --example extend -- demo cantilever \
//!     --set solid.beam.material=fung --set time.integrator=implicit-midpoint-rule
//! ```

use std::process::ExitCode;
use stiffstep::{Deformation, Integrator, Material, Moduli, Real, Registry, SolveFailure, State, System};

/// A neo-Hookean solid that stiffens exponentially, as soft tissue does.
struct Fung(Moduli);

impl Material for Fung {
    #[inline(always)]
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
        let log_volume = deformation.volume_change().ln_1p();
        let shear = deformation.green_trace() - log_volume;
        (shear.exp() - 1.0) * self.0.mu + log_volume * log_volume * (0.5 * self.0.lambda)
    }
}

/// Half a step of backward Euler, then the same again along a straight line.
struct MidpointRule;

impl Integrator for MidpointRule {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let (end, half) = (to.time, 0.5 * dt);
        to.time = from.time + half;
        to.displacement.iter_mut().zip(&from.velocity).for_each(|(u, v)| *u += half * v);
        system.solve_stage(from, to, half * half, half)?;
        to.time = end;
        to.displacement.iter_mut().zip(&from.displacement).for_each(|(u, start)| *u = 2.0 * *u - start);
        to.velocity.iter_mut().zip(&from.velocity).for_each(|(v, start)| *v = 2.0 * *v - start);
        system.apply_pins(to);
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }
}

/// The built-in materials and integrators, and these two.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_material("fung", "stiffens exponentially", Fung);
    registry.add_integrator("implicit-midpoint-rule", "implicit, order 2; does not damp", || MidpointRule);
    registry
}

fn main() -> ExitCode {
    stiffstep::cli::main(&registry())
}
