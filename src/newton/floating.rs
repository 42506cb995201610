//! The translations that no pin holds.
//!
//! Only mass resists them, and for a stiff body at a large step that is lost in the round-off of the
//! stiffness. But their answer is known: the centre of mass falls freely. So they are set exactly at the
//! start of a stage, and left out of every solve.

use crate::model::Model;
use std::iter::StepBy;
use std::ops::Range;

/// One axis of one connected part.
struct Translation {
    unknowns: StepBy<Range<usize>>,
    mass: f64,
}

pub struct Floating<'m> {
    model: &'m Model,
    translations: Vec<Translation>,
}

impl<'m> Floating<'m> {
    pub fn new(model: &'m Model) -> Self {
        let parts = if model.terms.iter().all(|term| term.is_internal()) && !model.has_followers() {
            model.graph().uncoupled_runs()
        } else {
            Vec::new()
        };
        let axes = parts
            .into_iter()
            .flat_map(|nodes| (0..3).map(move |axis| (3 * nodes.start + axis..3 * nodes.end).step_by(3)));
        let unheld = axes.filter(|unknowns| unknowns.clone().all(|unknown| model.free[unknown] == 1.0));
        let translations = unheld.map(|unknowns| Translation {
            mass: unknowns.clone().map(|unknown| model.mass[unknown]).sum(),
            unknowns,
        });
        Self { model, translations: translations.collect() }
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
        for Translation { unknowns, mass } in &self.translations {
            let excess: f64 = unknowns
                .clone()
                .map(|unknown| self.model.mass[unknown] * motion[unknown] - moment(unknown))
                .sum();
            unknowns.clone().for_each(|unknown| motion[unknown] -= excess / mass);
        }
    }

    /// Takes the net force off each part, in proportion to mass.
    pub fn balance(&self, forces: &mut [f64]) {
        for Translation { unknowns, mass } in &self.translations {
            let acceleration = unknowns.clone().map(|unknown| forces[unknown]).sum::<f64>() / mass;
            unknowns.clone().for_each(|unknown| forces[unknown] -= acceleration * self.model.mass[unknown]);
        }
    }
}
