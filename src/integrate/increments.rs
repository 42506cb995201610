//! Increments of load, as long as Newton's method and the accuracy of the path allow.
//!
//! Internal variables and friction are integrated over an increment by backward Euler, whose error is of second order
//! in its length. So each increment is compared with its two halves, and those are kept.

use super::equilibrium::solve;
use super::{Loading, System};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::{Model, State};
use std::f64::consts::FRAC_PI_4;

/// The error of one increment, relative to the largest displacement and force so far.
const TOLERANCE: f64 = 1e-4;

/// The same with friction, whose lagged tangent planes leave more noise than that.
const FRICTION_TOLERANCE: f64 = 1e-3;

/// An increment of this fraction of its leg is accepted whatever its error, as it must be at a snap.
const FINEST: f64 = 1.0 / 256.0;

/// Increments shrink to this fraction of the longest before the solve is given up.
const SHORTEST: f64 = 1.0 / 1024.0;

/// An increment turns no pin by more than this, nor a step any clamp, so that the body is wound up and does not slip round.
pub const LONGEST_TURN: f64 = FRAC_PI_4;

const SAFETY: f64 = 0.9;
const MOST_SHRINKAGE: f64 = 0.2;
const MOST_GROWTH: f64 = 2.0;

/// A relative change of length that is only round-off.
const SLACK: f64 = 1e-9;

/// A part of the way with no key within it.
pub struct Leg<'a> {
    /// The first and the last value of its parameter.
    pub span: [f64; 2],
    pub loading: &'a dyn Fn(f64) -> Loading,
    pub is_straight: bool,
    pub longest_increment: f64,
}

#[derive(Clone, Copy)]
pub struct IncrementControl {
    /// Whether it estimates the error. Otherwise it divides only what it cannot solve.
    is_checked: bool,
    /// The increment to try next.
    pub next: f64,
    /// The largest displacement, and norm of the internal forces, so far.
    pub peaks: [f64; 2],
}

/// `length`, shortened so that it divides `whole` evenly.
fn even_part(whole: f64, length: f64) -> f64 {
    whole / (whole / length - SLACK).ceil().max(1.0)
}

impl IncrementControl {
    /// It checks the increments of a `model` whose equilibria depend on the way to them.
    pub fn new(model: &Model) -> Self {
        Self { is_checked: model.is_path_dependent(), ..Self::unchecked() }
    }

    pub fn unchecked() -> Self {
        Self { is_checked: false, next: f64::INFINITY, peaks: [0.0; 2] }
    }

    /// Takes `state` straight from its equilibrium under `first` to that under `last`.
    pub fn follow(
        &mut self,
        system: &mut System,
        state: &mut State,
        first: &Loading,
        last: &Loading,
    ) -> Result<(), SolveFailure> {
        let loading = &|fraction| first.toward(last, fraction);
        let leg = Leg { span: [0.0, 1.0], loading, is_straight: true, longest_increment: 1.0 };
        let mut done = 0.0;
        self.next = f64::INFINITY;
        while done < 1.0 {
            done = self.advance(system, state, &leg, done)?;
        }
        Ok(())
    }

    /// Takes `state` one increment along `leg` from `start`, and returns where that ends.
    pub fn advance(
        &mut self,
        system: &mut System,
        state: &mut State,
        leg: &Leg,
        start: f64,
    ) -> Result<f64, SolveFailure> {
        let (left, first) = (leg.span[1] - start, (leg.loading)(start));
        let whole = leg.span[1] - leg.span[0];
        let (finest, shortest) = (FINEST * whole, SHORTEST * whole.min(leg.longest_increment));
        let is_within = |length: f64, limit: f64| length <= limit * (1.0 + SLACK);
        system.constraint.adapt(state, f64::INFINITY, f64::INFINITY);
        self.next = self.next.min(leg.longest_increment);
        loop {
            let mut length = even_part(left, self.next);
            while let turn = first.turn_to(&(leg.loading)(start + length))
                && !is_within(turn, LONGEST_TURN)
                && length > SLACK * left
            {
                length = even_part(length, length * LONGEST_TURN / turn);
            }
            let end = if length == left || start + length == start { leg.span[1] } else { start + length };
            match self.attempt(system, state, leg, [start, end]) {
                Ok((solved, error, peaks)) => {
                    let suggested = (length * (SAFETY / error.sqrt()).max(MOST_SHRINKAGE)).max(finest);
                    if error <= 1.0 || is_within(length, finest) {
                        *state = solved;
                        self.peaks = peaks;
                        self.next = if end == leg.span[1] {
                            f64::INFINITY
                        } else {
                            suggested.min(MOST_GROWTH * self.next)
                        };
                        return Ok(end);
                    }
                    self.next = suggested;
                }
                Err(failure) if failure == SolveFailure::Unheld || is_within(length, shortest) => {
                    return Err(failure);
                }
                Err(_) => self.next = 0.5 * length,
            }
            system.own_counts.rejected_steps += 1;
        }
    }

    /// The equilibrium at `end`, its error over the tolerance, and the peaks with it.
    fn attempt(
        &self,
        system: &mut System,
        from: &State,
        leg: &Leg,
        [start, end]: [f64; 2],
    ) -> Result<(State, f64, [f64; 2]), SolveFailure> {
        let last = (leg.loading)(end);
        let is_divisible = end - start > FINEST * (leg.span[1] - leg.span[0]);
        let whole = solve(system, from, &last, is_divisible)?;
        let dissipates = |to: &State| to.history.dissipated != from.history.dissipated || has_friction(to);
        // An elastic domain is convex, so a straight way between two points of it stays inside.
        if !self.is_checked || (leg.is_straight && !has_friction(from) && !dissipates(&whole)) {
            return Ok((whole, 0.0, self.peaks));
        }
        let coarse_forces = system.evaluated(&whole).1.elastic.clone();
        let halfway = solve(system, from, &(leg.loading)(start.midpoint(end)), is_divisible)?;
        let halves = solve(system, &halfway, &last, is_divisible)?;
        if !dissipates(&halfway) && !dissipates(&halves) {
            return Ok((halves, 0.0, self.peaks));
        }
        let (model, forces) = system.evaluated(&halves);
        let peaks = [
            self.peaks[0].max(dense::max_abs(&halves.displacement)),
            self.peaks[1].max(dense::norm(&forces.elastic)),
        ];
        let moved = dense::max_of([&halves.displacement, &whole.displacement], |[a, b]| (a - b).abs());
        let reactions = model.pinned.iter().map(|&dof| (forces.elastic[dof] - coarse_forces[dof]).powi(2));
        let error = (moved / peaks[0]).max(reactions.sum::<f64>().sqrt() / peaks[1]);
        let error = error
            / if has_friction(&halfway) || has_friction(&halves) { FRICTION_TOLERANCE } else { TOLERANCE };
        Ok((halves, error.max(0.0), peaks))
    }
}

fn has_friction(state: &State) -> bool {
    state.active_set.is_dissipative()
}
