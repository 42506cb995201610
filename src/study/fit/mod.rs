//! The fit study: the parameters with which a run matches a measured path.

mod doubts;
mod figures;
mod half_step;
mod keys;
mod memory;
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
    FitOutcome, FitParameter, FitProblem, FitSearch, FitStepping, MOST_HALVINGS, Optimizer, RUNS_OF_A_SEARCH,
    Refinement, Target, Termination, Unfittable,
};
use crate::config::build_scene;
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Document, Files, Index};
use crate::report::Status;
use crate::results::Effort;
use half_step::StepVerdict;
use memory::require_room;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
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
        let stepping = stepping::choose(job, &measurements)?;
        let target = target::within_run(job, measurements, stepping.schedule)?;
        Ok(Self { parameters, target, stepping })
    }

    /// `files` are the job's own, borrowed or shared.
    fn into_problem<'a>(
        self,
        job: &Job,
        files: impl Deref<Target = Files> + Send + Sync + 'a,
    ) -> Result<FitProblem<'a>> {
        let Self { parameters, target, stepping } = self;
        let (document, registry, fitted) = (job.document.clone(), job.registry.clone(), parameters.clone());
        let build = move |values: &[f64]| {
            let document = parameters::with_values(&document, &fitted, values)?;
            build_scene(&read_spec(&document)?, &document, &files, &registry)
        };
        let refuse = |Unfittable { place, cause }| {
            job.document
                .error("study.parameters", format!("`{}` cannot be fitted: {cause}", parameters[place].key))
        };
        let problem =
            FitProblem::new(parameters.clone(), target, Box::new(build), job.scene.clone(), stepping)
                .map_err(refuse)?;
        require_room(job, &problem, RUNS_OF_A_SEARCH, problem.stepping.schedule)?;
        Ok(problem)
    }
}

/// The problem of the job's `fit` study, for a search that is not its own. `files` are the job's.
pub fn problem(job: &mut Job, files: &Arc<Files>) -> Result<FitProblem<'static>> {
    let study = job.study.clone();
    let Some(keys) = study.as_deref().and_then(|study| study.downcast::<FitKeys>()) else {
        return Err(job.document.error("study", "only a study of kind = \"fit\" has a loss"));
    };
    let plan = FitPlan::new(job, keys)?;
    job.ignore(&["study.method", "study.iterations"], "the search for the least loss is yours");
    job.report_review();
    plan.into_problem(job, files.clone())
}

