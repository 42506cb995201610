//! A fixed step, taken in the parts that land on the corners of its ramps and motions.

use super::events::SLIVER;
use super::kinks::velocity_off_center;
use super::ledger::MomentumBalance;
use super::{Simulation, Stop};
use crate::contact::{Contact, ContactSet};
use crate::integrate::{Division, DivisionRule, Schedule, StepPart};
use crate::model::{Motion, Pin};

/// A last step that differs from the others by over this fraction is uneven.
const UNEVEN: f64 = 0.01;

impl Simulation {
    /// Takes the next step of `schedule`, and returns its length.
    pub(super) fn take_fixed_step(&mut self, schedule: Schedule) -> Result<f64, Stop> {
        let (start, (end, dt)) = (schedule.step(self.steps).0, schedule.step(self.steps + 1));
        let mut parts = self.division(schedule).parts(start, end, dt);
        let is_halved = parts.len() == 1 && self.needs_halves(schedule, &parts[0]);
        if is_halved {
            parts = parts[0].halves().into();
        }
        // It may have stopped after some of its parts, and now be tried again.
        if self.state.time != start {
            let taken = parts.partition_point(|part| part.end <= self.state.time);
            parts.drain(..taken.min(parts.len() - 1));
            if self.method.info().divides_steps && parts[0].start.departure < self.state.time {
                parts[0] = StepPart::whole(self.state.time, parts[0].end, parts[0].end - self.state.time);
            }
        }
        let is_divided = parts.len() > 1 && !is_halved;
        let mut balance = self.begin_balance(parts[0].start.arrival, parts[parts.len() - 1].end, is_divided);
        let (mut before, mut count) = (self.state.time, 0);
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                self.look_back();
                before = self.state.time;
            }
            let taken =
                self.begin_part(schedule, part).and_then(|()| self.take_part(schedule, part, &mut balance));
            if self.system.held_loads.take().is_some() {
                self.follow_loads();
            }
            if taken.is_err() && self.state.time == part.start.departure {
                self.retime(before);
            }
            count += taken?;
        }
        self.close_balance(balance, count > 1 && !is_halved);
        self.retime(end);
        self.count_division(count, parts.len() as u64);
        Ok(dt)
    }

    /// Returns the number of pieces in which it took `part`.
    fn take_part(
        &mut self,
        schedule: Schedule,
        part: &StepPart,
        balance: &mut Option<MomentumBalance>,
    ) -> Result<u64, Stop> {
        if self.method.info().divides_steps {
            return self.take_subdivided(part, schedule.dt, balance);
        }
        self.system.account.clear();
        let outcome =
            self.system.step(&mut *self.method, &self.state, &mut self.next, (part.end, part.length));
        self.accept_safely(outcome, part.length, |run| run.accept_in_balance(part.length, balance))?;
        Ok(1)
    }

    /// Backward Euler's velocities lag by half a step. So a last step h′ after steps of h gives a body that follows a
    /// formula (h + h′) / 2h′ times its acceleration. The second of two halves follows one of its own length.
    fn needs_halves(&self, schedule: Schedule, part: &StepPart) -> bool {
        let accelerates = |pin: &Pin| {
            let velocity = |time| velocity_off_center(pin, time);
            matches!(pin.motion, Motion::Formulas(_)) && velocity(part.start.arrival) != velocity(part.end)
        };
        self.steps > 0
            && self.steps + 1 == schedule.steps
            && (schedule.step(schedule.steps).1 / schedule.dt - 1.0).abs() > UNEVEN
            && self.method.is_implicit()
            && self.method.end_weight() == 1.0
            && part.held_loads.is_none()
            && !self.has_kink(part.start.arrival, part.end)
            && self.model().pins.iter().any(accelerates)
    }

    fn division(&self, schedule: Schedule) -> Division<'_> {
        let (method, info) = (&self.method, self.method.info());
        let rule = if info.no_adaptive_steps.is_some() {
            DivisionRule::EvenSteps { substeps: info.substeps() }
        } else {
            DivisionRule::Corners { is_implicit: method.is_implicit(), is_first_order: method.order() < 2 }
        };
        let is_uneven = self.stepper.detour.map_or(self.stepper.is_uneven, |detour| detour.is_uneven);
        Division {
            model: &self.whole.model,
            corners: &self.stepper.corners,
            rule,
            dt: schedule.dt,
            is_uneven,
        }
    }

    fn begin_part(&mut self, schedule: Schedule, part: &StepPart) -> Result<(), Stop> {
        self.retime(part.start.departure);
        self.cross_events(part.start.arrival, SLIVER * part.length)?;
        if self.division(schedule).restarts(part, self.state.last_dt) {
            self.system.restart_at = Some(self.state.time);
        }
        if part.held_loads.is_some() {
            self.system.held_loads.clone_from(&part.held_loads);
            self.forget_earlier_loads();
            self.follow_loads();
        }
        Ok(())
    }

    /// What a scheme of the forces remembers is of other loads than those now held.
    fn forget_earlier_loads(&mut self) {
        if self.method.info().no_adaptive_steps.is_none() {
            self.state.memory.clear();
        }
    }

    /// Brings the state and the ledger up to date with load factors that have just changed.
    pub(super) fn follow_loads(&mut self) {
        self.system.set_load_factors(&mut self.state);
        self.ledger.quadrature.earlier.follow_ramps(&self.system.model, self.state.kinematics());
    }

    /// Has the state stand for a `time` that is a hair from its own: that of a row, or of the corner beside it.
    fn retime(&mut self, time: f64) {
        if time != self.state.time && Contact::of(&self.system.model).is_some() {
            ContactSet::of_mut(&mut self.state).time = time;
        }
        self.state.time = time;
        self.system.step_end = time;
    }
}
