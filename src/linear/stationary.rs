//! Iterations on a [`ScalarMatrix`], for x, y and z at once. Each starts from zero.

use super::ScalarMatrix;
use crate::math::dense;
use rayon::prelude::*;

/// Three unknowns and a zero.
type Row = [f64; 4];

/// Fewer rows than this are not worth another thread.
const ROWS_PER_TASK: usize = 2048;

/// Left to itself, CG stops once its residual has fallen by this factor.
const REDUCTION: f64 = 1e-3;

pub struct Relaxation {
    matrix: ScalarMatrix,
    /// The reciprocal of the diagonal for each free unknown, and zero for the others.
    compliances: Vec<Row>,
    /// No two nodes of one colour are coupled.
    colours: Vec<Vec<u32>>,
    load: Vec<Row>,
    scratch: Vec<Row>,
}

impl Relaxation {
    /// `free` is 0 for each pinned unknown.
    pub fn new(matrix: ScalarMatrix, free: &[f64]) -> Self {
        let (mut colours, mut shades, mut compliances): (Vec<Vec<u32>>, Vec<usize>, _) =
            (Vec::new(), Vec::new(), Vec::new());
        for (node, &[x, y, z]) in free.as_chunks().0.iter().enumerate() {
            let is_taken =
                |shade: &usize| matrix.row(node).any(|(other, _)| shades.get(other) == Some(shade));
            let shade = (0..colours.len()).find(|shade| !is_taken(shade)).unwrap_or(colours.len());
            colours.resize(colours.len().max(shade + 1), Vec::new());
            colours[shade].push(node as u32);
            shades.push(shade);
            let diagonal = matrix.row(node).find(|&(other, _)| other == node).map_or(1.0, |entry| entry.1);
            compliances.push([x, y, z, 0.0].map(|free| free / diagonal));
        }
        Self { matrix, compliances, colours, load: Vec::new(), scratch: Vec::new() }
    }

    #[inline(always)]
    fn product(&self, node: usize, x: &[Row]) -> Row {
        self.matrix.row(node).fold([0.0; 4], |sum, (other, entry)| {
            std::array::from_fn(|axis| sum[axis] + entry * x[other][axis])
        })
    }

    /// The value at `node` that meets its own equation.
    #[inline(always)]
    fn relaxed(&self, node: usize, x: &[Row]) -> Row {
        let product = self.product(node, x);
        std::array::from_fn(|axis| {
            x[node][axis] + (self.load[node][axis] - product[axis]) * self.compliances[node][axis]
        })
    }

    fn begin(&mut self, x: &mut [Row]) {
        (*x).clone_into(&mut self.load);
        x.fill([0.0; 4]);
    }

    /// Relaxes all of `nodes` from the same `x`.
    fn relax_together(&mut self, nodes: impl Fn(&Self, usize) -> usize + Sync, count: usize, x: &mut [Row]) {
        let mut fresh = std::mem::take(&mut self.scratch);
        (0..count)
            .into_par_iter()
            .with_min_len(ROWS_PER_TASK)
            .map(|index| self.relaxed(nodes(self, index), x))
            .collect_into_vec(&mut fresh);
        fresh.iter().enumerate().for_each(|(index, &row)| x[nodes(self, index)] = row);
        self.scratch = fresh;
    }

    /// Overwrites the right-hand side `x`, as the others do.
    pub fn jacobi(&mut self, x: &mut [Row], sweeps: u64) {
        self.begin(x);
        (0..sweeps).for_each(|_| self.relax_together(|_, node| node, x.len(), x));
    }

    /// In the order of the nodes. Each new value goes through `clamp`, with its node.
    pub fn gauss_seidel(&mut self, x: &mut [Row], sweeps: u64, clamp: impl Fn(usize, Row) -> Row) {
        self.begin(x);
        for node in (0..sweeps).flat_map(|_| 0..self.load.len()) {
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
        self.begin(x);
        let (mut residual, mut product) = (std::mem::take(&mut self.load), std::mem::take(&mut self.scratch));
        let (mut direction, compliances) = (vec![[0.0; 4]; x.len()], self.compliances.as_flattened());
        let reduction = if sweeps.is_some() { f64::EPSILON } else { REDUCTION };
        let (mut previous, mut first, mut iterations) = (f64::INFINITY, None, 0);
        while iterations < sweeps.unwrap_or(100 + 3 * x.len() as u64) {
            let size = dense::sum_of([residual.as_flattened(), compliances], |[residual, compliance]| {
                residual * residual * compliance
            });
            if size <= reduction * reduction * *first.get_or_insert(size) || !size.is_finite() {
                break;
            }
            let carried = size / std::mem::replace(&mut previous, size);
            dense::update(
                direction.as_flattened_mut(),
                [residual.as_flattened(), compliances],
                |direction, [residual, compliance]| residual * compliance + carried * direction,
            );
            (0..x.len())
                .into_par_iter()
                .with_min_len(ROWS_PER_TASK)
                .map(|node| self.product(node, &direction))
                .collect_into_vec(&mut product);
            let length = size / dense::dot(direction.as_flattened(), product.as_flattened());
            dense::add_scaled(x.as_flattened_mut(), length, direction.as_flattened());
            dense::add_scaled(residual.as_flattened_mut(), -length, product.as_flattened());
            iterations += 1;
        }
        (self.load, self.scratch) = (residual, product);
        iterations
    }
}
