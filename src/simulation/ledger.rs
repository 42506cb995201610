//! Where the energy is, where it came from, and what the pins do.

use crate::integrate::Integrator;
use crate::math::dense;
use crate::model::{Forces, Model, State};

/// Strains this small are round-off, and so is any energy that they store.
const NOISE_STRAIN: f64 = 1e-13;

/// A pinned unknown.
#[derive(Clone, Copy, Default)]
struct Held {
    /// The force that the body and gravity put on it.
    load: f64,
    /// The force of its pin.
    reaction: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Energies {
    pub kinetic: f64,
    pub elastic: f64,
    /// Gravity's, zero at the start.
    pub potential: f64,
    /// So far: done by the pins, and lost to viscosity.
    pub work: f64,
    pub dissipated: f64,
}

impl Energies {
    pub fn total(&self) -> f64 {
        self.kinetic + self.elastic + self.potential
    }
}

pub struct Ledger {
    pub energies: Energies,
    /// In the order of the pins and of their unknowns.
    held: Vec<Held>,
    end_weight: f64,
    is_explicit: bool,
    viscous_power: f64,
    first_potential: f64,
    first_total: f64,
    /// The most energy that has been supplied so far, by the start, gravity and the pins.
    supplied: f64,
    /// The most kinetic energy that the run would have had so far, had it lost nothing.
    available: f64,
}

impl Ledger {
    pub fn new(model: &Model, integrator: &dyn Integrator, start: &State, forces: &Forces) -> Self {
        let held = vec![Held::default(); model.pins.iter().map(|pin| pin.unknowns.len()).sum()];
        let first_potential = model.gravity.potential(&start.displacement);
        let first_total = kinetic_energy(model, start) + forces.elastic_energy;
        let supplied = NOISE_STRAIN * NOISE_STRAIN * model.energy_scale();
        let mut ledger = Self {
            energies: Energies::default(),
            held,
            end_weight: integrator.end_weight(),
            is_explicit: !integrator.is_implicit(),
            viscous_power: 0.0,
            first_potential,
            first_total,
            supplied,
            available: 0.0,
        };
        ledger.record(model, [start, start], forces, 0.0);
        ledger
    }

    /// Accounts for a step, given the `forces` at its end. Returns whether all is finite.
    pub fn record(&mut self, model: &Model, [from, to]: [&State; 2], forces: &Forces, dt: f64) -> bool {
        let before = self.energies;
        let [work, trapezoidal_work] = self.record_pins(model, [from, to], forces, dt);
        let energies = &mut self.energies;
        if model.is_viscous() {
            let power = -dense::dot(&forces.viscous, &to.velocity);
            energies.dissipated += dt * (self.viscous_power + self.end_weight * (power - self.viscous_power));
            self.viscous_power = power;
        }
        energies.kinetic = kinetic_energy(model, to);
        energies.elastic = forces.elastic_energy;
        energies.potential = model.gravity.potential(&to.displacement) - self.first_potential;
        // Backward Euler's pins push with their final force for the whole step. That misstates the work of a
        // slow, steady motion, and the scheme's own loss makes up for it. So far as the two cancel, neither counts.
        let lost = work - (energies.total() - before.total()) - (energies.dissipated - before.dissipated);
        let excess = work - trapezoidal_work;
        energies.work += work - lost.max(excess.min(0.0)).min(excess.max(0.0));
        // An explicit step gives a falling body its speed one step before its depth.
        let first_fall =
            model.total_mass * (model.gravity.acceleration.norm() * dt).powi(2) * f64::from(self.is_explicit);
        self.supplied =
            self.supplied.max(self.first_total + (-energies.potential).max(first_fall) + energies.work.abs());
        self.available =
            self.available.max(self.first_total + energies.work - energies.elastic - energies.potential);
        (energies.total() + energies.work + energies.dissipated).is_finite()
    }

    /// Updates the reactions. Returns the pins' work by the integrator's quadrature, and by the trapezoid's.
    fn record_pins(&mut self, model: &Model, [from, to]: [&State; 2], forces: &Forces, dt: f64) -> [f64; 2] {
        let mut works = [0.0; 2];
        for (held, &unknown) in self.held.iter_mut().zip(model.pins.iter().flat_map(|pin| &pin.unknowns)) {
            let load = forces.elastic[unknown] + forces.viscous[unknown] + model.gravity.weights[unknown];
            let impulse = model.mass[unknown] * (to.velocity[unknown] - from.velocity[unknown]);
            let kinetic = 0.5 * impulse * (to.velocity[unknown] + from.velocity[unknown]);
            let travel = to.displacement[unknown] - from.displacement[unknown];
            for (work, end_weight) in works.iter_mut().zip([self.end_weight, 0.5]) {
                *work += kinetic - (held.load + end_weight * (load - held.load)) * travel;
            }
            *held = Held { load, reaction: if dt > 0.0 { impulse / dt } else { 0.0 } - load };
        }
        works
    }

    /// The force of its pin on each pinned unknown, in the order of the pins and of their unknowns.
    pub fn reactions(&self) -> impl Iterator<Item = f64> {
        self.held.iter().map(|held| held.reaction)
    }

    /// The rise in total energy, less the work of the pins, as a multiple of the energy supplied.
    pub fn gain(&self) -> f64 {
        (self.energies.total() - self.first_total - self.energies.work) / self.supplied
    }

    /// The energy that the integrator itself has added; negative where it damps.
    pub fn numerical_change(&self) -> f64 {
        self.energies.total() - self.first_total - self.energies.work + self.energies.dissipated
    }

    pub fn available(&self) -> f64 {
        self.available
    }

    /// 1 for the exact motion, and 0 where the integrator has damped all the vibration away.
    pub fn retained(&self) -> f64 {
        if self.available > 0.0 { (1.0 + self.numerical_change() / self.available).max(0.0) } else { 1.0 }
    }
}

fn kinetic_energy(model: &Model, state: &State) -> f64 {
    0.5 * dense::sum_of([&model.mass, &state.velocity], |[mass, velocity]| mass * velocity * velocity)
}
