//! A model as an integrator sees it.

use super::{Account, HeldLoads, Integrator, StepForm, StepStart, Tape};
use crate::error::SolveFailure;
use crate::interrupt;
use crate::math::dense;
use crate::model::{Forces, Kinematics, Model, Side, State, Term};
use crate::solver::{
    Counts, Iterate, Settings, SolverPool, Stage, StageSolver, StepConstraint, Unconstrained, Weights,
};
use std::sync::Arc;

/// The equations of motion M a = f(u, v, t), with the solvers and scratch space of one run.
pub struct System {
    pub(crate) model: Arc<Model>,
    pub(crate) solvers: SolverPool,
    /// The latest forces, and where they were evaluated. The end of one step is the start of the next
    /// and a row of the history, and all three share one evaluation.
    forces: Forces,
    pub(super) evaluated_at: State,
    /// Holds the pinned DOFs that a stage must reach.
    guide: State,
    /// A jump at this time still lies ahead of the step; one at any earlier time lies behind.
    pub(crate) step_end: f64,
    /// The length of this step.
    pub(super) step_length: f64,
    /// The factors that stand in for those of some ramps during this step.
    pub(crate) held_loads: Option<HeldLoads>,
    /// The latest time at which the forces broke off, so that a step from there has no guide in earlier ones.
    pub(crate) restart_at: Option<f64>,
    /// When the run ends.
    pub(crate) horizon: f64,
    /// Picks the terms that the method stands in for in its own way, so that they have no forces and no energy.
    pub(crate) is_replaced: fn(&dyn Term) -> bool,
    /// The stages solved so far in this step.
    solves: usize,
    pub(crate) constraint: Box<dyn StepConstraint>,
    pub(crate) account: Account,
    /// The work that the solvers have not counted.
    pub(crate) own_counts: Counts,
    /// If it is empty, the next solve fills it.
    pub(crate) log: Option<Vec<Iterate>>,
    /// If it is set, it gets every stage.
    pub(crate) tape: Option<Tape>,
    /// If it is set, it takes every stage in place of the model. See [`StepForm::trace`].
    pub(super) traced: Option<StepForm>,
}

impl System {
    /// A model with a constraint also needs its `constraint` set.
    pub(crate) fn new(model: &Arc<Model>, settings: &Settings, implicit: bool) -> Self {
        let mut solvers = SolverPool::new(model, settings);
        if implicit {
            solvers.prepare();
        }
        Self {
            model: model.clone(),
            solvers,
            forces: Forces::new(model.dofs()),
            evaluated_at: State::default(),
            guide: State::at_rest(model.dofs()),
            step_end: 0.0,
            step_length: 0.0,
            held_loads: None,
            restart_at: None,
            horizon: f64::INFINITY,
            is_replaced: |_| false,
            solves: 0,
            constraint: Box::new(Unconstrained),
            account: Account::default(),
            own_counts: Counts::default(),
            log: None,
            tape: None,
            traced: None,
        }
    }

    /// For when a term has changed, and the state has not.
    pub(crate) fn forget_forces(&mut self) {
        self.evaluated_at.displacement.clear();
    }

    /// Has these `forces` stand for those at `state`.
    pub(crate) fn supply_forces(&mut self, state: &State, forces: &Forces) {
        self.evaluated_at.copy_motion_from(state);
        self.forces.copy_from(forces);
    }

    pub(crate) fn counts(&self) -> Counts {
        self.own_counts + self.solvers.counts()
    }

    /// Has `integrator` take one step of length `dt`, to `time`.
    pub(crate) fn step(
        &mut self,
        integrator: &mut dyn Integrator,
        from: &State,
        to: &mut State,
        (time, dt): (f64, f64),
    ) -> Result<(), SolveFailure> {
        interrupt::check();
        to.copy_from(from);
        to.time = time;
        to.last_dt = dt;
        self.step_end = time;
        self.step_length = dt;
        self.solves = 0;
        let restarts = self.restarts(from);
        if let Some(tape) = &mut self.tape {
            tape.begin_step(StepStart { dt, last_dt: from.last_dt, memory: from.memory.len(), restarts });
        }
        self.constraint.begin_step(from, dt);
        integrator.step(self, from, to, dt)?;
        self.end_step(from, to);
        Ok(())
    }

    /// Gives `to` its active set, and any impulses that it is still owed.
    pub(super) fn end_step(&mut self, from: &State, to: &mut State) {
        let side = self.side(to.time);
        self.constraint.end_step(from, to, side, &mut self.account.impulses);
    }

