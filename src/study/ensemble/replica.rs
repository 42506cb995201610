//! Running replicas, in vector lanes or one by one, and what is kept of them.

use crate::integrate::{Schedule, StepControl};
use crate::interrupt;
use crate::math::{Random, Vec3, at_node};
use crate::methods::MethodEntry;
use crate::methods::constraint::{Replicas, Rules, SharedFactor};
use crate::model::{Side, State};
use crate::report::Status;
use crate::results::Effort;
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation, Stop};
use crate::study::mesh_advice::MeshAdvice;
use crate::study::simulate::{RunMonitor, TimeStepping, status};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A replica is measured at about this many times.
const SAMPLES: u64 = 100;

const MEASURES: [&str; 9] =
    ["time", "kinetic", "elastic", "potential", "total", "cx", "cy", "cz", "gyration"];
/// The place of `total` among those.
const TOTAL: usize = 4;
const PROBE: [&str; 6] = ["ux", "uy", "uz", "vx", "vy", "vz"];

#[derive(Deserialize, Serialize)]
pub struct Replica {
    pub status: Status,
    /// Rows of [`EnsemblePlan::columns`]. Only the last has a `max_strain`.
    pub samples: Vec<Vec<f64>>,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// All share one mesh, so only the first replica has this.
    #[serde(default)]
    pub mesh_error: Option<f64>,
}

impl Replica {
    fn new(status: Status) -> Self {
        Self { status, samples: Vec::new(), warnings: Vec::new(), mesh_error: None }
    }

    fn has_gained_energy(&self) -> bool {
        self.samples.iter().any(|row| row[TOTAL] > self.samples[0][TOTAL])
    }
}

pub struct EnsemblePlan<'a> {
    pub scene: &'a Arc<Scene>,
    pub integrator: &'a MethodEntry,
    pub schedule: Schedule,
    pub perturb: f64,
    pub seed: u32,
    /// The factors for the first step, and for the last if that is shorter. The list is empty if one could not be made.
    pub factors: OnceLock<Vec<SharedFactor>>,
}

/// The part of a row that the stepper measures.
struct StepperReading {
    /// In J: the energy in the bodies and their contacts.
    stored: f64,
    /// In J: gravity's potential.
    potential: f64,
    residual: f64,
}

