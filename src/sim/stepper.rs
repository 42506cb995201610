//! Step control: where each step ends, within the experiment's duration and past it.

use super::events::SLIVER;
use super::{Simulation, Stop};
use crate::integrate::{Adaptive, Controller, Schedule, StepControl};
use crate::model::Model;

/// A run's step control, with all that it has learned.
pub struct Stepper {
    pub control: StepControl,
    /// For adaptive steps: their controller, and the time at which that stops.
    controller: Option<(Controller, f64)>,
}

impl Stepper {
    pub fn new(control: StepControl, model: &Model) -> Self {
        let controller = match control {
            StepControl::Fixed(_) | StepControl::Static(_) => None,
            StepControl::Adaptive(adaptive) => Some((Controller::new(adaptive, model), adaptive.end)),
        };
        Self { control, controller }
    }

    pub fn controller(&self) -> Option<&Controller> {
        self.controller.as_ref().map(|(controller, _)| controller)
    }

    pub fn controller_mut(&mut self) -> Option<&mut Controller> {
        self.controller.as_mut().map(|(controller, _)| controller)
    }

    /// The controller for a step from `time`. Each time a run reaches its end, the end is doubled.
    fn controller_at(&mut self, time: f64, adaptive: Adaptive, model: &Model) -> &mut Controller {
        let (controller, own_end) = self.controller.as_mut().expect("adaptive steps have a controller");
        let mut end = adaptive.end;
        while end <= time {
            end *= 2.0;
        }
        if end != *own_end {
            let earlier = std::mem::replace(controller, Controller::new(Adaptive { end, ..adaptive }, model));
            controller.dt = earlier.dt;
            controller.peaks = earlier.peaks;
            *own_end = end;
        }
        controller
    }
}

/// The time at which `step` ends, and its length. Past the end of the `schedule`, whole steps follow its last one.
fn fixed_step(schedule: Schedule, step: u64) -> (f64, f64) {
    if step > schedule.steps && schedule.step(schedule.steps).1 != schedule.dt {
        return (schedule.end + (step - schedule.steps) as f64 * schedule.dt, schedule.dt);
    }
    schedule.step(step)
}

impl Simulation {
    /// Takes and accepts the next step, and returns its length.
    pub(super) fn take_step(&mut self) -> Result<f64, Stop> {
        match self.stepper.control {
            StepControl::Fixed(schedule) => self.take_fixed_step(fixed_step(schedule, self.steps + 1)),
            StepControl::Adaptive(adaptive) => self.take_adaptive_step(adaptive),
            StepControl::Static(schedule) => self.take_static_step(schedule),
        }
    }

    /// A step within which a pin lets go is taken in two parts.
    fn take_fixed_step(&mut self, (end, dt): (f64, f64)) -> Result<f64, Stop> {
        // It may have stopped after the first part, and now be tried again.
        let is_begun = end - self.state.time < dt - SLIVER * dt - 1e-13 * end;
        let mut left = if is_begun { end - self.state.time } else { dt };
        loop {
            self.cross_events(SLIVER * dt)?;
            let release = self.system.model.release_time();
            let (time, length) =
                if release < end - SLIVER * dt { (release, release - self.state.time) } else { (end, left) };
            self.system.account.clear();
            self.system.step(&mut *self.method, &self.state, &mut self.next, (time, length))?;
            self.accept(length)?;
            if time == end {
                return Ok(dt);
            }
            left = end - release;
        }
    }

    fn take_adaptive_step(&mut self, adaptive: Adaptive) -> Result<f64, Stop> {
        self.cross_events(SLIVER * self.dt)?;
        let controller = self.stepper.controller_at(self.state.time, adaptive, &self.whole.model);
        let dt = controller.step(&mut self.system, &mut *self.method, &self.state, &mut self.next)?;
        self.accept(dt)?;
        Ok(dt)
    }
}
