//! A scene on the nodes that its cracks have made.

use super::Scene;
use crate::bodies::fracture::{Cracks, Renumbering};
use crate::contact::with_contact_of;
use crate::model::{Model, Pin};

impl Scene {
    /// It must be the uncracked scene. The result has no schemes and no warnings.
    pub fn cracked(&self, cracks: &Cracks) -> Self {
        let renumbering = cracks.renumbering();
        let (bodies, nodes) = self.bodies.fractured(&self.model.nodes, &renumbering);
        let applied = self.applied.fractured(&renumbering);
        let mass = bodies.mass();
        let loads = applied.loads(&bodies, &nodes.rest, &mass);
        let pins = self.model.pins.iter().map(|pin| on_every_copy(pin, &renumbering)).collect();
        let model =
            with_contact_of(&self.model, Model::new(nodes, mass, bodies.terms(), loads, pins), &bodies);
        Self {
            probes: self.probes.iter().map(|probe| probe.cracked(&bodies, &renumbering)).collect(),
            settings: self.settings.clone(),
            is_static: self.is_static,
            parted: self.parted.clone(),
            ..Self::new(model, bodies, applied, self.initial.gathered(&renumbering.origins))
        }
    }
}

/// `pin`, on all the copies of its nodes.
fn on_every_copy(pin: &Pin, renumbering: &Renumbering) -> Pin {
    let copies = |&dof: &usize| renumbering.copies(dof / 3..dof / 3 + 1).map(move |node| 3 * node + dof % 3);
    let mut selected: Vec<usize> = pin.selected.iter().flat_map(copies).collect();
    selected.sort_unstable();
    Pin { selected, ..pin.clone() }
}
