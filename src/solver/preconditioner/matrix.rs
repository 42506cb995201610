//! The assembled matrix of a stage, H = M / w_u + D w_v / w_u + K, on a pattern that has room for the constraint.

use crate::linalg::BlockMatrix;
use crate::model::{Kinematics, Model, Stencil, Structure};
use crate::solver::Weights;
use std::sync::Arc;

/// An equilibrium's matrix gets a multiple of the mass, as this fraction of its diagonal, so that a mechanism
/// can be factorised. The residual gets none, so the answer is unchanged.
const STATIC_INERTIA: f64 = 1e-12;

/// Sums over the free DOFs of the stage matrix's diagonal h: Σ h and Σ h²/m.
#[derive(Clone, Copy, Default)]
pub struct DiagonalNorms {
    pub trace: f64,
    pub over_mass: f64,
}

pub struct StageMatrix {
    model: Arc<Model>,
    pub entries: BlockMatrix,
    /// The constraint's stencils that the pattern has room for.
    pub reserved: Vec<Stencil>,
    /// One over the magnitude of the diagonal on the free DOFs, and zero on the others.
    pub inverse_diagonal: Vec<f64>,
    pub diagonal_norms: DiagonalNorms,
}

impl StageMatrix {
    pub fn new(model: &Arc<Model>) -> Self {
        Self {
            entries: BlockMatrix::new(model.graph().clone()),
            reserved: Vec::new(),
            inverse_diagonal: vec![0.0; model.dofs()],
            diagonal_norms: DiagonalNorms::default(),
            model: model.clone(),
        }
    }

    /// Changes to a pattern that has room for these `stencils`.
    pub fn reserve(&mut self, stencils: Vec<Stencil>) {
        self.entries = BlockMatrix::new(self.model.graph_with(&stencils));
        self.reserved = stencils;
    }

    /// Changes the pattern if it has no room for the active set `at` some state. Returns whether it did.
    pub fn make_room(&mut self, at: Kinematics) -> bool {
        let Some(constraint) = self.model.constraint_with_forces() else { return false };
        if constraint
            .stencils(at.active_set)
            .iter()
            .all(|stencil| self.entries.graph().couples(stencil.nodes()))
        {
            return false;
        }
        self.reserve(constraint.stencils_to_reserve(&self.model.free, at, &self.reserved));
        true
    }

    pub fn assemble(&mut self, at: Kinematics, weights: Weights, structure: Structure) {
        let model = &self.model;
        model.assemble(at, weights.jacobian(), structure, &mut self.entries);
        let inertia = if weights.is_static() {
            STATIC_INERTIA * self.entries.diagonal().map(f64::abs).sum::<f64>() / model.mass.total()
        } else {
            weights.inertia()
        };
        model.mass.add_to(inertia, 0, &mut self.entries);
        self.diagonal_norms = DiagonalNorms::default();
        for (dof, diagonal) in self.entries.diagonal().map(f64::abs).enumerate() {
            self.inverse_diagonal[dof] = model.free[dof] / diagonal;
            self.diagonal_norms.trace += model.free[dof] * diagonal;
            self.diagonal_norms.over_mass += model.inverse_mass[dof] * diagonal * diagonal;
        }
    }
}
