//! Conjugate gradients with a multilevel preconditioner.

use super::multigrid::Preconditioner;
use super::{Indefinite, LinearSolver, Solved};
use crate::math::{Vec3, at_node, dense};
use crate::sparse::BlockMatrix;

/// The residual falls at least by one of these factors, in the preconditioner's norm. The caller's outer iteration
/// supplies any further accuracy.
const REDUCTION: f64 = 1e-4;
const ROUGH_REDUCTION: f64 = 0.1;

const MOST_ITERATIONS: usize = 5000;

pub struct ConjugateGradient {
    /// One over the mass of each free unknown, and zero for the others.
    mobility: Vec<f64>,
    positions: Vec<Vec3>,
    is_rough: bool,
    preconditioner: Option<Preconditioner>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    product: Vec<f64>,
}

impl ConjugateGradient {
    /// A solver that `is_rough` is for a matrix that is itself out of date, and ignores the goal of a solve.
    pub fn new(mobility: &[f64], is_rough: bool) -> Self {
        let zeros = || vec![0.0; mobility.len()];
        Self {
            mobility: mobility.to_vec(),
            positions: Vec::new(),
            is_rough,
            preconditioner: None,
            residual: zeros(),
            direction: zeros(),
            product: zeros(),
        }
    }

    /// Leaves the preconditioned residual in `product`, and returns its product with the residual.
    fn precondition(&mut self) -> Result<f64, Indefinite> {
        self.preconditioner.as_mut().ok_or(Indefinite)?.apply(&self.residual, &mut self.product);
        Ok(dense::dot(&self.product, &self.residual))
    }

    fn is_done(&self, size: f64, first: f64, goal: f64) -> bool {
        let imbalance =
            || dense::sum_of([&self.residual, &self.mobility], |[force, mobility]| force * force * mobility);
        if self.is_rough {
            return size.abs() <= ROUGH_REDUCTION.powi(2) * first;
        }
        size.abs() <= f64::EPSILON.powi(2) * first
            || (size.abs() <= REDUCTION.powi(2) * first && imbalance() <= goal)
    }
}

impl LinearSolver for ConjugateGradient {
    fn place(&mut self, rest: &[Vec3], displacement: &[f64]) {
        self.positions =
            rest.iter().enumerate().map(|(node, rest)| rest + at_node(displacement, node)).collect();
    }

    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        // The old levels go first, so that memory never holds both.
        self.preconditioner = None;
        self.preconditioner = Some(Preconditioner::new(matrix, &self.mobility, &self.positions)?);
        Ok(())
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite> {
        self.residual.copy_from_slice(x);
        x.fill(0.0);
        let mut size = self.precondition()?;
        self.direction.copy_from_slice(&self.product);
        let first = size;
        for iterations in 0..MOST_ITERATIONS {
            if self.is_done(size, first, goal) {
                return Ok(Solved { iterations, converged: true });
            }
            matrix.multiply_transposed(&self.direction, &mut self.product);
            let curvature = dense::dot(&self.direction, &self.product);
            if !(curvature > 0.0 && size > 0.0) {
                return Err(Indefinite);
            }
            dense::add_scaled(x, size / curvature, &self.direction);
            dense::add_scaled(&mut self.residual, -size / curvature, &self.product);
            let previous = size;
            size = self.precondition()?;
            let carried = size / previous;
            dense::update(&mut self.direction, [&self.product], |direction, [new]| new + carried * direction);
        }
        Ok(Solved { iterations: MOST_ITERATIONS, converged: false })
    }
}
