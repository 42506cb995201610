//! The energy that a run has been given, against which a gain or a loss is judged.

use super::{Energies, LedgerRules, StepRecord};
use crate::math::dense;
use crate::model::{Forces, Model, State};

/// Strains this small are round-off, and so is any energy that they store.
const NOISE_STRAIN: f64 = 1e-13;

/// The energy of a body that has turned by a radian is uncertain by this fraction of modulus × volume.
const TURNING_NOISE: f64 = 16.0 * f64::EPSILON;

/// These are scales, so they use the lumped mass m.
#[derive(Clone)]
pub struct EnergyBudget {
    /// In J: the most energy that has been supplied so far, by the start, gravity, the loads and the pins.
    pub supplied: f64,
    /// In J: what the loads can do or undo as bodies settle within the contact distance d̂. It is 4 d̂ Σ |f|.
    pub settling: f64,
    /// In J: the most kinetic energy that the run would have had so far, had it lost nothing.
    pub available: f64,
    /// Σ f²/m of all the forces, at the start or at the latest jump.
    pub jolt: f64,
    /// Σ f²/m of the loads.
    pub load_strength: f64,
}

impl EnergyBudget {
    pub fn new(model: &Model, forces: &Forces) -> Self {
        let settling = model.constraint.as_ref().map_or(0.0, |constraint| {
            let on_points = |[force, weight]: [f64; 2]| if weight == 0.0 { 0.0 } else { force.abs() };
            4.0 * constraint.length_scale()
                * dense::sum_of([&forces.applied, model.mass.row_sums()], on_points)
        });
        Self {
            supplied: NOISE_STRAIN * NOISE_STRAIN * model.energy_scale(),
            settling,
            available: 0.0,
            jolt: jolt(model, forces),
            load_strength: model.strength_of(&forces.applied),
        }
    }

    /// A position-based method can undo any stretch of the `start`, or of round-off, in one substep of `dt`.
    pub fn allow_for_snapping(&mut self, model: &Model, start: &State, dt: f64) {
        let (low, high) = crate::mesh::bounds(&model.nodes.rest);
        let noise = NOISE_STRAIN * (high - low).norm();
        self.supplied += dense::sum_of([model.mass.lumped(), &start.displacement], |[mass, moved]| {
            0.5 * mass * (moved * moved + noise * noise)
        }) / (dt * dt);
    }

    pub(super) fn record_jump(&mut self, model: &Model, forces: &Forces) {
        self.jolt = jolt(model, forces);
    }

    /// `energies` are those after the step, and `compliance` is the part of the elastic one that does not count.
    pub(super) fn record(
        &mut self,
        step: StepRecord,
        rules: LedgerRules,
        energies: &Energies,
        first_total: f64,
        compliance: f64,
    ) {
        let StepRecord { model, forces, dt, .. } = step;
        if !model.loads.is_steady_gravity() {
            self.load_strength = model.strength_of(&forces.applied);
        }
        // An explicit step gives a falling body its speed one step before its depth.
        let first_fall = self.load_strength * dt * dt * f64::from(rules.is_explicit);
        let overshoot = (rules.overshoot * dt).powi(2) * self.jolt.max(self.load_strength);
        let by_loads = (-energies.potential).max(first_fall + overshoot);
        self.supplied = self.supplied.max(first_total + by_loads + energies.work.abs());
        if energies.elastic.abs() > self.supplied && is_round_off(energies.elastic, model, step.to) {
            self.supplied = energies.elastic.abs();
        }
        let stored = energies.elastic - compliance + energies.contact + energies.potential;
        self.available = self.available.max(first_total + energies.work - stored);
    }
}

/// Whether an elastic `energy` is within the round-off of a rigid turn, in whose strains terms of the angle's square cancel.
fn is_round_off(energy: f64, model: &Model, state: &State) -> bool {
    let most = TURNING_NOISE * model.energy_scale();
    let angle = || (dense::max_abs(&state.displacement) / model.element_size).min(1.0);
    energy.abs() <= most && energy.abs() <= most * angle().powi(2)
}

fn jolt(model: &Model, forces: &Forces) -> f64 {
    let parts = [&forces.elastic, &forces.viscous, &forces.applied, &model.inverse_mass].map(Vec::as_slice);
    dense::sum_of(parts, |[elastic, viscous, applied, inverse_mass]| {
        (elastic + viscous + applied).powi(2) * inverse_mass
    })
}
