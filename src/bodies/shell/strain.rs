//! What the terms of a shell need of its stretching and of its bending, and the assembly that they share.

use super::angles::SideAngle;
use super::facet::MidSurface;
use super::run::FacetRun;
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3, add_at_node, at_node};
use crate::model::{Kinematics, State, StepEnds};

/// A matrix over the blocks of one triangle, by row and column.
pub type FacetMatrix<const N: usize> = [[Mat3<f64>; N]; N];

/// Three measures, and at each corner the gradient of each, in a row.
pub type CornerMeasures<T> = ([T; 3], [Mat3<T>; 3]);

/// Three measures q on each triangle, one for each side, that no rigid motion changes. They depend on `N` blocks.
pub trait ShellStrain<const N: usize>: Send + Sync + 'static {
    /// What the second derivatives need of the present shape.
    type Shape;

    /// Whether it keeps frames in the state's history.
    const HAS_FRAMES: bool;

    fn surface(&self) -> &MidSurface;

    /// From the measures of a triangle to its strain tensor.
    fn to_tensor(&self, facet: usize) -> &Mat3<f64>;

    fn stencils(&self, couple: &mut dyn FnMut(&[u32]));

    fn measure(&self, facet: usize, at: Kinematics) -> (SideMeasures<N>, Self::Shape);

    /// Of triangles that no clamp holds: the measures, and their gradients at each corner.
    fn measure_unclamped<R: FacetRun>(&self, run: R, at: Kinematics) -> CornerMeasures<R::Number>;

    /// The angle that each measure of a triangle grows with, if they have angles.
    fn angles(&self, facet: usize) -> Option<&[SideAngle; 3]>;

    /// Calls `visit` with the row, the column and the value of blocks whose sum is Σ `weights`ᵢ ∇²qᵢ.
    fn hessian(&self, shape: &Self::Shape, weights: Vec3, visit: impl FnMut(usize, usize, Mat3<f64>));

    /// The part of a `stress` for which that sum is semidefinite, if there is any.
    fn stiffening_part(stress: Vec3) -> Option<Vec3>;

    /// Adds −Σ `weights`ᵢ ḡᵢ for each triangle, where ḡᵢ takes the motion over a step to the change of qᵢ.
    fn add_mean_forces(&self, ends: StepEnds, weights: &[[f64; 3]], forces: &mut [f64]);

    /// See [`Term::commit`](crate::model::Term::commit).
    fn commit(&self, _state: &mut State) {}

    /// See [`Term::nodal_rotations`](crate::model::Term::nodal_rotations).
    fn nodal_rotations(&self, _displacement: &[f64], _rotations: &mut [Mat3<f64>]) {}

    /// See [`Term::spin_axes`](crate::model::Term::spin_axes).
    fn spin_axes(&self, _displacement: &[f64], _visit: &mut dyn FnMut(usize, Vec3)) {}

    #[inline(always)]
    fn is_any_clamped(&self, run: impl FacetRun) -> bool {
        let mut is_any = false;
        for angles in run.facets().filter_map(|facet| self.angles(facet)) {
            is_any |= angles[0].clamp.is_some() | angles[1].clamp.is_some() | angles[2].clamp.is_some();
        }
        is_any
    }

    /// ∂U/∂q, from the `stress` of a triangle.
    #[inline(always)]
    fn conjugate(&self, facet: usize, stress: Vec3) -> Vec3 {
        self.to_tensor(facet).transposed_times(stress) * self.surface().facets[facet].area
    }

    /// ∂²U/∂q², from the `tangent` of its law.
    #[inline(always)]
    fn conjugate_tangent(&self, facet: usize, tangent: &Mat3<f64>) -> Mat3<f64> {
        self.to_tensor(facet).transpose()
            * *tangent
            * *self.to_tensor(facet)
            * self.surface().facets[facet].area
    }

    /// Adds Σ `weights`ᵢ ∇²qᵢ `direction` to `out`.
    #[inline(always)]
    fn add_hessian_product(
        &self,
        shape: &Self::Shape,
        weights: Vec3,
        direction: &[Vec3; N],
        out: &mut [Vec3; N],
    ) {
        self.hessian(
            shape,
            weights,
            #[inline(always)]
            |row, column, block| out[row] += block.times(direction[column]),
        );
    }
}

pub struct SideMeasures<const N: usize> {
    /// Some may be the same.
    pub blocks: [u32; N],
    pub values: Vec3,
    /// For each block: the gradient of each measure, in a row.
    pub gradients: [Mat3<f64>; N],
}

#[allow(clippy::needless_range_loop, reason = "loops over indices are unrolled whatever is inlined")]
impl<const N: usize> SideMeasures<N> {
    #[inline(always)]
    pub fn gather(&self, values: &[f64]) -> [Vec3; N] {
        let mut own = [Vec3::zeros(); N];
        for block in 0..N {
            own[block] = at_node(values, self.blocks[block] as usize);
        }
        own
    }

    /// How fast the measures change in this `motion` of the blocks.
    #[inline(always)]
    pub fn rates(&self, motion: &[Vec3; N]) -> Vec3 {
        let mut rates = Vec3::zeros();
        for block in 0..N {
            rates += self.gradients[block].times(motion[block]);
        }
        rates
    }

    /// Σ `weights`ᵢ ∇qᵢ.
    #[inline(always)]
    pub fn spread(&self, weights: Vec3) -> [Vec3; N] {
        let mut own = [Vec3::zeros(); N];
        for block in 0..N {
            own[block] = self.gradients[block].transposed_times(weights);
        }
        own
    }

    /// Σ `stiffness`ᵢⱼ ∇qᵢ ∇qⱼᵀ, for a symmetric `stiffness`.
    #[inline(always)]
    pub fn congruence(&self, stiffness: &Mat3<f64>) -> FacetMatrix<N> {
        let mut matrix = [[Mat3::ZERO; N]; N];
        for column in 0..N {
            let right = *stiffness * self.gradients[column];
            for row in 0..=column {
                let block = self.gradients[row].transpose() * right;
                matrix[column][row] = block.transpose();
                matrix[row][column] = block;
            }
        }
        matrix
    }
}

impl MidSurface {
    /// Adds to `out` what `of_facet` gives for the blocks of each triangle.
    pub fn add_product<const N: usize>(
        &self,
        out: &mut [f64],
        of_facet: impl Fn(usize) -> ([u32; N], [Vec3; N]) + Sync,
    ) {
        self.slabs.accumulate(out, &|node| 3 * node, &|facets, skipped, out| {
            for facet in facets {
                let (blocks, vectors) = of_facet(facet);
                for (index, block) in blocks.iter().enumerate() {
                    add_at_node(out, *block as usize - skipped / 3, vectors[index]);
                }
            }
            0.0
        });
    }

    /// Adds to `matrix` what `of_facet` gives for the blocks of each triangle.
    pub fn assemble<const N: usize>(
        &self,
        matrix: &mut BlockMatrix,
        of_facet: impl Fn(usize) -> ([u32; N], FacetMatrix<N>) + Sync,
    ) {
        matrix.fill_slabs(&self.slabs, &|facets, mut columns| {
            for facet in facets {
                let (blocks, own) = of_facet(facet);
                for (column, &block) in blocks.iter().enumerate() {
                    columns.add_rows(&blocks, block, &mut [0; N], |row, i, j| own[row][column].0[i][j]);
                }
            }
        });
    }
}
