//! How the runs of a fit are stepped, and the refusal of what has no gradient.

use super::target::Measurements;
use crate::analysis::fit::{FitRun, FitStepping, term_without_gradient};
use crate::bodies::NoGradient;
use crate::config::StepSize;
use crate::error::Result;
use crate::input::Positive;
use crate::integrate::Schedule;
use crate::integrate::schemes::ImplicitEuler;
use crate::methods::{Adjoint, MethodEntry, new_plain};
use crate::sim::GainLimit;
use crate::solver::{LinearMethod, Settings};
use crate::study::simulate::{RunMonitor, TimeStepping};
use crate::study::{Job, selection};

/// The integrator of a fit that names none. It damps a vibration of 20 steps a period by a ratio of 1e-4, and one that is
/// too fast for the step at once.
const UNNAMED_INTEGRATOR: &str = "tr-bdf2";

/// Such a fit needs no `dt`. It then starts with a step for each row of its target, but with so many at least and at most.
const FEWEST_STEPS: usize = 64;
const MOST_STEPS: usize = 1024;

/// A constant factor needs more iterations than one that follows the motion: up to this many times as many.
const CONSTANT_FACTOR_ITERATIONS: u64 = 20;

/// Whether the experiment chooses the integrator, so that the fit is of the run as it is written. `auto` leaves the choice,
/// since its division of steps has no gradient.
pub fn is_named(job: &Job) -> bool {
    let entry = job.spec.time.integrator.as_ref().map(|name| selection::named(job, "time.integrator", name));
    entry.is_some_and(|entry| !entry.is_ok_and(|entry| entry.info.divides_steps))
}

/// The default is not recorded, since `experiment.toml` would then name it.
fn integrator(job: &mut Job) -> Result<MethodEntry> {
    if is_named(job) {
        return selection::own(job);
    }
    let entry = selection::named(job, "time.integrator", UNNAMED_INTEGRATOR)?;
    selection::require_suitable(&entry, "time.integrator", &job.spec, &job.scene, &job.document)?;
    job.review.methods = vec![entry.clone()];
    Ok(entry)
}

/// Doubling keeps evenly spaced `rows` on steps.
fn first_steps(rows: usize) -> usize {
    let rows = rows.clamp(1, MOST_STEPS);
    rows * FEWEST_STEPS.div_ceil(rows).next_power_of_two()
}

/// Without `time.steps` or `time.duration`, a run ends with the `measurements`.
pub fn choose(job: &mut Job, measurements: &Measurements) -> Result<FitStepping> {
    let last_time = measurements.last_time();
    if job.spec.time.adaptive.is_some() {
        return Err(job
            .document
            .error("time.adaptive", "the choice of steps has no gradient; give a fit a fixed `dt`"));
    } else if job.spec.time.steps.is_none() && last_time > 0.0 {
        job.spec.time.duration.get_or_insert(Positive(last_time));
    }
    if let Some(Positive(end)) = job.spec.time.duration.filter(|_| !is_named(job)) {
        let dt = end / first_steps(measurements.rows_until(end)) as f64;
        job.spec.time.dt.get_or_insert(StepSize::Seconds(Positive(dt)));
    }
    let entry = integrator(job)?;
    let settings = job.scene.settings.clone();
    let schedule = job.spec.time.schedule(&job.scene, &job.document)?;
    match entry.info.adjoint {
        Adjoint::OfStages => Ok(FitStepping { integrator: entry, settings, schedule }),
        Adjoint::IfGeneralLinear => {
            let stepping = FitStepping { integrator: entry, settings, schedule };
            if stepping.is_general_linear(&job.scene) {
                return Ok(stepping);
            }
            let cause = format!(
                "{} has no gradient: a fit differentiates a scheme whose steps only add up fixed multiples of u, v, its memory, and what `acceleration` and `solve_stage` give",
                stepping.integrator.name
            );
            Err(job.document.error("time.integrator", cause))
        }
        Adjoint::OnConstantFactor { factor, unused_keys } => {
            let keys: Vec<String> =
                unused_keys.iter().map(|key| format!("scheme.{}.{key}", entry.name)).collect();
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
            let integrator = MethodEntry::new(&entry.name, "", new_plain(|| ImplicitEuler::Converged));
            Ok(FitStepping { integrator, settings, schedule })
        }
        Adjoint::None => {
            let able = job
                .registry
                .integrators
                .iter()
                .filter(|own| !matches!(own.info.adjoint, Adjoint::None | Adjoint::IfGeneralLinear));
            let cause = format!(
                "{} has no gradient yet; a fit steps by {}, by a scheme with such a `base` and no `bounds`, or by a diagonally implicit tableau",
                entry.name,
                able.map(|own| own.name.as_str()).collect::<Vec<_>>().join(", ")
            );
            Err(job.document.error("time.integrator", cause))
        }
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

/// The warnings of the `best` run. The runs of the search keep no account of them, so this is one more.
pub fn run_warnings(best: &FitRun, fit_stepping: &FitStepping) -> Vec<String> {
    let (scene, schedule) = (&best.trajectory.scene, best.trajectory.schedule);
    let stepping = TimeStepping::fixed(&fit_stepping.integrator, schedule);
    let mut warnings = scene.warnings.clone();
    if let Ok(mut run) = fit_stepping.begin(scene, schedule) {
        let (mut monitor, mut stop) = (RunMonitor::new(stepping, &run), None);
        while stop.is_none() && !run.is_finished() {
            stop = monitor.advance(&mut run, GainLimit::NONE).err();
        }
        warnings.extend(monitor.warnings(&run, stop));
    }
    warnings
}
