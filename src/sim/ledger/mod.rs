//! The energy ledger: where the energy is, where it came from, and how much the integrator has added.

mod balance;
mod budget;
mod obstacles;
mod quadrature;
mod reactions;

pub use balance::MomentumBalance;
pub use budget::EnergyBudget;
pub use obstacles::ObstacleForces;
pub use quadrature::WorkQuadrature;
pub use reactions::Reactions;

use crate::contact::{Contact, exchanged_forces, obstacle_wrenches};
use crate::integrate::Account;
use crate::model::{Forces, Model, State};
use crate::solver::{Exchange, Impulses};
use serde::{Deserialize, Serialize};

/// Contact may add this fraction of the energy supplied, in one step and in all, for the error of a sound scheme.
const TOLERATED_GAIN: f64 = 1e-3;

/// See [`Ledger::energy_in_play`].
const TRACE_OF_PRESTRESS: f64 = 1e-3;

/// The energies of a run at one time, in J. Each is the column of `history.csv` that has its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Energies {
    /// ½ vᵀ M v.
    pub kinetic: f64,
    /// Stored in the bodies.
    pub elastic: f64,
    /// Stored in a barrier or in penalty springs. Its column is `contact_energy`.
    pub contact: f64,
    /// The potential of gravity, zero at the start.
    pub potential: f64,
    /// Done so far by pins, loads and obstacles.
    pub work: f64,
    /// Lost so far to damping, friction and yielding.
    pub dissipated: f64,
    /// Lost so far to yielding alone.
    pub plastic_work: f64,
}

impl Energies {
    /// The sum of `kinetic`, `elastic`, `contact` and `potential`.
    pub fn total(&self) -> f64 {
        self.kinetic + self.elastic + self.contact + self.potential
    }
}

/// The energies at the start of the ledger, from which its changes count.
#[derive(Clone, Copy)]
pub struct Baseline {
    pub potential: f64,
    pub total: f64,
    pub plastic_work: f64,
}

/// What the ledger must know of how the steps are taken.
#[derive(Clone, Copy)]
pub struct LedgerRules {
    /// As [`Integrator::end_weight`](crate::Integrator::end_weight).
    pub end_weight: f64,
    /// As [`Integrator::overshoot`](crate::Integrator::overshoot).
    pub overshoot: f64,
    pub is_explicit: bool,
    /// The stretch that a position-based method leaves is compliance, and no gain of energy.
    pub is_position_based: bool,
    /// Whether each step ends in equilibrium.
    pub is_static: bool,
}

/// All that the ledger is told of an accepted step.
#[derive(Clone, Copy)]
pub struct StepRecord<'a> {
    pub model: &'a Model,
    pub from: &'a State,
    pub to: &'a State,
    pub dt: f64,
    /// The forces at `to`.
    pub forces: &'a Forces,
    /// The energy that bodies and contacts store at `to`, once its history has been committed.
    pub stored: f64,
    pub account: &'a Account,
}

impl StepRecord<'_> {
    fn plastic_work(&self) -> f64 {
        self.to.history.dissipated - self.from.history.dissipated
    }
}

#[derive(Clone)]
pub struct Ledger {
    pub energies: Energies,
    pub reactions: Reactions,
    pub obstacles: ObstacleForces,
    /// The forces of contact at the end of the latest step. No checkpoint holds them.
    pub exchange: Exchange,
    pub baseline: Baseline,
    pub budget: EnergyBudget,
    pub quadrature: WorkQuadrature,
    pub rules: LedgerRules,
}

impl Ledger {
    /// `forces` are those at `start`.
    pub fn new(model: &Model, rules: LedgerRules, start: &State, forces: &Forces) -> Self {
        let stored = forces.elastic_energy;
        let energies =
            Energies { kinetic: kinetic_energy(model, start), elastic: stored, ..Energies::default() };
        let mut ledger = Self {
            energies,
            reactions: Reactions::default(),
            obstacles: ObstacleForces::default(),
            exchange: Exchange::default(),
            baseline: Baseline {
                potential: model.loads.gravitational_potential(start.kinematics()),
                total: energies.total(),
                plastic_work: start.history.dissipated,
            },
            budget: EnergyBudget::new(model, forces),
            quadrature: WorkQuadrature::new(forces),
            rules,
        };
        let account = &Account::default();
        ledger.record(StepRecord { model, from: start, to: start, dt: 0.0, forces, stored, account });
        ledger
    }

