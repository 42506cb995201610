//! The equations of motion, lent to a Python integrator for one step. Python sees the nodes in the file's order.

use crate::arrays::{Csr, GivenVector, Vector, copied, csr, in_file_order, set_from_file_order};
use crate::errors::{InputError, OrRaise, SolveError};
use numpy::PyArray1;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::thread::ThreadId;
use stiffstep::{SolveFailure, SparseMatrix, State};

/// A time within this fraction of a step of its end is that end, whose own time has been rounded differently.
const SAME_TIME: f64 = 1e-9;

/// The states that a step is asked about.
#[derive(Default)]
pub struct Scratch {
    point: State,
    stage: State,
    is_solved: bool,
}

impl Scratch {
    /// The last stage of this step, unless its solve failed.
    pub fn solved_stage(&self) -> Option<&State> {
        self.is_solved.then_some(&self.stage)
    }
}

pub struct StepInProgress<'a> {
    system: &'a mut stiffstep::System,
    from: &'a State,
    /// A copy of `from`, at the end of the step.
    to: &'a State,
    scratch: &'a mut Scratch,
    /// Why the latest call failed.
    pub failure: Option<SolveFailure>,
    /// What an interruption or a panic was unwinding with. It cannot pass Python's frames, so it goes on after them.
    pub unwinding: Option<Box<dyn Any + Send>>,
}

/// u, v and the time.
struct Point([Vec<f64>; 2], f64);

type GivenPoint<'py> = (GivenVector<'py>, GivenVector<'py>, f64);

impl<'a> StepInProgress<'a> {
    pub fn new(
        system: &'a mut stiffstep::System,
        from: &'a State,
        to: &'a State,
        scratch: &'a mut Scratch,
    ) -> Self {
        scratch.is_solved = false;
        Self { system, from, to, scratch, failure: None, unwinding: None }
    }

    /// Gives `work` a Python object that stands for this step until `work` returns, and for nothing afterwards.
    pub fn lend<T>(&mut self, py: Python, work: impl FnOnce(&Bound<System>) -> PyResult<T>) -> PyResult<T> {
        struct Loan<'py>(Bound<'py, System>);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.get().step.store(std::ptr::null_mut(), Ordering::Relaxed);
            }
        }
        let (dofs, thread) = (self.from.velocity.len(), std::thread::current().id());
        let step = AtomicPtr::new(std::ptr::from_mut(self).cast());
        work(&Loan(Bound::new(py, System { step, dofs, thread })?).0)
    }

    /// Makes `state` that of the step's start, but for its motion and its time.
    fn place(system: &stiffstep::System, [from, to]: [&State; 2], point: &Point, state: &mut State) {
        let Point([displacement, velocity], time) = point;
        state.copy_from(to);
        let is_end = (time - (from.time + to.last_dt)).abs() <= SAME_TIME * to.last_dt;
        state.time = if is_end { to.time } else { *time };
        set_from_file_order(system.file_order(), displacement, &mut state.displacement);
        set_from_file_order(system.file_order(), velocity, &mut state.velocity);
    }

    fn at(&mut self, point: &Point) -> (&mut stiffstep::System, &State) {
        Self::place(self.system, [self.from, self.to], point, &mut self.scratch.point);
        (self.system, &self.scratch.point)
    }

    fn exported(&self, values: &[f64]) -> Result<Vec<f64>, SolveFailure> {
        require_finite(values)?;
        Ok(in_file_order(self.system.file_order(), values))
    }

    fn exported_matrix(&self, matrix: &SparseMatrix) -> Result<SparseMatrix, SolveFailure> {
        require_finite(&matrix.values)?;
        let dofs: Vec<usize> = (0..matrix.size()).collect();
        Ok(matrix.selected(&in_file_order(self.system.file_order(), &dofs)))
    }
}

/// A step that has left the finite numbers fails at once. So any NaN that an integrator returns is of its own making.
fn require_finite(values: &[f64]) -> Result<(), SolveFailure> {
    if values.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(SolveFailure::NotFinite) }
}

#[pyclass(frozen, module = "stiffstep._native")]
pub struct System {
    /// The [`StepInProgress`]. It is null while a call has it, and once the step is over.
    step: AtomicPtr<()>,
    dofs: usize,
    /// That of the step.
    thread: ThreadId,
}

impl System {
    /// Does some `work` on the step, with the GIL released.
    fn with_step<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut StepInProgress) -> Result<T, SolveFailure> + Send,
    ) -> PyResult<T> {
        let is_own_thread = std::thread::current().id() == self.thread;
        let pointer = is_own_thread.then(|| self.step.swap(std::ptr::null_mut(), Ordering::Relaxed));
        let Some(pointer) = pointer.filter(|pointer| !pointer.is_null()) else {
            return Err(PyRuntimeError::new_err(
                "`system` serves only the call of the integrator that was given it: not after that has returned, not on another thread, and not within one of its own solves",
            ));
        };
        // SAFETY: the pointer is not null, so `lend` has not returned. That is further up this thread's stack, and
        // leaves the step alone meanwhile. The swap has taken the only pointer, so no call within this one gets it.
        let step = unsafe { &mut *pointer.cast::<StepInProgress>() };
        let outcome = match step.unwinding {
            Some(_) => None,
            None => match py.detach(|| catch_unwind(AssertUnwindSafe(|| work(step)))) {
                Ok(outcome) => Some(outcome),
                Err(payload) => {
                    step.unwinding = Some(payload);
                    None
                }
            },
        };
        step.failure = outcome.as_ref().and_then(|outcome| outcome.as_ref().err().copied());
        self.step.store(pointer, Ordering::Relaxed);
        // This class of exception passes through a user's `except Exception`.
        let outcome = outcome.ok_or_else(|| PyKeyboardInterrupt::new_err("the run is being stopped"))?;
        outcome.map_err(|failure| SolveError::new_err(failure.to_string()))
    }

    /// Overflow fails the step, as a divergence does. A NaN without it is a slip.
    fn vectors<const N: usize>(
        &self,
        py: Python,
        given: [(&str, &GivenVector); N],
    ) -> PyResult<[Vec<f64>; N]> {
        let vectors = given.map(|(_, vector)| copied(vector));
        if vectors.iter().flatten().any(|value| value.is_infinite()) {
            self.with_step::<()>(py, |_| Err(SolveFailure::NotFinite))?;
        }
        for ((name, _), values) in given.iter().zip(&vectors) {
            if values.len() != self.dofs {
                return Err(InputError::new_err(format!("{name} needs {} values", self.dofs)));
            } else if let Some(dof) = values.iter().position(|value| value.is_nan()) {
                return Err(InputError::new_err(format!("{name} has NaN in row {}", dof / 3)));
            }
        }
        Ok(vectors)
    }

    fn point(&self, py: Python, (u, v, time): GivenPoint) -> PyResult<Point> {
        if !time.is_finite() {
            return Err(InputError::new_err(format!("t must be finite, found {time}")));
        }
        Ok(Point(self.vectors(py, [("u", &u), ("v", &v)])?, time))
    }
}

