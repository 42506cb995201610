//! One integrator at one step, run until the outcome is decided.

use crate::format::short;
use crate::math::{Random, dense};
use crate::model::State;
use crate::newton::Counts;
use crate::registry::IntegratorEntry;
use crate::scene::{Scene, Schedule};
use crate::simulation::{Simulation, Stop};
use crate::study::traces::Trace;

/// The seeded velocity, as a share of the scene's own speeds.
const EXCITATION: f64 = 1e-3;

/// A scene in which nothing would move is excited at this strain.
const LEAST_STRAIN: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Stable,
    Unstable,
    NotConverged,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Unstable => "unstable",
            Self::NotConverged => "not-converged",
        }
    }
}

pub struct Trial {
    pub dt: f64,
    pub outcome: Outcome,
    /// The share of its energy that a stable trial has at the end.
    pub retained: Option<f64>,
    pub steps: u64,
    pub counts: Counts,
    /// The energy that the integrator added, against time, if it was asked for.
    pub drift: Trace,
    /// The most kinetic energy that the trial would have had without losses.
    pub available: f64,
}

/// What counts as stable.
pub struct Rule {
    pub duration: Option<f64>,
    pub min_steps: u64,
    pub max_gain: f64,
}

impl Rule {
    /// Every step is whole: none is cut or retried.
    pub fn schedule(&self, dt: f64) -> Result<Schedule, String> {
        let for_duration = self.duration.map(|duration| Schedule::until(dt, duration)).transpose()?;
        Ok(Schedule::uniform(dt, for_duration.map_or(0, |schedule| schedule.steps).max(self.min_steps)))
    }

    pub fn caption(&self) -> String {
        let horizon = self.duration.map_or(format!("{} steps", self.min_steps), |duration| {
            format!("{} s or {} steps, whichever is longer,", short(duration), self.min_steps)
        });
        format!(
            "Stable: with every mode excited, the run lasts {horizon} and its total energy, less the work of pins, never rises by more than {} times the energy supplied by its start, gravity and pins.",
            short(self.max_gain)
        )
    }

    /// `dt` must have a [`Self::schedule`].
    pub fn run(&self, scene: &Scene, integrator: &IntegratorEntry, dt: f64, traced: bool) -> Trial {
        let schedule = self.schedule(dt).expect("the plan checked the step");
        let mut simulation = Simulation::new(scene, (integrator.new)(), excited_start(scene));
        let mut drift = Trace { points: if traced { vec![[0.0; 2]] } else { Vec::new() } };
        let ended = (1..=schedule.steps).try_for_each(|step| {
            let stepped = simulation.advance(schedule.step(step), self.max_gain);
            if traced && simulation.steps == step {
                drift.push(simulation.state.time, simulation.ledger.numerical_change());
            }
            stepped
        });
        let outcome = match ended {
            Ok(()) => Outcome::Stable,
            Err(Stop::NotConverged(_)) => Outcome::NotConverged,
            Err(Stop::Gained | Stop::NotFinite) => Outcome::Unstable,
        };
        let ledger = &simulation.ledger;
        Trial {
            dt,
            outcome,
            retained: ended.is_ok().then(|| ledger.retained()),
            steps: simulation.steps,
            counts: simulation.counts(),
            drift,
            available: ledger.available(),
        }
    }
}

/// The start, with a tiny seeded velocity: a mode that is not excited never grows.
fn excited_start(scene: &Scene) -> State {
    let (model, omega, mut start) = (&scene.model, scene.fastest_mode().omega, scene.start.clone());
    let from_gravity = if omega > 0.0 { model.gravity.acceleration.norm() / omega } else { 0.0 };
    let own_speed = dense::max_abs(&start.velocity).max(from_gravity);
    let speed =
        if own_speed > 0.0 { EXCITATION * own_speed } else { LEAST_STRAIN * omega * model.element_size };
    dense::update(
        &mut start.velocity,
        [&model.free, &Random::new(0).vector(model.unknowns())],
        |velocity, [free, noise]| velocity + speed * free * noise,
    );
    start
}
