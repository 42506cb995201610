//! Taking back the energy that contact has made in an explicit step.
//!
//! A step that does not resolve an impact lets a node go in too far. A penalty spring then stores more than the node had, and
//! a projection strains the elements for nothing. The ledger shows how much, and that much is taken out where it was made, by
//! forces that keep the momentum. Past the scheme's stable step nothing is taken, so its own growth still shows.

use super::Simulation;
use crate::contact::{Contact, ContactSet, stopping_impulses, touching_nodes};
use crate::math::dense;
use crate::model::{Constraint, FastestMode};
use crate::solver::Impulses;

/// A gain below this fraction of the energy supplied is left alone, as the ripple of a step that resolves the motion.
const RIPPLE: f64 = 1e-3;

const MOST_RETREATS: usize = 8;

/// The least α > 0 at which `slope` α + ½ `curvature` α² is −`excess`, or else that at which it is lowest. `None` unless it falls.
fn reach(slope: f64, curvature: f64, excess: f64) -> Option<f64> {
    (slope < 0.0 && curvature > 0.0)
        .then(|| (-slope - (slope * slope - 2.0 * curvature * excess).max(0.0).sqrt()) / curvature)
}

impl Simulation {
    /// Call it once a step of `dt` has been accepted, when `next` holds the state before it.
    pub(super) fn shed_excess(&mut self, dt: f64) {
        let touches =
            [&self.state, &self.next].into_iter().any(|state| !ContactSet::of(state).pairs.is_empty());
        if !touches || self.excess().is_none() || !self.is_stable_at(dt) {
            return;
        }
        let model = self.system.model.clone();
        let Some(contact) = Contact::of(&model) else { return };
        self.brake(&stopping_impulses(contact, &model, [&self.next, &self.state], None), dt);
        if !contact.has_forces() {
            let impulses = self.impulses_of_strain(contact);
            self.brake(&impulses, dt);
        } else if self.lag(dt) == 0.0 {
            (0..MOST_RETREATS).map_while(|_| self.retreat()).for_each(drop);
        }
    }

    /// In J. The ledger only estimates what impulses dissipate, so where there are any, no loss is set against a gain.
    fn excess(&self) -> Option<f64> {
        let is_exact =
            Contact::of(self.model()).is_some_and(|contact| contact.has_forces() && !contact.has_friction());
        let estimated = if is_exact { 0.0 } else { self.ledger.energies.dissipated };
        Some(self.ledger.numerical_change() - estimated - RIPPLE * self.ledger.budget.supplied)
            .filter(|&excess| excess > 0.0)
    }

    /// In s: how far the velocities are behind the positions. Symplectic Euler's are half a step behind, so its energy
    /// ripples about a constant E + ½ h v · f.
    fn lag(&self, dt: f64) -> f64 {
        if self.method.order() == 1 { 0.5 * dt } else { 0.0 }
    }

    fn is_stable_at(&self, dt: f64) -> bool {
        let limit = self.method.stable_up_to();
        limit > 0.0 && {
            let FastestMode { omega, damping_ratio } = self.scene().fastest_mode();
            omega * dt <= limit * (damping_ratio.hypot(1.0) - damping_ratio)
        }
    }

    /// The elastic forces of each piece that touches, with the sign that slows it, and the pairs' reactions to them.
    /// A projection leaves its pairs no speed to take, and this is the impulse that the step missed while it let their nodes sink in.
    fn impulses_of_strain(&mut self, contact: &Contact) -> Impulses {
        let is_touching = touching_nodes(contact, &self.state);
        let (model, forces) = self.system.evaluated(&self.state);
        let mut on_nodes = vec![0.0; model.dofs()];
        for nodes in
            model.components().iter().filter(|nodes| nodes.iter().any(|&node| is_touching[node as usize]))
        {
            let dofs = || nodes.iter().flat_map(|&node| 3 * node as usize..3 * node as usize + 3);
            let power: f64 = dofs().map(|dof| forces.elastic[dof] * self.state.velocity[dof]).sum();
            dofs().for_each(|dof| on_nodes[dof] = -power.signum() * forces.elastic[dof]);
        }
        let mut change = on_nodes.clone();
        model.mass.solve(&model.inverse_mass, &mut change);
        let mut impulses = stopping_impulses(contact, model, [&self.state; 2], Some(&change));
        dense::add_scaled(&mut impulses.on_nodes, 1.0, &on_nodes);
        impulses
    }

    /// Applies that multiple of the `impulses` which takes the excess away, or as much of it as they can.
    fn brake(&mut self, impulses: &Impulses, dt: f64) {
        let (Some(excess), lag) = (self.excess(), self.lag(dt)) else { return };
        let (model, forces) = self.system.evaluated(&self.state);
        let mut change = impulses.on_nodes.clone();
        model.mass.solve(&model.inverse_mass, &mut change);
        let ripple: f64 =
            self.state.velocity.iter().enumerate().map(|(dof, speed)| speed * forces.total(dof)).sum();
        let excess = (excess + lag * ripple.min(0.0)).max(0.0);
        let power: f64 = change.iter().enumerate().map(|(dof, change)| change * forces.total(dof)).sum();
        let slope =
            dense::dot(&impulses.on_nodes, &self.state.velocity) - impulses.work + lag * power.max(0.0);
        if let Some(scale) = reach(slope, dense::dot(&impulses.on_nodes, &change), excess) {
            dense::add_scaled(&mut self.state.velocity, scale, &change);
            self.ledger.amend_velocities(model, &self.state, impulses, scale, dt);
        }
    }

    /// Moves nodes back out along their springs, where those store more than there is speed to take. ω_max bounds the
    /// stiffness, so it never goes too far. `None` if there is nothing to gain.
    fn retreat(&mut self) -> Option<()> {
        let (excess, omega) = (self.excess()?, self.scene().fastest_mode().omega);
        let (model, forces) = self.system.evaluated(&self.state);
        let (mut shift, stored) = (forces.constraint.clone(), forces.elastic_energy);
        model.mass.solve(&model.inverse_mass, &mut shift);
        let slope = -dense::dot(&forces.elastic, &shift) - dense::dot(&forces.applied, &shift);
        let scale = reach(slope, omega * omega * dense::dot(&forces.constraint, &shift), excess)?;
        dense::add_scaled(&mut self.state.displacement, scale, &shift);
        let (model, forces) = self.system.evaluated(&self.state);
        self.ledger.amend_displacements(model, &self.state, forces, forces.elastic_energy - stored);
        Some(())
    }
}
