//! The fit study: the parameters with which a run matches a measured path.

mod figures;
mod keys;

use super::results::FITTED;
use super::{Job, Results};
use crate::batch::Effort;
use crate::check::{Finding, check_gradients};
use crate::error::Result;
use crate::fit::{Doubt, Ending, Evaluation, Parameter, Problem, Resolution, Search, Target, Trial, Unfit};
use crate::format::{counted, short};
use crate::newton::Settings;
use crate::output::{Cell, Status, Table};
use crate::scene::{Document, Index, Scene, Schedule, SearchMethod, Spec};
use nalgebra::{DMatrix, DVector};
use std::path::Path;

const TABLES: [&str; 3] = ["fit.csv", "paths.csv", "evaluations.csv"];
const FIGURES: [&str; 2] = ["paths", "loss"];

/// Up to this many parameters, the default method is Gauss-Newton.
const FEW: usize = 16;

/// Misses above this share of the motion get a warning unless they look like noise, and above the other in any case.
const POOR: [f64; 2] = [0.02, 0.5];

/// Above this share, the fit has found nothing.
const FAILED: f64 = 0.8;

/// Differences of runs need them solved to round-off.
const CHECK_TOLERANCE: f64 = 1e-13;

struct Plan {
    parameters: Vec<Parameter>,
    target: Target,
    stepping: (Settings, Schedule),
}

impl Plan {
    fn new(job: &mut Job) -> Result<Self> {
        keys::refuse_terms_without_gradient(job)?;
        let (parameters, measured) = (keys::parameters(job)?, keys::measured(job)?);
        let stepping = keys::stepping(job, measured.1[measured.1.len() - 1][0])?;
        Ok(Self { target: keys::target(job, measured, stepping.1, parameters.len())?, parameters, stepping })
    }

    fn with_problem<T>(self, job: &Job, work: impl FnOnce(&Problem) -> Result<T>) -> Result<T> {
        let names: Vec<String> = self.parameters.iter().map(|parameter| parameter.key.clone()).collect();
        let build = |values: &[f64]| {
            let document = keys::with_values(&job.document, &names, values)?;
            Scene::build(&Spec::read(&document)?, &document, job.files, job.registry)
        };
        let unfit = |Unfit(place, cause)| {
            job.document.error("study.parameters", format!("`{}` cannot be fitted: {cause}", names[place]))
        };
        work(
            &Problem::new(self.parameters, self.target, (&build, &job.scene), self.stepping)
                .map_err(unfit)?,
        )
    }
}

