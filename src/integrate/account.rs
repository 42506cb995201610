//! The energy that changes hands in a step: forces times the distances over which they act.
//!
//! A Runge-Kutta method enters each stage with its weight, which integrates work to the method's own order.

use crate::math::dense;
use crate::model::{Forces, Model};
use crate::solver::Impulses;

#[derive(Clone, Copy, Default)]
pub struct Transfer {
    /// Done by the pins, against the forces on their nodes, and by the constraint's boundaries.
    pub pins: f64,
    /// Done by the loads and gravity. It is left at zero where there is only steady gravity.
    pub loads: f64,
    pub dissipated: f64,
}

impl Transfer {
    /// Adds the work of `forces` over `scale` times `travel`.
    pub fn add(&mut self, model: &Model, forces: &Forces, scale: f64, travel: &[f64]) {
        self.pins -= scale * model.pinned.iter().map(|&dof| forces.total(dof) * travel[dof]).sum::<f64>();
        if !model.loads.is_steady_gravity() {
            self.loads += scale * dense::dot(&forces.applied, travel);
        }
        if model.is_dissipative {
            self.dissipated -= scale * dense::dot(&forces.viscous, travel);
        }
    }
}

#[derive(Default)]
pub struct Account {
    pub transfer: Transfer,
    /// The displacement that `transfer` covers. It is empty if no stage was entered.
    pub travel: Vec<f64>,
    pub impulses: Impulses,
    /// From a position-based method: the mean over the step of the bodies' forces on each pinned DOF.
    pub pulls: Vec<f64>,
    /// From a method that takes substeps: the work of the loads, summed over those.
    pub work_of_loads: Option<f64>,
    /// From a method that takes a fixed number of iterations, in m/s²: how far its last substep is from backward Euler's equations.
    pub residual: f64,
    /// From a method that holds only within some range: its own measures of how far it has gone. A run keeps their peaks.
    pub indicators: Vec<f64>,
}

impl Account {
    pub fn clear(&mut self) {
        self.transfer = Transfer::default();
        self.travel.clear();
        self.impulses.clear();
        self.pulls.clear();
        self.work_of_loads = None;
    }

    pub fn add(&mut self, model: &Model, forces: &Forces, duration: f64, velocity: &[f64]) {
        self.transfer.add(model, forces, duration, velocity);
        self.travel.resize(velocity.len(), 0.0);
        dense::add_scaled(&mut self.travel, duration, velocity);
    }
}
