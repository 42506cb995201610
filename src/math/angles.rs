//! The sine and the cosine of any [`Real`], to round-off.

use super::Real;

/// x is halved until the series reach round-off, and the formulas of the double angle undo that.
#[inline(always)]
pub fn sin_cos<T: Real>(mut x: T) -> (T, T) {
    let mut halvings = 0;
    while halvings < 40 && !x.abs().all_below(0.25) {
        x = x * 0.5;
        halvings += 1;
    }
    let (square, one) = (x * x, x.constant(1.0));
    let (mut sine, mut versine) = (one, one);
    for even in [12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        sine = one - sine * square * (1.0 / (even * (even + 1.0)));
        versine = one - versine * square * (1.0 / ((even + 1.0) * (even + 2.0)));
    }
    (sine, versine) = (sine * x, versine * square * 0.5);
    for _ in 0..halvings {
        (sine, versine) = (sine * (one - versine) * 2.0, sine * sine * 2.0);
    }
    (sine, one - versine)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Dual, Random};

    #[test]
    fn values_and_slopes_match_the_standard_library_at_every_magnitude() {
        let mut random = Random::new(2);
        for decade in -12..=1 {
            for _ in 0..200 {
                let x = random.signed() * 10f64.powi(decade);
                let (sine, cosine) = sin_cos(Dual { value: x, slopes: [1.0] });
                assert!((sine.value - x.sin()).abs() < 1e-14 * x.abs(), "{x}");
                assert!(
                    (cosine.value - x.cos()).abs() < 1e-13 && (sine.slopes[0] - x.cos()).abs() < 1e-12,
                    "{x}"
                );
            }
        }
    }
}