fn require_weights(position: f64, velocity: f64) -> PyResult<()> {
    if [position, velocity].iter().all(|weight| weight.is_normal() && *weight > 0.0) {
        return Ok(());
    }
    Err(InputError::new_err(format!(
        "wu and wv must be positive and finite, found {position} and {velocity}"
    )))
}

#[pymethods]
impl System {
    fn free<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.with_step(py, |step| step.exported(step.system.free())).map(|free| PyArray1::from_vec(py, free))
    }

    fn acceleration<'py>(&self, py: Python<'py>, at: GivenPoint) -> PyResult<Vector<'py>> {
        let point = self.point(py, at)?;
        let found = self.with_step(py, |step| {
            let ((system, state), mut acceleration) = (step.at(&point), Vec::new());
            system.acceleration(state, &mut acceleration);
            system.apply_pin_accelerations(state.time, &mut acceleration);
            step.exported(&acceleration)
        });
        Ok(PyArray1::from_vec(py, found?))
    }

    fn forces<'py>(&self, py: Python<'py>, at: GivenPoint) -> PyResult<Vector<'py>> {
        let point = self.point(py, at)?;
        let found = self.with_step(py, |step| {
            let ((system, state), mut forces) = (step.at(&point), Vec::new());
            system.forces(state, &mut forces);
            step.exported(&forces)
        });
        Ok(PyArray1::from_vec(py, found?))
    }

    fn energy(&self, py: Python, at: GivenPoint) -> PyResult<f64> {
        let point = self.point(py, at)?;
        self.with_step(py, |step| {
            let (system, state) = step.at(&point);
            let energy = system.energy(state);
            require_finite(&[energy]).map(|()| energy)
        })
    }

    fn solve_stage<'py>(
        &self,
        py: Python<'py>,
        at: GivenPoint,
        wu: f64,
        wv: f64,
    ) -> PyResult<(Vector<'py>, Vector<'py>)> {
        require_weights(wu, wv)?;
        let point = self.point(py, at)?;
        let (displacement, velocity) = self.with_step(py, |step| {
            step.scratch.is_solved = false;
            StepInProgress::place(step.system, [step.from, step.to], &point, &mut step.scratch.stage);
            step.system.solve_stage(step.from, &mut step.scratch.stage, wu, wv)?;
            step.scratch.is_solved = true;
            let stage = &step.scratch.stage;
            Ok((step.exported(&stage.displacement)?, step.exported(&stage.velocity)?))
        })?;
        Ok((PyArray1::from_vec(py, displacement), PyArray1::from_vec(py, velocity)))
    }

    fn shifted_solve<'py>(
        &self,
        py: Python<'py>,
        at: GivenPoint,
        wu: f64,
        wv: f64,
        b: GivenVector,
    ) -> PyResult<Vector<'py>> {
        require_weights(wu, wv)?;
        let (point, [rhs]) = (self.point(py, at)?, self.vectors(py, [("b", &b)])?);
        let found = self.with_step(py, |step| {
            let ((system, state), mut x) = (step.at(&point), vec![0.0; rhs.len()]);
            set_from_file_order(system.file_order(), &rhs, &mut x);
            system.shifted_solve(state, wu, wv, &mut x)?;
            step.exported(&x)
        });
        Ok(PyArray1::from_vec(py, found?))
    }

    fn mass_matrix<'py>(&self, py: Python<'py>) -> PyResult<Csr<'py>> {
        Ok(csr(py, self.with_step(py, |step| step.exported_matrix(&step.system.mass_matrix()))?))
    }

    fn stiffness_matrix<'py>(&self, py: Python<'py>, at: GivenPoint) -> PyResult<Csr<'py>> {
        let point = self.point(py, at)?;
        let found = self.with_step(py, |step| {
            let (system, state) = step.at(&point);
            match system.stiffness_matrix(state) {
                Ok(matrix) => step.exported_matrix(&matrix).map(Ok),
                Err(too_dense) => Ok(Err(too_dense)),
            }
        });
        Ok(csr(py, found?.or_raise(py)?))
    }

    fn damping_matrix<'py>(&self, py: Python<'py>, at: GivenPoint) -> PyResult<Csr<'py>> {
        let point = self.point(py, at)?;
        let found = self.with_step(py, |step| {
            let (system, state) = step.at(&point);
            let matrix = system.damping_matrix(state);
            step.exported_matrix(&matrix)
        });
        Ok(csr(py, found?))
    }
}
