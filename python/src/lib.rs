//! The native module of the Python package. It is a thin layer over the public Rust API, in flat arrays and plain
//! tuples; the classes that users see are in `python/stiffstep`.

#[path = "../../src/allocator.rs"]
mod allocator;
mod arrays;
mod callbacks;
mod errors;
mod exclusive;
mod experiment;
mod integrator;
mod linear_solver;
mod loss;
mod simulation;
mod system;
mod table;

use callbacks::Callbacks;
use pyo3::prelude::*;
use std::ffi::OsString;
use stiffstep::{ErrorKind, Registry};

/// Runs the command, and returns its exit code. An exception in a user's method is raised again.
#[pyfunction]
fn main(py: Python, program: Vec<OsString>, arguments: Vec<OsString>) -> PyResult<u8> {
    let registry = Callbacks::new().registry();
    match py.detach(|| stiffstep::cli::main_within(&registry, &program, &arguments)) {
        (_, Some(error)) if error.kind() == ErrorKind::Interrupted => Err(errors::to_python(py, &error)),
        (code, _) => Ok(code),
    }
}

#[pyfunction]
fn is_builtin_integrator(name: &str) -> bool {
    Registry::default().has_integrator(name)
}

#[pyfunction]
fn is_builtin_linear_solver(name: &str) -> bool {
    Registry::default().has_linear_solver(name)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        experiment::Experiment, is_builtin_integrator, is_builtin_linear_solver, loss::Loss, main,
        simulation::Simulation, simulation::Snapshot, system::System, table::read_table,
    };
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        stiffstep::cli::fit_allocator();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
