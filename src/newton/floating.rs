//! The translations that no pin holds.
//!
//! Only mass resists them, and for a stiff body at a large step that is lost in the round-off of the
//! stiffness. But their answer is known: the centre of mass falls freely. So they are set exactly at the
//! start of a stage, and left out of every solve.

use crate::model::Model;
use std::sync::Arc;

/// One axis of one connected part.
struct Translation {
    unknowns: Vec<usize>,
    mass: f64,
}

pub struct Floating {
    model: Arc<Model>,
    translations: Vec<Translation>,
    /// Whether the stage at hand lets them be set apart.
    is_active: bool,
}

impl Floating {
    pub fn new(model: &Arc<Model>) -> Self {
        let axes = model.components().iter().flat_map(|nodes| {
            (0..3).map(|axis| nodes.iter().map(|&node| 3 * node as usize + axis).collect::<Vec<_>>())
        });
        let unheld = axes.filter(|unknowns| unknowns.iter().all(|&unknown| model.free[unknown] == 1.0));
        let translations = unheld.map(|unknowns| Translation {
            mass: unknowns.iter().map(|&unknown| model.mass[unknown]).sum(),
            unknowns,
        });
        Self { model: model.clone(), translations: translations.collect(), is_active: false }
    }

    /// Drag, pressure and contact make the fall depend on the motion. An equilibrium has no fall, unless contact can hold it.
    pub fn begin_stage(&mut self, is_static: bool) {
        self.is_active = (is_static && self.model.forceful_contact().is_none())
            || (self.model.terms.iter().all(|term| term.is_internal()) && !self.model.has_followers());
    }

    fn active(&self) -> &[Translation] {
        if self.is_active { &self.translations } else { &[] }
    }

    pub fn is_empty(&self) -> bool {
        self.translations.is_empty()
    }

    /// Translates `motion` so that no centre of mass moves.
    pub fn hold(&self, motion: &mut [f64]) {
        self.set_fall(motion, |_| 0.0);
    }

    /// Translates `motion` so that Σ m `motion` is Σ `moment` over the unknowns of each part.
    pub fn set_fall(&self, motion: &mut [f64], moment: impl Fn(usize) -> f64) {
        for Translation { unknowns, mass } in self.active() {
            let excess: f64 = unknowns
                .iter()
                .map(|&unknown| self.model.mass[unknown] * motion[unknown] - moment(unknown))
                .sum();
            unknowns.iter().for_each(|&unknown| motion[unknown] -= excess / mass);
        }
    }

    /// Takes the net force off each part, in proportion to mass.
    pub fn balance(&self, forces: &mut [f64]) {
        for Translation { unknowns, mass } in self.active() {
            let acceleration = unknowns.iter().map(|&unknown| forces[unknown]).sum::<f64>() / mass;
            unknowns.iter().for_each(|&unknown| forces[unknown] -= acceleration * self.model.mass[unknown]);
        }
    }
}
