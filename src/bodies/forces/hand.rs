//! The spring by which a user holds a patch of nodes: ½ Σ kᵢ ‖uᵢ − uᵢ⁰ − d‖², where the hand has moved by d.

use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3, add_at_node, at_node};
use crate::model::{Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy)]
pub struct Finger {
    pub node: usize,
    /// In N/m.
    pub stiffness: f64,
    /// The node's displacement when it was grabbed.
    pub anchor: Vec3,
}

pub struct Hand {
    pub fingers: Vec<Finger>,
    /// It moves between steps without a new model, so that the solver keeps its factor.
    offset: Mutex<Vec3>,
}

impl Hand {
    pub fn new(fingers: Vec<Finger>, offset: Vec3) -> Self {
        Self { fingers, offset: Mutex::new(offset) }
    }

    pub fn offset(&self) -> Vec3 {
        *self.offset.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn move_to(&self, offset: Vec3) {
        *self.offset.lock().unwrap_or_else(PoisonError::into_inner) = offset;
    }
}

impl Term for Hand {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external("hand", TermKind::Conservative)
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let offset = self.offset();
        let energies = self.fingers.iter().map(|&Finger { node, stiffness, anchor }| {
            let stretch = anchor + offset - at_node(at.displacement, node);
            add_at_node(forces, node, stretch * stiffness);
            0.5 * stiffness * stretch.norm_squared()
        });
        energies.sum()
    }

    fn add_matrix(&self, _: Kinematics, jacobian: Jacobian, _: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for &Finger { node, stiffness, .. } in &self.fingers {
            columns.add(node as u32, node as u32, &Mat3::IDENTITY.scaled(jacobian.stiffness * stiffness));
        }
    }

    fn add_product(&self, _: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for &Finger { node, stiffness, .. } in &self.fingers {
            add_at_node(out, node, at_node(direction, node) * (jacobian.stiffness * stiffness));
        }
    }
}
