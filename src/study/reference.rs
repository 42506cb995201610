//! The motion that errors are measured against, confirmed by halving its step.

use super::mesh_advice::MeshAdvice;
use super::simulate::{RunMonitor, TimeStepping, status};
use super::step_advice;
use super::variants::Variant;
use crate::contact::Contact;
use crate::error::Result;
use crate::format::{counted, short};
use crate::integrate::schemes::{RungeKutta, Tableau};
use crate::integrate::{Schedule, StepControl};
use crate::math::dense;
use crate::methods::MethodEntry;
use crate::methods::new_plain;
use crate::report::Status;
use crate::results::{Effort, Store};
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Instant;

/// For the demands of a study that has a reference.
pub const NEEDS_STIFFNESS: &str = "the reference run of this study needs";

/// As a warning names it.
pub const REFERENCE_RUN: &str = "the reference";

/// A reference is good enough once halving its step changes it by this fraction of the error that it measures.
pub const MARGIN: f64 = 1.0 / 30.0;

/// A change this small is round-off.
pub const ROUND_OFF: f64 = 1e-13;

/// A step of sdirk3 costs about this many of RK4.
const IMPLICIT_COST: f64 = 20.0;

/// RK4 is always used where its steps times the nodes are fewer than this, which takes a second or so.
const CHEAP_WORK: f64 = 2e6;

/// A run that is timed is repeated this many times at most.
const MOST_REPEATS: usize = 5;

/// A run's displacement is sampled this many times. It must end at this fraction of its peak to be a fair scale.
const PEAK_SAMPLES: u64 = 61;
const LEAST_FRACTION_OF_PEAK: f64 = 0.02;

/// How a run with fixed steps ended.
#[derive(Deserialize, Serialize)]
pub struct RunEnding {
    pub status: Status,
    pub displacement: Vec<f64>,
    pub seconds: f64,
    /// The energy that the integrator removed, where that is more than round-off.
    lost: f64,
    /// The largest ‖u‖ of the run.
    peak: f64,
    /// Only a reference run of solids has one.
    #[serde(default)]
    mesh_error: Option<f64>,
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl RunEnding {
    pub fn once(
        scene: &Arc<Scene>,
        integrator: &MethodEntry,
        schedule: Schedule,
        effort: &mut Effort,
    ) -> Self {
        Self::new(scene, integrator, schedule, false, effort)
    }

    fn new(
        scene: &Arc<Scene>,
        integrator: &MethodEntry,
        schedule: Schedule,
        is_reference: bool,
        effort: &mut Effort,
    ) -> Self {
        let Ok(mut simulation) = Simulation::new(scene, (integrator.new)(), StepControl::Fixed(schedule))
        else {
            return Self {
                status: Status::NotConverged,
                displacement: Vec::new(),
                seconds: 0.0,
                lost: 0.0,
                peak: 0.0,
                mesh_error: None,
                warnings: Vec::new(),
            };
        };
        if is_reference {
            simulation.track_strain_peak();
        }
        let mut monitor = RunMonitor::new(TimeStepping::fixed(integrator, schedule), &simulation);
        let began = Instant::now();
        let mut stop = None;
        let mut peak = 0.0_f64;
        while stop.is_none() && !simulation.is_finished() {
            stop = monitor.advance(&mut simulation, GainLimit::DIVERGED).err();
            if simulation.steps.is_multiple_of(schedule.steps.div_ceil(PEAK_SAMPLES)) {
                peak = peak.max(dense::norm(&simulation.state.displacement));
            }
        }
        let (seconds, ledger) = ((began.elapsed() - monitor.overhead).as_secs_f64(), &simulation.ledger);
        *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        let lost = (-ledger.numerical_change() - 1e-9 * (ledger.available() + ledger.energies.elastic.abs()))
            .max(0.0);
        Self {
            status: status(stop),
            displacement: simulation.first_nodes_displacement(),
            seconds,
            lost,
            peak,
            mesh_error: MeshAdvice::of_run(&simulation).map(|advice| advice.fraction),
            warnings: monitor.warnings(&simulation, stop),
        }
    }

    /// As [`Self::once`], with the best time of as many runs as fit into `budget` seconds.
    pub fn timed(
        scene: &Arc<Scene>,
        integrator: &MethodEntry,
        schedule: Schedule,
        budget: f64,
        effort: &mut Effort,
    ) -> Self {
        let mut ending = Self::once(scene, integrator, schedule, effort);
        let repeats = if ending.status == Status::Completed {
            ((budget / ending.seconds) as usize).min(MOST_REPEATS - 1)
        } else {
            0
        };
        ending.seconds = (0..repeats)
            .map(|_| Self::once(scene, integrator, schedule, effort).seconds)
            .fold(ending.seconds, f64::min);
        ending
    }
}

/// The final displacement u_ref that errors are measured against.
pub struct Reference {
    displacement: Vec<f64>,
    /// The relative change of `displacement` when the step was last halved. It is infinite if the run before it failed.
    pub uncertainty: f64,
    peak: f64,
    integrator: String,
    pub steps: u64,
    pub mesh_error: Option<f64>,
    pub warnings: Vec<String>,
}

impl Reference {
    /// ‖u − u_ref‖ / ‖u_ref‖, or infinity for a run that failed.
    pub fn error_of(&self, ending: &RunEnding) -> f64 {
        if ending.status != Status::Completed {
            return f64::INFINITY;
        }
        let distance = dense::sum_of([&ending.displacement, &self.displacement], |[found, exact]| {
            (found - exact).powi(2)
        })
        .sqrt();
        if distance == 0.0 { 0.0 } else { distance / dense::norm(&self.displacement) }
    }

