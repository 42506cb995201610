//! What contact has been through in the solve at hand, which keeps its changes of law from going round in circles.

/// A solve is blocked once CCD has cut so many of its updates to under this fraction.
const BLOCKED_UPDATES: u32 = 4;
const CUT_SHORT: f64 = 0.5;

/// Coulomb's law need have no solution that lagging can reach: a pair may build up its normal force, slip, and lose it
/// again for ever. So once the bounds of friction have been within this fraction of the true ones for so many updates,
/// each further such update follows them less by this factor.
const SLIGHT_MISMATCH: f64 = 0.01;
const FREE_UPDATES: i32 = 50;
const FREEZING: f64 = 0.8;

#[derive(Default)]
pub struct SolveProgress {
    /// The updates that have been cut short, since the barrier was last widened.
    cut_updates: u32,
    /// Its gaps are then small beside d̂ for a while, and are no sign that κ is too low.
    pub has_widened: bool,
    has_narrowed: bool,
    /// The updates at which friction had only a slight mismatch, and whether the latest was one.
    matched_updates: i32,
    is_matched: bool,
    /// Whether the loads of mid-edge nodes have been switched on or off.
    pub has_switched_loads: bool,
}

impl SolveProgress {
    /// For an update of which this fraction is `feasible`.
    pub fn record_update(&mut self, feasible: f64) {
        self.cut_updates += u32::from(feasible < CUT_SHORT);
    }

    /// Whether a narrow barrier that the solve began with is in its way.
    pub fn is_blocked(&self) -> bool {
        self.cut_updates >= BLOCKED_UPDATES && !self.has_narrowed
    }

    /// See [`mismatch`](super::friction_lag::mismatch).
    pub fn record_mismatch(&mut self, mismatch: f64) {
        self.is_matched = mismatch < SLIGHT_MISMATCH;
        self.matched_updates += i32::from(self.is_matched);
    }

    /// The largest fraction of its way that a bound of friction may go at the next update.
    pub fn most_relaxation(&self) -> f64 {
        if self.is_matched { FREEZING.powi((self.matched_updates - FREE_UPDATES).max(0)) } else { 1.0 }
    }

    /// For when the problem has changed, so that friction has a new solution to find.
    pub fn thaw_friction(&mut self) {
        self.matched_updates = 0;
    }

    pub fn record_narrowing(&mut self) {
        self.has_narrowed = true;
        self.thaw_friction();
    }

    pub fn record_widening(&mut self) {
        self.cut_updates = 0;
        self.has_widened = true;
    }
}
