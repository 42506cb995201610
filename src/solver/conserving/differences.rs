//! Products with the Jacobian of a conserving step, as forward differences of its residual.

use super::MixedNewton;
use super::residual::set_mean_forces;
use crate::math::dense;
use crate::model::Jacobian;
use crate::solver::StageSolver;

impl MixedNewton<'_> {
    /// It must follow any change of `current` or of the `assumed` stresses, before the next product.
    pub(super) fn set_origin(&mut self) {
        self.solver.trial.increment.copy_from_slice(&self.solver.current.increment);
        self.place_trial();
        self.varied.clone_from(&self.assumed);
        self.evaluate_trial();
        self.origin.clone_from(&self.solver.trial.gradient);
    }

    fn place_trial(&mut self) {
        let StageSolver { current, trial, .. } = &mut *self.solver;
        trial.place(self.stage);
        self.constraint.prepare_trial(&current.state, &mut trial.state, None);
    }

    /// Sets the residual of `trial` for the `varied` stresses, without the constraint's dissipative forces.
    fn evaluate_trial(&mut self) {
        let StageSolver { model, trial, counts, .. } = &mut *self.solver;
        counts.force_evaluations += 1;
        set_mean_forces(model, self.stage.start, &self.varied, &mut self.middle, trial);
        trial.sum_residual(model, self.stage);
    }

    /// Moves `trial` from `current` by `length` times `direction`, and sets `varied` to its stresses.
    pub(super) fn vary(&mut self, length: f64, direction: &[f64]) {
        let StageSolver { current, trial, .. } = &mut *self.solver;
        dense::assign(&mut trial.increment, [&current.increment, direction], |[z, d]| z + length * d);
        self.place_trial();
        self.varied.evaluate(&self.solver.model, self.stage.start, &self.solver.trial.state);
    }

    /// The multiple of `direction` over which truncation and round-off spoil a difference equally.
    pub(super) fn difference_length(&self, direction: &[f64]) -> f64 {
        let StageSolver { model, current, .. } = &*self.solver;
        let reach = model.element_size + dense::max_abs(&current.state.displacement);
        4.0 * (f64::EPSILON * model.element_size * reach).sqrt() / dense::max_abs(direction).max(1e-290)
    }

    /// The Jacobian times `direction`.
    pub(super) fn product(&mut self, direction: &[f64]) -> Vec<f64> {
        let length = self.difference_length(direction);
        self.vary(length, direction);
        self.varied.extrapolate(&self.stresses, 1.0, &self.assumed);
        self.evaluate_trial();
        let StageSolver { model, current, trial, .. } = &*self.solver;
        let mut product = vec![0.0; direction.len()];
        // The constraint's own matrix is inexact on purpose, so that updates do not overshoot.
        if let Some(constraint) = model.constraint_with_forces() {
            let damping = Jacobian { stiffness: 0.0, ..self.stage.weights.jacobian() };
            for coupling in constraint.couplings(current.state.kinematics(), damping) {
                coupling.add_product(direction, &mut product);
            }
        }
        dense::update(
            &mut product,
            [&model.free, &trial.gradient, &self.origin],
            |own, [free, varied, origin]| free * own + (varied - origin) / length,
        );
        product
    }
}
