//! Prescribed rigid motion.

use super::Side;
use crate::formula::Formula;
use crate::geometry::Placement;
use crate::math::Vec3;
use nalgebra::Matrix3;

/// A turn about `center`, then an `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keyframe {
    pub time: f64,
    pub offset: Vec3,
    /// The axis times the angle in radians, which may be many turns.
    pub turn: Vec3,
    pub center: Vec3,
}

#[derive(Clone, Debug)]
pub enum Motion {
    /// In order of time. Every part of a key is linear between keys, the end keys hold outside
    /// their span, and two keys at one time are a jump. With no keys nothing moves.
    Keys(Vec<Keyframe>),
    Formulas(Box<MotionFormulas>),
}

/// The parts of a [`Keyframe`], as formulas of time.
#[derive(Clone, Debug)]
pub struct MotionFormulas {
    pub offset: [Formula; 3],
    pub center: [Formula; 3],
    /// The turn is this vector times the angle.
    pub axis: Vec3,
    pub angle: Formula,
}

/// Where a motion is at one time, and how fast that changes.
#[derive(Clone, Copy)]
pub struct Pose {
    key: Keyframe,
    rate: Keyframe,
}

impl Keyframe {
    const ZERO: Self = Self {
        time: 0.0,
        offset: Vec3::new(0.0, 0.0, 0.0),
        turn: Vec3::new(0.0, 0.0, 0.0),
        center: Vec3::new(0.0, 0.0, 0.0),
    };

    fn combine(&self, other: &Self, formula: impl Fn(Vec3, Vec3) -> Vec3) -> Self {
        Self {
            time: self.time,
            offset: formula(self.offset, other.offset),
            turn: formula(self.turn, other.turn),
            center: formula(self.center, other.center),
        }
    }
}

impl Default for Motion {
    fn default() -> Self {
        Self::Keys(Vec::new())
    }
}

impl Motion {
    pub fn is_still(&self) -> bool {
        matches!(self, Self::Keys(keys) if keys.is_empty())
    }

    /// Formulas have none.
    pub fn keys(&self) -> &[Keyframe] {
        if let Self::Keys(keys) = self { keys } else { &[] }
    }

    /// Those that change with time. Keys have none.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let parts = if let Self::Formulas(parts) = self { Some(parts) } else { None };
        let all = parts.into_iter().flat_map(|own| own.offset.iter().chain(&own.center).chain([&own.angle]));
        all.filter(|formula| !formula.is_constant())
    }

    fn keys_passed(&self, time: f64, side: Side) -> usize {
        side.keys_passed(self.keys(), |key| key.time, time)
    }

    pub fn next_key(&self, time: f64) -> Option<f64> {
        self.keys().get(self.keys_passed(time, Side::After)).map(|key| key.time)
    }

    /// Whether two different keys share a time after `start`, and no later than `end`.
    pub fn jumps_between(&self, start: f64, end: f64) -> bool {
        self.keys()[self.keys_passed(start, Side::After)..self.keys_passed(end, Side::After)]
            .windows(2)
            .any(|pair| pair[0].time == pair[1].time && pair[0] != pair[1])
    }

    /// A jump at `time` has already been made. Only the rate is that on the given `side`.
    pub fn pose(&self, time: f64, side: Side) -> Pose {
        let after = self.pose_on(time, Side::After);
        if side == Side::After { after } else { Pose { rate: self.pose_on(time, side).rate, ..after } }
    }

    /// Its place too is that on the given `side` of a jump.
    pub fn pose_on(&self, time: f64, side: Side) -> Pose {
        if let Self::Formulas(formulas) = self {
            let MotionFormulas { offset, center, axis, angle } = &**formulas;
            let [offset, center] =
                [offset, center].map(|parts| parts.each_ref().map(|part| side.evaluate(part, time)));
            let angle = side.evaluate(angle, time);
            let [key, rate] = [0, 1].map(|order| Keyframe {
                time,
                offset: offset.map(|part| part[order]).into(),
                turn: axis * angle[order],
                center: center.map(|part| part[order]).into(),
            });
            return Pose { key, rate };
        }
        let (keys, passed) = (self.keys(), self.keys_passed(time, side));
        match (keys[..passed].last(), keys.get(passed)) {
            (Some(before), Some(after)) => {
                let rate = after.combine(before, |end, start| (end - start) / (after.time - before.time));
                Pose { key: before.combine(&rate, |start, rate| start + rate * (time - before.time)), rate }
            }
            (before, after) => {
                Pose { key: *before.or(after).unwrap_or(&Keyframe::ZERO), rate: Keyframe::ZERO }
            }
        }
    }
}

