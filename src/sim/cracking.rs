//! Cracks grow once a step has been accepted, and the run moves on to a new scene.

use super::Simulation;
use crate::bodies::fracture::{Cracks, StepLoads};
use crate::contact;
use crate::math::dense;
use crate::scene::Scene;

pub struct Cracked {
    pub cracks: Cracks,
    pub scene: Scene,
}

impl Cracked {
    pub fn new(whole: &Scene, cracks: Cracks) -> Self {
        Self { scene: whole.cracked(&cracks), cracks }
    }
}

impl Simulation {
    /// The scene as its cracks have left it.
    pub(crate) fn scene(&self) -> &Scene {
        self.cracked.as_ref().map_or(&self.whole, |cracked| &cracked.scene)
    }

    pub(crate) fn is_cracked(&self) -> bool {
        self.cracked.is_some()
    }

    pub(super) fn cracks(&self) -> Option<&Cracks> {
        self.cracked.as_ref().map(|cracked| &cracked.cracks)
    }

    /// The displacements of the nodes that it started with.
    pub(crate) fn first_nodes_displacement(&self) -> Vec<f64> {
        let Some(cracks) = self.cracks() else { return self.state.displacement.clone() };
        let renumbering = cracks.renumbering();
        let nodes = 0..self.whole.model.nodes.rest.len();
        let first_copies: Vec<u32> = nodes.map(|node| renumbering.first_copy(node) as u32).collect();
        dense::gather_nodes(&self.state.displacement, &first_copies)
    }

    pub(super) fn grow_cracks(&mut self) {
        let scene = self.scene();
        let elements = scene.bodies.overloads(self.observation()).unwrap_or_default();
        let edges = scene.bodies.overstrained(&self.state.displacement);
        if elements.is_empty() && edges.is_empty() {
            return;
        }
        let mut cracks = self.cracks().cloned().unwrap_or_else(|| self.whole.bodies.no_cracks());
        let before = self.system.model.clone();
        let Some(sources) = cracks.grow(StepLoads {
            rest: &self.whole.model.nodes.rest,
            displacement: &self.state.displacement,
            free: &before.free,
            components: scene.model.components(),
            elements: &elements,
            edges: &edges,
        }) else {
            // No node was split, but a tip that could not be has been given up.
            if let Some(cracked) = &mut self.cracked {
                cracked.cracks = cracks;
            }
            return;
        };
        // The integrator keeps its memory, so a crack lets go over the next step. Starting afresh from the sudden
        // acceleration of its faces would make Newmark's methods ring, and shatter the body.
        self.state = self.state.gathered(&sources);
        self.cracked = Some(Cracked::new(&self.whole, cracks));
        self.external_load = self.external_load.as_ref().map(|load| load.renumbered(&sources));
        self.replace_system(before.release_time());
        contact::inherit_contacts(&self.system.model, &before, &mut self.state, &sources);
        self.find_contacts();
        self.ledger.reactions.renumber(&before, &self.system.model, &sources);
        self.record_jump();
    }
}
