//! The residual M a − f̄ of a step whose forces depend on both of its ends.

use crate::math::dense;
use crate::model::{Forces, Model, State, Term, add_blended_forces};
use crate::solver::{Candidate, Stage};

/// Those of each term that has a [`DiscreteGradient`](crate::model::DiscreteGradient).
#[derive(Clone, Default)]
pub struct MeanStresses(Vec<Vec<f64>>);

impl MeanStresses {
    /// Becomes those over the step between these states.
    pub fn evaluate(&mut self, model: &Model, from: &State, to: &State) {
        self.0.resize(model.terms.len(), Vec::new());
        for (term, stresses) in model.terms.iter().zip(&mut self.0) {
            if let Some(gradient) = term.discrete_gradient() {
                gradient.mean_stresses([from.kinematics(), to.kinematics()], stresses);
            }
        }
    }

    pub fn is_finite(&self) -> bool {
        self.0.iter().all(|stresses| dense::sum_of([stresses], |[stress]| stress).is_finite())
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|stresses| dense::clear(stresses));
    }

    /// self = `origin` + `scale` (self − `before`).
    pub fn extrapolate(&mut self, before: &Self, scale: f64, origin: &Self) {
        for ((own, before), origin) in self.0.iter_mut().zip(&before.0).zip(&origin.0) {
            dense::update(own, [before, origin], |own, [before, origin]| origin + scale * (own - before));
        }
    }
}

/// Sets the forces of `point` but for the constraint's dissipative ones, with these `stresses` in the terms that take them.
///
/// Its state holds the displacement at the end of the step, and the mean velocity. Damping and loads act at the `middle`
/// of the step. There a rigid turn has no rate of strain, and so is not damped.
pub fn set_mean_forces(
    model: &Model,
    from: &State,
    stresses: &MeanStresses,
    middle: &mut State,
    point: &mut Candidate,
) {
    let Candidate { state, forces, .. } = point;
    middle.copy_motion_from(state);
    dense::update(&mut middle.displacement, [&from.displacement], |to, [from]| 0.5 * (from + to));
    let is_damping = |term: &dyn Term| term.info().is_dissipative() && !term.info().is_constraint;
    forces.evaluate_some(model, middle.kinematics(), &is_damping);
    forces.constraint.clear();

    let ends = [from.kinematics(), state.kinematics()];
    let is_driven = model.constraint.iter().flat_map(|own| own.motions()).any(|motion| !motion.is_still());
    for (term, stresses) in model.terms.iter().zip(&stresses.0) {
        if let Some(gradient) = term.discrete_gradient() {
            gradient.add_stress_forces(ends, stresses, &mut forces.elastic);
        } else if !term.info().is_dissipative() {
            add_blended_forces(&**term, ends, !(is_driven && term.info().is_constraint), &mut forces.elastic);
        }
    }
}

/// Adds those that [`set_mean_forces`] leaves out, and sums the residual. Returns whether it is finite.
pub fn complete_residual(model: &Model, stage: &Stage, point: &mut Candidate) -> bool {
    let Candidate { state, forces: Forces { viscous, .. }, .. } = point;
    for term in model.terms.iter().filter(|term| term.info().is_dissipative() && term.info().is_constraint) {
        term.add_forces(state.kinematics(), viscous);
    }
    point.sum_residual(model, stage)
}
