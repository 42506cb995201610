//! Runs whose error is to be measured, and what is kept of each.

use super::path::{PathRecorder, PathSampling};
use crate::format::short;
use crate::integrate::StepControl;
use crate::math::dense;
use crate::methods::MethodEntry;
use crate::model::BlockKind;
use crate::report::Status;
use crate::results::Effort;
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation};
use crate::study::mesh_advice::MeshAdvice;
use crate::study::simulate::{RunMonitor, TimeStepping, status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A run that is timed is repeated this many times at most.
const MOST_REPEATS: usize = 5;

/// The peak of a run's displacement is sought this many times.
const PEAK_SAMPLES: u64 = 61;

/// By default a run may take this many steps times nodes.
const NODE_STEPS: u64 = 10_000_000;
const STEPS_FOR_SMALL_SCENES: u64 = 500_000;

/// Where the error of a run is measured.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ErrorMeasure {
    /// Over the whole motion, between the steps too.
    #[default]
    Path,
    /// At the last instant.
    End,
}

impl ErrorMeasure {
    /// The error, as a caption gives it.
    pub fn formula(self, duration: f64) -> String {
        match self {
            Self::Path => format!("max ‖u − u_ref‖ / max ‖u_ref‖ over {} s", short(duration)),
            Self::End => format!("‖u − u_ref‖ / ‖u_ref‖ at {} s", short(duration)),
        }
    }
}

/// How a run ended, and its motion at the times that are measured.
#[derive(Deserialize, Serialize)]
pub struct RunEnding {
    pub status: Status,
    /// One time after another, as is `velocity`.
    pub displacement: Vec<f64>,
    #[serde(default)]
    pub velocity: Vec<f64>,
    pub seconds: f64,
    #[serde(default)]
    pub effort: Option<Effort>,
    /// The energy that the integrator removed, where that is more than round-off.
    pub(super) lost: f64,
    /// The largest ‖u‖ of a run with fixed steps.
    pub(super) peak: f64,
    /// Only a reference run of solids has one.
    #[serde(default)]
    pub(super) mesh_error: Option<f64>,
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RunPurpose {
    Reference,
    Measurement,
    /// Only its time is wanted.
    Timing,
}

/// Makes runs of one scene, and samples each in the same way.
pub struct Gauge<'a> {
    pub(super) scene: &'a Arc<Scene>,
    pub(super) duration: f64,
    /// `None` where only the end is measured.
    pub(super) path: Option<PathSampling>,
    /// A run with adaptive steps is given up after this many.
    pub most_adaptive_steps: u64,
}

/// The steps that a run of `scene` may take, unless `study.max_steps` says otherwise.
pub fn affordable_steps(scene: &Scene) -> u64 {
    (NODE_STEPS / scene.model.nodes.rest.len() as u64).min(STEPS_FOR_SMALL_SCENES)
}

impl<'a> Gauge<'a> {
    pub fn new(scene: &'a Arc<Scene>, duration: f64, measure: ErrorMeasure, has_velocity: bool) -> Self {
        let path =
            (measure == ErrorMeasure::Path).then(|| PathSampling::new(&scene.model, duration, has_velocity));
        Self { scene, duration, path, most_adaptive_steps: affordable_steps(scene) }
    }

    pub fn once(&self, integrator: &MethodEntry, control: StepControl, effort: &mut Effort) -> RunEnding {
        self.run(integrator, control, RunPurpose::Measurement, effort)
    }

    /// The least of the `seconds` that a run has taken, and the times of as many repeats as fit into `budget` seconds.
    pub fn best_time(
        &self,
        integrator: &MethodEntry,
        control: StepControl,
        seconds: f64,
        budget: f64,
    ) -> f64 {
        let repeats = ((budget / seconds) as usize).min(MOST_REPEATS - 1);
        let repeat = |_| self.run(integrator, control, RunPurpose::Timing, &mut Effort::default()).seconds;
        (0..repeats).map(repeat).fold(seconds, f64::min)
    }

