//! A square sparse matrix of 3 × 3 blocks, whose pattern is built once and refilled in place.

use super::{Graph, Slabs};
use crate::math::parallel;
use crate::math::{Mat3, dense};
use nalgebra_sparse::CscMatrix;
use std::ops::Range;
use std::sync::Arc;

/// Below this many nodes, handing a product to other threads costs more than it saves.
const NODES_PER_TASK: usize = 1024;

/// How much of a Jacobian is given up so that it can be factorised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    Exact,
    /// Without the unsymmetric part of the K of dissipative terms and of pressures.
    Symmetric,
    /// Symmetric, with each element's negative eigenvalues removed.
    Semidefinite,
}

/// A dense part v vᵀ of a matrix, such as an enclosed volume has.
pub struct Outer {
    /// v is zero but for a run of DOFs, which starts at `first`.
    pub first: usize,
    pub vector: Vec<f64>,
}

impl Outer {
    pub fn dot(&self, x: &[f64]) -> f64 {
        dense::dot(&self.vector, &x[self.first..])
    }

    /// out += `scale` v.
    pub fn add_scaled(&self, scale: f64, out: &mut [f64]) {
        dense::add_scaled(&mut out[self.first..][..self.vector.len()], scale, &self.vector);
    }
}

/// Both triangles are stored, so it can hold an unsymmetric Jacobian.
pub struct BlockMatrix {
    graph: Arc<Graph>,
    entries: CscMatrix<f64>,
    /// They count in products, but not in columns or the diagonal.
    outers: Vec<Outer>,
}

impl BlockMatrix {
    pub fn new(graph: Arc<Graph>) -> Self {
        let (size, count) = (3 * graph.nodes(), 9 * graph.start(graph.nodes()));
        let (mut starts, mut rows) = (vec![0], Vec::with_capacity(count));
        for column in 0..size {
            rows.extend(
                graph
                    .neighbours(column / 3)
                    .iter()
                    .flat_map(|&node| 3 * node as usize..3 * node as usize + 3),
            );
            starts.push(rows.len());
        }
        let entries = CscMatrix::try_from_csc_data(size, size, starts, rows, vec![0.0; count])
            .expect("a graph's neighbours are sorted and in range");
        Self { graph, entries, outers: Vec::new() }
    }

    /// Matrices of one pattern hold the same one.
    pub fn shared_graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn clear(&mut self) {
        dense::clear(self.entries.values_mut());
        self.outers.clear();
    }

    pub fn values(&self) -> &[f64] {
        self.entries.values()
    }

    pub fn add_outer(&mut self, outer: Outer) {
        self.outers.push(outer);
    }

    pub fn outers(&self) -> &[Outer] {
        &self.outers
    }

    fn add_outer_products(&self, x: &[f64], out: &mut [f64]) {
        self.outers.iter().for_each(|outer| outer.add_scaled(outer.dot(x), out));
    }

