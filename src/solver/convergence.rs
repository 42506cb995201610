//! When a solve may stop. Every measure is a ratio of the scene's own quantities, so a change of
//! unit, origin, mesh or step changes nothing.

use super::preconditioner::DiagonalNorms;
use super::stage::{Candidate, Weights};
use crate::math::dense;
use crate::model::Model;

/// The forces themselves must balance to this multiple of the tolerance.
const IMBALANCE: f64 = 10.0;

/// An equilibrium is solved to this fraction of the tolerance, since its reactions sum many residuals.
const STATIC_TIGHTENING: f64 = 1e-4;

/// The fraction of an update that the later ones would add up to, with a factor that fits well.
const USUAL_REMAINDER: f64 = 0.2;

/// One iteration seldom cuts the decrement by more than this factor.
const NEARLY: f64 = 100.0;

/// Updates within this many units of round-off may be nothing but noise.
const ROUND_OFF_UNITS: f64 = 64.0;

/// The softest modes may magnify that noise by this much.
const NOISE_GAIN: f64 = 1e5;

/// What the size of an update says about the point that it starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// The linear solve behind the update did not converge.
    Unknown,
    Short,
    /// Short of the tolerance, but so small that round-off may allow no better.
    RoundOff,
    Enough,
    /// Within the tolerance, and perhaps only noise.
    Ample,
}

impl Accuracy {
    pub fn is_at_round_off(self) -> bool {
        matches!(self, Self::RoundOff | Self::Ample)
    }

    pub fn is_enough(self) -> bool {
        matches!(self, Self::Enough | Self::Ample)
    }
}

/// The largest errors that a candidate may have. With g the residual, H the stage's matrix and d = −H⁻¹g, these bound
/// gᵀH⁻¹g, max |d| and Σ g²/m.
#[derive(Clone, Copy)]
pub struct Tolerances {
    decrement: f64,
    update: f64,
    imbalance: f64,
    /// For an iterative linear solve, whose residual has no round-off floor.
    pub linear_residual: f64,
    noise_decrement: f64,
    noise_update: f64,
    /// For an equilibrium: see [`Self::is_neutral`].
    neutral: Option<NeutralBounds>,
}

/// The decrement and the imbalance of a strain as small as the tolerance.
#[derive(Clone, Copy)]
struct NeutralBounds {
    decrement: f64,
    imbalance: f64,
}

impl NeutralBounds {
    /// Under a load, the decrement must also be within the plain `tolerance` of the energy that is `stored`.
    fn new(model: &Model, tolerance: f64, diagonal: DiagonalNorms, applied: &[f64], stored: f64) -> Self {
        let strain = STATIC_TIGHTENING * tolerance;
        let of_loads = if dense::max_abs(applied) > 0.0 { tolerance.powi(2) * stored } else { f64::INFINITY };
        Self {
            decrement: of_loads.min(strain.powi(2) * model.energy_scale()),
            imbalance: (strain * model.element_size).powi(2) * diagonal.over_mass,
        }
    }
}

impl Tolerances {
    pub fn new(
        model: &Model,
        tolerance: f64,
        weights: Weights,
        diagonal: DiagonalNorms,
        point: &Candidate,
    ) -> Self {
        let (Candidate { increment, state, forces, .. }, inertia) = (point, weights.inertia());
        let lumped = model.mass.lumped();
        let travel = dense::max_abs(&state.displacement);
        let noise =
            ROUND_OFF_UNITS * f64::EPSILON * (travel.max(dense::max_abs(increment)) + model.element_size);
        // Squared forces over mass. The internal ones are taken from what they must balance, which unlike
        // the forces themselves carries no false stress from round-off or a poor guess.
        let inputs = [increment, lumped, &forces.applied, &model.inverse_mass];
        let internal = dense::sum_of(inputs, |[increment, mass, applied, inverse_mass]| {
            (inertia * mass * increment - applied).powi(2) * inverse_mass
        });
        // The constraint's force is a load too, and the only one on a body in a press.
        let internal = match &forces.constraint[..] {
            [] => internal,
            constraint => internal.max(imbalance(model, constraint)),
        };
        let stored = 2.0 * forces.elastic_energy.abs();
        let (in_play, response) = if weights.is_static() {
            let reactions =
                model.pinned.iter().map(|&dof| forces.elastic[dof].powi(2) / model.mass_under_force(dof));
            (internal + reactions.sum::<f64>(), stored)
        } else {
            let inertial = dense::sum_of([increment, lumped, &model.free], |[increment, mass, free]| {
                increment * increment * mass * free
            }) * inertia.powi(2);
            // fᵀH⁻¹f for the internal forces f: inertia limits it at small steps, and stiffness at large ones.
            let stored =
                stored + dense::dot(&forces.viscous, &state.velocity).abs() / weights.jacobian().damping;
            let response = ((weights.position * internal).recip() + stored.recip()).recip();
            (internal.max(inertial), response.max(weights.position * inertial))
        };
        let neutral = weights
            .is_static()
            .then(|| NeutralBounds::new(model, tolerance, diagonal, &forces.applied, stored));
        let tolerance = if weights.is_static() { STATIC_TIGHTENING * tolerance } else { tolerance };
        Self {
            decrement: tolerance.powi(2) * response,
            update: tolerance * travel,
            imbalance: (IMBALANCE * tolerance).powi(2) * in_play + noise * noise * diagonal.over_mass,
            linear_residual: tolerance.powi(2) * in_play,
            noise_decrement: noise * noise * diagonal.trace,
            noise_update: NOISE_GAIN * noise,
            neutral,
        }
    }

