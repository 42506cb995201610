//! Step control: where each step ends, within the experiment's duration and past it.

use super::detour::Detour;
use super::events::SLIVER;
use super::{Simulation, Stop};
use crate::integrate::{Adaptive, Controller, KeyCorners, LONGEST_TURN, StepControl, is_uneven};
use crate::model::{Model, State};

/// No adaptive step takes an element from within its strength, or an edge from within its `tear`, past this multiple of it.
const MOST_OVERLOAD: f64 = 1.01;

/// A run's step control, with all that it has learned.
pub struct Stepper {
    pub control: StepControl,
    pub corners: KeyCorners,
    /// For fixed steps: see [`is_uneven`].
    pub is_uneven: bool,
    /// While there is one, it stands in for `control`.
    pub detour: Option<Detour>,
    /// For adaptive steps: their controller, and the time at which that stops.
    controller: Option<(Controller, f64)>,
}

impl Stepper {
    pub fn new(control: StepControl, model: &Model) -> Self {
        let mut stepper = Self {
            control,
            corners: KeyCorners::new(model),
            is_uneven: false,
            detour: None,
            controller: None,
        };
        match control {
            StepControl::Fixed(schedule) => {
                // By the keys alone: the jumps that are found in a formula depend on where the run ends.
                stepper.is_uneven = is_uneven(model, &stepper.corners, schedule);
                stepper.corners.add_jumps_of_formulas(model, schedule);
            }
            StepControl::Adaptive(adaptive) => {
                stepper.controller = Some((Controller::new(adaptive, model), adaptive.end))
            }
            StepControl::Static(_) => {}
        }
        stepper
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

impl Simulation {
    /// Takes and accepts the next step, and returns its length.
    pub(super) fn take_step(&mut self) -> Result<f64, Stop> {
        match self.step_control() {
            StepControl::Fixed(schedule) => self.take_fixed_step(schedule),
            StepControl::Adaptive(adaptive) => self.take_adaptive_step(adaptive),
            StepControl::Static(schedule) => self.take_static_step(schedule),
        }
    }

    fn take_adaptive_step(&mut self, adaptive: Adaptive) -> Result<f64, Stop> {
        self.cross_events(self.state.time, SLIVER * self.dt)?;
        let jump = self.method.info().divides_steps.then(|| self.ready_constraint());
        let scene = self.cracked.as_ref().map_or(&*self.whole, |cracked| &cracked.scene);
        let oversteps = |to: &State| {
            scene.bodies.is_newly_past(self.state.kinematics(), to.kinematics(), MOST_OVERLOAD)
                || scene.model.turn_of_clamps(self.state.time, to.time) > LONGEST_TURN
        };
        let controller = self.stepper.controller_at(self.state.time, adaptive, &self.whole.model);
        let dt =
            controller.step(&mut self.system, &mut *self.method, &self.state, &mut self.next, &oversteps)?;
        // The step may have been taken as two halves, of which the first holds the impulse of a kink.
        let (start, end) = (self.state.time, self.next.time);
        let is_divided = self.method.is_implicit() && self.has_keyed_kink(start, end);
        let mut balance = self.begin_balance(start, end, is_divided);
        let parts = match jump.filter(|_| self.system.constraint.has_acted()) {
            Some(jump) => self.accept_or_subdivide(dt, jump, &mut balance)?,
            None => {
                self.accept_safely(Ok(()), dt, |run| run.accept_in_balance(dt, &mut balance)).map(|()| 1)?
            }
        };
        self.close_balance(balance, parts > 1);
        self.count_division(parts, 1);
        Ok(dt)
    }
}