pub fn check(job: &mut Job) -> Result<Vec<Finding>> {
    let mut plan = Plan::new(job)?;
    plan.stepping.0.tolerance = CHECK_TOLERANCE;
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

pub fn run(job: &mut Job) -> Result<Results> {
    job.refuse_resuming()?;
    let plan = Plan::new(job)?;
    let default =
        if plan.parameters.len() <= FEW { SearchMethod::LevenbergMarquardt } else { SearchMethod::Lbfgs };
    let method = *job.study().method.get_or_insert(default);
    let iterations =
        job.study().iterations.get_or_insert(Index(if method == SearchMethod::Lbfgs { 1000 } else { 100 })).0;
    let (results, warnings) =
        plan.with_problem(job, |problem| fit(job, problem, method, iterations.into()))?;
    warnings.into_iter().for_each(|warning| job.warn(warning));
    Ok(results)
}

/// The results, and the warnings that go with them.
fn fit(
    job: &Job,
    problem: &Problem,
    method: SearchMethod,
    iterations: u64,
) -> Result<(Results, Vec<String>)> {
    let mut destination = job.open(&[&TABLES[..], &[FITTED]].concat(), &FIGURES)?;
    let (mut results, target, progress) =
        (job.results(None), &problem.target, job.progress("runs", iterations));
    let advance = || progress.advance();
    let mut search = Search::new(problem, method, &advance);
    let first = match search.run(&vec![0.0; problem.parameters.len()], target.times.len()) {
        Ok(first) => first,
        Err(failure) => {
            let findings = vec![
                format!("The run at the first guess failed: {failure}."),
                "Try a smaller time.dt, a larger solver.max_iterations, or another first guess.".to_owned(),
            ];
            return Ok((
                Results { destination: Some(destination), status: Status::NotConverged, findings, ..results },
                Vec::new(),
            ));
        }
    };
    let (first_error, first_paths) = (target.rms_error(&first.misses), figures::paths_of(&first, target));
    let (mut best, ending) = search.minimize(first, iterations);
    let jacobian = problem.jacobian(&mut best).ok();
    let resolution =
        jacobian.as_ref().map(|jacobian| Resolution::new(&problem.parameters, jacobian, best.loss()));
    let (error, fitted) =
        (target.rms_error(&best.misses), table(problem, &best, jacobian.as_ref().zip(resolution.as_ref())));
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
    let stop = match ending {
        Ending::IterationLimit if iterations > 0 => {
            Some("The search did not converge within study.iterations.".to_owned())
        }
        Ending::Blocked(cause) => {
            Some(format!("The search did not converge, since it could go no further: {cause}."))
        }
        _ => None,
    };
    results.status = if stop.is_some() { Status::NotConverged } else { Status::Completed };
    let warnings =
        if stop.is_none() && iterations > 0 { warnings(problem, &best, resolution) } else { Vec::new() };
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
    let results = Results {
        destination: Some(destination),
        rms_error: Some(error),
        tables: vec![fitted, paths(target, &best), evaluations(problem, &search.evaluations)],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    };
    Ok((results, warnings))
}

fn warnings(problem: &Problem, best: &Trial, resolution: Option<Resolution>) -> Vec<String> {
    const MOST_NAMED: usize = 6;
    let names = |places: &[usize]| {
        let named = places.iter().take(MOST_NAMED).map(|&place| problem.parameters[place].key.clone());
        named
            .chain((places.len() > MOST_NAMED).then(|| format!("{} more", places.len() - MOST_NAMED)))
            .collect::<Vec<_>>()
            .join(" and ")
    };
    if best.loss().sqrt() > FAILED {
        return vec!["study.target: the fit misses it by more than noise, and explains little of it, so do not use these values; check the target's units, signs and columns, then the first guess and the parameters".to_owned()];
    }
    let Some(Resolution { doubts, .. }) = resolution else {
        return vec!["study.parameters: how well the data determine them is not known, since the solves for that failed".to_owned()];
    };
    let describe = |doubt: &Doubt| match doubt {
        Doubt::Unseen(places) => {
            format!("the data say nothing of {}, which leaves the probes' paths as they are", names(places))
        }
        Doubt::Loose(places) => {
            format!("the data hardly determine {}; see std_error in {}", names(places), TABLES[0])
        }
        Doubt::Confounded(places) => format!(
            "the data cannot tell {} apart, so other values fit as well; hold one fixed, or add a probe or a known force",
            names(places)
        ),
    };
    let mut warnings: Vec<String> =
        doubts.iter().map(|doubt| format!("study.parameters: {}", describe(doubt))).collect();
    if best.loss().sqrt() > POOR[usize::from(problem.target.is_noise(&best.misses))] {
        warnings.push("study.target: the fit misses it by more than noise, so std_error is too small; the first guess may be too far off, or the model may lack something, such as damping or a shorter step".to_owned());
    }
    warnings
}

/// The one that was `written` into the results folder, with the fitted values and no study.
fn experiment(written: &str, problem: &Problem, best: &Trial) -> Result<String> {
    let names: Vec<String> = problem.parameters.iter().map(|parameter| parameter.key.clone()).collect();
    let mut document = keys::with_values(
        &Document::parse(Path::new(FITTED), written)?,
        &names,
        &problem.values(&best.variables),
    )?;
    document.remove("study");
    Ok(Spec::read(&document)?.to_toml(&document, &|_| None))
}

fn table(problem: &Problem, best: &Trial, known: Option<(&DMatrix<f64>, &Resolution)>) -> Table {
    let gradient =
        known.map(|(jacobian, _)| 2.0 * jacobian.tr_mul(&DVector::from_column_slice(&best.misses)));
    let rows =
        problem.parameters.iter().zip(&best.variables).enumerate().map(|(place, (parameter, &variable))| {
            let error = known.map(|(_, resolution)| resolution.errors[place] * parameter.slope(variable));
            let slope = gradient.as_ref().map(|gradient| gradient[place] / parameter.slope(variable));
            vec![
                parameter.key.as_str().into(),
                parameter.initial.into(),
                parameter.value(variable).into(),
                error.into(),
                slope.into(),
            ]
        });
    Table::new(TABLES[0], &["key", "initial", "fitted", "std_error", "gradient"], rows)
}

/// The fitted run at the target's times.
fn paths(target: &Target, best: &Trial) -> Table {
    let (width, names) = (target.channels.len(), target.channels.iter().map(|channel| channel.name.as_str()));
    let rows = target.times.iter().zip(target.values.chunks(width).zip(best.misses.chunks(width))).map(
        |(&time, (values, misses))| {
            let fitted = values
                .iter()
                .zip(misses)
                .zip(&target.weights)
                .map(|((value, miss), weight)| value + miss / weight);
            [time].into_iter().chain(fitted).map(Cell::from).collect()
        },
    );
    Table::new(TABLES[1], &["time"].into_iter().chain(names).collect::<Vec<_>>(), rows)
}

fn evaluations(problem: &Problem, evaluations: &[Evaluation]) -> Table {
    let rows = (1_u64..).zip(evaluations).map(|(number, Evaluation { values, rows, loss, seconds })| {
        let numbers = seconds.iter().chain(values).map(|&number| number.into());
        [number.into(), (*rows as u64).into(), (*loss).into()].into_iter().chain(numbers).collect()
    });
    let keys = problem.parameters.iter().map(|parameter| parameter.key.as_str());
    Table::new(
        TABLES[2],
        &["evaluation", "rows", "loss", "seconds", "derivative_seconds"]
            .into_iter()
            .chain(keys)
            .collect::<Vec<_>>(),
        rows,
    )
}
