//! The crate's errors as Python's exceptions.

use pyo3::prelude::*;
use std::error::Error as _;
use stiffstep::{Error, ErrorKind};

pyo3::import_exception!(stiffstep, InputError);
pyo3::import_exception!(stiffstep, SolveError);

/// An exception that ended the work comes back as it was raised, with its traceback.
pub fn to_python(py: Python, error: &Error) -> PyErr {
    match (error.source().and_then(|source| source.downcast_ref::<PyErr>()), error.kind()) {
        (Some(raised), _) => raised.clone_ref(py),
        (None, ErrorKind::BadInput) => InputError::new_err(error.to_string()),
        (None, _) => SolveError::new_err(error.to_string()),
    }
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python) -> PyResult<T>;
}

impl<T> OrRaise<T> for stiffstep::Result<T> {
    fn or_raise(self, py: Python) -> PyResult<T> {
        self.map_err(|error| to_python(py, &error))
    }
}