    /// Counts as work the impulse that has just left `state` with other velocities.
    pub fn record_impulse(&mut self, model: &Model, state: &State) {
        let gained = kinetic_energy(model, state) - self.energies.kinetic;
        self.energies.kinetic += gained;
        self.energies.work += gained;
        self.budget.supplied += gained.abs();
    }

    /// Adds to the latest step, which was `dt` long, `scale` times some `impulses` that have led to `state`.
    pub(super) fn amend_velocities(
        &mut self,
        model: &Model,
        state: &State,
        impulses: &Impulses,
        scale: f64,
        dt: f64,
    ) {
        self.energies.kinetic = kinetic_energy(model, state);
        self.energies.work += scale * impulses.work;
        for (&dof, reaction) in model.pinned.iter().zip(&mut self.reactions.forces) {
            *reaction -= scale * impulses.on_nodes[dof] / dt;
            self.energies.work -= scale * impulses.on_nodes[dof] * state.velocity[dof];
        }
        for (force, impulse) in self.obstacles.forces.iter_mut().zip(&impulses.from_boundaries) {
            *force += impulse * (scale / dt);
        }
        self.exchange.add_scaled(scale / dt, &impulses.exchange);
    }

    /// Has the latest step end at `state`, with these `forces`, where bodies and contacts store `change` more.
    pub(super) fn amend_displacements(&mut self, model: &Model, state: &State, forces: &Forces, change: f64) {
        let energies = &mut self.energies;
        energies.elastic += change - (forces.constraint_energy - energies.contact);
        energies.contact = forces.constraint_energy;
        energies.potential =
            model.loads.gravitational_potential(state.kinematics()) - self.baseline.potential;
        self.quadrature.restart(forces);
        if let Some(contact) = Contact::of(model) {
            self.obstacles.wrenches = obstacle_wrenches(contact, state);
        }
    }

    /// The next step starts from these `forces`, not from those that the last one ended with.
    pub fn record_jump(&mut self, model: &Model, forces: &Forces) {
        self.budget.record_jump(model, forces);
        self.quadrature.restart(forces);
    }

    /// Accounts for a step, and returns whether all is finite.
    pub fn record(&mut self, step: StepRecord) -> bool {
        let StepRecord { model, to, forces, account, .. } = step;
        let before = self.energies;
        let energies = &mut self.energies;
        energies.kinetic = kinetic_energy(model, to);
        energies.elastic = step.stored - forces.constraint_energy;
        energies.contact = forces.constraint_energy;
        energies.plastic_work = to.history.dissipated;
        energies.dissipated += step.plastic_work();
        energies.potential = model.loads.gravitational_potential(to.kinematics()) - self.baseline.potential;
        let by_obstacles = self.obstacles.record(step);
        if let Some(contact) = Contact::of(model) {
            self.exchange = exchanged_forces(contact, to, &account.impulses, step.dt);
        }
        if self.rules.is_static {
            // Along a path of equilibria all work is stored or goes into yielding, however few of them are recorded.
            energies.work = energies.total() - self.baseline.total + to.history.dissipated;
        } else if model.exchanges_energy() {
            self.quadrature.record(step, self.rules, by_obstacles, &before, energies);
        }
        energies.work += account.impulses.work;
        energies.dissipated += account.impulses.dissipated;
        self.reactions.record(step, self.rules);
        let compliance = self.compliance_energy();
        self.budget.record(step, self.rules, &self.energies, self.baseline.total, compliance);
        (self.energies.total() + self.energies.work + self.energies.dissipated).is_finite()
    }

    /// The elastic energy that shows only how far a position-based method is from converging.
    fn compliance_energy(&self) -> f64 {
        if self.rules.is_position_based { self.energies.elastic } else { 0.0 }
    }

    /// In J: the rise in total energy, less the work of pins and loads. What yielding took counts as gained, since an
    /// unstable run can yield as fast as it grows.
    fn gained(&self) -> f64 {
        self.energies.total() - self.compliance_energy()
            + (self.energies.plastic_work - self.baseline.plastic_work)
            - self.baseline.total
            - self.energies.work
    }

