//! The form in which a matrix leaves the crate.

use super::BlockMatrix;

/// Expanding a dense part past this many entries would take gigabytes.
const MOST_DENSE_ENTRIES: usize = 1 << 27;

/// A square matrix in compressed sparse row (CSR) form, as `scipy.sparse.csr_array((values, columns, row_starts))`
/// takes it. Its rows and its columns are x, y and z of each node in turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparseMatrix {
    /// Where each row starts in `columns` and `values`, and where the last one ends.
    pub row_starts: Vec<usize>,
    /// In rising order within each row.
    pub columns: Vec<usize>,
    /// One for each of `columns`.
    pub values: Vec<f64>,
}

impl SparseMatrix {
    /// The entries of `matrix` that are not zero, with each node renumbered to its entry of `numbers`. The error is
    /// the size of a dense part that is too large.
    pub(crate) fn new(matrix: &BlockMatrix, numbers: &[u32]) -> Result<Self, usize> {
        let renumbered = |dof: usize| 3 * numbers[dof / 3] as usize + dof % 3;
        let size = 3 * numbers.len();
        let mut entries = nalgebra_sparse::CooMatrix::new(size, size);
        for column in 0..size {
            for (&node, values) in matrix.graph().neighbours(column / 3).iter().zip(matrix.column(column)) {
                for (row, &value) in (3 * node as usize..).zip(values).filter(|(_, value)| **value != 0.0) {
                    entries.push(renumbered(row), renumbered(column), value);
                }
            }
        }
        for outer in matrix.outers().iter().filter(|outer| outer.vector.iter().any(|&entry| entry != 0.0)) {
            if outer.vector.len().pow(2) > MOST_DENSE_ENTRIES {
                return Err(outer.vector.len());
            }
            for (row, left) in (outer.first..).zip(&outer.vector) {
                for (column, right) in (outer.first..).zip(&outer.vector) {
                    entries.push(renumbered(row), renumbered(column), left * right);
                }
            }
        }
        let (row_starts, columns, values) = nalgebra_sparse::CsrMatrix::from(&entries).disassemble();
        Ok(Self { row_starts, columns, values })
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The column and the value of each entry of `row`.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.row_starts[row]..self.row_starts[row + 1])
            .map(|entry| (self.columns[entry], self.values[entry]))
    }

    /// The product A x. It panics if `x` is shorter than a row.
    pub fn multiply(&self, x: &[f64]) -> Vec<f64> {
        (0..self.size()).map(|row| self.row(row).map(|(column, value)| value * x[column]).sum()).collect()
    }
}
