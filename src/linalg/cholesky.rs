//! Our multifrontal Cholesky factor, in 16-bit, single or double precision.

use super::panel::{FactorScalar, PADDING};
use super::rounded::Rounded;
use super::sherman_morrison::ShermanMorrison;
use super::substitution::Panels;
use super::tree::Supernode;
use super::{Indefinite, InverseColumns, LinearSolver, Solved, SymbolicFactor};
use crate::linalg::BlockMatrix;
use crate::math::{parallel, triple};
use std::sync::Arc;

/// A factor of up to this many entries stays in the cache between solves.
const CACHED_ENTRIES: usize = 400_000;

/// Only a single-precision factor can be rounded.
type RoundedView<T> = fn(&Rounded) -> &dyn Panels<T>;

enum Storage<T> {
    Plain(Vec<T>),
    Rounded(Rounded, RoundedView<T>),
}

/// The factor of S A S, where the diagonal S makes that matrix's diagonal 1. Any choice of units then
/// stays within the range of `f32`.
pub struct Cholesky<T> {
    analysis: Arc<SymbolicFactor>,
    /// S, which is zero for DOFs that are not free.
    scales: Vec<f64>,
    storage: Storage<T>,
    fronts: Vec<T>,
    dense_parts: ShermanMorrison,
}

impl Cholesky<f32> {
    /// Stores the factor in 16 bits, where it is too large for the cache.
    pub fn rounded(analysis: Arc<SymbolicFactor>) -> Self {
        if analysis.entries() <= CACHED_ENTRIES {
            return Self::new(analysis);
        }
        Self::stored_in(Storage::Rounded(Rounded::new(&analysis.tree), |rounded| rounded), analysis)
    }
}

impl<T: FactorScalar> Storage<T> {
    fn plain(analysis: &SymbolicFactor) -> Self {
        Self::Plain(vec![T::default(); analysis.entries() + PADDING])
    }

    fn with_panels<R>(&self, analysis: &SymbolicFactor, read: impl FnOnce(&dyn Panels<T>) -> R) -> R {
        match self {
            Self::Plain(values) => read(&(&analysis.tree, &values[..])),
            Self::Rounded(rounded, view) => read(view(rounded)),
        }
    }
}

impl<T: FactorScalar> Cholesky<T> {
    pub fn new(analysis: Arc<SymbolicFactor>) -> Self {
        Self::stored_in(Storage::plain(&analysis), analysis)
    }

    /// Forward and back substitution.
    fn substitute(&mut self, x: &mut [f64]) {
        let Self { analysis, scales, storage, fronts, .. } = self;
        storage.with_panels(analysis, |panels| analysis.solve(panels, scales, fronts, x));
    }

    fn stored_in(storage: Storage<T>, analysis: Arc<SymbolicFactor>) -> Self {
        Self {
            scales: vec![0.0; analysis.free.len()],
            fronts: vec![T::default(); analysis.tree.fronts_length()],
            dense_parts: ShermanMorrison::default(),
            storage,
            analysis,
        }
    }
}

/// Copies the columns of S A S that `supernode` holds into its `panel`. An DOF that is not free gets a row of the identity.
fn load<T: FactorScalar>(
    analysis: &SymbolicFactor,
    matrix: &BlockMatrix,
    scales: &[f64],
    supernode: &Supernode,
    panel: &mut [T],
) {
    let nodes = analysis.nodes[supernode.nodes.clone()].iter().map(|&node| node as usize);
    let dofs = nodes.flat_map(|node| 3 * node..3 * node + 3);
    for (place, (dof, column)) in dofs.zip(panel.chunks_mut(supernode.rows)).enumerate() {
        let (graph, node) = (matrix.graph(), dof / 3);
        let couplings = graph.neighbours(node).iter().zip(&analysis.slots[graph.start(node)..]);
        for ((&other, slot), entries) in couplings.zip(matrix.column(dof)) {
            if let Some(slot) = slot {
                let (own, others) = (scales[dof], scales.as_chunks::<3>().0[other as usize]);
                column.as_chunks_mut().0[*slot as usize] =
                    triple(|i| T::narrow(entries[i] * others[i] * own));
            }
        }
        column[place] = T::narrow(1.0);
    }
}

impl<T: FactorScalar> LinearSolver for Cholesky<T> {
    fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        for ((scale, diagonal), &free) in
            self.scales.iter_mut().zip(matrix.diagonal()).zip(&self.analysis.free)
        {
            *scale = if free == 0.0 { 0.0 } else { diagonal.sqrt().recip() };
        }
        if !self.scales.iter().all(|scale| scale.is_finite()) {
            return Err(Indefinite);
        }
        // The dense parts cancel most of a solution, so they need its digits.
        if !matrix.outers().is_empty() {
            self.stop_rounding();
        }
        let (analysis, tree) = (&*self.analysis, &self.analysis.tree);
        let load =
            |supernode: &Supernode, panel: &mut [T]| load(analysis, matrix, &self.scales, supernode, panel);
        match &mut self.storage {
            Storage::Rounded(rounded, _) => tree.factorize(&load, &mut rounded.shelves())?,
            Storage::Plain(values) => {
                let mut rest = &mut values[..];
                let shelves =
                    tree.supernodes.iter().filter_map(|own| rest.split_off_mut(..own.rows * own.columns()));
                tree.factorize(&load, &mut shelves.collect::<Vec<_>>())?;
            }
        }
        self.dense_parts = ShermanMorrison::new(matrix, &mut |x| self.substitute(x));
        Ok(())
    }

    fn stop_rounding(&mut self) -> bool {
        let is_rounded = matches!(self.storage, Storage::Rounded(..));
        if is_rounded {
            self.storage = Storage::plain(&self.analysis);
        }
        is_rounded
    }

    fn inverse_columns(&self, nodes: &[u32]) -> Option<Vec<InverseColumns>> {
        let Self { analysis, scales, storage, .. } = self;
        Some(storage.with_panels(analysis, |panels| {
            parallel::map(nodes, |&node| analysis.inverse_columns(panels, scales, node as usize))
        }))
    }

    fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64], _: f64) -> Result<Solved, Indefinite> {
        self.substitute(x);
        self.dense_parts.correct(matrix, x);
        Ok(Solved { iterations: 1, converged: true })
    }
}
