//! Forces from outside, each with a factor that changes with time.

use super::{Jacobian, Kinematics, Ramp, Structure, Term};
use crate::math::{Vec3, dense};
use crate::sparse::BlockMatrix;
use std::sync::Arc;

/// A model's first load is gravity.
pub const GRAVITY: usize = 0;

#[derive(Clone)]
pub struct Load {
    /// It scales its forces by its own entry of [`Kinematics::load_factors`].
    pub term: Arc<dyn Term>,
    pub ramp: Ramp,
}

/// Forces that do not depend on the motion.
pub struct DeadLoad {
    name: String,
    /// Its place among the model's loads.
    index: usize,
    /// The forces on a run of unknowns, which starts at `first`.
    first: usize,
    forces: Vec<f64>,
    /// Of the whole model.
    unknowns: usize,
}

impl DeadLoad {
    /// `forces` holds one for each node.
    pub fn new(name: String, index: usize, forces: &[Vec3]) -> Self {
        let is_loaded = |force: &Vec3| *force != Vec3::zeros();
        let first = forces.iter().position(is_loaded).unwrap_or(0);
        let end = forces.iter().rposition(is_loaded).map_or(0, |last| last + 1);
        let run = forces[first..end].iter().flatten().copied().collect();
        Self { name, index, first: 3 * first, forces: run, unknowns: 3 * forces.len() }
    }
}

impl Load {
    pub fn gravity(acceleration: Vec3, masses: &[f64], ramp: Ramp) -> Self {
        let weights: Vec<Vec3> = masses.iter().map(|&mass| acceleration * mass).collect();
        Self { term: Arc::new(DeadLoad::new("gravity".to_owned(), GRAVITY, &weights)), ramp }
    }
}

impl Term for DeadLoad {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_dead(&self) -> bool {
        true
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let run = self.first..self.first + self.forces.len();
        dense::add_scaled(&mut forces[run], at.load_factor(self.index), &self.forces);
        self.potential(at)
    }

    fn potential(&self, at: Kinematics) -> f64 {
        -at.load_factor(self.index) * dense::dot(&self.forces, &at.displacement[self.first..])
    }

    fn constants(&self) -> Vec<f64> {
        [&vec![0.0; self.first][..], &self.forces, &vec![0.0; self.unknowns - self.first - self.forces.len()]]
            .concat()
    }

    fn with_constants(&self, constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        let (first, forces) = dense::run_of(constants);
        Some(Arc::new(Self { name: String::new(), first, forces, ..*self }))
    }

    // A constant force has no Jacobian.
    fn add_jacobian(&self, _: Kinematics, _: Jacobian, _: Structure, _: &mut BlockMatrix) {}

    fn add_product(&self, _: Kinematics, _: Jacobian, _: &[f64], _: &mut [f64]) {}
}
