//! Step control: fixed steps, adaptive ones, or a series of equilibria.

use super::Adaptive;
use crate::format::short;

pub const MAX_STEPS: f64 = 1e9;

/// What is left of the duration joins the last whole step if it is less than this fraction of one.
const SLIVER: f64 = 0.1;

/// How a run gets its steps.
#[derive(Clone, Copy, Debug)]
pub enum StepControl {
    Fixed(Schedule),
    Adaptive(Adaptive),
    Static(StaticSchedule),
}

/// The rows of a series of equilibria.
#[derive(Clone, Copy, Debug)]
pub struct StaticSchedule {
    pub end: f64,
    /// So many even ones; or else one for each increment.
    pub steps: Option<u64>,
}

impl StaticSchedule {
    /// Where rows are even: the time of that of `step`, and the time between rows.
    pub fn row(&self, step: u64) -> Option<(f64, f64)> {
        let steps = self.steps?;
        let dt = self.end / steps as f64;
        Some((if step == steps { self.end } else { step as f64 * dt }, dt))
    }
}

impl StepControl {
    pub fn is_static(&self) -> bool {
        matches!(self, Self::Static(_))
    }

    pub fn end(&self) -> f64 {
        match self {
            Self::Fixed(schedule) => schedule.end,
            Self::Adaptive(adaptive) => adaptive.end,
            Self::Static(schedule) => schedule.end,
        }
    }
}

/// The steps of a run. All but the last are `dt` long.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The time from which it counts, and the steps that were taken before that.
    start: f64,
    earlier_steps: u64,
    pub dt: f64,
    pub steps: u64,
    last_dt: f64,
    pub end: f64,
}

impl Schedule {
    pub fn uniform(dt: f64, steps: u64) -> Self {
        Self { start: 0.0, earlier_steps: 0, dt, steps, last_dt: dt, end: steps as f64 * dt }
    }

    /// Steps from `start` on, which pass the `end` that the experiment has.
    pub fn endless(start: f64, dt: f64, end: f64) -> Self {
        Self { start, end, ..Self::uniform(dt, u64::MAX) }
    }

    /// The same for a run that has taken these `earlier_steps` by its start.
    pub fn after(self, earlier_steps: u64) -> Self {
        Self { earlier_steps, ..self }
    }

    /// Whether its last step is as long as the others.
    pub fn is_even(&self) -> bool {
        self.last_dt == self.dt
    }

    pub fn is_endless(&self) -> bool {
        self.steps == u64::MAX
    }

    pub fn dividing(end: f64, steps: u64) -> Self {
        Self { end, ..Self::uniform(end / steps as f64, steps) }
    }

    pub fn until(dt: f64, end: f64) -> Result<Self, String> {
        let ratio = end / dt;
        let steps = (ratio - SLIVER).ceil().max(1.0);
        if steps > MAX_STEPS {
            return Err(format!(
                "{} s in steps of {} s takes {} steps, and the limit is 1e9",
                short(end),
                short(dt),
                short(steps)
            ));
        }
        let is_whole = (steps - ratio).abs() <= 1e-9 + 1e-14 * ratio;
        let last_dt = if is_whole { dt } else { end - (steps - 1.0) * dt };
        Ok(Self { start: 0.0, earlier_steps: 0, dt, steps: steps as u64, last_dt, end })
    }

    /// The same run in steps half as long.
    pub fn halved(&self) -> Result<Self, String> {
        Self::until(0.5 * self.dt, self.end)
    }

    /// The time at which `step`, counted from 1, ends, and its length. Past the end, whole steps follow the last one.
    pub fn step(&self, step: u64) -> (f64, f64) {
        if step == self.steps {
            (self.end, self.last_dt)
        } else if step > self.steps && self.last_dt != self.dt {
            (self.end + (step - self.steps) as f64 * self.dt, self.dt)
        } else {
            (self.start + (step - self.earlier_steps) as f64 * self.dt, self.dt)
        }
    }

    /// In s: how far `time` is from the nearest end of a whole step, wherever the run itself ends.
    pub fn distance_to_row(&self, time: f64) -> f64 {
        let steps = (time - self.start) / self.dt;
        (steps - steps.round()).abs() * self.dt
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn a_duration_is_met_exactly_and_without_a_sliver() {
        let last = |dt, end| {
            Schedule::until(dt, end).map(|schedule| (schedule.steps, schedule.step(schedule.steps))).unwrap()
        };
        assert_eq!(last(0.1, 0.3), (3, (0.3, 0.1)));
        assert_eq!(last(0.01, 0.07), (7, (0.07, 0.01)));
        assert_eq!(last(0.5, 1.25), (3, (1.25, 0.25)));
        assert_eq!(last(0.5, 1.03125), (2, (1.03125, 0.53125)));
        assert_eq!(last(2.0, 0.5), (1, (0.5, 0.5)));
    }
}
