//! The `stiffstep` command, with the built-in materials and integrators.

/// It asks for huge pages, without which reading a large mesh is mostly page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    stiffstep::cli::main(&stiffstep::Registry::default())
}
