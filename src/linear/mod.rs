//! Linear solvers and eigenvalues for [`BlockMatrix`](crate::sparse::BlockMatrix), and solvers for a [`ScalarMatrix`].

mod analysis;
mod cg;
mod cholesky;
mod davidson;
mod frontal;
mod gmres;
mod lanczos;
mod lbfgs;
mod multigrid;
mod panel;
mod rounded;
mod scalar;
mod stationary;
mod substitution;
mod tree;

pub use analysis::Analysis;
pub use cg::ConjugateGradient;
pub use cholesky::Cholesky;
pub use davidson::{Operator, combine, lowest_eigenpairs, sorted_eigenpairs};
pub use gmres::Gmres;
pub use lanczos::largest_eigenvalue;
pub use lbfgs::Lbfgs;
pub use scalar::{ScalarFactor, ScalarMatrix};
pub use stationary::Relaxation;

use crate::math::Vec3;
use crate::sparse::BlockMatrix;

/// The matrix is not positive definite, to working precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indefinite;

/// How a solve went. A direct one takes one iteration.
#[derive(Clone, Copy, Debug)]
pub struct Solved {
    pub iterations: usize,
    pub converged: bool,
}

/// Solves symmetric positive definite systems on the free unknowns. The rows and columns of the
/// others are left out, and their entries of the solution are zero.
pub trait LinearSolver: Send {
    /// Says where the nodes are, before a matrix is factorised.
    fn place(&mut self, _rest: &[Vec3], _displacement: &[f64]) {}

    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite>;

    /// Keeps every digit of its later factors. Returns whether it was rounding them, in which case it now has none.
    fn stop_rounding(&mut self) -> bool {
        false
    }

    /// Overwrites the right-hand side `x` with the solution. `matrix` is the one last factorised.
    ///
    /// An iterative solver goes on at least until Σ r²/m, for its residual r, is down to `goal`. Without
    /// that, noise in the stiff modes could use up its reduction and hide the soft ones.
    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite>;
}

#[cfg(test)]
mod tests;
