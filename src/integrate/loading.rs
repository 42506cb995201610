//! What an equilibrium is subject to, and the times at which that changes its course.

use crate::formula::Formula;
use crate::math::{SortWith, Vec3};
use crate::model::{Model, Pose, Side};

/// Values that differ by less than this fraction of their size are the same.
const SAME: f64 = 1e-9;

/// What the loads, the pins and then the constraint's boundaries are set to.
#[derive(Clone)]
pub struct Loading {
    /// That of the equilibrium under it.
    pub(super) time: f64,
    pub factors: Vec<f64>,
    pub(super) poses: Vec<Pose>,
}

/// The same for values near zero, which a formula gives only to within round-off.
fn is_apart(distance: f64, size: f64, unit: f64) -> bool {
    distance > SAME * size.max(1e-3 * unit)
}

impl Loading {
    /// On this `side` of any jump of a load or a motion.
    pub fn at(model: &Model, time: f64, side: Side) -> Self {
        Self {
            time,
            factors: model.loads.factors(time, side).collect(),
            poses: model.motions().map(|motion| motion.pose_on(time, side)).collect(),
        }
    }

    /// As a row of the history has it: after a jump of a motion, and before that of a load.
    pub fn of_row(model: &Model, time: f64) -> Self {
        Self {
            factors: model.loads.factors(time, Side::Before).collect(),
            ..Self::at(model, time, Side::After)
        }
    }

    /// This `fraction` of the straight way to `last`.
    pub fn toward(&self, last: &Self, fraction: f64) -> Self {
        let (factors, poses) = (self.factors.iter().zip(&last.factors), self.poses.iter().zip(&last.poses));
        Self {
            time: last.time,
            factors: factors.map(|(first, last)| first * (1.0 - fraction) + last * fraction).collect(),
            poses: poses.map(|(first, last)| first.toward(last, fraction)).collect(),
        }
    }

    /// In radians: the most that anything turns on the way to `last`.
    pub(super) fn turn_to(&self, last: &Self) -> f64 {
        self.poses.iter().zip(&last.poses).map(|(first, last)| first.angle_to(last)).fold(0.0, f64::max)
    }

    /// Whether they differ by more than round-off.
    pub fn differs(&self, other: &Self, model: &Model) -> bool {
        let has_moved = |(own, other): (&Pose, &Pose)| {
            let [from, to] = [own, other].map(|pose| pose.carry(Vec3::zeros()).0);
            own.angle_to(other) > SAME || is_apart((to - from).norm(), to.norm(), model.element_size)
        };
        self.factors
            .iter()
            .zip(&other.factors)
            .any(|(own, other)| is_apart((own - other).abs(), own.abs(), 1.0))
            || self.poses.iter().zip(&other.poses).any(has_moved)
    }
}

/// The times of the keys of the ramps and the motions, and those at which pins let go, in no order.
fn given_keys(model: &Model) -> Vec<f64> {
    let mut times = Vec::new();
    for ramp in model.loads.acting_ramps() {
        times.extend(ramp.keys().iter().map(|key| key[0]));
    }
    for (place, motion) in model.motions().enumerate() {
        let until = model.pins.get(place).map_or(f64::INFINITY, |pin| pin.until);
        times.extend(motion.keys().iter().map(|key| key.time).filter(|&time| time < until));
        if until.is_finite() {
            times.push(until);
        }
    }
    times
}

/// The time of the last key, or 0.
pub fn last_key(model: &Model) -> f64 {
    given_keys(model).into_iter().fold(0.0, f64::max)
}

/// Where a static study ends: at the last key. A formula counts as a key at time 1, and so does having none.
pub fn end_of_loading(model: &Model) -> f64 {
    let last = last_key(model);
    if last == 0.0 || model.formulas().next().is_some() { last.max(1.0) } else { last }
}

/// The times that increments land on, in order, from 0 to an end.
#[derive(Default)]
pub struct KeyTimes(Vec<f64>);

impl KeyTimes {
    pub fn new(model: &Model, end: f64) -> Self {
        let mut times = given_keys(model);
        times.retain(|&time| 0.0 < time && time < end);
        times.extend([0.0, end]);
        times.sort_with(f64::total_cmp);
        times.dedup();
        Self(times)
    }

    /// With the jumps and the turning points of the formulas too, so that each is monotonic between keys.
    pub fn with_formulas(model: &Model, end: f64) -> Self {
        let (mut jumps, mut turns) = (Vec::new(), Vec::new());
        for formula in model.formulas() {
            let landmarks = formula.landmarks(end);
            turns.extend(formula.turning_points(&landmarks, end));
            jumps.extend(landmarks.into_iter().filter(|&time| has_jump(formula, time)));
        }
        // A key that is given stands for a jump beside it, and a jump for the turn that it makes.
        Self::new(model, end).joined(jumps).joined(turns)
    }

    fn joined(mut self, mut times: Vec<f64>) -> Self {
        let near = 1e-12 * self.0[self.0.len() - 1];
        times.retain(|&time| {
            let next = self.0.partition_point(|&key| key < time - near);
            self.0.get(next).is_some_and(|&key| key > time + near)
        });
        times.sort_with(f64::total_cmp);
        times.dedup_by(|later, earlier| *later - *earlier <= near);
        self.0.extend(times);
        self.0.sort_with(f64::total_cmp);
        self
    }

    /// The key at or before `time`, and the next one if there is any.
    pub fn around(&self, time: f64) -> (f64, Option<f64>) {
        let passed = Side::After.keys_passed(&self.0, |&key| key, time);
        (self.0[passed - 1], self.0.get(passed).copied())
    }
}

pub(super) fn has_jump(formula: &Formula, time: f64) -> bool {
    let [[before, slope], [after, _]] = [Side::Before, Side::After].map(|side| side.evaluate(formula, time));
    (after - before).abs() > SAME * before.abs().max((slope * time).abs())
}
