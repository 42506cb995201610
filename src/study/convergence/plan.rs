//! The runs of a convergence study: each integrator at each step, and at each adaptive tolerance.

use super::ConvergenceKeys;
use crate::config::LEAST_ADAPTIVE_TOLERANCE;
use crate::error::Result;
use crate::format::short;
use crate::input::Numbers;
use crate::integrate::{Schedule, StepControl};
use crate::methods::MethodEntry;
use crate::study::reference::{self, FIRST_STEPS, Gauge, Ladder, MOST_RUNGS};
use crate::study::variants::Variant;
use crate::study::{Job, selection};

/// The reference starts at half the smallest fixed step, and halves it at most this many times more.
const HALVINGS: usize = 5;

pub struct ConvergencePlan {
    pub integrators: Vec<MethodEntry>,
    pub variant: Variant,
    pub duration: f64,
    schedules: Vec<Schedule>,
    /// The index of an integrator, and its steps. Each integrator's fixed steps come before its adaptive ones.
    pub runs: Vec<(usize, StepControl)>,
}

impl ConvergencePlan {
    pub fn new(job: &mut Job, keys: &mut ConvergenceKeys) -> Result<Self> {
        if keys.tolerances.is_none() {
            if job.spec.time.adaptive.is_some() {
                let cause = "this study chooses the steps itself; for adaptive ones, list study.tolerances";
                return Err(job.document.error("time.adaptive", cause));
            }
            job.ignore(&["study.max_steps"], "it limits adaptive runs, and there are no study.tolerances");
            if job.spec.time.duration.is_some() {
                job.ignore(&["time.dt"], "study.dt lists the steps");
            }
        }
        job.ignore(&["time.adaptive.tolerance"], "study.tolerances lists the tolerances");
        let is_listed = keys.integrators.is_some();
        let mut integrators = selection::compared(job, &mut keys.integrators, true)?;
        let variant = Variant::new(job, &[])?;
        let duration = reference::duration(&variant)?;
        let schedules = schedules(keys.dt.as_ref(), duration);
        let schedules = schedules.map_err(|cause| job.document.error("study.dt", cause))?;
        let tolerances = tolerances(keys.tolerances.as_ref());
        let tolerances = tolerances.map_err(|cause| job.document.error("study.tolerances", cause))?;
        let mut adaptive = Vec::new();
        for tolerance in tolerances {
            let time = variant.spec.time.adapting(tolerance, duration);
            adaptive.push(time.step_control(&integrators, &variant.scene, &variant.document)?);
        }
        let can_adapt = |integrator: &MethodEntry| integrator.info.no_adaptive_steps.is_none();
        if schedules.is_empty() && !is_listed && integrators.iter().any(can_adapt) {
            integrators.retain(can_adapt);
            keys.integrators = Some(integrators.iter().map(|entry| entry.name.clone()).collect());
            job.review.methods.clone_from(&integrators);
        }
        job.record(keys);
        let mut runs = Vec::new();
        for (index, MethodEntry { name, info, .. }) in integrators.iter().enumerate() {
            runs.extend(schedules.iter().map(|&schedule| (index, StepControl::Fixed(schedule))));
            match info.no_adaptive_steps {
                None => runs.extend(adaptive.iter().map(|&control| (index, control))),
                Some(reason) if schedules.is_empty() => {
                    return Err(job.document.error("study.tolerances", format!("{name} {reason}")));
                }
                Some(_) if adaptive.is_empty() => {}
                Some(_) => {
                    job.warn(format!("study.tolerances: {name} cannot adapt, so it takes only study.dt"))
                }
            }
        }
        Ok(Self { integrators, variant, duration, schedules, runs })
    }

    pub fn has_adaptive_runs(&self) -> bool {
        self.runs.iter().any(|(_, control)| matches!(control, StepControl::Adaptive(_)))
    }

    pub fn ladder<'a>(&self, gauge: &'a Gauge<'a>) -> Ladder<'a> {
        // An odd count shares no times with the runs, so a drive cannot hide between the steps of both.
        let first_steps = self.schedules.iter().map(|schedule| 2 * schedule.steps + 1).max();
        let rungs = if self.has_adaptive_runs() { MOST_RUNGS } else { 1 + HALVINGS };
        Ladder::new(gauge, 0, first_steps.unwrap_or(FIRST_STEPS), rungs)
    }
}

fn schedules(steps: Option<&Numbers>, duration: f64) -> Result<Vec<Schedule>, String> {
    let steps = steps.map_or(Ok(Vec::new()), Numbers::values)?;
    if let Some(&dt) = steps.iter().find(|&&dt| dt > duration * (1.0 + 1e-9)) {
        return Err(format!("the step {} s is longer than the duration of {} s", short(dt), short(duration)));
    }
    steps.into_iter().map(|dt| Schedule::until(dt, duration)).collect()
}

pub fn tolerances(listed: Option<&Numbers>) -> Result<Vec<f64>, String> {
    let tolerances = listed.map_or(Ok(Vec::new()), Numbers::values)?;
    match tolerances.iter().find(|tolerance| !(LEAST_ADAPTIVE_TOLERANCE..1.0).contains(tolerance)) {
        Some(&outside) => Err(format!("each value must be from 1e-13 to below 1, found {}", short(outside))),
        None => Ok(tolerances),
    }
}
