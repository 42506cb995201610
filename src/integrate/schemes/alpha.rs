//! The generalized-α method, with its cases α_m = 0 (HHT) and α_m = α_f = 0 (Newmark).
//!
//! In the form of Arnold and Brüls, M ü = f holds at the end of every step, and Newmark's formulas use
//! a filtered acceleration a: (1 − α_m) a' + α_m a = (1 − α_f) ü' + α_f ü.

use super::Starter;
use crate::error::SolveFailure;
use crate::input::{Fault, Finite, NonNegative, Positive, UnitInterval};
use crate::integrate::{Integrator, System};
use crate::math::dense;
use crate::model::State;
use crate::solver::Weights;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A stage needs a positive weight. This one differs from β = 0 by 1e-8 of a step's own error.
const LEAST_BETA: f64 = 1e-8;

#[derive(Clone, Copy, Debug)]
pub struct AlphaParameters {
    pub alpha_m: f64,
    pub alpha_f: f64,
    pub beta: f64,
    pub gamma: f64,
}

impl AlphaParameters {
    const DEFAULT_RHO_INFINITY: f64 = 0.8;

    /// With the β and γ that give second order, and the most damping of the highest frequencies.
    pub fn new(alpha_m: f64, alpha_f: f64) -> Self {
        let lag = alpha_f - alpha_m;
        Self { alpha_m, alpha_f, beta: 0.25 * (1.0 + lag).powi(2), gamma: 0.5 + lag }
    }

    fn overridden(self, beta: Option<NonNegative>, gamma: Option<Positive>) -> Self {
        Self {
            beta: beta.map_or(self.beta, |own| own.0),
            gamma: gamma.map_or(self.gamma, |own| own.0),
            ..self
        }
    }

