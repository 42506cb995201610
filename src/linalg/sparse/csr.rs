//! The form in which a matrix leaves the crate.

use super::BlockMatrix;
use nalgebra_sparse::{CooMatrix, CsrMatrix};

/// Expanding a dense part past this many entries would take gigabytes.
const MOST_DENSE_ENTRIES: usize = 1 << 27;

/// A square matrix in compressed sparse row (CSR) form, as `scipy.sparse.csr_array((values, columns, row_starts))`
/// takes it. Those of a model have a row and a column for x, y and z of each node in turn.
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
        let mut entries = entries_of_blocks(matrix, renumbered);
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
        Ok(Self::of_entries(&entries))
    }

    /// `matrix` without its dense parts.
    pub(crate) fn of_blocks(matrix: &BlockMatrix) -> Self {
        Self::of_entries(&entries_of_blocks(matrix, |dof| dof))
    }

    fn of_entries(entries: &CooMatrix<f64>) -> Self {
        let (row_starts, columns, values) = CsrMatrix::from(entries).disassemble();
        Self { row_starts, columns, values }
    }

    /// The matrix on these distinct rows and columns alone, in this order.
    pub fn selected(&self, dofs: &[usize]) -> Self {
        let mut places = vec![None; self.size()];
        for (place, &dof) in dofs.iter().enumerate() {
            places[dof] = Some(place);
        }
        let mut entries = CooMatrix::new(dofs.len(), dofs.len());
        for (row, &dof) in dofs.iter().enumerate() {
            for (column, value) in self.row(dof).filter_map(|(column, value)| Some((places[column]?, value)))
            {
                entries.push(row, column, value);
            }
        }
        Self::of_entries(&entries)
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

/// The entries of the sparse part of `matrix` that are not zero.
fn entries_of_blocks(matrix: &BlockMatrix, renumbered: impl Fn(usize) -> usize) -> CooMatrix<f64> {
    let size = 3 * matrix.graph().nodes();
    let mut entries = CooMatrix::new(size, size);
    for column in 0..size {
        for (&node, values) in matrix.graph().neighbours(column / 3).iter().zip(matrix.column(column)) {
            for (row, &value) in (3 * node as usize..).zip(values).filter(|(_, value)| **value != 0.0) {
                entries.push(renumbered(row), renumbered(column), value);
            }
        }
    }
    entries
}