    pub fn columns_mut(&mut self) -> BlockColumns<'_> {
        BlockColumns { graph: &self.graph, skipped: 0, values: self.entries.values_mut() }
    }

    /// Calls `fill` for each slab, in parallel, with the columns of that slab's nodes.
    pub fn fill_slabs(&mut self, slabs: &Slabs, fill: &(dyn Fn(Range<usize>, BlockColumns) + Sync)) {
        let graph = &*self.graph;
        slabs.accumulate(
            self.entries.values_mut(),
            &|node| 9 * graph.start(node),
            &|items, skipped, values| {
                fill(items, BlockColumns { graph, skipped, values });
                0.0
            },
        );
    }

    /// The stored entries of a scalar column: three for each neighbour of its node.
    pub fn column(&self, column: usize) -> &[[f64; 3]] {
        let starts = self.entries.col_offsets();
        self.entries.values()[starts[column]..starts[column + 1]].as_chunks().0
    }

    pub fn diagonal_block(&self, node: usize) -> Mat3<f64> {
        let place = place_of(&self.graph, node as u32, node);
        Mat3::from_fn(|i, j| self.column(3 * node + j)[place][i])
    }

    pub fn diagonal(&self) -> impl Iterator<Item = f64> {
        (0..self.graph.nodes()).flat_map(|node| {
            let block = self.diagonal_block(node);
            [0, 1, 2].map(|i| block.0[i][i])
        })
    }

    pub fn add_to_diagonal(&mut self, factor: f64, diagonal: &[f64]) {
        let mut columns = self.columns_mut();
        for (node, entries) in (0..).zip(diagonal.as_chunks::<3>().0) {
            columns.add(node, node, &Mat3::from_fn(|i, j| if i == j { factor * entries[i] } else { 0.0 }));
        }
    }

    /// A x, by nalgebra-sparse's own product.
    pub fn multiply(&self, x: &[f64]) -> Vec<f64> {
        let mut out: Vec<f64> = (&self.entries * nalgebra::DVector::from_column_slice(x)).data.into();
        self.add_outer_products(x, &mut out);
        out
    }

    /// out = Aᵀ x, which for a symmetric matrix is A x.
    pub fn multiply_transposed(&self, x: &[f64], out: &mut [f64]) {
        let x = x.as_chunks::<3>().0;
        parallel::for_each_run(out.as_chunks_mut::<3>().0, NODES_PER_TASK / 2, &|first, out| {
            for (node, out) in (first..).zip(out) {
                let [a, b, c] = [0, 1, 2].map(|j| self.column(3 * node + j));
                let mut sum = [0.0; 3];
                for (((&row, a), b), c) in self.graph.neighbours(node).iter().zip(a).zip(b).zip(c) {
                    let product = Mat3([*a, *b, *c]).apply(x[row as usize]);
                    sum = [0, 1, 2].map(|j| sum[j] + product[j]);
                }
                *out = sum;
            }
        });
        self.add_outer_products(x.as_flattened(), out);
    }
}

#[inline(always)]
fn place_of(graph: &Graph, row: u32, column: usize) -> usize {
    let place = graph.neighbours(column).iter().filter(|&&other| other < row).count();
    assert!(graph.neighbours(column)[place] == row, "the block lies outside the pattern");
    place
}

/// Write access to the columns of a run of nodes.
pub struct BlockColumns<'a> {
    graph: &'a Graph,
    /// How many of the matrix's values come before `values`.
    skipped: usize,
    values: &'a mut [f64],
}

impl BlockColumns<'_> {
    /// Adds a block to `column` in each of `rows`, which one pass finds. `entry` takes the row's place in `rows`, i and j.
    /// `places` is scratch space as long as `rows`, and zero.
    #[inline(always)]
    pub fn add_rows(
        &mut self,
        rows: &[u32],
        column: u32,
        places: &mut [u32],
        entry: impl Fn(usize, usize, usize) -> f64,
    ) {
        let neighbours = self.graph.neighbours(column as usize);
        for other in neighbours {
            places.iter_mut().zip(rows).for_each(|(place, row)| *place += u32::from(other < row));
        }
        let own = self.values[9 * self.graph.start(column as usize) - self.skipped..].as_chunks_mut::<3>().0;
        for j in 0..3 {
            let values = &mut own[j * neighbours.len()..];
            for (a, &place) in places.iter().enumerate() {
                values[place as usize].iter_mut().enumerate().for_each(|(i, value)| *value += entry(a, i, j));
            }
        }
    }

    #[inline(always)]
    pub fn add(&mut self, row: u32, column: u32, block: &Mat3<f64>) {
        let column = column as usize;
        let height = 3 * self.graph.neighbours(column).len();
        let first = 9 * self.graph.start(column) - self.skipped + 3 * place_of(self.graph, row, column);
        for (j, entries) in block.transpose().0.iter().enumerate() {
            for (value, entry) in self.values[first + j * height..][..3].iter_mut().zip(entries) {
                *value += entry;
            }
        }
    }
}
