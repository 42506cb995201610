//! A vector register of `f64`, as wide as the instruction set chosen at run time.
//!
//! Everything is `inline(always)`: code only gets the chosen instructions if it is inlined into the
//! function that `pulp` dispatches to.

use super::real::{Internal, Real};
use super::{Mat3, polar};
use pulp::Simd;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Elements are stored in batches of this many, a multiple of every register's width.
pub const WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd> {
    simd: S,
    register: S::f64s,
}

impl<S: Simd> Lanes<S> {
    pub const COUNT: usize = S::F64_LANES;

    /// Loads the first [`Self::COUNT`] of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        let register = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::COUNT]));
        Self { simd, register }
    }

    /// The lanes `value(0)`, `value(1)` and so on. Written out, so that they never pass through memory.
    #[inline(always)]
    pub fn from_fn(simd: S, value: impl Fn(usize) -> f64) -> Self {
        macro_rules! lanes {
            ($($lane:literal)*) => { [$(if $lane < Self::COUNT { value($lane) } else { 0.0 }),*] };
        }
        let values: [f64; WIDTH] = lanes!(0 1 2 3 4 5 6 7);
        Self::load(simd, &values)
    }

    /// Stores the lanes in the first [`Self::COUNT`] of `values`.
    #[inline(always)]
    pub fn store(self, values: &mut [f64]) {
        values[..Self::COUNT].copy_from_slice(bytemuck::cast_slice(&[self.register]));
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    pub fn to_array(self) -> [f64; WIDTH] {
        let mut values = [0.0; WIDTH];
        self.store(&mut values);
        values
    }

    #[inline(always)]
    pub fn lane(&self, index: usize) -> f64 {
        bytemuck::cast_slice(std::slice::from_ref(&self.register))[index]
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.simd.reduce_sum_f64s(self.register)
    }

    #[inline(always)]
    fn with(self, register: S::f64s) -> Self {
        Self { register, ..self }
    }

    #[inline(never)]
    fn each(self, function: fn(f64) -> f64) -> Self {
        Self::load(self.simd, &self.to_array().map(function))
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $name for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(self.simd.$instruction(self.register, other.register))
            }
        }

        impl<S: Simd> $name<f64> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.with(self.simd.neg_f64s(self.register))
    }
}

impl<S: Simd> Internal for Lanes<S> {
    #[inline(always)]
    fn all_below(self, bound: f64) -> bool {
        let values = self.to_array();
        let mut all = true;
        for &value in &values[..Self::COUNT] {
            all &= value < bound;
        }
        all
    }

    #[inline(always)]
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn call<R>(simd: impl Simd, work: impl FnOnce() -> R) -> R {
            simd.vectorize(work)
        }
        call(self.simd, work)
    }

    #[inline(always)]
    fn nearest_rotation(matrix: &Mat3<Self>) -> Mat3<Self> {
        match polar::by_iteration(matrix) {
            Some(rotation) => rotation,
            None => rotation_of_each_lane(*matrix),
        }
    }
}

#[cold]
fn rotation_of_each_lane<S: Simd>(matrix: Mat3<Lanes<S>>) -> Mat3<Lanes<S>> {
    let mut entries = matrix.0.map(|row| row.map(Lanes::to_array));
    for lane in 0..Lanes::<S>::COUNT {
        let rotation = f64::nearest_rotation(&Mat3(entries.map(|row| row.map(|entry| entry[lane]))));
        for (entry, value) in entries.as_flattened_mut().iter_mut().zip(rotation.0.as_flattened()) {
            entry[lane] = *value;
        }
    }
    Mat3(entries.map(|row| row.map(|entry| Lanes::load(matrix.0[0][0].simd, &entry))))
}

impl<S: Simd> Real for Lanes<S> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.with(self.simd.splat_f64s(value))
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self.with(self.simd.mul_add_e_f64s(self.register, factor.register, term.register))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.with(self.simd.sqrt_f64s(self.register))
    }

    #[inline(always)]
    fn exp(self) -> Self {
        self.each(f64::exp)
    }

    #[inline(always)]
    fn ln(self) -> Self {
        self.each(f64::ln)
    }

    /// ln(1 + x) = 2 atanh(s) with s = x / (2 + x). For |x| < ¼, ten terms reach round-off.
    #[inline(always)]
    fn ln_1p(self) -> Self {
        if !self.abs().all_below(0.25) {
            return self.each(f64::ln_1p);
        }
        let s = self / (self + 2.0);
        // Alternate terms are summed apart, which halves the wait.
        let (square, mut low, mut high) = (s * s, self.constant(2.0 / 17.0), self.constant(2.0 / 19.0));
        for odd in [13.0, 9.0, 5.0, 1.0] {
            low = low.times_plus(square * square, self.constant(2.0 / odd));
            high = high.times_plus(square * square, self.constant(2.0 / (odd + 2.0)));
        }
        high.times_plus(square, low) * s
    }

    #[inline(always)]
    fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self {
        let less = self.simd.less_than_f64s(self.register, bound.register);
        self.with(self.simd.select_f64s(less, then.register, otherwise.register))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.with(self.simd.abs_f64s(self.register))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn exponential_matches_the_standard_library() {
        for x in [1e-20, -3e-9, 0.124, -0.3, 2.0, -9.0_f64] {
            assert!((crate::math::exp_m1(x) / x.exp_m1() - 1.0).abs() < 2e-15, "{x}");
        }
    }

    #[test]
    fn logarithm_matches_the_standard_library_at_every_magnitude() {
        let mut random = Random::new(1);
        for decade in -20..=0 {
            for _ in 0..200 {
                let x = random.signed() * 10f64.powi(decade);
                let ours = Lanes::load(pulp::Scalar::new(), &[x]).ln_1p().sum();
                assert!((ours - x.ln_1p()).abs() <= 3.0 * f64::EPSILON * ours.abs(), "{x}");
            }
        }
    }
}
