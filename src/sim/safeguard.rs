//! Keeping contact from making energy under an implicit scheme.
//!
//! A scheme of higher order takes part of a contact force from before the end of its step, or extrapolates the motion
//! that an impact has just stopped. Either can throw a body off faster than it came. So a step in contact that would
//! gain energy is taken again by backward Euler, which applies the forces at the end of the step alone (Kane et al.
//! 1999) and leaves none of them in a scheme's memory (Deuflhard, Krause and Ertel 2008). Every other step keeps its order.

use super::ledger::StepRecord;
use super::{Simulation, Stop};
use crate::error::SolveFailure;
use crate::integrate::Integrator;
use crate::integrate::schemes::ImplicitEuler;

impl Simulation {
    /// Has `accept` take in the step of `dt` to `next`, which had this `outcome`, or else one that stands in for it.
    pub(super) fn accept_safely(
        &mut self,
        outcome: Result<(), SolveFailure>,
        dt: f64,
        accept: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if !self.is_safeguarded() || (outcome.is_ok() && !self.would_gain(dt)) {
            outcome?;
            return accept(self);
        }
        let (mut stand_in, end) = (ImplicitEuler::Converged, self.next.time);
        self.system.account.clear();
        self.system.own_counts.retaken_steps += 1;
        self.system.step(&mut stand_in, &self.state, &mut self.next, (end, dt))?;
        self.next.memory.clear();
        let end_weight = std::mem::replace(&mut self.ledger.rules.end_weight, stand_in.end_weight());
        let accepted = accept(self);
        self.ledger.rules.end_weight = end_weight;
        accepted
    }

    /// Whether the constraint has acted in this step, under an implicit scheme that is not backward Euler already.
    fn is_safeguarded(&self) -> bool {
        let method = &self.method;
        self.system.constraint.has_acted()
            && method.is_implicit()
            && !(method.ends_on_solved_stage() && method.end_weight() == 1.0)
    }

    fn would_gain(&mut self, dt: f64) -> bool {
        self.system.set_load_factors(&mut self.next);
        let (mut trial, account) = (self.ledger.clone(), std::mem::take(&mut self.system.account));
        let (model, forces) = self.system.final_forces(&self.next, &account);
        // The history is not committed, so what yielding dissipates still counts as stored.
        let (from, to, stored) = (&self.state, &self.next, forces.elastic_energy);
        let is_finite = trial.record(StepRecord { model, from, to, dt, forces, stored, account: &account });
        self.system.account = account;
        !is_finite || trial.has_gained_since(&self.ledger)
    }
}
