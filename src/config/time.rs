//! The `[time]` table.

use crate::contact::is_projected;
use crate::error::Result;
use crate::input::{Count, Document, Fraction, Positive, by_shape};
use crate::integrate::{Adaptive, FINEST_LEVEL, Schedule, StepControl};
use crate::methods::{AUTO, MethodEntry};
use crate::model::FastestMode;
use crate::scene::Scene;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const DEFAULT_INTEGRATOR: &str = AUTO;

/// The steps of `auto`, where there is no `dt`. At this tolerance a vibration has 80 steps a period, and its phase lags by
/// 0.1° in each.
const OWN_STEPS: AdaptiveTable = AdaptiveTable { tolerance: Fraction(3e-5), max_dt: None };

/// As a fraction of the duration: the shortest of those steps that follows a velocity. It is the finest part of a hundred rows.
const SHORTEST_FOR_VELOCITY: f64 = 0.01 / (1 << FINEST_LEVEL) as f64;

/// An error estimate any smaller is round-off.
pub const LEAST_ADAPTIVE_TOLERANCE: f64 = 1e-13;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [time]")]
pub struct TimeTable {
    /// See `stiffstep list`. The default is auto.
    pub integrator: Option<String>,
    /// Under auto it may be left out, given `duration`.
    pub dt: Option<StepSize>,
    /// Or give `duration`.
    pub steps: Option<Count>,
    /// In seconds. The last step is made to land on it.
    pub duration: Option<Positive>,
    /// Chooses the steps as it goes. `dt` is then only the first.
    pub adaptive: Option<AdaptiveTable>,
    pub start: Option<Start>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { tolerance }")]
pub struct AdaptiveTable {
    /// The error of one step, relative to the largest displacement and velocity so far.
    pub tolerance: Fraction,
    /// In seconds. By default, a tenth of the duration.
    max_dt: Option<Positive>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// From the equilibrium under the loads and pins of time 0.
    Static,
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
        match self.adaptive {
            Some(_) if self.duration.is_none() => Err(document
                .error("time.adaptive", "adaptive steps need `duration`, since their number is not known")),
            Some(adaptive) if adaptive.tolerance.0 < LEAST_ADAPTIVE_TOLERANCE => Err(document.error(
                "time.adaptive.tolerance",
                "must be at least 1e-13, or the error estimate is round-off",
            )),
            _ => Ok(()),
        }
    }

    /// The same with adaptive steps at this `tolerance`, for `duration` seconds.
    pub fn adapting(&self, tolerance: f64, duration: f64) -> Self {
        let max_dt = self.adaptive.and_then(|own| own.max_dt);
        let adaptive = Some(AdaptiveTable { tolerance: Fraction(tolerance), max_dt });
        Self { steps: None, duration: Some(Positive(duration)), adaptive, ..self.clone() }
    }

    /// The length of the run, where it does not depend on the mesh.
    pub fn horizon(&self) -> Option<f64> {
        match (self.duration, self.steps, &self.dt) {
            (None, Some(steps), Some(StepSize::Seconds(dt))) => Some(steps.0 as f64 * dt.0),
            (duration, ..) => duration.map(|duration| duration.0),
        }
    }

    /// Whether a run that goes by this table chooses its steps. Without `dt`, only some integrators can.
    pub fn is_adaptive(&self) -> bool {
        self.adaptive.is_some() || self.dt.is_none()
    }

    /// Adaptive steps where the table asks for them, or leaves them to `integrators` that can all pick their own.
    /// Otherwise its [`Self::schedule`].
    pub fn step_control(
        &self,
        integrators: &[MethodEntry],
        scene: &Scene,
        document: &Document,
    ) -> Result<StepControl> {
        let picks_steps = self.dt.is_none() && integrators.iter().all(|own| own.info.divides_steps);
        let adaptive = self.adaptive.or(picks_steps.then_some(OWN_STEPS));
        let (Some(AdaptiveTable { tolerance, max_dt }), Some(Positive(end))) = (adaptive, self.duration)
        else {
            if picks_steps && self.steps.is_none() {
                return Err(
                    document.error("time.duration", "missing; give it in seconds, or `dt` and `steps`")
                );
            }
            return self.schedule(scene, document).map(StepControl::Fixed);
        };
        if let Some(pin) =
            scene.model.pins.iter().find(|pin| pin.motion.jumps_between(0.0, end.min(pin.until)))
        {
            let cause = "no adaptive step is short enough to follow a jump; give it some time, or use fixed steps of time.dt";
            return Err(document.error(&format!("pin.{}.move", pin.name), cause));
        }
        let max_dt = max_dt.map_or(0.1 * end, |max_dt| max_dt.0);
        Schedule::until(max_dt, end).map_err(|cause| document.error("time.adaptive.max_dt", cause))?;
        let first_dt = self
            .dt
            .as_ref()
            .map(|dt| dt.seconds(scene, document))
            .transpose()?
            .unwrap_or(0.01 * end)
            .max(1e-10 * end);
        let FastestMode { omega, damping_ratio } = scene.fastest_mode();
        let trusted_dt = (omega * (1.0 + 2.0 * damping_ratio)).recip().min(first_dt).min(max_dt);
        // No error estimate sees a projection, which is safe only at steps that resolve the elements.
        let max_dt = if is_projected(&scene.model) { max_dt.min(omega.recip()) } else { max_dt };
        let shortest_for_velocity = if self.adaptive.is_none() { SHORTEST_FOR_VELOCITY * end } else { 0.0 };
        let tolerance = tolerance.0;
        Ok(StepControl::Adaptive(Adaptive {
            tolerance,
            first_dt,
            max_dt,
            end,
            trusted_dt,
            shortest_for_velocity,
        }))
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
