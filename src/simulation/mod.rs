//! One scene stepped by one integrator, with its energy accounted for.

mod history;
mod ledger;

pub use history::History;
pub use ledger::Ledger;

use crate::integrate::{Integrator, System};
use crate::model::State;
use crate::newton::{Counts, SolveFailure};
use crate::scene::Scene;

/// Why a run cannot go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    NotFinite,
    /// It gained more energy than the rule allows.
    Gained,
    NotConverged(SolveFailure),
}

pub struct Simulation<'s> {
    pub scene: &'s Scene,
    system: System<'s>,
    integrator: Box<dyn Integrator>,
    next: State,
    pub state: State,
    pub ledger: Ledger,
    /// The steps taken, the length of the last one, and its iterations.
    pub steps: u64,
    pub dt: f64,
    pub iterations: u64,
}

impl<'s> Simulation<'s> {
    pub fn new(scene: &'s Scene, integrator: Box<dyn Integrator>, start: State) -> Self {
        let mut system = System::new(&scene.model, scene.settings, integrator.is_implicit());
        let ledger = Ledger::new(&scene.model, &*integrator, &start, system.forces(&start));
        Self {
            scene,
            system,
            integrator,
            next: start.clone(),
            state: start,
            ledger,
            steps: 0,
            dt: 0.0,
            iterations: 0,
        }
    }

    pub fn counts(&self) -> Counts {
        self.system.counts()
    }

    /// Takes one step of length `dt`, to `time`. The state is kept unless the step has no finite result.
    /// A run may gain `max_gain` times the energy that was supplied to it.
    pub fn advance(&mut self, (time, dt): (f64, f64), max_gain: f64) -> Result<(), Stop> {
        let iterations_before = self.counts().newton_iterations;
        self.next.copy_from(&self.state);
        self.next.time = time;
        self.integrator.step(&mut self.system, &self.state, &mut self.next, dt).map_err(|failure| {
            match failure {
                SolveFailure::NotFinite => Stop::NotFinite,
                failure => Stop::NotConverged(failure),
            }
        })?;
        let forces = self.system.forces(&self.next);
        if !self.ledger.record(&self.scene.model, [&self.state, &self.next], forces, dt) {
            return Err(Stop::NotFinite);
        }
        std::mem::swap(&mut self.state, &mut self.next);
        (self.steps, self.dt, self.iterations) =
            (self.steps + 1, dt, self.counts().newton_iterations - iterations_before);
        if self.ledger.gain() > max_gain { Err(Stop::Gained) } else { Ok(()) }
    }
}
