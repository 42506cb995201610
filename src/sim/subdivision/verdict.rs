//! Trying one part of a step, and judging it by the energy ledger.

use super::DivisionCause;
use super::energy_error::{EnergyError, TOLERANCE_IN_CONTACT};
use super::rigid_motion::loss_to_turning;
use crate::error::SolveFailure;
use crate::model::State;
use crate::sim::{Simulation, Stop};
use std::f64::consts::TAU;

/// A part is calm below this fraction of its tolerance: in smooth motion, and in contact, whose errors grow more slowly.
const CALM: f64 = 0.05;
const CALM_IN_CONTACT: f64 = 0.1;

/// No part takes an element from within its strength, or an edge from within its `tear`, past this multiple of it.
const MOST_OVERLOAD: f64 = 1.05;

#[derive(Clone, Copy)]
pub struct TrialPart {
    /// In s: when the part ends, its length, and that of the step.
    pub end: f64,
    pub length: f64,
    pub dt: f64,
    pub is_divisible: bool,
}

pub enum Verdict {
    /// Its error was `excess` times the tolerance.
    Divide {
        cause: DivisionCause,
        excess: f64,
    },
    Keep(KeptPart),
}

#[derive(Default)]
pub struct KeptPart {
    /// Whether backward Euler took it.
    pub is_retaken: bool,
    /// Whether it holds an impact that it does not resolve, so that its last acceleration is no guide to the next part.
    pub is_jolted: bool,
    /// Whether a part of twice the length would likely pass.
    pub is_calm: bool,
    /// As in [`super::DivisionRecord`].
    pub ringing_loss: f64,
    pub unresolved_loss: f64,
    pub internal_energy: f64,
}

impl Simulation {
    /// Sets `next` to the end of a part. It fails only if the part can be divided no further.
    pub(super) fn attempt(&mut self, attempt: TrialPart) -> Result<Verdict, Stop> {
        let jump = self.ready_constraint();
        self.system.account.clear();
        let outcome =
            self.system.step(&mut *self.method, &self.state, &mut self.next, (attempt.end, attempt.length));
        self.judge(outcome, jump, attempt)
    }

    /// The same where a part has been tried already, with this `outcome`, after this `jump` of the constraint's energy.
    pub(super) fn judge(
        &mut self,
        outcome: Result<(), SolveFailure>,
        jump: f64,
        attempt: TrialPart,
    ) -> Result<Verdict, Stop> {
        let mut error = outcome.and_then(|()| self.energy_error(attempt.length, jump));
        if self.system.constraint.impact_energy() > TOLERANCE_IN_CONTACT * self.ledger.energy_in_play() {
            self.subdivision.impact_until = self.subdivision.impact_until.max(attempt.end + attempt.dt);
        }
        if let Ok(error) = &error
            && self.is_ringing(error, attempt)
        {
            let kept = KeptPart {
                is_calm: true,
                ringing_loss: error.loss(),
                internal_energy: error.internal_energy,
                ..KeptPart::default()
            };
            return Ok(self.unless_cracking(kept, attempt));
        }
        if let Some(verdict) = self.rejection(&error, attempt) {
            return Ok(verdict);
        }
        let is_retaken = error.as_ref().ok().is_none_or(|error| error.has_gained);
        if is_retaken {
            let mut outcome = self.retake(attempt.length);
            if outcome.is_err() && !attempt.is_divisible {
                // The energy that a stiffer constraint adds is a lesser harm than a run that stops.
                self.system.constraint.limit_stiffening(f64::INFINITY);
                outcome = self.retake(attempt.length);
            }
            error =
                outcome.and_then(|()| self.with_rules(true, |run| run.energy_error(attempt.length, jump)));
            if let Some(verdict) = self.rejection(&error, attempt) {
                return Ok(verdict);
            }
        }
        let error = error?;
        let (is_unresolved, has_acted) = (error.excess() > 1.0, self.system.constraint.has_acted());
        let kept = KeptPart {
            is_retaken,
            is_jolted: is_unresolved && has_acted,
            is_calm: error.excess() < if has_acted { CALM_IN_CONTACT } else { CALM },
            ringing_loss: 0.0,
            unresolved_loss: if is_unresolved { error.loss() } else { 0.0 },
            internal_energy: error.internal_energy,
        };
        Ok(self.unless_cracking(kept, attempt))
    }

    fn rejection(&self, error: &Result<EnergyError, SolveFailure>, attempt: TrialPart) -> Option<Verdict> {
        let (cause, excess) = match error {
            _ if !attempt.is_divisible => return None,
            Err(_) => (DivisionCause::Failure, f64::INFINITY),
            Ok(error) if error.excess() <= 1.0 => return None,
            Ok(error) if self.system.constraint.has_acted() => (DivisionCause::Contact, error.excess()),
            Ok(error) if error.has_flowed => (DivisionCause::Flow, error.excess()),
            Ok(error) => (DivisionCause::Motion, error.excess()),
        };
        Some(Verdict::Divide { cause, excess })
    }

    /// Cracks grow only between parts, so a part must not pass far beyond the load that starts one.
    fn unless_cracking(&self, kept: KeptPart, attempt: TrialPart) -> Verdict {
        let ends = [&self.state, &self.next].map(State::kinematics);
        if attempt.is_divisible && self.scene().bodies.is_newly_past(ends[0], ends[1], MOST_OVERLOAD) {
            return Verdict::Divide { cause: DivisionCause::Crack, excess: MOST_OVERLOAD };
        }
        Verdict::Keep(kept)
    }

    /// Whether the part has lost too much energy, but from a vibration whose period is under a step. An impact
    /// is never that, since it leaves a motion that the rows show. Nor is a spin, however fast.
    fn is_ringing(&mut self, error: &EnergyError, attempt: TrialPart) -> bool {
        error.change < -error.tolerance
            && !error.has_flowed
            && !(self.system.constraint.has_acted() && self.state.time < self.subdivision.impact_until)
            && self.method.unresolved_frequency(&mut self.system, &self.state, &self.next) * attempt.dt > TAU
            && loss_to_turning(self.model(), &self.state, attempt.length) < 0.5 * -error.change
    }
}
