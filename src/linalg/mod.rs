//! Sparse matrices, linear solvers and eigenvalues.

mod added;
mod anderson;
mod arnoldi;
mod cg;
mod cholesky;
mod davidson;
mod faer_cholesky;
mod frontal;
mod gmres;
mod inverse;
mod lanczos;
mod lbfgs;
mod levenberg_marquardt;
mod multigrid;
mod ordering;
mod panel;
mod pcg;
mod phi;
mod rounded;
mod scalar;
mod sherman_morrison;
mod sparse;
mod stationary;
mod substitution;
mod substructures;
mod symbolic;
mod tree;

pub use added::{AddedSolver, NewSparseSolver, SparseSolver};
pub use anderson::Anderson;
pub use arnoldi::{Arnoldi, Preconditioned};
pub use cg::ConjugateGradient;
pub use cholesky::Cholesky;
pub use davidson::{
    EigenGoal, Operator, RitzBlock, block_size, combine, lowest_block, lowest_eigenpairs, orthonormalized,
    overlaps, sorted_eigenpairs, vectors_kept,
};
pub use faer_cholesky::FaerCholesky;
pub use gmres::Gmres;
pub use inverse::InverseColumns;
pub use lanczos::{largest_eigenvalue, largest_generalized_eigenvalue};
pub use lbfgs::{Lbfgs, Objective, minimize_by_lbfgs};
pub use levenberg_marquardt::{GaussNewtonModel, LeastSquares, StepReview, levenberg_marquardt};
pub use pcg::{Pcg, PcgSystem, SearchDirection};
pub use phi::{INTEGRALS, propagate};
pub use scalar::{ScalarFactor, ScalarMatrix};
pub use sparse::{
    BlockColumns, BlockMatrix, CornerNodes, Graph, Incidence, Outer, Slabs, SparseMatrix, Structure, colours,
    connected_components,
};
pub use stationary::Relaxation;
pub use substructures::{NodeLink, Substructure, SubstructureFactor};
pub use symbolic::SymbolicFactor;

use crate::math::{Vec3, dense};

/// The matrix is not positive definite, to working precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indefinite;

/// How a solve went. A direct one takes one iteration.
#[derive(Clone, Copy, Debug)]
pub struct Solved {
    pub iterations: usize,
    pub converged: bool,
}

/// How a node takes part in rigid motions.
#[derive(Clone, Copy)]
pub enum NodePlace {
    /// A point, at this position.
    Point(Vec3),
    /// Each DOF changes at the rate axis · ω in a rotation ω, and not at all in a translation.
    Axes([Vec3; 3]),
}

/// Solves symmetric positive definite systems on the free DOFs. The rows and columns of the
/// others are left out, and their entries of the solution are zero.
pub trait LinearSolver: Send {
    /// Says where the nodes are, before a matrix is factorised.
    fn place(&mut self, _places: &dyn Fn() -> Vec<NodePlace>) {}

    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite>;

    /// Keeps every digit of its later factors. Returns whether it was rounding them, in which case it now has none.
    fn stop_rounding(&mut self) -> bool {
        false
    }

    /// What the blocks of the inverse among these `nodes` are found from, if it can tell. It leaves out the matrix's
    /// dense parts.
    fn inverse_columns(&self, _nodes: &[u32]) -> Option<Vec<InverseColumns>> {
        None
    }

    /// Overwrites the right-hand side `x` with the solution. `matrix` is the one last factorised.
    ///
    /// An iterative solver goes on at least until Σ r²/m, for its residual r, is down to `goal`. Without
    /// that, noise in the stiff modes could use up its reduction and hide the soft ones.
    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite>;
}

/// The relative error, in the energy norm, with which `solver` solves `matrix` x = `load`. One step of iterative
/// refinement estimates it, so this takes two solves.
pub fn solve_error(solver: &mut dyn LinearSolver, matrix: &BlockMatrix, load: &[f64]) -> f64 {
    let (mut response, mut residual) = (load.to_vec(), vec![0.0; load.len()]);
    let first = solver.solve(matrix, &mut response, 0.0);
    matrix.multiply_transposed(&response, &mut residual);
    dense::add_scaled(&mut residual, -1.0, load);
    let mut error = residual.clone();
    match first.and(solver.solve(matrix, &mut error, 0.0)) {
        Ok(_) => (dense::dot(&error, &residual) / dense::dot(&response, load)).sqrt(),
        Err(Indefinite) => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests;
