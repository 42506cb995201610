//! A model as an integrator sees it.

use crate::math::dense;
use crate::model::{Forces, Model, State};
use crate::newton::{Counts, Settings, SolveFailure, Stage, StageSolver, Weights};

/// The equations of motion M a = f(u, v), with the solvers and scratch space of one run.
pub struct System<'m> {
    model: &'m Model,
    settings: Settings,
    solver: Option<Box<StageSolver<'m>>>,
    /// The latest forces, and where they were evaluated. The end of one step is the start of the next
    /// and a row of the history, and all three share one evaluation.
    forces: Forces,
    evaluated_at: State,
    evaluations: u64,
}

impl<'m> System<'m> {
    pub(crate) fn new(model: &'m Model, settings: Settings, implicit: bool) -> Self {
        let solver = implicit.then(|| Box::new(StageSolver::new(model, settings)));
        Self {
            model,
            settings,
            solver,
            forces: Forces::new(model.unknowns()),
            evaluated_at: State::default(),
            evaluations: 0,
        }
    }

    pub(crate) fn counts(&self) -> Counts {
        Counts { force_evaluations: self.evaluations, ..Counts::default() }
            + self.solver.as_ref().map(|solver| solver.counts()).unwrap_or_default()
    }

    pub(crate) fn forces(&mut self, state: &State) -> &Forces {
        let known = self.evaluated_at.displacement == state.displacement
            && (!self.model.is_viscous() || self.evaluated_at.velocity == state.velocity);
        if !known {
            self.model.evaluate(state.kinematics(), &mut self.forces);
            self.evaluated_at.copy_from(state);
            self.evaluations += 1;
        }
        &self.forces
    }

    /// Fills `acceleration` with M⁻¹f at `state`. It is zero for pinned unknowns.
    pub fn acceleration(&mut self, state: &State, acceleration: &mut Vec<f64>) {
        let model = self.model;
        let forces = self.forces(state);
        acceleration.resize(model.unknowns(), 0.0);
        dense::assign(
            acceleration,
            [&forces.elastic, &forces.viscous, &model.gravity.weights, &model.mobility],
            |[elastic, viscous, weight, mobility]| (elastic + viscous + weight) * mobility,
        );
    }

    /// Gives the pinned unknowns of `state` the displacement and velocity of their pins at its time.
    pub fn apply_pins(&self, state: &mut State) {
        self.model.apply_pins(state);
    }

    /// Solves one implicit stage to convergence, pins included.
    ///
    /// `stage` comes in holding u\*, v\* and the stage's time. It leaves holding
    /// u = u\* + `position_weight` · a and v = v\* + `velocity_weight` · a, where M a = f(u, v).
    /// Both weights must be positive. `from` is the start of the step.
    pub fn solve_stage(
        &mut self,
        from: &State,
        stage: &mut State,
        position_weight: f64,
        velocity_weight: f64,
    ) -> Result<(), SolveFailure> {
        let weights = Weights { position: position_weight, velocity: velocity_weight };
        let solver = self.solver.get_or_insert_with(|| Box::new(StageSolver::new(self.model, self.settings)));
        let (solution, forces) = solver.solve(&Stage { start: from, base: stage, weights })?;
        stage.copy_from(solution);
        self.evaluated_at.copy_from(solution);
        self.forces.copy_from(forces);
        Ok(())
    }

    /// As [`System::solve_stage`], with f replaced by its tangent at `from`.
    pub fn solve_linearized_stage(
        &mut self,
        from: &State,
        stage: &mut State,
        position_weight: f64,
        velocity_weight: f64,
    ) -> Result<(), SolveFailure> {
        let weights = Weights { position: position_weight, velocity: velocity_weight };
        self.forces(from);
        let solver = self.solver.get_or_insert_with(|| Box::new(StageSolver::new(self.model, self.settings)));
        let solution = solver.solve_linearized(&Stage { start: from, base: stage, weights }, &self.forces)?;
        stage.copy_from(solution);
        Ok(())
    }
}
