//! A starting point that has finite energy and, unless the constraint guards the path, its pins in place.

use super::{Candidate, Newton, OF_STAGES, Predictor, Stage, StageSolver};
use crate::error::SolveFailure;
use crate::math::dense;

/// A pin may jump this fraction of its node's clearance ahead of the body.
const PIN_JUMP: f64 = 0.1;

/// The factor by which a guess may raise the elastic energy, besides storing all the kinetic energy.
const PLAUSIBLE_GROWTH: f64 = 4.0;

impl Newton<'_> {
    /// As [`Self::start`], but under a constraint a later stage sets out from the solution of the one before it, whose
    /// active set is nearer its own than that of the step's start.
    pub fn start_after_last_stage(&mut self) -> Result<(), SolveFailure> {
        let Stage { start, index, .. } = *self.stage;
        let follows =
            self.solver.solved.take().is_some_and(|(time, last)| time == start.time && last + 1 == index);
        if !follows || self.solver.current.state.active_set.is_empty() {
            return self.start();
        }
        let stage = &Stage { start: &self.solver.current.state.clone(), ..*self.stage };
        Newton { solver: self.solver, stage, constraint: self.constraint, slack: self.slack }.start()
    }

    /// Sets `current` to the predicted solution, or to the last state if the prediction is unsound.
    pub fn start(&mut self) -> Result<(), SolveFailure> {
        self.solver.predict(self.stage);
        let StageSolver { model, current, scratch, .. } = &mut *self.solver;
        dense::copy(scratch, &current.increment);
        current.aim_at_pins(model, self.stage);
        let jumps = |&dof: &usize| {
            (current.increment[dof] - scratch[dof]).abs() > PIN_JUMP * model.nodes.clearances[dof / 3]
        };
        if !model.pinned.iter().any(jumps) && self.evaluate_guess(true) && self.is_energy_plausible() {
            return self.solver.preconditioner.prepare(self.solver.current.state.kinematics());
        }
        self.start_from_last_state()
    }

    /// The same from a `guess` at the increment, which an earlier solve has shown to be sound.
    pub fn start_at(&mut self, guess: &[f64]) -> Result<(), SolveFailure> {
        dense::copy(&mut self.solver.current.increment, guess);
        self.solver.set_free_fall(self.stage);
        self.solver.current.aim_at_pins(&self.solver.model, self.stage);
        if self.evaluate_guess(true) {
            return self.solver.preconditioner.prepare(self.solver.current.state.kinematics());
        }
        self.start_from_last_state()
    }

    /// Turns the free parts whose rotations are set apart to where their angular momentum takes them.
    pub fn turn_free_parts(&mut self) -> Result<(), SolveFailure> {
        let StageSolver { model, preconditioner, current, lbfgs, counts, .. } = &mut *self.solver;
        if !preconditioner.null_space.rotations.align(self.stage.weights.inertia(), current) {
            return Ok(());
        }
        current.place(self.stage);
        counts.force_evaluations += 1;
        lbfgs.clear();
        preconditioner.rotate_to(&current.state.displacement);
        if current.evaluate(model, self.stage) { Ok(()) } else { Err(SolveFailure::NotFinite) }
    }

    /// A body may turn right round on its way to one equilibrium, as it does in a snap. So its frames follow `current`.
    pub fn carry_frames(&mut self) {
        let StageSolver { model, preconditioner, current, counts, .. } = &mut *self.solver;
        if !self.stage.weights.is_static() {
            return;
        }
        let earlier = current.state.history.clone();
        model.terms.iter().for_each(|term| term.carry_frames(&mut current.state));
        if !earlier.is(&current.state.history) {
            counts.force_evaluations += 1;
            current.evaluate(model, self.stage);
            preconditioner.policy.expire();
        }
    }

    /// Whether `current` is feasible and finite. With `at_targets`, the boundaries are where the stage ends.
    fn evaluate_guess(&mut self, at_targets: bool) -> bool {
        let StageSolver { model, current, counts, .. } = &mut *self.solver;
        current.place(self.stage);
        if !self.constraint.begin_stage(self.stage, &mut current.state, at_targets) {
            return false;
        }
        counts.force_evaluations += 1;
        current.evaluate(model, self.stage)
    }

    /// A guess that turns a stiff body along a straight line stores far more energy than is in play,
    /// and a factor made there would be spoilt by the false stress.
    fn is_energy_plausible(&self) -> bool {
        let StageSolver { model, current, last_energy, .. } = &*self.solver;
        let moved = [model.mass.lumped(), &current.state.displacement, &self.stage.start.displacement];
        let travel = dense::sum_of(moved, |[mass, to, from]| mass * (to - from).powi(2));
        current.forces.elastic_energy
            <= PLAUSIBLE_GROWTH * last_energy + 0.5 * self.stage.weights.inertia() * travel
    }

    /// Starts where the last step ended, and carries the body along as the pins go to their targets.
    fn start_from_last_state(&mut self) -> Result<(), SolveFailure> {
        let stage = self.stage;
        let ends = [&stage.start.displacement[..], &stage.base.displacement];
        dense::assign(&mut self.solver.current.increment, ends, |[start, base]| start - base);
        self.solver.set_free_fall(stage);
        if !self.evaluate_guess(false) {
            return Err(SolveFailure::NotFinite);
        }
        if stage.start.time == 0.0 && !stage.weights.is_static() {
            self.untangle();
        }
        if self.constraint.guards_path() {
            return self.solver.preconditioner.prepare(self.solver.current.state.kinematics());
        }
        self.drive_pins()
    }
}

impl StageSolver {
    /// Sets the increment of `current` from the stages before it.
    pub(super) fn predict(&mut self, stage: &Stage) {
        let predictor = self.predictors.entry(OF_STAGES).or_insert_with(|| Predictor::new(self.model.dofs()));
        predictor.guess(stage.index, stage.weights.position, &mut self.current.increment);
        self.set_free_fall(stage);
    }

    /// Has later predictions learn from the solution of `stage` in `current`.
    pub(super) fn record_for_prediction(&mut self, stage: &Stage) {
        if let Some(predictor) = self.predictors.get_mut(&OF_STAGES) {
            predictor.record(stage.index, [&self.current.increment[..]], self.model.mass.lumped());
        }
    }

    /// Lets each centre of mass that no pin holds follow its loads.
    pub(super) fn set_free_fall(&mut self, stage: &Stage) {
        let Candidate { increment, forces, .. } = &mut self.current;
        forces.follow_ramps(&self.model, stage.base.kinematics());
        let weight = if stage.weights.is_static() { 0.0 } else { stage.weights.position };
        self.preconditioner.null_space.set_free_fall(increment, |dof| weight * forces.applied[dof]);
    }
}
