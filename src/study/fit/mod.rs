//! The fit study: the parameters with which a run matches a measured path.

mod doubts;
mod figures;
mod keys;
mod parameters;
mod stepping;
mod tables;
mod target;

pub use keys::{FitKeys, KIND};

use super::mesh_advice::MeshAdvice;
use super::results::FITTED;
use super::search_method::SearchMethod;
use super::{Destination, Job, Results, read_spec};
use crate::analysis::check::{Finding, check_gradients};
use crate::analysis::fit::{
    FitParameter, FitProblem, FitRun, FitSearch, FitStepping, Identifiability, Optimizer, Target,
    Termination, Unfittable,
};
use crate::config::build_scene;
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Document, Index};
use crate::report::Status;
use crate::results::Effort;
use doubts::FAILED;
use std::path::Path;
use tables::TABLES;

const FIGURES: [&str; 2] = ["paths", "loss"];

/// Up to this many parameters, the default method is Levenberg-Marquardt.
const FEW: usize = 16;

/// Differences of runs need them solved to round-off.
const CHECK_TOLERANCE: f64 = 1e-13;

/// A fit's keys, checked against the experiment.
struct FitPlan {
    parameters: Vec<FitParameter>,
    target: Target,
    stepping: FitStepping,
}

impl FitPlan {
    fn new(job: &mut Job, keys: &FitKeys) -> Result<Self> {
        stepping::refuse_terms_without_gradient(job)?;
        let parameters = parameters::read(job, &keys.parameters)?;
        let measurements = target::read(job, &keys.target)?;
        let stepping = stepping::choose(job, measurements.last_time())?;
        let target = target::within_run(job, measurements, stepping.schedule, parameters.len())?;
        Ok(Self { parameters, target, stepping })
    }

    /// The problem borrows the closure that builds its scenes, so it lives only for this `work`.
    fn with_problem<T>(self, job: &Job, work: impl FnOnce(&FitProblem) -> Result<T>) -> Result<T> {
        let Self { parameters, target, stepping } = self;
        let (document, files, registry) = (&job.document, job.files, job.registry);
        let build = |values: &[f64]| {
            let document = parameters::with_values(document, &parameters, values)?;
            build_scene(&read_spec(&document)?, &document, files, registry)
        };
        let refuse = |Unfittable { place, cause }| {
            document
                .error("study.parameters", format!("`{}` cannot be fitted: {cause}", parameters[place].key))
        };
        work(&FitProblem::new(parameters.clone(), target, &build, &job.scene, stepping).map_err(refuse)?)
    }
}

/// Checks the fit's derivatives against differences of whole runs.
pub fn check(job: &mut Job, keys: &FitKeys) -> Result<Vec<Finding>> {
    let mut plan = FitPlan::new(job, keys)?;
    plan.stepping.settings.tolerance = CHECK_TOLERANCE;
    job.document.set("solver.tolerance", CHECK_TOLERANCE.into(), job.document.place("study"))?;
    let progress = job.progress("gradients", 1);
    plan.with_problem(job, |problem| {
        let found = check_gradients(problem, &|done, total| progress.set(done, total));
        found.map_err(|failure| {
            job.document.error(
                "study",
                format!("no gradient can be checked, since the run at the first guess fails: {failure}"),
            )
        })
    })
}

fn run(job: &mut Job, mut keys: FitKeys) -> Result<Results> {
    job.options.refuse_resuming()?;
    let plan = FitPlan::new(job, &keys)?;
    let default =
        if plan.parameters.len() <= FEW { SearchMethod::LevenbergMarquardt } else { SearchMethod::Lbfgs };
    let (optimizer, default_iterations) = match keys.method.get_or_insert(default) {
        SearchMethod::Lbfgs => (Optimizer::Lbfgs, 1000),
        _ => (Optimizer::LevenbergMarquardt, 100),
    };
    let iterations = keys.iterations.get_or_insert(Index(default_iterations)).0;
    job.record(&keys);
    plan.with_problem(job, |problem| fit(job, problem, optimizer, iterations.into()))
}

