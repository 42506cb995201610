//! An integrator that is written in Python.

use crate::arrays::{GivenVector, copied, in_file_order, set_from_file_order};
use crate::callbacks::Callbacks;
use crate::errors::{InputError, SolveError};
use crate::system::{self, Scratch, StepInProgress};
use numpy::PyArray1;
use pyo3::prelude::*;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use stiffstep::{Experiment, Integrator, Interrupt, Registry, SolveFailure, State, System};

/// One element that sags for one step, by which to see how a scheme ends its steps.
const TRIAL: &str = "
solid.block = { box = { size = [1, 1, 1], cells = [1, 1, 1] }, element = 'linear', young = 1e3, poisson = 0.3, density = 1 }
pin.wall.box = { min = [-1, -1, -1], max = [0, 2, 2] }
time = { integrator = 'trial', dt = 1e-3, steps = 1 }
";

/// As `stiffstep._methods.Integrator`.
#[derive(FromPyObject)]
pub struct IntegratorEntry {
    name: String,
    description: String,
    order: u32,
    implicit: bool,
    ends_on_stage: Option<bool>,
    /// Makes the `stiffstep._system.Stepper` of one run.
    start: Py<PyAny>,
}

/// What the instances of one integrator share.
struct Scheme {
    entry: Arc<IntegratorEntry>,
    callbacks: Arc<Callbacks>,
    /// Whether its steps end on their last stage, once anything has asked.
    promise: OnceLock<bool>,
    /// Whether the latest one did.
    has_ended_on_stage: AtomicBool,
}

struct PythonIntegrator {
    scheme: Arc<Scheme>,
    stepper: Option<Py<PyAny>>,
    /// The start of the step, with the pins' velocities of just after it.
    start: State,
    scratch: Scratch,
}

impl IntegratorEntry {
    pub fn add_to(self, registry: &mut Registry, callbacks: &Arc<Callbacks>) {
        let (name, description) = (self.name.clone(), self.description.clone());
        let scheme = Scheme::new(Arc::new(self), callbacks, OnceLock::new());
        registry.add_integrator(&name, &description, move || PythonIntegrator::new(&scheme));
    }
}

impl Scheme {
    fn new(entry: Arc<IntegratorEntry>, callbacks: &Arc<Callbacks>, promise: OnceLock<bool>) -> Arc<Self> {
        Arc::new(Self {
            entry,
            callbacks: callbacks.clone(),
            promise,
            has_ended_on_stage: AtomicBool::new(false),
        })
    }

    /// A scheme that fails on the trial promises nothing. If the fault is its own, its run will show that.
    fn ends_trial_on_stage(&self) -> bool {
        let tried = Self::new(self.entry.clone(), &self.callbacks, OnceLock::from(false));
        let (mut registry, scheme) = (Registry::default(), tried.clone());
        registry.add_integrator("trial", "", move || PythonIntegrator::new(&scheme));
        let trial = Experiment::from_toml("trial", TRIAL, "").and_then(|trial| trial.simulation(&registry));
        trial.is_ok_and(|mut trial| trial.step().is_ok()) && tried.has_ended_on_stage.load(Ordering::Relaxed)
    }

    /// u, v and the memory that a step has returned must be finite. Only overflow is a divergence.
    fn judge(&self, returned: &[Vec<f64>], time: f64) -> Result<(), SolveFailure> {
        if returned.iter().flatten().any(|value| value.is_infinite()) {
            return Err(SolveFailure::NotFinite);
        }
        for (place, values) in returned.iter().enumerate() {
            if let Some(dof) = values.iter().position(|value| value.is_nan()) {
                let (name, field) = (&self.entry.name, ["u", "v", "its memory"][place.min(2)]);
                Interrupt::abandon(SolveError::new_err(format!(
                    "integrator `{name}` returned NaN in row {} of {field}, in the step from time {time} s",
                    dof / 3
                )));
            }
        }
        Ok(())
    }
}

impl PythonIntegrator {
    fn new(scheme: &Arc<Scheme>) -> Self {
        Self { scheme: scheme.clone(), stepper: None, start: State::default(), scratch: Scratch::default() }
    }

