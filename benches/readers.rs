//! Prints the seconds that one mesh takes to read. `benches/readers.py` runs it beside meshio.

use std::path::Path;
use std::time::Instant;

/// The command's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::args().nth(1).filter(|path| Path::new(path).is_file()) else { return Ok(()) };
    let began = Instant::now();
    std::hint::black_box(stiffstep::benchmark::read_mesh_file(&path)?);
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