fn fit(job: &Job, problem: &FitProblem, optimizer: Optimizer, iterations: u64) -> Result<Results> {
    let mut destination = Destination::claim(job, &[&TABLES[..], &[FITTED]].concat(), &FIGURES)?;
    let mut results = Results::new(job, None);
    let target = &problem.target;
    let progress = job.progress("runs", iterations);
    let advance = || progress.advance();
    let mut search = FitSearch::new(problem, optimizer, &advance);
    let first = match search.run(&vec![0.0; problem.parameters.len()], target.times.len()) {
        Ok(first) => first,
        Err(failure) => {
            let findings = vec![
                format!("The run at the first guess failed: {failure}."),
                "Try a smaller time.dt, a larger solver.max_iterations, or another first guess.".to_owned(),
            ];
            return Ok(Results {
                destination: Some(destination),
                status: Status::NotConverged,
                findings,
                ..results
            });
        }
    };
    let (first_error, first_paths) = (target.rms_error(&first.residuals), figures::paths_of(&first, target));
    let (mut best, termination) = search.minimize(first, iterations);
    let jacobian = problem.jacobian(&mut best).ok();
    let identifiability = jacobian.as_ref().map(|jacobian| {
        Identifiability::new(&problem.parameters, &best.variables, jacobian, &best.residuals)
    });
    let error = target.rms_error(&best.residuals);
    let fitted = tables::fitted(problem, &best, jacobian.as_ref().zip(identifiability.as_ref()));
    results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
    results.effort = Effort { steps: search.steps, counts: search.counts };
    destination.folder.write(FITTED, experiment(&destination.experiment, problem, &best)?)?;
    let unit = if target.channels.iter().all(|channel| channel.is_velocity) { "m/s" } else { "m" };
    results.findings = vec![format!(
        "After {} the RMS error is {} {unit}, or {}% of the motion; it began at {} {unit}.",
        counted(search.evaluations.len(), "run"),
        short(error),
        short(100.0 * best.loss().sqrt()),
        short(first_error)
    )];
    results.findings.extend(fitted.with_columns(|column| column != "gradient").first_lines());
    let stop = match termination {
        Termination::IterationLimit if iterations > 0 => {
            Some("The search did not converge within study.iterations.".to_owned())
        }
        Termination::Blocked(cause) => {
            Some(format!("The search did not converge, since it could go no further: {cause}."))
        }
        _ => None,
    };
    results.status = if stop.is_some() { Status::NotConverged } else { Status::Completed };
    let of_best = stepping::run_warnings(&best.trajectory.scene, problem.stepping);
    job.warn_of_runs([("the fitted values".to_owned(), &of_best[..])]);
    if stop.is_none() && iterations > 0 {
        doubts::warnings(problem, &best, identifiability).into_iter().for_each(|warning| job.warn(warning));
    }
    let verdict = if iterations > 0 && best.loss().sqrt() > FAILED {
        "The search ended, but no values that it found match the target.".to_owned()
    } else {
        format!("{FITTED} is the experiment with these values, ready to run.")
    };
    results.findings.push(stop.unwrap_or(verdict));
    let figures = [
        figures::paths(job.title(), target, [first_paths, figures::paths_of(&best, target)]),
        figures::loss(job.title(), &search.evaluations, target),
    ];
    Ok(Results {
        destination: Some(destination),
        rms_error: Some(error),
        mesh_error: MeshAdvice::of_states(&best.trajectory.scene, &best.trajectory.states),
        tables: vec![fitted, tables::paths(target, &best), tables::evaluations(problem, &search.evaluations)],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

/// The experiment that was `written` into the results folder, with the fitted values and no study.
fn experiment(written: &str, problem: &FitProblem, best: &FitRun) -> Result<String> {
    let mut document = parameters::with_values(
        &Document::parse(Path::new(FITTED), written)?,
        &problem.parameters,
        &problem.values(&best.variables),
    )?;
    document.remove("study");
    Ok(read_spec(&document)?.to_toml(&document, &|_| None))
}