/// Checks the fit's derivatives against differences of whole runs.
pub fn check(job: &mut Job, keys: &FitKeys) -> Result<Vec<Finding>> {
    let mut plan = FitPlan::new(job, keys)?;
    plan.stepping.settings.tolerance = CHECK_TOLERANCE;
    job.document.set("solver.tolerance", CHECK_TOLERANCE.into(), job.document.place("study"))?;
    let progress = job.progress("gradients", 1);
    let problem = plan.into_problem(job, job.files)?;
    check_gradients(&problem, &|done, total| progress.set(done, total)).map_err(|failure| {
        job.document.error(
            "study",
            format!("no gradient can be checked, since the run at the first guess fails: {failure}"),
        )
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
    fit(job, &plan.into_problem(job, job.files)?, optimizer, iterations.into())
}

fn fit(job: &Job, problem: &FitProblem, optimizer: Optimizer, iterations: u64) -> Result<Results> {
    let mut destination = Destination::claim(job, &[&TABLES[..], &[FITTED]].concat(), &FIGURES)?;
    let mut results = Results::new(job, None);
    let target = &problem.target;
    let progress = job.progress("runs", iterations);
    let advance = || progress.advance();
    let mut search = FitSearch::new(problem, optimizer, &advance);
    let is_named = stepping::is_named(job);
    let has_room = |runs, schedule| require_room(job, problem, runs, schedule).is_ok();
    let mut refinement =
        Refinement { halvings: (!is_named).then_some(MOST_HALVINGS), iterations, has_room: &has_room };
    let first = match refinement.first_run(&mut search) {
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
    let mut outcome = FitOutcome::new(problem, search.minimize(first, iterations));
    // A shorter step may yet find what a long one could not, but only where the fit may take it.
    let is_worth_halving =
        outcome.termination == Termination::Converged && !(is_named && outcome.run.has_failed());
    let half_step = is_worth_halving.then(|| refinement.settle(&mut search, &mut outcome));
    let best = &outcome.run;
    let steps =
        StepVerdict { problem, fit: &outcome, is_named, half_step: half_step.filter(|_| !best.has_failed()) };
    let error = target.rms_error(&best.residuals);
    let fitted = tables::fitted(problem, &outcome, steps.found());
    results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
    results.effort = Effort { steps: search.steps, counts: search.counts };
    destination.folder.write(FITTED, experiment(&destination.experiment, &steps)?)?;
    let unit = if target.channels.iter().all(|channel| channel.is_velocity) { "m/s" } else { "m" };
    results.findings = vec![format!(
        "After {} the RMS error is {} {unit}, or {}% of the motion; it began at {} {unit}.",
        counted(search.evaluations.len(), "run"),
        short(error),
        short(100.0 * best.loss().sqrt()),
        short(first_error)
    )];
    results.findings.extend(fitted.with_columns(|column| column != "gradient").first_lines());
    results.findings.push(steps.finding());
    let stop = match &outcome.termination {
        Termination::IterationLimit if iterations > 0 => {
            Some("The search did not converge within study.iterations.".to_owned())
        }
        Termination::Blocked(cause) => {
            Some(format!("The search did not converge, since it could go no further: {cause}."))
        }
        _ => None,
    };
    results.status = if stop.is_some() { Status::NotConverged } else { Status::Completed };
    let of_best = stepping::run_warnings(best, &problem.stepping);
    job.warn_of_runs([("the fitted values".to_owned(), &of_best[..])]);
    if stop.is_none() && iterations > 0 {
        doubts::warnings(problem, &outcome)
            .into_iter()
            .chain(steps.warning())
            .for_each(|warning| job.warn(warning));
    }
    let verdict = if iterations > 0 && best.has_failed() {
        "The search ended, but no values that it found match the target.".to_owned()
    } else {
        format!("{FITTED} is the experiment with these values, ready to run.")
    };
    results.findings.push(stop.unwrap_or(verdict));
    let figures = [
        figures::paths(job.title(), target, [first_paths, figures::paths_of(best, target)]),
        figures::loss(job.title(), &search.evaluations, target, steps.dt()),
    ];
    Ok(Results {
        destination: Some(destination),
        rms_error: Some(error),
        fit: Some(steps.summary()),
        mesh_error: MeshAdvice::of_states(&best.trajectory.scene, &best.trajectory.tape.states),
        tables: vec![fitted, tables::paths(target, best), tables::evaluations(problem, &search.evaluations)],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

/// The experiment that was `written` into the results folder, with the fitted values and their steps, and no study.
fn experiment(written: &str, steps: &StepVerdict) -> Result<String> {
    let problem = steps.problem;
    let mut document = parameters::with_values(
        &Document::parse(Path::new(FITTED), written)?,
        &problem.parameters,
        &problem.values(&steps.fit.run.variables),
    )?;
    document.remove("study");
    if !steps.is_named {
        let mut set = |key, value: toml::Value| document.set(key, value, String::new());
        set("time.integrator", problem.stepping.integrator.name.as_str().into())?;
        set("time.dt", steps.dt().into())?;
        if document.get("time.steps").is_some() {
            let count = steps.fit.run.trajectory.schedule.steps as i64;
            document.set("time.steps", count.into(), String::new())?;
        }
    }
    Ok(read_spec(&document)?.to_toml(&document, &|_| None))
}
