//! Uniform gravity.

use super::{Jacobian, Kinematics, Structure, Term};
use crate::math::{Vec3, dense};
use crate::sparse::BlockMatrix;

pub struct Gravity {
    pub acceleration: Vec3,
    /// The force on each unknown.
    pub weights: Vec<f64>,
}

impl Gravity {
    pub fn new(acceleration: Vec3, masses: &[f64]) -> Self {
        let weights = masses.iter().flat_map(|&mass| <[f64; 3]>::from(acceleration * mass)).collect();
        Self { acceleration, weights }
    }

    /// Zero in the rest shape.
    pub fn potential(&self, displacement: &[f64]) -> f64 {
        -dense::dot(&self.weights, displacement)
    }
}

impl Term for Gravity {
    fn name(&self) -> &str {
        "gravity"
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        dense::add_scaled(forces, 1.0, &self.weights);
        self.potential(at.displacement)
    }

    // A constant force has no Jacobian.
    fn add_jacobian(&self, _: Kinematics, _: Jacobian, _: Structure, _: &mut BlockMatrix) {}

    fn add_product(&self, _: Kinematics, _: Jacobian, _: &[f64], _: &mut [f64]) {}
}
