//! Steps of a length that the caller chooses, in place of those of the experiment.

use super::Simulation;
use crate::integrate::{Schedule, StepControl, is_uneven};

/// Even steps from where the caller last changed their length.
#[derive(Clone, Copy)]
pub struct Detour {
    pub schedule: Schedule,
    /// See [`is_uneven`].
    pub is_uneven: bool,
}

impl Simulation {
    /// The control of the steps to come.
    pub(crate) fn step_control(&self) -> StepControl {
        self.stepper.detour.map_or(self.stepper.control, |detour| StepControl::Fixed(detour.schedule))
    }

    /// Has the steps to come be `dt` long, or else as the experiment has them. Once a run has left the rows of a fixed
    /// schedule, it goes on from its own time.
    pub(crate) fn choose_dt(&mut self, dt: Option<f64>) {
        let dt = match (dt, self.stepper.control) {
            (Some(dt), _) => dt,
            (None, StepControl::Fixed(own)) if self.stepper.detour.is_some() => own.dt,
            (None, _) => return self.stepper.detour = None,
        };
        if let StepControl::Fixed(present) = self.step_control()
            && present.dt == dt
            && (self.stepper.detour.is_some() || present.is_even())
        {
            return;
        }
        let schedule = Schedule::endless(self.state.time, dt, self.stepper.control.end()).after(self.steps);
        let is_uneven = is_uneven(&self.whole.model, &self.stepper.corners, schedule);
        self.stepper.detour = Some(Detour { schedule, is_uneven });
    }
}
