//! The stability study: which steps each integrator survives, and the largest of them.

mod figures;
mod plan;
mod search;
mod trial;

use super::variants::Varies;
use super::warnings::run_name;
use super::{Batch, Halt, Job, Kind, Results, Study, Work, step_advice};
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::{Count, Document, Numbers, Positive};
use crate::io::{Cell, Table};
use crate::methods::MethodEntry;
use crate::results::Store;
use crate::scene::Scene;
use plan::StabilityPlan;
use schemars::JsonSchema;
use search::CriticalStep;
use serde::{Deserialize, Serialize};
use trial::{StabilityTrial, TrialOutcome, TrialRecord};

const TABLES: [&str; 3] = ["limits.csv", "stability.csv", "energy.csv"];
const FIGURES: [&str; 3] = ["limits", "stability", "energy"];

pub const KIND: Kind =
    Kind::new::<StabilityKeys>("stability", "Which steps are stable, and the largest such step.")
        .tables(&TABLES);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct StabilityKeys {
    /// By default `time.integrator`, or else every scheme and every integrator but the constraint methods and deepwarp.
    integrators: Option<Vec<String>>,
    /// The steps to try, in seconds.
    dt: Numbers,
    /// Repeats the study for each value of a key.
    vary: Option<Varies>,
    /// A trial runs for `time.duration` or this many steps, whichever is longer.
    min_steps: Option<Count>,
    /// A trial is unstable once it gains this multiple of the energy supplied to it.
    max_gain: Option<Positive>,
}

impl Study for StabilityKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn demands(&self) -> Demands {
        let varied = self.vary.as_ref().map(Varies::keys).unwrap_or_default();
        Demands {
            integrators: Integrators::listed_or(&self.integrators, Integrators::OwnOrAll),
            compares_contact_methods: varied.iter().any(|key| key == "contact.method"),
            varied,
            other_methods: self.vary.as_ref().map(Varies::methods).unwrap_or_default(),
            ..Demands::default()
        }
    }

    fn validate(&self, document: &Document) -> Result<()> {
        self.vary.as_ref().map_or(Ok(()), |vary| vary.require_one(document))
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        run(job, self.clone())
    }
}

/// All that was measured of one integrator on one variant.
struct StabilityCase<'a> {
    integrator: &'a MethodEntry,
    value: &'a Cell,
    scene: &'a Scene,
    /// One for each step of the plan, or none if the integrator cannot carry the method of contact.
    trials: Vec<StabilityTrial>,
    critical: CriticalStep,
    predicted_dt: Option<f64>,
}

/// A trial at the step of the energy plot.
type Traced<'a> = (&'a MethodEntry, StabilityTrial);

