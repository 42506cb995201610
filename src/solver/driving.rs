//! Taking pins and rigid boundaries to their targets, with the bodies carried along by their linear response.
//!
//! Pins that jump far would invert elements, and under a constraint that guards the path they may pass through nothing.

use super::{Newton, StageSolver};
use crate::error::SolveFailure;
use crate::math::dense;

const MOST_HALVINGS: usize = 30;

/// No true response is over this multiple of the scene's extent and the pins' own move.
const WILD_RESPONSE: f64 = 2.0;

impl Newton<'_> {
    /// Takes the pins all the way before the first update, where no constraint guards the path.
    pub fn drive_pins(&mut self) -> Result<(), SolveFailure> {
        for _ in 0..self.solver.settings.max_iterations {
            self.solver.preconditioner.prepare(self.solver.current.state.kinematics())?;
            if !self.aim_at_pins(1) {
                return Ok(());
            }
            self.add_response()?;
            let length = self.drive(1.0, false)?;
            self.solver.preconditioner.policy.count_iteration(length);
            if length == 1.0 {
                return Ok(());
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Moves the pins and the boundaries as far along their next leg as is feasible, if they have one left. Returns
    /// whether they have arrived.
    pub fn travel_leg(&mut self) -> Result<bool, SolveFailure> {
        let legs = self.constraint.legs_left();
        if legs == 0 {
            return Ok(true);
        }
        if self.aim_at_pins(legs) || self.constraint.is_driving(&self.solver.current.state) {
            self.solver.preconditioner.prepare(self.solver.current.state.kinematics())?;
            self.add_response()?;
        }
        let StageSolver { preconditioner, current, step, .. } = &*self.solver;
        let feasible =
            self.constraint.max_leg(&current.state, step, &preconditioner.matrix().inverse_diagonal);
        let length = self.drive(feasible, true)?;
        self.solver.lbfgs.clear();
        Ok(legs == 1 && length == 1.0)
    }

    /// Sets `step` to the pins' move in the first of `legs` equal ones. Returns whether any pin moves.
    fn aim_at_pins(&mut self, legs: usize) -> bool {
        let StageSolver { model, current, trial, step, .. } = &mut *self.solver;
        trial.increment.copy_from_slice(&current.increment);
        trial.aim_at_pins(model, self.stage);
        dense::assign(step, [&trial.increment, &current.increment], |[target, now]| {
            (target - now) / legs as f64
        });
        dense::max_abs(step) > 0.0
    }

    /// Adds to `step` how the free DOFs follow the pins and the boundaries, to first order.
    fn add_response(&mut self) -> Result<(), SolveFailure> {
        let StageSolver { model, preconditioner, current, step, direction, counts, extent, .. } =
            &mut *self.solver;
        let at = current.state.kinematics();
        if self.constraint.guards_path() && !at.active_set.is_empty() {
            preconditioner.multiply(at, step, direction);
            dense::scale(direction, -1.0);
            self.constraint.add_driving_forces(&current.state, direction);
        } else {
            model.multiply(at, self.stage.weights.jacobian(), step, direction);
            dense::scale(direction, -1.0);
        }
        preconditioner.solve(at, direction)?;
        counts.newton_iterations += 1;
        // Without inertia, a mechanism's response can be of any size. Newton's updates then do better alone.
        if !self.stage.weights.is_static()
            || dense::max_abs(direction) <= WILD_RESPONSE * (*extent + dense::max_abs(step))
        {
            dense::add_scaled(step, 1.0, direction);
        }
        Ok(())
    }

    /// Moves `current` by the `longest` fraction of `step`, halved until the energy is finite. Returns that fraction.
    fn drive(&mut self, longest: f64, is_leg: bool) -> Result<f64, SolveFailure> {
        for length in std::iter::successors(Some(longest), |length| Some(0.5 * length)).take(MOST_HALVINGS) {
            let StageSolver { current, trial, step, .. } = &mut *self.solver;
            dense::assign(&mut trial.increment, [&current.increment, step], |[now, step]| {
                now + length * step
            });
            if self.evaluate_trial(is_leg.then_some(length)) {
                let StageSolver { current, trial, step, .. } = &mut *self.solver;
                std::mem::swap(current, trial);
                dense::scale(step, length);
                if is_leg {
                    self.constraint.end_leg(&mut current.state, length);
                }
                self.update_constraint();
                self.solver.preconditioner.rotate_to(&self.solver.current.state.displacement);
                return Ok(length);
            }
        }
        Err(SolveFailure::Stalled)
    }
}
