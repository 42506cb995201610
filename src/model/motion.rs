//! Keyed rigid motion.

use crate::math::Vec3;

/// A turn about `center`, then an `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub time: f64,
    pub offset: Vec3,
    /// The axis times the angle in radians, which may be many turns.
    pub turn: Vec3,
    pub center: Vec3,
}

/// Keys in order of time. Every part of a key is linear between keys, the end keys hold outside
/// their span, and two keys at one time are a jump. With no keys nothing moves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Motion(pub Vec<Key>);

/// Where a motion is at one time, and how fast that changes.
pub struct Pose {
    key: Key,
    rate: Key,
}

impl Key {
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

impl Motion {
    pub fn is_still(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether two keys share a time after `start`, and no later than `end`.
    pub fn jumps_between(&self, start: f64, end: f64) -> bool {
        self.0[self.keys_passed(start).saturating_sub(1)..self.keys_passed(end)]
            .windows(2)
            .any(|pair| pair[0].time == pair[1].time)
    }

    fn keys_passed(&self, time: f64) -> usize {
        // A step's time is a rounded product, and must not fall just short of the key that it means.
        self.0.partition_point(|key| key.time <= time + 4.0 * f64::EPSILON * time.abs())
    }

    /// At the time of a key, the pose and the rate are those just after it.
    pub fn pose(&self, time: f64) -> Pose {
        let passed = self.keys_passed(time);
        match (self.0[..passed].last(), self.0.get(passed)) {
            (Some(before), Some(after)) => {
                let rate = after.combine(before, |after, before| {
                    (after - before) / (self.0[passed].time - self.0[passed - 1].time)
                });
                Pose { key: before.combine(&rate, |start, rate| start + rate * (time - before.time)), rate }
            }
            (before, after) => Pose { key: *before.or(after).unwrap_or(&Key::ZERO), rate: Key::ZERO },
        }
    }
}

impl Pose {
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
        let motion = Motion(
            [0.0, 1.0]
                .map(|time| Key { time, offset: vector(), turn: vector() * 9.0, center: vector() })
                .to_vec(),
        );
        let point = vector();
        let at = |time| motion.pose(time).carry(point);
        for time in [0.1, 0.5, 0.9, 2.0] {
            assert!((at(time).1 - (at(time + 1e-6).0 - at(time - 1e-6).0) / 2e-6).norm() < 1e-7);
        }
    }

    #[test]
    fn end_keys_hold_and_equal_times_jump() {
        let key = |time, x| Key { time, offset: Vec3::x() * x, ..Key::ZERO };
        let motion = Motion(vec![key(1.0, 1.0), key(2.0, 3.0), key(2.0, 7.0)]);
        let offsets = [0.0, 1.5, 2.0, 9.0].map(|time| motion.pose(time).carry(Vec3::zeros()).0.x);
        assert_eq!(offsets, [1.0, 2.0, 7.0, 7.0]);
    }
}