    /// For each number that a run keeps of one time: 1 if its error counts, and else 0. It is the points that count, since
    /// an angle depends on the frame that its run measures it from. But in a twist, angles are all that moves in the `exact` displacement.
    pub(super) fn weights(&self, exact: &[f64]) -> Vec<f64> {
        let weights_where = |counts: fn(&BlockKind) -> bool| {
            let all: Vec<f64> =
                self.scene.model.nodes.kinds.iter().flat_map(|kind| [f64::from(counts(kind)); 3]).collect();
            self.path.as_ref().map(|path| dense::gather_nodes(&all, &path.nodes)).unwrap_or(all)
        };
        let size = |weights: &[f64]| {
            exact.iter().zip(weights.iter().cycle()).map(|(own, weight)| weight * own * own).sum::<f64>()
        };
        let points = weights_where(|kind| kind.is_point());
        let angles = weights_where(|kind| matches!(kind, BlockKind::Scalars(_)));
        if size(&angles) > size(&points) { angles } else { points }
    }

    /// The largest uᵀ M u among the times of a `displacement`.
    pub(super) fn mass_norm_squared(&self, displacement: &[f64]) -> f64 {
        let all = self.scene.model.mass.lumped();
        let masses = self.path.as_ref().map_or(all.to_vec(), |path| dense::gather_nodes(all, &path.nodes));
        let norm = |sample| dense::sum_of([sample, &masses], |[travel, mass]| mass * travel * travel);
        displacement.chunks(masses.len()).map(norm).fold(0.0, f64::max)
            * (all.len() as f64 / masses.len() as f64)
    }

    pub(super) fn run(
        &self,
        integrator: &MethodEntry,
        control: StepControl,
        purpose: RunPurpose,
        effort: &mut Effort,
    ) -> RunEnding {
        let Ok(mut simulation) = Simulation::new(self.scene, (integrator.new)(), control) else {
            return RunEnding::without_a_start();
        };
        if purpose == RunPurpose::Reference {
            simulation.track_strain_peak();
        }
        let (most_steps, peak_every) = match control {
            StepControl::Fixed(schedule) => (schedule.steps, schedule.steps.div_ceil(PEAK_SAMPLES)),
            _ => (self.most_adaptive_steps, u64::MAX),
        };
        let stepping =
            TimeStepping { integrator: integrator.clone(), step_control: control, is_static: false };
        let mut monitor = RunMonitor::new(stepping, &simulation);
        let mut recorder =
            self.path.as_ref().filter(|_| purpose != RunPurpose::Timing).map(PathRecorder::new);
        if let Some(recorder) = &mut recorder {
            recorder.record(&simulation);
        }
        let (mut stop, mut peak, mut recording) = (None, 0.0_f64, Duration::ZERO);
        let began = Instant::now();
        while stop.is_none() && !simulation.is_finished() && simulation.steps < most_steps {
            stop = monitor.advance(&mut simulation, GainLimit::DIVERGED).err();
            if simulation.steps.is_multiple_of(peak_every) {
                peak = peak.max(dense::norm(&simulation.state.displacement));
            }
            if let Some(recorder) = recorder.as_mut().filter(|_| stop.is_none()) {
                let began = Instant::now();
                recorder.record(&simulation);
                recording += began.elapsed();
            }
        }
        let seconds = (began.elapsed() - monitor.overhead - recording).as_secs_f64();
        *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
        let is_given_up = stop.is_none() && !simulation.is_finished();
        let (state, ledger) = (&simulation.state, &simulation.ledger);
        let [displacement, velocity] = match recorder {
            _ if stop.is_some() || is_given_up => Default::default(),
            Some(recorder) => recorder.finish(),
            None => {
                [&state.displacement, &state.velocity].map(|values| simulation.at_first_nodes(values).into())
            }
        };
        let round_off = 1e-9 * (ledger.available() + ledger.energies.elastic.abs());
        RunEnding {
            status: if is_given_up { Status::Incomplete } else { status(stop) },
            displacement,
            velocity,
            seconds,
            effort: Some(*effort),
            lost: (-ledger.numerical_change() - round_off).max(0.0),
            peak,
            mesh_error: MeshAdvice::of_run(&simulation).map(|advice| advice.fraction),
            warnings: if is_given_up { Vec::new() } else { monitor.warnings(&simulation, stop) },
        }
    }
}

impl RunEnding {
    /// Of a run whose static start was not found.
    fn without_a_start() -> Self {
        Self {
            status: Status::NotConverged,
            displacement: Vec::new(),
            velocity: Vec::new(),
            seconds: 0.0,
            effort: Some(Effort::default()),
            lost: 0.0,
            peak: 0.0,
            mesh_error: None,
            warnings: Vec::new(),
        }
    }
}
