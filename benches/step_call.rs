//! The time of `Simulation::step` in Rust, which `python_overhead.py` holds the same call from Python to.
//!
//! `step_call FILE.toml COUNT` prints the microseconds that each of the first COUNT steps takes.

use std::time::Instant;
use stiffstep::{Experiment, Registry};

/// As in the Python package.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [file, count] = &arguments[..] else {
        println!("benches/python_overhead.py runs this one.");
        return Ok(());
    };
    let mut simulation = Experiment::load(file)?.simulation(&Registry::default())?;
    let mut times = Vec::new();
    for _ in 0..count.parse()? {
        let began = Instant::now();
        simulation.step()?;
        times.push((1e6 * began.elapsed().as_secs_f64()).to_string());
    }
    println!("{}", times.join(" "));
    Ok(())
}
