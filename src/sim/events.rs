//! What happens in an instant between two steps: a pin lets go, a load jumps, or the contact law adapts.

use super::Simulation;
use crate::contact;
use crate::error::SolveFailure;
use crate::integrate::System;
use crate::model::Side;
use std::sync::Arc;

/// A pin that lets go within this fraction of a step after its start does so at the start.
pub(super) const SLIVER: f64 = 1e-9;

/// A load factor that changes by this fraction of itself in an instant has jumped.
const JUMP: f64 = 1e-6;

impl Simulation {
    /// Lets go of the pins that are due within `slack`. That, or a jump of a load, makes earlier steps a poor guide.
    ///
    /// The last step ended at `arrival`, which is the state's time or a hair before it.
    pub(super) fn cross_events(&mut self, arrival: f64, slack: f64) -> Result<(), SolveFailure> {
        let (model, time) = (&self.system.model, self.state.time);
        let is_jump = |(after, before): (f64, f64)| {
            (after - before).abs() > JUMP * after.abs().max(before.abs()).max(JUMP)
        };
        let has_jumped = model
            .loads
            .factors(time, Side::After)
            .zip(model.loads.factors(arrival, Side::Before))
            .any(is_jump);
        let has_let_go = model.release_time() <= time + slack;
        if has_let_go {
            self.release_pins_before((time + slack).next_up())?;
        }
        let dt = self.dt / f64::from(1 << self.subdivision.bisection.level);
        let spare = self.ledger.spare_energy().min(self.energy_for_stiffening());
        if self.system.constraint.adapt(&mut self.state, dt, spare) {
            self.record_jump();
        }
        // Just after a kink, the viscous forces beside a pin last for a tiny part of the step.
        if self.method.info().divides_steps
            && self.model().is_viscous
            && self.has_keyed_kink(arrival, time + slack)
        {
            self.forget_earlier_steps();
        }
        if has_jumped || has_let_go {
            self.restart();
            self.system.step_end = f64::INFINITY;
            self.record_jump();
        }
        Ok(())
    }

    /// The forces have broken off, so the next step has no guide in earlier ones.
    pub(super) fn restart(&mut self) {
        self.forget_earlier_steps();
        self.system.restart_at = Some(self.state.time);
    }

    pub(super) fn release_pins_before(&mut self, time: f64) -> Result<(), SolveFailure> {
        self.replace_system(time);
        self.release_clamps();
        // Pinned nodes may touch an obstacle or each other, which the barrier does not allow of free ones.
        contact::separate_released(&self.system.model, &mut self.state)
    }

    /// The energy of the bend between a clamp and the first element has no unknowns left to hold it, and counts as dissipated.
    fn release_clamps(&mut self) {
        let released = self.system.model.released_directors(&self.state.displacement);
        if released.is_empty() {
            return;
        }
        let stored = self.system.evaluated(&self.state).1.elastic_energy;
        for body in &self.scene().bodies.clone() {
            body.unclamp(&|block| released.binary_search(&block).is_ok(), &mut self.state);
        }
        self.system.model.collapse_released_directors(&mut self.state);
        let lost = stored - self.system.evaluated(&self.state).1.elastic_energy;
        self.ledger.energies.elastic -= lost;
        self.ledger.energies.dissipated += lost;
    }

    /// Finds the contact pairs of the state afresh.
    pub(super) fn find_contacts(&mut self) {
        contact::find_contacts(&self.system.model, self.method.info().projects_contact, &mut self.state);
    }

    pub(super) fn forget_earlier_steps(&mut self) {
        if !self.method.info().keeps_memory {
            self.state.memory.clear();
        }
    }

    /// Moves on to the scene's model without the pins that let go before `time`, and with any external load.
    pub(super) fn replace_system(&mut self, time: f64) {
        let model = self.scene().model.released_before(time);
        let model = match &self.external_load {
            Some(load) => Arc::new(model.with_load(load.clone())),
            None => model,
        };
        let mut system = System::new(&model, &self.settings, false);
        system.own_counts = self.system.counts();
        system.log = self.system.log.take();
        system.tape = self.system.tape.take();
        system.step_end = self.system.step_end;
        self.system = system;
        self.prepare_system();
    }

    /// Tells the ledger that the forces have changed in an instant.
    pub(super) fn record_jump(&mut self) {
        let (model, forces) = self.system.evaluated(&self.state);
        self.ledger.record_jump(model, forces);
    }
}
