//! Cracks grow once a step has been accepted, and the run moves on to a new scene.

use super::Simulation;
use crate::bodies::fracture::{Cracks, ElementLoad, StepLoads};
use crate::contact;
use crate::fem::Observation;
use crate::math::dense;
use crate::model::State;
use crate::scene::Scene;
use std::borrow::Cow;
use std::sync::Arc;

pub struct Cracked {
    pub cracks: Cracks,
    pub scene: Scene,
}

impl Cracked {
    pub fn new(whole: &Scene, cracks: Cracks) -> Self {
        Self { scene: whole.cracked(&cracks), cracks }
    }
}

struct GrownCracks {
    cracks: Cracks,
    /// If any node is split, the earlier number of each.
    sources: Option<Vec<u32>>,
    /// The largest load over the strength.
    overload: f64,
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

    /// Those of its nodal `values` that are at the nodes that it started with.
    pub(crate) fn at_first_nodes<'a>(&self, values: &'a [f64]) -> Cow<'a, [f64]> {
        let Some(cracks) = self.cracks() else { return values.into() };
        let renumbering = cracks.renumbering();
        let nodes = 0..self.whole.model.nodes.rest.len();
        let first_copies: Vec<u32> = nodes.map(|node| renumbering.first_copy(node) as u32).collect();
        dense::gather_nodes(values, &first_copies).into()
    }

    /// The scene as its cracks have left it, for use after the run.
    pub(crate) fn into_scene(self) -> Arc<Scene> {
        self.cracked.map_or(self.whole, |cracked| Arc::new(cracked.scene))
    }

    /// What the stresses of `state` make of the cracks, if anything is overloaded.
    fn grown_cracks(&self, state: &State) -> Option<GrownCracks> {
        let scene = self.scene();
        let observed = Observation { at: state.kinematics(), linear: self.method.linear_displacement(state) };
        let elements = scene.bodies.overloads(observed).unwrap_or_default();
        let edges = scene.bodies.overstrained(&state.displacement);
        if elements.is_empty() && edges.is_empty() {
            return None;
        }
        let mut cracks = self.cracks().cloned().unwrap_or_else(|| self.whole.bodies.no_cracks());
        let sources = cracks.grow(StepLoads {
            rest: &self.whole.model.nodes.rest,
            displacement: &state.displacement,
            free: &self.system.model.free,
            components: scene.model.components(),
            elements: &elements,
            edges: &edges.iter().map(|edge| edge.ends).collect::<Vec<_>>(),
        });
        let overloads =
            elements.iter().map(ElementLoad::overload).chain(edges.iter().map(|edge| edge.overload));
        Some(GrownCracks { cracks, sources, overload: overloads.fold(0.0, f64::max) })
    }

    /// The largest load over the strength in `state`, if a node would be split there.
    pub(super) fn overload_that_cracks(&self, state: &State) -> Option<f64> {
        self.grown_cracks(state).filter(|grown| grown.sources.is_some()).map(|grown| grown.overload)
    }

    /// Returns whether any node was split.
    pub(super) fn grow_cracks(&mut self) -> bool {
        let Some(GrownCracks { cracks, sources, .. }) = self.grown_cracks(&self.state) else { return false };
        let Some(sources) = sources else {
            // No node was split, but a tip that could not be has been given up.
            if let Some(cracked) = &mut self.cracked {
                cracked.cracks = cracks;
            }
            return false;
        };
        let before = self.system.model.clone();
        // The integrator keeps its memory, so a crack lets go over the next step. Starting afresh from the sudden
        // acceleration of its faces would make Newmark's methods ring, and shatter the body.
        self.state = self.state.gathered(&sources);
        self.cracked = Some(Cracked::new(&self.whole, cracks));
        self.external_load = self.external_load.as_ref().map(|load| load.renumbered(&sources));
        self.replace_system(before.release_time());
        contact::inherit_contacts(&self.system.model, &before, &mut self.state, &sources);
        self.find_contacts();
        self.ledger.reactions.renumber(&before, &self.system.model, &sources);
        self.ledger.exchange.renumber(&sources);
        self.record_jump();
        true
    }
}
