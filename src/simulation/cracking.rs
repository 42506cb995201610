//! Cracks grow once a step has been accepted, and the run moves on to a new scene.

use super::Simulation;
use crate::fracture::{Cracks, Moment};
use crate::scene::Scene;

pub struct Cracked {
    pub cracks: Cracks,
    pub scene: Scene,
}

impl Simulation<'_> {
    /// The scene as its cracks have left it.
    pub fn scene(&self) -> &Scene {
        self.cracked.as_ref().map_or(self.whole, |cracked| &cracked.scene)
    }

    pub fn is_cracked(&self) -> bool {
        self.cracked.is_some()
    }

    /// The displacements of the nodes that it started with.
    pub fn first_nodes_displacement(&self) -> Vec<f64> {
        let Some(Cracked { cracks, .. }) = &self.cracked else { return self.state.displacement.clone() };
        let renumbering = cracks.renumbering();
        let heirs: Vec<u32> =
            (0..self.whole.model.nodes.rest.len()).map(|node| renumbering.heir(node) as u32).collect();
        self.state.gathered(&heirs).displacement
    }

    pub(super) fn crack(&mut self) {
        let elements = self.scene().overloads(self.state.kinematics()).unwrap_or_default();
        let edges = self.scene().overstrained(&self.state.displacement);
        if elements.is_empty() && edges.is_empty() {
            return;
        }
        let mut cracks =
            self.cracked.as_ref().map_or_else(|| self.whole.no_cracks(), |cracked| cracked.cracks.clone());
        let (rest, before) = (&self.whole.model.nodes.rest, self.system.model.clone());
        let (displacement, components) = (&self.state.displacement, self.scene().model.components());
        let Some(sources) = cracks.grow(Moment {
            rest,
            displacement,
            free: &before.free,
            components,
            elements: &elements,
            edges: &edges,
        }) else {
            // A tip that could not be split has been given up.
            self.cracked.iter_mut().for_each(|cracked| cracked.cracks.clone_from(&cracks));
            return;
        };
        // The integrator keeps its memory, so a crack lets go over the next step. Starting afresh from the sudden
        // acceleration of its faces would make Newmark's methods ring, and shatter the body.
        self.state = self.state.gathered(&sources);
        self.cracked = Some(Cracked { scene: self.whole.cracked(&cracks), cracks });
        self.renumber_hand(&sources);
        self.replace_system(before.release_time());
        if let Some((contact, earlier)) = self.system.model.contact.clone().zip(before.contact.as_ref()) {
            self.state.touch = contact.after_cracks(earlier, &self.state.touch, &sources);
            self.system.find_contacts(&mut self.state);
        }
        self.ledger.share_reactions(&before, &self.system.model, &sources);
        self.restart_ledger();
    }
}
