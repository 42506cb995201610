//! The design study: the lengths with which a point of a linkage traces a target.

use super::sketch::{Sketch, TARGET, series};
use super::{UNALIGNED, describe, film, key, prepare, problem, video_files};
use crate::batch::Effort;
use crate::error::Result;
use crate::format::{counted, short};
use crate::linkage::design::{Problem, Trial};
use crate::linkage::{Assembly, Freedom};
use crate::output::{Status, Table};
use crate::plot::{Axis, Color, Figure, Marker, Panel, Series, Style};
use crate::scene::{Count, Index, SearchMethod, StudyKind, StudyTable};
use crate::study::results::FITTED;
use crate::study::{Job, Results};

const TABLES: [&str; 2] = ["design.csv", "evaluations.csv"];
const FIGURES: [&str; 3] = ["paths", "error", "linkage"];

const DEFAULT_SAMPLES: Count = Count(1000);
const DEFAULT_RESTARTS: Index = Index(16);
const MOST_SAMPLES: u64 = 1_000_000;
const MOST_RESTARTS: u64 = 10_000;

/// An error below this share of the size leaves a restart nothing to find.
const EXACT: f64 = 1e-9;

pub fn run(job: &mut Job) -> Result<Results> {
    let mut start = prepare(job)?;
    let (point, target, variables) =
        (problem::point(job, &start)?, problem::target(job)?, problem::variables(job, &start)?);
    let (method, seed) =
        (*job.study().method.get_or_insert_default(), job.study().seed.get_or_insert_default().0);
    let (field, count, most) = match method {
        SearchMethod::RandomSearch => {
            ("study.samples", job.study().samples.get_or_insert(DEFAULT_SAMPLES).0, MOST_SAMPLES)
        }
        _ => ("study.restarts", job.study().restarts.get_or_insert(DEFAULT_RESTARTS).0.into(), MOST_RESTARTS),
    };
    if count > most {
        return Err(job.document.error(field, format!("must be at most {most}")));
    }
    start.align().map_err(|_| job.document.error(&key(&start, "angles"), UNALIGNED))?;
    let freedom = super::freedom(job, &start);
    require_one_freedom(job, &start, freedom)?;
    let mut destination = job.open(&[&TABLES[..], &[FITTED], video_files(job)].concat(), &FIGURES)?;
    let (mut results, problem) =
        (job.results(None), Problem { start: start.clone(), point, target: &target, variables, seed });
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
    (results.mobility, results.tables) = (Some(freedom.mobility), vec![evaluations(&trials)]);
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
    (sketches[1].traced, sketches[1].target) = (vec![point], target.clone());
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
    let study = StudyTable { steps: Some(Count(steps as u64)), ..StudyTable::of_kind(StudyKind::Kinematics) };
    let parts = [
        ("format", toml::Value::try_from(crate::scene::FORMAT)),
        ("title", Ok(format!("{}, fitted", job.title()).into())),
        (
            "linkage",
            toml::Value::try_from(indexmap::IndexMap::from([(name, table.redrawn(&fitted.points()))])),
        ),
        ("study", toml::Value::try_from(study)),
    ];
    let parts = parts
        .map(|(key, value)| (key.to_owned(), value.expect("what was read from TOML can be written to it")));
    toml::Table::from_iter(parts).to_string()
}

fn findings(problem: &Problem, trials: &[Trial], place: usize, lengths: &[f64]) -> Vec<String> {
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
    let lines = [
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
    // A descent that ends among designs which lock has been stopped by them.
    let mut last_steps =
        trials[place.saturating_sub(2)..].iter().take(5).filter(|trial| trial.start == best.start);
    let is_on_edge = trials[trials.len() - 1].start > 0
        && best.error > EXACT * mechanism.size
        && last_steps.any(|trial| trial.error.is_infinite());
    let edge = is_on_edge
        .then(|| "It is on the edge of locking, which stopped the search: a real one would bind.".to_owned());
    lines
        .into_iter()
        .chain((!bounded.is_empty()).then(|| format!("At a bound: {}.", bounded.join(", "))))
        .chain(edge)
        .collect()
}

fn table(problem: &Problem, fitted: &[f64]) -> Table {
    let mechanism = &problem.start.mechanism;
    let rows = mechanism.spans().zip(problem.start.pose.lengths.iter().zip(fitted)).map(
        |((link, ends), (&initial, &fitted))| {
            let [from, to] = ends.map(|end| mechanism.point_name(end).into());
            vec![link.name.as_str().into(), from, to, initial.into(), fitted.into()]
        },
    );
    Table::new(TABLES[0], &["link", "from", "to", "initial", "fitted"], rows)
}

/// The number and the error of each trial, and the least error so far.
fn progression(trials: &[Trial]) -> impl Iterator<Item = [f64; 3]> {
    (1_u32..).zip(trials).scan(f64::INFINITY, |least, (number, trial)| {
        *least = least.min(trial.score());
        Some([number.into(), trial.error, *least])
    })
}

fn evaluations(trials: &[Trial]) -> Table {
    let rows = progression(trials).zip(trials).map(|([number, error, least], trial)| {
        vec![number.into(), trial.start.into(), error.into(), least.into()]
    });
    Table::new(TABLES[1], &["evaluation", "restart", "rms_error", "best"], rows)
}

fn paths(title: &str, problem: &Problem, [before, after]: &[Sketch; 2], best: &Trial) -> Figure {
    let styles = [
        ("before", Style::dashed(Color::clearest(1))),
        ("after", Style::line(Color::clearest(0))),
        ("target", TARGET),
    ];
    let series = vec![
        series(before.path(problem.point), styles[0].1),
        series(after.path(problem.point), styles[1].1),
        series(problem.target.iter().copied(), TARGET),
    ];
    let panel = Panel::of_plane(series.iter().flat_map(|series| &series.points), None);
    Figure {
        title: format!("{title}: the path of {}", problem.start.mechanism.point_name(problem.point)),
        caption: format!(
            "Each point of the target is to be met at its own angle of the drive. The RMS distance is {}.",
            short(best.error)
        ),
        panels: vec![Panel { series, ..panel }],
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}

fn errors(title: &str, trials: &[Trial]) -> Figure {
    const MOST_MARKS: usize = 3000;
    let styles = [
        ("a design", Style::marks(Color::GREY, Marker::Cross)),
        ("the best so far", Style::line(Color::clearest(0))),
    ];
    let each = progression(trials)
        .step_by(trials.len().div_ceil(MOST_MARKS))
        .map(|[number, error, _]| [number, error]);
    let least = progression(trials).map(|[number, _, least]| [number, least]);
    Figure {
        title: format!("{title}: error against evaluations"),
        caption: "An evaluation is one turn of one design. Those that lock have no mark.".to_owned(),
        panels: vec![Panel {
            x: Axis::linear("evaluations"),
            y: Axis::log("RMS error"),
            series: vec![
                Series { points: each.collect(), style: styles[0].1 },
                Series { points: least.collect(), style: styles[1].1 },
            ],
            ..Panel::default()
        }],
        columns: 1,
        legend: styles.map(|(name, style)| (name.to_owned(), style)).into(),
    }
}
