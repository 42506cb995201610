//! The sweep study: a run for each value of any keys, reduced to a row.

mod figure;
mod keys;
mod plan;
mod reduce;

use super::mesh_advice::MeshAdvice;
use super::simulate::{RunMonitor, TimeStepping, status};
use super::variants::Variant;
use super::{Batch, Halt, Job, Kind, Results, modes};
use crate::error::Result;
use crate::format::counted;
use crate::integrate::{StaticSchedule, StepControl};
use crate::io::{Cell, Table};
use crate::report::Status;
use crate::results::Effort;
use crate::scene::Scene;
use crate::sim::{Diagnostics, GainLimit, Simulation};
use indexmap::{IndexMap, IndexSet};
use keys::SweepKeys;
use plan::{SweepPlan, SweepTask};
use reduce::{Reduce, Reduction};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Instant;

const TABLE: &str = "sweep.csv";
const FIGURE: &str = "sweep";

/// The column of runs that have a solid.
const MESH_ERROR: &str = "mesh_error";

/// The columns that end every row.
const SIZES: [&str; 4] = ["nodes", "elements", "min_edge", "seconds"];

pub const KIND: Kind = Kind::new::<SweepKeys>("sweep", "A run for each value of any keys.")
    .keys(SweepKeys::accepted)
    .tables(&[TABLE]);

#[derive(Deserialize, Serialize)]
struct SweepRow {
    status: Status,
    /// The reductions and the last row of the history, or the frequencies.
    values: IndexMap<String, Option<f64>>,
    /// The values of [`SIZES`].
    sizes: [f64; 4],
    warnings: Vec<String>,
}

fn run(job: &mut Job, keys: SweepKeys) -> Result<Results, Halt> {
    let plan = SweepPlan::new(job, keys)?;
    let batch = Batch { groups: plan.runs, is_timed: false, tables: &[TABLE], figures: &[FIGURE] };
    let (results, rows) = batch.perform(job, |run, store| {
        store.recall(&format!("run-{run}"), |effort| SweepRow::new(job, &plan, run, effort))
    })?;
    let named = || rows.iter().enumerate().map(|(run, row)| (plan.describe(run), row));
    job.warn_of_runs(named().map(|(name, row)| (name, &row.warnings[..])));
    let (table, shown) = (table(&plan, &rows), figure::plotted_columns(&plan, &rows));
    let is_summarized = |column: &str| {
        ["status", MESH_ERROR].contains(&column)
            || shown.iter().chain(plan.varied.iter().map(|varied| &varied.key)).any(|name| name == column)
    };
    let completed = rows.iter().filter(|row| row.status == Status::Completed).count();
    let heading = format!("{completed} of {} completed.", counted(rows.len(), "run"));
    Ok(Results {
        findings: [heading].into_iter().chain(table.with_columns(is_summarized).first_lines()).collect(),
        figures: vec![(FIGURE, figure::figure(job.title(), &plan, &rows, &shown))],
        tables: vec![table],
        mesh_error: MeshAdvice::of_worst(
            named().filter_map(|(name, row)| Some((name, row.value(MESH_ERROR)?))),
        ),
        ..results
    })
}

impl SweepRow {
    fn new(job: &Job, plan: &SweepPlan, run: usize, effort: &mut Effort) -> Result<Self> {
        let (variant, began) = (Variant::new(job, &plan.choices(run))?, Instant::now());
        let scene = &variant.scene;
        let mut row = Self {
            status: Status::NotConverged,
            values: IndexMap::new(),
            sizes: [0.0; 4],
            warnings: Vec::new(),
        };
        if let Some(method) = plan.method(job, &variant)? {
            row.simulate(scene, &method, &plan::reduce_of(&variant), effort);
        } else if let SweepTask::Modes(count) = plan.task
            && let Ok(found) = modes::find(&variant.spec, scene, count)
        {
            let modes = &found.modes;
            for (number, mode) in (1..).zip(modes) {
                row.values.insert(format!("omega_{number}"), Some(mode.omega));
            }
            for (column, mode) in plan.frequency_columns().zip(modes) {
                row.values.insert(column, Some(mode.omega / TAU));
            }
            row.values.insert("omega_max".to_owned(), Some(found.omega_max));
            row.status = Status::Completed;
            row.add_mesh_error(found.mesh_advice());
            row.warnings.extend(found.doubts);
        }
        row.sizes = [
            scene.model.point_count as f64,
            scene.bodies.elements() as f64,
            scene.bodies.min_edge(),
            began.elapsed().as_secs_f64(),
        ];
        Ok(row)
    }

