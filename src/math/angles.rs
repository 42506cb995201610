//! The sine, the cosine and the arctangent of any [`Real`], to round-off.

use super::Real;
use std::f64::consts::{FRAC_PI_2, PI};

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

/// The angle of (x, y), without a branch on any one lane.
#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let zero = x.constant(0.0);
    if (y - x * 0.2).all_below(0.0) && (-y - x * 0.2).all_below(0.0) {
        return small_atan(y / x);
    }
    let (across, along) = (y.abs(), x.abs());
    let (least, most) = (across.if_less(along, across, along), across.if_less(along, along, across));
    let mut tangent = zero.if_less(most, least / most, zero);
    // tan(θ/2) = tan θ / (1 + √(1 + tan² θ)), twice, brings an eighth of a turn within the series' reach.
    for _ in 0..2 {
        tangent = tangent / ((tangent * tangent + 1.0).sqrt() + 1.0);
    }
    let in_octant = small_atan(tangent) * 4.0;
    let in_quadrant = along.if_less(across, -in_octant + FRAC_PI_2, in_octant);
    let in_half = x.if_less(zero, -in_quadrant + PI, in_quadrant);
    y.if_less(zero, -in_half, in_half)
}

/// For |x| ≤ 0.2, where eleven terms reach round-off.
#[inline(always)]
fn small_atan<T: Real>(x: T) -> T {
    let (square, mut series) = (-(x * x), x.constant(1.0 / 21.0));
    for odd in [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series.times_plus(square, x.constant(1.0 / odd));
    }
    series * x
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
                let along = random.signed();
                assert!((atan2(x, along) / x.atan2(along) - 1.0).abs() < 2e-15, "{x} {along}");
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
