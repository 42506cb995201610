//! The forces at one state.

use super::{Kinematics, Model, Term};
use crate::math::dense;
use serde::{Deserialize, Serialize};

/// On every unknown, pinned or not.
#[derive(Clone, Deserialize, Serialize)]
pub struct Forces {
    /// From the terms that store energy.
    pub elastic: Vec<f64>,
    pub viscous: Vec<f64>,
    /// From gravity and the other loads.
    pub applied: Vec<f64>,
    pub elastic_energy: f64,
    /// The parts of `elastic` and its energy that are from contact. The first is empty in a model without any.
    pub contact: Vec<f64>,
    pub contact_energy: f64,
    /// What `applied` was evaluated for.
    load_factors: Option<Vec<f64>>,
}

impl Forces {
    pub fn new(unknowns: usize) -> Self {
        let zeros = || vec![0.0; unknowns];
        Self {
            elastic: zeros(),
            viscous: zeros(),
            applied: zeros(),
            elastic_energy: 0.0,
            contact: Vec::new(),
            contact_energy: 0.0,
            load_factors: None,
        }
    }

    pub fn copy_from(&mut self, other: &Self) {
        dense::copy(&mut self.elastic, &other.elastic);
        dense::copy(&mut self.viscous, &other.viscous);
        dense::copy(&mut self.applied, &other.applied);
        self.contact.clone_from(&other.contact);
        (self.elastic_energy, self.contact_energy) = (other.elastic_energy, other.contact_energy);
        self.load_factors.clone_from(&other.load_factors);
    }

    pub fn total(&self, unknown: usize) -> f64 {
        self.elastic[unknown] + self.viscous[unknown] + self.applied[unknown]
    }

    pub fn evaluate(&mut self, model: &Model, at: Kinematics) {
        self.evaluate_some(model, at, |_| true);
    }

    /// With all the loads, but only the terms that are `wanted`.
    pub fn evaluate_some(&mut self, model: &Model, at: Kinematics, wanted: impl Fn(&dyn Term) -> bool) {
        dense::clear(&mut self.elastic);
        self.elastic_energy = 0.0;
        if model.is_viscous() {
            self.viscous.fill(0.0);
        }
        for term in model.terms.iter().filter(|term| wanted(&***term)) {
            if term.is_dissipative() {
                term.add_forces(at, &mut self.viscous);
            } else if term.is_contact() {
                self.contact.clear();
                self.contact.resize(self.elastic.len(), 0.0);
                self.contact_energy = term.add_forces(at, &mut self.contact);
                self.elastic_energy += self.contact_energy;
                dense::add_scaled(&mut self.elastic, 1.0, &self.contact);
            } else {
                self.elastic_energy += term.add_forces(at, &mut self.elastic);
            }
        }
        if model.has_followers() {
            self.load_factors = None;
        }
        self.follow_ramps(model, at);
    }

    /// Brings `applied` up to date where only the load factors have changed.
    pub fn follow_ramps(&mut self, model: &Model, at: Kinematics) {
        if self.load_factors.as_deref() != Some(at.load_factors) {
            self.applied.fill(0.0);
            for load in &model.loads {
                load.term.add_forces(at, &mut self.applied);
            }
            at.load_factors.clone_into(self.load_factors.get_or_insert_default());
        }
    }
}
