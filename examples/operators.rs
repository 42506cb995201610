//! An integrator that is built on M, K, D and f. This measures its order on a scene:
//!
//! ```text
//! cargo run --release --example operators
//! ```

use stiffstep::{Experiment, Integrator, Options, Registry, Result, SolveFailure, State, System};

/// The one-stage Rosenbrock method of order 2, which is the midpoint rule with f replaced by its tangent:
///
/// M Δv = h (f − ½ K Δu − ½ D Δv), where Δu = h (v + ½ Δv).
///
/// It starts from a guess δu, δv that is already right on the pins. The correction c to δv takes one linear solve:
///
/// (M + ½ h D + ¼ h² K) c = h (f − ½ K δu − ½ D δv) − M δv
#[derive(Default)]
struct Rosenbrock {
    /// The start of the step, with the loads of its middle.
    at: State,
    /// The right-hand side, and then c.
    correction: Vec<f64>,
    product: Vec<f64>,
}

fn add_scaled(sum: &mut [f64], scale: f64, x: &[f64]) {
    sum.iter_mut().zip(x).for_each(|(sum, x)| *sum += scale * x);
}

fn difference(to: &[f64], from: &[f64]) -> Vec<f64> {
    to.iter().zip(from).map(|(to, from)| to - from).collect()
}

impl Integrator for Rosenbrock {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let Self { at, correction, product } = self;
        at.copy_from(from);
        at.time += 0.5 * dt;

        add_scaled(&mut to.displacement, dt, &from.velocity);
        system.apply_pins(to);
        let delta_u = difference(&to.displacement, &from.displacement);
        let delta_v = difference(&to.velocity, &from.velocity);

        system.forces(at, correction);
        correction.iter_mut().for_each(|force| *force *= dt);
        system.jacobian_product(at, 1.0, 0.0, &delta_u, product);
        add_scaled(correction, -0.5 * dt, product);
        system.jacobian_product(at, 0.0, 1.0, &delta_v, product);
        add_scaled(correction, -0.5 * dt, product);
        system.mass_product(&delta_v, product);
        add_scaled(correction, -1.0, product);

        system.shifted_solve(at, 0.25 * dt * dt, 0.5 * dt, correction)?;
        add_scaled(&mut to.displacement, 0.5 * dt, correction);
        add_scaled(&mut to.velocity, 1.0, correction);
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
    registry.add_integrator("rosenbrock", "linearly implicit, order 2; does not damp", Rosenbrock::default);
    registry
}

pub fn experiment() -> Result<Experiment> {
    let mut experiment = Experiment::bundled("convergence")?;
    experiment.set("study.integrators", r#"["rosenbrock"]"#)?.set("study.dt", "[1e-3, 5e-4, 2.5e-4]")?;
    Ok(experiment)
}

fn main() -> Result<()> {
    let summary = experiment()?.run(&registry(), &Options::default())?;
    println!("{}\nResults are in {}.", summary.findings.join("\n"), summary.folder.display());
    Ok(())
}
