//! The times at which a formula of time turns, bends or jumps, however briefly.
//!
//! Samples miss a short pulse. But a pulse is built from broad parts: in `exp(-((t - 0.3)/1e-6)^2)`, `t - 0.3` changes
//! its sign just there. So each part is searched in turn, at samples and at the landmarks of its own parts.

use super::{Formula, Operation, Sloped};
use crate::math::{GOLDEN, SortWith};

/// The samples of a part are doubled from the first count until it has `SAMPLES_PER_CHANGE`, or up to the second.
const SAMPLES: [usize; 2] = [256, 1 << 16];
const SAMPLES_PER_CHANGE: usize = 8;

/// More changes than this between two samples are round-off.
const MOST_CHANGES: usize = 4;

/// A part with more operations, such as the start of a long series, only hands on the landmarks of its own parts.
const LONGEST_PART: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Monotony {
    Rising,
    Falling,
    /// With the bits of its value.
    Level(u64),
}

fn monotony([value, slope]: Sloped) -> Monotony {
    if slope == 0.0 {
        Monotony::Level((value + 0.0).to_bits())
    } else if slope > 0.0 {
        Monotony::Rising
    } else {
        Monotony::Falling
    }
}

impl Formula {
    /// The times up to `end` at which it, or any part of it, changes its sign or its direction. They are in no order.
    pub fn landmarks(&self, end: f64) -> Vec<f64> {
        // For each operand so far: its first operation, and its landmarks.
        let mut stack: Vec<(usize, Vec<f64>)> = Vec::new();
        for (last, operation) in self.0.iter().enumerate() {
            let mut pop = || stack.pop().expect("the parser puts operands first");
            let (first, mut times) = match operation {
                Operation::Number(_) | Operation::Variable(_) => (last, Vec::new()),
                Operation::Unary(_) => pop(),
                Operation::Binary(_) => {
                    let (_, right) = pop();
                    let (first, left) = pop();
                    (first, [left, right].concat())
                }
            };
            if last - first < LONGEST_PART || last + 1 == self.0.len() {
                let part = Self(self.0[first..=last].to_vec());
                times.extend(part.changes(|at| (monotony(at), at[0] >= 0.0), &times, end));
                times.sort_with(f64::total_cmp);
                times.dedup();
            }
            stack.push((first, times));
        }
        stack.swap_remove(0).1
    }

    /// The times up to `end` at which it starts or stops rising or falling, given its `landmarks`.
    pub fn turning_points(&self, landmarks: &[f64], end: f64) -> Vec<f64> {
        self.changes(monotony, landmarks, end)
    }

    /// The first of 1, 2, 4, … s from which on it keeps its value, if it ever does.
    pub fn settling_time(&self) -> Option<f64> {
        let value = |time: f64| self.evaluate(&[time])[0];
        let later = |power: i32| (power..power + 24).map(|power| 2f64.powi(power) * (1.0 + GOLDEN));
        (0..20).find_map(|power| {
            let time = 2f64.powi(power);
            let early = (1..=16).map(|sample| value(time * (f64::from(sample) * GOLDEN).fract()).abs());
            let size = early.fold(value(time).abs(), f64::max);
            later(power).all(|later| (value(later) - value(time)).abs() <= 1e-9 * size).then_some(time)
        })
    }

    /// The times up to `end` at which the `class` of its value and slope changes. It is sampled at the `known` ones too.
    fn changes<C: PartialEq>(&self, class: impl Fn(Sloped) -> C, known: &[f64], end: f64) -> Vec<f64> {
        if self.is_constant() {
            return Vec::new();
        }
        let class_at = |time: f64| class(self.evaluate(&[time]));
        let mut count = SAMPLES[0];
        let brackets = loop {
            let spread = (0..count).map(|sample| end * (sample as f64 * GOLDEN).fract());
            let mut times: Vec<f64> = spread.chain(known.iter().copied()).chain([end]).collect();
            times.sort_with(f64::total_cmp);
            let classes: Vec<C> = times.iter().map(|&time| class_at(time)).collect();
            let changing = (1..times.len()).filter(|&right| classes[right - 1] != classes[right]);
            let brackets: Vec<[f64; 2]> = changing.map(|right| [times[right - 1], times[right]]).collect();
            if brackets.len() * SAMPLES_PER_CHANGE <= count || count == SAMPLES[1] {
                break brackets;
            }
            count *= 2;
        };
        let mut changes = Vec::new();
        for [mut left, right] in brackets {
            for _ in 0..MOST_CHANGES {
                let first = class_at(left);
                if first == class_at(right) {
                    break;
                }
                left = bisect(left, right, &|time| class_at(time) != first);
                changes.push(left);
            }
        }
        changes
    }
}

/// A time at which `has_changed` holds, though not at the number before it. It must hold at `right`, and not at `left`.
fn bisect(mut left: f64, mut right: f64, has_changed: &dyn Fn(f64) -> bool) -> f64 {
    loop {
        let middle = left.midpoint(right);
        if middle <= left || middle >= right {
            return right;
        } else if has_changed(middle) {
            right = middle;
        } else {
            left = middle;
        }
    }
}
