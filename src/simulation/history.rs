//! The columns of `history.csv`.

use super::Simulation;
use crate::math::{Vec3, at_node};
use crate::model::Side;
use crate::registry::IntegratorEntry;
use crate::scene::Scene;
use crate::solid::Survey;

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
const PIN: [&str; 6] = ["fx", "fy", "fz", "mx", "my", "mz"];
const CONTACT: [&str; 2] = ["min_gap", "contact_energy"];
const SOLIDS: [&str; 2] = ["inverted", "max_stress"];

/// The names of the columns, and their latest values.
pub struct History {
    pub columns: Vec<String>,
    pub row: Vec<f64>,
    has_volume: bool,
    has_residual: bool,
}

impl History {
    pub fn new(scene: &Scene, integrator: &IntegratorEntry) -> Self {
        let (has_volume, has_residual) =
            (scene.has_solids() || scene.enclosures().next().is_some(), scene.scores(integrator));
        let mut columns: Vec<String> = RUN.map(String::from).into();
        columns.extend(
            scene.probes.iter().flat_map(|probe| PROBE.map(|column| format!("{}.{column}", probe.name))),
        );
        columns.extend(
            scene.model.pins.iter().flat_map(|pin| PIN.map(|column| format!("{}.{column}", pin.name))),
        );
        columns.extend(
            scene
                .model
                .obstacle_names()
                .flat_map(|name| PIN[..3].iter().map(move |column| format!("{name}.{column}"))),
        );
        columns.extend(SOLIDS.map(String::from).into_iter().filter(|_| scene.has_solids()));
        columns.extend(has_volume.then(|| "volume".to_owned()));
        columns.extend(scene.has_bonds().then(|| "max_strain".to_owned()));
        columns.extend(scene.has_strands().then(|| "max_speed".to_owned()));
        columns.extend(scene.can_crack().then(|| "pieces".to_owned()));
        columns.extend(scene.model.is_plastic().then(|| "plastic_work".to_owned()));
        columns.extend(CONTACT.map(String::from).into_iter().filter(|_| scene.model.contact.is_some()));
        columns.extend(has_residual.then(|| "residual".to_owned()));
        Self { columns, row: Vec::new(), has_volume, has_residual }
    }

    pub fn index_of(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    /// Fills `row`, and returns the survey of the solids that went into it.
    pub fn measure(&mut self, simulation: &Simulation) -> Survey {
        let (scene, Simulation { state, ledger, .. }) = (simulation.scene(), simulation);
        let (energies, row) = (ledger.energies, &mut self.row);
        row.clear();
        row.extend([simulation.steps as f64, state.time, simulation.dt, simulation.iterations as f64]);
        row.extend([
            energies.kinetic,
            energies.elastic,
            energies.potential,
            energies.total(),
            energies.work,
            energies.dissipated,
            scene.model.total_mass,
        ]);
        row.extend(momenta(simulation).iter().flatten());
        for probe in &scene.probes {
            row.extend(&at_node(&state.displacement, probe.node));
            row.extend(&at_node(&state.velocity, probe.node));
            row.push(probe.stress(state.kinematics()));
        }
        add_reactions(simulation, row);
        row.extend(ledger.obstacles.forces.iter().flatten());
        let survey = scene.survey(state.kinematics());
        if scene.has_solids() {
            row.extend([survey.inverted as f64, survey.max_stress]);
        }
        let enclosed =
            scene.enclosures().map(|part| part.measure(|node| at_node(&state.displacement, node)).0);
        row.extend(self.has_volume.then(|| survey.volume + enclosed.sum::<f64>()));
        row.extend(scene.max_strain(&state.displacement));
        row.extend(scene.has_strands().then(|| max_speed(&state.velocity)));
        row.extend(scene.can_crack().then(|| scene.model.components().len() as f64));
        row.extend(scene.model.is_plastic().then_some(energies.plastic_work));
        row.extend(scene.model.contact.iter().flat_map(|_| [state.touch.min_gap, energies.contact]));
        row.extend(self.has_residual.then_some(simulation.residual));
        survey
    }
}

fn max_speed(velocity: &[f64]) -> f64 {
    let squares = velocity.as_chunks::<3>().0.iter().map(|&own| Vec3::from(own).norm_squared());
    squares.fold(0.0, |most, square| if square > most { square } else { most }).sqrt()
}

/// The centre of mass, the momentum, and the angular momentum about the origin.
fn momenta(Simulation { system, state, .. }: &Simulation) -> [Vec3; 3] {
    let nodes = &system.model.nodes;
    let motions = state.displacement.as_chunks::<3>().0.iter().zip(state.velocity.as_chunks::<3>().0);
    let [mut moment, mut linear, mut angular] = [Vec3::zeros(); 3];
    for ((rest, &mass), (&displacement, &velocity)) in nodes.rest.iter().zip(&nodes.masses).zip(motions) {
        let (position, momentum) = (rest + Vec3::from(displacement), Vec3::from(velocity) * mass);
        moment += position * mass;
        linear += momentum;
        angular += position.cross(&momentum);
    }
    [moment / system.model.total_mass, linear, angular]
}

/// Each pin's force, and its moment about the pin's centre, which moves with the pin.
fn add_reactions(Simulation { system, state, ledger, .. }: &Simulation, row: &mut Vec<f64>) {
    let mut reactions = ledger.reactions.iter().copied();
    for pin in &system.model.pins {
        let carried = pin.motion.pose(state.time, Side::After).carry(pin.center).0;
        let [mut force, mut moment] = [Vec3::zeros(); 2];
        for (&unknown, reaction) in pin.held.iter().zip(&mut reactions) {
            let arm = (system.model.nodes.rest[unknown / 3] - pin.center)
                + (at_node(&state.displacement, unknown / 3) - carried);
            let push = Vec3::ith(unknown % 3, reaction);
            force += push;
            moment += arm.cross(&push);
        }
        row.extend(force.iter().chain(&moment));
    }
}
