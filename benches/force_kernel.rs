//! The vector kernel for energy and forces beside the scalar one, on one thread: `cargo bench`.

use std::hint::black_box;
use std::time::Instant;
use stiffstep::benchmark::force_kernels;

const CELLS: [u32; 3] = [40, 8, 8];
const ROUNDS: usize = 300;

fn seconds(kernel: &mut impl FnMut() -> f64) -> f64 {
    let began = Instant::now();
    black_box(kernel());
    began.elapsed().as_secs_f64()
}

fn compare() {
    let elements = f64::from(6 * CELLS.iter().product::<u32>());
    println!("{elements} elements, best of {ROUNDS} rounds, in millions of elements a second");
    println!("{:20}{:>8}{:>8}{:>8}", "material", "vector", "scalar", "ratio");
    for ((name, mut vector), (_, mut scalar)) in
        force_kernels(CELLS, true).into_iter().zip(force_kernels(CELLS, false))
    {
        // Turn about, so that both see the same machine.
        let rounds = (0..ROUNDS).map(|_| [seconds(&mut vector), seconds(&mut scalar)]);
        let best =
            rounds.fold([f64::INFINITY; 2], |best, round| [best[0].min(round[0]), best[1].min(round[1])]);
        let [vector, scalar] = best.map(|seconds| elements / seconds / 1e6);
        println!("{name:20}{vector:8.1}{scalar:8.1}{:8.2}", vector / scalar);
    }
}

fn main() -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(compare);
    Ok(())
}
