//! A simulation that its caller steps. This plucks a beam, rewinds it, and reads its matrices:
//!
//! ```text
//! cargo run --release --example simulation
//! ```

use std::error::Error;
use stiffstep::{Experiment, Registry, Simulation, SparseMatrix, Stop};

/// xᵀ A x.
fn quadratic_form(matrix: &SparseMatrix, x: &[f64]) -> f64 {
    matrix.multiply(x).iter().zip(x).map(|(product, x)| product * x).sum()
}

fn take_steps(simulation: &mut Simulation, count: usize) -> Result<(), Stop> {
    for _ in 0..count {
        let report = simulation.step()?;
        println!(
            "step {}: t = {:.4} s, {:.4e} J in all",
            report.step,
            report.time,
            simulation.energies().total()
        );
    }
    Ok(())
}

pub fn main() -> Result<(), Box<dyn Error>> {
    let mut simulation = Experiment::bundled("cantilever")?.simulation(&Registry::default())?;

    // A vector holds x, y and z of each node in turn. Bend the beam to a parabola, with its sections turned to suit.
    let rest = simulation.rest();
    let middle = rest.chunks(3).map(|point| point[1]).sum::<f64>() / simulation.points() as f64;
    let curvature = 1e-3;
    let bent = |point: &[f64]| {
        [-curvature * point[0] * (point[1] - middle), 0.5 * curvature * point[0].powi(2), 0.0]
    };
    let shape: Vec<f64> = rest.chunks(3).flat_map(bent).collect();

    // Rayleigh's quotient of that shape is an upper bound on the lowest frequency.
    let (mass, stiffness) = (simulation.mass_matrix(), simulation.stiffness_matrix()?);
    let omega = (quadratic_form(&stiffness, &shape) / quadratic_form(&mass, &shape)).sqrt();
    println!("K has {} rows and {} entries; ω₁ ≤ {omega:.1} rad/s", stiffness.size(), stiffness.values.len());

    simulation.set_state(&shape, &vec![0.0; shape.len()])?;
    take_steps(&mut simulation, 3)?;

    let saved = simulation.snapshot();
    take_steps(&mut simulation, 3)?;
    let first = simulation.displacement();
    simulation.restore(&saved)?;
    take_steps(&mut simulation, 3)?;
    assert_eq!(simulation.displacement(), first, "the steps after a snapshot repeat bit for bit");
    Ok(())
}
