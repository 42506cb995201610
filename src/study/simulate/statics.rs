//! The `static` study: a simulation whose steps are equilibria.

use super::HISTORY;
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::input::Count;
use crate::study::{Halt, Job, Kind, Results, Study};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const STATIC: Kind =
    Kind::new::<StaticKeys>("static", "Equilibria under growing loads.").tables(&[HISTORY]);

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct StaticKeys {
    /// The equilibria are at times k / steps.
    steps: Option<Count>,
}

impl StaticKeys {
    /// The number of equilibria, whose default it records in the job.
    pub(super) fn record_steps(job: &mut Job) -> u64 {
        let Some(keys) = job.study.as_deref().and_then(|study| study.downcast::<Self>()) else { return 1 };
        let steps = keys.steps.unwrap_or(Count(1));
        job.record(&Self { steps: Some(steps) });
        steps.0
    }
}

impl dyn Study {
    /// Whether it is the `static` study itself. [`Demands::is_static`] holds for a sweep of equilibria too.
    pub fn is_static_study(&self) -> bool {
        self.downcast::<StaticKeys>().is_some()
    }
}

impl Study for StaticKeys {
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
