//! Trying one part of a step, and judging it by the energy ledger.

use super::DivisionCause;
use crate::error::SolveFailure;
use crate::math::{Vec3, at_node};
use crate::model::{Model, State};
use crate::sim::{Ledger, Simulation, Stop};
use nalgebra::Matrix3;
use std::f64::consts::TAU;

/// A part may gain or lose this fraction of the energy in play. TR-BDF2 loses that of a vibration at 15 steps a period.
const TOLERANCE: f64 = 2.5e-4;

/// The same in contact. An impact sets off vibrations of every period, and parts in contact are dear.
const TOLERANCE_IN_CONTACT: f64 = 2e-3;

/// It may also miss this fraction of the energy that it brings into play. A motion that starts from nothing has no scale
/// yet, and its first steps lose about as much at any length.
const TOLERANCE_OF_RISE: f64 = 0.03;

/// A part is calm below this fraction of its tolerance: in smooth motion, and in contact, whose errors grow more slowly.
const CALM: f64 = 0.05;
const CALM_IN_CONTACT: f64 = 0.1;

/// No part takes an element from within its strength, or an edge from within its `tear`, past this multiple of it.
const MOST_OVERLOAD: f64 = 1.05;

/// Gives a straight chain of particles some inertia about its own line.
const RIDGE: f64 = 1e-12;

#[derive(Clone, Copy)]
pub struct Attempt {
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
    /// As in [`super::Subdivision`].
    pub ringing_loss: f64,
    pub unresolved_loss: f64,
}

/// What the ledger makes of a part, in J.
struct EnergyError {
    /// Added by the scheme; negative where it damps.
    change: f64,
    tolerance: f64,
    /// Whether it has made energy. In free motion that is only so once the run has more than it was given, since a part
    /// may give back what the one before it took.
    has_gained: bool,
    /// Whether a body has yielded.
    has_flowed: bool,
}

impl EnergyError {
    fn excess(&self) -> f64 {
        if self.change == 0.0 { 0.0 } else { self.change.abs() / self.tolerance }
    }
}

impl Simulation {
    /// Sets `next` to the end of a part. It fails only if the part can be divided no further.
    pub(super) fn attempt(&mut self, attempt: Attempt) -> Result<Verdict, Stop> {
        let jump = self.jump_of_constraint();
        self.system.account.clear();
        let outcome =
            self.system.step(&mut *self.method, &self.state, &mut self.next, (attempt.end, attempt.length));
        let mut error = outcome.and_then(|()| self.energy_error(attempt.length, jump));
        if self.system.constraint.impact_energy() > TOLERANCE_IN_CONTACT * self.ledger.energy_in_play() {
            self.subdivision.impact_until = self.subdivision.impact_until.max(attempt.end + attempt.dt);
        }
        if let Ok(error) = &error
            && self.is_ringing(error, attempt)
        {
            let kept = KeptPart { is_calm: true, ringing_loss: -error.change, ..KeptPart::default() };
            return Ok(self.unless_cracking(kept, attempt));
        }
        if let Some(verdict) = self.rejection(&error, attempt) {
            return Ok(verdict);
        }
        let is_retaken = error.as_ref().ok().is_none_or(|error| error.has_gained);
        if is_retaken {
            let outcome = self.retake(attempt.length);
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
            unresolved_loss: if is_unresolved { -error.change } else { 0.0 },
        };
        Ok(self.unless_cracking(kept, attempt))
    }

    fn rejection(&self, error: &Result<EnergyError, SolveFailure>, attempt: Attempt) -> Option<Verdict> {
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
    fn unless_cracking(&self, kept: KeptPart, attempt: Attempt) -> Verdict {
        let ends = [&self.state, &self.next].map(State::kinematics);
        if attempt.is_divisible && self.scene().bodies.is_newly_past(ends[0], ends[1], MOST_OVERLOAD) {
            return Verdict::Divide { cause: DivisionCause::Crack, excess: MOST_OVERLOAD };
        }
        Verdict::Keep(kept)
    }

    /// In J: what the constraint's law has added to its energy since the last part. No shorter part would lessen that.
    fn jump_of_constraint(&mut self) -> f64 {
        if self.state.active_set.is_empty() {
            return 0.0;
        }
        self.system.evaluated(&self.state).1.constraint_energy - self.ledger.energies.contact
    }

    fn energy_error(&mut self, length: f64, jump: f64) -> Result<EnergyError, SolveFailure> {
        let trial = self.trial_ledger(length).ok_or(SolveFailure::NotFinite)?;
        let [before, after] = [&self.ledger, &trial].map(Ledger::energy_in_play);
        let change = trial.numerical_change() - self.ledger.numerical_change() - jump;
        let has_acted = self.system.constraint.has_acted();
        let fraction = if has_acted { TOLERANCE_IN_CONTACT } else { TOLERANCE };
        let tolerance = fraction * after + TOLERANCE_OF_RISE * (after - before);
        let has_flowed = change.abs() > tolerance && self.model().has_history() && {
            let mut committed = self.next.clone();
            self.model().commit(&mut committed) > 0.0
        };
        let has_gained = if has_acted {
            trial.has_gained_since(&self.ledger)
        } else {
            change > tolerance && trial.spare_energy() < 0.0
        };
        Ok(EnergyError { change, tolerance, has_gained, has_flowed })
    }

    /// Whether the part has lost too much energy, but from a vibration whose period is under a step. An impact
    /// is never that, since it leaves a motion that the rows show. Nor is a spin, however fast.
    fn is_ringing(&mut self, error: &EnergyError, attempt: Attempt) -> bool {
        error.change < -error.tolerance
            && !error.has_flowed
            && !(self.system.constraint.has_acted() && self.state.time < self.subdivision.impact_until)
            && self.method.unresolved_frequency(&mut self.system, &self.state, &self.next) * attempt.dt > TAU
            && loss_to_turning(self.model(), &self.state, attempt.length) < 0.5 * -error.change
    }
}

/// In J: a bound on what the pieces lose by turning for `length`. It is Σ T min(θ², 1), for a piece whose kinetic energy is
/// T and whose rigid rotation would be θ.
fn loss_to_turning(model: &Model, state: &State, length: f64) -> f64 {
    let of_piece = |nodes: &Vec<u32>| {
        let particles = || {
            nodes.iter().map(|&node| node as usize).map(|node| {
                let position = model.nodes.rest[node] + at_node(&state.displacement, node);
                (model.mass.lumped()[3 * node], position, at_node(&state.velocity, node))
            })
        };
        let total: f64 = particles().map(|(mass, ..)| mass).sum();
        let center = particles().map(|(mass, position, _)| position * mass).sum::<Vec3>() / total;
        let (mut inertia, mut momentum, mut kinetic) = (Matrix3::zeros(), Vec3::zeros(), 0.0);
        for (mass, position, velocity) in particles() {
            let arm = position - center;
            inertia +=
                (Matrix3::identity() * (1.0 + RIDGE) * arm.norm_squared() - arm * arm.transpose()) * mass;
            momentum += arm.cross(&velocity) * mass;
            kinetic += 0.5 * mass * velocity.norm_squared();
        }
        let spin = inertia.cholesky().map_or(0.0, |inertia| inertia.solve(&momentum).norm());
        kinetic * (spin * length).powi(2).min(1.0)
    };
    model.components().iter().map(of_piece).sum()
}
