//! The line search: backtracking on the incremental potential, with Armijo's condition of sufficient decrease.

use super::convergence::Accuracy;
use super::{Newton, StageSolver};
use crate::error::SolveFailure;
use crate::math::dense;

/// Armijo's constant: the fraction of the decrease promised by the slope that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// The same for a relaxed step, which costs more and must earn it. Relaxing also stops at such a gain.
/// It holds under an active constraint too, where nothing learns from an overshoot, so that steps could swing to and fro.
const RELAXED_DECREASE: f64 = 0.1;

/// Once a body has turned, its energy is uncertain by about this fraction of modulus × volume.
const ENERGY_NOISE: f64 = 1e-14;

/// A relaxed step is given up beyond this multiple of the update.
const WILD: f64 = 4.0;

/// A step that meets under this fraction of the expected curvature is extended, by at most this factor.
const SOFT: f64 = 0.5;
const LONGEST_EXTENSION: f64 = 4.0;

/// A step that is cut below this fraction is not worth new factors.
const SHORTEST_AFRESH: f64 = 0.05;

const MOST_TRIALS: usize = 40;
const MOST_RELAXATIONS: usize = 8;

#[derive(Clone, Copy)]
pub struct AcceptedStep {
    /// α, as a fraction of the proposed update.
    pub length: f64,
    /// The largest α that the constraint allowed.
    pub feasible: f64,
    /// The curvature met over the curvature expected. Below 1, the update understated the error.
    pub softness: f64,
}

