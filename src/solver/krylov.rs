//! Solves with a stage's exact matrix, which may be indefinite and is unsymmetric with viscosity.
//!
//! It is GMRES, which ends after one iteration where the preconditioner is exact.

use super::Weights;
use super::preconditioner::Preconditioner;
use crate::error::SolveFailure;
use crate::linalg::Gmres;
use crate::math::dense;
use crate::model::{Kinematics, Model};
use std::sync::Arc;

pub struct Krylov {
    model: Arc<Model>,
    gmres: Gmres,
    /// The right-hand side, less the product of the matrix with the solution so far.
    pub residual: Vec<f64>,
    /// The preconditioner's estimate of the error before the latest iteration.
    pub update: Vec<f64>,
    product: Vec<f64>,
    /// Whether it solves with the transpose.
    pub is_transposed: bool,
}

impl Krylov {
    pub fn new(model: &Arc<Model>) -> Self {
        let zeros = || vec![0.0; model.dofs()];
        Self {
            model: model.clone(),
            gmres: Gmres::default(),
            residual: zeros(),
            update: zeros(),
            product: zeros(),
            is_transposed: false,
        }
    }

    /// Starts a solve. The caller fills in the residual that is returned.
    pub fn begin(&mut self) -> &mut [f64] {
        self.gmres.restart();
        &mut self.residual
    }

    /// Starts a solve for `rhs`, from a first `guess`.
    pub fn begin_at(&mut self, at: Kinematics, weights: Weights, rhs: &[f64], guess: &[f64]) {
        self.gmres.restart();
        self.update.copy_from_slice(guess);
        self.multiply(at, weights);
        dense::assign(&mut self.residual, [rhs, &self.product], |[rhs, product]| rhs - product);
    }

    /// Sets `product` to the matrix times `update`.
    fn multiply(&mut self, at: Kinematics, weights: Weights) {
        let (model, inertia) = (&self.model, weights.inertia());
        let multiply = if self.is_transposed { Model::multiply_transposed } else { Model::multiply };
        multiply(model, at, weights.jacobian(), &self.update, &mut self.product);
        model.mass.add_product(inertia, &self.update, &mut self.product);
        dense::update(&mut self.product, [&model.free], |product, [free]| free * product);
    }

    /// Improves `x`. Returns the decrement before that, or `None` if the preconditioner's solve did not converge.
    pub fn iterate(
        &mut self,
        preconditioner: &mut Preconditioner,
        at: Kinematics,
        weights: Weights,
        x: &mut [f64],
    ) -> Result<Option<f64>, SolveFailure> {
        self.update.copy_from_slice(&self.residual);
        let solved = preconditioner.solve(at, &mut self.update)?;
        let decrement = dense::dot(&self.update, &self.residual);
        if !decrement.is_finite() {
            return Err(SolveFailure::NotFinite);
        }
        self.multiply(at, weights);
        self.gmres.advance(
            &self.update,
            &self.product,
            &preconditioner.matrix().inverse_diagonal,
            x,
            &mut self.residual,
        );
        Ok(solved.then_some(decrement))
    }
}
