//! The keys of a sweep.

use super::reduce::Reduce;
use crate::config::{Demands, Integrators};
use crate::error::Result;
use crate::input::{Count, Document};
use crate::study::variants::Varies;
use crate::study::{Halt, Job, Results, Study, Work, modes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct SweepKeys {
    /// The keys to vary, each with its values.
    pub vary: Varies,
    /// How many of the lowest modes.
    pub count: Option<Count>,
    /// As in a static study.
    pub steps: Option<Count>,
    /// Whether to run every combination of the values, or else the first of each, the second, and so on.
    pub cross: Option<bool>,
    /// What each run is. By default, a simulation.
    pub of: Option<RunKind>,
    pub reduce: Option<Reduce>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Subject")]
pub enum RunKind {
    #[default]
    Simulation,
    Static,
    Modes,
}

impl SweepKeys {
    /// The keys that a sweep takes depend on what it is `of`.
    pub fn accepted(table: &toml::Table) -> &'static [&'static str] {
        let kind = table.get("of").and_then(|of| crate::input::read(of, &[]).ok());
        match kind.unwrap_or_default() {
            RunKind::Simulation => &["vary", "cross", "of", "reduce"],
            RunKind::Static => &["vary", "cross", "of", "reduce", "steps"],
            RunKind::Modes => &["vary", "cross", "of", "count"],
        }
    }

    fn integrators(&self) -> Integrators {
        let Some((_, vary)) = self.vary.entries().into_iter().find(|(_, vary)| vary.key == "time.integrator")
        else {
            return Integrators::default();
        };
        let values = vary.values.values().unwrap_or_default();
        Integrators::Listed(values.iter().filter_map(|name| name.as_str().map(str::to_owned)).collect())
    }
}

impl Study for SweepKeys {
    fn work(&self) -> Work {
        match self.of.unwrap_or_default() {
            RunKind::Simulation => Work::Motion,
            RunKind::Static => Work::Equilibria,
            RunKind::Modes => Work::Modes,
        }
    }

    fn records_probes(&self) -> bool {
        true
    }

    fn demands(&self) -> Demands {
        let of_a_run = match self.of.unwrap_or_default() {
            RunKind::Simulation => Demands {
                integrators: self.integrators(),
                other_methods: self.vary.methods(),
                ..Demands::default()
            },
            RunKind::Static => Demands {
                is_static: true,
                integrators: Integrators::Listed(Vec::new()),
                ..Demands::default()
            },
            RunKind::Modes => modes::demands(),
        };
        Demands { varied: self.vary.keys(), ..of_a_run }
    }

    fn validate(&self, document: &Document) -> Result<()> {
        self.vary.require_some(document)
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        super::run(job, self.clone())
    }
}
