//! Prints the seconds that one mesh takes to read, at best. `benches/readers.py` runs it beside meshio.

use std::path::Path;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::args().nth(1).filter(|path| Path::new(path).is_file()) else { return Ok(()) };
    let mut best = f64::INFINITY;
    for _ in 0..5 {
        let began = Instant::now();
        std::hint::black_box(stiffstep::benchmark::read_mesh_file(&path)?);
        best = best.min(began.elapsed().as_secs_f64());
    }
    println!("{best}");
    Ok(())
}
