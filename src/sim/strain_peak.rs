//! The most strained state of a run so far, at which the error of its mesh is judged.

use super::Simulation;
use crate::bodies::Bodies;
use crate::bodies::fracture::Cracks;
use crate::fem::Observation;
use crate::model::{Model, State, Term};
use crate::scene::Scene;

/// The state is as its step solved for it, before any crack that it caused.
#[derive(Default)]
pub struct StrainPeak {
    /// In J: what the solids store.
    pub energy: f64,
    pub state: State,
    pub cracks: Option<Cracks>,
    /// When the next pin was to let go.
    pub release_time: f64,
}

/// In J: what the solids among `bodies` store.
pub fn energy_of_solids(bodies: &Bodies, state: &State) -> f64 {
    let mut forces = vec![0.0; state.displacement.len()];
    bodies.solids().map(|solid| solid.add_forces(state.kinematics(), &mut forces)).sum()
}

impl Simulation {
    /// From now on it keeps its most strained state, if any body has a stress.
    pub(crate) fn track_strain_peak(&mut self) {
        let none_yet = StrainPeak { energy: f64::NEG_INFINITY, ..StrainPeak::default() };
        self.strain_peak = self.whole.bodies.reported().stress.then_some(none_yet);
        self.update_strain_peak();
    }

    pub(super) fn update_strain_peak(&mut self) {
        let Some(mut peak) = self.strain_peak.take() else { return };
        let energy = self.strain_energy();
        if energy > peak.energy || peak.state.displacement.is_empty() {
            peak.energy = energy;
            peak.state.copy_from(&self.state);
            // Checkpoints hold it, so it keeps only what decides the stress.
            if self.method.linear_displacement(&self.state).is_none() {
                peak.state.memory.clear();
            }
            if !self.model().is_dissipative {
                peak.state.velocity.fill(0.0);
            }
            peak.cracks = self.cracks().cloned();
            peak.release_time = self.model().release_time();
        }
        self.strain_peak = Some(peak);
    }

    /// That of the solids, whose mesh is judged there; or with none, that of all the bodies.
    fn strain_energy(&self) -> f64 {
        let bodies = &self.scene().bodies;
        if !bodies.has_solids() || bodies.iter().all(|body| !body.solid_parts().is_empty()) {
            return self.ledger.energies.elastic;
        }
        energy_of_solids(bodies, &self.state)
    }

    /// The time of the most strained state, and what `measure` makes of it, with the scene and the model of that time.
    pub(crate) fn at_strain_peak<T>(
        &self,
        measure: fn(&Scene, &Model, Observation) -> T,
    ) -> Option<(f64, T)> {
        let StrainPeak { state, cracks, release_time, .. } = self.strain_peak.as_ref()?;
        let cracked = cracks.as_ref().map(|cracks| self.whole.cracked(cracks));
        let scene = cracked.as_ref().unwrap_or(&self.whole);
        let model = &scene.model.released_before(*release_time);
        let observed = Observation { at: state.kinematics(), linear: self.method.linear_displacement(state) };
        Some((state.time, measure(scene, model, observed)))
    }
}
