//! A run's diagnostics: the columns of `history.csv`.

use super::Simulation;
use crate::bodies::{Reported, symmetric_components};
use crate::contact::{self, ContactSet};
use crate::fem::SolidMeasures;
use crate::math::{Vec3, at_node};
use crate::methods::MethodEntry;
use crate::model::Model;
use crate::scene::Scene;

const RUN: [&str; 20] = [
    "step",
    "time",
    "dt",
    "iterations",
    "kinetic",
    "elastic",
    "potential",
    "total",
    "work",
    "dissipated",
    "mass",
    "cx",
    "cy",
    "cz",
    "px",
    "py",
    "pz",
    "lx",
    "ly",
    "lz",
];
const PROBE: [&str; 7] = ["ux", "uy", "uz", "vx", "vy", "vz", "stress"];
const PROBE_TENSOR: [&str; 6] = ["sxx", "syy", "szz", "sxy", "syz", "sxz"];
const PIN: [&str; 6] = ["fx", "fy", "fz", "mx", "my", "mz"];
const OBSTACLE: [&str; 3] = ["fx", "fy", "fz"];

/// The names of the columns, and their latest values.
pub struct Diagnostics {
    pub columns: Vec<String>,
    pub row: Vec<f64>,
    optional: OptionalColumns,
    tensor_columns: usize,
}

/// Which of the last columns a run has.
#[derive(Clone, Copy)]
struct OptionalColumns {
    of_bodies: Reported,
    pieces: bool,
    plastic_work: bool,
    contact: bool,
    residual: bool,
}

impl Diagnostics {
    pub fn new(scene: &Scene, method: &MethodEntry) -> Self {
        let model = &scene.model;
        let mut columns: Vec<String> = RUN.map(String::from).into();
        let mut add_named =
            |name: &str, parts: &[&str]| columns.extend(parts.iter().map(|part| format!("{name}.{part}")));
        for probe in &scene.probes {
            add_named(&probe.name, &PROBE);
        }
        for pin in &model.pins {
            add_named(&pin.name, &PIN);
        }
        for name in contact::obstacle_names(model) {
            add_named(name, &OBSTACLE);
        }
        let optional = OptionalColumns {
            of_bodies: scene.bodies.reported(),
            pieces: scene.bodies.can_crack(),
            plastic_work: model.has_history(),
            contact: model.constraint.is_some(),
            residual: scene.scores(method),
        };
        let last = [
            ("inverted", optional.of_bodies.stress),
            ("max_stress", optional.of_bodies.stress),
            ("volume", optional.of_bodies.volume),
            ("max_strain", optional.of_bodies.strain),
            ("max_speed", optional.of_bodies.speed),
            ("pieces", optional.pieces),
            ("plastic_work", optional.plastic_work),
            ("min_gap", optional.contact),
            ("contact_energy", optional.contact),
            ("residual", optional.residual),
        ];
        columns.extend(last.iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.to_string()));
        // These come last, so that the others have the places that they have in histories without them.
        let others = columns.len();
        for probe in scene.probes.iter().filter(|probe| probe.has_stress()) {
            columns.extend(PROBE_TENSOR.map(|part| format!("{}.{part}", probe.name)));
        }
        Self { tensor_columns: columns.len() - others, columns, row: Vec::new(), optional }
    }

    /// How many columns come before those of the probes' stress tensors.
    pub fn columns_before_tensors(&self) -> usize {
        self.columns.len() - self.tensor_columns
    }

    pub fn index_of(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    /// Fills `row`, and returns the measures of the solids that went into it.
    pub fn measure(&mut self, simulation: &Simulation) -> SolidMeasures {
        let Simulation { state, ledger, .. } = simulation;
        let (scene, observation) = (simulation.scene(), simulation.observation());
        let (energies, optional, row) = (ledger.energies, self.optional, &mut self.row);
        row.clear();
        row.extend([simulation.steps as f64, state.time, simulation.dt, simulation.iterations as f64]);
        row.extend([
            energies.kinetic,
            energies.elastic,
            energies.potential,
            energies.total(),
            energies.work,
            energies.dissipated,
            scene.model.mass.total(),
        ]);
        add_momenta(simulation, row);
        let mut tensors = Vec::new();
        for probe in &scene.probes {
            let stress = probe.stress(observation);
            row.extend(&probe.point.read(&state.displacement));
            row.extend(&probe.point.read(&state.velocity));
            row.push(stress.map_or(0.0, |stress| stress.von_mises));
            tensors.extend(stress.map(|stress| symmetric_components(stress.tensor)));
        }
        row.extend(ledger.reactions.resultants(simulation.model(), state).iter().flatten().flatten());
        row.extend(ledger.obstacles.forces.iter().flatten());
        let measures = scene.bodies.measures(observation);
        if optional.of_bodies.stress {
            row.extend([measures.stress.inverted as f64, measures.stress.peak.von_mises]);
        }
        if optional.of_bodies.volume {
            row.push(measures.volume());
        }
        if let Some(strain) = scene.bodies.max_strain(&state.displacement) {
            row.push(strain);
        }
        if optional.of_bodies.speed {
            row.push(max_speed(&scene.model, &state.velocity));
        }
        if optional.pieces {
            row.push(scene.model.components().len() as f64);
        }
        if optional.plastic_work {
            row.push(energies.plastic_work);
        }
        if optional.contact {
            row.extend([ContactSet::of(state).min_gap, energies.contact]);
        }
        if optional.residual {
            row.push(simulation.residual);
        }
        row.extend(tensors.as_flattened());
        measures.stress
    }
}

fn max_speed(model: &Model, velocity: &[f64]) -> f64 {
    let squares = model.nodes.points().map(|node| at_node(velocity, node).norm_squared());
    squares.fold(0.0, |most, square| if square > most { square } else { most }).sqrt()
}

/// The centre of mass, the momentum Σ p, and the angular momentum Σ x × p about the origin, where p = M v.
fn add_momenta(Simulation { system, state, .. }: &Simulation, row: &mut Vec<f64>) {
    let (rest, mass) = (&system.model.nodes.rest, &system.model.mass);
    let weights = mass.row_sums().as_chunks::<3>().0;
    let motions = state.displacement.as_chunks::<3>().0.iter().zip(state.velocity.as_chunks::<3>().0);
    let [mut moment, mut linear, mut angular] = [Vec3::zeros(); 3];
    for (node, ((rest, &[weight, ..]), (&displacement, &velocity))) in
        rest.iter().zip(weights).zip(motions).enumerate()
    {
        let position = rest + Vec3::from(displacement);
        if !system.model.nodes.is_point(node) {
            continue;
        }
        let momentum = if mass.is_diagonal() {
            Vec3::from(velocity) * weight
        } else {
            mass.row(node).map(|(other, entry)| at_node(&state.velocity, other) * entry).sum()
        };
        moment += position * weight;
        linear += momentum;
        angular += position.cross(&momentum);
    }
    if !system.model.has_only_points() {
        angular += system.model.spin_momentum(state);
    }
    row.extend([moment / mass.total(), linear, angular].iter().flatten());
}
