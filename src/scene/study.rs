//! The `[study]` table.

use super::range::Range;
use super::values::{Count, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Many runs of the experiment, in place of one.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [study]")]
pub struct StudyTable {
    pub kind: StudyKind,
    /// By default, `time.integrator`, or else every integrator.
    pub integrators: Option<Vec<String>>,
    /// The steps to try, in seconds.
    pub dt: Range,
    pub vary: Option<Vary>,
    /// A trial runs for `time.duration` or this many steps, whichever is longer.
    #[serde(default = "default_min_steps")]
    pub min_steps: Count,
    /// A trial is unstable once it gains this multiple of the energy supplied to it.
    #[serde(default = "default_max_gain")]
    pub max_gain: Positive,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StudyKind {
    /// Which steps are stable, and the largest such step.
    Stability,
}

/// Repeats the study for each value of one key.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { key, values }")]
pub struct Vary {
    /// A dotted key, such as solid.beam.young.
    pub key: String,
    pub values: Range,
}

/// With 100 steps RK4's limit comes out 2.6% high, and with 1000 only 0.3%.
fn default_min_steps() -> Count {
    Count(1000)
}

/// Symplectic methods multiply a mode's energy by up to 1 / (1 − ω h / 2) without being unstable, so
/// this finds their limit to 1% even if all the energy is in the fastest mode.
fn default_max_gain() -> Positive {
    Positive(100.0)
}
