//! Why a run stops early, and the rule by which it has diverged.

use super::Ledger;
use crate::error::SolveFailure;
use crate::scene::Scene;

/// A run has diverged once it has gained this multiple of the energy supplied to it.
pub const DIVERGED_GAIN: f64 = 100.0;

/// Why a simulation cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The step has no finite result. The state is that before it.
    #[error("the run diverged: the step has no finite result")]
    NotFinite,
    /// The run has gained a hundred times the energy that was supplied to it. The state is that after the step.
    #[error("the run diverged: it gained far more energy than was supplied to it")]
    Gained,
    /// The step's equations were not solved. The state is that before it.
    #[error("the step did not converge: {0}")]
    NotConverged(SolveFailure),
}

impl From<SolveFailure> for Stop {
    fn from(failure: SolveFailure) -> Self {
        if failure == SolveFailure::NotFinite { Self::NotFinite } else { Self::NotConverged(failure) }
    }
}

/// The most energy that a run may gain, as a multiple of the energy supplied to it.
#[derive(Clone, Copy)]
pub struct GainLimit {
    max_gain: f64,
    /// Whether the energy of bodies that settle into contact counts as supplied.
    allows_settling: bool,
}

impl GainLimit {
    pub const DIVERGED: Self = Self { max_gain: DIVERGED_GAIN, allows_settling: true };
    pub const NONE: Self = Self { max_gain: f64::INFINITY, allows_settling: true };

    /// The limit of a single run. A series of equilibria has none.
    pub fn of(scene: &Scene) -> Self {
        if scene.is_static { Self::NONE } else { Self::DIVERGED }
    }

    /// With no allowance for settling, which would hide the chatter of unstable contact.
    pub fn strict(max_gain: f64) -> Self {
        Self { max_gain, allows_settling: false }
    }

    pub(super) fn is_exceeded(self, ledger: &Ledger) -> bool {
        let gain = if self.allows_settling { ledger.gain() } else { ledger.strict_gain() };
        gain > self.max_gain
    }
}
