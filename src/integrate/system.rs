//! A model as an integrator sees it.

use super::touching::Touching;
use super::{Account, Integrator};
use crate::math::dense;
use crate::model::{Forces, Model, Side, State};
use crate::newton::{Counts, Iterate, Pool, Settings, SolveFailure, Stage, StageSolver, Weights};
use std::sync::Arc;

/// The equations of motion M a = f(u, v, t), with the solvers and scratch space of one run.
pub struct System {
    pub(crate) model: Arc<Model>,
    pub(crate) solvers: Pool,
    /// The latest forces, and where they were evaluated. The end of one step is the start of the next
    /// and a row of the history, and all three share one evaluation.
    forces: Forces,
    evaluated_at: State,
    /// Holds the pinned unknowns that a stage must reach.
    guide: State,
    /// A jump at this time still lies ahead of the step; one at any earlier time lies behind.
    pub(crate) step_end: f64,
    /// When the run ends.
    pub(super) horizon: f64,
    /// Whether the integrator holds bonds in its own way, so that they have no forces and no energy.
    replaces_bonds: bool,
    /// The stages solved so far in this step.
    solves: usize,
    pub(super) touching: Option<Touching>,
    pub(crate) account: Account,
    /// The work that the solvers have not counted.
    pub(crate) own_counts: Counts,
    /// If it is empty, the next solve fills it.
    pub(crate) log: Option<Vec<Iterate>>,
}

impl System {
    pub(crate) fn new(model: &Arc<Model>, settings: Settings, implicit: bool) -> Self {
        let mut solvers = Pool::new(model, settings);
        if implicit {
            solvers.prepare();
        }
        Self {
            model: model.clone(),
            solvers,
            forces: Forces::new(model.unknowns()),
            evaluated_at: State::default(),
            guide: State::at_rest(model.unknowns()),
            step_end: 0.0,
            horizon: f64::INFINITY,
            replaces_bonds: false,
            solves: 0,
            touching: Touching::new(model),
            account: Account::default(),
            own_counts: Counts::default(),
            log: None,
        }
    }

    /// Gets ready for a run of `integrator` that ends at `horizon`. A constraint method has contact of its own, except where `solids_meet` other surfaces.
    pub(crate) fn serve(&mut self, integrator: &dyn Integrator, horizon: f64, solids_meet: bool) {
        (self.horizon, self.replaces_bonds) =
            (horizon, integrator.rules().is_some_and(|rules| rules.replaces_bonds()));
        self.touching.take_if(|_| integrator.rules().is_some() && !solids_meet);
    }

    /// For when a term has changed, and the state has not.
    pub(crate) fn forget_forces(&mut self) {
        self.evaluated_at.displacement.clear();
    }

    /// Has these `forces` stand for those at `state`.
    pub(super) fn supply_forces(&mut self, state: &State, forces: &Forces) {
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
        to.copy_from(from);
        (to.time, to.last_dt, self.step_end, self.solves) = (time, dt, time, 0);
        self.touching.iter_mut().for_each(|touching| touching.leave(from));
        integrator.step(self, from, to, dt)?;
        self.settle_contacts(from, to);
        Ok(())
    }

    pub(super) fn side(&self, time: f64) -> Side {
        if time >= self.step_end * (1.0 - 4.0 * f64::EPSILON) { Side::Before } else { Side::After }
    }

    pub(crate) fn set_load_factors(&self, state: &mut State) {
        state.load_factors.clear();
        state.load_factors.extend(self.model.load_factors(state.time, self.side(state.time)));
    }

    /// The model, and its forces at `state`.
    pub(crate) fn forces(&mut self, state: &State) -> (&Model, &Forces) {
        self.evaluate(state, state.time);
        (&self.model, &self.forces)
    }

    /// The same at the end of a step, with any pulls of its `account` as the forces within the bodies at the pins.
    pub(crate) fn final_forces(&mut self, state: &State, account: &Account) -> (&Model, &Forces) {
        self.evaluate(state, state.time);
        for (&unknown, pull) in self.model.pinned.iter().zip(&account.pulls) {
            self.forces.elastic[unknown] = pull - self.forces.viscous[unknown];
        }
        (&self.model, &self.forces)
    }

