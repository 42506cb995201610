//! Conjugate gradients with a block-Jacobi preconditioner.

use super::{Indefinite, LinearSolver, Solved};
use crate::math::{Mat3, dense};
use crate::sparse::BlockMatrix;

/// The residual falls by this factor, in the preconditioner's norm. The caller's outer iteration
/// supplies any further accuracy.
const REDUCTION: f64 = 1e-4;

pub struct ConjugateGradient {
    free: Vec<f64>,
    /// The inverse of each diagonal block on its free unknowns, and zero on the others.
    inverses: Vec<Mat3<f64>>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    product: Vec<f64>,
}

impl ConjugateGradient {
    pub fn new(free: &[f64]) -> Self {
        let zeros = || vec![0.0; free.len()];
        Self {
            free: free.to_vec(),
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
        for (node, free) in self.free.chunks(3).enumerate() {
            let Mat3(block) = matrix.diagonal_block(node);
            let pinned_diagonal = |i: usize, j: usize| if i == j { 1.0 - free[i] } else { 0.0 };
            let block =
                nalgebra::Matrix3::from_fn(|i, j| free[i] * free[j] * block[i][j] + pinned_diagonal(i, j));
            let inverse = block.cholesky().ok_or(Indefinite)?.inverse();
            self.inverses.push(Mat3::from_fn(|i, j| free[i] * free[j] * inverse[(i, j)]));
        }
        Ok(())
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64]) -> Result<Solved, Indefinite> {
        self.residual.copy_from_slice(x);
        x.fill(0.0);
        let mut size = self.precondition();
        self.direction.copy_from_slice(&self.product);
        let (enough, most) = (REDUCTION * REDUCTION * size, 1000 + 4 * x.len());
        let mut iterations = 0;
        while size > enough && iterations < most {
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
            iterations += 1;
        }
        Ok(Solved { iterations, converged: size <= enough })
    }
}
