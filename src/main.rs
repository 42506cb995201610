//! The `stiffstep` command, with the built-in materials and integrators.

fn main() -> std::process::ExitCode {
    stiffstep::cli::main(&stiffstep::Registry::default())
}
