//! The forces over a step, which a [`DiscreteGradient`](crate::model::DiscreteGradient) gives.

use super::{LEAST_STRAIN, TermsAtState, evaluate, relative_error, sweep};
use crate::math::dense;
use crate::model::{Jacobian, State, Term};

/// As a fraction of each node's clearance: half of a step over which the mean of the forces is far from exact.
const LONG_STEP: f64 = 0.03;

impl TermsAtState<'_> {
    /// Over a long step, their work must be the fall of the energy. Over ever shorter ones, they must tend to the forces.
    pub(super) fn mean_force_error(&self) -> f64 {
        let terms: Vec<&dyn Term> =
            self.terms.iter().copied().filter(|term| term.discrete_gradient().is_some()).collect();
        let direction = &self.directions[0];
        let ends = |step: f64| [-step, step].map(|step| self.perturbed(Jacobian::STIFFNESS, direction, step));

        let long = ends(LONG_STEP);
        let (fall, means) =
            (evaluate(&terms, &long[0]).0 - evaluate(&terms, &long[1]).0, mean_forces(&terms, &long));
        let work = 2.0 * LONG_STEP * dense::dot(&means, direction);
        let stiffness = self.product(&terms, Jacobian::STIFFNESS, direction);
        let typical = LONG_STEP * LEAST_STRAIN * dense::norm(&stiffness) * dense::norm(direction);
        // A state at the edge of where a material can go has no room for such a step.
        let of_work = if fall.is_finite() { relative_error(&[fall], &[work], typical) } else { 0.0 };

        let (forces, floor) = (evaluate(&terms, self.at).1, LEAST_STRAIN * dense::norm(&stiffness));
        let of_limit = sweep(&|step| relative_error(&mean_forces(&terms, &ends(step)), &forces, floor));
        of_limit.into_iter().fold(f64::INFINITY, f64::min).max(of_work)
    }
}

fn mean_forces(terms: &[&dyn Term], ends: &[State; 2]) -> Vec<f64> {
    let (mut forces, mut stresses) = (vec![0.0; ends[0].velocity.len()], Vec::new());
    let ends = ends.each_ref().map(State::kinematics);
    for gradient in terms.iter().filter_map(|term| term.discrete_gradient()) {
        gradient.mean_stresses(ends, &mut stresses);
        gradient.add_stress_forces(ends, &stresses, &mut forces);
    }
    forces
}
