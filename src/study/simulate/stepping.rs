//! How a run is stepped: by an integrator through time, or through a series of equilibria.

use super::StaticKeys;
use crate::config::Spec;
use crate::error::Result;
use crate::format::short;
use crate::input::{Count, Document};
use crate::integrate::{Schedule, StaticSchedule, Statics, StepControl, end_of_loading};
use crate::methods::{MethodEntry, plain};
use crate::report::Status;
use crate::scene::Scene;
use crate::study::live::{DEFAULT_DT, DEFAULT_DURATION};
use crate::study::{Job, selection, step_advice};
use std::sync::Arc;

#[derive(Clone)]
pub struct TimeStepping {
    pub integrator: MethodEntry,
    pub step_control: StepControl,
    pub is_static: bool,
}

impl TimeStepping {
    /// As the experiment asks. The defaults that this chooses are recorded in the job.
    pub fn of(job: &mut Job) -> Result<Self> {
        if job.spec.demands.is_static {
            let steps = StaticKeys::record_steps(job);
            return Ok(Self::statics(&job.scene, steps));
        }
        Self::in_time(selection::own(job)?, &job.spec, &job.scene, &job.document)
    }

    /// The same for a run that its caller steps, and that so needs no end.
    pub fn for_caller(job: &mut Job) -> Result<Self> {
        let time = &job.spec.time;
        if job.spec.demands.is_static || time.steps.is_some() || time.duration.is_some() {
            return Self::of(job);
        }
        let dt = time.dt.as_ref().map_or(Ok(DEFAULT_DT), |dt| dt.seconds(&job.scene, &job.document))?;
        Ok(Self::fixed(&selection::own(job)?, Schedule::endless(0.0, dt, DEFAULT_DURATION)))
    }

    /// By `integrator`, in the steps that `spec` sets.
    pub fn in_time(integrator: MethodEntry, spec: &Spec, scene: &Scene, document: &Document) -> Result<Self> {
        let step_control = spec.time.step_control(std::slice::from_ref(&integrator), scene, document)?;
        Ok(Self { integrator, step_control, is_static: false })
    }

    pub fn fixed(integrator: &MethodEntry, schedule: Schedule) -> Self {
        Self { integrator: integrator.clone(), step_control: StepControl::Fixed(schedule), is_static: false }
    }

    /// Equilibria up to the last key of `scene`.
    pub fn statics(scene: &Scene, steps: Option<Count>) -> Self {
        let integrator = MethodEntry::new("The static solve", "", Arc::new(|| plain(Statics)));
        let schedule =
            StaticSchedule { end: end_of_loading(&scene.model), steps: steps.map(|steps| steps.0) };
        Self { integrator, step_control: StepControl::Static(schedule), is_static: true }
    }

    /// Whether each step is a fixed number of sweeps over the constraints, converged or not.
    pub(super) fn has_fixed_effort(&self) -> bool {
        self.integrator.info.fixed_effort.is_some()
    }

    pub(super) fn is_adaptive(&self) -> bool {
        matches!(self.step_control, StepControl::Adaptive(_))
    }

    /// Warns of a fixed step that is likely to be unstable.
    pub fn warning(&self, scene: &Scene) -> Option<String> {
        match self.step_control {
            StepControl::Fixed(schedule) => step_advice::warning(scene, &self.integrator, schedule),
            _ => None,
        }
    }

    pub fn describe_steps(control: StepControl) -> String {
        match control {
            StepControl::Fixed(schedule) => format!("h = {} s", short(schedule.dt)),
            StepControl::Adaptive(adaptive) => {
                format!("adaptive steps at a tolerance of {}", short(adaptive.tolerance))
            }
            StepControl::Static(_) => "equilibria".to_owned(),
        }
    }

    /// The start of the caption of each plot.
    pub(super) fn caption(&self, status: Status) -> String {
        let ending = match status {
            Status::Completed => "",
            Status::Diverged => "; stopped early, where it diverged",
            _ => "; stopped early, where a solve did not converge",
        };
        if self.is_static {
            return format!("Equilibria; gravity and loads without a ramp grow until time 1{ending}.");
        }
        format!("{}, {}{ending}.", self.integrator.label(), Self::describe_steps(self.step_control))
    }
}
