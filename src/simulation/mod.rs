//! One scene stepped by one integrator, with its energy accounted for.

mod cracking;
mod handling;
mod history;
mod ledger;
mod obstacles;
mod snapshot;

pub use handling::Carried;
pub use history::History;
pub use ledger::Ledger;
pub use snapshot::Snapshot;

use crate::force::Hand;
use crate::integrate::{Controller, Integrator, System};
use crate::model::{Model, Side, State};
use crate::newton::{Counts, Iterate, Pool, SolveFailure};
use crate::scene::{Pace, Scene};
use cracking::Cracked;
use std::sync::Arc;

/// A pin that lets go within this share of a step from either end of it does so at that end.
const SLIVER: f64 = 1e-9;

/// A load factor that changes by this share of itself in an instant has jumped.
const JUMP: f64 = 1e-6;

/// Why a run cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    NotFinite,
    /// It gained more energy than the rule allows.
    Gained,
    NotConverged(SolveFailure),
}

impl From<SolveFailure> for Stop {
    fn from(failure: SolveFailure) -> Self {
        if failure == SolveFailure::NotFinite { Self::NotFinite } else { Self::NotConverged(failure) }
    }
}

pub struct Simulation<'s> {
    whole: &'s Scene,
    cracked: Option<Cracked>,
    hand: Option<Arc<Hand>>,
    system: System,
    integrator: Box<dyn Integrator>,
    pace: Pace,
    controller: Option<Controller>,
    next: State,
    pub state: State,
    pub ledger: Ledger,
    /// The steps taken, the length of the last one, and its iterations.
    pub steps: u64,
    pub dt: f64,
    pub iterations: u64,
    /// In m/s², for a constraint method: how far the last step is from backward Euler's equations.
    pub residual: f64,
    /// Where it is kept: the state after each solved step, with the model that led there.
    pub tape: Option<Vec<(Arc<Model>, State)>>,
}

impl<'s> Simulation<'s> {
    /// At the scene's own start. It fails if that is an equilibrium, and none is found.
    pub fn new(scene: &'s Scene, integrator: Box<dyn Integrator>, pace: Pace) -> Result<Self, SolveFailure> {
        Ok(Self::starting_at(scene, integrator, pace, scene.start()?.clone()))
    }

    pub fn starting_at(
        scene: &'s Scene,
        integrator: Box<dyn Integrator>,
        pace: Pace,
        mut start: State,
    ) -> Self {
        let mut system = System::new(&scene.model, scene.settings, integrator.is_implicit());
        system.serve(&*integrator, pace.end(), scene.solids_meet());
        system.set_load_factors(&mut start);
        let mut ledger = Ledger::new(scene, &*integrator, &start, system.forces(&start).1);
        if let (Some(rules), Pace::Fixed(schedule)) = (integrator.rules(), pace) {
            ledger.allow_for_snapping(&scene.model, &start, schedule.dt / rules.substeps as f64);
        }
        Self {
            whole: scene,
            cracked: None,
            hand: None,
            system,
            integrator,
            pace,
            controller: if let Pace::Adaptive(adaptive) = pace {
                Some(Controller::new(adaptive, &scene.model))
            } else {
                None
            },
            next: start.clone(),
            state: start,
            ledger,
            steps: 0,
            dt: 0.0,
            iterations: 0,
            residual: 0.0,
            tape: None,
        }
    }

    pub fn counts(&self) -> Counts {
        self.system.counts()
    }

    /// Those of its latest model, with their factors.
    pub fn into_solvers(self) -> Pool {
        self.system.solvers
    }

    /// Without the pins that have let go.
    pub fn model(&self) -> &Model {
        &self.system.model
    }

    pub fn is_finished(&self) -> bool {
        match self.pace {
            Pace::Fixed(schedule) => self.steps == schedule.steps,
            Pace::Adaptive(adaptive) => self.state.time >= adaptive.end,
        }
    }

    /// The start and the length of each attempt that the latest step rejected.
    pub fn rejected(&self) -> &[[f64; 2]] {
        self.controller.as_ref().map_or(&[], |controller| &controller.rejected)
    }

    /// Goes on with another `integrator`.
    pub fn hand_over(&mut self, integrator: Box<dyn Integrator>) {
        self.integrator = integrator;
        self.ledger.is_swept = self.integrator.rules().is_some();
        self.system.serve(&*self.integrator, self.pace.end(), self.whole.solids_meet());
    }

    /// Has the next implicit solve recorded, for [`Self::solve_log`].
    pub fn log_next_solve(&mut self) {
        self.system.log = Some(Vec::new());
    }

