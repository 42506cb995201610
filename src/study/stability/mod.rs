//! The stability study: which steps each integrator survives, and the largest of them.

mod abscissa;
mod figures;
mod plan;
mod search;
mod trial;

use super::{Destination, Job, Results, step_advice};
use crate::error::Result;
use crate::format::{counted, short};
use crate::newton::Counts;
use crate::output::{Cell, Status, Table};
use crate::registry::IntegratorEntry;
use crate::scene::StudyTable;
use plan::{Plan, Variant};
use rayon::prelude::*;
use search::Critical;
use std::time::Instant;
use trial::{Outcome, Trial};

const TABLES: [&str; 3] = ["limits.csv", "stability.csv", "energy.csv"];
const FIGURES: [&str; 3] = ["limits", "stability", "energy"];

/// All that was measured of one integrator on one variant.
struct Case<'a> {
    integrator: &'a IntegratorEntry,
    variant: &'a Variant,
    /// One for each step of the plan.
    trials: Vec<Trial>,
    critical: Critical,
    predicted_dt: Option<f64>,
}

pub fn run(job: &mut Job, study: &StudyTable) -> Result<(Destination, Results)> {
    let plan = Plan::new(job, study)?;
    let mut destination = job.open(&TABLES, &FIGURES)?;
    let setup = job.started.elapsed().as_secs_f64();

    let began = Instant::now();
    let pairs: Vec<_> = plan
        .integrators
        .iter()
        .flat_map(|&integrator| plan.variants.iter().map(move |variant| (integrator, variant)))
        .collect();
    let progress =
        job.progress("trials", (pairs.len() * (plan.steps.len() + 1) + plan.integrators.len()) as u64);
    let cases = pairs.par_iter().with_max_len(1).map(|&(integrator, variant)| {
        let scene = &variant.scene;
        let attempt = |dt| plan.rule.run(scene, integrator, dt, false);
        let trials: Vec<Trial> = plan
            .steps
            .par_iter()
            .with_max_len(1)
            .map(|&dt| attempt(dt))
            .inspect(|_| progress.advance())
            .collect();
        let critical = search::critical_step(&trials, &plan.rule, attempt);
        progress.advance();
        Case {
            integrator,
            variant,
            trials,
            critical,
            predicted_dt: step_advice::predicted_dt(scene, integrator),
        }
    });
    let cases: Vec<Case> = cases.collect();
    let traced = plan
        .integrators
        .par_iter()
        .map(|integrator| plan.rule.run(&job.scene, integrator, plan.telling_dt, true));
    let traced: Vec<Trial> = traced.inspect(|_| progress.advance()).collect();
    let stepping = began.elapsed().as_secs_f64();

    let tables = [limits_table(&cases), outcome_table(&cases), energy_table(&plan, &traced)];
    TABLES
        .iter()
        .zip(&tables)
        .try_for_each(|(name, table)| destination.folder.write(name, table.to_csv()))?;
    let figures = [
        figures::limits(job.title(), &plan, &cases),
        figures::outcomes(job.title(), &plan, &cases),
        figures::energy(job.title(), &plan, &job.scene, &traced),
    ];
    let trials =
        || cases.iter().flat_map(|case| case.trials.iter().chain(&case.critical.trials)).chain(&traced);
    let unrecorded =
        (!job.scene.probes.is_empty()).then(|| "Probes are not recorded in a stability study.".to_owned());
    let results = Results {
        status: Status::Completed,
        steps: trials().map(|trial| trial.steps).sum(),
        counts: trials().fold(Counts::default(), |counts, trial| counts + trial.counts),
        setup,
        stepping,
        findings: findings(&plan, &cases, trials().count()).into_iter().chain(unrecorded).collect(),
        tables: tables.into_iter().take(2).collect(),
        figures: FIGURES.into_iter().zip(figures).collect(),
    };
    Ok((destination, results))
}

impl Case<'_> {
    fn is_limited_by_solver(&self) -> bool {
        self.critical.limited_by == Some(Outcome::NotConverged)
    }
    fn row(&self, rest: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
        [self.integrator.name.as_str().into(), self.variant.value.clone()].into_iter().chain(rest).collect()
    }
}

fn limits_table(cases: &[Case]) -> Table {
    let row = |case: &Case| {
        let scene = &case.variant.scene;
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
        cases.iter().map(row),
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

fn energy_table(plan: &Plan, traced: &[Trial]) -> Table {
    let rows = plan.integrators.iter().zip(traced).flat_map(|(integrator, trial)| {
        trial.drift.points.iter().map(|&[time, change]| {
            vec![integrator.name.as_str().into(), trial.dt.into(), time.into(), change.into()]
        })
    });
    Table::new(TABLES[2], &["integrator", "dt", "time", "energy_error"], rows)
}

/// A table of the limits, for the first and the last value.
fn findings(plan: &Plan, cases: &[Case], trials: usize) -> Vec<String> {
    let [smallest, largest] = plan.step_range().map(short);
    let limit = |case: &Case| match (case.critical.dt, case.predicted_dt) {
        (f64::INFINITY, _) => format!("stable up to {largest}"),
        (0.0, _) => format!("{} from {smallest}", case.critical.limited_by.map_or("", Outcome::name)),
        (dt, _) if case.is_limited_by_solver() => format!("{} (then not-converged)", short(dt)),
        (dt, Some(predicted)) => format!("{} (theory {})", short(dt), short(predicted)),
        (dt, None) => short(dt),
    };
    let shown = if plan.variants.len() > 1 { vec![0, plan.variants.len() - 1] } else { vec![0] };
    let which = if plan.variants.len() > 2 { ", for the first and last values" } else { "" };
    let heading = |&index: &usize| {
        plan.varied_key().map_or("critical step".to_owned(), |key| {
            format!("{key} = {}", plan.variants[index].value.display())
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
    let table =
        Table { title: String::new(), columns, rows: cases.chunks(plan.variants.len()).map(row).collect() };
    [format!("Largest stable step in seconds, from {}{which}:", counted(trials, "trial"))]
        .into_iter()
        .chain(table.to_lines())
        .collect()
}
