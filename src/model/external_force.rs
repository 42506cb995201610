//! Forces that a caller sets between steps.

use super::{Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};
use crate::linalg::BlockMatrix;
use crate::math::dense;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

/// One for each DOF. They change without a new model, so that the solver keeps its factor.
pub struct ExternalForce(RwLock<Vec<f64>>);

impl ExternalForce {
    pub fn new(forces: Vec<f64>) -> Self {
        Self(RwLock::new(forces))
    }

    pub fn get(&self) -> RwLockReadGuard<'_, Vec<f64>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, forces: Vec<f64>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = forces;
    }

    /// −f · u, in J.
    pub(super) fn potential(&self, at: Kinematics) -> f64 {
        -dense::dot(&self.get(), at.displacement)
    }
}

impl Term for ExternalForce {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external("external_force", TermKind::Dead)
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        dense::add_scaled(forces, 1.0, &self.get());
        self.potential(at)
    }

    // A constant force has no Jacobian.
    fn add_matrix(&self, _: Kinematics, _: Jacobian, _: Structure, _: &mut BlockMatrix) {}

    fn add_product(&self, _: Kinematics, _: Jacobian, _: &[f64], _: &mut [f64]) {}
}
