//! Quantities that are given against time, and which side of a jump in one is meant.

use crate::formula::{Formula, Sloped};

/// A step's time is a rounded product, and must not miss the key that it means by this relative error.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The step that ends at a jump sees what was before it, and the next one what comes after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Before,
    After,
}

impl Side {
    /// How many of `keys`, which are in order of time, lie behind `time`.
    pub fn keys_passed<K>(self, keys: &[K], time_of: impl Fn(&K) -> f64, time: f64) -> usize {
        keys.partition_point(|key| match self {
            Self::Before => time_of(key) < time - ROUNDING * time.abs(),
            Self::After => time_of(key) <= time + ROUNDING * time.abs(),
        })
    }

    pub fn evaluate(self, formula: &Formula, time: f64) -> Sloped {
        formula.evaluate(&[time * if self == Self::Before { 1.0 - ROUNDING } else { 1.0 + ROUNDING }])
    }
}

/// The factor on a load.
#[derive(Clone, Debug)]
pub enum Ramp {
    Constant,
    /// One or more times with their factors, as the keys of a [`Motion`](super::Motion).
    Keys(Vec<[f64; 2]>),
    Formula(Formula),
}

impl Ramp {
    pub fn factor(&self, time: f64, side: Side) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Formula(formula) => side.evaluate(formula, time)[0],
            Self::Keys(keys) => match side.keys_passed(keys, |key| key[0], time) {
                0 => keys[0][1],
                passed if passed == keys.len() => keys[passed - 1][1],
                passed => {
                    let ([start, first], [end, last]) = (keys[passed - 1], keys[passed]);
                    first + (last - first) * ((time - start) / (end - start))
                }
            },
        }
    }

    /// The mean factor from `start` to `end`. It is exact for keys, and by the trapezoidal rule for a formula.
    pub fn mean(&self, start: f64, end: f64) -> f64 {
        let (mut time, mut mean) = (start, 0.0);
        while time < end {
            let next = self.next_key(time).map_or(end, |key| key.min(end));
            let fraction = (next - time) / (end - start);
            mean += 0.5 * fraction * (self.factor(time, Side::After) + self.factor(next, Side::Before));
            time = next;
        }
        mean
    }

    /// A formula has none.
    pub fn keys(&self) -> &[[f64; 2]] {
        if let Self::Keys(keys) = self { keys } else { &[] }
    }

    pub fn formula(&self) -> Option<&Formula> {
        if let Self::Formula(formula) = self { Some(formula) } else { None }
    }

    pub fn next_key(&self, time: f64) -> Option<f64> {
        let keys = self.keys();
        keys.get(Side::After.keys_passed(keys, |key| key[0], time)).map(|key| key[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_has_two_sides_even_at_a_rounded_time() {
        let ramp = Ramp::Keys(vec![[0.1, 1.0], [0.3, 3.0], [0.3, 7.0]]);
        let times = [0.0, 0.2, 3.0 * 0.1, 9.0];
        for (side, factors) in [(Side::Before, [1.0, 2.0, 3.0, 7.0]), (Side::After, [1.0, 2.0, 7.0, 7.0])] {
            assert!(
                times
                    .iter()
                    .zip(factors)
                    .all(|(&time, factor)| (ramp.factor(time, side) - factor).abs() < 1e-14)
            );
        }
    }
}