impl Pose {
    /// The rest position, with the same centre.
    pub fn undone(&self) -> Self {
        Self { key: Keyframe { center: self.key.center, ..Keyframe::ZERO }, rate: Keyframe::ZERO }
    }

    /// Standing still, this `fraction` of the way to `end`.
    pub fn toward(&self, end: &Self, fraction: f64) -> Self {
        Self {
            key: self.key.combine(&end.key, |start, end| start * (1.0 - fraction) + end * fraction),
            rate: Keyframe::ZERO,
        }
    }

    pub fn is_moving(&self) -> bool {
        self.rate.offset != Vec3::zeros() || self.rate.turn != Vec3::zeros()
    }

    /// In radians, whole turns included.
    pub fn angle_to(&self, end: &Self) -> f64 {
        (end.key.turn - self.key.turn).norm()
    }

    pub fn placement(&self) -> Placement {
        let (offset, speed) = self.carry(Vec3::zeros());
        let axes = [0, 1, 2].map(|axis| self.turn(Vec3::ith(axis, 1.0)));
        let linear = Matrix3::identity() + Matrix3::from_columns(&axes.map(|axis| axis.0));
        let spin = Matrix3::from_columns(&axes.map(|axis| axis.1)) * linear.transpose();
        Placement { linear, offset, spin, drift: speed - spin * offset }
    }

    /// The change of a `vector` that turns with the motion, and the rate of that.
    pub fn turn(&self, vector: Vec3) -> (Vec3, Vec3) {
        let about_origin = Self {
            key: Keyframe { turn: self.key.turn, ..Keyframe::ZERO },
            rate: Keyframe { turn: self.rate.turn, ..Keyframe::ZERO },
        };
        about_origin.carry(vector)
    }

    /// The displacement and velocity of the point that rests at `point`.
    pub fn carry(&self, point: Vec3) -> (Vec3, Vec3) {
        let Self { key, rate } = self;
        let (turn, angle) = (key.turn, key.turn.norm());
        // sin θ / θ, (1 − cos θ) / θ² and (θ − sin θ) / θ³, by their series where these would cancel.
        let (a, b, c) = if angle < 1e-4 {
            (1.0 - angle * angle / 6.0, 0.5 - angle * angle / 24.0, 1.0 / 6.0)
        } else {
            (
                angle.sin() / angle,
                2.0 * ((0.5 * angle).sin() / angle).powi(2),
                (angle - angle.sin()) / angle.powi(3),
            )
        };
        let series =
            |x: Vec3, first: f64, second: f64| turn.cross(&x) * first + turn.cross(&turn.cross(&x)) * second;
        let arm = point - key.center;
        let swing = series(arm, a, b);
        let angular_velocity = rate.turn + series(rate.turn, b, c);
        (swing + key.offset, angular_velocity.cross(&(arm + swing)) - series(rate.center, a, b) + rate.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn velocity_is_the_derivative_of_displacement() {
        let mut random = Random::new(6);
        let mut vector = || Vec3::from_vec(random.vector(3));
        let motion = Motion::Keys(
            [0.0, 1.0]
                .map(|time| Keyframe { time, offset: vector(), turn: vector() * 9.0, center: vector() })
                .to_vec(),
        );
        let point = vector();
        let at = |time| motion.pose(time, Side::After).carry(point);
        for time in [0.1, 0.5, 0.9, 2.0] {
            assert!((at(time).1 - (at(time + 1e-6).0 - at(time - 1e-6).0) / 2e-6).norm() < 1e-7);
        }
    }

    #[test]
    fn end_keys_hold_and_equal_times_jump() {
        let key = |time, x| Keyframe { time, offset: Vec3::x() * x, ..Keyframe::ZERO };
        let motion = Motion::Keys(vec![key(1.0, 1.0), key(2.0, 3.0), key(2.0, 7.0)]);
        let offsets =
            [0.0, 1.5, 2.0, 9.0].map(|time| motion.pose(time, Side::Before).carry(Vec3::zeros()).0.x);
        assert_eq!(offsets, [1.0, 2.0, 7.0, 7.0]);
    }
}