    /// Chung and Hulbert's choice, for the spectral radius `rho` at infinite frequency.
    pub fn with_radius(rho: f64) -> Self {
        Self::new((2.0 * rho - 1.0) / (rho + 1.0), rho / (rho + 1.0))
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewmarkKeys {
    /// By default 1/4.
    beta: Option<NonNegative>,
    /// By default 1/2.
    gamma: Option<Positive>,
}

impl NewmarkKeys {
    pub fn parameters(&self) -> AlphaParameters {
        let Self { beta, gamma } = *self;
        AlphaParameters::new(0.0, 0.0).overridden(beta, gamma)
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HhtKeys {
    /// From -1/3, which damps the most, to 0, which does not damp. By default -0.05.
    alpha: Option<Finite>,
}

impl HhtKeys {
    const DEFAULT_ALPHA: f64 = -0.05;

    /// Hilber, Hughes and Taylor (1977) weight the old forces by −α.
    pub fn parameters(&self) -> Result<AlphaParameters, Fault> {
        let alpha = self.alpha.map_or(Self::DEFAULT_ALPHA, |alpha| alpha.0);
        if !(-1.0 / 3.0..=0.0).contains(&alpha) {
            return Err(Fault::new("alpha", "must be from -1/3 to 0"));
        }
        Ok(AlphaParameters::new(0.0, -alpha))
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AlphaKeys {
    /// The spectral radius at infinite frequency, by default 0.8. Or give `alpha_m` and `alpha_f`.
    rho_infinity: Option<UnitInterval>,
    alpha_m: Option<Finite>,
    alpha_f: Option<Finite>,
    /// By default, what gives the most damping of the highest frequencies.
    beta: Option<NonNegative>,
    /// By default, what gives second order.
    gamma: Option<Positive>,
}

impl AlphaKeys {
    pub fn parameters(&self) -> Result<AlphaParameters, Fault> {
        let Self { rho_infinity, alpha_m, alpha_f, beta, gamma } = *self;
        if alpha_m.or(alpha_f).is_none() && beta.is_none() && gamma.is_none() {
            let rho = rho_infinity.map_or(AlphaParameters::DEFAULT_RHO_INFINITY, |rho| rho.0);
            return Ok(AlphaParameters::with_radius(rho));
        }
        let [Finite(alpha_m), Finite(alpha_f)] = [alpha_m, alpha_f].map(Option::unwrap_or_default);
        let parameters = AlphaParameters::new(alpha_m, alpha_f).overridden(beta, gamma);
        let (key, cause) = if rho_infinity.is_some() {
            ("rho_infinity", "it sets alpha_m, alpha_f, beta and gamma; give it, or them")
        } else if alpha_m >= 1.0 {
            ("alpha_m", "must be below 1")
        } else if alpha_f >= 1.0 {
            ("alpha_f", "must be below 1")
        } else if parameters.gamma <= 0.0 {
            ("alpha_m", "gamma = 1/2 − alpha_m + alpha_f must be positive")
        } else {
            return Ok(parameters);
        };
        Err(Fault::new(key, cause))
    }
}

/// The memory holds ü, and a − ü where they can differ.
pub struct GeneralizedAlpha {
    parameters: AlphaParameters,
    guide: State,
    base_velocity: Vec<f64>,
    starter: Starter,
}

impl GeneralizedAlpha {
    pub fn new(parameters: AlphaParameters) -> Self {
        let parameters = AlphaParameters { beta: parameters.beta.max(LEAST_BETA), ..parameters };
        Self { parameters, guide: State::default(), base_velocity: Vec::new(), starter: Starter::default() }
    }
}

impl Integrator for GeneralizedAlpha {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let AlphaParameters { alpha_m, alpha_f, beta, gamma } = self.parameters;
        let has_lag = alpha_m != alpha_f;
        if system.jolts_history(from) || (has_lag && system.restarts(from)) {
            let [earlier, latest] = self.starter.step(system, from, to, dt)?;
            to.memory = vec![latest.to_vec()];
            if has_lag {
                let scale = (alpha_m - alpha_f) / Starter::STAGE_GAP;
                to.memory.push(
                    latest.iter().zip(earlier).map(|(latest, earlier)| scale * (latest - earlier)).collect(),
                );
            }
            return Ok(());
        }
        if to.memory.is_empty() {
            to.memory = vec![vec![0.0; from.velocity.len()]; 1 + usize::from(has_lag)];
            system.acceleration(from, &mut to.memory[0]);
        } else if has_lag {
            // a is ü of a time (α_f − α_m) h earlier, so its lag goes with the step.
            dense::scale(&mut to.memory[1], dt / from.last_dt);
        }
        // a' = `newest` ü' + `carried` · (ü, a − ü).
        let newest = (1.0 - alpha_f) / (1.0 - alpha_m);
        let carried = [1.0 - newest, -alpha_m / (1.0 - alpha_m)];
        dense::add_scaled(&mut to.displacement, dt, &from.velocity);
        for (remembered, carried) in to.memory.iter().zip(carried) {
            dense::add_scaled(&mut to.displacement, dt * dt * (0.5 - beta + beta * carried), remembered);
            dense::add_scaled(&mut to.velocity, dt * (1.0 - gamma + gamma * carried), remembered);
        }
        // Left to Newmark's formulas, a pin's velocity would ring for ever after a kink.
        self.guide.copy_motion_from(to);
        system.aim_guide(&mut self.guide);
        self.base_velocity.clone_from(&to.velocity);
        let weights = Weights { position: dt * dt * beta * newest, velocity: dt * gamma * newest };
        system.solve_guided_stage(from, to, &self.guide, weights)?;
        let acceleration = &mut self.base_velocity;
        dense::update(acceleration, [&to.velocity], |base, [velocity]| (velocity - base) / weights.velocity);
        system.model.constrain(acceleration, &|_| 0.0);
        if let [earlier, lag] = &mut to.memory[..] {
            dense::update(lag, [earlier, acceleration], |lag, [earlier, latest]| {
                carried[0] * (earlier - latest) + carried[1] * lag
            });
        }
        std::mem::swap(&mut to.memory[0], acceleration);
        Ok(())
    }

    fn ends_on_solved_stage(&self) -> bool {
        true
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn overshoot(&self) -> f64 {
        // With β below γ/2 the method is not stable at such steps anyway.
        let AlphaParameters { beta, gamma, .. } = self.parameters;
        (1.0 - gamma / (2.0 * beta)).max(0.0)
    }

    fn order(&self) -> u32 {
        let AlphaParameters { alpha_m, alpha_f, gamma, .. } = self.parameters;
        if (gamma - (0.5 + alpha_f - alpha_m)).abs() < 1e-8 { 2 } else { 1 }
    }
}
