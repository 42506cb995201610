//! Dividing a step where its solve fails, or where the ledger shows that the scheme itself gains or loses energy.

mod energy_error;
mod record;
mod rigid_motion;
mod verdict;

pub use record::{DivisionCause, DivisionRecord};

use super::events::SLIVER;
use super::ledger::MomentumBalance;
use super::{Simulation, Stop};
use crate::integrate::{Bisection, FINEST_LEVEL, StepPart};
use verdict::{KeptPart, TrialPart, Verdict};

/// A part between two keys may be divided into so many, however short it is.
const LEAST_TICKS: u32 = 8;

impl Simulation {
    /// Takes `part`, of a step that is `dt` long, in as many halves and quarters as it needs. Returns how many it took.
    pub(super) fn take_subdivided(
        &mut self,
        part: &StepPart,
        dt: f64,
        balance: &mut Option<MomentumBalance>,
    ) -> Result<u64, Stop> {
        // Lengths count in ticks, which are no longer than those of the finest level.
        let most = 1 << FINEST_LEVEL;
        let ticks =
            ((f64::from(most) * part.length / dt).ceil() as u32).next_power_of_two().clamp(LEAST_TICKS, most);
        let (start, mut reached, mut taken) = (part.start.departure, 0, 0);
        loop {
            let span = self.subdivision.bisection.span().min(ticks);
            let fraction = |count: u32| f64::from(count) / f64::from(ticks);
            let is_last = reached + span == ticks;
            let end = if is_last { part.end } else { start + (part.end - start) * fraction(reached + span) };
            let attempt = TrialPart { end, length: part.length * fraction(span), dt, is_divisible: span > 1 };
            match self.attempt(attempt)? {
                Verdict::Divide { cause, excess } => {
                    self.reject(span, cause, excess);
                    continue;
                }
                Verdict::Keep(kept) => {
                    self.keep(&kept, attempt.length, balance)?;
                    (reached, taken) = (reached + span, taken + 1);
                    self.subdivision.bisection.accept(kept.is_calm, is_last || reached % (2 * span) == 0);
                }
            }
            if is_last {
                return Ok(taken);
            }
            self.look_back();
            self.cross_events(end, SLIVER * attempt.length)?;
        }
    }

    /// Accepts the adaptive step in contact of `dt` that leads to `next`, or takes it again in parts. No estimate of its error sees what
    /// an impact loses. `jump` is from [`Self::ready_constraint`]. Returns the number of parts.
    pub(super) fn accept_or_subdivide(
        &mut self,
        dt: f64,
        jump: f64,
        balance: &mut Option<MomentumBalance>,
    ) -> Result<u64, Stop> {
        let end = self.next.time;
        match self.judge(Ok(()), jump, TrialPart { end, length: dt, dt, is_divisible: true })? {
            Verdict::Keep(kept) => self.keep(&kept, dt, balance).map(|()| 1),
            Verdict::Divide { cause, excess } => {
                self.reject(1 << FINEST_LEVEL, cause, excess);
                let taken = self.take_subdivided(&StepPart::whole(self.state.time, end, dt), dt, balance);
                self.subdivision.bisection = Bisection::default();
                taken
            }
        }
    }

    fn reject(&mut self, span: u32, cause: DivisionCause, excess: f64) {
        self.system.own_counts.rejected_steps += 1;
        self.subdivision.bisection.reject(span, excess);
        self.subdivision.cause = cause;
    }

    fn keep(
        &mut self,
        kept: &KeptPart,
        length: f64,
        balance: &mut Option<MomentumBalance>,
    ) -> Result<(), Stop> {
        self.accept_as(kept.is_retaken, |run| run.accept_in_balance(length, balance))?;
        if kept.is_jolted {
            self.state.memory.clear();
        }
        self.subdivision.internal_energy = kept.internal_energy;
        self.subdivision.ringing_loss += kept.ringing_loss;
        self.subdivision.unresolved_loss += kept.unresolved_loss;
        Ok(())
    }

    /// Counts the step that has just been taken in so many `parts`, of which keys alone would have made `planned`.
    pub(super) fn count_division(&mut self, parts: u64, planned: u64) {
        if parts > planned {
            self.system.own_counts.divided_steps += 1;
            self.system.own_counts.parts += parts;
            self.subdivision.record(self.state.time);
        }
    }
}
