//! Vectors and matrices, to and from NumPy.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use stiffstep::SparseMatrix;

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
pub type GivenVector<'py> = PyReadonlyArray1<'py, f64>;

/// The values, the columns and the rows' starts of a matrix in CSR form.
pub type Csr<'py> = (Vector<'py>, Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<usize>>);

pub fn csr(py: Python, matrix: SparseMatrix) -> Csr {
    let SparseMatrix { row_starts, columns, values, .. } = matrix;
    (PyArray1::from_vec(py, values), PyArray1::from_vec(py, columns), PyArray1::from_vec(py, row_starts))
}

/// A copy, since another thread may write to the array once the GIL is released.
pub fn copied(vector: &GivenVector) -> Vec<f64> {
    vector.as_array().to_vec()
}

/// `values`, which are in the solver's order of nodes, in the file's `order`.
pub fn in_file_order<T: Copy>(order: &[u32], values: &[T]) -> Vec<T> {
    let nodes = values.as_chunks::<3>().0;
    order.iter().map(|&node| nodes[node as usize]).collect::<Vec<_>>().into_flattened()
}

/// The inverse of [`in_file_order`].
pub fn set_from_file_order(order: &[u32], given: &[f64], values: &mut [f64]) {
    let nodes = values.as_chunks_mut::<3>().0;
    for (&node, given) in order.iter().zip(given.as_chunks::<3>().0) {
        nodes[node as usize] = *given;
    }
}
