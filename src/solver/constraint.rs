//! All that the solver and the integrators know of an inequality constraint on the positions.

use super::{Exchange, Stage, Weights};
use crate::math::Vec3;
use crate::model::{ActiveSet, Forces, Pose, Side, State};

/// Keeps the [`ActiveSet`] of each state up to date during one run, and keeps the iterates feasible.
///
/// It owns its searches, caches and heuristics, none of which is physical state. The defaults are those of no constraint.
pub trait StepConstraint: Send {
    // Around a step. `side` is that of the time at hand.

    /// Adapts its law to the `state` that a step of about `dt` starts from, and adds no more than the `spare` energy by
    /// that. Returns whether its forces have changed.
    fn adapt(&mut self, _state: &mut State, _dt: f64, _spare: f64) -> bool {
        false
    }

    /// From now on a solve may stiffen its law by no more than this `factor`, which multiplies the energy that it holds.
    fn limit_stiffening(&mut self, _factor: f64) {}

    fn begin_step(&mut self, _from: &State, _dt: f64) {}

    /// Whether it has borne a force or stopped a move since the step began.
    fn has_acted(&self) -> bool {
        false
    }

    /// In J, roughly: the kinetic energy that it has met in this step, where it was not active as the step began.
    fn impact_energy(&self) -> f64 {
        0.0
    }

    /// The active set of `state` at `time`, unless `state` already has it, or it bears no force.
    fn active_set_at(&mut self, _state: &State, _time: f64, _side: Side) -> Option<ActiveSet> {
        None
    }

    /// The same for a step that takes only the tangent at `from`, which must then be safe to step by.
    fn linearized_set_at(&mut self, _from: &State, _time: f64, _side: Side) -> Option<ActiveSet> {
        None
    }

    /// Sets where the rigid boundaries must be at the end of a `stage` that is about to be solved.
    fn aim(&mut self, _from: &State, _stage: &mut State, _weights: Weights, _side: Side) {}

    /// The same for an equilibrium, with one of `poses` for each boundary.
    fn aim_at_poses(&mut self, _state: &mut State, _poses: &[Pose]) {}

    /// Gives `to` its active set, and any `impulses` that it is still owed.
    fn end_step(&mut self, _from: &State, _to: &mut State, _side: Side, _impulses: &mut Impulses) {}

    // Within Newton's method.

    /// Whether it guards the whole path of every update. Pins and boundaries must then travel to their targets in
    /// legs, and cannot start there.
    fn guards_path(&self) -> bool {
        false
    }

    /// Gives the first `guess` its active set. With `at_targets` the boundaries are to be at their targets already,
    /// and this returns whether the way there is feasible.
    fn begin_stage(&mut self, _stage: &Stage, _guess: &mut State, _at_targets: bool) -> bool {
        true
    }

    /// Gives a `trial` point of a line search its active set. The boundaries have gone this `progress` along their leg.
    fn prepare_trial(&mut self, _current: &State, _trial: &mut State, _progress: Option<f64>) {}

    /// The largest feasible fraction of Newton's `direction`, by CCD. `inverse_diagonal` is that of the stage's matrix,
    /// by which it can predict the forces at the end of the whole update.
    fn max_step(&mut self, _state: &State, _direction: &[f64], _inverse_diagonal: &[f64]) -> f64 {
        1.0
    }

    fn is_feasible(&mut self, _state: &State, _step: &[f64]) -> bool {
        true
    }

    /// Updates the active set of `state`, which an accepted `step` has taken from `before`.
    fn update(&mut self, _stage: &Stage, _before: &State, _state: &mut State, _step: &[f64]) {}

    /// Sharpens its law, if the solution `state` with these `forces` shows the smoothing. Returns whether it did, in which
    /// case the solve goes on.
    fn sharpen(&mut self, _stage: &Stage, _state: &mut State, _forces: &Forces) -> bool {
        false
    }

    // While pins and boundaries travel, where it guards the path.

    /// The straight legs that are left to travel.
    fn legs_left(&self) -> usize {
        0
    }

    /// Whether a boundary presses on a body as it travels the next leg.
    fn is_driving(&self, _state: &State) -> bool {
        false
    }

    /// Adds how its forces change, to first order, as the boundaries travel the next leg.
    fn add_driving_forces(&self, _state: &State, _out: &mut [f64]) {}

    /// As [`Self::max_step`], with the boundaries travelling the next leg meanwhile.
    fn max_leg(&mut self, _state: &State, _step: &[f64], _inverse_diagonal: &[f64]) -> f64 {
        1.0
    }

    /// The boundaries have gone this `progress` along the leg, to `state`.
    fn end_leg(&mut self, _state: &mut State, _progress: f64) {}

    /// Whether they cannot get through, which explains a solve that has failed at `state`.
    fn is_jammed(&self, _state: &State) -> bool {
        false
    }
}

pub struct Unconstrained;

impl StepConstraint for Unconstrained {}

/// What a constraint has done to the velocities in a step, in N·s.
#[derive(Default)]
pub struct Impulses {
    /// On each DOF, pinned or not. It is empty if there were none.
    pub on_nodes: Vec<f64>,
    /// From each rigid boundary.
    pub from_boundaries: Vec<Vec3>,
    pub exchange: Exchange,
    /// In J: done by boundaries and pins; and lost.
    pub work: f64,
    pub dissipated: f64,
}

impl Impulses {
    pub fn add_from_boundary(&mut self, boundary: usize, impulse: Vec3) {
        self.from_boundaries.resize(self.from_boundaries.len().max(boundary + 1), Vec3::zeros());
        self.from_boundaries[boundary] += impulse;
    }

    /// Adds what the boundaries did in `other`.
    pub fn add(&mut self, other: &Self) {
        for (boundary, &impulse) in other.from_boundaries.iter().enumerate() {
            self.add_from_boundary(boundary, impulse);
        }
        for (&parts, &impulse) in &other.exchange.between {
            self.exchange.add_between(parts, impulse);
        }
        self.work += other.work;
        self.dissipated += other.dissipated;
    }

    pub fn clear(&mut self) {
        self.on_nodes.clear();
        self.from_boundaries.clear();
        self.exchange.clear();
        self.work = 0.0;
        self.dissipated = 0.0;
    }
}
