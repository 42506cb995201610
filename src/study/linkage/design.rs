//! The design study: the lengths with which a point of a linkage traces a target.

use super::design_figures::{errors, paths, progression};
use super::kinematics::{KINEMATICS, KinematicsKeys};
use super::sketch::Sketch;
use super::{UNALIGNED, describe, film, key, prepare, problem, video_files};
use crate::config::{FORMAT, Scope, StudyTable};
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Count, Document, Fraction, Index, Positive, ToToml, Twin, read};
use crate::io::Table;
use crate::linkage::design::{Design, DesignProblem};
use crate::linkage::{Assembly, Freedom, Vec2};
use crate::report::Status;
use crate::report::plot::Figure;
use crate::results::Effort;
use crate::study::results::FITTED;
use crate::study::search_method::SearchMethod;
use crate::study::{Destination, Halt, Job, Kind, Results, Study, Work};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const DESIGN: Kind = Kind::new::<DesignKeys>("design", "The lengths with which a linkage traces a path.")
    .scope(Scope::Linkage)
    .keys(accepted_keys)
    .tables(&TABLES);

const TABLES: [&str; 2] = ["design.csv", "evaluations.csv"];
const FIGURES: [&str; 3] = ["paths", "error", "linkage"];

const DEFAULT_SAMPLES: Count = Count(1000);
const DEFAULT_RESTARTS: Index = Index(16);
const MOST_SAMPLES: u64 = 1_000_000;
const MOST_RESTARTS: u64 = 10_000;

/// An error below this fraction of the size leaves a restart nothing to find.
const EXACT: f64 = 1e-9;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct DesignKeys {
    /// Of the random designs. By default 0.
    seed: Option<Index>,
    /// The one that is to trace the target.
    point: String,
    /// A CSV file with the columns x and y, at even angles over one turn from the drawn one.
    target: String,
    method: Option<SearchMethod>,
    /// The lengths that stay as drawn. Name a link, or one length of it as "link:from:to".
    pub(super) hold: Option<Vec<String>>,
    /// [least, most] for lengths, named in the same way. By default, a quarter and four times the drawn one.
    pub(super) bounds: Option<IndexMap<String, Twin<Positive>>>,
    /// Random designs have a length without `bounds` within this fraction of the drawn one. By default 0.05.
    pub(super) spread: Option<Fraction>,
    /// By random-search: how many designs. By default 1000.
    samples: Option<Count>,
    /// By levenberg-marquardt: the most random designs to start again from. By default 16.
    restarts: Option<Index>,
}

fn accepted_keys(table: &toml::Table) -> &'static [&'static str] {
    match table.get("method").and_then(|method| read(method, &[]).ok()) {
        Some(SearchMethod::RandomSearch) => {
            &["point", "target", "method", "hold", "bounds", "spread", "seed", "samples"]
        }
        _ => &["point", "target", "method", "hold", "bounds", "spread", "seed", "restarts"],
    }
}

impl Study for DesignKeys {
    fn work(&self) -> Work {
        Work::Linkage
    }

    fn validate(&self, document: &Document) -> Result<()> {
        if self.method == Some(SearchMethod::Lbfgs) {
            return Err(document
                .error("study.method", "a design's methods are levenberg-marquardt and random-search"));
        }
        Ok(())
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        Ok(run(job, self.clone())?)
    }
}

impl DesignKeys {
    /// The point that traces, and the path that it is to trace.
    pub fn traced(&self, job: &mut Job, start: &Assembly) -> Result<(usize, Vec<Vec2>)> {
        Ok((problem::point(job, start, &self.point)?, problem::target(job, &self.target)?))
    }
}

