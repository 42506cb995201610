//! The forces at one state.

use super::{Kinematics, Model, Term};
use crate::math::dense;

/// In N, on every DOF, pinned or not.
#[derive(Clone, Default)]
pub struct Forces {
    /// From the terms that store energy.
    pub elastic: Vec<f64>,
    pub viscous: Vec<f64>,
    /// From gravity and the other loads.
    pub applied: Vec<f64>,
    pub elastic_energy: f64,
    /// The constraint's part of `elastic` and of its energy. The first is empty where it has no forces.
    pub constraint: Vec<f64>,
    pub constraint_energy: f64,
    /// What `applied` was evaluated for.
    load_factors: Option<Vec<f64>>,
    of_bodies: BodyForces,
}

/// The forces before the constraint's were added, where it has any.
#[derive(Clone, Default)]
struct BodyForces {
    elastic: Vec<f64>,
    viscous: Vec<f64>,
    energy: f64,
}

impl Forces {
    pub fn new(dofs: usize) -> Self {
        Self {
            elastic: vec![0.0; dofs],
            viscous: vec![0.0; dofs],
            applied: vec![0.0; dofs],
            ..Self::default()
        }
    }

    pub fn copy_from(&mut self, other: &Self) {
        dense::copy(&mut self.elastic, &other.elastic);
        dense::copy(&mut self.viscous, &other.viscous);
        dense::copy(&mut self.applied, &other.applied);
        self.constraint.clone_from(&other.constraint);
        self.elastic_energy = other.elastic_energy;
        self.constraint_energy = other.constraint_energy;
        self.load_factors.clone_from(&other.load_factors);
    }

    pub fn total(&self, dof: usize) -> f64 {
        self.elastic[dof] + self.viscous[dof] + self.applied[dof]
    }

    pub fn evaluate(&mut self, model: &Model, at: Kinematics) {
        self.evaluate_some(model, at, &|_| true);
    }

    /// Only those of the loads.
    pub fn evaluate_loads(&mut self, model: &Model, at: Kinematics) {
        self.evaluate_some(model, at, &|_| false);
    }

    /// With all the loads, but only the terms that are `wanted`.
    pub fn evaluate_some(&mut self, model: &Model, at: Kinematics, wanted: &dyn Fn(&dyn Term) -> bool) {
        dense::clear(&mut self.elastic);
        self.elastic_energy = 0.0;
        if model.is_dissipative {
            self.viscous.fill(0.0);
        }
        let terms = model.terms.iter().map(|term| &**term).filter(|term| wanted(*term));
        let is_constraint = |term: &&dyn Term| term.info().is_constraint;
        terms.clone().filter(|term| !is_constraint(term)).for_each(|term| self.add(term, at));
        if model.constraint_with_forces().is_some() {
            self.of_bodies.elastic.clone_from(&self.elastic);
            self.of_bodies.viscous.clone_from(&self.viscous);
            self.of_bodies.energy = self.elastic_energy;
            terms.filter(is_constraint).for_each(|term| self.add(term, at));
        }
        if model.loads.has_followers() {
            self.load_factors = None;
        }
        self.follow_ramps(model, at);
    }

    /// After [`Self::evaluate`], where only the active set has changed since.
    pub fn reevaluate_constraint(&mut self, model: &Model, at: Kinematics) {
        self.elastic.copy_from_slice(&self.of_bodies.elastic);
        self.viscous.copy_from_slice(&self.of_bodies.viscous);
        self.elastic_energy = self.of_bodies.energy;
        for term in model.terms.iter().filter(|term| term.info().is_constraint) {
            self.add(&**term, at);
        }
    }

    fn add(&mut self, term: &dyn Term, at: Kinematics) {
        let info = term.info();
        if info.is_dissipative() {
            term.add_forces(at, &mut self.viscous);
        } else if info.is_constraint {
            self.constraint.clear();
            self.constraint.resize(self.elastic.len(), 0.0);
            self.constraint_energy = term.add_forces(at, &mut self.constraint);
            self.elastic_energy += self.constraint_energy;
            dense::add_scaled(&mut self.elastic, 1.0, &self.constraint);
        } else {
            self.elastic_energy += term.add_forces(at, &mut self.elastic);
        }
    }

    /// Brings `applied` up to date where only the load factors have changed.
    pub fn follow_ramps(&mut self, model: &Model, at: Kinematics) {
        if self.load_factors.as_deref() != Some(at.load_factors) || model.loads.change_in_place() {
            self.applied.fill(0.0);
            for term in model.loads.terms() {
                term.add_forces(at, &mut self.applied);
            }
            at.load_factors.clone_into(self.load_factors.get_or_insert_default());
        }
    }
}
