//! How the runs of a fit are stepped, and the refusal of what has no gradient.

use crate::analysis::fit::{FitStepping, term_without_gradient};
use crate::bodies::NoGradient;
use crate::error::Result;
use crate::input::Positive;
use crate::integrate::Schedule;
use crate::integrate::schemes::ImplicitEuler;
use crate::methods::{Adjoint, MethodEntry, new_plain};
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation};
use crate::solver::{LinearMethod, Settings};
use crate::study::simulate::{RunMonitor, TimeStepping};
use crate::study::{Job, selection};
use std::sync::Arc;

/// A constant factor needs more iterations than one that follows the motion: up to this many times as many.
const CONSTANT_FACTOR_ITERATIONS: u64 = 20;

/// Without `time.steps` or `time.duration`, a run ends at `last_time`.
pub fn choose(job: &mut Job, last_time: f64) -> Result<FitStepping> {
    if job.spec.time.adaptive.is_some() {
        return Err(job
            .document
            .error("time.adaptive", "the choice of steps has no gradient; give a fit a fixed `dt`"));
    } else if job.spec.time.steps.is_none() && last_time > 0.0 {
        job.spec.time.duration.get_or_insert(Positive(last_time));
    }
    let entry = selection::own(job)?;
    let settings = job.scene.settings;
    let schedule = job.spec.time.schedule(&job.scene, &job.document)?;
    match entry.info.adjoint {
        Adjoint::BackwardEuler => Ok(FitStepping { settings, schedule }),
        Adjoint::OnConstantFactor { factor, unused_keys } => {
            let keys: Vec<String> = unused_keys.iter().map(|key| format!("scheme.{}.{key}", entry.name)).collect();
            job.ignore(
                &keys.iter().map(String::as_str).collect::<Vec<_>>(),
                "a fit converges each step of projective on its factor, to solver.tolerance",
            );
            job.ignore(&["solver.linear"], "projective has a factor of its own");
            let settings = Settings {
                linear: LinearMethod::Auto,
                constant_factor: Some(factor),
                max_iterations: CONSTANT_FACTOR_ITERATIONS * settings.max_iterations,
                ..settings
            };
            let schedule = Schedule::until(schedule.dt / entry.info.substeps() as f64, schedule.end)
                .map_err(|cause| job.document.error("time.dt", cause))?;
            Ok(FitStepping { settings, schedule })
        }
        Adjoint::None => Err(job.document.error(
            "time.integrator",
            format!(
                "{} has no gradient yet; a fit steps by backward-euler, or by projective if its scheme has no `bounds`",
                entry.name
            ),
        )),
    }
}

/// Names the key that brings a feature in, or else the term itself.
pub fn refuse_terms_without_gradient(job: &Job) -> Result<()> {
    let refuse = |key: &str, what: &str| {
        Err(job.document.error(key, format!("{what} has no gradient yet, so a fit cannot pass through it")))
    };
    if job.scene.model.constraint.is_some() {
        let obstacle = job.spec.obstacle.keys().next();
        return refuse(&obstacle.map_or("contact".to_owned(), |name| format!("obstacle.{name}")), "contact");
    }
    for body in job.scene.bodies.iter() {
        if let Some(NoGradient { key, feature }) = body.without_gradient() {
            return refuse(&format!("{}.{key}", body.key()), feature);
        }
    }
    match term_without_gradient(&job.scene.model) {
        Some(name) => refuse("study", &format!("`{name}`")),
        None => Ok(()),
    }
}

/// The warnings of a run of `scene`. The runs of the search keep no account of them, so this is one more.
pub fn run_warnings(scene: &Arc<Scene>, FitStepping { settings, schedule }: FitStepping) -> Vec<String> {
    let integrator = MethodEntry::new("backward-euler", "", new_plain(|| ImplicitEuler::Converged));
    let stepping = TimeStepping::fixed(&integrator, schedule);
    let mut warnings = scene.warnings.clone();
    if let Ok(mut run) = Simulation::with_settings(scene, (integrator.new)(), stepping.step_control, settings)
    {
        let (mut monitor, mut stop) = (RunMonitor::new(stepping, &run), None);
        while stop.is_none() && !run.is_finished() {
            stop = monitor.advance(&mut run, GainLimit::NONE).err();
        }
        warnings.extend(monitor.warnings(&run, stop));
    }
    warnings
}
