//! A matrix with one entry for each pair of nodes, which serves all three axes, and its factor.

use super::ordering::nested_dissection;
use super::{Indefinite, LinearSolver, Solved};
use crate::linalg::{BlockMatrix, Graph};
use crate::math::dense::vectorized;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::simplicial;
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use std::sync::Arc;

/// Symmetric and positive definite.
#[derive(Clone)]
pub struct ScalarMatrix {
    pub(super) graph: Arc<Graph>,
    /// One for each coupling of the graph.
    entries: Vec<f64>,
}

impl ScalarMatrix {
    pub fn new(graph: Arc<Graph>) -> Self {
        Self { entries: vec![0.0; graph.start(graph.nodes())], graph }
    }

    pub fn nodes(&self) -> usize {
        self.graph.nodes()
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self { graph: self.graph.clone(), entries: self.entries.iter().map(|entry| factor * entry).collect() }
    }

    /// Adds `value` to one entry, which the graph must have.
    pub fn add(&mut self, row: u32, column: u32, value: f64) {
        let place =
            self.graph.neighbours(row as usize).binary_search(&column).expect("the graph couples them");
        self.entries[self.graph.start(row as usize) + place] += value;
    }

    /// Adds `scale` w wᵀ, where w has these `weights` at these `nodes`.
    pub fn add_outer<const N: usize>(&mut self, nodes: [u32; N], weights: [f64; N], scale: f64) {
        for (row, column) in (0..N * N).map(|entry| (entry / N, entry % N)) {
            self.add(nodes[row], nodes[column], scale * weights[row] * weights[column]);
        }
    }

    /// The column and the value of each entry.
    #[inline(always)]
    pub fn row(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let columns = self.graph.neighbours(node).iter().map(|&column| column as usize);
        columns.zip(self.entries[self.graph.start(node)..].iter().copied())
    }
}

