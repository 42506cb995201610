//! Calling Python from the solver's threads, and ending those calls on Ctrl-C.
//!
//! The thread that calls into the crate releases the GIL, and only waits. It wakes to run Python's signal handlers.

use crate::integrator::IntegratorEntry;
use crate::linear_solver::LinearSolverEntry;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use std::cell::{Cell, OnceCell};
use std::ffi::c_ulong;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use stiffstep::{Interrupt, Options, Registry};

/// As `stiffstep._methods.Methods`.
#[derive(FromPyObject)]
pub struct Methods {
    integrators: Vec<IntegratorEntry>,
    linear_solvers: Vec<LinearSolverEntry>,
}

/// What the callbacks of one run, simulation or loss have in common.
#[derive(Default)]
pub struct Callbacks {
    /// Python's number for each thread that is in one. It changes only under the GIL.
    threads: Mutex<Vec<c_ulong>>,
    /// The exception by which an integrator last gave a step up.
    given_up: Mutex<Option<PyErr>>,
}

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static THREAD_NUMBER: OnceCell<c_ulong> = const { OnceCell::new() };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn thread_number(py: Python) -> PyResult<c_ulong> {
    THREAD_NUMBER.with(|known| match known.get() {
        Some(&number) => Ok(number),
        None => {
            let number = py.import("threading")?.call_method0("get_ident")?.extract()?;
            Ok(*known.get_or_init(|| number))
        }
    })
}

/// A run within a callback could call that callback again, each time on new threads, where no limit on recursion holds.
pub fn refuse_reentry() -> PyResult<()> {
    if IS_IN_CALLBACK.get() {
        return Err(PyRuntimeError::new_err(
            "the solver cannot be entered again from an integrator, a linear solver or a module that it is running; an integrator has `system` for that",
        ));
    }
    Ok(())
}

impl Callbacks {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Runs some Python `code` of a user's on this thread.
    pub fn call<T>(&self, code: impl FnOnce(Python) -> PyResult<T>) -> PyResult<T> {
        Python::attach(|py| {
            let number = thread_number(py)?;
            lock(&self.threads).push(number);
            let was_in_callback = IS_IN_CALLBACK.replace(true);
            let outcome = code(py);
            IS_IN_CALLBACK.set(was_in_callback);
            let mut threads = lock(&self.threads);
            if let Some(place) = threads.iter().position(|&other| other == number) {
                threads.swap_remove(place);
            }
            outcome
        })
    }

    pub fn note_given_up(&self, exception: PyErr) {
        *lock(&self.given_up) = Some(exception);
    }

    pub fn take_given_up(&self) -> Option<PyErr> {
        lock(&self.given_up).take()
    }

    /// The built-in methods, and those of any module that an experiment names.
    pub fn registry(self: &Arc<Self>) -> Registry {
        let (mut registry, callbacks) = (Registry::default(), self.clone());
        registry.set_module_loader(move |path: &Path, text: &str, registry: &mut Registry| {
            let load = |py: Python| {
                py.import("stiffstep._methods")?.call_method1("load_module", (path, text))?.extract()
            };
            let methods = callbacks.call(load).unwrap_or_else(|exception| Interrupt::abandon(exception));
            callbacks.add(methods, registry);
            Ok(())
        });
        registry
    }

    /// What a call into the crate needs: a registry that also has these `methods`, and options that heed Ctrl-C.
    pub fn prepare(
        self: &Arc<Self>,
        methods: Methods,
        threads: Option<usize>,
    ) -> PyResult<(Registry, Options)> {
        refuse_reentry()?;
        let (mut registry, mut options, callbacks) = (self.registry(), Options::default(), self.clone());
        self.add(methods, &mut registry);
        options.threads = threads;
        options.interrupt =
            Some(Interrupt::new(move || Ok(Python::attach(|py| callbacks.check_signals(py))?)));
        Ok((registry, options))
    }

    fn add(self: &Arc<Self>, methods: Methods, registry: &mut Registry) {
        methods.integrators.into_iter().for_each(|entry| entry.add_to(registry, self));
        methods.linear_solvers.into_iter().for_each(|entry| entry.add_to(registry, self));
    }

    /// Python runs signal handlers only on its main thread, so a callback that is stuck must be told apart.
    fn check_signals(&self, py: Python) -> PyResult<()> {
        py.check_signals().inspect_err(|_| {
            let exception = py.get_type::<PyKeyboardInterrupt>();
            for &thread in lock(&self.threads).iter() {
                // SAFETY: this thread holds the GIL, and `exception` is a live class of exception.
                unsafe { pyo3::ffi::PyThreadState_SetAsyncExc(thread as _, exception.as_ptr()) };
            }
        })
    }
}
