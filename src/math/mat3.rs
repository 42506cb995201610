//! 3 × 3 matrices over any [`Real`].

use super::Real;
use std::ops::{Add, Mul, Neg, Sub};

/// A 3 × 3 matrix, stored by rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mat3<T>(pub [[T; 3]; 3]);

impl Mat3<f64> {
    pub(crate) const ZERO: Self = Mat3([[0.0; 3]; 3]);
    pub(crate) const IDENTITY: Self = Mat3([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
}

impl<T> Mat3<T> {
    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    #[inline(always)]
    pub fn from_fn(entry: impl Fn(usize, usize) -> T) -> Self {
        Mat3([
            [entry(0, 0), entry(0, 1), entry(0, 2)],
            [entry(1, 0), entry(1, 1), entry(1, 2)],
            [entry(2, 0), entry(2, 1), entry(2, 2)],
        ])
    }
}

/// As `array::from_fn`, which is not reliably inlined.
#[inline(always)]
pub fn triple<T>(entry: impl Fn(usize) -> T) -> [T; 3] {
    [entry(0), entry(1), entry(2)]
}

#[inline(always)]
pub fn dot<T: Real>(a: [T; 3], b: [T; 3]) -> T {
    a[0].times_plus(b[0], a[1].times_plus(b[1], a[2] * b[2]))
}

#[inline(always)]
pub fn cross<T: Real>(a: [T; 3], b: [T; 3]) -> [T; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

impl<T: Real> Mat3<T> {
    /// Aᵀ.
    #[inline(always)]
    pub fn transpose(self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| self.0[j][i],
        )
    }

    /// (A + Aᵀ) / 2.
    #[inline(always)]
    pub fn symmetric_part(self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| if i == j { self.0[i][i] } else { (self.0[i][j] + self.0[j][i]) * 0.5 },
        )
    }

    /// A + s I.
    #[inline(always)]
    pub fn plus_identity(self, s: T) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| if i == j { self.0[i][i] + s } else { self.0[i][j] },
        )
    }

    /// s A, for a constant s.
    #[inline(always)]
    pub fn scaled(self, s: f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| self.0[i][j] * s,
        )
    }

    /// A x.
    #[inline(always)]
    pub fn apply(self, x: [T; 3]) -> [T; 3] {
        [dot(self.0[0], x), dot(self.0[1], x), dot(self.0[2], x)]
    }

    /// tr A.
    #[inline(always)]
    pub fn trace(self) -> T {
        self.0[0][0] + self.0[1][1] + self.0[2][2]
    }

    /// A − tr A / 3 · I.
    #[inline(always)]
    pub(crate) fn deviator(self) -> Self {
        self.plus_identity(self.trace() * (-1.0 / 3.0))
    }

    /// The vector ω for which ω × x = (A − Aᵀ) x.
    #[inline(always)]
    pub(crate) fn axial(self) -> [T; 3] {
        let Mat3(a) = self;
        [a[2][1] - a[1][2], a[0][2] - a[2][0], a[1][0] - a[0][1]]
    }

    /// The matrix of x ↦ ω × x.
    #[inline(always)]
    pub(crate) fn crossing([x, y, z]: [T; 3]) -> Self {
        let zero = x.constant(0.0);
        Mat3([[zero, -z, y], [z, zero, -x], [-y, x, zero]])
    }

    /// (tr S · I − S)⁻¹, for the stretch S of F = R S. It takes the axial vector of Rᵀ dF to the turn of R.
    #[inline(always)]
    pub(crate) fn twist_compliance(self) -> Self {
        let stiffness = (-self).plus_identity(self.trace());
        // The determinant vanishes where the nearest rotation is not unique.
        let (determinant, least) = (stiffness.determinant(), self.trace().constant(1e-6));
        stiffness.cofactor() * determinant.if_less(least, least, determinant).recip()
    }

    /// `then` where `value < bound`, and `otherwise` elsewhere.
    #[inline(always)]
    pub(crate) fn if_less(value: T, bound: T, then: Self, otherwise: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| value.if_less(bound, then.0[i][j], otherwise.0[i][j]),
        )
    }

    /// A : A, the sum of the squared entries.
    #[inline(always)]
    pub fn norm_squared(self) -> T {
        let Mat3([a, b, c]) = self;
        dot(a, a) + dot(b, b) + dot(c, c)
    }

    /// det A.
    #[inline(always)]
    pub fn determinant(self) -> T {
        let Mat3([a, b, c]) = self;
        dot(a, cross(b, c))
    }

    /// det A · A⁻ᵀ, which exists for a singular A too.
    #[inline(always)]
    pub fn cofactor(self) -> Self {
        let Mat3([a, b, c]) = self;
        Mat3([cross(b, c), cross(c, a), cross(a, b)])
    }
}

impl<T: Real> Add for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| self.0[i][j] + other.0[i][j],
        )
    }
}

impl<T: Real> Sub for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| self.0[i][j] - other.0[i][j],
        )
    }
}

impl<T: Real> Neg for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| -self.0[i][j],
        )
    }
}

impl<T: Real> Mul for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let columns = other.transpose();
        Self::from_fn(
            #[inline(always)]
            |i, j| dot(self.0[i], columns.0[j]),
        )
    }
}

impl<T: Real> Mul<T> for Mat3<T> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i, j| self.0[i][j] * factor,
        )
    }
}