/// L Lᵀ or L D Lᵀ of the matrix on some of its nodes.
struct Triangle {
    has_roots: bool,
    /// In order of elimination: the node, the reciprocal of its pivot, and where its entries end.
    pivots: Vec<(u32, f64, usize)>,
    /// The node of each entry below the diagonal, and its value.
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Triangle {
    fn new(matrix: &ScalarMatrix, active: &[u32], has_roots: bool) -> Result<Self, Indefinite> {
        let order: Vec<u32> = nested_dissection(&matrix.graph, active);
        let (size, mut places) = (order.len(), vec![usize::MAX; matrix.graph.nodes()]);
        order.iter().enumerate().for_each(|(place, &node)| places[node as usize] = place);
        let (mut starts, mut rows, mut entries) = (vec![0], Vec::new(), Vec::new());
        for (column, &node) in order.iter().enumerate() {
            for (other, entry) in
                matrix.row(node as usize).filter(|&(other, entry)| places[other] <= column && entry != 0.0)
            {
                rows.push(places[other]);
                entries.push(entry);
            }
            starts.push(rows.len());
        }
        let upper = SymbolicSparseColMat::new_unsorted_checked(size, size, starts, None, rows);
        let scratch = simplicial::prefactorize_symbolic_cholesky_scratch::<usize>(size, entries.len());
        let mut buffer = MemBuffer::new(
            scratch.or(simplicial::factorize_simplicial_numeric_ldlt_scratch::<usize, f64>(size)),
        );
        let (stack, mut parents, mut counts) =
            (MemStack::new(&mut buffer), vec![0isize; size], vec![0; size]);
        let tree =
            simplicial::prefactorize_symbolic_cholesky(&mut parents, &mut counts, upper.as_ref(), stack);
        let shape = simplicial::factorize_simplicial_symbolic_cholesky(upper.as_ref(), tree, &counts, stack)
            .expect("the factor's size fits in 64 bits");
        let (upper, mut factor) =
            (SparseColMatRef::new(upper.as_ref(), &entries), vec![0.0; shape.len_val()]);
        if has_roots {
            simplicial::factorize_simplicial_numeric_llt(
                &mut factor,
                upper,
                Default::default(),
                &shape,
                stack,
            )
            .map_err(|_| Indefinite)?;
        } else {
            simplicial::factorize_simplicial_numeric_ldlt(
                &mut factor,
                upper,
                Default::default(),
                &shape,
                stack,
            )
            .map_err(|_| Indefinite)?;
        }
        let mut triangle = Self { has_roots, pivots: Vec::new(), rows: Vec::new(), values: Vec::new() };
        for (&node, column) in order.iter().zip(shape.col_ptr().windows(2)) {
            triangle.rows.extend(shape.row_idx()[column[0] + 1..column[1]].iter().map(|&row| order[row]));
            triangle.values.extend(&factor[column[0] + 1..column[1]]);
            triangle.pivots.push((node, factor[column[0]].recip(), triangle.rows.len()));
        }
        triangle
            .pivots
            .iter()
            .all(|pivot| pivot.1 > 0.0 && pivot.1.is_finite())
            .then_some(triangle)
            .ok_or(Indefinite)
    }

    /// Each entry of the factor multiplies a whole row of `x`, which fills vector lanes.
    #[inline(always)]
    fn solve<const K: usize>(&self, x: &mut [[f64; K]]) {
        let mut start = 0;
        for &(node, inverse, end) in &self.pivots {
            let (mut own, mut scaled) = (x[node as usize], x[node as usize]);
            scaled.iter_mut().for_each(|entry| *entry *= inverse);
            x[node as usize] = scaled;
            if self.has_roots {
                own = scaled;
            }
            for (&row, &value) in self.rows[start..end].iter().zip(&self.values[start..end]) {
                x[row as usize].iter_mut().zip(&own).for_each(|(entry, own)| *entry -= value * own);
            }
            start = end;
        }
        for (place, &(node, inverse, end)) in self.pivots.iter().enumerate().rev() {
            let (start, mut own) =
                (place.checked_sub(1).map_or(0, |earlier| self.pivots[earlier].2), x[node as usize]);
            for (&row, &value) in self.rows[start..end].iter().zip(&self.values[start..end]).rev() {
                own.iter_mut().zip(&x[row as usize]).for_each(|(own, entry)| *own -= value * entry);
            }
            if self.has_roots {
                own.iter_mut().for_each(|entry| *entry *= inverse);
            }
            x[node as usize] = own;
        }
    }
}

/// One factor for all the axes that are pinned at the same nodes, as they usually are.
pub struct ScalarFactor {
    /// Each factor, with its axes.
    triangles: Vec<(Vec<usize>, Triangle)>,
    pinned: Vec<usize>,
}

impl ScalarFactor {
    /// `free` is 0 for each pinned DOF. It is L Lᵀ if it `has_roots`, and otherwise L D Lᵀ.
    pub fn new(matrix: &ScalarMatrix, free: &[f64], has_roots: bool) -> Result<Self, Indefinite> {
        let active = [0, 1, 2].map(|axis| {
            (0..)
                .zip(free.chunks(3))
                .filter(|(_, free)| free[axis] != 0.0)
                .map(|(node, _)| node)
                .collect::<Vec<u32>>()
        });
        let alike = |axis: usize| (0..3).filter(|&other| active[other] == active[axis]).collect::<Vec<_>>();
        let firsts = (0..3).filter(|&axis| alike(axis)[0] == axis && !active[axis].is_empty());
        let triangles =
            firsts.map(|axis| Ok((alike(axis), Triangle::new(matrix, &active[axis], has_roots)?)));
        let pinned = (0..free.len()).filter(|&dof| free[dof] == 0.0).collect();
        Ok(Self { triangles: triangles.collect::<Result<_, _>>()?, pinned })
    }

    /// Solves in place. A row of `x` has K / 3 entries for each axis in turn, and is zero where that is pinned.
    pub fn solve<const K: usize>(&self, x: &mut [[f64; K]]) {
        let solve = |triangle: &Triangle, x: &mut [[f64; K]]| {
            vectorized(
                #[inline(always)]
                || triangle.solve(x),
            )
        };
        if let [(_, triangle)] = &self.triangles[..] {
            return solve(triangle, x);
        }
        for (axes, triangle) in &self.triangles {
            let mut solution = x.to_vec();
            solve(triangle, &mut solution);
            for (row, solved) in x.iter_mut().zip(&solution) {
                axes.iter()
                    .map(|axis| axis * (K / 3)..(axis + 1) * (K / 3))
                    .for_each(|run| row[run.clone()].copy_from_slice(&solved[run]));
            }
        }
    }
}

/// It stands for whatever matrix it is asked to factorise.
impl LinearSolver for ScalarFactor {
    fn factorize(&mut self, _: &BlockMatrix) -> Result<(), Indefinite> {
        Ok(())
    }

    fn solve(&mut self, _: &BlockMatrix, x: &mut [f64], _: f64) -> Result<Solved, Indefinite> {
        self.pinned.iter().for_each(|&dof| x[dof] = 0.0);
        Self::solve(self, x.as_chunks_mut::<3>().0);
        Ok(Solved { iterations: 1, converged: true })
    }
}
