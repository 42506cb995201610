//! The motion that errors are measured against, confirmed by halving its step.

mod gauge;
mod interpolation;
mod path;

pub use gauge::{ErrorMeasure, Gauge, RunEnding, affordable_steps};

use super::step_advice;
use super::variants::Variant;
use crate::contact::Contact;
use crate::error::Result;
use crate::format::{counted, short};
use crate::integrate::schemes::{RungeKutta, Tableau};
use crate::integrate::{Schedule, StepControl};
use crate::math::dense;
use crate::methods::{MethodEntry, new_plain};
use crate::report::Status;
use crate::results::Store;
use gauge::RunPurpose;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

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

/// A motion must end at this fraction of its peak, for its end to be a fair scale.
const LEAST_FRACTION_OF_PEAK: f64 = 0.02;

/// Where the steps of the runs are not known, the reference starts with a prime number of them, which no regular drive
/// is likely to hide between.
pub const FIRST_STEPS: u64 = 23;
pub const MOST_RUNGS: usize = 14;

/// Each is the largest distance from the reference at any time that is measured, over the reference's largest size.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct MotionErrors {
    pub displacement: f64,
    /// `None` unless both runs have kept their velocities.
    pub velocity: Option<f64>,
}

impl MotionErrors {
    pub const FAILED: Self = Self { displacement: f64::INFINITY, velocity: Some(f64::INFINITY) };
}

/// The motion u_ref that errors are measured against.
pub struct Reference {
    run: Arc<RunEnding>,
    /// From [`Gauge::weights`].
    weights: Vec<f64>,
    pub quality: ReferenceQuality,
}

/// What a study reports of a reference.
pub struct ReferenceQuality {
    /// The relative change of the displacement when the step was last halved. It is infinite if the run before it failed.
    pub uncertainty: f64,
    pub velocity_uncertainty: f64,
    /// Why an error relative to it would mislead.
    pub doubt: Option<String>,
    integrator: String,
    pub steps: u64,
    pub mesh_error: Option<f64>,
    pub warnings: Vec<String>,
}

impl Reference {
    pub fn errors_of(&self, ending: &RunEnding) -> MotionErrors {
        if ending.status != Status::Completed {
            return MotionErrors::FAILED;
        }
        let has_velocities = !ending.velocity.is_empty() && !self.run.velocity.is_empty();
        MotionErrors {
            displacement: self.relative_distance(&ending.displacement, &self.run.displacement),
            velocity: has_velocities.then(|| self.relative_distance(&ending.velocity, &self.run.velocity)),
        }
    }

    fn relative_distance(&self, found: &[f64], exact: &[f64]) -> f64 {
        let (mut distance, mut size) = (0.0_f64, 0.0_f64);
        let weights = &self.weights[..];
        for (found, exact) in found.chunks(weights.len()).zip(exact.chunks(weights.len())) {
            let squares = dense::sum_of([found, exact, weights], |[found, exact, weight]| {
                weight * (found - exact).powi(2)
            });
            distance = distance.max(squares.sqrt());
            size = size.max(dense::sum_of([exact, weights], |[exact, weight]| weight * exact * exact).sqrt());
        }
        if distance == 0.0 { 0.0 } else { distance / size }
    }
}

impl ReferenceQuality {
    pub fn describe(&self) -> String {
        format!(
            "The reference is {} in {}; the last halving of its step changed it by {}.",
            self.integrator,
            counted(self.steps, "step"),
            short(self.uncertainty)
        )
    }
}

struct Rung {
    integrator: MethodEntry,
    steps: u64,
    /// Kept once it has been made or read, since each run of a study climbs past it.
    run: OnceLock<Arc<RunEnding>>,
}

/// Runs with ever smaller steps: of sdirk3 while that is the cheaper, then of RK4, which cannot carry a barrier.
pub struct Ladder<'a> {
    gauge: &'a Gauge<'a>,
    name: String,
    rungs: Vec<Rung>,
}

