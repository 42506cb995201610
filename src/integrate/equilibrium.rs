//! Static equilibrium under one loading, and the way from one such to another.

use super::{IncrementControl, Integrator, Loading, System};
use crate::error::SolveFailure;
use crate::model::{Side, State};

/// The equilibrium that one solve finds under `loading`, from that of `from`, with its history committed. The
/// solve may give up early if the way there `is_divisible`.
pub(super) fn solve(
    system: &mut System,
    from: &State,
    loading: &Loading,
    is_divisible: bool,
) -> Result<State, SolveFailure> {
    let model = system.model.clone();
    let poses: Vec<_> = loading.poses.iter().map(|pose| pose.toward(pose, 0.0)).collect();
    // No time passes within a solve, so the boundaries go straight to their poses.
    let from = &State { time: loading.time, ..from.clone() };
    let (mut to, mut guide) = (from.clone(), from.clone());
    system.constraint.begin_step(from, f64::INFINITY);
    system.constraint.aim_at_poses(&mut to, &poses[model.pins.len()..]);
    to.load_factors.clone_from(&loading.factors);
    for (pin, pose) in model.pins.iter().zip(&poses) {
        pin.apply(&model.nodes, pose, &mut guide);
    }
    system.solve_equilibrium(from, &mut to, &guide, is_divisible)?;
    system.end_step(from, &mut to);
    model.commit(&mut to);
    Ok(to)
}

/// The equilibrium at time 0, from `state`, in which the bodies are unloaded and the boundaries in place.
pub fn first_equilibrium(system: &mut System, mut state: State) -> Result<State, SolveFailure> {
    let last = Loading::of_row(&system.model, 0.0);
    let mut first = Loading { factors: state.load_factors.clone(), ..last.clone() };
    first.poses[..system.model.pins.len()].iter_mut().for_each(|pose| *pose = pose.undone());
    IncrementControl::new(&system.model).follow(system, &mut state, &first, &last).map(|()| state)
}

/// Steps straight from one equilibrium to the next. Time only sets the loads and the pins.
pub struct Statics;

impl Integrator for Statics {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        _: f64,
    ) -> Result<(), SolveFailure> {
        let first = Loading::at(&system.model, from.time, Side::After);
        let last = Loading::of_row(&system.model, to.time);
        IncrementControl::unchecked().follow(system, to, &first, &last)
    }

    fn ends_on_solved_stage(&self) -> bool {
        true
    }

    fn is_implicit(&self) -> bool {
        true
    }
}
