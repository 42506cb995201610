//! A run with every stage kept, and its values at the times of a target.

use super::{Channel, Target};
use crate::error::SolveFailure;
use crate::integrate::{Schedule, StepControl, StepForm, StepStart, Tape, TapedStage};
use crate::methods::MethodEntry;
use crate::model::{Model, State};
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation, Stop};
use crate::solver::{Counts, Settings, SolverPool};
use std::sync::Arc;

/// How each run of a fit is solved and stepped.
pub struct FitStepping {
    /// It must be [general linear](crate::integrate::schemes::is_general_linear).
    pub integrator: MethodEntry,
    pub settings: Settings,
    /// As the experiment has it, before any refinement.
    pub schedule: Schedule,
}

impl FitStepping {
    /// `scene` at its start.
    pub fn begin(&self, scene: &Arc<Scene>, schedule: Schedule) -> Result<Simulation, SolveFailure> {
        Simulation::with_settings(
            scene,
            (self.integrator.new)(),
            StepControl::Fixed(schedule),
            &self.settings,
        )
    }

    /// How many vectors the tape of `model` gets for each step but the first.
    pub(super) fn vectors_of_step(&self, model: &Model, keeps_accelerations: bool) -> usize {
        let (dt, mut scheme) = (self.schedule.dt, (self.integrator.new)());
        let first = StepForm::trace(&mut *scheme, StepStart { dt, ..StepStart::default() });
        let later = StepStart { dt, last_dt: dt, memory: first.outputs.len() - 2, restarts: false };
        let stages = StepForm::trace(&mut *scheme, later).stages.len();
        // A tableau of several stages ends by giving its pins their own velocities.
        let ends_on_stage =
            scheme.ends_on_solved_stage() && (stages == 1 || model.motions().all(|motion| motion.is_still()));
        2 * (stages + usize::from(!ends_on_stage)) + if keeps_accelerations { stages } else { 0 }
    }

    /// The form of each step of `tape`. A run of like steps has one between them.
    fn forms(&self, tape: &Tape) -> Vec<Arc<StepForm>> {
        let (mut forms, mut scheme) = (Vec::new(), (self.integrator.new)());
        for like in tape.steps.chunk_by(|a, b| a.start == b.start) {
            let form = Arc::new(StepForm::trace(&mut *scheme, like[0].start));
            assert!(like.iter().all(|step| step.stages.len() == form.stages.len()), "a step left its form");
            forms.resize(forms.len() + like.len(), form);
        }
        forms
    }
}

/// The equilibrium that a run starts from, as a step.
pub(super) struct StaticStart {
    pub form: StepForm,
    pub stages: [TapedStage; 1],
    pub solvers: SolverPool,
}

impl StaticStart {
    /// The equilibrium was found at rest, whatever velocity the `start` was then given.
    fn new(scene: &Scene, start: &State) -> Self {
        let zeros = vec![0.0; scene.model.dofs()];
        let state = State { velocity: zeros.clone(), ..start.clone() };
        Self {
            form: StepForm::equilibrium(),
            stages: [TapedStage { state: Some(state), acceleration: zeros }],
            solvers: SolverPool::new(&scene.model, &scene.settings),
        }
    }
}

pub struct Trajectory {
    pub scene: Arc<Scene>,
    pub schedule: Schedule,
    pub tape: Tape,
    /// For each step of the tape.
    pub(super) forms: Vec<Arc<StepForm>>,
    /// For each state: the rows of the target that are interpolated from it, linearly, and its weight in each.
    interpolation: Vec<Vec<(usize, f64)>>,
    pub(super) solvers: SolverPool,
    pub(super) settings: Settings,
    pub(super) static_start: Option<StaticStart>,
    pub counts: Counts,
}

impl Trajectory {
    /// Steps until it has passed all the `times`. Only a derivative by the mass needs the accelerations kept.
    pub fn new(
        scene: &Arc<Scene>,
        stepping: &FitStepping,
        schedule: Schedule,
        times: &[f64],
        keeps_accelerations: bool,
    ) -> Result<Self, SolveFailure> {
        let mut run = stepping.begin(scene, schedule)?;
        run.start_tape(keeps_accelerations);
        while run.steps == 0 || (!run.is_finished() && run.state.time < times[times.len() - 1]) {
            run.advance(GainLimit::NONE).map_err(|stop| match stop {
                Stop::NotConverged(failure) => failure,
                Stop::NotFinite | Stop::Gained => SolveFailure::NotFinite,
            })?;
        }
        let counts = run.counts();
        let (tape, solvers) = run.into_tape();
        let states = &tape.states;
        let mut interpolation = vec![Vec::new(); states.len()];
        for (row, &time) in times.iter().enumerate() {
            let after = states.partition_point(|(_, state)| state.time < time).clamp(1, states.len() - 1);
            let [start, end] = [after - 1, after].map(|place| states[place].1.time);
            let alpha = ((time - start) / (end - start)).clamp(0.0, 1.0);
            interpolation[after - 1].push((row, 1.0 - alpha));
            interpolation[after].push((row, alpha));
        }
        Ok(Self {
            scene: scene.clone(),
            schedule,
            forms: stepping.forms(&tape),
            static_start: scene.starts_in_equilibrium().then(|| StaticStart::new(scene, &states[0].1)),
            tape,
            interpolation,
            solvers,
            settings: stepping.settings.clone(),
            counts,
        })
    }

    /// The residuals of the first `rows` of the `target`, row by row.
    pub fn residuals(&self, target: &Target, rows: usize) -> Vec<f64> {
        let measured =
            target.values[..rows * target.channels.len()].iter().zip(target.weights.iter().cycle());
        let mut residuals: Vec<f64> = measured.map(|(value, weight)| -value * weight).collect();
        for (place, (_, state)) in self.tape.states.iter().enumerate() {
            self.visit(target, place, |index, channel, slope| {
                residuals[index] += slope * channel.read(state)
            });
        }
        residuals
    }

    /// Shows `see` each residual that depends on the state at `place`: its index, its channel, and its derivative by
    /// that channel's value.
    pub(super) fn visit(&self, target: &Target, place: usize, mut see: impl FnMut(usize, &Channel, f64)) {
        for &(row, alpha) in &self.interpolation[place] {
            for (column, (channel, weight)) in target.channels.iter().zip(&target.weights).enumerate() {
                see(row * target.channels.len() + column, channel, alpha * weight);
            }
        }
    }
}