impl<'a> Ladder<'a> {
    /// `index` tells this ladder from the ladders of the study's other variants.
    pub fn new(gauge: &'a Gauge, index: usize, first_steps: u64, most_rungs: usize) -> Self {
        let Gauge { scene, duration, .. } = gauge;
        let entry = |name: &str, tableau: Tableau| {
            MethodEntry::new(name, "", new_plain(move || RungeKutta::new(tableau.clone())))
        };
        let stable = step_advice::predicted_dt(scene, &entry("rk4", Tableau::classical()))
            .map_or(1.0, |dt| (duration / (0.8 * dt)).ceil());
        let is_cheap = stable * (scene.model.nodes.rest.len() as f64) < CHEAP_WORK;
        let has_barrier = Contact::of(&scene.model).is_some_and(Contact::is_barrier);
        let mut steps = 0;
        let rung = |_| {
            steps = first_steps.max(2 * steps);
            let integrator = if has_barrier || (!is_cheap && IMPLICIT_COST * (steps as f64) < stable) {
                entry("sdirk3", Tableau::sdirk3())
            } else {
                steps = steps.max(stable as u64);
                entry("rk4", Tableau::classical())
            };
            Rung { integrator, steps, run: OnceLock::new() }
        };
        // Chaos or a jump can keep any step from agreeing with its half, so RK4 is not halved without end.
        let too_many = 64.0 * stable.max(first_steps as f64).max(1024.0);
        let rungs = (0..most_rungs).map(rung).take_while(|rung| (rung.steps as f64) < too_many).collect();
        Self { gauge, name: format!("reference-{index}"), rungs }
    }

    /// Climbs until the reference is within the [`MARGIN`] of the `error` that it is to measure, or can get no
    /// better. `None` if no rung ran to its end.
    pub fn climb(&self, store: &Store, error: impl Fn(&Reference) -> f64) -> Result<Option<Reference>> {
        let (mut best, mut coarse): (Option<Reference>, Option<Arc<RunEnding>>) = (None, None);
        for rung in &self.rungs {
            let fine = self.run_of(rung, store)?;
            if fine.status == Status::Completed {
                let reference = self.reference(rung, &fine, coarse.as_deref());
                let uncertainty = reference.quality.uncertainty;
                let is_stalled = best.is_some_and(|best| {
                    best.quality.uncertainty < 1e-10 && uncertainty > 0.5 * best.quality.uncertainty
                });
                if is_stalled || uncertainty <= (MARGIN * error(&reference)).max(ROUND_OFF) {
                    return Ok(Some(reference));
                }
                best = Some(reference);
            }
            coarse = Some(fine);
        }
        Ok(best)
    }

    fn run_of(&self, rung: &Rung, store: &Store) -> Result<Arc<RunEnding>> {
        if let Some(run) = rung.run.get() {
            return Ok(run.clone());
        }
        let control = StepControl::Fixed(Schedule::dividing(self.gauge.duration, rung.steps));
        let run = store.recall_shared(&format!("{}-steps-{}", self.name, rung.steps), |effort| {
            Ok(self.gauge.run(&rung.integrator, control, RunPurpose::Reference, effort))
        })?;
        Ok(rung.run.get_or_init(|| Arc::new(run)).clone())
    }

    /// `fine` is the run of `rung`, and `coarse` that of the rung below.
    fn reference(&self, rung: &Rung, fine: &Arc<RunEnding>, coarse: Option<&RunEnding>) -> Reference {
        let quality = ReferenceQuality {
            uncertainty: f64::INFINITY,
            velocity_uncertainty: f64::INFINITY,
            doubt: self.doubt(fine).map(|doubt| format!("study: {doubt}")),
            integrator: rung.integrator.name.clone(),
            steps: rung.steps,
            mesh_error: fine.mesh_error,
            warnings: fine.warnings.clone(),
        };
        let mut reference =
            Reference { run: fine.clone(), weights: self.gauge.weights(&fine.displacement), quality };
        if let Some(coarse) = coarse {
            let change = reference.errors_of(coarse);
            let dt = self.gauge.duration / rung.steps as f64;
            reference.quality.uncertainty = change.displacement.max(self.unseen_error(coarse, fine, dt));
            reference.quality.velocity_uncertainty = change.velocity.unwrap_or(f64::INFINITY);
        }
        reference
    }

    fn doubt(&self, run: &RunEnding) -> Option<&'static str> {
        if run.peak == 0.0 && dense::max_abs(&run.displacement) == 0.0 {
            return Some("nothing moves, so a relative error means nothing");
        }
        (self.gauge.path.is_none() && dense::norm(&run.displacement) < LEAST_FRACTION_OF_PEAK * run.peak).then_some(
            "the motion ends almost at its rest shape, which inflates every relative error; choose another time.duration, or measure = \"path\"",
        )
    }

    /// Two runs agree falsely where both damp a vibration away. The lost energy E then fails to shrink with the
    /// step, and since such a vibration has ω h > 1, its amplitude in the mass norm is below h √(2E).
    fn unseen_error(&self, coarse: &RunEnding, fine: &RunEnding, dt: f64) -> f64 {
        if fine.lost <= 0.5 * coarse.lost {
            return 0.0;
        }
        dt * (2.0 * fine.lost / self.gauge.mass_norm_squared(&fine.displacement)).sqrt()
    }
}

/// The time up to which errors are measured.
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
