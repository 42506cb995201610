//! Finding the narrow pulses of a formula of time. It has no keys, and samples alone could pass on either side of one.
//!
//! However narrow a pulse is, some part of its formula changes sign or turns there, as t − t₀ does in
//! exp(−((t − t₀)/w)²) and in step(t − t₀). Those parts are plain enough for bisection to find the place.

use super::step_limiter::fractions;
use crate::formula::Formula;
use crate::math::SortWith;

const PROBES: f64 = 1000.0;

/// The search ends after this many changes, which a formula with some thousands of periods has.
const MOST_CHANGES: usize = 20_000;

/// A peak is narrow if, on both sides and within `NEAR` steps, it falls by `MOST_FALL` of what it does within `FAR` steps.
/// A sine with fewer than five or six steps in its period is.
const NEAR: f64 = 1.5;
const FAR: f64 = 4.5;
const MOST_FALL: f64 = 0.6;

/// A peak lower than this fraction of the formula's range does not count.
const LEAST_HEIGHT: f64 = 0.05;

/// Samples on each side of a peak.
const SAMPLES: u32 = 7;

/// The times before `end`, in order, at which `formula` has a peak or a trough too narrow for steps of `dt`.
pub fn narrow_pulses(formula: &Formula, end: f64, dt: f64) -> Vec<f64> {
    if formula.is_constant() {
        return Vec::new();
    }
    let mut probes: Vec<f64> = fractions(PROBES).chain([0.0, 1.0]).map(|fraction| fraction * end).collect();
    probes.sort_with(f64::total_cmp);
    let mut changes = Vec::new();
    for pair in probes.windows(2) {
        bisect(formula, [pair[0], pair[1]].map(|time| (time, formula.signs(time))), end, &mut changes);
    }
    let value = |time: f64| formula.evaluate(&[time.max(0.0)])[0];
    let values =
        probes.iter().chain(changes.as_flattened()).map(|&time| value(time)).filter(|own| own.is_finite());
    let (low, high) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), own| (low.min(own), high.max(own)));
    // How far `sense` times the formula falls, within some steps of `time`.
    let fall = |time: f64, sense: f64, steps: f64| {
        let sample = |sample| value(time + steps * dt * f64::from(sample) / f64::from(SAMPLES));
        (1..=SAMPLES).map(|own| sense * (value(time) - sample(own))).fold(0.0, f64::max)
    };
    let is_narrow = |time: f64, sense: f64, sides: &[f64]| {
        let least = |steps: f64| {
            sides.iter().map(|side| fall(time, sense, side * steps)).fold(f64::INFINITY, f64::min)
        };
        least(NEAR) > LEAST_HEIGHT * (high - low) && least(NEAR) > MOST_FALL * least(FAR)
    };
    let is_pulse = |&time: &f64| [1.0, -1.0].into_iter().any(|sense| is_narrow(time, sense, &[-1.0, 1.0]));
    // A blow may begin at its peak, and die away.
    let starts_with_one =
        value(0.0).abs() > 2.0 * value(FAR * dt).abs() && is_narrow(0.0, value(0.0).signum(), &[1.0]);
    let later = changes.into_iter().filter_map(|sides| sides.into_iter().find(is_pulse));
    starts_with_one.then_some(0.0).into_iter().chain(later).collect()
}

/// Adds the two sides of each change of [`Formula::signs`] between the `ends`, which are times with their signs.
fn bisect(formula: &Formula, ends: [(f64, u64); 2], duration: f64, changes: &mut Vec<[f64; 2]>) {
    let [(early, early_signs), (late, late_signs)] = ends;
    if early_signs == late_signs || changes.len() >= MOST_CHANGES {
        return;
    }
    if late - early <= f64::EPSILON * late.max(1e-6 * duration) {
        return changes.push([early, late]);
    }
    let time = 0.5 * (early + late);
    let middle = (time, formula.signs(time));
    bisect(formula, [ends[0], middle], duration, changes);
    bisect(formula, [middle, ends[1]], duration, changes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::constant;

    fn pulses(text: &str) -> Vec<f64> {
        let formula =
            Formula::parse(text, &["t"], &mut |name| constant(name).ok_or_else(String::new)).unwrap();
        narrow_pulses(&formula, 1.0, 0.01)
    }

    #[test]
    fn a_pulse_is_found_however_narrow() {
        let cases = [
            ("exp(-((t - 0.3137)/1e-9)^2)", 0.3137),
            ("t - step(t - 0.3137)*step(0.3137001 - t)", 0.3137),
            ("max(0, 1 - abs(t - 0.31)/0.001)", 0.31),
            ("1/cosh(1e5*(t - 0.7))", 0.7),
            ("step(1e-6 - (t + 0.1 - floor((t + 0.1)/0.4)*0.4))", 0.3),
            ("step(t - 0.5)*exp(-abs(t - 0.5)/1e-4)", 0.5),
            ("exp(-t/1e-3)", 0.0),
        ];
        for (text, time) in cases {
            assert!(
                pulses(text).first().is_some_and(|found| (found - time).abs() < 1e-6),
                "{text}: {:?}",
                pulses(text)
            );
        }
        assert!(!pulses("sin(2*pi*100*t)").is_empty());
    }

    #[test]
    fn what_the_steps_follow_is_no_pulse() {
        let smooth =
            ["sin(2*pi*12*t)", "cos(2*pi*12*t)", "exp(-((t - 0.3)/0.03)^2)", "exp(-t/0.05)", "t^2", "3"];
        let broken =
            ["step(t - 0.3137)", "1 - exp(-t/1e-4)", "abs(t - 0.5)", "step(sin(20*t))", "5*t - floor(5*t)"];
        for text in smooth.into_iter().chain(broken) {
            assert_eq!(pulses(text), [0.0; 0], "{text}");
        }
    }
}
