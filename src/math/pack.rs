//! Short vectors in registers of four lanes, where the compiler does not find those by itself.
//!
//! On any other instruction set they are plain arrays.

use bytemuck::cast;
use pulp::Simd;
use std::ops::{Add, Div, Mul, Sub};

#[derive(Clone, Copy)]
pub struct Pack<S, const N: usize>(pub S, pub [f64; N]);

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd, const N: usize> $name for Pack<S, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(mut self, Self(simd, other): Self) -> Self {
                if Self::FITS {
                    for (a, b) in self.1.as_chunks_mut::<4>().0.iter_mut().zip(other.as_chunks::<4>().0) {
                        *a = cast(simd.$instruction(cast(*a), cast(*b)));
                    }
                } else {
                    self.1.iter_mut().zip(other).for_each(|(a, b)| *a = a.$method(b));
                }
                self
            }
        }

        impl<S: Simd, const N: usize> $name<f64> for Pack<S, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(Self(self.0, [other; N]))
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Simd, const N: usize> Pack<S, N> {
    const FITS: bool = S::F64_LANES == 4 && N.is_multiple_of(4);

    #[inline(always)]
    pub fn sqrt(mut self) -> Self {
        if Self::FITS {
            for quad in self.1.as_chunks_mut::<4>().0 {
                *quad = cast(self.0.sqrt_f64s(cast(*quad)));
            }
        } else {
            self.1 = self.1.map(f64::sqrt);
        }
        self
    }
}

/// A point with a spare entry, or one number of each of four points.
impl<S: Simd> Pack<S, 4> {
    /// `self` + `scale` · `other`.
    #[inline(always)]
    pub fn plus_scaled(self, scale: f64, other: Self) -> Self {
        let Self(simd, own) = self;
        if S::F64_LANES == 4 {
            return Self(simd, cast(simd.mul_add_e_f64s(simd.splat_f64s(scale), cast(other.1), cast(own))));
        }
        self + other * scale
    }

    /// The x, the y and the z of four `points`.
    #[inline(always)]
    pub fn axes(simd: S, points: [[f64; 4]; 4]) -> [Self; 3] {
        let [x, y, z, _]: [[f64; 4]; 4] = if S::F64_LANES == 4 {
            cast(simd.deinterleave_shfl_f64s::<[S::f64s; 4]>(cast(points)))
        } else {
            std::array::from_fn(|axis| points.map(|point| point[axis]))
        };
        [Self(simd, x), Self(simd, y), Self(simd, z)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Lengths;

    impl pulp::WithSimd for Lengths {
        type Output = [f64; 4];

        fn with_simd<S: Simd>(self, simd: S) -> [f64; 4] {
            let points =
                [[1.0, 2.0, 2.0, 9.0], [2.0, 3.0, 6.0, 9.0], [1.0, 4.0, 8.0, 9.0], [2.0, 6.0, 9.0, 9.0]];
            let [x, y, z] = Pack::axes(simd, points);
            ((x * x + y * y + z * z).sqrt().plus_scaled(2.0, x) - y / (y * 2.0)).1
        }
    }

    #[test]
    fn lanes_keep_their_order_with_and_without_vectors() {
        for arch in [pulp::Arch::new(), pulp::Arch::Scalar] {
            assert_eq!(crate::math::dispatch_narrow(arch, Lengths), [4.5, 10.5, 10.5, 14.5]);
        }
    }
}
