//! One integrator at one step, run until the outcome is decided.

use crate::format::short;
use crate::integrate::{Schedule, StepControl};
use crate::math::{Random, dense};
use crate::methods::MethodEntry;
use crate::model::{Forces, Kinematics, State};
use crate::report::plot::Trace;
use crate::results::Effort;
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation, Stop};
use crate::study::simulate::{RunMonitor, TimeStepping};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The seeded velocity, as a fraction of the scene's own speeds.
const EXCITATION: f64 = 1e-3;

/// A scene in which nothing would move is excited at this strain.
const LEAST_STRAIN: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum TrialOutcome {
    Stable,
    Unstable,
    NotConverged,
}

impl TrialOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Unstable => "unstable",
            Self::NotConverged => "not-converged",
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct StabilityTrial {
    pub dt: f64,
    pub outcome: TrialOutcome,
    /// The fraction of its energy that a stable trial has at the end.
    pub retained: Option<f64>,
    pub steps: u64,
    /// The energy that the integrator added, against time, if it was asked for.
    pub drift: Trace,
    /// The most kinetic energy that the trial would have had without losses.
    pub available: f64,
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// What is kept of a trial besides its outcome.
#[derive(Clone, Copy, PartialEq)]
pub enum TrialRecord {
    Nothing,
    Drift,
    Warnings,
}

/// What counts as stable.
pub struct Criterion {
    pub duration: Option<f64>,
    pub min_steps: u64,
    pub max_gain: f64,
}

impl Criterion {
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
            "Stable: with every mode excited, the run lasts {horizon} and its total energy, less the work of pins and loads, never rises by more than {} times the energy supplied by its start, gravity, loads and pins.",
            short(self.max_gain)
        )
    }

    /// `dt` must have a [`Self::schedule`].
    pub fn run(
        &self,
        scene: &Arc<Scene>,
        integrator: &MethodEntry,
        dt: f64,
        record: TrialRecord,
        effort: &mut Effort,
    ) -> StabilityTrial {
        let schedule = self.schedule(dt).expect("the plan checked the step");
        let Ok(start) = scene.start() else {
            return StabilityTrial {
                dt,
                outcome: TrialOutcome::NotConverged,
                retained: None,
                steps: 0,
                drift: Trace::default(),
                available: 0.0,
                warnings: Vec::new(),
            };
        };
        let mut simulation = Simulation::starting_at(
            scene,
            (integrator.new)(),
            StepControl::Fixed(schedule),
            excited(scene, start.clone()),
        );
        // Unstable contact chatters at an energy that the usual allowance for settling would hide.
        let limit = GainLimit::strict(self.max_gain);
        let traced = record == TrialRecord::Drift;
        let mut monitor = (record == TrialRecord::Warnings)
            .then(|| RunMonitor::new(TimeStepping::fixed(integrator, schedule), &simulation));
        let mut drift = Trace { points: if traced { vec![[0.0; 2]] } else { Vec::new() } };
        let ended = (1..=schedule.steps).try_for_each(|step| {
            let stepped = match &mut monitor {
                Some(monitor) => monitor.advance(&mut simulation, limit),
                None => simulation.advance(limit),
            };
            if traced && simulation.steps == step {
                drift.push(simulation.state.time, simulation.ledger.numerical_change());
            }
            stepped
        });
        let outcome = match ended {
            Ok(()) => TrialOutcome::Stable,
            Err(Stop::NotConverged(_)) => TrialOutcome::NotConverged,
            Err(Stop::Gained | Stop::NotFinite) => TrialOutcome::Unstable,
        };
        *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        let warnings = monitor.map_or(Vec::new(), |mut monitor| {
            monitor.forget_gain();
            monitor.warnings(&simulation, ended.err())
        });
        let ledger = &simulation.ledger;
        StabilityTrial {
            dt,
            outcome,
            retained: ended.is_ok().then(|| ledger.retained()),
            steps: simulation.steps,
            drift,
            available: ledger.available(),
            warnings,
        }
    }
}

/// The start, with a tiny seeded velocity: a mode that is not excited never grows.
fn excited(scene: &Scene, mut start: State) -> State {
    let (model, omega, mut forces) =
        (&scene.model, scene.fastest_mode().omega, Forces::new(start.velocity.len()));
    forces.follow_ramps(model, Kinematics { load_factors: &[], ..start.kinematics() });
    // The mean acceleration by the loads, at their full size.
    let acceleration = (model.strength_of(&forces.applied) / model.mass.total()).sqrt();
    let own_speed = dense::max_abs(&start.velocity).max(if omega > 0.0 { acceleration / omega } else { 0.0 });
    let speed =
        if own_speed > 0.0 { EXCITATION * own_speed } else { LEAST_STRAIN * omega * model.element_size };
    dense::update(
        &mut start.velocity,
        [&model.free, &Random::new(0).vector(model.dofs())],
        |velocity, [free, noise]| velocity + speed * free * noise,
    );
    start
}
