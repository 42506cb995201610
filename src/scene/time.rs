//! The `[time]` and `[solver]` tables.

use super::values::{Count, Fraction, Positive, by_shape};
use super::{Document, Scene};
use crate::error::Result;
use crate::format::short;
use crate::newton::{LinearMethod, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const DEFAULT_INTEGRATOR: &str = "backward-euler";
const MAX_STEPS: f64 = 1e9;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [time]")]
pub struct TimeTable {
    /// See `stiffstep list`. The default is backward-euler.
    pub integrator: Option<String>,
    pub dt: Option<StepSize>,
    /// Or give `duration`.
    pub steps: Option<Count>,
    /// In seconds. The last step is shortened to land on it.
    pub duration: Option<Positive>,
}

by_shape!(
    /// The step in seconds, or as a multiple of the explicit limit 2/ω_max.
    StepSize, "a number of seconds, or { critical = 0.9 }", { Seconds(Positive) if number, Relative(Critical) if table }
);

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Critical {
    pub critical: Positive,
}

/// How implicit steps are solved.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table [solver]")]
pub struct SolverTable {
    linear: LinearMethod,
    /// The largest last update of a solve, relative to the motion that its forces cause.
    tolerance: Fraction,
    /// For one solve.
    max_iterations: Count,
}

impl Default for SolverTable {
    fn default() -> Self {
        let Settings { linear, tolerance, max_iterations } = Settings::default();
        Self { linear, tolerance: Fraction(tolerance), max_iterations: Count(max_iterations) }
    }
}

impl SolverTable {
    pub fn settings(&self) -> Settings {
        Settings { linear: self.linear, tolerance: self.tolerance.0, max_iterations: self.max_iterations.0 }
    }
}

/// The steps of a run. All but the last are `dt` long.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub dt: f64,
    pub steps: u64,
    last_dt: f64,
    pub end: f64,
}

impl Schedule {
    pub fn uniform(dt: f64, steps: u64) -> Self {
        Self { dt, steps, last_dt: dt, end: steps as f64 * dt }
    }

    pub fn until(dt: f64, end: f64) -> Result<Self, String> {
        // A duration that is a whole number of steps but for round-off gets no extra sliver.
        let (ratio, slack) = (end / dt, 1e-9);
        let steps = (ratio - slack - 1e-14 * ratio).ceil().max(1.0);
        if steps > MAX_STEPS {
            return Err(format!(
                "{} s in steps of {} s takes {} steps, and the limit is 1e9",
                short(end),
                short(dt),
                short(steps)
            ));
        }
        let last_dt = if steps - ratio <= slack + 1e-14 * ratio { dt } else { end - (steps - 1.0) * dt };
        Ok(Self { dt, steps: steps as u64, last_dt, end })
    }

    /// The time at which `step`, counted from 1, ends, and its length.
    pub fn step(&self, step: u64) -> (f64, f64) {
        if step == self.steps { (self.end, self.last_dt) } else { (step as f64 * self.dt, self.dt) }
    }
}

impl StepSize {
    pub fn seconds(&self, scene: &Scene, document: &Document) -> Result<f64> {
        match self {
            Self::Seconds(seconds) => Ok(seconds.0),
            Self::Relative(_) if scene.fastest_mode().omega == 0.0 => {
                Err(document.error("time.dt", "nothing is free to vibrate, so there is no critical step"))
            }
            Self::Relative(Critical { critical }) => Ok(critical.0 * 2.0 / scene.fastest_mode().omega),
        }
    }
}

impl TimeTable {
    pub fn validate(&self, document: &Document) -> Result<()> {
        if self.steps.is_some() && self.duration.is_some() {
            return Err(document.error("time.duration", "give `steps` or `duration`, not both"));
        }
        Ok(())
    }

    pub fn schedule(&self, scene: &Scene, document: &Document) -> Result<Schedule> {
        let missing =
            || document.error("time.dt", "missing; give the step in seconds, or { critical = 0.9 }");
        let dt = self.dt.as_ref().ok_or_else(missing)?.seconds(scene, document)?;
        match (self.steps, self.duration) {
            (Some(steps), _) => Ok(Schedule::uniform(dt, steps.0)),
            (None, Some(duration)) => {
                Schedule::until(dt, duration.0).map_err(|cause| document.error("time.duration", cause))
            }
            (None, None) => Err(document.error("time.steps", "missing; give `steps` or `duration`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn a_duration_is_met_exactly_and_without_a_sliver() {
        let last = |dt, end| {
            Schedule::until(dt, end).map(|schedule| (schedule.steps, schedule.step(schedule.steps))).unwrap()
        };
        assert_eq!(last(0.1, 0.3), (3, (0.3, 0.1)));
        assert_eq!(last(0.01, 0.07), (7, (0.07, 0.01)));
        assert_eq!(last(0.5, 1.25), (3, (1.25, 0.25)));
        assert_eq!(last(2.0, 0.5), (1, (0.5, 0.5)));
    }
}
