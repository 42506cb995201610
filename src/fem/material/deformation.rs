//! The deformation gradient and the strains derived from it.

use crate::math::{Mat3, Real};

/// The deformation gradient F = I + H at a point.
///
/// It is held as H, and the strains are computed from H, so they keep their digits where steel
/// strains by 1e-9. Prefer them to arithmetic on [`Deformation::gradient`].
#[derive(Clone, Copy)]
pub struct Deformation<T> {
    h: Mat3<T>,
}

impl<T: Real> Deformation<T> {
    /// From the displacement gradient H.
    #[inline(always)]
    pub fn new(displacement_gradient: Mat3<T>) -> Self {
        Self { h: displacement_gradient }
    }

    /// H = F − I.
    #[inline(always)]
    pub fn displacement_gradient(&self) -> Mat3<T> {
        self.h
    }

    /// F.
    #[inline(always)]
    pub fn gradient(&self) -> Mat3<T> {
        self.h.plus_identity(self.h.0[0][0].constant(1.0))
    }

    /// Green's strain, (FᵀF − I) / 2.
    #[inline(always)]
    pub fn green_strain(&self) -> Mat3<T> {
        self.h.symmetric_part() + (self.h.transpose() * self.h).scaled(0.5)
    }

    /// (I₁ − 3) / 2, where I₁ = F : F. It is the trace of Green's strain.
    #[inline(always)]
    pub fn green_trace(&self) -> T {
        self.h.trace() + self.h.norm_squared() * 0.5
    }

    /// J − 1, where J = det F.
    #[inline(always)]
    pub fn volume_change(&self) -> T {
        self.h.trace() + (self.h.cofactor().trace() + self.h.determinant())
    }

    /// cof F − I, where cof F = ∂J/∂F.
    #[inline(always)]
    pub fn cofactor_change(&self) -> Mat3<T> {
        (self.h.cofactor() - self.h.transpose()).plus_identity(self.h.trace())
    }

    /// The proper rotation R nearest to F.
    #[inline(always)]
    pub fn rotation(&self) -> Mat3<T> {
        T::nearest_rotation(&self.gradient())
    }
}
