//! Four `f64`: a point with a spare entry, or one number of each of four points.
//!
//! Where a vector register has four lanes, it is one. The compiler does not find the steps from the one use to the
//! other by itself.

use bytemuck::cast;
use pulp::Simd;
use std::ops::{Add, Div, Mul, Sub};

#[derive(Clone, Copy)]
pub struct Quad<S>(pub S, pub [f64; 4]);

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $name for Quad<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, Self(_, b): Self) -> Self {
                let Self(simd, a) = self;
                if S::F64_LANES == 4 {
                    return Self(simd, cast(simd.$instruction(cast(a), cast(b))));
                }
                Self(simd, [a[0].$method(b[0]), a[1].$method(b[1]), a[2].$method(b[2]), a[3].$method(b[3])])
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Simd> Quad<S> {
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let Self(simd, values) = self;
        Self(simd, if S::F64_LANES == 4 { cast(simd.sqrt_f64s(cast(values))) } else { values.map(f64::sqrt) })
    }

    /// `self` + `scale` · `other`.
    #[inline(always)]
    pub fn plus_scaled(self, scale: f64, other: Self) -> Self {
        let Self(simd, own) = self;
        if S::F64_LANES == 4 {
            return Self(simd, cast(simd.mul_add_e_f64s(simd.splat_f64s(scale), cast(other.1), cast(own))));
        }
        self + Self(simd, [scale; 4]) * other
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
            let [x, y, z] = Quad::axes(simd, points);
            ((x * x + y * y + z * z).sqrt().plus_scaled(2.0, x) - (y + y) / (y + y + y + y)).1
        }
    }

    #[test]
    fn lanes_keep_their_order_with_and_without_vectors() {
        for arch in [pulp::Arch::new(), pulp::Arch::Scalar] {
            assert_eq!(arch.dispatch(Lengths), [4.5, 10.5, 10.5, 14.5]);
        }
    }
}