fn run(job: &mut Job, keys: StabilityKeys) -> Result<Results, Halt> {
    let plan = StabilityPlan::new(job, keys)?;
    let values = plan.variants.list.len();
    let batch = Batch {
        groups: plan.integrators.len() * values,
        is_timed: false,
        tables: &TABLES,
        figures: &FIGURES,
    };
    let (results, found) = batch.perform(job, |group, store| {
        let (integrator, name) = (&plan.integrators[group / values], format!("energy-{}", group / values));
        let trace = || {
            store.recall(&name, |effort| {
                Ok(plan.rule.run(&job.scene, integrator, plan.plotted_dt, TrialRecord::Drift, effort))
            })
        };
        let is_traced = group % values == 0 && job.scene.suits(integrator);
        Ok((
            StabilityCase::new(job, &plan, group, store)?,
            is_traced.then(trace).transpose()?.map(|trial| (integrator, trial)),
        ))
    })?;
    let (cases, traced): (Vec<StabilityCase>, Vec<_>) = found.into_iter().unzip();
    let traced: Vec<Traced> = traced.into_iter().flatten().collect();
    job.warn_of_runs(cases.iter().enumerate().filter_map(|(group, case)| {
        let shortest = case.trials.iter().min_by(|a, b| a.dt.total_cmp(&b.dt))?;
        let (variant, step) =
            (plan.variants.describe(group % values), format!("dt = {}", short(shortest.dt)));
        Some((run_name(&[&case.integrator.name, &variant, &step]), &shortest.warnings[..]))
    }));
    let figures = [
        figures::limits(job.title(), &plan, &cases),
        figures::outcomes(job.title(), &plan, &cases),
        figures::energy(job.title(), &plan, &job.scene, &traced),
    ];
    let trials =
        traced.len() + cases.iter().map(|case| case.trials.len() + case.critical.trials.len()).sum::<usize>();
    Ok(Results {
        findings: findings(&plan, &cases, trials),
        tables: vec![limits_table(&cases), outcome_table(&cases), energy_table(&traced)],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

impl<'a> StabilityCase<'a> {
    fn new(job: &Job, plan: &'a StabilityPlan, group: usize, store: &Store) -> Result<Self> {
        let (integrator, index) =
            (&plan.integrators[group / plan.variants.list.len()], group % plan.variants.list.len());
        let variant = &plan.variants.list[index];
        let (scene, own) = (&variant.scene, variant.integrator(job, &integrator.name)?);
        let value = &plan.variants.values[index];
        if !scene.suits(&own) {
            let critical = CriticalStep { dt: f64::NAN, limited_by: None, trials: Vec::new() };
            return Ok(Self { integrator, value, scene, trials: Vec::new(), critical, predicted_dt: None });
        }
        let attempt = |dt: f64| {
            // Longer steps are meant to strain the integrator, so only the shortest of the scan can warn.
            let record =
                if dt == plan.step_range()[0] { TrialRecord::Warnings } else { TrialRecord::Nothing };
            store.recall(&format!("case-{group}-dt-{dt:e}"), |effort| {
                Ok(plan.rule.run(scene, &own, dt, record, effort))
            })
        };
        let trials: Vec<StabilityTrial> = plan.steps.iter().map(|&dt| attempt(dt)).collect::<Result<_>>()?;
        let (critical, predicted_dt) =
            (search::critical_step(&trials, &plan.rule, attempt)?, step_advice::predicted_dt(scene, &own));
        Ok(Self { integrator, value, scene, trials, critical, predicted_dt })
    }

    fn is_limited_by_solver(&self) -> bool {
        self.critical.limited_by == Some(TrialOutcome::NotConverged)
    }

    fn row(&self, rest: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
        [self.integrator.name.as_str().into(), self.value.clone()].into_iter().chain(rest).collect()
    }
}

fn limits_table(cases: &[StabilityCase]) -> Table {
    let row = |case: &StabilityCase| {
        let scene = case.scene;
        let (predicted, limited_by) = (
            case.predicted_dt.map(Cell::from),
            case.critical.limited_by.map(|outcome| outcome.name().into()),
        );
        case.row([
            case.critical.dt.into(),
            predicted.unwrap_or_default(),
            scene.fastest_mode().omega.into(),
            (scene.bodies.elements() as f64).into(),
            scene.bodies.min_edge().into(),
            limited_by.unwrap_or_default(),
        ])
    };
    Table::new(
        TABLES[0],
        &[
            "integrator",
            "value",
            "critical_dt",
            "predicted_dt",
            "omega_max",
            "elements",
            "min_edge",
            "limited_by",
        ],
        cases.iter().filter(|case| !case.trials.is_empty()).map(row),
    )
}

fn outcome_table(cases: &[StabilityCase]) -> Table {
    let cells = |trial: &StabilityTrial| {
        [
            trial.dt.into(),
            trial.outcome.name().into(),
            trial.retained.map(Cell::from).unwrap_or_default(),
            (trial.steps as f64).into(),
        ]
    };
    let rows = cases.iter().flat_map(|case| case.trials.iter().map(|trial| case.row(cells(trial))));
    Table::new(TABLES[1], &["integrator", "value", "dt", "outcome", "energy_retained", "steps"], rows)
}

fn energy_table(traced: &[Traced]) -> Table {
    let rows = traced.iter().flat_map(|(integrator, trial)| {
        trial.drift.points.iter().map(|&[time, change]| {
            vec![integrator.name.as_str().into(), trial.dt.into(), time.into(), change.into()]
        })
    });
    Table::new(TABLES[2], &["integrator", "dt", "time", "energy_error"], rows)
}

/// A table of the limits, for as many values as there is room for.
fn findings(plan: &StabilityPlan, cases: &[StabilityCase], trials: usize) -> Vec<String> {
    let [smallest, largest] = plan.step_range().map(short);
    let limit = |case: &StabilityCase| match (case.critical.dt, case.predicted_dt) {
        _ if case.trials.is_empty() => "cannot carry it".to_owned(),
        (f64::INFINITY, _) => format!("stable up to {largest}"),
        (0.0, _) => format!("{} from {smallest}", case.critical.limited_by.map_or("", TrialOutcome::name)),
        (dt, _) if case.is_limited_by_solver() => format!("{} (then not-converged)", short(dt)),
        (dt, Some(predicted)) => format!("{} (theory {})", short(dt), short(predicted)),
        (dt, None) => short(dt),
    };
    let count = plan.variants.list.len();
    let shown = if count > 3 { vec![0, count - 1] } else { (0..count).collect() };
    let which = if count > 3 { ", for the first and last values" } else { "" };
    let heading = |&index: &usize| {
        plan.variants.key.as_ref().map_or("critical step".to_owned(), |key| {
            format!("{key} = {}", plan.variants.values[index].display())
        })
    };
    let row = |cases: &[StabilityCase]| {
        [cases[0].integrator.name.clone()]
            .into_iter()
            .chain(shown.iter().map(|&index| limit(&cases[index])))
            .map(Cell::Text)
            .collect()
    };
    let columns = ["integrator".to_owned()].into_iter().chain(shown.iter().map(heading)).collect();
    let table = Table {
        title: String::new(),
        columns,
        rows: cases.chunks(plan.variants.list.len()).map(row).collect(),
    };
    [format!("Largest stable step in seconds, from {}{which}:", counted(trials, "trial"))]
        .into_iter()
        .chain(table.to_lines())
        .collect()
}
