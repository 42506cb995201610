//! A run of backward Euler with every state kept, and its values at the times of a target.

use super::{Channel, Target};
use crate::error::SolveFailure;
use crate::integrate::schemes::ImplicitEuler;
use crate::integrate::{Schedule, StepControl};
use crate::methods::plain;
use crate::model::{Model, State};
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation, Stop};
use crate::solver::{Counts, Settings, SolverPool};
use std::sync::Arc;

/// How each run of a fit is solved and stepped.
#[derive(Clone, Copy)]
pub struct FitStepping {
    pub settings: Settings,
    pub schedule: Schedule,
}

pub struct Trajectory {
    pub scene: Arc<Scene>,
    /// From the start on, each with the model that led to it.
    pub states: Vec<(Arc<Model>, State)>,
    /// For each state: the rows of the target that are interpolated from it, linearly, and its weight in each.
    interpolation: Vec<Vec<(usize, f64)>>,
    pub(super) solvers: SolverPool,
    pub(super) settings: Settings,
    /// If it starts from an equilibrium, the solvers for that.
    pub(super) equilibrium: Option<SolverPool>,
    pub counts: Counts,
}

impl Trajectory {
    /// Steps until it has passed all the `times`.
    pub fn new(scene: &Arc<Scene>, stepping: FitStepping, times: &[f64]) -> Result<Self, SolveFailure> {
        let FitStepping { settings, schedule } = stepping;
        let method = plain(ImplicitEuler::Converged);
        let mut run = Simulation::with_settings(scene, method, StepControl::Fixed(schedule), settings)?;
        run.tape = Some(vec![(scene.model.clone(), run.state.clone())]);
        while run.steps == 0 || (!run.is_finished() && run.state.time < times[times.len() - 1]) {
            run.advance(GainLimit::NONE).map_err(|stop| match stop {
                Stop::NotConverged(failure) => failure,
                Stop::NotFinite | Stop::Gained => SolveFailure::NotFinite,
            })?;
        }
        let states = run.tape.take().unwrap_or_default();
        let mut interpolation = vec![Vec::new(); states.len()];
        for (row, &time) in times.iter().enumerate() {
            let after = states.partition_point(|(_, state)| state.time < time).clamp(1, states.len() - 1);
            let [start, end] = [after - 1, after].map(|place| states[place].1.time);
            let alpha = ((time - start) / (end - start)).clamp(0.0, 1.0);
            interpolation[after - 1].push((row, 1.0 - alpha));
            interpolation[after].push((row, alpha));
        }
        let counts = run.counts();
        let equilibrium =
            scene.starts_in_equilibrium().then(|| SolverPool::new(&scene.model, scene.settings));
        Ok(Self {
            scene: scene.clone(),
            states,
            interpolation,
            solvers: run.into_solvers(),
            settings,
            equilibrium,
            counts,
        })
    }

    /// The residuals of the first `rows` of the `target`, row by row.
    pub fn residuals(&self, target: &Target, rows: usize) -> Vec<f64> {
        let measured =
            target.values[..rows * target.channels.len()].iter().zip(target.weights.iter().cycle());
        let mut residuals: Vec<f64> = measured.map(|(value, weight)| -value * weight).collect();
        for (place, (_, state)) in self.states.iter().enumerate() {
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
