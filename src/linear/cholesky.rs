//! faer's supernodal Cholesky factor, in single or double precision.

use super::panel::Scalar;
use super::rounded::Rounded;
use super::substitution::Panels;
use super::{Analysis, Indefinite, LinearSolver, Solved};
use crate::math::dense;
use crate::sparse::BlockMatrix;
use faer::Par;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::supernodal;
use std::sync::Arc;

/// Factorisations with fewer multiply-adds than this stay on one thread.
const PARALLEL_OPERATIONS: f64 = 5e7;

/// A factor of up to this many entries stays in the cache between solves.
const CACHED_ENTRIES: usize = 400_000;

/// Only a single-precision factor can be read from a rounded copy.
type View<T> = fn(&Rounded) -> &dyn Panels<T>;

/// The factor of S A S, where the diagonal S makes that matrix's diagonal 1. Any choice of units then
/// stays within the range of `f32`.
pub struct Cholesky<T> {
    analysis: Arc<Analysis>,
    /// S, which is zero for unknowns that are not free.
    scales: Vec<f64>,
    lower: Vec<T>,
    factor: Vec<T>,
    fronts: Vec<T>,
    /// If there is one, solves read this in place of `factor`.
    rounded: Option<(Rounded, View<T>)>,
    /// For each dense part v vᵀ of the matrix: z / (1 + v · z), where z solves for v with the parts before it.
    responses: Vec<Vec<f64>>,
    parallelism: Par,
    scratch: MemBuffer,
}

impl Cholesky<f32> {
    /// Solves with a copy in 16 bits, where the factor is too large for the cache.
    pub fn rounded(analysis: Arc<Analysis>) -> Self {
        let mut solver = Self::new(analysis);
        if solver.factor.len() > CACHED_ENTRIES {
            let Analysis { tree, factor, .. } = &*solver.analysis;
            let panels = (0..factor.n_supernodes()).map(|supernode| tree.panel(supernode, &solver.factor));
            solver.rounded = Some((Rounded::new(panels), |rounded| rounded));
        }
        solver
    }
}

impl<T: Scalar> Cholesky<T> {
    pub fn new(analysis: Arc<Analysis>) -> Self {
        // The degree is a constant, so that the bits do not depend on the thread count.
        let parallelism =
            if analysis.operations().0 < PARALLEL_OPERATIONS { Par::Seq } else { Par::rayon(4) };
        let scratch = supernodal::factorize_supernodal_numeric_llt_scratch::<usize, T>(
            &analysis.factor,
            parallelism,
            Default::default(),
        );
        Self {
            scales: vec![0.0; analysis.free.len()],
            lower: Vec::with_capacity(analysis.lower.compute_nnz()),
            factor: vec![T::default(); analysis.tree.factor_length()],
            fronts: vec![T::default(); analysis.tree.fronts_length()],
            scratch: MemBuffer::new(scratch),
            rounded: None,
            responses: Vec::new(),
            parallelism,
            analysis,
        }
    }

    /// Copies S A S into elimination order. An unknown that is not free gets a row of the identity.
    fn gather_lower(&mut self, matrix: &BlockMatrix) {
        let Analysis { nodes, places, .. } = &*self.analysis;
        self.lower.clear();
        for (place, &node) in (0..).zip(nodes) {
            let neighbours = matrix.graph().neighbours(node as usize);
            for column in 3 * node as usize..3 * node as usize + 3 {
                for (&other, entries) in neighbours.iter().zip(matrix.column(column)) {
                    if places[other as usize] >= Some(place) {
                        let scaled = |row, entry| {
                            if row == column { 1.0 } else { entry * self.scales[row] * self.scales[column] }
                        };
                        self.lower
                            .extend([0, 1, 2].map(|i| T::narrow(scaled(3 * other as usize + i, entries[i]))));
                    }
                }
            }
        }
    }
}

impl<T: Scalar> LinearSolver for Cholesky<T> {
    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        for ((scale, diagonal), &free) in
            self.scales.iter_mut().zip(matrix.diagonal()).zip(&self.analysis.free)
        {
            *scale = if free == 0.0 { 0.0 } else { diagonal.sqrt().recip() };
        }
        if !self.scales.iter().all(|scale| scale.is_finite()) {
            return Err(Indefinite);
        }
        self.gather_lower(matrix);
        let analysis = &*self.analysis;
        supernodal::factorize_supernodal_numeric_llt(
            &mut self.factor[..analysis.factor.len_val()],
            SparseColMatRef::new(analysis.lower.as_ref(), &self.lower),
            Default::default(),
            &analysis.factor,
            self.parallelism,
            MemStack::new(&mut self.scratch),
            Default::default(),
        )
        .map_err(|_| Indefinite)?;
        analysis.tree.invert_diagonal(&mut self.factor);
        // The responses would be wrong once the rounded copy had been given up.
        self.rounded.take_if(|_| !matrix.outers().is_empty());
        if let Some((rounded, _)) = &mut self.rounded {
            rounded.fill(|supernode| analysis.tree.panel(supernode, &self.factor));
        }
        self.responses.clear();
        for outer in matrix.outers() {
            let mut response = vec![0.0; self.scales.len()];
            outer.add_scaled(1.0, &mut response);
            self.solve(matrix, &mut response, 0.0)?;
            let share = (1.0 + outer.dot(&response)).recip();
            dense::scale(&mut response, share);
            self.responses.push(response);
        }
        Ok(())
    }

    fn stop_rounding(&mut self) -> bool {
        self.rounded.take().is_some()
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], _: f64) -> Result<Solved, Indefinite> {
        dense::update(x, [&self.scales], |x, [scale]| x * scale);
        let magnitude = dense::max_abs(x);
        if magnitude.is_normal() {
            dense::scale(x, magnitude.recip());
            let Analysis { tree, nodes, .. } = &*self.analysis;
            let plain = (tree, &self.factor[..]);
            let panels =
                self.rounded.as_ref().map_or(&plain as &dyn Panels<T>, |(rounded, view)| view(rounded));
            tree.solve(panels, nodes, &mut self.fronts, x);
            dense::update(x, [&self.scales], |x, [scale]| x * scale * magnitude);
        }
        // Sherman and Morrison's formula.
        for (outer, response) in matrix.outers().iter().zip(&self.responses) {
            dense::add_scaled(x, -outer.dot(x), response);
        }
        Ok(Solved { iterations: 1, converged: true })
    }
}
