//! Conjugate gradients with a block-Jacobi preconditioner.

use super::{Indefinite, LinearSolver, Solved};
use crate::math::{Mat3, dense};
use crate::sparse::BlockMatrix;

/// The residual falls at least by this factor, in the preconditioner's norm. The caller's outer iteration
/// supplies any further accuracy.
const REDUCTION: f64 = 1e-4;

pub struct ConjugateGradient {
    /// One over the mass of each free unknown, and zero for the others.
    mobility: Vec<f64>,
    /// The inverse of each diagonal block on its free unknowns, and zero on the others.
    inverses: Vec<Mat3<f64>>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    product: Vec<f64>,
}

impl ConjugateGradient {
    pub fn new(mobility: &[f64]) -> Self {
        let zeros = || vec![0.0; mobility.len()];
        Self {
            mobility: mobility.to_vec(),
            inverses: Vec::new(),
            residual: zeros(),
            direction: zeros(),
            product: zeros(),
        }
    }

    /// Leaves the preconditioned residual in `product`, and returns its product with the residual.
    fn precondition(&mut self) -> f64 {
        let blocks = self.product.as_chunks_mut::<3>().0.iter_mut().zip(self.residual.as_chunks::<3>().0);
        for ((out, residual), inverse) in blocks.zip(&self.inverses) {
            *out = inverse.apply(*residual);
        }
        dense::dot(&self.product, &self.residual)
    }
}

impl LinearSolver for ConjugateGradient {
    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        self.inverses.clear();
        for (node, mobility) in self.mobility.as_chunks::<3>().0.iter().enumerate() {
            let free = mobility.map(|mobility| f64::from(mobility > 0.0));
            let Mat3(block) = matrix.diagonal_block(node);
            let pinned_diagonal = |i: usize, j: usize| if i == j { 1.0 - free[i] } else { 0.0 };
            let block =
                nalgebra::Matrix3::from_fn(|i, j| free[i] * free[j] * block[i][j] + pinned_diagonal(i, j));
            let inverse = block.cholesky().ok_or(Indefinite)?.inverse();
            self.inverses.push(Mat3::from_fn(|i, j| free[i] * free[j] * inverse[(i, j)]));
        }
        Ok(())
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite> {
        self.residual.copy_from_slice(x);
        x.fill(0.0);
        let mut size = self.precondition();
        self.direction.copy_from_slice(&self.product);
        let (first, most) = (size, 1000 + 4 * x.len());
        for iterations in 0..most {
            let imbalance = || {
                dense::sum_of([&self.residual, &self.mobility], |[force, mobility]| force * force * mobility)
            };
            if size <= f64::EPSILON.powi(2) * first
                || (size <= REDUCTION.powi(2) * first && imbalance() <= goal)
            {
                return Ok(Solved { iterations, converged: true });
            }
            matrix.multiply_transposed(&self.direction, &mut self.product);
            let curvature = dense::dot(&self.direction, &self.product);
            if curvature <= 0.0 {
                return Err(Indefinite);
            }
            dense::add_scaled(x, size / curvature, &self.direction);
            dense::add_scaled(&mut self.residual, -size / curvature, &self.product);
            let previous = size;
            size = self.precondition();
            let carried = size / previous;
            dense::update(&mut self.direction, [&self.product], |direction, [new]| new + carried * direction);
        }
        Ok(Solved { iterations: most, converged: false })
    }
}
