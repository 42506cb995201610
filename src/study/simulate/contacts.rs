//! `contacts.csv`: the force between each two things that meet, at each step.

use crate::contact::obstacle_names;
use crate::io::{Cell, Csv};
use crate::scene::Scene;
use crate::sim::Simulation;

pub const CONTACTS: &str = "contacts.csv";

pub struct ContactRows {
    /// Those of the bodies, then of the obstacles.
    names: Vec<String>,
    /// The rows that are not yet in the file.
    pub unsaved: Csv,
}

impl ContactRows {
    /// `None` for a scene without contact.
    pub fn new(scene: &Scene) -> Option<Self> {
        let names = scene.bodies.iter().map(|body| body.name()).chain(obstacle_names(&scene.model));
        scene.model.constraint.is_some().then(|| Self {
            names: names.map(String::from).collect(),
            unsaved: Csv::new(&["step", "a", "b", "fx", "fy", "fz"].map(String::from)),
        })
    }

    pub fn record(&mut self, simulation: &Simulation) {
        for (owners, force) in &simulation.ledger.exchange.between {
            let [a, b] = owners.map(|owner| Cell::from(self.names[owner].as_str()));
            self.unsaved.push_row([
                simulation.steps.into(),
                a,
                b,
                force.x.into(),
                force.y.into(),
                force.z.into(),
            ]);
        }
    }
}