    pub(crate) fn side(&self, time: f64) -> Side {
        if time >= self.step_end * (1.0 - 4.0 * f64::EPSILON) { Side::Before } else { Side::After }
    }

    pub(crate) fn set_load_factors(&self, state: &mut State) {
        state.load_factors.clear();
        state.load_factors.extend(self.model.loads.factors(state.time, self.side(state.time)));
        if let Some(held) = &self.held_loads {
            held.apply(state.time, &mut state.load_factors);
        }
    }

    /// Whether a step from this state begins where the forces have jumped, or a ramp has a sharp corner.
    pub(crate) fn restarts(&self, from: &State) -> bool {
        self.restart_at == Some(from.time)
    }

    /// Whether the forces at `from` are new, at the start or after a jump, and act on a body that can yield to them.
    pub(crate) fn jolts_history(&self, from: &State) -> bool {
        (from.time == 0.0 || self.restarts(from)) && from.memory.is_empty() && self.model.has_history()
    }

    /// The model, and its forces at `state`.
    pub(crate) fn evaluated(&mut self, state: &State) -> (&Model, &Forces) {
        self.evaluate(state, state.time);
        (&self.model, &self.forces)
    }

    /// The same at the end of a step, with any pulls of its `account` as the forces within the bodies at the pins.
    pub(crate) fn final_forces(&mut self, state: &State, account: &Account) -> (&Model, &Forces) {
        self.evaluate(state, state.time);
        for (&dof, pull) in self.model.pinned.iter().zip(&account.pulls) {
            self.forces.elastic[dof] = pull - self.forces.viscous[dof];
        }
        (&self.model, &self.forces)
    }

    /// Sets `forces` to those at `state`, with the loads of `time`.
    fn evaluate(&mut self, state: &State, time: f64) {
        let side = self.side(time);
        let later = self.constraint.active_set_at(state, time, side);
        let mut at = std::mem::take(&mut self.evaluated_at);
        let has_same_set = self.model.constraint_with_forces().is_none()
            || at.active_set.acts_like(later.as_ref().unwrap_or(&state.active_set));
        let depends_on_velocity = self.model.is_viscous || at.active_set.is_dissipative();
        let is_known = at.history.is(&state.history)
            && has_same_set
            && at.displacement == state.displacement
            && (!depends_on_velocity || at.velocity == state.velocity);
        if !is_known {
            at.copy_motion_from(state);
        }
        if let Some(later) = later {
            at.active_set = later;
        }
        at.time = time;
        self.set_load_factors(&mut at);
        if is_known {
            self.forces.follow_ramps(&self.model, at.kinematics());
        } else {
            self.forces.evaluate_some(&self.model, at.kinematics(), &|term| !(self.is_replaced)(term));
            self.own_counts.force_evaluations += 1;
        }
        self.evaluated_at = at;
    }

    /// Accounts for the energy that changes hands if the motion of `stage` lasts for `duration`.
    pub(crate) fn tally(&mut self, stage: &State, duration: f64) {
        if duration != 0.0 && self.model.exchanges_energy() {
            self.evaluate(stage, stage.time);
            self.account.add(&self.model, &self.forces, duration, &stage.velocity);
        }
    }

    /// Fills `acceleration` with M⁻¹f at `state`. It is zero for pinned DOFs.
    pub fn acceleration(&mut self, state: &State, acceleration: &mut Vec<f64>) {
        if let Some(form) = &mut self.traced {
            *acceleration = form.explicit_stage(state);
            return;
        }
        self.evaluate(state, state.time);
        self.divide_forces_by_mass(acceleration);
        if let Some(tape) = &mut self.tape {
            let load_factors = &self.evaluated_at.load_factors;
            tape.push_explicit(Kinematics { load_factors, ..state.kinematics() }, acceleration);
        }
    }

    fn divide_forces_by_mass(&self, acceleration: &mut Vec<f64>) {
        let (model, forces) = (&self.model, &self.forces);
        acceleration.resize(model.dofs(), 0.0);
        let Forces { elastic, viscous, applied, .. } = forces;
        if model.mass.is_diagonal() {
            // One pass, since explicit steps do little else.
            let inputs = [elastic, viscous, applied, &model.inverse_mass].map(Vec::as_slice);
            return dense::assign(acceleration, inputs, |[elastic, viscous, applied, inverse]| {
                (elastic + viscous + applied) * inverse
            });
        }
        dense::assign(acceleration, [elastic, viscous, applied], |[elastic, viscous, applied]| {
            elastic + viscous + applied
        });
        model.mass.solve(&model.inverse_mass, acceleration);
    }

