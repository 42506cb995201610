//! The last level, which is factorised.

use super::MODES;
use super::blocks::Blocks;
use crate::linear::{Analysis, Cholesky, Indefinite, LinearSolver};
use crate::math::Mat3;
use crate::sparse::{BlockMatrix, Graph};
use std::sync::Arc;

/// This share of the diagonal is added, for free bodies whose mass is lost in the round-off of their stiffness.
const SHIFT: f64 = 1e-13;

/// Each clump counts as two nodes: one for its translations, and one for its rotations.
pub struct Coarsest {
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
}

impl Coarsest {
    pub fn new(blocks: &Blocks<f64, MODES, MODES>) -> Result<Self, Indefinite> {
        let entries = || {
            (0..blocks.height()).flat_map(|row| {
                blocks.row(row).map(move |(column, block)| (row as u32, column as u32, block))
            })
        };
        let graph = Graph::from_stencils(2 * blocks.height(), |couple| {
            entries()
                .for_each(|(row, column, _)| couple(&[2 * row, 2 * row + 1, 2 * column, 2 * column + 1]));
        });
        let mut matrix = BlockMatrix::new(Arc::new(graph));
        let mut columns = matrix.columns_mut();
        for (row, column, block) in entries() {
            for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let part = Mat3::from_fn(|i, j| block[3 * b + j][3 * a + i]);
                columns.add(2 * row + a as u32, 2 * column + b as u32, &part);
            }
        }
        let diagonal: Vec<f64> = matrix.diagonal().collect();
        matrix.add_to_diagonal(SHIFT, &diagonal);
        let in_use: Vec<f64> = diagonal.iter().map(|&entry| f64::from(entry != 0.0)).collect();
        let mut factor = Cholesky::new(Arc::new(Analysis::new(matrix.graph(), &in_use)));
        factor.factorize(&matrix)?;
        Ok(Self { matrix, factor })
    }

    pub fn solve(&mut self, loads: &[f64], x: &mut [f64]) {
        x.copy_from_slice(loads);
        self.factor.solve(&self.matrix, x, 0.0).expect("a solve with a factor cannot fail");
    }
}
