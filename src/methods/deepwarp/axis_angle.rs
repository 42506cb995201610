//! The rotation whose axis times angle is a given vector.

use crate::math::Vec3;

pub struct AxisAngle {
    spin: Vec3,
    /// sin θ / θ, (1 − cos θ) / θ² and (θ − sin θ) / θ³.
    factors: [f64; 3],
}

impl AxisAngle {
    #[inline(always)]
    pub fn new(spin: Vec3) -> Self {
        let square = spin.norm_squared();
        if square > 4.0 {
            let (sine, cosine) = square.sqrt().sin_cos();
            return Self {
                spin,
                factors: [
                    sine / square.sqrt(),
                    (1.0 - cosine) / square,
                    (1.0 - sine / square.sqrt()) / square,
                ],
            };
        }
        // Σ (−θ²)ᵏ / (2k + first)!, which has no cancellation at small angles.
        let series = |first: u32| {
            (1..9).rev().fold(1.0, |sum, k| {
                1.0 - sum * (square * f64::from((2 * k + first) * (2 * k + first - 1)).recip())
            })
        };
        let (second, third) = (series(2) * 0.5, series(3) * (1.0 / 6.0));
        Self { spin, factors: [1.0 - square * third, second, third] }
    }

    #[inline(always)]
    pub fn apply(&self, vector: Vec3) -> Vec3 {
        let across = self.spin.cross(&vector);
        vector + across * self.factors[0] + self.spin.cross(&across) * self.factors[1]
    }

    /// Modal warping (Choi and Ko 2005): each part of a linear `displacement` is turned as far as the turn had got by then.
    #[inline(always)]
    pub fn warp(&self, displacement: Vec3) -> Vec3 {
        let across = self.spin.cross(&displacement);
        displacement + across * self.factors[1] + self.spin.cross(&across) * self.factors[2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn it_is_the_exponential_and_warps_a_rigid_turn_exactly(spin in prop::array::uniform3(-1.0..1.0), decades in -9.0..0.6) {
            let (spin, arm) = (Vec3::from(spin) * 10_f64.powf(decades), Vec3::new(1.0, -2.0, 0.5));
            let (turn, turned) = (AxisAngle::new(spin), nalgebra::Rotation3::new(spin) * arm);
            prop_assert!((turn.apply(arm) - turned).norm() < 1e-11 && (arm + turn.warp(spin.cross(&arm)) - turned).norm() < 1e-11);
        }
    }
}