    /// Returns u, v and the memory, in the file's order. The stepper has checked their lengths.
    fn call(
        &mut self,
        system: &mut System,
        from: &State,
        to: &State,
        dt: f64,
    ) -> Result<Vec<Vec<f64>>, SolveFailure> {
        let Self { scheme, stepper, start, scratch } = self;
        let fields = [&start.displacement, &start.velocity].into_iter().chain(&start.memory);
        let fields: Vec<Vec<f64>> = fields.map(|values| in_file_order(system.file_order(), values)).collect();
        let mut step = StepInProgress::new(system, from, to, scratch);
        let outcome = scheme.callbacks.call(|py| {
            let stepper = match stepper {
                Some(stepper) => stepper,
                None => stepper.insert(scheme.entry.start.call0(py)?),
            };
            let fields: Vec<_> = fields.into_iter().map(|values| PyArray1::from_vec(py, values)).collect();
            let take = |system: &Bound<system::System>| {
                stepper.call1(py, (system, fields, from.time, dt, from.last_dt))
            };
            let returned: Vec<GivenVector> = step.lend(py, take)?.extract(py)?;
            Ok(returned.iter().map(copied).collect())
        });
        if let Some(payload) = step.unwinding {
            resume_unwind(payload);
        }
        outcome.map_err(|exception| {
            if !Python::attach(|py| exception.is_instance_of::<SolveError>(py)) {
                Interrupt::abandon(exception);
            }
            step.failure.unwrap_or_else(|| {
                scheme.callbacks.note_given_up(exception);
                SolveFailure::GivenUp
            })
        })
    }

    /// Whether `to` has the displacement of the last stage that was solved.
    fn has_ended_on_stage(&self, system: &System, to: &State) -> bool {
        let Some(stage) = self.scratch.solved_stage().filter(|stage| stage.time == to.time) else {
            return false;
        };
        let pairs = stage.displacement.iter().zip(&to.displacement);
        pairs.zip(system.free()).all(|((solved, taken), &free)| solved == taken || free == 0.0)
    }
}

impl Integrator for PythonIntegrator {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        self.start.copy_from(from);
        system.apply_pins(&mut self.start);
        let returned = self.call(system, from, to, dt)?;
        self.scheme.judge(&returned, from.time)?;

        let order = system.file_order();
        set_from_file_order(order, &returned[0], &mut to.displacement);
        let has_ended_on_stage = self.has_ended_on_stage(system, to);
        self.scheme.has_ended_on_stage.store(has_ended_on_stage, Ordering::Relaxed);
        match self.scratch.solved_stage().filter(|_| has_ended_on_stage) {
            // The stage has the contacts that its solve found.
            Some(stage) => to.copy_from(stage),
            None if self.scheme.promise.get() == Some(&true) => {
                Interrupt::abandon(InputError::new_err(format!(
                    "integrator `{}` did not end the step from time {} s on its last `solve_stage`, as contact by a barrier needs; register it with ends_on_stage=False",
                    self.scheme.entry.name, from.time
                )))
            }
            None => {}
        }
        set_from_file_order(order, &returned[1], &mut to.velocity);
        to.memory.resize(returned.len() - 2, from.velocity.clone());
        for (given, values) in returned[2..].iter().zip(&mut to.memory) {
            set_from_file_order(order, given, values);
        }
        system.apply_pins(to);
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        self.scheme.entry.implicit
    }

    fn ends_on_solved_stage(&self) -> bool {
        let Scheme { entry, promise, .. } = &*self.scheme;
        // The trial is not made within `get_or_init`, since a thread that waits for it may take up work that asks again.
        let found = promise.get().copied().or(entry.ends_on_stage);
        let found = found.unwrap_or_else(|| entry.implicit && self.scheme.ends_trial_on_stage());
        *promise.get_or_init(|| found)
    }

    fn order(&self) -> u32 {
        self.scheme.entry.order
    }

    /// An implicit scheme of first order takes its forces at the end of the step, or near it.
    fn end_weight(&self) -> f64 {
        if self.is_implicit() && self.order() == 1 { 1.0 } else { 0.5 }
    }

    /// A function may keep a factor in its closure, which a call on another model would spoil.
    fn may_be_probed(&self) -> bool {
        false
    }
}
