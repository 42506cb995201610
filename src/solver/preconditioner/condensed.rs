//! When the preconditioner leaves the constraint to its [`Condensation`](super::Condensation), and what it does where the
//! small matrix of that is indefinite.

use super::Preconditioner;
use super::backend::Precision;
use crate::error::SolveFailure;
use crate::math::{add_at_node, at_node};
use crate::model::{Kinematics, Structure};

/// Condensing begins once the small matrix costs under the first multiple of a factor of the bodies, and ends at the
/// second. A whole factor costs more than that of the bodies, and needs an assembly and an analysis besides.
const COST_RATIOS: [f64; 2] = [1.0, 2.0];

/// These take about as long as assembling and analysing even a small model.
const FEW_OPERATIONS: f64 = 3e7;

/// Taking the springs out again leaves the inertia of rigid motions. Below this fraction of the diagonal, single
/// precision would lose that.
const LEAST_INERTIA: f64 = 1e-4;

/// A factor serves for a stage whose inertia differs from its own by up to this fraction.
const MISFIT: f64 = 0.1;

/// The fractions of the springs to leave in, where even a semidefinite matrix is singular to working precision.
const KEPT_SPRINGS: [f64; 5] = [1e-12, 1e-9, 1e-6, 1e-3, 1.0];

impl Preconditioner {
    fn is_worth_condensing(&self) -> bool {
        let whole = self.model.symbolic_factor().operations().0.max(FEW_OPERATIONS);
        let most = COST_RATIOS[usize::from(self.is_condensed)] * whole;
        self.condensation.as_ref().is_some_and(|condensation| condensation.operations() <= most)
    }

    /// Decides whether the factor that is about to be made `at` some state is of the bodies alone.
    pub(super) fn choose_condensing(&mut self, at: Kinematics) {
        let Some(condensation) = &mut self.condensation else { return };
        condensation.reset();
        condensation.follow(at, self.weights.jacobian(), Structure::Symmetric);
        self.is_condensed = self.is_worth_condensing();
        if self.is_condensed && !self.matrix.reserved.is_empty() {
            self.matrix.reserve(Vec::new());
            self.backend.change_pattern(self.matrix.entries.graph());
        }
    }

    pub(super) fn follow_condensed(&mut self, at: Kinematics) {
        let Some(condensation) = &mut self.condensation else { return };
        condensation.follow(at, self.weights.jacobian(), Structure::Symmetric);
        self.matrix.take_scales(condensation.blocks());
        // L-BFGS would make up for other weights, but it has no memory under an active constraint.
        let is_misfit = (self.weights.inertia() - self.factorized_weights.inertia()).abs()
            > MISFIT * self.weights.inertia();
        if !self.is_worth_condensing() || (is_misfit && !at.active_set.is_empty()) {
            self.policy.expire();
        }
    }

    pub(super) fn assemble_condensed(&mut self, at: Kinematics, structure: Structure) {
        let Some(condensation) = &mut self.condensation else { return };
        condensation.reset();
        let active = condensation.active(&[]).concat();
        self.matrix.assemble_bodies(at, self.weights, structure, &active);
        self.matrix.take_scales(condensation.blocks());
        if !active.is_empty() {
            let is_stiff = self.matrix.inertial_fraction(self.weights) < LEAST_INERTIA;
            self.backend.raise_precision(if is_stiff { Precision::Double } else { Precision::Single });
        }
    }

    /// Factorises the small matrix `at` the present state: the exact one if it is definite, and else with the constraint
    /// projected, with a new factor of the bodies, and with those projected too.
    pub(super) fn factorize_condensed(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        if self.try_small_matrix(0.0) || self.try_projected(at, 0.0) {
            return Ok(());
        }
        if self.factorized_at.displacement != at.displacement
            || self.factorized_at.active_set != *at.active_set
        {
            self.refactorize(at)?;
            if !self.is_condensed || self.try_small_matrix(0.0) || self.try_projected(at, 0.0) {
                return Ok(());
            }
        }
        if !self.is_shifted {
            self.make_definite()?;
            self.policy.shorten_allowance();
        }
        let is_made = KEPT_SPRINGS.into_iter().any(|kept| self.try_projected(at, kept));
        if is_made { Ok(()) } else { Err(SolveFailure::Singular) }
    }

    fn try_small_matrix(&mut self, kept: f64) -> bool {
        let Self { condensation: Some(condensation), backend, matrix, corotation, .. } = self else {
            return false;
        };
        condensation.is_factorized() || condensation.factorize(backend, matrix, corotation, kept).is_ok()
    }

    fn try_projected(&mut self, at: Kinematics, kept: f64) -> bool {
        if let Some(condensation) = &mut self.condensation {
            condensation.follow(at, self.weights.jacobian(), Structure::Semidefinite);
        }
        self.try_small_matrix(kept)
    }

    /// out += (C − K₀) x.
    pub(super) fn add_condensed_product(&self, at: Kinematics, x: &[f64], out: &mut [f64]) {
        for &(node, stiffness) in &self.matrix.springs {
            add_at_node(out, node as usize, at_node(x, node as usize) * -stiffness);
        }
        let Some(constraint) = self.model.constraint_with_forces() else { return };
        constraint.blocks(at, self.weights.jacobian(), Structure::Symmetric, &mut |row, column, block| {
            add_at_node(out, row as usize, block.apply(at_node(x, column as usize).into()).into());
        });
    }
}
