//! The convergence study: error against step, tolerance and cost, and the observed orders.

mod curve;
mod figures;
mod plan;

use super::mesh_advice::MeshAdvice;
use super::reference::{
    self, ErrorMeasure, Gauge, Ladder, MotionErrors, NO_REFERENCE, REFERENCE_RUN, ROUND_OFF, Reference,
    RunEnding,
};
use super::{Batch, Halt, Job, Kind, Results, Study, TIGHT_TOLERANCE, Work, step_advice};
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Count, Document, Numbers};
use crate::integrate::StepControl;
use crate::report::Status;
use crate::results::Store;
use curve::{Curve, MeasuredRun, SATURATED};
use figures::{Chart, ErrorPlots};
use plan::ConvergencePlan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const TABLES: [&str; 2] = ["convergence.csv", "orders.csv"];

/// Shorter runs than this many seconds are repeated, and their best time counts.
const TIMING_BUDGET: f64 = 0.1;

pub const KIND: Kind = Kind::new::<ConvergenceKeys>(
    "convergence",
    "Error against step, tolerance and cost, and the observed orders.",
)
.tables(&TABLES);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct ConvergenceKeys {
    /// By default `time.integrator`, or else every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
    /// The steps to try, in seconds.
    dt: Option<Numbers>,
    /// The tolerances of adaptive steps to try, beside `dt` or in its place.
    tolerances: Option<Numbers>,
    /// An integrator that needs more steps than this is given up.
    max_steps: Option<Count>,
    #[serde(default)]
    measure: ErrorMeasure,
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

    fn validate(&self, document: &Document) -> Result<()> {
        if self.dt.is_none() && self.tolerances.is_none() {
            let cause = "missing key `dt`, which the convergence study needs unless it has `tolerances`";
            return Err(document.error("study", cause));
        }
        Ok(())
    }

    /// An adaptive run solves to a tenth of its tolerance.
    fn solver_tolerance(&self, _: bool) -> Option<f64> {
        let tolerances = plan::tolerances(self.tolerances.as_ref()).unwrap_or_default();
        Some(tolerances.into_iter().map(|tolerance| 0.1 * tolerance).fold(TIGHT_TOLERANCE, f64::min))
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

#[derive(Deserialize, Serialize)]
struct JudgedRun {
    #[serde(flatten)]
    ending: RunEnding,
    /// A path is too large to keep for each run, so its errors are stored in its place.
    #[serde(default)]
    path_errors: Option<MotionErrors>,
}

impl JudgedRun {
    fn errors(&self, reference: &Reference) -> MotionErrors {
        self.path_errors.unwrap_or_else(|| reference.errors_of(&self.ending))
    }

    /// The first reference that is good enough for this run, or else the best.
    fn reference(&self, ladder: &Ladder, store: &Store) -> Result<Option<Reference>> {
        ladder.climb(store, |reference| self.errors(reference).displacement.min(1.0))
    }

    fn measured(&self, control: StepControl, reference: &Reference) -> MeasuredRun {
        let RunEnding { status, seconds, effort, .. } = self.ending;
        let (dt, tolerance) = match control {
            StepControl::Adaptive(adaptive) => {
                let steps = effort.map_or(1, |effort| effort.steps.max(1));
                (adaptive.end / steps as f64, Some(adaptive.tolerance))
            }
            StepControl::Fixed(schedule) => (schedule.dt, None),
            StepControl::Static(_) => unreachable!("the plan has no equilibria"),
        };
        MeasuredRun { dt, tolerance, errors: self.errors(reference), seconds, effort, status }
    }
}

fn run(job: &mut Job, mut keys: ConvergenceKeys) -> Result<Results, Halt> {
    let plan = ConvergencePlan::new(job, &mut keys)?;
    let mut gauge = Gauge::new(&plan.variant.scene, plan.duration, keys.measure, true);
    if let Some(Count(steps)) = keys.max_steps {
        gauge.most_adaptive_steps = steps;
    }
    let ladder = plan.ladder(&gauge);
    let charts = Chart::of(&plan);
    let names: Vec<&str> = charts.iter().map(|chart| chart.name()).collect();
    let batch = Batch { groups: plan.runs.len(), is_timed: true, tables: &TABLES, figures: &names };
    let (results, found) = batch.perform(job, |group, store| {
        let (index, control) = plan.runs[group];
        let integrator = &plan.integrators[index];
        let run = store.recall(&format!("run-{group}"), |effort| {
            let mut run = JudgedRun { ending: gauge.once(integrator, control, effort), path_errors: None };
            if run.ending.status == Status::Completed {
                run.ending.seconds = gauge.best_time(integrator, control, run.ending.seconds, TIMING_BUDGET);
            }
            if keys.measure == ErrorMeasure::Path {
                let reference = run.reference(&ladder, store)?;
                run.path_errors = Some(reference.map_or(MotionErrors::FAILED, |own| run.errors(&own)));
                run.ending.displacement = Vec::new();
                run.ending.velocity = Vec::new();
            }
            Ok(run)
        })?;
        Ok((run.reference(&ladder, store)?, run))
    })?;
    let (references, runs): (Vec<Option<Reference>>, Vec<JudgedRun>) = found.into_iter().unzip();
    let Some(reference) = references.into_iter().flatten().max_by_key(|reference| reference.quality.steps)
    else {
        return Ok(Results {
            status: Status::NotConverged,
            findings: vec![NO_REFERENCE.to_owned()],
            ..results
        });
    };
    let quality = &reference.quality;
    warn_of_runs(job, &plan, &runs, &quality.warnings);
    let floor = floor(quality.uncertainty);
    let curves = curves(&plan, &runs, &reference, floor);
    let is_unsure = curves.iter().flat_map(|curve| &curve.runs).any(|run| run.errors.displacement < floor);
    if let Some(doubt) = &quality.doubt {
        job.warn(doubt.clone());
    } else if is_unsure || floor > SATURATED {
        job.warn(format!("study: the reference is confirmed only to {}, so errors below {} are unsure, and are left out of the orders", short(quality.uncertainty.max(ROUND_OFF)), short(floor)));
    }
    let orders = curve::table_of_orders(&curves);
    let mut findings = orders.to_lines();
    findings.push(quality.describe());
    findings.extend(failures(&runs, gauge.most_adaptive_steps));
    let formula = keys.measure.formula(plan.duration);
    let plots = ErrorPlots { title: job.title(), plan: &plan, curves: &curves, reference: quality, formula };
    Ok(Results {
        findings,
        figures: charts.into_iter().map(|chart| (chart.name(), plots.figure(chart))).collect(),
        tables: vec![curve::table_of_runs(&curves), orders],
        mesh_error: MeshAdvice::of_worst(quality.mesh_error.map(|error| (String::new(), error))),
        ..results
    })
}

/// The smallest error that a reference with this `uncertainty` can measure.
fn floor(uncertainty: f64) -> f64 {
    3.0 * uncertainty.max(ROUND_OFF)
}

fn curves<'a>(
    plan: &'a ConvergencePlan,
    runs: &[JudgedRun],
    reference: &Reference,
    floor: f64,
) -> Vec<Curve<'a>> {
    let runs: Vec<_> = plan.runs.iter().zip(runs).collect();
    let of_one_curve = runs.chunk_by(|((first, own), _), ((second, other), _)| {
        first == second && std::mem::discriminant(own) == std::mem::discriminant(other)
    });
    let curve = |runs: &[(&(usize, StepControl), &JudgedRun)]| {
        let ((index, _), _) = runs[0];
        let measured = runs.iter().map(|((_, control), run)| run.measured(*control, reference));
        Curve::new(&plan.integrators[*index], measured.collect(), floor)
    };
    of_one_curve.map(curve).collect()
}

