//! The stability study: which steps each integrator survives, and the largest of them.

mod figures;
mod plan;
mod search;
mod trial;

use super::{Batch, Halt, Job, Results, step_advice};
use crate::batch::Store;
use crate::error::Result;
use crate::format::{counted, short};
use crate::output::{Cell, Table};
use crate::registry::IntegratorEntry;
use crate::scene::Scene;
use plan::Plan;
use search::Critical;
use trial::{Outcome, Trial};

const TABLES: [&str; 3] = ["limits.csv", "stability.csv", "energy.csv"];
const FIGURES: [&str; 3] = ["limits", "stability", "energy"];

/// All that was measured of one integrator on one variant.
struct Case<'a> {
    integrator: &'a IntegratorEntry,
    value: &'a Cell,
    scene: &'a Scene,
    /// One for each step of the plan, or none if the integrator cannot carry the method of contact.
    trials: Vec<Trial>,
    critical: Critical,
    predicted_dt: Option<f64>,
}

/// A trial at the telling step.
type Traced<'a> = (&'a IntegratorEntry, Trial);

pub fn run(job: &mut Job) -> Result<Results, Halt> {
    let plan = Plan::new(job)?;
    let values = plan.variants.list.len();
    let batch = Batch {
        groups: plan.integrators.len() * values,
        is_timed: false,
        tables: &TABLES,
        figures: &FIGURES,
    };
    let (results, found) = job.perform(batch, |group, store| {
        let (integrator, name) = (&plan.integrators[group / values], format!("energy-{}", group / values));
        let trace = || {
            store.recall(&name, |effort| {
                Ok(plan.rule.run(&job.scene, integrator, plan.telling_dt, true, effort))
            })
        };
        let is_traced = group % values == 0 && job.scene.suits(integrator);
        Ok((
            Case::new(job, &plan, group, store)?,
            is_traced.then(trace).transpose()?.map(|trial| (integrator, trial)),
        ))
    })?;
    let (cases, traced): (Vec<Case>, Vec<_>) = found.into_iter().unzip();
    let traced: Vec<Traced> = traced.into_iter().flatten().collect();
    let figures = [
        figures::limits(job.title(), &plan, &cases),
        figures::outcomes(job.title(), &plan, &cases),
        figures::energy(job.title(), &plan, &job.scene, &traced),
    ];
    let trials =
        traced.len() + cases.iter().map(|case| case.trials.len() + case.critical.trials.len()).sum::<usize>();
    let unrecorded =
        (!job.scene.probes.is_empty()).then(|| "Probes are not recorded in a stability study.".to_owned());
    Ok(Results {
        findings: findings(&plan, &cases, trials).into_iter().chain(unrecorded).collect(),
        tables: vec![limits_table(&cases), outcome_table(&cases), energy_table(&traced)],
        figures: FIGURES.into_iter().zip(figures).collect(),
        ..results
    })
}

impl<'a> Case<'a> {
    fn new(job: &Job, plan: &'a Plan, group: usize, store: &Store) -> Result<Self> {
        let (integrator, index) =
            (&plan.integrators[group / plan.variants.list.len()], group % plan.variants.list.len());
        let variant = &plan.variants.list[index];
        let (scene, own) = (&variant.scene, variant.integrator(job, &integrator.name)?);
        let value = &plan.variants.values[index];
        if !scene.suits(&own) {
            let critical = Critical { dt: f64::NAN, limited_by: None, trials: Vec::new() };
            return Ok(Self { integrator, value, scene, trials: Vec::new(), critical, predicted_dt: None });
        }
        let attempt = |dt: f64| {
            store.recall(&format!("case-{group}-dt-{dt:e}"), |effort| {
                Ok(plan.rule.run(scene, &own, dt, false, effort))
            })
        };
        let trials: Vec<Trial> = plan.steps.iter().map(|&dt| attempt(dt)).collect::<Result<_>>()?;
        let (critical, predicted_dt) =
            (search::critical_step(&trials, &plan.rule, attempt)?, step_advice::predicted_dt(scene, &own));
        Ok(Self { integrator, value, scene, trials, critical, predicted_dt })
    }

    fn is_limited_by_solver(&self) -> bool {
        self.critical.limited_by == Some(Outcome::NotConverged)
    }
    fn row(&self, rest: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
        [self.integrator.name.as_str().into(), self.value.clone()].into_iter().chain(rest).collect()
    }
}

fn limits_table(cases: &[Case]) -> Table {
    let row = |case: &Case| {
        let scene = case.scene;
        let (predicted, limited_by) = (
            case.predicted_dt.map(Cell::from),
            case.critical.limited_by.map(|outcome| outcome.name().into()),
        );
        case.row([
            case.critical.dt.into(),
            predicted.unwrap_or_default(),
            scene.fastest_mode().omega.into(),
            (scene.elements() as f64).into(),
            scene.min_edge().into(),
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

fn outcome_table(cases: &[Case]) -> Table {
    let cells = |trial: &Trial| {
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
fn findings(plan: &Plan, cases: &[Case], trials: usize) -> Vec<String> {
    let [smallest, largest] = plan.step_range().map(short);
    let limit = |case: &Case| match (case.critical.dt, case.predicted_dt) {
        _ if case.trials.is_empty() => "cannot carry it".to_owned(),
        (f64::INFINITY, _) => format!("stable up to {largest}"),
        (0.0, _) => format!("{} from {smallest}", case.critical.limited_by.map_or("", Outcome::name)),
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
    let row = |cases: &[Case]| {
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
