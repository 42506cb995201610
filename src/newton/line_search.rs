//! Backtracking on the incremental potential.

use super::convergence::Accuracy;
use super::{SolveFailure, Stage, StageSolver};
use crate::math::dense;

/// The share of the decrease promised by the slope that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// The same for a relaxed step, which costs more and must earn it. Relaxing also stops at such a gain.
/// It holds in contact too, where nothing learns from an overshoot, so that steps could swing to and fro.
const RELAXED_DECREASE: f64 = 0.1;

/// Once a body has turned, its energy is uncertain by about this share of modulus × volume.
const ENERGY_NOISE: f64 = 1e-14;

/// As a multiple of the update.
const WILD: f64 = 4.0;

const MOST_TRIALS: usize = 40;
const MOST_RELAXATIONS: usize = 8;

/// A step that was taken.
#[derive(Clone, Copy)]
pub struct Step {
    /// As a share of the proposed update.
    pub length: f64,
    /// The curvature met over the curvature expected. Below 1, the update understated the error.
    pub softness: f64,
}

impl StageSolver {
    /// Moves `current` along `direction`, whose slope is −`decrement`. `None` if no step helps.
    pub(super) fn search(
        &mut self,
        stage: &Stage,
        decrement: f64,
        accuracy: Accuracy,
    ) -> Result<Option<Step>, SolveFailure> {
        if decrement < 0.0 {
            return Ok(None);
        }
        // Without inertia, a mechanism's update can be of any size.
        let longest = if stage.weights.is_static() {
            (self.extent / dense::max_abs(&self.direction)).min(1.0)
        } else {
            1.0
        };
        let longest = longest.min(self.free_share());
        let sufficient =
            if self.current.state.touch.is_idle() { SUFFICIENT_DECREASE } else { RELAXED_DECREASE };
        for length in std::iter::successors(Some(longest), |length| Some(0.5 * length)).take(MOST_TRIALS) {
            let promised = length * decrement;
            dense::assign(&mut self.step, [&self.direction], |[direction]| length * direction);
            let rise = self.try_step(stage, promised);
            let softness = if rise <= -sufficient * promised {
                self.lbfgs.record(&self.step, &self.current.gradient, &self.trial.gradient)
                    / (length * promised)
            } else if accuracy.is_at_round_off() {
                break;
            } else if self.relax(stage, promised, rise, length < 1.0)? {
                self.lbfgs.clear();
                0.0
            } else {
                continue;
            };
            self.tangent.blend.iter_mut().for_each(|blend| blend.heed(length / longest));
            std::mem::swap(&mut self.current, &mut self.trial);
            return Ok(Some(Step { length, softness }));
        }
        Ok(None)
    }

    /// Evaluates `trial` at `step` from `current`, and returns the change of the potential.
    pub(super) fn try_step(&mut self, stage: &Stage, promised: f64) -> f64 {
        dense::assign(&mut self.trial.shift, [&self.current.shift, &self.step], |[shift, step]| shift + step);
        if !self.evaluate_trial(stage, None) {
            return f64::INFINITY;
        }
        let (from, to) = (&self.current, &self.trial);
        if promised < 100.0 * ENERGY_NOISE * (self.model.energy_scale() + from.magnitude) {
            // The difference of energies would drown in round-off; slopes do not.
            return 0.5
                * dense::sum_of([&from.gradient, &to.gradient, &self.step], |[before, after, step]| {
                    (before + after) * step
                });
        }
        let viscous: f64 = self
            .model
            .terms
            .iter()
            .map(|term| term.work_against(from.state.kinematics(), to.state.kinematics()))
            .sum();
        let loads = [&from.forces.applied, &to.forces.applied, &self.step].map(Vec::as_slice);
        to.potential - from.potential + viscous
            - 0.5 * dense::sum_of(loads, |[before, after, step]| (before + after) * step)
    }

    /// A straight step that turns a stiff body also stretches it, by the square of the angle, and would
    /// be cut to a fraction of a degree. This takes the stretch out of a rejected `trial` instead, by
    /// solves with the factor turned to match it, and says whether the trial has become acceptable.
    fn relax(
        &mut self,
        stage: &Stage,
        promised: f64,
        mut rise: f64,
        cut: bool,
    ) -> Result<bool, SolveFailure> {
        for _ in 0..MOST_RELAXATIONS {
            if !rise.is_finite() {
                break;
            }
            self.tangent.turn_to(&self.trial.state.displacement);
            self.scratch.copy_from_slice(&self.trial.gradient);
            self.tangent.solve(self.current.state.kinematics(), &mut self.scratch)?;
            dense::add_scaled(&mut self.step, -1.0, &self.scratch);
            if cut {
                // The solve would also finish the step that was just cut, so its progress downhill is undone.
                let progress = dense::dot(&self.current.gradient, &self.scratch);
                self.scratch.copy_from_slice(&self.current.gradient);
                self.tangent.solve(self.current.state.kinematics(), &mut self.scratch)?;
                dense::add_scaled(
                    &mut self.step,
                    progress / dense::dot(&self.current.gradient, &self.scratch),
                    &self.scratch,
                );
            }
            // So wild a step would crumple a body, and finding its contacts would take all pairs.
            if self.contacts.is_some() && dense::max_abs(&self.step) > WILD * dense::max_abs(&self.direction)
            {
                rise = f64::INFINITY;
                break;
            }
            let before = std::mem::replace(&mut rise, self.try_step(stage, promised));
            if before - rise < 0.5 * before.max(0.0) + RELAXED_DECREASE * promised {
                break;
            }
        }
        let accepted = rise <= -RELAXED_DECREASE * promised && self.is_step_free();
        self.tangent.turn_to(&if accepted { &self.trial } else { &self.current }.state.displacement);
        Ok(accepted)
    }
}
