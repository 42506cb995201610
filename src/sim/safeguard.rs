//! Keeping contact from making energy under an implicit scheme.
//!
//! A scheme of higher order takes part of a contact force from before the end of its step, or extrapolates the motion
//! that an impact has just stopped. Either can throw a body off faster than it came. So a step in contact that would
//! gain energy is taken again by backward Euler, which applies the forces at the end of the step alone (Kane et al.
//! 1999) and leaves none of them in a scheme's memory (Deuflhard, Krause and Ertel 2008). Every other step keeps its order.

use super::ledger::StepRecord;
use super::{Ledger, Simulation, Stop};
use crate::error::SolveFailure;
use crate::integrate::Integrator;
use crate::integrate::schemes::ImplicitEuler;
use crate::model::Side;

impl Simulation {
    /// Has `accept` take in the step of `dt` to `next`, which had this `outcome`, or else one that stands in for it.
    pub(super) fn accept_safely(
        &mut self,
        outcome: Result<(), SolveFailure>,
        dt: f64,
        accept: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let is_retaken = self.is_safeguarded()
            && (outcome.is_err() || self.trial_ledger(dt).is_none_or(|trial| self.has_gained(&trial)));
        if is_retaken {
            self.retake(dt)?
        } else {
            outcome?
        }
        self.accept_as(is_retaken, accept)
    }

    /// Whether the step to `next`, which leaves the ledger as `trial`, has made energy. The error in the work of a blow does not
    /// count, since backward Euler would miss half of its impulse.
    pub(super) fn has_gained(&self, trial: &Ledger) -> bool {
        let factors = |time, side| self.model().loads.factors(time, side);
        let ends = factors(self.state.time, Side::After).zip(factors(self.next.time, Side::Before));
        let changes = ends.map(|(first, last)| (last - first).abs() / first.abs().max(last.abs()));
        trial.has_gained_since(&self.ledger, changes.fold(0.0, f64::max))
    }

    /// Takes the step of `dt` to `next` again, by backward Euler.
    pub(super) fn retake(&mut self, dt: f64) -> Result<(), SolveFailure> {
        let end = self.next.time;
        self.system.account.clear();
        self.system.step(&mut ImplicitEuler::Converged, &self.state, &mut self.next, (end, dt))?;
        self.next.memory.clear();
        Ok(())
    }

    /// Does some `work` with the ledger's rules for the step at hand, which `is_retaken` or not.
    pub(super) fn with_rules<T>(&mut self, is_retaken: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = self.ledger.rules.end_weight;
        if is_retaken {
            self.ledger.rules.end_weight = ImplicitEuler::Converged.end_weight();
        }
        let result = work(self);
        self.ledger.rules.end_weight = own;
        result
    }

    /// Has `accept` take in the step at hand, which `is_retaken` or not.
    pub(super) fn accept_as(
        &mut self,
        is_retaken: bool,
        accept: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.system.own_counts.retaken_steps += u64::from(is_retaken);
        self.with_rules(is_retaken, accept)
    }

    /// Whether the constraint has acted in this step, under an implicit scheme that is not backward Euler already.
    fn is_safeguarded(&self) -> bool {
        let method = &self.method;
        self.system.constraint.has_acted()
            && method.is_implicit()
            && !(method.ends_on_solved_stage() && method.end_weight() == 1.0)
    }

    /// The ledger as the step of `dt` to `next` would leave it, if that is finite.
    pub(super) fn trial_ledger(&mut self, dt: f64) -> Option<Ledger> {
        self.system.set_load_factors(&mut self.next);
        let (mut trial, account) = (self.ledger.clone(), std::mem::take(&mut self.system.account));
        let (model, forces) = self.system.final_forces(&self.next, &account);
        // The history is not committed, so what yielding dissipates still counts as stored.
        let (from, to, stored) = (&self.state, &self.next, forces.elastic_energy);
        let is_finite = trial.record(StepRecord { model, from, to, dt, forces, stored, account: &account });
        self.system.account = account;
        is_finite.then_some(trial)
    }
}
