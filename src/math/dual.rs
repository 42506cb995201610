//! Forward-mode derivatives along `N` directions at once.

use super::Mat3;
use super::real::{Internal, Real};
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Dual<T, const N: usize> {
    pub value: T,
    pub slopes: [T; N],
}

impl<T: Real, const N: usize> Dual<T, N> {
    /// A value that does not vary.
    #[inline(always)]
    pub fn fixed(value: T) -> Self {
        Self { value, slopes: [value.constant(0.0); N] }
    }

    /// The chain rule, for a function with this `value` and `derivative` at `self`.
    #[inline(always)]
    fn chain(mut self, value: T, derivative: T) -> Self {
        self.value = value;
        for slope in &mut self.slopes {
            *slope = *slope * derivative;
        }
        self
    }
}

impl<T: Real, const N: usize> Mat3<Dual<T, N>> {
    /// The matrix `value`, varying along each of `slopes`.
    #[inline(always)]
    pub(crate) fn varying(value: &Mat3<T>, slopes: &[Mat3<T>; N]) -> Self {
        Mat3::from_fn(
            #[inline(always)]
            |i, j| {
                let mut entry = Dual::fixed(value.0[i][j]);
                for (slope, matrix) in entry.slopes.iter_mut().zip(slopes) {
                    *slope = matrix.0[i][j];
                }
                entry
            },
        )
    }

    #[inline(always)]
    pub(crate) fn slope(&self, direction: usize) -> Mat3<T> {
        Mat3::from_fn(
            #[inline(always)]
            |i, j| self.0[i][j].slopes[direction],
        )
    }
}

macro_rules! additive_operator {
    ($name:ident, $method:ident) => {
        impl<T: Real, const N: usize> $name for Dual<T, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                self.value = self.value.$method(other.value);
                for k in 0..N {
                    self.slopes[k] = self.slopes[k].$method(other.slopes[k]);
                }
                self
            }
        }

        impl<T: Real, const N: usize> $name<f64> for Dual<T, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                Self { value: self.value.$method(other), ..self }
            }
        }
    };
}

additive_operator!(Add, add);
additive_operator!(Sub, sub);

impl<T: Real, const N: usize> Mul for Dual<T, N> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let mut product = self.chain(self.value * other.value, other.value);
        for k in 0..N {
            product.slopes[k] = self.value.times_plus(other.slopes[k], product.slopes[k]);
        }
        product
    }
}

impl<T: Real, const N: usize> Mul<f64> for Dual<T, N> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self.chain(self.value * factor, self.value.constant(factor))
    }
}

impl<T: Real, const N: usize> Div for Dual<T, N> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        self.mul(other.recip())
    }
}

impl<T: Real, const N: usize> Neg for Dual<T, N> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl<T: Real, const N: usize> Internal for Dual<T, N> {
    #[inline(always)]
    fn all_below(self, bound: f64) -> bool {
        self.value.all_below(bound)
    }

    #[inline(always)]
    fn frozen(self) -> Self {
        Self::fixed(self.value)
    }

    /// With F = R S: dR = R [ω]×, where (tr S · I − S) ω is the axial vector of Rᵀ dF − dFᵀ R.
    /// Unlike the derivative of an SVD, this exists at F = I.
    #[inline(always)]
    fn nearest_rotation(matrix: &Mat3<Self>) -> Mat3<Self> {
        let value = Mat3::from_fn(
            #[inline(always)]
            |i, j| matrix.0[i][j].value,
        );
        let rotation = T::nearest_rotation(&value);
        let compliance = (rotation.transpose() * value).twist_compliance();
        let mut slopes = [rotation; N];
        for (direction, slope) in slopes.iter_mut().enumerate() {
            let twist = (rotation.transpose() * matrix.slope(direction)).axial();
            *slope = rotation * Mat3::crossing(compliance.apply(twist));
        }
        Mat3::varying(&rotation, &slopes)
    }
}

impl<T: Real, const N: usize> Real for Dual<T, N> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::fixed(self.value.constant(value))
    }

    #[inline(always)]
    fn recip(self) -> Self {
        let inverse = self.value.recip();
        self.chain(inverse, -(inverse * inverse))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let root = self.value.sqrt();
        self.chain(root, root.recip() * 0.5)
    }

    #[inline(always)]
    fn exp(self) -> Self {
        let power = self.value.exp();
        self.chain(power, power)
    }

    #[inline(always)]
    fn ln(self) -> Self {
        self.chain(self.value.ln(), self.value.recip())
    }

    #[inline(always)]
    fn ln_1p(self) -> Self {
        self.chain(self.value.ln_1p(), (self.value + 1.0).recip())
    }

    #[inline(always)]
    fn if_less(self, bound: Self, mut then: Self, otherwise: Self) -> Self {
        then.value = self.value.if_less(bound.value, then.value, otherwise.value);
        for k in 0..N {
            then.slopes[k] = self.value.if_less(bound.value, then.slopes[k], otherwise.slopes[k]);
        }
        then
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formula<T: Real>(x: T) -> T {
        (x.sqrt() * x.exp() - x.ln()) / (x.ln_1p() + 2.0) + (x - 1.0).abs()
    }

    #[test]
    fn slopes_match_central_differences() {
        for x in [0.3, 1.7] {
            let slope = formula(Dual { value: x, slopes: [1.0] }).slopes[0];
            assert!((slope - (formula(x + 1e-6) - formula(x - 1e-6)) / 2e-6).abs() < 1e-8);
        }
    }
}