    /// The energy gained, as a multiple of the energy supplied and of the allowance for settling into contact.
    pub fn gain(&self) -> f64 {
        self.gained() / (self.budget.supplied + self.budget.settling)
    }

    /// The same with no allowance for settling.
    pub fn strict_gain(&self) -> f64 {
        self.gained() / self.budget.supplied
    }

    /// The energy that the integrator itself has added; negative where it damps.
    pub fn numerical_change(&self) -> f64 {
        self.energies.total() - self.baseline.total - self.energies.work + self.energies.dissipated
    }

    /// In J: what may yet be added, before the run has more energy than it was given.
    pub fn spare_energy(&self) -> f64 {
        TOLERATED_GAIN * self.budget.supplied - self.numerical_change()
    }

    /// Whether the one step since it was `earlier` has added more energy than it may. Its loads have changed by the
    /// fraction `load_change`, which puts as much of their work in doubt.
    pub fn has_gained_since(&self, earlier: &Self, load_change: f64) -> bool {
        let doubt = load_change * (self.energies.work - earlier.energies.work).abs();
        let added = self.numerical_change() - earlier.numerical_change() - doubt;
        added > TOLERATED_GAIN * self.budget.supplied || (added > 0.0 && self.spare_energy() < 0.0)
    }

    /// See [`EnergyBudget::available`].
    pub fn available(&self) -> f64 {
        self.budget.available
    }

    /// In J: the most energy that has changed its form so far. Unlike what was supplied, it leaves out a prestress that is
    /// never released, but for a trace that covers its round-off.
    pub fn energy_in_play(&self) -> f64 {
        let EnergyBudget { supplied, settling, available, .. } = self.budget;
        available.max(supplied - self.baseline.total) + settling + TRACE_OF_PRESTRESS * supplied
    }

    /// 1 for the exact motion, and 0 where the integrator has damped all the vibration away.
    pub fn retained(&self) -> f64 {
        if self.available() > 0.0 { (1.0 + self.numerical_change() / self.available()).max(0.0) } else { 1.0 }
    }
}

fn kinetic_energy(model: &Model, state: &State) -> f64 {
    0.5 * model.mass.norm_squared(&state.velocity)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Graph, ScalarMatrix};
    use crate::math::Vec3;
    use crate::model::{Loads, Mass, Nodes, Pin, Ramp};
    use std::sync::Arc;

    #[test]
    fn a_pin_accelerates_its_row_of_a_consistent_mass() {
        // M = [[2, 1], [1, 2]] along each axis, and the first node is pinned along x.
        let mut matrix = ScalarMatrix::new(Arc::new(Graph::from_stencils(2, |couple| couple(&[0, 1]))));
        for (row, column, mass) in [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 2.0)] {
            matrix.add(row, column, mass);
        }
        let mass = Mass::diagonal(&[3.0; 2]).with_consistent(matrix);
        let nodes = Nodes::of_points(vec![Vec3::zeros(), Vec3::x()], vec![1.0; 2]);
        let loads = Loads::gravity(&[Vec3::zeros(); 2], Ramp::Keys(vec![[0.0; 2]]));
        let model = &Model::new(nodes, mass, Vec::new(), loads, vec![Pin::fixed(vec![0])]);
        let rules = LedgerRules {
            end_weight: 0.5,
            overshoot: 0.0,
            is_explicit: false,
            is_position_based: false,
            is_static: false,
        };
        let (from, forces, account) = (&model.unloaded(), &Forces::new(6), &Account::default());
        let mut ledger = Ledger::new(model, rules, from, forces);

        // No force acts on the second node, so (M Δv)₂ = 0.
        let to = &State { velocity: vec![2.0, 0.0, 0.0, -1.0, 0.0, 0.0], ..from.clone() };
        assert!(ledger.record(StepRecord { model, from, to, dt: 0.5, forces, stored: 0.0, account }));
        assert_eq!(ledger.reactions.forces, [6.0]);
        assert_eq!(
            (ledger.energies.kinetic, ledger.energies.work, ledger.numerical_change()),
            (3.0, 3.0, 0.0)
        );
    }
}
