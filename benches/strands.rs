//! `dftl` on 10,000 strands beside a scalar loop: `cargo bench --bench strands`.

use std::hint::black_box;
use std::time::Instant;
use stiffstep::benchmark::tuft_stepper;

const STRANDS: usize = 10_000;
const STEPS: usize = 100;
const DT: f64 = 0.005;
const GRAVITY: [f64; 3] = [0.0, -9.81, 0.0];

/// The rule as it is usually written: strand by strand, from root to tip.
fn scalar_stepper(particles: usize) -> impl FnMut() -> [f64; 3] {
    let length = 1.0 / (particles - 1) as f64;
    let mut positions: Vec<[f64; 3]> =
        (0..STRANDS * particles).map(|index| [length * (index % particles) as f64, 0.0, 0.0]).collect();
    let mut velocities = vec![[0.0; 3]; positions.len()];
    move || {
        for (x, v) in positions.chunks_mut(particles).zip(velocities.chunks_mut(particles)) {
            for i in 1..particles {
                let predicted = [0, 1, 2].map(|k| x[i][k] + DT * (v[i][k] + DT * GRAVITY[k]));
                let link = [0, 1, 2].map(|k| predicted[k] - x[i - 1][k]);
                let scale = length / (link[0] * link[0] + link[1] * link[1] + link[2] * link[2]).sqrt();
                for k in 0..3 {
                    let placed = x[i - 1][k] + scale * link[k];
                    v[i - 1][k] -= (placed - predicted[k]) * (1.0 / DT);
                    (v[i][k], x[i][k]) = ((placed - x[i][k]) * (1.0 / DT), placed);
                }
            }
            v[0] = [0.0; 3];
        }
        let [x, y, z] = black_box(&positions)[particles - 1];
        [x - 1.0, y, z]
    }
}

/// The seconds of one step, and where it leaves the tip.
fn timed(step: &mut impl FnMut() -> [f64; 3]) -> (f64, [f64; 3]) {
    let began = Instant::now();
    let tip = step();
    (began.elapsed().as_secs_f64(), tip)
}

fn compare(particles: usize) -> stiffstep::Result<()> {
    let (mut lanes, mut scalar) = (tuft_stepper(STRANDS, particles, DT)?, scalar_stepper(particles));
    let (mut best, mut difference) = ([f64::INFINITY; 2], 0.0_f64);
    // Turn about, so that both see the same machine.
    for _ in 0..STEPS {
        let [ours, plain] = [timed(&mut lanes), timed(&mut scalar)];
        best = [best[0].min(ours.0), best[1].min(plain.0)];
        difference = (0..3).fold(difference, |most, k| most.max((ours.1[k] - plain.1[k]).abs()));
    }
    assert!(difference < 1e-9, "the tips are {difference} m apart");
    let threads = rayon::current_num_threads();
    println!("{particles:10}{threads:9}{:9.3}{:9.3}{:8.2}", 1e3 * best[0], 1e3 * best[1], best[1] / best[0]);
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{STRANDS} strands, best of {STEPS} steps, in ms a step");
    println!("{:>10}{:>9}{:>9}{:>9}{:>8}", "particles", "threads", "lanes", "scalar", "ratio");
    for (particles, threads) in [(11, 1), (11, 2), (31, 1), (31, 2)] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| compare(particles))?;
    }
    Ok(())
}
