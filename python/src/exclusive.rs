//! An object of the crate that has threads of its own, and serves one call at a time.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::sync::{Mutex, MutexGuard, TryLockError};

pub struct Exclusive<T> {
    /// For messages.
    name: &'static str,
    value: Mutex<T>,
    /// The process that has its threads.
    process: u32,
}

impl<T: Send> Exclusive<T> {
    pub fn new(name: &'static str, value: T) -> Self {
        Self { name, value: Mutex::new(value), process: std::process::id() }
    }

    /// It never waits, since the call in progress may itself be waiting for this one.
    pub fn lock(&self) -> PyResult<MutexGuard<'_, T>> {
        let name = self.name;
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err(format!(
                "this {name} belongs to the process that made it; send the experiment, and make another here"
            )));
        }
        self.value.try_lock().map_err(|error| {
            PyRuntimeError::new_err(match error {
                TryLockError::WouldBlock => format!(
                    "this {name} is in use, by another thread or by the call that has led to this callback"
                ),
                TryLockError::Poisoned(_) => format!("this {name} was broken by an earlier panic"),
            })
        })
    }

    /// Does some `work` on it, with the GIL released.
    pub fn detached<R: Send>(&self, py: Python, work: impl FnOnce(&mut T) -> R + Send) -> PyResult<R> {
        let value = &mut *self.lock()?;
        Ok(py.detach(|| work(value)))
    }
}
