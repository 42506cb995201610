//! Steps in which a pin changes its velocity in an instant, whose reactions come from a [`MomentumBalance`].

use super::ledger::MomentumBalance;
use super::{Simulation, Stop};
use crate::integrate::CornerOf;
use crate::math::Vec3;
use crate::model::{Motion, Pin, Side};
use std::sync::Arc;

/// The steps for which a multistep scheme goes on answering a kink. Generalized-α, at its default, then has 2% of it left.
const MULTISTEP_ECHO: f64 = 32.0;

/// A formula's velocity jumps if this fraction of its change over half a step is left after `BISECTIONS` more halvings.
const JUMP_FRACTION: f64 = 0.25;
const BISECTIONS: usize = 12;

impl Simulation {
    /// Whether any pin has a kink at or after `start`, and before `end`.
    pub(super) fn has_kink(&self, start: f64, end: f64) -> bool {
        self.has_keyed_kink(start, end)
            || self.model().pins.iter().any(|pin| has_kink_in_formula(pin, start, end))
    }

    pub(super) fn has_keyed_kink(&self, start: f64, end: f64) -> bool {
        let is_moving = |index: usize| self.model().pins.get(index).is_some_and(|pin| !pin.motion.is_still());
        let mut corners = self.stepper.corners.between(start, end).iter().rev();
        corners.any(|corner| matches!(corner.of, CornerOf::Motion(index) if is_moving(index)))
    }

    /// A balance for the step from `start` to `end`, unless the forces at its end are its reactions.
    pub(super) fn begin_balance(&self, start: f64, end: f64, is_divided: bool) -> Option<MomentumBalance> {
        let pins = &self.model().pins;
        let is_needed = if pins.iter().all(|pin| pin.motion.is_still()) {
            false
        } else if !self.method.is_implicit() {
            is_divided && self.has_keyed_kink(start, end)
        } else if self.method.end_weight() == 1.0 {
            // Backward Euler's last forces are its mean ones. But its velocities lag by half a part, which uneven parts
            // turn into a false acceleration.
            let has_formula = pins.iter().any(|pin| matches!(pin.motion, Motion::Formulas(_)));
            is_divided && (has_formula || self.has_keyed_kink(start, end))
        } else {
            let is_multistep = self.state.memory.len() > 1;
            self.has_kink(start, end)
                || (is_multistep && self.has_keyed_kink(start - MULTISTEP_ECHO * (end - start), start))
        };
        is_needed.then(|| MomentumBalance::open(&self.system.model, &self.state))
    }

    /// Accepts a part of a step, which is `dt` long, and enters its forces in any `balance`.
    pub(super) fn accept_in_balance(
        &mut self,
        dt: f64,
        balance: &mut Option<MomentumBalance>,
    ) -> Result<(), Stop> {
        let Some(balance) = balance else { return self.accept(dt) };
        // A crack, or a pin that lets go, leaves other pieces. The mean is then over the rest of the step.
        if !Arc::ptr_eq(&balance.model, &self.system.model) {
            *balance = MomentumBalance::open(&self.system.model, &self.state);
        }
        let end_weight = self.ledger.rules.end_weight;
        balance.add_forces(&self.state, &self.ledger.quadrature.earlier, dt * (1.0 - end_weight));
        self.accept(dt)?;
        balance.add_forces(&self.state, &self.ledger.quadrature.earlier, dt * end_weight);
        balance.add_impulses(&self.state, &self.system.account.impulses.on_nodes);
        Ok(())
    }

    pub(super) fn close_balance(&mut self, balance: Option<MomentumBalance>, is_divided: bool) {
        let Some(balance) = balance else { return };
        if is_divided {
            balance.spread_inertia(&self.next, &self.state, &mut self.ledger.reactions);
        }
        // An explicit step resolves the wave that a kink sends out, so its forces hold at their own time.
        if self.method.is_implicit() {
            balance.correct(&self.state, &mut self.ledger.reactions);
        }
    }
}

/// The velocity, just before `time`, of a point that `pin` carries off its centre, so that it shows turns too.
pub(super) fn velocity_off_center(pin: &Pin, time: f64) -> Vec3 {
    pin.motion.pose(time, Side::Before).carry(pin.center.add_scalar(1.0)).1
}

/// Halves the interval towards the larger change of velocity. A smooth change shrinks with it, and a jump does not.
fn has_kink_in_formula(pin: &Pin, start: f64, end: f64) -> bool {
    if !matches!(pin.motion, Motion::Formulas(_)) {
        return false;
    }
    let at = |time: f64| (time, velocity_off_center(pin, time));
    let (mut early, mut late, mut first_change) = (at(start), at(end), None);
    (0..=BISECTIONS).all(|_| {
        let middle = at(0.5 * (early.0 + late.0));
        if (middle.1 - early.1).norm() > (late.1 - middle.1).norm() {
            late = middle;
        } else {
            early = middle;
        }
        let change = (late.1 - early.1).norm();
        change > (JUMP_FRACTION * *first_change.get_or_insert(change)).max(1e-9 * late.1.norm())
    })
}
