//! Conjugate gradients with a multilevel preconditioner.

use super::multigrid::{Coarsening, Multigrid};
use super::{BlockMatrix, Indefinite, LinearSolver, NodePlace, Pcg, PcgSystem, SearchDirection, Solved};
use crate::interrupt;
use crate::math::dense;

/// The residual falls at least by one of these factors, in the preconditioner's norm. The caller's outer iteration
/// supplies any further accuracy.
pub(super) const REDUCTION: f64 = 1e-4;
const ROUGH_REDUCTION: f64 = 0.1;

const MOST_ITERATIONS: usize = 5000;

pub struct ConjugateGradient {
    /// One over the lumped mass of each free DOF, and zero for the others.
    inverse_mass: Vec<f64>,
    places: Vec<NodePlace>,
    is_rough: bool,
    multigrid: Option<Multigrid>,
    coarsening: Coarsening,
    pcg: Pcg,
}

impl ConjugateGradient {
    /// A solver that `is_rough` is for a matrix that is itself out of date, and ignores the goal of a solve.
    pub fn new(inverse_mass: &[f64], is_rough: bool) -> Self {
        let inverse_mass = inverse_mass.to_vec();
        Self {
            inverse_mass,
            places: Vec::new(),
            is_rough,
            multigrid: None,
            coarsening: Coarsening::default(),
            pcg: Pcg::default(),
        }
    }
}

struct MultigridSystem<'a> {
    matrix: &'a BlockMatrix,
    multigrid: &'a mut Multigrid,
    inverse_mass: &'a [f64],
    /// See [`LinearSolver::solve`]. A rough solve has none.
    goal: Option<f64>,
}

impl PcgSystem for MultigridSystem<'_> {
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        interrupt::check();
        self.multigrid.apply(residual, out);
    }

    fn multiply(&mut self, direction: SearchDirection, out: &mut [f64]) {
        self.matrix.multiply_transposed(direction.p, out);
    }

    fn is_solved(&self, residual: &[f64], size: f64, first: f64) -> bool {
        let Some(goal) = self.goal else { return size.abs() <= ROUGH_REDUCTION.powi(2) * first };
        let imbalance =
            || dense::sum_of([residual, self.inverse_mass], |[force, inverse]| force * force * inverse);
        size.abs() <= f64::EPSILON.powi(2) * first
            || (size.abs() <= REDUCTION.powi(2) * first && imbalance() <= goal)
    }
}

impl LinearSolver for ConjugateGradient {
    fn place(&mut self, places: &dyn Fn() -> Vec<NodePlace>) {
        self.places = places();
    }

    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        // The old levels go first, so that memory never holds both.
        self.multigrid = None;
        self.multigrid =
            Some(Multigrid::new(matrix, &self.inverse_mass, &self.places, &mut self.coarsening)?);
        Ok(())
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], goal: f64) -> Result<Solved, Indefinite> {
        let mut system = MultigridSystem {
            matrix,
            multigrid: self.multigrid.as_mut().ok_or(Indefinite)?,
            inverse_mass: &self.inverse_mass,
            goal: (!self.is_rough).then_some(goal),
        };
        self.pcg.solve(&mut system, x, MOST_ITERATIONS)
    }
}
