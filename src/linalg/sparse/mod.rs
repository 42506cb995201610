//! Sparsity patterns, the 3 × 3-block matrix on them, and a parallel schedule for filling it.

mod csr;
mod graph;
mod incidence;
mod matrix;
mod slabs;

pub use csr::SparseMatrix;
pub use graph::{CornerNodes, Graph, colours, connected_components};
pub use incidence::Incidence;
pub use matrix::{BlockColumns, BlockMatrix, Outer, Structure};
pub use slabs::Slabs;