    /// Sets `forces` to those at `state`, with the loads of `time`.
    fn evaluate(&mut self, state: &State, time: f64) {
        let (mut at, later) = (
            std::mem::take(&mut self.evaluated_at),
            self.later_touch(&state.touch, &state.displacement, time),
        );
        let is_known = at.plastic.is(&state.plastic)
            && (self.model.forceful_contact().is_none()
                || at.touch.acts_like(later.as_ref().unwrap_or(&state.touch)))
            && at.displacement == state.displacement
            && ((!self.model.has_viscous_bodies() && at.touch.grips.is_empty())
                || at.velocity == state.velocity);
        if !is_known {
            at.copy_motion_from(state);
        }
        later.into_iter().for_each(|touch| at.touch = touch);
        at.time = time;
        self.set_load_factors(&mut at);
        if is_known {
            self.forces.follow_ramps(&self.model, at.kinematics());
        } else {
            self.forces.evaluate_some(&self.model, at.kinematics(), |term| {
                !(self.replaces_bonds && term.is_of_bonds())
            });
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

    /// Fills `acceleration` with M⁻¹f at `state`. It is zero for pinned unknowns.
    pub fn acceleration(&mut self, state: &State, acceleration: &mut Vec<f64>) {
        self.evaluate(state, state.time);
        let (model, forces) = (&self.model, &self.forces);
        acceleration.resize(model.unknowns(), 0.0);
        dense::assign(
            acceleration,
            [&forces.elastic, &forces.viscous, &forces.applied, &model.mobility],
            |[elastic, viscous, applied, mobility]| (elastic + viscous + applied) * mobility,
        );
    }

    /// Gives the pinned unknowns of `state` the displacement and velocity of their pins at its time.
    pub fn apply_pins(&self, state: &mut State) {
        self.model.apply_pins(state, self.side(state.time));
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
        let touching = self.for_linearizing(from, stage.time);
        self.evaluate(touching.as_ref().unwrap_or(from), stage.time);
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

    /// As [`System::solve_stage`], but the pinned unknowns end with the displacement and velocity of `guide`.
    pub(crate) fn solve_guided_stage(
        &mut self,
        from: &State,
        stage: &mut State,
        guide: &State,
        weights: Weights,
    ) -> Result<(), SolveFailure> {
        self.set_load_factors(stage);
        for &unknown in &self.model.pinned {
            let shift = guide.displacement[unknown] - stage.displacement[unknown];
            self.guide.displacement[unknown] = guide.displacement[unknown];
            stage.velocity[unknown] = guide.velocity[unknown] - weights.jacobian().damping * shift;
        }
        self.solve(from, stage, weights)
    }

    /// Takes `state`, which is at rest, to the equilibrium for its own load factors and the pins of `guide`.
    pub(crate) fn solve_equilibrium(
        &mut self,
        from: &State,
        state: &mut State,
        guide: &State,
    ) -> Result<(), SolveFailure> {
        self.guide.displacement.copy_from_slice(&guide.displacement);
        self.solves = 0;
        self.solve(from, state, Weights::STATIC)
    }

    fn prepare_stage(&mut self, stage: &mut State) {
        self.set_load_factors(stage);
        self.guide.time = stage.time;
        self.model.apply_pins(&mut self.guide, Side::After);
    }

    fn solve(&mut self, from: &State, stage: &mut State, weights: Weights) -> Result<(), SolveFailure> {
        self.aim_obstacles(from, stage, weights);
        let (solver, targets) = (self.solvers.solver_for(weights), &self.guide.displacement);
        solver.log.is_wanted = self.log.as_ref().is_some_and(Vec::is_empty);
        let solved = solver
            .solve(&Stage { start: from, base: stage, targets, weights, index: self.solves })
            .map(|(solution, forces)| {
                stage.copy_motion_from(solution);
                self.evaluated_at.copy_motion_from(solution);
                self.forces.copy_from(forces);
            });
        self.solves += 1;
        collect_log(solver, &mut self.log);
        solved
    }
}

fn collect_log(solver: &mut StageSolver, log: &mut Option<Vec<Iterate>>) {
    if let Some(log) = log {
        log.append(&mut solver.log.iterates);
    }
}
