//! Where the energy is, where it came from, and what the pins do.

use super::obstacles::Obstacles;
use crate::integrate::{Account, Integrator, Transfer};
use crate::math::dense;
use crate::model::{Forces, GRAVITY, Model, Motion, Side, State};
use crate::scene::Scene;
use crate::warp::Reach;
use serde::{Deserialize, Serialize};

/// Strains this small are round-off, and so is any energy that they store.
const NOISE_STRAIN: f64 = 1e-13;

/// The share of a step over which a formula's velocity is differenced.
const INSTANT: f64 = 1e-5;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Energies {
    pub kinetic: f64,
    pub elastic: f64,
    pub contact: f64,
    /// Gravity's, zero at the start.
    pub potential: f64,
    /// So far: done by pins, loads and obstacles; lost to damping, friction and yielding; and lost to yielding alone.
    pub work: f64,
    pub dissipated: f64,
    pub plastic_work: f64,
}

impl Energies {
    pub fn total(&self) -> f64 {
        self.kinetic + self.elastic + self.contact + self.potential
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Ledger {
    pub energies: Energies,
    /// The force of its pin on each of [`Model::pinned`].
    pub reactions: Vec<f64>,
    pub obstacles: Obstacles,
    /// The forces at the start of the step.
    earlier: Forces,
    /// The part of the step's displacement that the integrator has not accounted for.
    travel: Vec<f64>,
    end_weight: f64,
    is_explicit: bool,
    /// Whether a constraint method steps it. What that leaves stretched is softness, and no gain of energy.
    pub is_swept: bool,
    is_static: bool,
    overshoot: f64,
    /// Σ f²/m of all the forces, at the start or at the latest jump.
    jolt: f64,
    first_potential: f64,
    first_total: f64,
    first_plastic_work: f64,
    /// The most energy that has been supplied so far, by the start, gravity, the loads and the pins.
    supplied: f64,
    /// Counts as supplied too, so that contact finding its gap is not taken for a gain.
    pub settling: f64,
    /// The most kinetic energy that the run would have had so far, had it lost nothing.
    available: f64,
    /// Σ f²/m of the loads.
    load_strength: f64,
    /// Under deepwarp, the most so far.
    pub reach: Reach,
}

impl Ledger {
    pub fn new(scene: &Scene, integrator: &dyn Integrator, start: &State, forces: &Forces) -> Self {
        let model = &scene.model;
        let energies = Energies {
            kinetic: kinetic_energy(model, start),
            elastic: forces.elastic_energy,
            ..Energies::default()
        };
        let mut ledger = Self {
            energies,
            reactions: Vec::new(),
            obstacles: Obstacles::default(),
            earlier: forces.clone(),
            travel: vec![0.0; model.unknowns()],
            end_weight: integrator.end_weight(),
            is_explicit: !integrator.is_implicit(),
            is_swept: integrator.rules().is_some(),
            is_static: scene.is_static,
            overshoot: integrator.overshoot(),
            jolt: jolt(model, forces),
            first_potential: potential(model, start),
            first_total: energies.total(),
            first_plastic_work: start.plastic.work,
            supplied: NOISE_STRAIN * NOISE_STRAIN * model.energy_scale(),
            settling: settling(model, forces),
            available: 0.0,
            reach: Reach::default(),
            load_strength: load_strength(model, forces),
        };
        ledger.record(model, [start, start], (forces, forces.elastic_energy), &Account::default(), 0.0);
        ledger
    }

    /// A constraint method can undo any stretch of the `start`, or of round-off, in one substep of `dt`.
    pub fn allow_for_snapping(&mut self, model: &Model, start: &State, dt: f64) {
        let (low, high) = crate::mesh::bounds(&model.nodes.rest);
        let noise = NOISE_STRAIN * (high - low).norm();
        self.supplied += dense::sum_of([&model.mass, &start.displacement], |[mass, moved]| {
            0.5 * mass * (moved * moved + noise * noise)
        }) / (dt * dt);
    }

    /// For a blow that has just left `state` with other velocities.
    pub fn record_blow(&mut self, model: &Model, state: &State) {
        let gained = kinetic_energy(model, state) - self.energies.kinetic;
        self.energies.kinetic += gained;
        self.energies.work += gained;
        self.supplied += gained.abs();
    }

    /// The next step starts from these `forces`, not from those that the last one ended with.
    pub fn restart(&mut self, model: &Model, forces: &Forces) {
        self.jolt = jolt(model, forces);
        self.earlier.clone_from(forces);
        self.travel.resize(model.unknowns(), 0.0);
    }

    /// After a split, the first copy of each node keeps the reaction. `sources` are the nodes' numbers `before` it.
    pub fn share_reactions(&mut self, before: &Model, after: &Model, sources: &[u32]) {
        let mut reactions = vec![0.0; before.unknowns()];
        before
            .pinned
            .iter()
            .zip(&self.reactions)
            .for_each(|(&unknown, &reaction)| reactions[unknown] = reaction);
        let inherited = |&unknown: &usize| {
            std::mem::take(&mut reactions[3 * sources[unknown / 3] as usize + unknown % 3])
        };
        self.reactions = after.pinned.iter().map(inherited).collect();
    }

    /// Accounts for a step, given the `forces` that it ended with and the `elastic` energy left once its flow is
    /// permanent. Returns whether all is finite.
    pub fn record(
        &mut self,
        model: &Model,
        [from, to]: [&State; 2],
        (forces, elastic): (&Forces, f64),
        account: &Account,
        dt: f64,
    ) -> bool {
        let before = self.energies;
        self.reach = self.reach.max(account.reach);
        self.energies.kinetic = kinetic_energy(model, to);
        (self.energies.elastic, self.energies.contact) =
            (elastic - forces.contact_energy, forces.contact_energy);
        self.energies.plastic_work = to.plastic.work;
        self.energies.dissipated += to.plastic.work - from.plastic.work;
        self.energies.potential = potential(model, to) - self.first_potential;
        let impulses = &account.impulses;
        let pushed =
            model.contact.as_ref().map(|contact| self.obstacles.record(contact, [from, to], impulses, dt));
        if self.is_static {
            // Along a path of equilibria all work is stored or goes into yielding, however few of them are recorded.
            self.energies.work = self.energies.total() - self.first_total + to.plastic.work;
        } else if model.exchanges_energy() {
            self.record_exchange(model, [from, to], (forces, pushed.unwrap_or_default()), account, before);
        }
        self.energies.work += impulses.work;
        self.energies.dissipated += impulses.dissipated;
        if model.has_loads() {
            self.load_strength = load_strength(model, forces);
        }
        self.record_reactions(model, [from, to], forces, dt);
        for (reaction, &unknown) in self.reactions.iter_mut().zip(&model.pinned) {
            *reaction -= impulses.on_nodes.get(unknown).map_or(0.0, |impulse| impulse / dt);
        }
        // An explicit step gives a falling body its speed one step before its depth.
        let first_fall = self.load_strength * dt * dt * f64::from(self.is_explicit);
        let (energies, overshoot) =
            (self.energies, (self.overshoot * dt).powi(2) * self.jolt.max(self.load_strength));
        self.supplied = self
            .supplied
            .max(self.first_total + (-energies.potential).max(first_fall + overshoot) + energies.work.abs());
        let stored = energies.elastic - self.softness() + energies.contact + energies.potential;
        self.available = self.available.max(self.first_total + energies.work - stored);
        (energies.total() + energies.work + energies.dissipated).is_finite()
    }

    /// Adds to the work and the dissipation.
    fn record_exchange(
        &mut self,
        model: &Model,
        [from, to]: [&State; 2],
        (forces, pushed): (&Forces, [Transfer; 2]),
        account: &Account,
        before: Energies,
    ) {
        dense::assign(&mut self.travel, [&to.displacement, &from.displacement], |[to, from]| to - from);
        if !account.travel.is_empty() {
            dense::add_scaled(&mut self.travel, -1.0, &account.travel);
        }
        let [first, last] = [(&self.earlier, pushed[0]), (forces, pushed[1])].map(|(forces, pushed)| {
            let mut transfer = account.transfer;
            transfer.pins += pushed.pins;
            transfer.dissipated += pushed.dissipated;
            transfer.add(model, forces, 1.0, &self.travel);
            Transfer { loads: account.work_of_loads.unwrap_or(transfer.loads), ..transfer }
        });
        let mean = |part: fn(Transfer) -> f64, end_weight: f64| {
            part(first) + end_weight * (part(last) - part(first))
        };
        let gained = |&unknown: &usize| {
            0.5 * model.mass[unknown] * (to.velocity[unknown].powi(2) - from.velocity[unknown].powi(2))
        };
        // What gravity does is counted as potential, not as work.
        let gravity = if model.has_loads() { self.energies.potential - before.potential } else { 0.0 };
        let common = model.pinned.iter().map(gained).sum::<f64>() + gravity;
        let [work, trapezoidal_work] = [self.end_weight, if self.is_swept { 1.0 } else { 0.5 }]
            .map(|weight| common + mean(|part| part.pins + part.loads, weight));
        let dissipated = mean(|part| part.dissipated, self.end_weight);
        let dissipated = if dissipated < 0.0 { 0.0 } else { dissipated };
        // Backward Euler pushes with the final force for the whole step. That misstates the work of a slow,
        // steady motion, and the scheme's own loss makes up for it. So far as the two cancel, neither counts.
        let yielded = to.plastic.work - from.plastic.work;
        let (lost, excess) =
            (work - (self.energies.total() - before.total()) - dissipated - yielded, work - trapezoidal_work);
        self.energies.work += work - lost.max(excess.min(0.0)).min(excess.max(0.0));
        self.energies.dissipated += dissipated;
        self.earlier.copy_from(forces);
    }

    /// Inertia is the mean over the step, except that a formula gives a better one to a method that can use it.
    fn record_reactions(&mut self, model: &Model, [from, to]: [&State; 2], forces: &Forces, dt: f64) {
        self.reactions.clear();
        for pin in &model.pins {
            let has_moved = |&unknown: &usize| to.velocity[unknown] != from.velocity[unknown];
            let is_smooth = matches!(pin.motion, Motion::Formulas(_))
                && self.end_weight < 1.0
                && pin.held.iter().any(has_moved);
            let instant = INSTANT * dt;
            let poses = is_smooth
                .then(|| [to.time - instant, to.time].map(|time| pin.motion.pose(time, Side::Before)));
            self.reactions.extend(pin.held.iter().map(|&unknown| {
                let acceleration = match poses {
                    Some(poses) => {
                        let [before, after] =
                            poses.map(|pose| pose.carry(model.nodes.rest[unknown / 3]).1[unknown % 3]);
                        (after - before) / instant
                    }
                    None if dt > 0.0 => (to.velocity[unknown] - from.velocity[unknown]) / dt,
                    None => 0.0,
                };
                model.mass[unknown] * acceleration - forces.total(unknown)
            }));
        }
    }

    fn softness(&self) -> f64 {
        if self.is_swept { self.energies.elastic } else { 0.0 }
    }

    /// The rise in total energy, less the work of pins and loads, as a multiple of the energy supplied.
    /// What yielding took counts as gained, since an unstable run can yield as fast as it grows.
    pub fn gain(&self) -> f64 {
        (self.energies.total() - self.softness() + (self.energies.plastic_work - self.first_plastic_work)
            - self.first_total
            - self.energies.work)
            / (self.supplied + self.settling)
    }

    /// The energy that the integrator itself has added; negative where it damps.
    pub fn numerical_change(&self) -> f64 {
        self.energies.total() - self.first_total - self.energies.work + self.energies.dissipated
    }

    pub fn available(&self) -> f64 {
        self.available
    }

    /// 1 for the exact motion, and 0 where the integrator has damped all the vibration away.
    pub fn retained(&self) -> f64 {
        if self.available > 0.0 { (1.0 + self.numerical_change() / self.available).max(0.0) } else { 1.0 }
    }
}

/// What the loads can do or undo as bodies settle within the distance of contact, with room to spare.
fn settling(model: &Model, forces: &Forces) -> f64 {
    model.contact.as_ref().map_or(0.0, |contact| {
        4.0 * contact.law.distance * dense::sum_of([&forces.applied], |[force]| force.abs())
    })
}

fn kinetic_energy(model: &Model, state: &State) -> f64 {
    0.5 * dense::sum_of([&model.mass, &state.velocity], |[mass, velocity]| mass * velocity * velocity)
}

fn potential(model: &Model, state: &State) -> f64 {
    model.loads[GRAVITY].term.potential(state.kinematics())
}

fn load_strength(model: &Model, forces: &Forces) -> f64 {
    dense::sum_of([&forces.applied, &model.mass], |[force, mass]| force * force / mass)
}

fn jolt(model: &Model, forces: &Forces) -> f64 {
    let parts = [&forces.elastic, &forces.viscous, &forces.applied, &model.mobility].map(Vec::as_slice);
    dense::sum_of(parts, |[elastic, viscous, applied, mobility]| {
        (elastic + viscous + applied).powi(2) * mobility
    })
}
