//! The runs of a sweep, each checked before any of them starts.

use super::keys::{RunKind, SweepKeys};
use super::reduce::{Reduce, Reduction};
use crate::error::Result;
use crate::format::short;
use crate::input::Count;
use crate::sim::Diagnostics;
use crate::study::simulate::{TimeStepping, steps_or_default};
use crate::study::variants::{Variant, Varied};
use crate::study::{Job, modes};

const MOST_RUNS: usize = 100_000;

/// A value with its name in a stored row, then in the table, and then as text.
const BYTES_PER_CELL: f64 = 120.0;

/// What each run does.
pub enum SweepTask {
    Simulation,
    Static(Option<Count>),
    Modes(usize),
}

pub struct SweepPlan {
    pub varied: Vec<Varied>,
    pub is_crossed: bool,
    pub runs: usize,
    pub task: SweepTask,
    pub reduce: Reduce,
}

/// The `reduce` key of one run, whose `after` may be a formula of a parameter that is varied.
pub fn reduce_of(variant: &Variant) -> Reduce {
    variant.study.as_ref().and_then(|study| study.downcast::<SweepKeys>()?.reduce.clone()).unwrap_or_default()
}

impl SweepPlan {
    /// The column of each mode's frequency, lowest first. Only a sweep of modes has any.
    pub fn frequency_columns(&self) -> impl Iterator<Item = String> {
        let count = if let SweepTask::Modes(count) = self.task { count } else { 0 };
        (1..=count).map(|number| format!("frequency_{number}"))
    }

    pub fn new(job: &mut Job, mut keys: SweepKeys) -> Result<Self> {
        let is_crossed = *keys.cross.get_or_insert(true);
        let subject = *keys.of.get_or_insert_default();
        let mut varied: Vec<Varied> = Vec::new();
        for (table, vary) in keys.vary.entries() {
            if varied.iter().any(|other| other.key == vary.key) {
                return Err(job.document.error(&table, format!("{} is varied twice", vary.key)));
            }
            varied.push(Varied::new(
                job,
                &table,
                vary,
                if subject == RunKind::Simulation { &["time", "probe"] } else { &["probe"] },
            )?);
        }
        let lengths: Vec<usize> = varied.iter().map(|varied| varied.values.len()).collect();
        let runs = if is_crossed {
            lengths.iter().fold(1, |runs: usize, &length| runs.saturating_mul(length))
        } else {
            lengths[0]
        };
        if runs > MOST_RUNS {
            return Err(job.document.error(
                "study.vary",
                format!("the values cross to over {MOST_RUNS} runs, which is the limit"),
            ));
        }
        if !is_crossed && lengths.iter().any(|&length| length != runs) {
            return Err(job.document.error(
                "study.vary",
                format!("with cross = false every key needs as many values, but they have {lengths:?}"),
            ));
        }
        let task = match subject {
            RunKind::Simulation => SweepTask::Simulation,
            RunKind::Static => {
                keys.steps = steps_or_default(job, keys.steps);
                SweepTask::Static(keys.steps)
            }
            RunKind::Modes => SweepTask::Modes(modes::prepare(job, &mut keys.count)?),
        };
        job.record(&keys);
        let plan = Self { varied, is_crossed, runs, task, reduce: keys.reduce.unwrap_or_default() };
        plan.check_runs(job).map(|()| plan)
    }

    /// Which value of each key `run` has. The last key changes fastest.
    pub fn choices(&self, run: usize) -> Vec<(&Varied, usize)> {
        let mut stride = self.runs;
        let indices = self.varied.iter().map(|varied| {
            stride /= varied.values.len();
            if self.is_crossed { run / stride % varied.values.len() } else { run }
        });
        self.varied.iter().zip(indices).collect()
    }

    pub fn describe(&self, run: usize) -> String {
        let choices = self
            .choices(run)
            .into_iter()
            .map(|(varied, index)| format!("{} = {}", varied.key, varied.cell(index).display()));
        choices.collect::<Vec<_>>().join(", ")
    }

    /// How `variant` is stepped, or `None` for modes.
    pub fn method(&self, job: &Job, variant: &Variant) -> Result<Option<TimeStepping>> {
        Ok(match &self.task {
            SweepTask::Simulation => {
                let integrator = variant.own_integrator(job)?;
                Some(TimeStepping::in_time(integrator, &variant.spec, &variant.scene, &variant.document)?)
            }
            SweepTask::Static(steps) => Some(TimeStepping::statics(&variant.scene, *steps)),
            SweepTask::Modes(count) => {
                modes::refuse_too_many(&variant.scene, &variant.document, *count).map(|()| None)?
            }
        })
    }

    /// Builds each scene and lets it go, since all of them might not fit in memory.
    fn check_runs(&self, job: &mut Job) -> Result<()> {
        for run in 0..self.runs {
            let variant = Variant::new(job, &self.choices(run))?;
            let method = self.method(job, &variant)?;
            let in_time = method.iter().filter(|own| !own.is_static).map(|own| own.integrator.clone());
            job.note_variant(&self.describe(run), &variant, &in_time.collect::<Vec<_>>());
            let Some(TimeStepping { integrator, step_control, .. }) = method else { continue };
            let reduce = reduce_of(&variant);
            let history = Diagnostics::new(&variant.scene, &integrator);
            if run == 0 {
                let cells = (self.runs * history.columns.len()) as f64;
                job.require_memory("study.vary", "a row for each run", BYTES_PER_CELL * cells)?;
            }
            Reduction::all(&reduce, &history).map_err(|fault| job.document.fault("study.reduce", fault))?;
            if reduce.after.0 > step_control.end() {
                return Err(job.document.error(
                    "study.reduce.after",
                    format!(
                        "the run with {} ends before that, at {} s",
                        self.describe(run),
                        short(step_control.end())
                    ),
                ));
            }
        }
        Ok(())
    }
}