fn warn_of_runs(job: &mut Job, plan: &ConvergencePlan, runs: &[JudgedRun], of_reference: &[String]) {
    let limit =
        |integrator| step_advice::predicted_dt(&plan.variant.scene, integrator).unwrap_or(f64::INFINITY);
    let limits: Vec<f64> = plan.integrators.iter().map(limit).collect();
    let mut named = vec![(REFERENCE_RUN.to_owned(), of_reference)];
    for (&(index, control), run) in plan.runs.iter().zip(runs) {
        let steps = match control {
            StepControl::Adaptive(adaptive) => format!("tolerance = {}", short(adaptive.tolerance)),
            StepControl::Fixed(schedule) if schedule.dt <= limits[index] => {
                format!("dt = {}", short(schedule.dt))
            }
            // A range of steps is meant to pass the limits of some integrators, and the errors show where it does.
            _ => continue,
        };
        named.push((format!("{}, {steps}", plan.integrators[index].name), &run.ending.warnings));
    }
    job.warn_of_runs(named);
}

fn failures(runs: &[JudgedRun], most_adaptive_steps: u64) -> Vec<String> {
    let failed = runs.iter().filter(|run| run.ending.status != Status::Completed).count();
    let mut lines = Vec::new();
    if failed > 0 {
        lines.push(format!("{failed} of {} runs failed; see the `status` column.", runs.len()));
    }
    if runs.iter().any(|run| run.ending.status == Status::Incomplete) {
        let most = counted(most_adaptive_steps, "adaptive step");
        lines.push(format!("An `incomplete` run needs over {most}, which study.max_steps can raise."));
    }
    lines
}
