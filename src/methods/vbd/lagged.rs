//! The terms that have no kernel for single nodes: loads, an enclosed volume and contact. They are evaluated once a sweep.
//!
//! So the nodes that such a term couples all answer the same force. A stiff part g gᵀ would then make them overshoot
//! together, and each gets the bound gᵢ gᵢᵀ Σ |gⱼ| / |gᵢ| in place of its own block. The solution is the same.

use crate::linalg::BlockMatrix;
use crate::math::{Vec3, at_node};
use crate::model::{Jacobian, Kinematics, Model, NodalResponse, Structure, Term, TermKind};
use nalgebra::Matrix3;
use std::sync::Arc;

pub struct LaggedTerms {
    terms: Vec<Arc<dyn Term>>,
    /// Only where some of them are assembled.
    matrix: Option<BlockMatrix>,
    forces: Vec<f64>,
    blocks: Vec<Matrix3<f64>>,
}

/// Dead loads have no Jacobian, and contact gives its own stencil by stencil.
fn is_assembled(term: &dyn Term) -> bool {
    term.info().kind != TermKind::Dead && !term.info().is_constraint
}

impl LaggedTerms {
    pub fn new(model: &Model, terms: Vec<Arc<dyn Term>>) -> Self {
        Self {
            matrix: terms
                .iter()
                .any(|term| is_assembled(&**term))
                .then(|| BlockMatrix::new(model.graph().clone())),
            forces: vec![0.0; model.dofs()],
            blocks: vec![Matrix3::zeros(); model.nodes.rest.len()],
            terms,
        }
    }

    pub fn update(&mut self, model: &Model, at: Kinematics, jacobian: Jacobian) {
        self.forces.fill(0.0);
        self.blocks.fill(Matrix3::zeros());
        for term in &self.terms {
            term.add_forces(at, &mut self.forces);
        }
        if let Some(matrix) = &mut self.matrix {
            matrix.clear();
            for term in self.terms.iter().filter(|term| is_assembled(&***term)) {
                term.add_matrix(at, jacobian, Structure::Semidefinite, matrix);
            }
            for (node, block) in self.blocks.iter_mut().enumerate() {
                *block = Matrix3::from(matrix.diagonal_block(node).0);
            }
            for outer in matrix.outers() {
                let parts = outer.vector.as_chunks::<3>().0.iter().map(|&part| Vec3::from(part));
                let sum: f64 = parts.clone().map(|part| part.norm()).sum();
                for (block, part) in self.blocks[outer.first / 3..].iter_mut().zip(parts) {
                    *block += part * part.try_normalize(0.0).unwrap_or_default().transpose() * sum;
                }
            }
        }
        let Some(constraint) = model.constraint_with_forces() else { return };
        for coupling in constraint.couplings(at, jacobian) {
            let corners = coupling.stencil.corners.into_iter().zip(coupling.weights);
            let moving = corners.filter_map(|(node, weight)| Some((node? as usize, weight.abs())));
            let sum: f64 = moving.clone().map(|(_, weight)| weight).sum();
            for (node, weight) in moving {
                self.blocks[node] += coupling.block * (weight * sum);
            }
        }
    }

    pub fn response(&self, node: usize) -> NodalResponse {
        NodalResponse { force: at_node(&self.forces, node), block: self.blocks[node] }
    }
}
