//! A starting point that has finite energy and, unless a barrier may be in their way, its pins in place.

use super::{Point, Predictor, SolveFailure, Stage, StageSolver};
use crate::math::dense;

/// A pin may jump this share of its node's clearance ahead of the body.
const PIN_JUMP: f64 = 0.1;

/// The factor by which a guess may raise the elastic energy, besides storing all the kinetic energy.
const PLAUSIBLE_GROWTH: f64 = 4.0;

const MOST_HALVINGS: usize = 30;

impl StageSolver {
    /// Sets `current` to the predicted solution, or to the last state if the prediction is unsound.
    pub(super) fn start(&mut self, stage: &Stage) -> Result<(), SolveFailure> {
        self.guess(stage);
        let model = &self.model;
        dense::copy(&mut self.scratch, &self.current.shift);
        self.current.aim_at_pins(model, stage);
        let jumps = |&unknown: &usize| {
            (self.current.shift[unknown] - self.scratch[unknown]).abs()
                > PIN_JUMP * model.nodes.clearances[unknown / 3]
        };
        if !model.pinned.iter().any(jumps) && self.meet_first(stage, true) {
            self.counts.force_evaluations += 1;
            if self.current.evaluate(&self.model, stage) && self.is_energy_plausible(stage) {
                return self.tangent.follow(self.current.state.kinematics());
            }
        }
        self.start_from_last_state(stage)
    }

    /// Sets the shift of `current` from the same stage of earlier steps.
    pub(super) fn guess(&mut self, stage: &Stage) {
        let size = self.model.unknowns();
        self.predictors
            .entry(stage.index)
            .or_insert_with(|| Predictor::new(size))
            .guess(stage.weights.position, &mut self.current.shift);
        self.set_fall(stage);
    }

    /// Lets each centre of mass that no pin holds follow its loads.
    fn set_fall(&mut self, stage: &Stage) {
        let Point { shift, forces, .. } = &mut self.current;
        forces.follow_ramps(&self.model, stage.base.kinematics());
        let weight = if stage.weights.is_static() { 0.0 } else { stage.weights.position };
        self.tangent.floating.set_fall(shift, |unknown| weight * forces.applied[unknown]);
    }

    /// A guess that turns a stiff body along a straight line stores far more energy than is in play,
    /// and a factor made there would be spoilt by the false stress.
    fn is_energy_plausible(&self, stage: &Stage) -> bool {
        let moved = [&self.model.mass, &self.current.state.displacement, &stage.start.displacement]
            .map(Vec::as_slice);
        let kinetic = 0.5
            * stage.weights.inertia()
            * dense::sum_of(moved, |[mass, to, from]| mass * (to - from).powi(2));
        self.current.forces.elastic_energy <= PLAUSIBLE_GROWTH * self.last_energy + kinetic
    }

    /// Starts where the last step ended, and carries the body along as the pins go to their targets.
    fn start_from_last_state(&mut self, stage: &Stage) -> Result<(), SolveFailure> {
        dense::assign(
            &mut self.current.shift,
            [&stage.start.displacement, &stage.base.displacement],
            |[start, base]| start - base,
        );
        self.set_fall(stage);
        self.meet_first(stage, false);
        self.counts.force_evaluations += 1;
        if !self.current.evaluate(&self.model, stage) {
            return Err(SolveFailure::NotFinite);
        }
        if stage.start.time == 0.0 && !stage.weights.is_static() {
            self.untangle(stage);
        }
        if self.barrier().is_some() {
            return self.tangent.follow(self.current.state.kinematics());
        }
        for _ in 0..self.settings.max_iterations {
            self.tangent.follow(self.current.state.kinematics())?;
            self.trial.shift.copy_from_slice(&self.current.shift);
            self.trial.aim_at_pins(&self.model, stage);
            dense::assign(&mut self.step, [&self.trial.shift, &self.current.shift], |[target, shift]| {
                target - shift
            });
            if dense::max_abs(&self.step) == 0.0 || self.follow_pins(stage)? {
                return Ok(());
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Moves the pins by `step`, or as much of it as keeps the energy finite, and the free unknowns by
    /// their linear response. Returns whether the pins arrived.
    fn follow_pins(&mut self, stage: &Stage) -> Result<bool, SolveFailure> {
        let at = self.current.state.kinematics();
        self.model.multiply(at, stage.weights.jacobian(), &self.step, &mut self.direction);
        self.tangent.solve(at, &mut self.direction)?;
        self.counts.newton_iterations += 1;
        for length in std::iter::successors(Some(1.0), |length| Some(0.5 * length)).take(MOST_HALVINGS) {
            dense::assign(
                &mut self.trial.shift,
                [&self.current.shift, &self.step, &self.direction],
                |[shift, pins, lag]| shift + length * (pins - lag),
            );
            if self.evaluate_trial(stage, None) {
                std::mem::swap(&mut self.current, &mut self.trial);
                self.follow_contacts(stage);
                self.tangent.renewal.count_iteration(length);
                self.tangent.turn_to(&self.current.state.displacement);
                return Ok(length == 1.0);
            }
        }
        Err(SolveFailure::Stalled)
    }
}
