//! The loss of a fit.

use crate::arrays::Vector;
use crate::callbacks::refuse_reentry;
use crate::errors::OrRaise;
use crate::exclusive::Exclusive;
use numpy::PyArray1;
use pyo3::prelude::*;

#[pyclass(frozen, module = "stiffstep._native")]
pub struct Loss(Exclusive<stiffstep::Loss>);

impl Loss {
    pub fn new(loss: stiffstep::Loss) -> Self {
        Self(Exclusive::new("loss", loss))
    }

    fn evaluate<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut stiffstep::Loss) -> stiffstep::Result<T> + Send,
    ) -> PyResult<T> {
        refuse_reentry()?;
        self.0.detached(py, work)?.or_raise(py)
    }
}

#[pymethods]
impl Loss {
    fn keys(&self) -> PyResult<Vec<String>> {
        Ok(self.0.lock()?.keys())
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.0.lock()?.warnings().to_vec())
    }

    fn values(&self, py: Python, x: Vec<f64>) -> PyResult<Vec<f64>> {
        self.0.lock()?.values(&x).or_raise(py)
    }

    fn residuals<'py>(&self, py: Python<'py>, x: Vec<f64>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(py, self.evaluate(py, |loss| loss.residuals(&x))?))
    }

    fn value_and_gradient<'py>(&self, py: Python<'py>, x: Vec<f64>) -> PyResult<(f64, Vector<'py>)> {
        let (value, gradient) = self.evaluate(py, |loss| loss.value_and_gradient(&x))?;
        Ok((value, PyArray1::from_vec(py, gradient)))
    }

    /// Column after column.
    fn jacobian<'py>(&self, py: Python<'py>, x: Vec<f64>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_vec(py, self.evaluate(py, |loss| loss.jacobian(&x))?.concat()))
    }
}
