//! When a solve may stop. Every measure is a ratio of the scene's own quantities, so a change of
//! unit, origin, mesh or step changes nothing.

use super::stage::{Point, Weights};
use crate::math::dense;
use crate::model::Model;

/// The forces themselves must balance to this multiple of the tolerance.
const IMBALANCE: f64 = 100.0;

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

/// Sums over the free unknowns of the stage matrix's diagonal h: Σ h and Σ h²/m.
#[derive(Clone, Copy, Default)]
pub struct DiagonalNorms {
    pub trace: f64,
    pub over_mass: f64,
}

/// The largest errors that a point may have.
pub struct Scales {
    decrement: f64,
    update: f64,
    imbalance: f64,
    noise_decrement: f64,
    noise_update: f64,
}

impl Scales {
    pub fn new(
        model: &Model,
        tolerance: f64,
        weights: Weights,
        diagonal: DiagonalNorms,
        point: &Point,
    ) -> Self {
        let Point { shift, state, forces, .. } = point;
        let internal = dense::sum_of(
            [&forces.elastic, &forces.viscous, &model.mobility],
            |[elastic, viscous, mobility]| (elastic + viscous).powi(2) * mobility,
        );
        let inertial = dense::sum_of([shift, &model.mass, &model.free], |[shift, mass, free]| {
            shift * shift * mass * free
        }) * weights.inertia().powi(2);
        // fᵀH⁻¹f for the internal forces f: inertia limits it at small steps, and stiffness at large ones.
        let stored = 2.0 * forces.elastic_energy.abs()
            + dense::dot(&forces.viscous, &state.velocity).abs() / weights.jacobian().damping;
        let response = ((weights.position * internal).recip() + stored.recip()).recip();
        let travel = dense::max_abs(&state.displacement);
        let noise = ROUND_OFF_UNITS * f64::EPSILON * (travel.max(dense::max_abs(shift)) + model.element_size);
        Self {
            decrement: tolerance.powi(2) * response.max(weights.position * inertial),
            update: tolerance * travel,
            imbalance: (IMBALANCE * tolerance).powi(2) * internal.max(inertial)
                + noise * noise * diagonal.over_mass,
            noise_decrement: noise * noise * diagonal.trace,
            noise_update: NOISE_GAIN * noise,
        }
    }

    /// Whether an `update` with this `decrement` is within the tolerance, in energy and at every node.
    pub fn is_settled(&self, decrement: f64, update: &[f64]) -> bool {
        (0.0..=self.decrement).contains(&decrement) && dense::max_abs(update) <= self.update
    }

    /// Whether the true `residual` is small. A factor that is too stiff cannot fake this.
    pub fn is_balanced(&self, model: &Model, residual: &[f64]) -> bool {
        dense::sum_of([residual, &model.mobility], |[force, mobility]| force * force * mobility)
            <= self.imbalance
    }

    /// Whether an update with this `decrement` is far too small to change a displacement.
    pub fn is_negligible(&self, decrement: f64) -> bool {
        decrement.abs() <= 1e-12 * self.noise_decrement
    }

    pub fn judge(&self, decrement: f64, update: &[f64]) -> Accuracy {
        let noise = decrement.abs() <= self.noise_decrement && dense::max_abs(update) <= self.noise_update;
        match (self.is_settled(decrement, update), noise) {
            (true, true) => Accuracy::Ample,
            (true, false) => Accuracy::Enough,
            (false, true) => Accuracy::RoundOff,
            (false, false) => Accuracy::Short,
        }
    }
}
