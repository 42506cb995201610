//! Products of a [`Mat3`] with vectors in space. Unlike nalgebra's, they are always inlined.

use super::{Mat3, Vec3};

impl Mat3<f64> {
    #[inline(always)]
    pub(crate) fn of_rows([x, y, z]: [Vec3; 3]) -> Self {
        Mat3([x.into(), y.into(), z.into()])
    }

    /// a bᵀ.
    #[inline(always)]
    pub(crate) fn outer(a: Vec3, b: Vec3) -> Self {
        Self::of_rows([b * a.x, b * a.y, b * a.z])
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> Vec3 {
        self.0[index].into()
    }

    /// A x.
    #[inline(always)]
    pub(crate) fn times(&self, x: Vec3) -> Vec3 {
        self.apply(x.into()).into()
    }

    /// Aᵀ x.
    #[inline(always)]
    pub(crate) fn transposed_times(&self, x: Vec3) -> Vec3 {
        self.transpose().times(x)
    }
}