    /// Gives the pinned DOFs of `state` the displacement and velocity of their pins at its time.
    ///
    /// Under a consistent mass matrix the free DOFs beside them recoil, which is how a pin's acceleration reaches them.
    pub fn apply_pins(&self, state: &mut State) {
        self.model.constrain_to_pins(state, self.side(state.time));
    }

    /// The same for a `guide`, of which only the pinned DOFs count.
    pub(crate) fn aim_guide(&self, guide: &mut State) {
        self.model.apply_pins(guide, self.side(guide.time));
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
        self.prepare_stage(stage);
        self.solve(from, stage, Weights { position: position_weight, velocity: velocity_weight })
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
        self.prepare_stage(stage);
        let side = self.side(stage.time);
        let linearized = self.constraint.linearized_set_at(from, stage.time, side);
        let linearized = linearized.map(|active_set| State { active_set, ..from.clone() });
        self.evaluate(linearized.as_ref().unwrap_or(from), stage.time);
        self.evaluated_at.velocity.copy_from_slice(&from.velocity);
        let solver = self.solvers.solver_for(weights);
        solver.log.is_wanted = self.log.as_ref().is_some_and(Vec::is_empty);
        let (start, targets) = (&self.evaluated_at, &self.guide.displacement);
        let solved = solver
            .solve_linearized(
                &Stage { start, base: stage, targets, weights, index: self.solves },
                &self.forces,
            )
            .map(|solution| stage.copy_motion_from(solution));
        self.solves += 1;
        collect_log(solver, &mut self.log);
        solved
    }

    /// As [`System::solve_stage`], but the pinned DOFs end with the displacement and velocity of `guide`.
    pub(crate) fn solve_guided_stage(
        &mut self,
        from: &State,
        stage: &mut State,
        guide: &State,
        weights: Weights,
    ) -> Result<(), SolveFailure> {
        self.set_load_factors(stage);
        for &dof in &self.model.pinned {
            self.guide.displacement[dof] = guide.displacement[dof];
        }
        self.model.constrain(&mut stage.velocity, &|dof| {
            let increment = guide.displacement[dof] - stage.displacement[dof];
            guide.velocity[dof] - weights.jacobian().damping * increment
        });
        self.solve(from, stage, weights)
    }

    /// Takes `state`, which is at rest, to the equilibrium for its own load factors and the pins of `guide`.
    pub(crate) fn solve_equilibrium(
        &mut self,
        from: &State,
        state: &mut State,
        guide: &State,
        is_divisible: bool,
    ) -> Result<(), SolveFailure> {
        self.guide.displacement.copy_from_slice(&guide.displacement);
        self.solves = 0;
        self.solvers.solver_for(Weights::STATIC).is_divisible = is_divisible;
        self.solve(from, state, Weights::STATIC)
    }

    /// The place of a solve that is about to be made, among those of this step.
    pub(super) fn next_solve(&mut self) -> usize {
        self.solves += 1;
        self.solves - 1
    }

    fn prepare_stage(&mut self, stage: &mut State) {
        self.set_load_factors(stage);
        self.guide.time = stage.time;
        self.model.apply_pins(&mut self.guide, Side::After);
    }

    fn solve(&mut self, from: &State, stage: &mut State, weights: Weights) -> Result<(), SolveFailure> {
        if let Some(form) = &mut self.traced {
            form.implicit_stage(stage, weights);
            return Ok(());
        }
        let side = self.side(stage.time);
        self.constraint.aim(from, stage, weights, side);
        let (solver, targets) = (self.solvers.solver_for(weights), &self.guide.displacement);
        solver.log.is_wanted = self.log.as_ref().is_some_and(Vec::is_empty);
        let solved = solver
            .solve(
                &Stage { start: from, base: stage, targets, weights, index: self.solves },
                &mut *self.constraint,
            )
            .map(|(solution, forces)| {
                if let Some(tape) = &mut self.tape {
                    tape.push_solved(&self.model, stage, solution, weights.velocity);
                }
                stage.copy_motion_from(solution);
                self.evaluated_at.copy_motion_from(solution);
                self.forces.copy_from(forces);
            });
        self.solves += 1;
        collect_log(solver, &mut self.log);
        solved
    }
}

pub(super) fn collect_log(solver: &mut StageSolver, log: &mut Option<Vec<Iterate>>) {
    if let Some(log) = log {
        log.append(&mut solver.log.iterates);
    }
}