    fn simulate(&mut self, scene: &Arc<Scene>, method: &TimeStepping, reduce: &Reduce, effort: &mut Effort) {
        let mut history = Diagnostics::new(scene, &method.integrator);
        let mut reductions = Reduction::all(reduce, &history).expect("the plan checked the columns");
        let mut advice = None;
        self.warnings.extend(method.warning(scene));
        if let Ok(mut simulation) = Simulation::new(scene, (method.integrator.new)(), method.step_control) {
            simulation.track_strain_peak();
            let (mut monitor, mut stop) = (RunMonitor::new(method.clone(), &simulation), None);
            while stop.is_none() {
                let is_reduced =
                    !reductions.is_empty() && simulation.state.time >= reduce.after.0 * (1.0 - 1e-12);
                if is_reduced || simulation.is_finished() {
                    history.measure(&simulation);
                }
                // Steps that are chosen crowd where much happens, so their rows count by their length.
                let weight = match method.step_control {
                    StepControl::Adaptive(_) | StepControl::Static(StaticSchedule { steps: None, .. }) => {
                        simulation.dt
                    }
                    _ => 1.0,
                };
                if is_reduced {
                    for reduction in &mut reductions {
                        reduction.add(&history.row, weight);
                    }
                }
                if simulation.is_finished() {
                    break;
                }
                stop = monitor.advance(&mut simulation, GainLimit::of(scene)).err();
            }
            history.measure(&simulation);
            self.warnings.extend(monitor.warnings(&simulation, stop));
            self.status = status(stop);
            if stop.is_none() {
                advice = MeshAdvice::of_run(&simulation);
            }
            *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        }
        let is_whole = self.status == Status::Completed;
        self.values.extend(
            reductions.into_iter().map(|reduction| (reduction.name, reduction.result.filter(|_| is_whole))),
        );
        self.values.extend(
            history
                .columns
                .into_iter()
                .enumerate()
                .map(|(index, name)| (name, history.row.get(index).copied())),
        );
        self.add_mesh_error(advice);
    }

    fn add_mesh_error(&mut self, advice: Option<MeshAdvice>) {
        if let Some(advice) = advice {
            self.values.insert(MESH_ERROR.to_owned(), Some(advice.fraction));
        }
    }

    fn value(&self, column: &str) -> Option<f64> {
        self.values.get(column).copied().flatten()
    }
}

fn table(plan: &SweepPlan, rows: &[SweepRow]) -> Table {
    let measured: IndexSet<&str> =
        rows.iter().flat_map(|row| row.values.keys()).map(String::as_str).collect();
    let keys = plan.varied.iter().map(|varied| varied.key.as_str());
    let columns: Vec<&str> = keys.chain(["status"]).chain(measured.iter().copied()).chain(SIZES).collect();
    let cells = |(run, row): (usize, &SweepRow)| {
        let choices = plan.choices(run).into_iter().map(|(varied, index)| varied.cell(index));
        let values = measured.iter().map(|column| Cell::from(row.value(column)));
        choices.chain([row.status.name().into()]).chain(values).chain(row.sizes.map(Cell::from)).collect()
    };
    Table::new(TABLE, &columns, rows.iter().enumerate().map(cells))
}
