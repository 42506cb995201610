//! The pose and the velocity of a rigid body.

use crate::math::Vec3;
use nalgebra::Matrix3;

/// A point that rests at x is at `linear` x + `offset`. Its velocity at the place y is `spin` y + `drift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub linear: Matrix3<f64>,
    pub offset: Vec3,
    pub spin: Matrix3<f64>,
    pub drift: Vec3,
}

impl Placement {
    pub fn carry(&self, rest: Vec3) -> Vec3 {
        self.linear * rest + self.offset
    }

    pub fn velocity_at(&self, place: Vec3) -> Vec3 {
        self.spin * place + self.drift
    }

    /// Each point moves this `fraction` of its straight way to `end`, whose velocity it takes.
    pub fn toward(&self, end: &Self, fraction: f64) -> Self {
        if fraction == 1.0 {
            return *end;
        }
        let linear = self.linear + (end.linear - self.linear) * fraction;
        Self { linear, offset: self.offset.lerp(&end.offset, fraction), ..*end }
    }

    /// With the mean velocity of a move from `earlier` that took `duration`.
    pub fn reached_from(&self, earlier: &Self, duration: f64) -> Self {
        let turn = (self.linear - earlier.linear) * self.linear.try_inverse().unwrap_or_default();
        Self {
            spin: turn / duration,
            drift: (self.offset - earlier.offset - turn * self.offset) / duration,
            ..*self
        }
    }

    pub fn is_at(&self, other: &Self) -> bool {
        (self.linear, self.offset) == (other.linear, other.offset)
    }
}