fn run(job: &mut Job, mut keys: DesignKeys) -> Result<Results> {
    let mut start = prepare(job)?;
    let (point, target) = keys.traced(job, &start)?;
    let variables = problem::variables(job, &start, &mut keys)?;
    let method = *keys.method.get_or_insert_default();
    let seed = keys.seed.get_or_insert_default().0;
    let (field, count, most) = match method {
        SearchMethod::RandomSearch => {
            ("study.samples", keys.samples.get_or_insert(DEFAULT_SAMPLES).0, MOST_SAMPLES)
        }
        _ => ("study.restarts", keys.restarts.get_or_insert(DEFAULT_RESTARTS).0.into(), MOST_RESTARTS),
    };
    job.record(&keys);
    if count > most {
        return Err(job.document.error(field, format!("must be at most {most}")));
    }
    start.align().map_err(|_| job.document.error(&key(&start, "angles"), UNALIGNED))?;
    let freedom = super::freedom(job, &start);
    require_one_freedom(job, &start, freedom)?;
    let mut destination =
        Destination::claim(job, &[&TABLES[..], &[FITTED], video_files(job)].concat(), &FIGURES)?;
    let mut results = Results::new(job, None);
    let problem = DesignProblem { start: start.clone(), point, target: &target, variables, seed };
    let progress = job.progress("designs", count);
    let trials = match method {
        SearchMethod::RandomSearch => problem.search_at_random(count, &|| progress.advance()),
        _ => problem.descend_with_restarts(count, EXACT * start.mechanism.size, &|| progress.advance()),
    };
    drop(progress);
    let best = problem.best(&trials);
    results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
    results.effort = Effort {
        steps: trials.len() as u64,
        counts: trials.iter().fold(Default::default(), |sum, trial| sum + trial.counts),
    };
    results.mobility = Some(freedom.mobility);
    results.tables = vec![evaluations(&trials)];
    let Some((place, fitted)) = best else {
        let tried = counted(trials.len(), "design");
        results.findings = vec![
            format!("Each of the {tried} that were tried locks before it completes a turn."),
            "Try a larger study.spread, wider study.bounds, or a drawing that turns and is within those."
                .to_owned(),
        ];
        return Ok(Results { destination: Some(destination), status: Status::Locked, ..results });
    };
    destination.folder.write(FITTED, experiment(job, &fitted, target.len()))?;
    let mut sketches = [&start, &fitted].map(Sketch::turning);
    sketches[1].traced = vec![point];
    sketches[1].target = target.clone();
    film(job, &sketches[1], &mut destination.folder)?;
    let (best, lengths) = (&trials[place], problem.lengths(&fitted));
    let (lines, lengths) = (findings(&problem, &trials, place, &lengths), table(&problem, &lengths));
    results.findings = lines.into_iter().chain(lengths.first_lines()).collect();
    results.findings.push(format!("{FITTED} is the fitted linkage, ready to run."));
    results.tables.insert(0, lengths);
    let drawing = Figure {
        title: format!("{}: the fitted linkage", job.title()),
        caption: format!("At the drawn angle of the drive. {}", describe(freedom)),
        panels: vec![sketches[1].drawing()],
        columns: 1,
        legend: sketches[1].legend(),
    };
    let figures = FIGURES.into_iter().zip([
        paths(job.title(), &problem, &sketches, best),
        errors(job.title(), &trials),
        drawing,
    ]);
    Ok(Results {
        destination: Some(destination),
        rms_error: Some(best.error),
        figures: figures.collect(),
        ..results
    })
}

fn require_one_freedom(job: &mut Job, start: &Assembly, freedom: Freedom) -> Result<()> {
    let mechanism = &start.mechanism;
    if freedom.mobility != 1 {
        let cause = format!(
            "a design needs a linkage that its drive alone moves, and the mobility of this one is {}",
            freedom.mobility
        );
        return Err(job.document.error(&key(start, "links"), cause));
    }
    // A link that is fixed at k points has 2 k − 3 equations to spare, which no length upsets.
    let fixings = mechanism
        .links
        .iter()
        .map(|link| link.points.iter().filter(|&&point| mechanism.is_fixed(point)).count());
    if freedom.redundancy > fixings.map(|count| (2 * count).saturating_sub(3)).sum() {
        job.warn("study: the linkage has redundant joints, so most changes of length jam it; put the lengths that must agree in study.hold".to_owned());
    }
    Ok(())
}

