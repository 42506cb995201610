//! Static equilibrium, reached in as many increments of load as Newton's method needs.

use super::{Integrator, System};
use crate::error::SolveFailure;
use crate::model::{Model, Pose, Side, State};
use std::f64::consts::FRAC_PI_4;

/// An increment turns no pin by more than this, so that the body is wound up and does not slip round.
const LONGEST_TURN: f64 = FRAC_PI_4;

/// Increments shrink to this fraction of their first size before the solve is given up.
const SHORTEST_INCREMENT: f64 = 1.0 / 1024.0;

/// What the loads, the pins and then the constraint's boundaries are set to.
struct Loading {
    factors: Vec<f64>,
    poses: Vec<Pose>,
}

impl Loading {
    fn at(model: &Model, time: f64, side: Side) -> Self {
        Self {
            factors: model.loads.factors(time, side).collect(),
            poses: model.motions().map(|motion| motion.pose(time, side)).collect(),
        }
    }
}

/// The equilibrium at time 0, from `state`, in which the bodies are unloaded and the boundaries in place.
pub fn first_equilibrium(system: &mut System, mut state: State) -> Result<State, SolveFailure> {
    let last = Loading::at(&system.model, 0.0, Side::Before);
    let mut first = Loading { factors: state.load_factors.clone(), poses: last.poses.clone() };
    first.poses[..system.model.pins.len()].iter_mut().for_each(|pose| *pose = pose.undone());
    follow(system, &mut state, &first, &last).map(|()| state)
}

/// Takes `state` from its equilibrium under `first` to that under `last`.
fn follow(
    system: &mut System,
    state: &mut State,
    first: &Loading,
    last: &Loading,
) -> Result<(), SolveFailure> {
    let (model, poses) = (system.model.clone(), || first.poses.iter().zip(&last.poses));
    let turn = poses().map(|(first, last)| first.angle_to(last)).fold(0.0, f64::max);
    let longest = (turn / LONGEST_TURN).ceil().max(1.0).recip();
    let (mut done, mut increment) = (0.0, longest);
    let (mut trial, mut guide) = (state.clone(), state.clone());
    while done < 1.0 {
        let fraction = if done + increment > 1.0 - 1e-9 { 1.0 } else { done + increment };
        system.constraint.adapt(state, f64::INFINITY);
        trial.copy_motion_from(state);
        let boundaries = poses().skip(model.pins.len()).map(|(first, last)| first.toward(last, fraction));
        system.constraint.aim_at_poses(&mut trial, &boundaries.collect::<Vec<_>>());
        trial.load_factors = first
            .factors
            .iter()
            .zip(&last.factors)
            .map(|(first, last)| first * (1.0 - fraction) + last * fraction)
            .collect();
        for (pin, (first, last)) in model.pins.iter().zip(poses()) {
            pin.apply(&model.nodes.rest, &first.toward(last, fraction), &mut guide);
        }
        match system.solve_equilibrium(state, &mut trial, &guide) {
            Ok(()) => {
                system.end_step(state, &mut trial);
                state.copy_motion_from(&trial);
                model.commit(state);
                done = fraction;
                increment = longest.min(2.0 * increment);
            }
            Err(failure) if failure == SolveFailure::Unheld || increment <= SHORTEST_INCREMENT * longest => {
                return Err(failure);
            }
            Err(_) => {
                increment = 0.5 * (fraction - done);
                system.own_counts.rejected_steps += 1;
            }
        }
    }
    Ok(())
}

/// Steps from one equilibrium to the next. Time only sets the loads and the pins.
pub struct Statics;

impl Integrator for Statics {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        _: f64,
    ) -> Result<(), SolveFailure> {
        let [first, last] = [from.time, to.time].map(|time| Loading::at(&system.model, time, Side::Before));
        follow(system, to, &first, &last)
    }

    fn ends_on_solved_stage(&self) -> bool {
        true
    }

    fn is_implicit(&self) -> bool {
        true
    }
}
