//! A linear solver that is written in Python.

use crate::arrays::{GivenVector, csr};
use crate::callbacks::Callbacks;
use numpy::PyArray1;
use pyo3::prelude::*;
use std::sync::Arc;
use stiffstep::{Interrupt, Registry, SolveFailure, SparseMatrix, SparseSolver};

/// As `stiffstep._methods.LinearSolver`.
#[derive(FromPyObject)]
pub struct LinearSolverEntry {
    name: String,
    /// Makes the `stiffstep._linear_solver.SolverInstance` of one run.
    start: Py<PyAny>,
}

struct PythonSolver {
    entry: Arc<LinearSolverEntry>,
    callbacks: Arc<Callbacks>,
    instance: Option<Py<PyAny>>,
}

impl LinearSolverEntry {
    pub fn add_to(self, registry: &mut Registry, callbacks: &Arc<Callbacks>) {
        let (name, entry, callbacks) = (self.name.clone(), Arc::new(self), callbacks.clone());
        let new = move || PythonSolver { entry: entry.clone(), callbacks: callbacks.clone(), instance: None };
        registry.add_linear_solver(&name, new);
    }
}

impl PythonSolver {
    /// An exception ends the run.
    fn call<T>(&mut self, code: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> T {
        let outcome = self.callbacks.call(|py| match &self.instance {
            Some(instance) => code(instance.bind(py)),
            None => code(self.instance.insert(self.entry.start.call0(py)?).bind(py)),
        });
        outcome.unwrap_or_else(|exception| Interrupt::abandon(exception))
    }
}

impl SparseSolver for PythonSolver {
    fn prepare(&mut self, matrix: SparseMatrix) -> Result<(), SolveFailure> {
        let is_taken = self.call(|own| own.call_method1("prepare", (csr(own.py(), matrix),))?.is_truthy());
        if is_taken { Ok(()) } else { Err(SolveFailure::Singular) }
    }

    fn solve(&mut self, x: &mut [f64]) {
        self.call(|own| {
            let solution = own.call_method1("solve", (PyArray1::from_slice(own.py(), x),))?;
            // The instance has checked its length.
            x.copy_from_slice(solution.extract::<GivenVector>()?.as_slice()?);
            Ok(())
        })
    }
}