    /// For stages that are solved together, of which one may by chance have no motion to be judged against.
    pub fn or_looser(self, other: Self) -> Self {
        let looser = if other.decrement > self.decrement { other } else { self };
        Self { update: self.update.max(other.update), ..looser }
    }

    /// The error that a `decrement` stands for, as a multiple of the tolerance.
    pub fn excess(&self, decrement: f64) -> f64 {
        (decrement / self.decrement).sqrt()
    }

    /// Whether an `update` with this `decrement` is within the tolerance, in energy and at every node.
    pub fn accepts(&self, decrement: f64, update: &[f64]) -> bool {
        (0.0..=self.decrement).contains(&decrement) && dense::max_abs(update) <= self.update
    }

    /// Whether the true `residual` is small. A factor that is too stiff cannot fake this.
    pub fn is_balanced(&self, model: &Model, residual: &[f64]) -> bool {
        imbalance(model, residual) <= self.imbalance
    }

    /// Whether an equilibrium has next to nothing left to gain, by this `decrement` and `residual`. A slack flap moves
    /// at no cost, so its updates never shrink, and a body that has let go of all its stress has no scale of its own.
    pub fn is_neutral(&self, model: &Model, decrement: f64, residual: &[f64]) -> bool {
        self.neutral.is_some_and(|bounds| {
            decrement.abs() <= bounds.decrement && imbalance(model, residual) <= bounds.imbalance
        })
    }

    /// Whether an update with this `decrement` is far too small to change a displacement.
    pub fn is_negligible(&self, decrement: f64) -> bool {
        decrement.abs() <= 1e-12 * self.noise_decrement
    }

    pub fn judge(&self, decrement: f64, update: &[f64]) -> Accuracy {
        let noise = decrement.abs() <= self.noise_decrement && dense::max_abs(update) <= self.noise_update;
        match (self.accepts(decrement, update), noise) {
            (true, true) => Accuracy::Ample,
            (true, false) => Accuracy::Enough,
            (false, true) => Accuracy::RoundOff,
            (false, false) => Accuracy::Short,
        }
    }
}

/// Σ r²/m over the free DOFs.
pub fn imbalance(model: &Model, residual: &[f64]) -> f64 {
    dense::sum_of([residual, &model.inverse_mass], |[force, inverse_mass]| force * force * inverse_mass)
}

/// How a solve's decrements have fallen.
#[derive(Default)]
pub struct Trend {
    count: u32,
    first: f64,
    previous: f64,
    latest: f64,
}

impl Trend {
    pub fn record(&mut self, decrement: f64) {
        let first = if self.count == 0 { decrement } else { self.first };
        *self = Self { count: self.count + 1, first, previous: self.latest, latest: decrement };
    }

    /// Whether the next update could well be within the `tolerances`.
    pub fn is_nearly_within(&self, tolerances: &Tolerances) -> bool {
        self.latest <= NEARLY * tolerances.decrement
    }

    /// Whether the latest update was over half of the one before.
    pub fn is_stagnant(&self) -> bool {
        self.count > 1 && self.latest > 0.25 * self.previous
    }

    /// The latest decrement, enlarged where it understates the error: where its step met only `softness`
    /// of the expected curvature, and where updates shrink by so poor a factor ρ that those still to
    /// come, ρ / (1 − ρ) of this one, are more than usual.
    pub fn remaining_error(&self, softness: f64) -> f64 {
        let contraction = if self.count > 1 {
            (self.latest / self.first).powf(0.5 / f64::from(self.count - 1)).min(0.9)
        } else {
            0.0
        };
        let slowness = (contraction / (1.0 - contraction) / USUAL_REMAINDER).max(1.0);
        self.latest * slowness * slowness / softness.clamp(0.0, 1.0)
    }
}

/// Whether an iteration that need not improve at every turn still gains on the solution.
#[derive(Default)]
pub struct StallCounter {
    best: Option<f64>,
    idle: usize,
}

impl StallCounter {
    /// Returns how many `decrement`s in a row have not been a quarter of the last one that was.
    pub fn record(&mut self, decrement: f64) -> usize {
        if self.best.is_none_or(|best| decrement < 0.25 * best) {
            *self = Self { best: Some(decrement), idle: 0 };
        } else {
            self.idle += 1;
        }
        self.idle
    }
}
