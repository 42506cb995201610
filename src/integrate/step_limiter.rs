//! The step limiter: how long a step may be before it misses something in a formula of time.
//!
//! A step's error estimate sees a formula only at its stages. Those can all fall on whole periods, or beside a
//! pulse or a kink, and then the estimate is zero.

use super::narrow_pulses;
use crate::formula::Formula;
use crate::math::{GOLDEN, SortWith};
use crate::model::{Model, Side};

/// A formula is probed this many times over the run, and at least `LEAST_PROBES` times in a step.
const PROBES: f64 = 1000.0;
const LEAST_PROBES: f64 = 4.0;

pub struct StepLimiter {
    /// Each formula, and how far it strays from its first value.
    signals: Vec<(Formula, f64)>,
    /// The times of the pulses that are narrow enough to hide between the probes, in order.
    pulses: Vec<f64>,
    end: f64,
    /// As a fraction of that range.
    allowed: f64,
    /// No step resolves a jump, so one this short may cross it.
    shortest: f64,
}

pub(super) fn fractions(count: f64) -> impl Iterator<Item = f64> {
    (1..=count as u32).map(|probe| (f64::from(probe) * GOLDEN).fract())
}

impl StepLimiter {
    pub fn new(model: &Model, end: f64, tolerance: f64) -> Self {
        let (mut signals, mut pulses) = (Vec::new(), Vec::new());
        for formula in model.formulas() {
            let own = narrow_pulses(formula, end, end / PROBES);
            let value = |time: f64| formula.evaluate(&[time])[0];
            let times = fractions(PROBES).map(|fraction| fraction * end).chain(own.iter().copied());
            let strays = times.map(|time| (value(time) - value(0.0)).abs());
            let range = strays.filter(|stray| stray.is_finite()).fold(0.0, f64::max);
            signals.push((formula.clone(), range));
            pulses.extend(own);
        }
        pulses.sort_with(f64::total_cmp);
        // This only has to bring a feature into view. From there the step's own estimate is the stricter.
        Self {
            signals,
            pulses,
            end,
            allowed: tolerance.sqrt(),
            shortest: end * (0.01 * tolerance).max(1e-10),
        }
    }

    /// The next such pulse after `time`, which may be never. A step that ends on it has it in view.
    pub fn next_pulse(&self, time: f64) -> f64 {
        let passed = self.pulses.partition_point(|&pulse| pulse <= time + self.shortest);
        self.pulses.get(passed).copied().unwrap_or(f64::INFINITY)
    }

    /// `dt`, halved until every formula stays near the cubic through its values and slopes at the step's ends.
    pub fn limit(&self, start: f64, mut dt: f64) -> f64 {
        while dt > self.shortest && !self.signals.iter().all(|signal| self.is_resolved(signal, start, dt)) {
            dt *= 0.5;
        }
        dt
    }

    fn is_resolved(&self, (formula, range): &(Formula, f64), start: f64, dt: f64) -> bool {
        let ([first, first_slope], [last, last_slope]) =
            (Side::After.evaluate(formula, start), Side::Before.evaluate(formula, start + dt));
        let rise = last - first;
        fractions((PROBES * dt / self.end).max(LEAST_PROBES)).all(|fraction| {
            let bow = (1.0 - fraction) * (dt * first_slope - rise) - fraction * (dt * last_slope - rise);
            let (cubic, value) = (
                first + fraction * rise + fraction * (1.0 - fraction) * bow,
                formula.evaluate(&[start + fraction * dt])[0],
            );
            (value - cubic).abs() <= self.allowed * range.max(value.abs() * self.allowed)
        })
    }
}
