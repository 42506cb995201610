//! What is kept of a simulation for its plots.

use crate::contact::{Contact, obstacle_names};
use crate::report::plot::Trace;
use crate::scene::Scene;
use crate::sim::Diagnostics;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// More probes or pins than this would make a plot unreadable. All of them are in the history.
pub const MOST_PLOTTED: usize = 12;

pub const ENERGIES: [&str; 6] = ["kinetic", "elastic", "potential", "work", "dissipated", "total"];

/// The stored runs of `compare` hold it, by these field names.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Traces {
    /// By their columns in the history.
    pub columns: IndexMap<String, Trace>,
    /// The energy that the integrator has added, and the lengths of the momentum and the angular momentum.
    pub numerical: Trace,
    pub momenta: [Trace; 2],
    /// The start and the length of each rejected attempt.
    pub rejected: Trace,
    /// Where in a row each of `columns` is, and where the momenta start.
    places: (Vec<usize>, usize),
}

impl Traces {
    pub fn new(scene: &Scene, diagnostics: &Diagnostics) -> Self {
        let probes = scene.probes.iter().take(MOST_PLOTTED).map(|probe| format!("{}.u", probe.name));
        let pins = scene.model.pins.iter().take(MOST_PLOTTED).map(|pin| format!("{}.f", pin.name));
        let obstacles = obstacle_names(&scene.model).take(MOST_PLOTTED).map(|name| format!("{name}.f"));
        let contact = Contact::of(&scene.model).into_iter().flat_map(|_| ["min_gap", "contact_energy"]);
        let optional = ["max_strain", "max_speed", "residual"]
            .into_iter()
            .filter(|name| diagnostics.index_of(name).is_some());
        let vectors = probes
            .chain(pins)
            .chain(obstacles)
            .flat_map(|stem| ['x', 'y', 'z'].map(|axis| format!("{stem}{axis}")));
        let names: Vec<String> = ENERGIES
            .into_iter()
            .chain(["dt"])
            .chain(contact)
            .chain(optional)
            .map(String::from)
            .chain(vectors)
            .collect();
        let place = |name: &str| diagnostics.index_of(name).expect("the history has these columns");
        Self {
            places: (names.iter().map(|name| place(name)).collect(), place("px")),
            columns: names.into_iter().map(|name| (name, Trace::default())).collect(),
            ..Self::default()
        }
    }

    /// Adds a `row` of the history, up to which the integrator has added the energy `numerical`.
    pub fn record(&mut self, time: f64, numerical: f64, row: &[f64]) {
        let (columns, momenta) = &self.places;
        for (trace, &place) in self.columns.values_mut().zip(columns) {
            trace.push(time, row[place]);
        }
        self.numerical.push(time, numerical);
        for (trace, vector) in self.momenta.iter_mut().zip(row[*momenta..].chunks(3)) {
            trace.push(time, vector.iter().map(|part| part * part).sum::<f64>().sqrt());
        }
    }
}
