//! The last level, which is factorised.

use super::blocks::Blocks;
use super::level::Cycle;
use crate::linalg::{BlockMatrix, Graph};
use crate::linalg::{Cholesky, Indefinite, LinearSolver, SymbolicFactor};
use crate::math::Mat3;
use std::sync::Arc;

/// This fraction of the diagonal is added, for free bodies whose mass is lost in the round-off of their stiffness.
const SHIFT: f64 = 1e-13;

/// An aggregate counts as two nodes: one for its translations, and one for its rotations.
pub struct Coarsest {
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
}

/// The symbolic part of a [`Coarsest`].
pub struct CoarsestPattern {
    /// 1 for each DOF that some aggregate has, and else 0.
    in_use: Vec<f64>,
    symbolic: Arc<SymbolicFactor>,
}

impl Coarsest {
    pub fn new<const N: usize>(
        blocks: &Blocks<f64, N, N>,
        kept: &mut Option<CoarsestPattern>,
    ) -> Result<Self, Indefinite> {
        let entries = || {
            (0..blocks.height()).flat_map(|row| {
                blocks.row(row).map(move |(column, block)| (row as u32, column as u32, block))
            })
        };
        let parts = N as u32 / 3;
        let graph = Graph::from_stencils(N / 3 * blocks.height(), |couple| {
            for (row, column, _) in entries() {
                couple(&[parts * row, parts * (row + 1) - 1, parts * column, parts * (column + 1) - 1]);
            }
        });
        let mut matrix = BlockMatrix::new(Arc::new(graph));
        let mut columns = matrix.columns_mut();
        for (row, column, block) in entries() {
            for (a, b) in (0..N / 3).flat_map(|a| (0..N / 3).map(move |b| (a, b))) {
                let part = Mat3::from_fn(|i, j| block[3 * b + j][3 * a + i]);
                columns.add(parts * row + a as u32, parts * column + b as u32, &part);
            }
        }
        let diagonal: Vec<f64> = matrix.diagonal().collect();
        matrix.add_to_diagonal(SHIFT, &diagonal);
        let in_use: Vec<f64> = diagonal.iter().map(|&entry| f64::from(entry != 0.0)).collect();
        kept.take_if(|pattern| pattern.in_use != in_use);
        let pattern = kept.get_or_insert_with(|| CoarsestPattern {
            symbolic: Arc::new(SymbolicFactor::new(matrix.graph(), &in_use)),
            in_use,
        });
        let mut factor = Cholesky::new(pattern.symbolic.clone());
        factor.factorize(&matrix)?;
        Ok(Self { matrix, factor })
    }
}

impl Cycle for Coarsest {
    fn apply(&mut self, loads: &[f64], x: &mut [f64]) {
        x.copy_from_slice(loads);
        self.factor.solve(&self.matrix, x, 0.0).expect("a solve with a factor cannot fail");
    }
}
