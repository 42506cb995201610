//! The assembled matrix of a stage, H = M / w_u + D w_v / w_u + K, on a pattern that has room for the constraint.

use crate::linalg::{BlockMatrix, NodeLink};
use crate::math::Mat3;
use crate::model::{Jacobian, Kinematics, Model, Stencil, Structure};
use crate::solver::Weights;
use std::sync::Arc;

/// An equilibrium's matrix gets a multiple of the mass, as this fraction of its diagonal, so that a mechanism
/// can be factorised. The residual gets none, so the answer is unchanged.
const STATIC_INERTIA: f64 = 1e-12;

/// The same for a body with frames. In a thousand segments, its softest mode has only the fraction above.
const SLENDER_STATIC_INERTIA: f64 = 1e-14;

/// The spring at an active node, as a fraction of its own diagonal.
const SPRING: f64 = 0.1;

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
    /// Where `entries` leave the constraint out: the nodes that have a spring in its place, with that stiffness.
    pub springs: Vec<(u32, f64)>,
    /// The diagonal of `entries`, without those.
    diagonal: Vec<f64>,
    /// One over the magnitude of the diagonal on the free DOFs, and zero on the others.
    pub inverse_diagonal: Vec<f64>,
    pub diagonal_norms: DiagonalNorms,
}

impl StageMatrix {
    pub fn new(model: &Arc<Model>) -> Self {
        Self {
            entries: BlockMatrix::new(model.graph().clone()),
            reserved: Vec::new(),
            springs: Vec::new(),
            diagonal: Vec::new(),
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
        self.model.assemble(at, weights.jacobian(), structure, &mut self.entries);
        self.add_inertia(weights);
        self.take_scales(&[]);
    }

    /// The same with the terms that wrinkle projected by this `weight`. The others are projected whole, unless that is 0.
    pub fn assemble_blend(&mut self, at: Kinematics, weights: Weights, weight: f64) {
        let Jacobian { stiffness, damping } = weights.jacobian();
        self.entries.clear();
        for term in self.model.all_terms() {
            let own = if term.info().wrinkles { weight } else { weight.ceil() };
            for (structure, part) in [(Structure::Symmetric, 1.0 - own), (Structure::Semidefinite, own)] {
                if part > 0.0 {
                    let jacobian = Jacobian { stiffness: stiffness * part, damping: damping * part };
                    term.add_matrix(at, jacobian, structure, &mut self.entries);
                }
            }
        }
        self.add_inertia(weights);
        self.take_scales(&[]);
    }

    /// The same with a spring at each `active` node, in place of the constraint.
    pub fn assemble_bodies(
        &mut self,
        at: Kinematics,
        weights: Weights,
        structure: Structure,
        active: &[u32],
    ) {
        self.model.assemble_bodies(at, weights.jacobian(), structure, &mut self.entries);
        self.add_inertia(weights);
        for &node in active {
            let own = self.diagonal[3 * node as usize..][..3].iter().map(|entry| entry.abs());
            let stiffness = SPRING * own.sum::<f64>() / 3.0;
            self.entries.columns_mut().add(node, node, &Mat3::IDENTITY.scaled(stiffness));
            self.springs.push((node, stiffness));
        }
    }

    fn add_inertia(&mut self, weights: Weights) {
        let inertia = if weights.is_static() {
            let fraction = if self.model.has_frames() { SLENDER_STATIC_INERTIA } else { STATIC_INERTIA };
            fraction * self.entries.diagonal().map(f64::abs).sum::<f64>() / self.model.mass.total()
        } else {
            weights.inertia()
        };
        self.model.mass.add_to(inertia, 0, &mut self.entries);
        self.springs.clear();
        self.diagonal.clear();
        self.diagonal.extend(self.entries.diagonal());
    }

    /// Takes the norms and the inverse of its diagonal, with any blocks of the `constraint` that it has left out.
    pub fn take_scales(&mut self, constraint: &[NodeLink]) {
        let (model, mut whole) = (&self.model, self.diagonal.clone());
        for NodeLink { nodes: [node, _], block } in
            constraint.iter().filter(|link| link.nodes[0] == link.nodes[1])
        {
            (0..3).for_each(|axis| whole[3 * *node as usize + axis] += block.0[axis][axis]);
        }
        self.diagonal_norms = DiagonalNorms::default();
        for (dof, diagonal) in whole.into_iter().map(f64::abs).enumerate() {
            self.inverse_diagonal[dof] = model.free[dof] / diagonal;
            self.diagonal_norms.trace += model.free[dof] * diagonal;
            self.diagonal_norms.over_mass += model.inverse_mass[dof] * diagonal * diagonal;
        }
    }

    /// The inertia's part of the diagonal that `entries` were assembled with.
    pub fn inertial_fraction(&self, weights: Weights) -> f64 {
        3.0 * weights.inertia() * self.model.mass.total()
            / self.diagonal.iter().map(|entry| entry.abs()).sum::<f64>()
    }
}
