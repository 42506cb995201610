//! What the barrier has been through in the solve at hand, which keeps its changes of law from going round in circles.

/// A solve is blocked once CCD has cut so many of its updates to under this fraction.
const BLOCKED_UPDATES: u32 = 4;
const CUT_SHORT: f64 = 0.5;

#[derive(Default)]
pub struct SolveProgress {
    /// The updates that have been cut short, since the barrier was last widened.
    cut_updates: u32,
    /// Its gaps are then small beside d̂ for a while, and are no sign that κ is too low.
    pub has_widened: bool,
    pub has_narrowed: bool,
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

    pub fn record_widening(&mut self) {
        self.cut_updates = 0;
        self.has_widened = true;
    }
}
