//! The runs of a sweep, each checked before any of them starts.

use super::reduce::Reduction;
use crate::error::Result;
use crate::format::short;
use crate::registry::IntegratorEntry;
use crate::scene::{Reduce, Subject};
use crate::simulation::History;
use crate::study::simulate::Method;
use crate::study::variants::{Variant, Varied};
use crate::study::{Job, modes};

const MOST_RUNS: usize = 100_000;

/// What each run does.
pub enum Task {
    Simulation,
    Static(Method),
    Modes(usize),
}

pub struct Plan {
    pub varied: Vec<Varied>,
    pub is_crossed: bool,
    pub runs: usize,
    pub task: Task,
    pub reduce: Reduce,
}

/// Its `after` may be a formula of a parameter that is varied.
pub fn reduce_of(variant: &Variant) -> Reduce {
    variant.spec.study.as_ref().and_then(|study| study.reduce.clone()).unwrap_or_default()
}

impl Plan {
    pub fn new(job: &mut Job) -> Result<Self> {
        let (is_crossed, subject) =
            (*job.study().cross.get_or_insert(true), *job.study().of.get_or_insert(Subject::Simulation));
        let study = job.study().clone();
        let mut varied: Vec<Varied> = Vec::new();
        for (table, vary) in study.varied() {
            if varied.iter().any(|other| other.key == vary.key) {
                return Err(job.document.error(&table, format!("{} is varied twice", vary.key)));
            }
            varied.push(Varied::new(
                job,
                &table,
                vary,
                if subject == Subject::Simulation { &["time", "probe"] } else { &["probe"] },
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
            Subject::Simulation => Task::Simulation,
            Subject::Static => Task::Static(Method::statics(job)),
            Subject::Modes => Task::Modes(modes::prepare(job)?),
        };
        let plan = Self { varied, is_crossed, runs, task, reduce: study.reduce.unwrap_or_default() };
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

    /// `None` for modes.
    pub fn method(&self, job: &Job, variant: &Variant) -> Result<Option<Method>> {
        Ok(match &self.task {
            Task::Simulation => {
                let pace = variant.spec.time.pace(&variant.scene, &variant.document)?;
                Some(Method { integrator: variant.own_integrator(job)?, pace, is_static: false })
            }
            Task::Static(method) => {
                Some(Method { integrator: method.integrator.renamed(&method.integrator.name), ..*method })
            }
            Task::Modes(count) => {
                modes::refuse_too_many(&variant.scene, &variant.document, *count).map(|()| None)?
            }
        })
    }

    /// Builds each scene and lets it go, since all of them might not fit in memory.
    fn check_runs(&self, job: &mut Job) -> Result<()> {
        let mut in_use: Vec<IntegratorEntry> = Vec::new();
        for run in 0..self.runs {
            let variant = Variant::new(job, &self.choices(run))?;
            variant.scene.warnings.iter().for_each(|warning| job.warn(warning.clone()));
            let Some(Method { integrator, pace, .. }) = self.method(job, &variant)? else { continue };
            let reduce = reduce_of(&variant);
            Reduction::all(&reduce, &History::new(&variant.scene, &integrator))
                .map_err(|(key, cause)| job.document.error(&key, cause))?;
            if reduce.after.0 > pace.end() {
                return Err(job.document.error(
                    "study.reduce.after",
                    format!(
                        "the run with {} ends before that, at {} s",
                        self.describe(run),
                        short(pace.end())
                    ),
                ));
            }
            if in_use.iter().all(|other| other.name != integrator.name) {
                in_use.push(integrator);
            }
        }
        if matches!(self.task, Task::Simulation) {
            job.warn_of_unused(&in_use);
        }
        Ok(())
    }
}
