//! How the lagged bounds μλ and tangent planes of friction follow the iterates of a solve.

use super::friction::SlidingStep;
use super::{Contact, ContactSet, FrictionStencil, PairPotential};
use crate::geometry::ClosestPoints;

/// The relaxation of μλ grows while that keeps changing one way, and shrinks when it turns round.
const RELAXATION_GROWTH: f64 = 1.3;
const RELAXATION_CUT: f64 = 0.5;
const LEAST_RELAXATION: f64 = 0.15;

/// The dual is the force over its bound, and falls where the bound rises by more than this. A normal force can spike for one
/// update, and a node that still counted as sliding would be thrown far by that bound.
const MOST_RISE_OF_FORCE: f64 = 2.0;

/// After this many updates in one solve, the relaxation falls with their square, which ends any cycle.
const UNDAMPED_UPDATES: f64 = 50.0;

/// A pair's tangent plane and closest points are taken afresh once they have changed by this much, and twice as much
/// each further time. Near an edge they swing with the least move, and following them exactly would never end.
const FIRST_TOLERANCE: f64 = 0.01;

/// How the lagged values of a stencil follow the iterates of one solve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrictionLag {
    /// The change of the normal or of a weight at which they are taken afresh.
    pub tolerance: f64,
    /// The fraction of its way to the present μλ that `max_force` goes at each update.
    pub relaxation: f64,
    /// In N: how far the present μλ was above `max_force` at the last update.
    pub last_change: f64,
    pub updates: u32,
}

impl FrictionLag {
    /// The next update takes everything afresh.
    const NONE: Self = Self { tolerance: 0.0, relaxation: 1.0, last_change: 0.0, updates: 0 };

    /// That of a new stencil.
    pub(super) const FIRST: Self = Self { tolerance: FIRST_TOLERANCE, ..Self::NONE };
}

impl FrictionStencil {
    /// Whether its closest points and its tangent plane are near enough to the present ones.
    fn fits(&self, closest: &ClosestPoints) -> bool {
        let slides =
            self.weights.iter().zip(closest.weights).map(|(earlier, weight)| (weight - earlier).abs());
        slides.fold((closest.normal - self.normal).norm(), f64::max) < self.lag.tolerance
    }

    fn with_geometry_of(self, fresh: Self) -> Self {
        Self {
            lag: FrictionLag { tolerance: fresh.lag.tolerance.max(2.0 * self.lag.tolerance), ..self.lag },
            max_force: self.max_force,
            dual: self.dual.map(|dual| fresh.tangential(dual)),
            ..fresh
        }
    }

    /// Friction changes the normal forces that bound it, so μλ is under-relaxed where it swings to and fro.
    fn relaxed_toward(self, max_force: f64, most_relaxation: f64) -> Self {
        let (lag, change) = (self.lag, max_force - self.max_force);
        let factor = if change * lag.last_change < 0.0 { RELAXATION_CUT } else { RELAXATION_GROWTH };
        let relaxation = (lag.relaxation * factor).clamp(LEAST_RELAXATION, 1.0);
        let damping = (f64::from(lag.updates) / UNDAMPED_UPDATES).powi(2).max(1.0);
        let relaxed = max_force - (1.0 - relaxation.min(damping.recip()).min(most_relaxation)) * change;
        let kept = (MOST_RISE_OF_FORCE * self.max_force / relaxed).min(1.0);
        Self {
            max_force: relaxed,
            dual: self.dual.map(|dual| dual * kept),
            lag: FrictionLag { relaxation, last_change: change, updates: lag.updates + 1, ..lag },
            ..self
        }
    }
}

/// Has the next [`update`] start afresh but for the duals, as it must once the obstacles have moved.
pub fn reset_lags(set: &mut ContactSet) {
    for stencil in &mut set.friction {
        stencil.lag = FrictionLag::NONE;
    }
}

/// The same, but the bounds follow slowly: pairs are out of reach of a barrier that has just been narrowed.
pub fn hold_bounds(set: &mut ContactSet) {
    for stencil in &mut set.friction {
        stencil.lag = FrictionLag { relaxation: LEAST_RELAXATION, ..FrictionLag::NONE };
    }
}

/// Has the stencils of `set` follow its pairs as they are now. A pair that has let go keeps its stencil, in case it
/// comes back. No bound goes more than the fraction `most_relaxation` of its way.
pub fn update(
    contact: &Contact,
    set: &mut ContactSet,
    displacement: &[f64],
    step: SlidingStep,
    most_relaxation: f64,
) {
    let mut loaded: Vec<FrictionStencil> = Vec::new();
    for (pair, potential) in PairPotential::all(contact, set, displacement) {
        let max_force =
            potential.capped_force(pair) * contact.friction_coefficient(potential.proximity.points);
        if max_force > 0.0 {
            let fresh =
                || FrictionStencil::new(contact, set, (pair.key, &potential.proximity), displacement, step);
            loaded.push(match pair.key.find_in(&set.friction, |stencil| stencil.key) {
                Some(earlier) if earlier.fits(&potential.proximity.closest) => {
                    earlier.relaxed_toward(max_force, most_relaxation)
                }
                Some(earlier) => earlier.relaxed_toward(max_force, most_relaxation).with_geometry_of(fresh()),
                None => FrictionStencil { max_force, ..fresh() },
            });
        }
    }
    let unloaded =
        set.friction.iter().filter(|earlier| earlier.key.find_in(&loaded, |stencil| stencil.key).is_none());
    set.friction = unloaded
        .map(|earlier| earlier.relaxed_toward(0.0, most_relaxation))
        .chain(loaded.iter().copied())
        .collect();
    set.friction.sort_unstable_by_key(|stencil| stencil.key);
}

/// How far the bounds of `set` were from the present μλ at their last update, as a fraction of their sum.
pub fn mismatch(set: &ContactSet) -> f64 {
    let sum = |of: fn(&FrictionStencil) -> f64| set.friction.iter().map(of).sum::<f64>();
    sum(|stencil| stencil.lag.last_change.abs()) / sum(|stencil| stencil.max_force)
}
