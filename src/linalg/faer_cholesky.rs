//! faer's own sparse Cholesky factorisation and solve, in double precision: the plain reference for our factor.
//!
//! It runs on one thread, since faer's solve gives other bits on other counts.

use super::ordering::nested_dissection;
use super::sherman_morrison::ShermanMorrison;
use super::{BlockMatrix, Graph, Indefinite, LinearSolver, Solved};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Conj, MatMut, Par, Side};

pub struct FaerCholesky {
    /// The free DOFs, in the order of nested dissection. Row i of the factor is DOF `order[i]`.
    order: Vec<usize>,
    /// The row of each DOF that is free.
    rows: Vec<Option<usize>>,
    /// The upper triangle of the matrix on those rows.
    pattern: SymbolicSparseColMat<usize>,
    symbolic: SymbolicCholesky<usize>,
    factor: Vec<f64>,
    dense_parts: ShermanMorrison,
}

/// The DOFs that `dof` is coupled to, in the order of a column of a [`BlockMatrix`].
fn coupled(graph: &Graph, dof: usize) -> impl Iterator<Item = usize> {
    graph.neighbours(dof / 3).iter().flat_map(|&node| 3 * node as usize..3 * node as usize + 3)
}

impl FaerCholesky {
    /// For matrices on `graph`. `free` is 0 for each pinned DOF.
    pub fn new(graph: &Graph, free: &[f64]) -> Self {
        let dofs = nested_dissection(graph, &Vec::from_iter(0..graph.nodes() as u32))
            .into_iter()
            .flat_map(|node| 3 * node as usize..3 * node as usize + 3);
        let order: Vec<usize> = dofs.filter(|&dof| free[dof] != 0.0).collect();
        let mut rows = vec![None; free.len()];
        for (row, &dof) in order.iter().enumerate() {
            rows[dof] = Some(row);
        }
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for (column, &dof) in order.iter().enumerate() {
            entries.extend(coupled(graph, dof).filter_map(|other| rows[other]).filter(|&row| row <= column));
            starts.push(entries.len());
        }
        let pattern =
            SymbolicSparseColMat::new_unsorted_checked(order.len(), order.len(), starts, None, entries);
        let symbolic = factorize_symbolic_cholesky(
            pattern.as_ref(),
            Side::Upper,
            SymmetricOrdering::Identity,
            Default::default(),
        )
        .expect("the factor's size fits in 64 bits");
        let factor = vec![0.0; symbolic.len_val()];
        Self { order, rows, pattern, symbolic, factor, dense_parts: ShermanMorrison::default() }
    }

    /// Solves with the sparse part of the matrix.
    fn substitute(&self, x: &mut [f64]) {
        let mut permuted: Vec<f64> = self.order.iter().map(|&dof| x[dof]).collect();
        let mut scratch = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        LltRef::new(&self.symbolic, &self.factor).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(&mut permuted, self.order.len(), 1),
            Par::Seq,
            MemStack::new(&mut scratch),
        );
        x.fill(0.0);
        for (&dof, value) in self.order.iter().zip(permuted) {
            x[dof] = value;
        }
    }
}

impl LinearSolver for FaerCholesky {
    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        let mut values = Vec::with_capacity(self.pattern.row_idx().len());
        for (column, &dof) in self.order.iter().enumerate() {
            for (other, &value) in coupled(matrix.graph(), dof).zip(matrix.column(dof).as_flattened()) {
                if self.rows[other].is_some_and(|row| row <= column) {
                    values.push(value);
                }
            }
        }
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Indefinite);
        }
        let scratch = self.symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
        self.symbolic
            .factorize_numeric_llt(
                &mut self.factor,
                SparseColMatRef::new(self.pattern.as_ref(), &values),
                Side::Upper,
                Default::default(),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(scratch)),
                Default::default(),
            )
            .map_err(|_| Indefinite)?;
        self.dense_parts = ShermanMorrison::new(matrix, &mut |x| self.substitute(x));
        Ok(())
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], _: f64) -> Result<Solved, Indefinite> {
        self.substitute(x);
        self.dense_parts.correct(matrix, x);
        Ok(Solved { iterations: 1, converged: true })
    }
}