impl EnsemblePlan<'_> {
    pub fn columns(&self) -> Vec<String> {
        let probes =
            self.scene.probes.iter().flat_map(|probe| PROBE.map(|column| format!("{}.{column}", probe.name)));
        let optional =
            [("residual", self.scene.scores(self.integrator)), ("max_strain", self.scene.bodies.has_bonds())];
        let optional =
            optional.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.to_owned());
        MEASURES.map(String::from).into_iter().chain(probes).chain(optional).collect()
    }

    /// What is kept of each until the study ends.
    pub fn bytes_per_replica(&self) -> f64 {
        let samples = 1 + self.schedule.steps / self.schedule.steps.div_ceil(SAMPLES);
        samples as f64 * (size_of::<Vec<f64>>() + size_of::<f64>() * self.columns().len()) as f64
    }

    /// A replica's velocities depend on the seed and its number alone.
    fn start(&self, number: usize) -> Option<State> {
        let (mut state, model) = (self.scene.start().ok()?.clone(), &self.scene.model);
        let mut random =
            Random::new(Random::new(u64::from(self.seed) << 32 | number as u64).signed().to_bits());
        let noise = random.vector(model.dofs());
        for dof in model.nodes.points().flat_map(|node| 3 * node..3 * node + 3) {
            state.velocity[dof] += self.perturb * model.free[dof] * noise[dof];
        }
        state.load_factors = model.loads.factors(0.0, Side::Before).collect();
        Some(state)
    }

    fn is_sampled(&self, step: u64) -> bool {
        step.is_multiple_of(self.schedule.steps.div_ceil(SAMPLES)) || step == self.schedule.steps
    }

    /// A row of [`Self::columns`].
    fn measure(
        &self,
        scene: &Scene,
        state: &State,
        StepperReading { stored, potential, residual }: StepperReading,
        is_last: bool,
    ) -> Vec<f64> {
        let (model, mut moment, mut inertia) = (&scene.model, Vec3::zeros(), 0.0);
        let kinetic = 0.5 * model.mass.norm_squared(&state.velocity);
        let base = model.nodes.rest[0] + at_node(&state.displacement, 0);
        for (node, (rest, mass)) in
            model.nodes.rest.iter().zip(model.mass.row_sums().iter().step_by(3)).enumerate()
        {
            let arm = rest + at_node(&state.displacement, node) - base;
            moment += arm * *mass;
            inertia += arm.norm_squared() * mass;
        }
        let center = moment / model.mass.total();
        let mut row = vec![state.time, kinetic, stored, potential, kinetic + stored + potential];
        row.extend(
            (base + center)
                .iter()
                .chain([&(inertia / model.mass.total() - center.norm_squared()).max(0.0).sqrt()]),
        );
        for probe in &scene.probes {
            row.extend(
                probe.point.read(&state.displacement).iter().chain(&probe.point.read(&state.velocity)),
            );
        }
        if self.scene.scores(self.integrator) {
            row.push(residual);
        }
        if scene.bodies.has_bonds() {
            let strain = if is_last { scene.bodies.max_strain(&state.displacement) } else { None };
            row.push(strain.unwrap_or(f64::NAN));
        }
        row
    }

    pub fn alone(&self, number: usize, effort: &mut Effort) -> Replica {
        let Some(start) = self.start(number) else {
            return Replica::new(Status::NotConverged);
        };
        let mut simulation = Simulation::starting_at(
            self.scene,
            (self.integrator.new)(),
            StepControl::Fixed(self.schedule),
            start,
        );
        if number == 0 {
            simulation.track_strain_peak();
        }
        let mut monitor = RunMonitor::new(TimeStepping::fixed(self.integrator, self.schedule), &simulation);
        let (mut samples, mut stop): (_, Option<Stop>) = (Vec::new(), None);
        loop {
            let (is_last, energies) =
                (stop.is_some() || simulation.is_finished(), simulation.ledger.energies);
            if is_last || self.is_sampled(simulation.steps) {
                let given = StepperReading {
                    stored: energies.elastic + energies.contact,
                    potential: energies.potential,
                    residual: simulation.residual,
                };
                samples.push(self.measure(simulation.scene(), &simulation.state, given, is_last));
            }
            if is_last {
                *effort = Effort { steps: simulation.steps, counts: simulation.counts() };
                let advice = stop.is_none().then(|| MeshAdvice::of_run(&simulation)).flatten();
                return Replica {
                    status: status(stop),
                    samples,
                    warnings: monitor.warnings(&simulation, stop),
                    mesh_error: advice.map(|advice| advice.fraction),
                };
            }
            stop = monitor.advance(&mut simulation, GainLimit::DIVERGED).err();
        }
    }

    /// Steps the replicas with these `numbers` together, one in each vector lane.
    pub fn in_lanes(&self, rules: Rules, numbers: Range<usize>, effort: &mut Effort) -> Vec<Replica> {
        let (model, schedule) = (&*self.scene.model, self.schedule);
        let factors = self.factors.get_or_init(|| {
            let mut steps = vec![schedule.step(1).1, schedule.step(schedule.steps).1];
            steps.dedup();
            steps
                .into_iter()
                .map(|dt| SharedFactor::new(model, rules, dt))
                .collect::<Result<_, _>>()
                .unwrap_or_default()
        });
        let Some(mut states) = numbers
            .clone()
            .map(|number| self.start(number))
            .collect::<Option<Vec<State>>>()
            .filter(|_| !factors.is_empty())
        else {
            return numbers.map(|_| Replica::new(Status::NotConverged)).collect();
        };
        let potential = |state: &State| model.loads.gravitational_potential(state.kinematics());
        let (mut lanes, first_potential) = (Replicas::new(model, &states), potential(&states[0]));
        let mut replicas: Vec<Replica> = numbers.clone().map(|_| Replica::new(Status::Completed)).collect();
        for step in 0..=schedule.steps {
            interrupt::check();
            let factor = &factors[if step == schedule.steps { factors.len() - 1 } else { 0 }];
            if step > 0 {
                lanes.step(factor, schedule.step(step).0);
            }
            if !self.is_sampled(step) {
                continue;
            }
            let [stored, residuals] = lanes.measure(factor);
            for (lane, (state, replica)) in states.iter_mut().zip(&mut replicas).enumerate() {
                lanes.read(lane, state);
                let given = StepperReading {
                    stored: stored[lane],
                    potential: potential(state) - first_potential,
                    residual: if step > 0 { residuals[lane] } else { 0.0 },
                };
                let row = self.measure(self.scene, state, given, step == schedule.steps);
                if row[..MEASURES.len()].iter().all(|value| value.is_finite()) {
                    replica.samples.push(row);
                } else {
                    replica.status = Status::Diverged;
                }
            }
        }
        // Lanes keep no ledger, by which to tell the work of loads from a gain that nothing supplied.
        if numbers.start == 0 && replicas[0].has_gained_energy() {
            replicas[0].warnings = self.alone(0, &mut Effort::default()).warnings;
        }
        let iterations = numbers.len() as u64 * schedule.steps * rules.substeps * rules.iterations;
        effort.steps = numbers.len() as u64 * schedule.steps;
        effort.counts.newton_iterations = iterations;
        effort.counts.linear_iterations = iterations;
        effort.counts.force_evaluations = iterations;
        effort.counts.factorizations = if numbers.start == 0 { factors.len() as u64 } else { 0 };
        replicas
    }
}