    pub fn solve_log(&self) -> &[Iterate] {
        self.system.log.as_deref().unwrap_or_default()
    }

    /// Takes the next step. The state is kept unless the step has no finite result.
    /// A run may gain `max_gain` times the energy that was supplied to it.
    pub fn advance(&mut self, max_gain: f64) -> Result<(), Stop> {
        let iterations_before = self.counts().newton_iterations;
        self.dt = match self.pace {
            Pace::Fixed(schedule) => self.take_fixed_step(schedule.step(self.steps + 1))?,
            Pace::Adaptive(_) => self.take_adaptive_step()?,
        };
        (self.steps, self.iterations) = (self.steps + 1, self.counts().newton_iterations - iterations_before);
        if self.ledger.gain() > max_gain {
            return Err(Stop::Gained);
        }
        self.crack();
        Ok(())
    }

    /// A step within which a pin lets go is taken in two parts.
    fn take_fixed_step(&mut self, (time, dt): (f64, f64)) -> Result<f64, Stop> {
        let mut left = dt;
        loop {
            self.cross_events(SLIVER * dt)?;
            let release = self.system.model.release_time();
            let part = if release < time - SLIVER * dt {
                (release, release - self.state.time)
            } else {
                (time, left)
            };
            self.system.account.clear();
            self.system.step(&mut *self.integrator, &self.state, &mut self.next, part)?;
            self.accept(part.1)?;
            if part.0 == time {
                return Ok(dt);
            }
            left = time - release;
        }
    }

    fn take_adaptive_step(&mut self) -> Result<f64, Stop> {
        self.cross_events(SLIVER * self.dt)?;
        let controller = self.controller.as_mut().expect("an adaptive pace has one");
        let dt = controller.step(&mut self.system, &mut *self.integrator, &self.state, &mut self.next)?;
        self.accept(dt).map(|()| dt)
    }

    /// Lets go of the pins that are due within `slack`. That, or a jump of a load, makes the past a poor guide.
    fn cross_events(&mut self, slack: f64) -> Result<(), SolveFailure> {
        let (model, time) = (&self.system.model, self.state.time);
        let has_jumped = model
            .load_factors(time, Side::After)
            .zip(&self.state.load_factors)
            .any(|(after, before)| (after - before).abs() > JUMP * after.abs().max(before.abs()).max(JUMP));
        let has_let_go = model.release_time() <= time + slack;
        if has_let_go {
            self.replace_system((time + slack).next_up());
            self.system.part_released(&mut self.state)?;
        }
        if self
            .system
            .adapt_contact(&mut self.state, if self.whole.is_static { f64::INFINITY } else { self.dt })
        {
            self.restart_ledger();
        }
        if has_jumped || has_let_go {
            self.forget_earlier_steps();
            self.system.step_end = f64::INFINITY;
            self.restart_ledger();
        }
        Ok(())
    }

    fn forget_earlier_steps(&mut self) {
        if self.integrator.correction().is_none() {
            self.state.memory.clear();
        }
    }

    /// Moves on to the scene's model without the pins that let go before `time`, and with any hand.
    fn replace_system(&mut self, time: f64) {
        let mut model = &self.scene().model;
        while model.release_time() < time {
            model = model.released();
        }
        let held = self.hand.clone().map(|hand| Arc::new(model.with_load(hand)));
        let mut system = System::new(held.as_ref().unwrap_or(model), self.whole.settings, false);
        system.serve(&*self.integrator, self.pace.end(), self.whole.solids_meet());
        (system.own_counts, system.log, system.step_end) =
            (self.system.counts(), self.system.log.take(), self.system.step_end);
        self.system = system;
    }

    /// The forces have changed in an instant.
    fn restart_ledger(&mut self) {
        let (model, forces) = self.system.forces(&self.state);
        self.ledger.restart(model, forces);
    }

    fn accept(&mut self, dt: f64) -> Result<(), Stop> {
        self.system.set_load_factors(&mut self.next);
        let account = std::mem::take(&mut self.system.account);
        let (model, forces) = self.system.final_forces(&self.next, &account);
        let elastic = forces.elastic_energy - model.flow(&mut self.next);
        let is_finite = self.ledger.record(model, [&self.state, &self.next], (forces, elastic), &account, dt);
        self.system.account = account;
        if !is_finite {
            return Err(Stop::NotFinite);
        }
        self.residual = self.system.account.residual;
        std::mem::swap(&mut self.state, &mut self.next);
        self.tape.iter_mut().for_each(|tape| tape.push((self.system.model.clone(), self.state.clone())));
        Ok(())
    }
}
