//! The number type that materials are written in.

use super::{Mat3, polar};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Operations that only the crate's own numerics need. Being private, it also seals [`Real`].
pub(crate) trait Internal: Sized {
    /// Whether the value, in every lane, is below `bound`. NaN is not.
    fn all_below(self, bound: f64) -> bool;

    /// The value, without any derivatives.
    #[inline(always)]
    fn frozen(self) -> Self {
        self
    }

    /// Runs `work` in a function of its own, with this type's instruction set. A long formula is then compiled once,
    /// and not into every kernel that uses it.
    #[inline(always)]
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// The proper rotation nearest to `matrix`.
    fn nearest_rotation(matrix: &Mat3<Self>) -> Mat3<Self>;
}

/// A scalar, a vector register of scalars, or either with derivatives attached.
///
/// A formula written once over `Real` is vectorised and differentiated by the solver. It cannot
/// branch on a value; use [`Real::if_less`].
#[allow(private_bounds, reason = "the private supertrait is the seal")]
pub trait Real:
    Internal
    + Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// `value` as the same kind of number as `self`.
    fn constant(self, value: f64) -> Self;

    /// `self * factor + term`, fused where the processor can.
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    /// The square root.
    fn sqrt(self) -> Self;

    /// The exponential.
    fn exp(self) -> Self;

    /// The natural logarithm.
    fn ln(self) -> Self;

    /// `ln(1 + self)`, accurate for small `self`.
    fn ln_1p(self) -> Self;

    /// `then` where `self < bound`, and `otherwise` elsewhere.
    fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self;

    /// The magnitude.
    #[inline(always)]
    fn abs(self) -> Self {
        self.if_less(self.constant(0.0), -self, self)
    }
}

/// eˣ − 1, in vector lanes. x is halved until ten terms reach round-off, and e²ˣ − 1 = m (m + 2) undoes that.
#[inline(always)]
pub fn exp_m1<T: Real>(mut x: T) -> T {
    let mut halvings = 0;
    while halvings < 12 && !x.abs().all_below(0.125) {
        x = x * 0.5;
        halvings += 1;
    }
    let mut series = x.constant(1.0 / 3_628_800.0);
    for factorial in [362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0] {
        series = series.times_plus(x, x.constant(1.0 / factorial));
    }
    let mut result = series * x;
    for _ in 0..halvings {
        result = result * (result + 2.0);
    }
    result
}

impl Internal for f64 {
    fn all_below(self, bound: f64) -> bool {
        self < bound
    }

    fn nearest_rotation(matrix: &Mat3<f64>) -> Mat3<f64> {
        polar::by_iteration(matrix).unwrap_or_else(|| polar::by_svd(matrix))
    }
}

impl Real for f64 {
    fn constant(self, value: f64) -> f64 {
        value
    }

    fn sqrt(self) -> f64 {
        f64::sqrt(self)
    }

    fn exp(self) -> f64 {
        f64::exp(self)
    }

    fn ln(self) -> f64 {
        f64::ln(self)
    }

    fn ln_1p(self) -> f64 {
        f64::ln_1p(self)
    }

    fn if_less(self, bound: f64, then: f64, otherwise: f64) -> f64 {
        if self < bound { then } else { otherwise }
    }
}
