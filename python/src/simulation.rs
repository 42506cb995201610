//! A simulation that Python steps, and its snapshots.

use crate::arrays::{Csr, GivenVector, Vector, copied, csr};
use crate::callbacks::{Callbacks, refuse_reentry};
use crate::errors::{OrRaise, to_python};
use crate::exclusive::Exclusive;
use numpy::PyArray1;
use pyo3::prelude::*;
use pythonize::pythonize;
use std::sync::Arc;
use stiffstep::{ErrorKind, StepReport};

#[pyclass(frozen, module = "stiffstep._native")]
pub struct Simulation {
    run: Exclusive<stiffstep::Simulation>,
    callbacks: Arc<Callbacks>,
}

#[pyclass(frozen, module = "stiffstep._native")]
pub struct Snapshot(stiffstep::Snapshot);

#[pymethods]
impl Snapshot {
    fn time(&self) -> f64 {
        self.0.time()
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }
}

impl Simulation {
    pub fn new(run: stiffstep::Simulation, callbacks: Arc<Callbacks>) -> Self {
        Self { run: Exclusive::new("simulation", run), callbacks }
    }

    fn vector<'py>(
        &self,
        py: Python<'py>,
        read: fn(&stiffstep::Simulation) -> Vec<f64>,
    ) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(py, read(&*self.run.lock()?)))
    }
}

#[pymethods]
impl Simulation {
    /// Returns the fields of the last step's report, in their order.
    fn step(&self, py: Python, count: u64, dt: Option<f64>) -> PyResult<(u64, f64, f64, u64, usize, usize)> {
        refuse_reentry()?;
        let outcome = self.run.detached(py, |run| run.take_steps(count, dt))?;
        let given_up = self.callbacks.take_given_up();
        let StepReport { step, time, dt, iterations, rejected, new_nodes, .. } =
            outcome.map_err(|error| {
                let exception = to_python(py, &error);
                if error.kind() == ErrorKind::Failed && given_up.is_some() {
                    exception.set_cause(py, given_up);
                }
                exception
            })?;
        Ok((step, time, dt, iterations, rejected, new_nodes))
    }

    fn is_finished(&self) -> PyResult<bool> {
        Ok(self.run.lock()?.is_finished())
    }

    fn time(&self) -> PyResult<f64> {
        Ok(self.run.lock()?.time())
    }

    fn steps(&self) -> PyResult<u64> {
        Ok(self.run.lock()?.steps())
    }

    fn points(&self) -> PyResult<usize> {
        Ok(self.run.lock()?.points())
    }

    /// Those of a vector, which has three entries in each.
    fn rows(&self) -> PyResult<usize> {
        Ok(self.run.lock()?.rows())
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.run.lock()?.warnings().to_vec())
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.run.lock()?.counts())?)
    }

    fn energies<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.run.lock()?.energies())?)
    }

    fn rest<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        // An angle is zero at rest.
        self.vector(py, |run| {
            let mut rest = run.rest();
            rest.resize(3 * run.rows(), 0.0);
            rest
        })
    }

    fn displacement<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.vector(py, stiffstep::Simulation::displacement)
    }

    fn velocity<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.vector(py, stiffstep::Simulation::velocity)
    }

    fn external_force<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.vector(py, stiffstep::Simulation::external_force)
    }

    fn free<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        Ok(PyArray1::from_vec(py, self.run.lock()?.free()))
    }

    fn set_state(&self, py: Python, displacement: GivenVector, velocity: GivenVector) -> PyResult<()> {
        let (displacement, velocity) = (copied(&displacement), copied(&velocity));
        self.run.detached(py, |run| run.set_state(&displacement, &velocity))?.or_raise(py)
    }

    fn set_external_force(&self, py: Python, forces: GivenVector) -> PyResult<()> {
        let forces = copied(&forces);
        self.run.detached(py, |run| run.set_external_force(&forces))?.or_raise(py)
    }

    fn snapshot(&self, py: Python) -> PyResult<Snapshot> {
        self.run.detached(py, |run| Snapshot(run.snapshot()))
    }

    fn restore(&self, py: Python, snapshot: &Snapshot) -> PyResult<()> {
        self.run.detached(py, |run| run.restore(&snapshot.0))?.or_raise(py)
    }

    fn forces<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(py, self.run.detached(py, |run| run.forces())?))
    }

    fn energy(&self, py: Python) -> PyResult<f64> {
        self.run.detached(py, |run| run.energy())
    }

    fn stress<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        let stresses = self.run.detached(py, |run| run.stress())?;
        Ok(PyArray1::from_vec(py, stresses.into_flattened().into_flattened()))
    }

    fn measure(&self, py: Python) -> PyResult<Vec<(String, f64)>> {
        self.run.detached(py, |run| run.measure())
    }

    fn mass_matrix<'py>(&self, py: Python<'py>) -> PyResult<Csr<'py>> {
        Ok(csr(py, self.run.detached(py, |run| run.mass_matrix())?))
    }

    fn stiffness_matrix<'py>(&self, py: Python<'py>) -> PyResult<Csr<'py>> {
        Ok(csr(py, self.run.detached(py, |run| run.stiffness_matrix())?.or_raise(py)?))
    }

    fn damping_matrix<'py>(&self, py: Python<'py>) -> PyResult<Csr<'py>> {
        Ok(csr(py, self.run.detached(py, |run| run.damping_matrix())?))
    }
}
