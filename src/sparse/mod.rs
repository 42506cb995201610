//! Sparsity patterns, the 3 × 3-block matrix on them, and a parallel schedule for filling it.

mod graph;
mod matrix;
mod slabs;

pub use graph::{Graph, colours};
pub use matrix::{BlockColumns, BlockMatrix, Outer, Structure};
pub use slabs::Slabs;