/// The experiment with the fitted linkage, which makes one turn in the `steps` of the target.
fn experiment(job: &Job, fitted: &Assembly, steps: usize) -> String {
    let (name, table) = job.spec.linkage.first().expect("a design has one");
    let keys = KinematicsKeys { steps: Some(Count(steps as u64)), turns: None };
    let linkages = IndexMap::from([(name, table.redrawn(&fitted.points()))]);
    let mut experiment = toml::Table::new();
    experiment.insert("format".to_owned(), (FORMAT.0 as i64).into());
    experiment.insert("title".to_owned(), format!("{}, fitted", job.title()).into());
    experiment.insert("linkage".to_owned(), linkages.to_toml().into());
    experiment.insert("study".to_owned(), StudyTable::new(KINEMATICS.name, &keys).0.into());
    experiment.to_string()
}

fn findings(problem: &DesignProblem, trials: &[Design], place: usize, lengths: &[f64]) -> Vec<String> {
    let (mechanism, best) = (&problem.start.mechanism, &trials[place]);
    let before = if trials[0].error.is_finite() {
        format!("it began at {}", short(trials[0].error))
    } else {
        "the first design locked".to_owned()
    };
    let (locked, restarts) =
        (trials.iter().filter(|trial| trial.error.is_infinite()).count(), trials[trials.len() - 1].start);
    let restarts =
        if restarts > 0 { format!(", with {}", counted(restarts, "restart")) } else { String::new() };
    let bounded =
        problem.variables.iter().filter(|variable| variable.bounds.contains(&lengths[variable.length]));
    let spans: Vec<_> = mechanism.spans().collect();
    let mut bounded: Vec<&str> = bounded.map(|variable| spans[variable.length].0.name.as_str()).collect();
    bounded.dedup();
    let mut lines = vec![
        format!(
            "`{}` traces the target with an RMS error of {}; {before}.",
            mechanism.point_name(problem.point),
            short(best.error)
        ),
        format!(
            "It tried {}{restarts}, of which {locked} could not complete a turn.",
            counted(trials.len(), "design")
        ),
    ];
    if !bounded.is_empty() {
        lines.push(format!("At a bound: {}.", bounded.join(", ")));
    }
    // A descent that ends among designs which lock has been stopped by them.
    let mut last_steps =
        trials[place.saturating_sub(2)..].iter().take(5).filter(|trial| trial.start == best.start);
    let is_on_edge = trials[trials.len() - 1].start > 0
        && best.error > EXACT * mechanism.size
        && last_steps.any(|trial| trial.error.is_infinite());
    if is_on_edge {
        lines.push(
            "It is on the edge of locking, which stopped the search: a real one would bind.".to_owned(),
        );
    }
    lines
}

fn table(problem: &DesignProblem, fitted: &[f64]) -> Table {
    let mechanism = &problem.start.mechanism;
    let rows = mechanism.spans().zip(problem.start.pose.lengths.iter().zip(fitted)).map(
        |((link, ends), (&initial, &fitted))| {
            let [from, to] = ends.map(|end| mechanism.point_name(end).into());
            vec![link.name.as_str().into(), from, to, initial.into(), fitted.into()]
        },
    );
    Table::new(TABLES[0], &["link", "from", "to", "initial", "fitted"], rows)
}

fn evaluations(trials: &[Design]) -> Table {
    let rows = progression(trials).zip(trials).map(|([number, error, least], trial)| {
        vec![number.into(), trial.start.into(), error.into(), least.into()]
    });
    Table::new(TABLES[1], &["evaluation", "restart", "rms_error", "best"], rows)
}
