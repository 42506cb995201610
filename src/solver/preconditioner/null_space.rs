//! The rigid null space of the stiffness: the translations that no pin holds.
//!
//! Only mass resists them, and for a stiff body at a large step that is lost in the round-off of the
//! stiffness. But their answer is known: the centre of mass falls freely. So they are set exactly at the
//! start of a stage, and left out of every solve.

use super::free_rotation::FreeRotations;
use crate::model::Model;
use std::sync::Arc;

/// One axis of one connected part.
struct Translation {
    dofs: Vec<usize>,
    mass: f64,
}

pub struct RigidNullSpace {
    model: Arc<Model>,
    translations: Vec<Translation>,
    /// Whether the stage at hand lets them be set apart.
    is_active: bool,
    pub rotations: FreeRotations,
}

impl RigidNullSpace {
    pub fn new(model: &Arc<Model>) -> Self {
        let axes = model.components().iter().flat_map(|nodes| {
            [0, 1, 2]
                .map(|axis| model.nodes.points_among(nodes).map(|node| 3 * node + axis).collect::<Vec<_>>())
        });
        let unheld = axes.filter(|dofs| !dofs.is_empty() && dofs.iter().all(|&dof| model.free[dof] == 1.0));
        let translations = unheld
            .map(|dofs| Translation { mass: dofs.iter().map(|&dof| model.mass.row_sums()[dof]).sum(), dofs });
        Self {
            model: model.clone(),
            translations: translations.collect(),
            is_active: false,
            rotations: FreeRotations::new(model),
        }
    }

    /// Drag, pressure and a constraint make the fall depend on the motion. An equilibrium has no fall, unless a constraint can hold it.
    pub fn begin_stage(&mut self, is_static: bool) {
        self.is_active = (is_static && self.model.constraint_with_forces().is_none())
            || (self.model.terms.iter().all(|term| term.info().is_internal)
                && !self.model.loads.has_followers());
        self.rotations.clear();
    }

    /// Sets apart the rotations too that a stage with this `inertia` and these `loads` could not resolve.
    pub fn select_rotations(&mut self, inertia: f64, loads: &[f64]) {
        if inertia > 0.0 && !self.active().is_empty() {
            self.rotations.select(inertia, loads);
        }
    }

    fn active(&self) -> &[Translation] {
        if self.is_active { &self.translations } else { &[] }
    }

    pub fn is_empty(&self) -> bool {
        self.translations.is_empty()
    }

    /// Takes from `motion` the rigid motions that are set apart.
    pub fn remove_from(&self, motion: &mut [f64]) {
        self.set_free_fall(motion, |_| 0.0);
        self.rotations.remove_from(motion);
    }

    /// Translates `motion` so that Σ m `motion` is Σ `moment` over the DOFs of each part.
    pub fn set_free_fall(&self, motion: &mut [f64], moment: impl Fn(usize) -> f64) {
        for Translation { dofs, mass } in self.active() {
            let excess: f64 =
                dofs.iter().map(|&dof| self.model.mass.row_sums()[dof] * motion[dof] - moment(dof)).sum();
            dofs.iter().for_each(|&dof| motion[dof] -= excess / mass);
        }
    }

    /// Takes the net force off each part, in proportion to mass.
    pub fn balance(&self, forces: &mut [f64]) {
        for Translation { dofs, mass } in self.active() {
            let acceleration = dofs.iter().map(|&dof| forces[dof]).sum::<f64>() / mass;
            dofs.iter().for_each(|&dof| forces[dof] -= acceleration * self.model.mass.row_sums()[dof]);
        }
        self.rotations.balance(forces);
    }
}
