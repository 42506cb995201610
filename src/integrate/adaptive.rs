//! Steps chosen to hold an estimate of their error to a tolerance.

use super::step_limiter::StepLimiter;
use super::{Integrator, System};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::{Model, State};

const SAFETY: f64 = 0.9;
const MOST_SHRINKAGE: f64 = 0.2;
const MOST_GROWTH: f64 = 2.0;

/// As a fraction of the duration.
const SHORTEST_STEP: f64 = 1e-12;

/// As a fraction of `trusted_dt`: no event is sought more closely, since the body cannot change much in less.
const SHORTEST_APPROACH: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct Adaptive {
    pub tolerance: f64,
    pub first_dt: f64,
    pub max_dt: f64,
    pub end: f64,
    /// A step this short is stable whatever the integrator, so even if rejected it shows the scale of the motion.
    pub trusted_dt: f64,
    /// The error of velocity does not shorten a step below this, so that ringing which hardly moves a body is damped.
    pub shortest_for_velocity: f64,
}

pub struct Controller {
    settings: Adaptive,
    limiter: StepLimiter,
    /// The step to try next.
    pub dt: f64,
    /// The largest norms so far of the displacement and the velocity.
    pub peaks: [f64; 2],
    error: State,
    halfway: State,
    /// The start and the length of each attempt that the latest step rejected.
    pub rejected: Vec<[f64; 2]>,
}

impl Controller {
    pub fn new(settings: Adaptive, model: &Model) -> Self {
        Self {
            limiter: StepLimiter::new(model, settings.end, settings.tolerance),
            settings,
            dt: settings.first_dt.min(settings.max_dt),
            peaks: [0.0; 2],
            error: State::default(),
            halfway: State::default(),
            rejected: Vec::new(),
        }
    }

    /// Sets `to` by one accepted step, which passes no key of a pin or a ramp, and returns its length.
    ///
    /// `oversteps` tells whether a step has gone too far past an event that the error cannot show, and is to be halved.
    pub fn step(
        &mut self,
        system: &mut System,
        integrator: &mut dyn Integrator,
        from: &State,
        to: &mut State,
        oversteps: &dyn Fn(&State) -> bool,
    ) -> Result<f64, SolveFailure> {
        let Adaptive { tolerance, max_dt, end, trusted_dt, .. } = self.settings;
        let event = system.model.next_key(from.time).min(self.limiter.next_pulse(from.time));
        let shortest = SHORTEST_STEP * end;
        let stop = if event < end - shortest { event } else { end };
        self.rejected.clear();
        loop {
            // Two equal steps to a stop are better than a whole one and a sliver.
            let left = stop - from.time;
            let dt = self.limiter.limit(
                from.time,
                if left <= self.dt * (1.0 + 1e-9) { left } else { self.dt.min(0.5 * left) },
            );
            let time = if dt == left { stop } else { from.time + dt };
            let (factor, failure) = match self.attempt(system, integrator, from, to, (time, dt)) {
                Ok(order) => {
                    let error = self.relative_error(&system.model, to, dt, order) / tolerance;
                    let factor = SAFETY * error.powf(-1.0 / f64::from(order + 1));
                    if error > 1.0 || error.is_nan() {
                        (factor.max(MOST_SHRINKAGE), SolveFailure::StepVanished)
                    } else if dt > (SHORTEST_APPROACH * trusted_dt).max(2.0 * shortest) && oversteps(to) {
                        (0.5, SolveFailure::StepVanished)
                    } else {
                        let growth = if self.rejected.is_empty() { MOST_GROWTH } else { 1.0 };
                        // A step cut short to reach a stop does not hold back the next.
                        self.dt = (dt * factor).min(growth * self.dt).min(max_dt);
                        return Ok(dt);
                    }
                }
                Err(failure) => (0.5, failure),
            };
            self.dt = dt * factor;
            self.rejected.push([from.time, dt]);
            system.own_counts.rejected_steps += 1;
            if self.dt < shortest {
                return Err(failure);
            }
        }
    }

    /// Sets `to` and `error`, by an embedded pair or else by one step against two halves. Returns the order.
    fn attempt(
        &mut self,
        system: &mut System,
        integrator: &mut dyn Integrator,
        from: &State,
        to: &mut State,
        (time, dt): (f64, f64),
    ) -> Result<u32, SolveFailure> {
        system.account.clear();
        system.step(integrator, from, to, (time, dt))?;
        for values in [&mut self.error.displacement, &mut self.error.velocity] {
            values.clear();
            values.resize(from.velocity.len(), 0.0);
        }
        if let Some(order) = integrator.estimate_error(dt, &mut self.error) {
            return Ok(order);
        }
        self.error.copy_motion_from(to);
        system.account.clear();
        system.step(integrator, from, &mut self.halfway, (from.time + 0.5 * dt, 0.5 * dt))?;
        system.model.commit(&mut self.halfway);
        system.step(integrator, &self.halfway, to, (time, 0.5 * dt))?;
        dense::add_scaled(&mut self.error.displacement, -1.0, &to.displacement);
        dense::add_scaled(&mut self.error.velocity, -1.0, &to.velocity);
        Ok(integrator.order())
    }

    /// The worse of the errors in displacement and velocity, each in the mass norm and over its peak so far.
    fn relative_error(&mut self, model: &Model, to: &State, dt: f64, order: u32) -> f64 {
        let Adaptive { tolerance, end, trusted_dt, shortest_for_velocity, .. } = self.settings;
        let norm = |values: &[f64]| {
            dense::sum_of([values, model.mass.lumped(), &model.free], |[value, mass, free]| {
                free * mass * value * value
            })
            .sqrt()
        };
        let sizes = [norm(&to.displacement), norm(&to.velocity)];
        let errors = [norm(&self.error.displacement), norm(&self.error.velocity)];
        if !sizes.iter().chain(&errors).all(|value| value.is_finite()) {
            return f64::INFINITY;
        }
        let [travel, speed] = [0, 1].map(|index| self.peaks[index].max(sizes[index]));
        // Each has a floor from the other, for a body that is just starting to move, or that stands deformed.
        let scales = [travel.max(speed * trusted_dt), speed.max(travel / end)];
        // At this error the next step is `shortest_for_velocity` long.
        let most_of_velocity = tolerance * (SAFETY * dt / shortest_for_velocity).powi(order as i32 + 1);
        let of_velocity = (errors[1] / scales[1]).max(0.0).min(most_of_velocity);
        let error = (errors[0] / scales[0]).max(of_velocity);
        if error <= tolerance || dt <= trusted_dt {
            self.peaks = [travel, speed];
        }
        error
    }
}
