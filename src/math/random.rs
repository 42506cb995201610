//! Seeded random numbers. SplitMix64 is written out so that a seed means the same in every release.

use super::{Mat3, Vec3};

pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Uniform in [−1, 1).
    pub fn signed(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    /// Uniform in 0..`count`.
    pub fn below(&mut self, count: usize) -> usize {
        ((0.5 * (self.signed() + 1.0) * count as f64) as usize).min(count - 1)
    }

    /// Uniform on the unit sphere.
    pub fn direction(&mut self) -> Vec3 {
        let in_cube = std::iter::repeat_with(|| Vec3::from_vec(self.vector(3)));
        in_cube
            .filter(|vector| vector.norm() <= 1.0)
            .find_map(|vector| vector.try_normalize(1e-3))
            .expect("it never ends")
    }

    pub fn vector(&mut self, length: usize) -> Vec<f64> {
        (0..length).map(|_| self.signed()).collect()
    }

    pub fn rotation(&mut self) -> Mat3<f64> {
        let rotation = nalgebra::Rotation3::new(Vec3::from_vec(self.vector(3)) * 1.8);
        Mat3::from_fn(|i, j| rotation[(i, j)])
    }
}
