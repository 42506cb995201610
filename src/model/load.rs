//! Forces from outside, each with a factor that changes with time.

use super::{
    Differentiable, ExternalForce, Jacobian, Kinematics, Ramp, Side, Structure, Term, TermInfo, TermKind,
};
use crate::linalg::BlockMatrix;
use crate::math::{Vec3, dense};
use std::sync::Arc;

#[derive(Clone)]
pub struct Load {
    /// It scales its forces by its own entry of [`Kinematics::load_factors`].
    pub term: Arc<dyn Term>,
    pub ramp: Ramp,
}

/// A model's loads. The first is gravity.
#[derive(Clone)]
pub struct Loads {
    gravity: Arc<DeadLoad>,
    all: Vec<Load>,
}

impl Loads {
    /// Gravity alone, on nodes with these `weights`.
    pub fn gravity(weights: &[Vec3], ramp: Ramp) -> Self {
        let gravity = Arc::new(DeadLoad::new("gravity".to_owned(), 0, weights));
        Self { all: vec![Load { term: gravity.clone(), ramp }], gravity }
    }

    /// The term of `load` must have been made with [`Self::count`] as its index.
    pub fn push(&mut self, load: Load) {
        self.all.push(load);
    }

    pub(super) fn with(&self, term: Arc<dyn Term>) -> Self {
        let mut loads = self.clone();
        loads.push(Load { term, ramp: Ramp::Constant });
        loads
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn terms(&self) -> impl Iterator<Item = &Arc<dyn Term>> {
        self.all.iter().map(|load| &load.term)
    }

    pub fn ramps(&self) -> impl Iterator<Item = &Ramp> {
        self.all.iter().map(|load| &load.ramp)
    }

    /// The ramps, without that of a gravity of zero.
    pub fn acting_ramps(&self) -> impl Iterator<Item = &Ramp> {
        self.ramps().skip(usize::from(self.gravity.forces.is_empty()))
    }

    pub fn factors(&self, time: f64, side: Side) -> impl Iterator<Item = f64> {
        self.ramps().map(move |ramp| ramp.factor(time, side))
    }

    /// Whether any load depends on the motion.
    pub fn has_followers(&self) -> bool {
        self.terms().any(|term| term.info().kind != TermKind::Dead)
    }

    /// Whether a load can have changed though its factor and the motion have not.
    pub fn change_in_place(&self) -> bool {
        self.terms().any(|term| term.downcast::<ExternalForce>().is_some())
    }

    /// Whether gravity is the only load, and is constant.
    pub fn is_steady_gravity(&self) -> bool {
        matches!(self.all[..], [Load { ramp: Ramp::Constant, .. }])
    }

    /// The potential of all the loads that do not depend on the motion, in J.
    pub fn dead_potential(&self, at: Kinematics) -> f64 {
        let potential = |term: &Arc<dyn Term>| match term.downcast::<DeadLoad>() {
            Some(load) => Some(load.potential(at)),
            None => Some(term.downcast::<ExternalForce>()?.potential(at)),
        };
        self.terms().filter_map(potential).sum()
    }

    /// In J, zero in the rest shape.
    pub fn gravitational_potential(&self, at: Kinematics) -> f64 {
        self.gravity.potential(at)
    }
}

/// Forces that do not depend on the motion.
pub struct DeadLoad {
    name: String,
    /// The load's place among the model's loads.
    index: usize,
    /// The forces on a run of DOFs, which starts at `first`.
    first: usize,
    forces: Vec<f64>,
    /// The DOFs of the whole model.
    dofs: usize,
}

impl DeadLoad {
    /// `forces` holds one for each node.
    pub fn new(name: String, index: usize, forces: &[Vec3]) -> Self {
        let is_loaded = |force: &Vec3| *force != Vec3::zeros();
        let first = forces.iter().position(is_loaded).unwrap_or(0);
        let end = forces.iter().rposition(is_loaded).map_or(0, |last| last + 1);
        let run = forces[first..end].iter().flatten().copied().collect();
        Self { name, index, first: 3 * first, forces: run, dofs: 3 * forces.len() }
    }

    fn potential(&self, at: Kinematics) -> f64 {
        -at.load_factor(self.index) * dense::dot(&self.forces, &at.displacement[self.first..])
    }
}

impl Term for DeadLoad {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external(&self.name, TermKind::Dead)
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let run = self.first..self.first + self.forces.len();
        dense::add_scaled(&mut forces[run], at.load_factor(self.index), &self.forces);
        self.potential(at)
    }

    // A constant force has no Jacobian.
    fn add_matrix(&self, _: Kinematics, _: Jacobian, _: Structure, _: &mut BlockMatrix) {}

    fn add_product(&self, _: Kinematics, _: Jacobian, _: &[f64], _: &mut [f64]) {}

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for DeadLoad {
    fn constants(&self) -> Vec<f64> {
        let mut forces = vec![0.0; self.dofs];
        forces[self.first..][..self.forces.len()].copy_from_slice(&self.forces);
        forces
    }

    fn with_constants(&self, constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        let (first, forces) = dense::run_of(constants);
        Some(Arc::new(Self { name: String::new(), first, forces, ..*self }))
    }
}
