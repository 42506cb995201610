//! A run of backward Euler with every state kept, and its values at the times of a target.

use super::Target;
use crate::integrate::ImplicitEuler;
use crate::model::{Model, State};
use crate::newton::{Counts, Pool, Settings, SolveFailure};
use crate::scene::{Pace, Scene, Schedule};
use crate::simulation::{Simulation, Stop};
use std::sync::Arc;

pub struct Path {
    /// From the start on, each with the model that led to it.
    pub states: Vec<(Arc<Model>, State)>,
    /// For each state, the rows of the target that it has a share in. Between states the path is straight.
    pub(super) shares: Vec<Vec<(usize, f64)>>,
    pub(super) solvers: Pool,
    pub(super) settings: Settings,
    /// If it starts from an equilibrium, the solvers for that.
    pub(super) equilibrium: Option<Pool>,
    pub counts: Counts,
}

impl Path {
    /// Steps until it has passed all the `times`. The steps are solved with `settings`.
    pub fn new(
        scene: &mut Scene,
        settings: Settings,
        schedule: Schedule,
        times: &[f64],
    ) -> Result<Self, SolveFailure> {
        scene.start()?;
        let own = std::mem::replace(&mut scene.settings, settings);
        let mut run = Simulation::new(scene, Box::new(ImplicitEuler::Converged), Pace::Fixed(schedule))?;
        run.tape = Some(vec![(scene.model.clone(), run.state.clone())]);
        while run.steps == 0 || (!run.is_finished() && run.state.time < times[times.len() - 1]) {
            run.advance(f64::INFINITY).map_err(|stop| match stop {
                Stop::NotConverged(failure) => failure,
                Stop::NotFinite | Stop::Gained => SolveFailure::NotFinite,
            })?;
        }
        let states = run.tape.take().unwrap_or_default();
        let mut shares = vec![Vec::new(); states.len()];
        for (row, &time) in times.iter().enumerate() {
            let after = states.partition_point(|(_, state)| state.time < time).clamp(1, states.len() - 1);
            let [start, end] = [after - 1, after].map(|place| states[place].1.time);
            let share = ((time - start) / (end - start)).clamp(0.0, 1.0);
            shares[after - 1].push((row, 1.0 - share));
            shares[after].push((row, share));
        }
        let (counts, equilibrium) =
            (run.counts(), scene.starts_in_equilibrium().then(|| Pool::new(&scene.model, own)));
        Ok(Self { states, shares, solvers: run.into_solvers(), settings, equilibrium, counts })
    }

    /// Of the first `rows` of the `target`, row by row.
    pub fn misses(&self, target: &Target, rows: usize) -> Vec<f64> {
        let mut misses: Vec<f64> = target.values[..rows * target.channels.len()]
            .iter()
            .zip(target.weights.iter().cycle())
            .map(|(value, weight)| -value * weight)
            .collect();
        for (place, (_, state)) in self.states.iter().enumerate() {
            self.visit(target, place, |miss, channel, weight| misses[miss] += weight * channel.read(state));
        }
        misses
    }

    /// Shows `see` each miss that the state at `place` has a share in: its place, its channel, and that share times its weight.
    pub(super) fn visit(
        &self,
        target: &Target,
        place: usize,
        mut see: impl FnMut(usize, &super::Channel, f64),
    ) {
        for &(row, share) in &self.shares[place] {
            for (column, (channel, weight)) in target.channels.iter().zip(&target.weights).enumerate() {
                see(row * target.channels.len() + column, channel, share * weight);
            }
        }
    }
}