impl Newton<'_> {
    /// Moves `current` along `direction`, whose slope is −`decrement`. `None` if no step helps.
    pub fn line_search(
        &mut self,
        decrement: f64,
        accuracy: Accuracy,
    ) -> Result<Option<AcceptedStep>, SolveFailure> {
        if decrement < 0.0 {
            return Ok(None);
        }
        let StageSolver { preconditioner, current, direction, extent, .. } = &*self.solver;
        // Without inertia, a mechanism's update can be of any size.
        let longest =
            if self.stage.weights.is_static() { (extent / dense::max_abs(direction)).min(1.0) } else { 1.0 };
        let feasible =
            self.constraint.max_step(&current.state, direction, &preconditioner.matrix().inverse_diagonal);
        let longest = longest.min(feasible);
        let sufficient =
            if current.state.active_set.is_empty() { SUFFICIENT_DECREASE } else { RELAXED_DECREASE };
        for length in std::iter::successors(Some(longest), |length| Some(0.5 * length)).take(MOST_TRIALS) {
            let promised = length * decrement;
            dense::assign(&mut self.solver.step, [&self.solver.direction], |[direction]| length * direction);
            let rise = self.try_step(promised);
            let is_plain = rise <= -sufficient * promised;
            let softness = if is_plain {
                let StageSolver { lbfgs, step, current, trial, .. } = &mut *self.solver;
                lbfgs.record(step, &current.gradient, &trial.gradient) / (length * promised)
            } else if accuracy.is_at_round_off() {
                break;
            } else if self.relax(promised, rise, length < 1.0)?
                || (length >= SHORTEST_AFRESH * longest && self.relax_afresh(length, promised)?)
            {
                self.solver.lbfgs.clear();
                0.0
            } else {
                continue;
            };
            if length == 1.0 && is_plain && softness < SOFT && !accuracy.is_at_round_off() {
                self.extend(promised, rise, softness);
            }
            if let Some(blend) = &mut self.solver.preconditioner.blend {
                blend.adapt(length / longest);
            }
            std::mem::swap(&mut self.solver.current, &mut self.solver.trial);
            return Ok(Some(AcceptedStep { length, feasible, softness }));
        }
        Ok(None)
    }

    /// Under an active constraint nothing learns that the matrix is too stiff, as it is where something is about to slip,
    /// and updates would creep away from that saddle. So a whole step that met only this `softness` is made longer, if
    /// that is feasible and improves on its `rise`.
    fn extend(&mut self, promised: f64, rise: f64, softness: f64) {
        let StageSolver { current, step, direction, .. } = &mut *self.solver;
        if current.state.active_set.is_empty() {
            return;
        }
        dense::scale(step, softness.max(LONGEST_EXTENSION.recip()).recip());
        if self.constraint.is_feasible(&current.state, step) {
            if self.try_step(promised) >= rise {
                self.solver.step.copy_from_slice(&self.solver.direction);
                self.try_step(promised);
            }
        } else {
            step.copy_from_slice(direction);
        }
    }

    /// Evaluates `trial` at `step` from `current`, and returns the change of the potential.
    pub fn try_step(&mut self, promised: f64) -> f64 {
        let StageSolver { current, trial, step, .. } = &mut *self.solver;
        dense::assign(&mut trial.increment, [&current.increment, step], |[increment, step]| increment + step);
        if !self.evaluate_trial(None) {
            return f64::INFINITY;
        }
        let StageSolver { model, current: from, trial: to, step, .. } = &*self.solver;
        let trapezoidal = |before: &[f64], after: &[f64]| {
            0.5 * dense::sum_of([before, after, step], |[before, after, step]| (before + after) * step)
        };
        if promised < 100.0 * ENERGY_NOISE * (model.energy_scale() + from.magnitude) {
            // The difference of energies would drown in round-off; slopes do not.
            return trapezoidal(&from.gradient, &to.gradient);
        }
        let ends = [from.state.kinematics(), to.state.kinematics()];
        let viscous: f64 = model.terms.iter().map(|term| term.work_against(ends[0], ends[1])).sum();
        to.potential - from.potential + viscous - trapezoidal(&from.forces.applied, &to.forces.applied)
    }

    /// A straight step that turns a stiff body also stretches it, by the square of the angle, and would
    /// be cut to a fraction of a degree. This second-order correction takes the stretch out of a rejected `trial`
    /// instead, by solves with the factor turned to match it, and says whether the trial has become acceptable.
    fn relax(&mut self, promised: f64, mut rise: f64, was_cut: bool) -> Result<bool, SolveFailure> {
        for _ in 0..MOST_RELAXATIONS {
            if !rise.is_finite() {
                break;
            }
            let StageSolver { model, preconditioner, current, trial, step, direction, scratch, .. } =
                &mut *self.solver;
            preconditioner.rotate_to(&trial.state.displacement);
            scratch.copy_from_slice(&trial.gradient);
            preconditioner.solve(current.state.kinematics(), scratch)?;
            dense::add_scaled(step, -1.0, scratch);
            if was_cut {
                // The solve would also finish the step that was just cut, so its progress downhill is undone.
                let progress = dense::dot(&current.gradient, scratch);
                scratch.copy_from_slice(&current.gradient);
                preconditioner.solve(current.state.kinematics(), scratch)?;
                dense::add_scaled(step, progress / dense::dot(&current.gradient, scratch), scratch);
            }
            // So wild a step would crumple a body, and the constraint's search would take all pairs.
            if model.constraint_with_forces().is_some()
                && dense::max_abs(step) > WILD * dense::max_abs(direction)
            {
                rise = f64::INFINITY;
                break;
            }
            let before = std::mem::replace(&mut rise, self.try_step(promised));
            if before - rise < 0.5 * before.max(0.0) + RELAXED_DECREASE * promised {
                break;
            }
        }
        let StageSolver { preconditioner, current, trial, step, .. } = &mut *self.solver;
        let is_accepted =
            rise <= -RELAXED_DECREASE * promised && self.constraint.is_feasible(&current.state, step);
        preconditioner.rotate_to(&if is_accepted { trial } else { current }.state.displacement);
        Ok(is_accepted)
    }

    /// The same for a body with frames, which is so much stiffer in stretch than in bending that a turned factor may
    /// not fit it. This makes a factor at the rejected trial. The false tension there holds every direction as it is,
    /// so a solve takes out the stretch alone. One solve more would be the next update, and stretch it again.
    fn relax_afresh(&mut self, length: f64, promised: f64) -> Result<bool, SolveFailure> {
        if !self.solver.model.has_frames() {
            return Ok(false);
        }
        dense::assign(&mut self.solver.step, [&self.solver.direction], |[direction]| length * direction);
        let mut rise = self.try_step(promised);
        if !rise.is_finite() {
            return Ok(false);
        }
        for _ in 0..MOST_RELAXATIONS {
            let StageSolver { preconditioner, current, trial, step, direction, scratch, .. } =
                &mut *self.solver;
            if preconditioner.refactorize(trial.state.kinematics()).is_err() {
                break;
            }
            scratch.copy_from_slice(&trial.gradient);
            preconditioner.solve(trial.state.kinematics(), scratch)?;
            dense::add_scaled(step, -1.0, scratch);
            if dense::max_abs(step) > WILD * dense::max_abs(direction)
                || !self.constraint.is_feasible(&current.state, step)
            {
                break;
            }
            let before = std::mem::replace(&mut rise, self.try_step(promised));
            if rise <= -RELAXED_DECREASE * promised {
                self.solver.preconditioner.policy.expire_as_unfit(self.stage.weights.is_static());
                return Ok(true);
            }
            if !rise.is_finite() || before - rise < 0.5 * before.max(0.0) + RELAXED_DECREASE * promised {
                break;
            }
        }
        self.solver.preconditioner.refactorize(self.solver.current.state.kinematics())?;
        Ok(false)
    }
}