    /// Why an error relative to this reference would mislead.
    pub fn doubt(&self) -> Option<String> {
        let doubt = match dense::norm(&self.displacement) {
            _ if self.peak == 0.0 => "nothing moves, so a relative error means nothing",
            last if last < LEAST_FRACTION_OF_PEAK * self.peak => {
                "the motion ends almost at its rest shape, which inflates every relative error; choose another time.duration"
            }
            _ => return None,
        };
        Some(format!("study: {doubt}"))
    }

    pub fn describe(&self) -> String {
        format!(
            "The reference is {} in {}; the last halving of its step changed it by {}.",
            self.integrator,
            counted(self.steps, "step"),
            short(self.uncertainty)
        )
    }
}

/// Runs with ever smaller steps: of sdirk3 while that is the cheaper, then of RK4, which cannot carry a barrier.
pub struct Ladder<'a> {
    scene: &'a Arc<Scene>,
    pub duration: f64,
    name: String,
    /// The steps of the first rung and the number of rungs, at most.
    first_steps: u64,
    rungs: usize,
}

impl<'a> Ladder<'a> {
    /// `index` tells this ladder from the ladders of the study's other variants.
    pub fn new(variant: &'a Variant, index: usize, duration: f64, first_steps: u64, rungs: usize) -> Self {
        Self { scene: &variant.scene, duration, name: format!("reference-{index}"), first_steps, rungs }
    }

    fn plan(&self) -> Vec<(MethodEntry, u64)> {
        let entry = |name: &str, tableau: Tableau| {
            MethodEntry::new(name, "", new_plain(move || RungeKutta::new(tableau.clone())))
        };
        let stable = step_advice::predicted_dt(self.scene, &entry("rk4", Tableau::classical()))
            .map_or(1.0, |dt| (self.duration / (0.8 * dt)).ceil());
        let is_cheap = stable * (self.scene.model.nodes.rest.len() as f64) < CHEAP_WORK;
        let has_barrier = Contact::of(&self.scene.model).is_some_and(Contact::is_barrier);
        let mut steps = 0;
        let rung = |_| {
            steps = self.first_steps.max(2 * steps);
            if has_barrier || (!is_cheap && IMPLICIT_COST * (steps as f64) < stable) {
                return (entry("sdirk3", Tableau::sdirk3()), steps);
            }
            steps = steps.max(stable as u64);
            (entry("rk4", Tableau::classical()), steps)
        };
        let mut rungs: Vec<_> = (0..self.rungs).map(rung).collect();
        // Chaos or a jump can keep any step from agreeing with its half, so RK4 is not halved without end.
        rungs.truncate(
            rungs
                .iter()
                .position(|(_, steps)| {
                    *steps as f64 >= 64.0 * stable.max(self.first_steps as f64).max(1024.0)
                })
                .unwrap_or(self.rungs),
        );
        rungs
    }

    /// Climbs until the reference is within the [`MARGIN`] of the `error` that it is to measure, or can get no
    /// better. `None` if no rung ran to its end.
    pub fn climb(&self, store: &Store, error: impl Fn(&Reference) -> f64) -> Result<Option<Reference>> {
        let (mut best, mut coarse): (Option<Reference>, Option<RunEnding>) = (None, None);
        for (integrator, steps) in self.plan() {
            let schedule = Schedule::dividing(self.duration, steps);
            let fine = store.recall_shared(&format!("{}-steps-{steps}", self.name), |effort| {
                Ok(RunEnding::new(self.scene, &integrator, schedule, true, effort))
            })?;
            if fine.status == Status::Completed {
                let mut reference = Reference {
                    displacement: fine.displacement.clone(),
                    uncertainty: f64::INFINITY,
                    peak: fine.peak,
                    integrator: integrator.name,
                    steps,
                    mesh_error: fine.mesh_error,
                    warnings: fine.warnings.clone(),
                };
                if let Some(coarse) = &coarse {
                    reference.uncertainty =
                        reference.error_of(coarse).max(self.unseen_error(coarse, &fine, schedule.dt));
                }
                let is_stalled = best.is_some_and(|best| {
                    best.uncertainty < 1e-10 && reference.uncertainty > 0.5 * best.uncertainty
                });
                if is_stalled || reference.uncertainty <= (MARGIN * error(&reference)).max(ROUND_OFF) {
                    return Ok(Some(reference));
                }
                best = Some(reference);
            }
            coarse = Some(fine);
        }
        Ok(best)
    }

    /// Two runs agree falsely where both damp a vibration away. The lost energy E then fails to shrink with the
    /// step, and since such a vibration has ω h > 1, its amplitude in the mass norm is below h √(2E).
    fn unseen_error(&self, coarse: &RunEnding, fine: &RunEnding, dt: f64) -> f64 {
        let size = dense::sum_of([&fine.displacement, self.scene.model.mass.lumped()], |[travel, mass]| {
            mass * travel * travel
        });
        if fine.lost > 0.5 * coarse.lost { dt * (2.0 * fine.lost / size).sqrt() } else { 0.0 }
    }
}

/// The time at which errors are measured.
pub fn duration(variant: &Variant) -> Result<f64> {
    let time = &variant.spec.time;
    match (time.duration, time.steps.is_some() && time.dt.is_some()) {
        (Some(duration), _) => Ok(duration.0),
        (None, true) => Ok(time.schedule(&variant.scene, &variant.document)?.end),
        (None, false) => Err(variant
            .document
            .error("time.duration", "missing; give the time at which the error is measured")),
    }
}

pub const NO_REFERENCE: &str = "No reference run reached the end, so no error can be measured. Run the experiment without its study to see why.";
