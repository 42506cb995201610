//! Reactions that swing back and forth at every step, as a vibration does that the scheme neither resolves nor damps.

use super::Simulation;
use crate::math::Vec3;
use crate::model::Side;

/// A force that turns back at this many steps in a row is ringing.
const LEAST_REVERSALS: u32 = 6;

/// Kinks of the pins explain a swing of up to this many times the force that gives all the mass their change of velocity.
const KINK_SWING: f64 = 4.0;

/// What is known so far of one pin's force, in N.
#[derive(Clone, Copy, Default)]
pub struct Ringing {
    /// Its latest value, and its latest change.
    pub force: Vec3,
    pub change: Vec3,
    /// The steps in a row at which it has turned back.
    pub reversals: u32,
    /// The largest amplitude at which it has rung, and its own largest size.
    pub amplitude: f64,
    pub peak: f64,
}

impl Ringing {
    /// A change of up to `explained` is no sign of ringing.
    fn record(&mut self, force: Vec3, explained: f64) {
        let change = force - self.force;
        let is_reversal = change.dot(&self.change) < 0.0 && change.norm() > explained;
        self.reversals = if is_reversal { self.reversals.saturating_add(1) } else { 0 };
        if self.reversals >= LEAST_REVERSALS {
            self.amplitude = self.amplitude.max(0.5 * change.norm().min(self.change.norm()));
        }
        self.peak = self.peak.max(force.norm());
        self.force = force;
        self.change = change;
    }
}

impl Simulation {
    /// Looks at the reactions of the latest step. Only an implicit one can be too long for a vibration and stay stable.
    pub(super) fn watch_ringing(&mut self) {
        if !self.method.is_implicit() {
            return;
        }
        let (model, end) = (&self.system.model, self.state.time);
        let mut explained = 0.0;
        if self.has_kink(end - self.dt, end) {
            let changes = model.pins.iter().map(|pin| {
                let velocity = |time| pin.motion.pose(time, Side::Before).carry(pin.center).1;
                (velocity(end) - velocity(end - self.dt)).norm()
            });
            explained = KINK_SWING * model.mass.total() * changes.fold(0.0, f64::max) / self.dt;
        }
        self.ringing.resize(model.pins.len(), Ringing::default());
        for (ringing, force) in self.ringing.iter_mut().zip(self.ledger.reactions.totals(model)) {
            ringing.record(force, explained);
        }
    }
}
