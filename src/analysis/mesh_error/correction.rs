//! The correction w: a few iterations of conjugate gradients on K w = r, in the richer space.
//!
//! K is that of Hooke's law on the deformed elements. The preconditioner is block Jacobi, so w reaches only a few
//! elements from where the residual r is. That is all that the estimate needs, and it keeps K's null space, and the soft
//! modes for which Hooke's law is a poor guide, out of w.

use super::basis::MOST_SHAPES;
use super::lanes::{
    EnrichedPart, FunctionSums, LaneGroup, Pass, SYMMETRIC, symmetric_entries, symmetric_tensor,
};
use crate::linalg::{Pcg, PcgSystem, SearchDirection};
use crate::math::{Mat3, Real, dense, parallel, triple};
use pulp::Simd;

/// Fewer blocks than this are not worth handing to another thread.
const BLOCKS_PER_TASK: usize = 2048;

/// K times a field.
struct StiffnessProduct<'a>(&'a [[f64; 3]]);

impl Pass<3> for StiffnessProduct<'_> {
    const IS_HOT: bool = true;

    type Kept = ();

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<3>, (): &mut ()) {
        let basis = group.part.basis;
        let vectors = group.gather_field(self.0, 0..basis.shapes.len());
        let to_flux = group.inverse_jacobian().transpose() * group.load(&group.batch.volumes);
        let mut forces = [[group.zero(); 3]; MOST_SHAPES];
        for moment in 0..basis.moments() {
            group.add_divergence(moment, group.stress(moment, &vectors) * to_flux, &mut forces);
        }
        group.scatter_field(&forces, sums);
    }
}

/// The diagonal blocks of K. For each shape it holds the mean of ∂/∂ξ ⊗ ∂/∂ξ.
struct DiagonalBlocks(Vec<Mat3<f64>>);

impl DiagonalBlocks {
    fn new(part: &EnrichedPart) -> Self {
        let slopes = &part.basis.slopes;
        let mean = |shape: usize| {
            Mat3::from_fn(|i, j| slopes.iter().map(|own| own[shape][i] * own[shape][j]).sum::<f64>())
        };
        Self((0..part.basis.shapes.len()).map(mean).collect())
    }
}

impl Pass<6> for DiagonalBlocks {
    type Kept = ();

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<6>, (): &mut ()) {
        let (part, inverse, zero) = (group.part, group.inverse_jacobian(), group.zero());
        let (mu, lambda, capped) = (part.moduli.mu, part.lambdas[0], part.lambdas[part.lambdas.len() - 1]);
        for (shape, (reference, slope)) in self.0.iter().zip(&part.basis.slopes[0]).enumerate() {
            let reference = Mat3::from_fn(
                #[inline(always)]
                |i, j| zero.constant(reference.0[i][j]),
            );
            let spread = inverse.transpose() * reference * inverse;
            let mean = inverse.transpose().apply(triple(
                #[inline(always)]
                |axis| zero.constant(slope[axis]),
            ));
            let dilatation = Mat3::from_fn(
                #[inline(always)]
                |i, j| mean[i] * mean[j] * (lambda - capped),
            );
            let block = (spread.scaled(mu + capped) + dilatation).plus_identity(spread.trace() * mu);
            group.scatter(&symmetric_entries(block * group.load(&group.batch.volumes)), shape, sums);
        }
    }
}

/// The inverse of each diagonal block of K on its free axes.
pub struct BlockJacobi(Vec<[f64; 6]>);

impl BlockJacobi {
    pub fn new(parts: &[EnrichedPart], is_held: &[[bool; 3]]) -> Self {
        let mut blocks = vec![[0.0; 6]; is_held.len()];
        for part in parts {
            part.add(&DiagonalBlocks::new(part), &mut blocks);
        }
        parallel::for_each_run(&mut blocks, BLOCKS_PER_TASK, &|first, run| {
            for (entries, is_held) in run.iter_mut().zip(&is_held[first..]) {
                let (block, is_free) =
                    (symmetric_tensor(*entries), |i: usize, j: usize| !is_held[i] && !is_held[j]);
                // With a trace of 1, the determinant is in range in any units.
                let scale = block.trace().recip();
                let block =
                    Mat3::from_fn(
                        |i, j| if is_free(i, j) { block.0[i][j] * scale } else { f64::from(i == j) },
                    );
                let inverse = block.cofactor().scaled(scale / block.determinant());
                *entries = SYMMETRIC.map(|[i, j]| if is_free(i, j) { inverse.0[i][j] } else { 0.0 });
            }
        });
        Self(blocks)
    }
}

pub struct CorrectionSystem<'a> {
    pub parts: &'a [EnrichedPart],
    pub preconditioner: &'a BlockJacobi,
}

impl CorrectionSystem<'_> {
    pub fn solve(mut self, residual: &[[f64; 3]], iterations: usize) -> Vec<[f64; 3]> {
        let mut correction = residual.to_vec();
        // The iteration breaks off only where nothing but round-off is left, and keeps its last iterate.
        let _ = Pcg::default().solve(&mut self, correction.as_flattened_mut(), iterations);
        correction
    }
}

impl PcgSystem for CorrectionSystem<'_> {
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        let (blocks, residual) = (&self.preconditioner.0, residual.as_chunks::<3>().0);
        parallel::for_each_run(out.as_chunks_mut::<3>().0, BLOCKS_PER_TASK, &|first, run| {
            for ((out, &block), &residual) in run.iter_mut().zip(&blocks[first..]).zip(&residual[first..]) {
                *out = symmetric_tensor(block).apply(residual);
            }
        });
    }

    fn multiply(&mut self, direction: SearchDirection, out: &mut [f64]) {
        dense::clear(out);
        for part in self.parts {
            part.add(&StiffnessProduct(direction.p.as_chunks().0), out.as_chunks_mut().0);
        }
    }

    fn is_solved(&self, _residual: &[f64], size: f64, _first: f64) -> bool {
        size == 0.0
    }
}
