//! A linear solver from outside the crate. It may be exact or rough, so it preconditions conjugate gradients.

use super::cg::REDUCTION;
use super::{BlockMatrix, Indefinite, LinearSolver, Solved, SparseMatrix};
use crate::error::SolveFailure;
use crate::interrupt;
use crate::math::dense;
use std::sync::Arc;

const MOST_ITERATIONS: usize = 5000;

/// A way to solve the linear systems of Newton's method. Each run gets its own instance.
///
/// ```
/// use stiffstep::{Registry, SolveFailure, SparseMatrix, SparseSolver};
///
/// #[derive(Default)]
/// struct Jacobi(Vec<f64>);
///
/// impl SparseSolver for Jacobi {
///     fn prepare(&mut self, matrix: SparseMatrix) -> Result<(), SolveFailure> {
///         let diagonal = |row| matrix.row(row).filter(|&(column, _)| column == row).map(|(_, value)| value).sum();
///         self.0 = (0..matrix.size()).map(diagonal).collect();
///         Ok(())
///     }
///
///     fn solve(&mut self, x: &mut [f64]) {
///         x.iter_mut().zip(&self.0).for_each(|(x, diagonal)| *x /= diagonal);
///     }
/// }
///
/// Registry::default().add_linear_solver("diagonal", Jacobi::default);
/// ```
pub trait SparseSolver: Send {
    /// Takes the symmetric `matrix` of the solves to come. It is on the free DOFs, in the order of the mesh files.
    ///
    /// An error says that it is not positive definite. The next matrix is then its projection, which is.
    fn prepare(&mut self, matrix: SparseMatrix) -> Result<(), SolveFailure>;

    /// Overwrites the right-hand side `x` with the solution, or with an estimate of it.
    fn solve(&mut self, x: &mut [f64]);
}

/// Makes the instance of a [`SparseSolver`] for one run.
pub type NewSparseSolver = Arc<dyn Fn() -> Box<dyn SparseSolver> + Send + Sync>;

pub struct AddedSolver {
    inner: Box<dyn SparseSolver>,
    /// The DOF of each of its unknowns.
    unknowns: Vec<usize>,
    /// One over the lumped mass of each free DOF, and zero for the others.
    inverse_mass: Vec<f64>,
    /// It sees a matrix only once it is to solve with it, so restoring a snapshot calls none of its code.
    is_prepared: bool,
}

impl AddedSolver {
    /// `nodes` are in the order in which `inner` is to see them.
    pub fn new(inner: Box<dyn SparseSolver>, nodes: &[u32], inverse_mass: &[f64]) -> Self {
        let dofs = nodes.iter().flat_map(|&node| 3 * node as usize..3 * node as usize + 3);
        let unknowns = dofs.filter(|&dof| inverse_mass[dof] != 0.0).collect();
        Self { inner, unknowns, inverse_mass: inverse_mass.to_vec(), is_prepared: false }
    }

    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        let mut packed: Vec<f64> = self.unknowns.iter().map(|&dof| residual[dof]).collect();
        self.inner.solve(&mut packed);
        for (&dof, value) in self.unknowns.iter().zip(packed) {
            out[dof] = value;
        }
    }

    /// Σ r²/m.
    fn imbalance(&self, residual: &[f64]) -> f64 {
        dense::sum_of([residual, &self.inverse_mass], |[force, inverse]| force * force * inverse)
    }
}

impl LinearSolver for AddedSolver {
    fn factorize(&mut self, _: &BlockMatrix) -> Result<(), Indefinite> {
        self.is_prepared = false;
        Ok(())
    }

    /// Flexible conjugate gradients (Notay 2000), since a rough solve need be neither symmetric nor linear. It stops by
    /// the residual itself, so an exact solver is called once, and no solver can fake convergence.
    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite> {
        let zeros = || vec![0.0; x.len()];
        let [mut estimate, mut direction, mut product] = [zeros(), zeros(), zeros()];
        let mut residual = x.to_vec();
        x.fill(0.0);
        let first = self.imbalance(&residual);
        if !first.is_finite() {
            return Ok(Solved { iterations: 0, converged: false });
        }
        let enough = goal.clamp(f64::EPSILON.powi(2) * first, REDUCTION.powi(2) * first);
        let mut curvature = 1.0;
        for iterations in 0..MOST_ITERATIONS {
            if self.imbalance(&residual) <= enough {
                return Ok(Solved { iterations, converged: true });
            }
            if !self.is_prepared {
                let sparse_part = SparseMatrix::of_blocks(matrix).selected(&self.unknowns);
                if !sparse_part.values.iter().all(|value| value.is_finite()) {
                    return Err(Indefinite);
                }
                self.inner.prepare(sparse_part).map_err(|_| Indefinite)?;
                self.is_prepared = true;
            }
            self.precondition(&residual, &mut estimate);
            let beta = -dense::dot(&estimate, &product) / curvature;
            dense::update(&mut direction, [&estimate], |direction, [estimate]| estimate + beta * direction);
            matrix.multiply_transposed(&direction, &mut product);
            curvature = dense::dot(&direction, &product);
            if !(curvature > 0.0 && curvature.is_finite()) {
                return Err(Indefinite);
            }
            let length = dense::dot(&direction, &residual) / curvature;
            dense::add_scaled(x, length, &direction);
            dense::add_scaled(&mut residual, -length, &product);
            interrupt::check();
        }
        Ok(Solved { iterations: MOST_ITERATIONS, converged: false })
    }
}
