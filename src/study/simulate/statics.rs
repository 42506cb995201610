//! The `static` study: a simulation whose steps are equilibria.

use super::HISTORY;
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::input::Count;
use crate::study::{Halt, Job, Kind, Results, Study, Work};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const STATIC: Kind =
    Kind::new::<StaticKeys>("static", "Equilibria under growing loads.").tables(&[HISTORY]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct StaticKeys {
    /// The rows, which lie evenly up to the last key. Without it, the increments are chosen for accuracy, and each is a row.
    steps: Option<Count>,
}

impl StaticKeys {
    /// The `steps` of the job's study, with any default recorded in the job.
    pub(super) fn record_steps(job: &mut Job) -> Option<Count> {
        let keys = job.study.as_deref()?.downcast::<Self>()?;
        let steps = steps_or_default(job, keys.steps);
        job.record(&Self { steps });
        steps
    }
}

/// Results of format 1 had one step by default, and go on so.
pub fn steps_or_default(job: &Job, steps: Option<Count>) -> Option<Count> {
    steps.or(job.continues_format_1.then_some(Count(1)))
}

impl dyn Study {
    /// Whether it is the `static` study itself. [`Demands::is_static`] holds for a sweep of equilibria too.
    pub fn is_static_study(&self) -> bool {
        self.downcast::<StaticKeys>().is_some()
    }
}

impl Study for StaticKeys {
    fn work(&self) -> Work {
        Work::Equilibria
    }

    fn records_probes(&self) -> bool {
        true
    }

    fn demands(&self) -> Demands {
        Demands { is_static: true, integrators: Integrators::Listed(Vec::new()), ..Demands::default() }
    }

    fn writes_output(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        Ok(super::run(job)?.0)
    }
}
