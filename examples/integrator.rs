//! An integrator from outside the crate. This checks a scene's derivatives, then measures the integrator's order
//! on it beside that of a tableau:
//!
//! ```text
//! cargo run --release --example integrator
//! ```
//!
//! For a whole `stiffstep` command that knows it, make `main` call `stiffstep::cli::main(&registry())`.

use stiffstep::{Experiment, Integrator, Options, Registry, Result, SolveFailure, State, System};

/// Richardson extrapolation of backward Euler: twice the result of two half steps, less that of a whole one.
#[derive(Default)]
struct Extrapolated {
    whole: State,
    half: State,
}

fn backward_euler(system: &mut System, from: &State, to: &mut State, time: f64) -> Result<(), SolveFailure> {
    let dt = time - from.time;
    to.copy_from(from);
    to.time = time;
    to.displacement.iter_mut().zip(&from.velocity).for_each(|(u, v)| *u += dt * v);
    system.solve_stage(from, to, dt * dt, dt)
}

impl Integrator for Extrapolated {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let end = to.time;
        backward_euler(system, from, &mut self.whole, end)?;
        backward_euler(system, from, &mut self.half, from.time + 0.5 * dt)?;
        backward_euler(system, &self.half, to, end)?;
        to.displacement.iter_mut().zip(&self.whole.displacement).for_each(|(u, whole)| *u += *u - whole);
        to.velocity.iter_mut().zip(&self.whole.velocity).for_each(|(v, whole)| *v += *v - whole);
        system.apply_pins(to);
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn order(&self) -> u32 {
        2
    }
}

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add_integrator("extrapolated-euler", "implicit, order 2; damps", Extrapolated::default);
    registry
}

pub fn experiment() -> Result<Experiment> {
    let mut experiment = Experiment::bundled("convergence")?;
    experiment
        .set("study.integrators", r#"["extrapolated-euler", "crouzeix"]"#)?
        .set("study.dt", "[1e-3, 5e-4, 2.5e-4]")?;
    Ok(experiment)
}

fn main() -> Result<()> {
    let (experiment, registry, options) = (experiment()?, registry(), Options::default());
    println!("The derivatives pass: {}", experiment.check(&registry, &options)?.passed);
    let summary = experiment.run(&registry, &options)?;
    println!("{}\nResults are in {}.", summary.findings.join("\n"), summary.folder.display());
    Ok(())
}
