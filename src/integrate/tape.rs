//! The record of a run from which its derivatives are taken: every accepted state, and the stages between them.

use crate::math::dense;
use crate::model::{Kinematics, Model, State};
use std::sync::Arc;

/// All that decides the coefficients of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StepStart {
    pub dt: f64,
    pub last_dt: f64,
    /// The number of vectors in [`State::memory`].
    pub memory: usize,
    /// See [`System::restarts`](super::System::restarts).
    pub restarts: bool,
}

/// A point at which a step took M a = f.
#[derive(Default)]
pub struct TapedStage {
    /// `None` where the step ended there.
    pub state: Option<State>,
    /// a_f + C a_p, as [`Model::constrain`] has it. It is empty unless the tape keeps accelerations.
    pub acceleration: Vec<f64>,
}

/// A step, or a part of one.
#[derive(Default)]
pub struct TapedStep {
    pub start: StepStart,
    pub stages: Vec<TapedStage>,
}

pub struct Tape {
    /// From the start on, each with the model that led to it, and without its memory.
    pub states: Vec<(Arc<Model>, State)>,
    /// The step to each state but the first.
    pub steps: Vec<TapedStep>,
    /// The step that is being taken.
    open: TapedStep,
    keeps_accelerations: bool,
}

fn state_at(at: Kinematics) -> State {
    let mut state = State::default();
    state.copy_kinematics(at);
    state
}

impl Tape {
    pub fn new(model: &Arc<Model>, start: &State, keeps_accelerations: bool) -> Self {
        let states = vec![(model.clone(), start.clone())];
        Self { states, steps: Vec::new(), open: TapedStep::default(), keeps_accelerations }
    }

    pub(super) fn begin_step(&mut self, start: StepStart) {
        self.open = TapedStep { start, stages: Vec::new() };
    }

    pub(super) fn push_explicit(&mut self, at: Kinematics, acceleration: &[f64]) {
        let acceleration = if self.keeps_accelerations { acceleration.to_vec() } else { Vec::new() };
        self.open.stages.push(TapedStage { state: Some(state_at(at)), acceleration });
    }

    /// The stage went from `base` to `solution`, with v = v* + `weight` · a.
    pub(super) fn push_solved(&mut self, model: &Model, base: &State, solution: &State, weight: f64) {
        let mut acceleration = Vec::new();
        if self.keeps_accelerations {
            acceleration.clone_from(&solution.velocity);
            dense::update(&mut acceleration, [&base.velocity], |after, [before]| (after - before) / weight);
            model.constrain(&mut acceleration, &|_| 0.0);
        }
        self.open.stages.push(TapedStage { state: Some(state_at(solution.kinematics())), acceleration });
    }

    /// Ends the step at `end`.
    pub fn accept(&mut self, model: &Arc<Model>, end: &State) {
        let mut step = std::mem::take(&mut self.open);
        let is_end = |stage: &mut State| {
            stage.displacement == end.displacement
                && stage.velocity == end.velocity
                && stage.load_factors == end.load_factors
        };
        let shared = step.stages.last_mut().and_then(|last| last.state.take_if(is_end));
        let state = shared.unwrap_or_else(|| state_at(end.kinematics()));
        self.states.push((model.clone(), State { time: end.time, ..state }));
        self.steps.push(step);
    }
}
