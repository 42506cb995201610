//! Jacobi, Gauss-Seidel and PCG iterations on a [`ScalarMatrix`], for x, y and z at once. Each starts from zero.

use super::{Pcg, PcgSystem, ScalarMatrix, SearchDirection};
use crate::math::{dense, parallel};

/// A node's three DOFs and a zero.
type Row = [f64; 4];

/// Fewer rows than this are not worth another thread.
const ROWS_PER_TASK: usize = 2048;

/// Left to itself, CG stops once its residual has fallen by this factor.
const REDUCTION: f64 = 1e-3;

pub struct Relaxation {
    matrix: ScalarMatrix,
    /// The reciprocal of the diagonal for each free DOF, and zero for the others.
    inverse_diagonal: Vec<Row>,
    /// No two nodes of one colour are coupled.
    colours: Vec<Vec<u32>>,
    rhs: Vec<Row>,
    scratch: Vec<Row>,
    pcg: Pcg,
}

impl Relaxation {
    /// `free` is 0 for each pinned DOF.
    pub fn new(matrix: ScalarMatrix, free: &[f64]) -> Self {
        let mut colours: Vec<Vec<u32>> = Vec::new();
        let mut colour_of = Vec::new();
        let mut inverse_diagonal = Vec::new();
        for (node, &[x, y, z]) in free.as_chunks().0.iter().enumerate() {
            let is_taken =
                |colour: &usize| matrix.row(node).any(|(other, _)| colour_of.get(other) == Some(colour));
            let colour = (0..colours.len()).find(|colour| !is_taken(colour)).unwrap_or(colours.len());
            colours.resize(colours.len().max(colour + 1), Vec::new());
            colours[colour].push(node as u32);
            colour_of.push(colour);
            let diagonal = matrix.row(node).find(|&(other, _)| other == node).map_or(1.0, |entry| entry.1);
            inverse_diagonal.push([x, y, z, 0.0].map(|free| free / diagonal));
        }
        Self { matrix, inverse_diagonal, colours, rhs: Vec::new(), scratch: Vec::new(), pcg: Pcg::default() }
    }

    /// The value at `node` that meets its own equation.
    #[inline(always)]
    fn relaxed(&self, node: usize, x: &[Row]) -> Row {
        let product = row_product(&self.matrix, node, x);
        std::array::from_fn(|axis| {
            x[node][axis] + (self.rhs[node][axis] - product[axis]) * self.inverse_diagonal[node][axis]
        })
    }

    fn begin(&mut self, x: &mut [Row]) {
        (*x).clone_into(&mut self.rhs);
        x.fill([0.0; 4]);
    }

    /// Relaxes `count` nodes from the same `x`. `node` gives each by its index.
    fn relax_together(&mut self, node: impl Fn(&Self, usize) -> usize + Sync, count: usize, x: &mut [Row]) {
        let mut fresh = std::mem::take(&mut self.scratch);
        fresh.resize(count, [0.0; 4]);
        parallel::for_each_run(&mut fresh, ROWS_PER_TASK, &|first, rows| {
            for (index, row) in (first..).zip(rows) {
                *row = self.relaxed(node(self, index), x);
            }
        });
        for (index, &row) in fresh.iter().enumerate() {
            x[node(self, index)] = row;
        }
        self.scratch = fresh;
    }

    /// Overwrites the right-hand side `x`, as the other iterations do.
    pub fn jacobi(&mut self, x: &mut [Row], sweeps: u64) {
        self.begin(x);
        for _ in 0..sweeps {
            self.relax_together(|_, node| node, x.len(), x);
        }
    }

    /// In the order of the nodes. Each new value goes through `clamp`, with its node.
    pub fn gauss_seidel(&mut self, x: &mut [Row], sweeps: u64, clamp: impl Fn(usize, Row) -> Row) {
        self.begin(x);
        for node in (0..sweeps).flat_map(|_| 0..self.rhs.len()) {
            x[node] = clamp(node, self.relaxed(node, x));
        }
    }

    pub fn coloured_gauss_seidel(&mut self, x: &mut [Row], sweeps: u64) {
        self.begin(x);
        let count = self.colours.len();
        for colour in (0..sweeps).flat_map(|_| 0..count) {
            self.relax_together(
                |own, index| own.colours[colour][index] as usize,
                self.colours[colour].len(),
                x,
            );
        }
    }

    /// Preconditioned by the diagonal. Returns its iterations: `sweeps`, or as many as it needs.
    pub fn conjugate_gradients(&mut self, x: &mut [Row], sweeps: Option<u64>) -> u64 {
        let mut system = JacobiSystem {
            matrix: &self.matrix,
            inverse_diagonal: self.inverse_diagonal.as_flattened(),
            reduction: if sweeps.is_some() { f64::EPSILON } else { REDUCTION },
            products: 0,
        };
        let max_iterations = sweeps.map_or(100 + 3 * x.len(), |sweeps| sweeps as usize);
        // The matrix is definite, so only overflow or underflow ends it early, and its last iterate is then the best.
        self.pcg.solve(&mut system, x.as_flattened_mut(), max_iterations).ok();
        system.products
    }
}

/// The entry of A `x` at `node`.
#[inline(always)]
fn row_product(matrix: &ScalarMatrix, node: usize, x: &[Row]) -> Row {
    matrix
        .row(node)
        .fold([0.0; 4], |sum, (other, entry)| std::array::from_fn(|axis| sum[axis] + entry * x[other][axis]))
}

/// The matrix with Jacobi's preconditioner, on flattened [`Row`]s.
struct JacobiSystem<'a> {
    matrix: &'a ScalarMatrix,
    inverse_diagonal: &'a [f64],
    reduction: f64,
    products: u64,
}

impl PcgSystem for JacobiSystem<'_> {
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        dense::assign(out, [residual, self.inverse_diagonal], |[residual, inverse]| residual * inverse);
    }

    fn multiply(&mut self, direction: SearchDirection, out: &mut [f64]) {
        let matrix = self.matrix;
        parallel::for_each_run(out.as_chunks_mut().0, ROWS_PER_TASK, &|first, rows| {
            for (node, row) in (first..).zip(rows) {
                *row = row_product(matrix, node, direction.p.as_chunks().0);
            }
        });
        self.products += 1;
    }

    fn is_solved(&self, _: &[f64], size: f64, first: f64) -> bool {
        size <= self.reduction * self.reduction * first || !size.is_finite()
    }
}
