//! The convergence study: error against step and against time, and the observed orders.

use super::mesh_advice::MeshAdvice;
use super::reference::{self, Ladder, NO_REFERENCE, REFERENCE_RUN, ROUND_OFF, Reference, RunEnding};
use super::variants::Variant;
use super::{Batch, Halt, Job, Kind, Results, Study, TIGHT_TOLERANCE, Work, selection, step_advice};
use crate::config::{Demands, Integrators};
use crate::format::short;
use crate::input::Numbers;
use crate::integrate::Schedule;
use crate::io::Table;
use crate::math::SortWith;
use crate::methods::MethodEntry;
use crate::report::Status;
use crate::report::plot::{Axis, Color, Figure, Marker, Panel, Series, Style, Tile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TABLES: [&str; 2] = ["convergence.csv", "orders.csv"];
const FIGURES: [&str; 2] = ["convergence", "cost"];

/// The reference starts at half the smallest step, and halves it at most this many times more.
const HALVINGS: usize = 5;

/// Shorter runs than this many seconds are repeated, and their best time counts.
const TIMING_BUDGET: f64 = 0.1;

/// A run with a larger error has lost the motion altogether, and says nothing about order.
const SATURATED: f64 = 0.5;

/// Where the error rises this much more steeply than its order, the run has begun to blow up.
const BLOW_UP_SLOPE: f64 = 1.5;

pub const KIND: Kind = Kind::new::<ConvergenceKeys>(
    "convergence",
    "Error against step and against time, and the observed orders.",
)
.tables(&TABLES);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct ConvergenceKeys {
    /// By default `time.integrator`, or else every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
    /// The steps to try, in seconds.
    dt: Numbers,
}

impl Study for ConvergenceKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn demands(&self) -> Demands {
        Demands {
            integrators: Integrators::listed_or(&self.integrators, Integrators::OwnOrAll),
            needs_stiffness: Some(reference::NEEDS_STIFFNESS),
            ..Demands::default()
        }
    }

    fn solver_tolerance(&self, _: bool) -> Option<f64> {
        Some(TIGHT_TOLERANCE)
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

struct MeasuredRun {
    dt: f64,
    error: f64,
    seconds: f64,
    status: Status,
}

struct Curve<'a> {
    integrator: &'a MethodEntry,
    runs: Vec<MeasuredRun>,
    /// The logarithms of step and error of the runs that count, smallest step first.
    fitted: Vec<[f64; 2]>,
}

fn run(job: &mut Job, mut keys: ConvergenceKeys) -> Result<Results, Halt> {
    job.refuse_adaptive()?;
    let integrators = selection::compared(job, &mut keys.integrators, true)?;
    job.record(&keys);
    let variant = Variant::new(job, &[])?;
    let duration = reference::duration(&variant)?;
    if job.spec.time.duration.is_some() {
        job.ignore(&["time.dt"], "study.dt lists the steps");
    }
    let schedules = schedules(&keys.dt, duration).map_err(|cause| job.document.error("study.dt", cause))?;
    let most_steps = schedules.iter().map(|schedule| schedule.steps).max().unwrap_or(1);
    // An odd count shares no times with the runs, so a drive cannot hide between the steps of both.
    let ladder = Ladder::new(&variant, 0, duration, 2 * most_steps + 1, 1 + HALVINGS);
    let batch = Batch {
        groups: integrators.len() * schedules.len(),
        is_timed: true,
        tables: &TABLES,
        figures: &FIGURES,
    };
    let (results, found) = batch.perform(job, |group, store| {
        let (integrator, schedule) =
            (&integrators[group / schedules.len()], schedules[group % schedules.len()]);
        let ending = store.recall(&format!("run-{group}"), |effort| {
            Ok(RunEnding::timed(&variant.scene, integrator, schedule, TIMING_BUDGET, effort))
        })?;
        Ok((ladder.climb(store, |reference| reference.error_of(&ending).min(1.0))?, ending))
    })?;
    let (references, endings): (Vec<Option<Reference>>, Vec<RunEnding>) = found.into_iter().unzip();
    let Some(reference) = references.into_iter().flatten().max_by_key(|reference| reference.steps) else {
        return Ok(Results {
            status: Status::NotConverged,
            findings: vec![NO_REFERENCE.to_owned()],
            ..results
        });
    };
    let mut named = vec![(REFERENCE_RUN.to_owned(), &reference.warnings[..])];
    for (integrator, endings) in integrators.iter().zip(endings.chunks(schedules.len())) {
        // A range of steps is meant to pass the limits of some integrators, and the errors show where it does.
        let limit = step_advice::predicted_dt(&variant.scene, integrator).unwrap_or(f64::INFINITY);
        for (schedule, ending) in schedules.iter().zip(endings).filter(|(schedule, _)| schedule.dt <= limit) {
            named.push((format!("{}, dt = {}", integrator.name, short(schedule.dt)), &ending.warnings));
        }
    }
    job.warn_of_runs(named);
    let curves = integrators.iter().zip(endings.chunks(schedules.len()));
    let curves: Vec<Curve> =
        curves.map(|(integrator, endings)| Curve::new(integrator, &schedules, endings, &reference)).collect();
    let unsure = curves
        .iter()
        .flat_map(|curve| &curve.runs)
        .filter(|run| run.error.is_finite() && run.error < floor(&reference))
        .count();
    if let Some(doubt) = reference.doubt() {
        job.warn(doubt);
    } else if unsure > 0 || floor(&reference) > SATURATED {
        job.warn(format!("study: the reference is confirmed only to {}, so errors below {} are unsure, and are left out of the orders", short(reference.uncertainty.max(ROUND_OFF)), short(floor(&reference))));
    }
    let tables = tables(&curves);
    let failed = endings.iter().filter(|ending| ending.status != Status::Completed).count();
    let failures =
        (failed > 0).then(|| format!("{failed} of {} runs failed; see the `status` column.", endings.len()));
    Ok(Results {
        findings: tables[1].to_lines().into_iter().chain([reference.describe()]).chain(failures).collect(),
        figures: FIGURES
            .into_iter()
            .zip([true, false].map(|by_step| figure(job.title(), &curves, &reference, duration, by_step)))
            .collect(),
        tables: tables.into(),
        mesh_error: MeshAdvice::of_worst(reference.mesh_error.map(|error| (String::new(), error))),
        ..results
    })
}

fn schedules(steps: &Numbers, duration: f64) -> Result<Vec<Schedule>, String> {
    let steps = steps.values()?;
    if let Some(&dt) = steps.iter().find(|&&dt| dt > duration * (1.0 + 1e-9)) {
        return Err(format!("the step {} s is longer than the duration of {} s", short(dt), short(duration)));
    }
    steps.into_iter().map(|dt| Schedule::until(dt, duration)).collect()
}

/// The smallest error that the reference can measure.
fn floor(reference: &Reference) -> f64 {
    3.0 * reference.uncertainty.max(ROUND_OFF)
}

impl<'a> Curve<'a> {
    fn new(
        integrator: &'a MethodEntry,
        schedules: &[Schedule],
        endings: &[RunEnding],
        reference: &Reference,
    ) -> Self {
        let run = |(schedule, ending): (&Schedule, &RunEnding)| MeasuredRun {
            dt: schedule.dt,
            error: reference.error_of(ending),
            seconds: ending.seconds,
            status: ending.status,
        };
        let runs: Vec<MeasuredRun> = schedules.iter().zip(endings).map(run).collect();
        let counted = runs.iter().filter(|run| (floor(reference)..SATURATED).contains(&run.error));
        let mut fitted: Vec<[f64; 2]> = counted.map(|run| [run.dt.ln(), run.error.ln()]).collect();
        fitted.sort_with(|a, b| a[0].total_cmp(&b[0]));
        let steepest = f64::from((integrator.new)().order())
            .max(fitted.get(..2).and_then(slope).unwrap_or(0.0))
            + BLOW_UP_SLOPE;
        fitted.truncate(
            fitted
                .windows(2)
                .position(|pair| slope(pair) > Some(steepest))
                .map_or(fitted.len(), |last| last + 1),
        );
        Self { integrator, runs, fitted }
    }
}

/// The least-squares slope of `points`.
fn slope(points: &[[f64; 2]]) -> Option<f64> {
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let [xx, xy] = [(0, x), (1, y)]
        .map(|(axis, mean)| points.iter().map(|point| (point[0] - x) * (point[axis] - mean)).sum::<f64>());
    (points.len() > 1).then(|| xy / xx)
}

fn tables(curves: &[Curve]) -> [Table; 2] {
    let runs = curves.iter().flat_map(|curve| {
        curve.runs.iter().map(|run| {
            vec![
                curve.integrator.name.as_str().into(),
                run.dt.into(),
                run.error.into(),
                run.seconds.into(),
                run.status.name().into(),
            ]
        })
    });
    let orders = curves.iter().map(|Curve { integrator, fitted, .. }| {
        let (local, expected) = (fitted.get(..2).and_then(slope), u64::from((integrator.new)().order()));
        vec![
            integrator.name.as_str().into(),
            slope(fitted).into(),
            local.into(),
            expected.into(),
            (fitted.len() as u64).into(),
        ]
    });
    [
        Table::new(TABLES[0], &["integrator", "dt", "error", "seconds", "status"], runs),
        Table::new(TABLES[1], &["integrator", "order", "local_order", "expected_order", "points"], orders),
    ]
}

/// The error against the step, or else against the time taken. Failed runs are marked along the top.
fn figure(title: &str, curves: &[Curve], reference: &Reference, duration: f64, by_step: bool) -> Figure {
    let runs = || curves.iter().flat_map(|curve| &curve.runs);
    let top =
        8.0 * runs().map(|run| run.error).filter(|error| error.is_normal()).reduce(f64::max).unwrap_or(1.0);
    let place = |run: &MeasuredRun| if by_step { run.dt } else { run.seconds };
    let (mut series, mut legend, mut height) = (Vec::new(), Vec::new(), top);
    for curve in curves {
        let (style, mut sorted) = (Style::nth(curve.integrator.rank), curve.runs.iter().collect::<Vec<_>>());
        sorted.sort_with(|a, b| a.dt.total_cmp(&b.dt));
        series.push(Series { points: sorted.iter().map(|run| [place(run), run.error]).collect(), style });
        let failed: Vec<[f64; 2]> = sorted
            .iter()
            .filter(|run| run.status != Status::Completed)
            .map(|run| [place(run), height])
            .collect();
        // Each integrator's crosses get a row, so that none hides another's.
        height *= if failed.is_empty() { 1.0 } else { 2.0 };
        series.push(Series { points: failed, style: Style::marks(style.color, Marker::BoldCross) });
        let order = slope(&curve.fitted)
            .filter(|_| by_step)
            .map_or(String::new(), |order| format!(", order {order:.2}"));
        legend.push((format!("{}{order}", curve.integrator.name), style));
    }
    let band = Tile {
        x: [0.0, f64::INFINITY],
        y: [top / 2.0, f64::INFINITY],
        style: Style::filled(Color(0xF0F0F0), Marker::None),
    };
    if height > top {
        legend.push((
            "in the grey band: failed, so it has no error".to_owned(),
            Style::marks(Color::GREY, Marker::BoldCross),
        ));
    }
    if runs().any(|run| run.error < floor(reference)) {
        let ends = [runs().map(place).fold(f64::INFINITY, f64::min), runs().map(place).fold(0.0, f64::max)];
        series.push(Series {
            points: ends.map(|end| [end, floor(reference)]).into(),
            style: Style::dashed(Color::GREY),
        });
        legend.push(("the least error that the reference confirms".to_owned(), Style::dashed(Color::GREY)));
    }
    let (name, x, note) = match by_step {
        true => {
            ("step", "step (s)", "Orders are fitted to the confirmed errors below 0.5, short of any blow-up.")
        }
        false => (
            "time taken",
            "wall time (s)",
            "Runs are timed one at a time; a failed run's time is up to its failure.",
        ),
    };
    Figure {
        title: format!("{title}: error against {name}"),
        caption: format!(
            "The error is ‖u − u_ref‖ / ‖u_ref‖ over all nodes at {} s. {} {note}",
            short(duration),
            reference.describe()
        ),
        panels: vec![Panel {
            x: Axis::log(x),
            y: Axis::log("relative error"),
            series,
            areas: (height > top).then_some(band).into_iter().collect(),
            ..Panel::default()
        }],
        columns: 1,
        legend,
    }
}
