//! Contact as impulses after a step. Penalty springs take their friction from here too under an explicit
//! integrator, whose step could not resolve the smoothed law.

use super::expected_forces::NormalForces;
use super::tracking::NodeTracker;
use super::{
    BroadPhase, CollisionMesh, Configuration, Contact, ContactMethod, ContactPair, ContactSet, PairKey,
    Proximity,
};
use crate::bodies::Bodies;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::{Constraint, Model, State};
use crate::solver::Impulses;
use std::collections::BTreeMap;

/// Moving nodes out can move others in, so they are looked for again.
const MOST_SEARCHES: usize = 4;
const MOST_SWEEPS: usize = 50;
const VELOCITY_SWEEPS: usize = 8;

/// A depth below this fraction of d̂ is round-off.
const NEGLIGIBLE: f64 = 1e-10;

/// For each pair that has been pushed out, in kg·m: its mass times the depth.
type Lifts = BTreeMap<PairKey, f64>;

/// The constraint on the relative velocity of a pair that is pressed together.
struct VelocityConstraint {
    proximity: Proximity,
    /// An obstacle's part of the relative velocity.
    carried: Vec3,
    /// The relative normal velocity that it must at least have.
    rebound: f64,
    /// In N·s: the impulses so far.
    normal: f64,
    tangential: Vec3,
}

/// The correction of one step.
pub struct Projection<'a> {
    contact: &'a Contact,
    mesh: &'a CollisionMesh,
    /// One over the lumped mass of each free DOF, and zero for the others.
    inverse_mass: &'a [f64],
    /// The start of the step.
    from: &'a State,
}

impl<'a> Projection<'a> {
    pub fn new(contact: &'a Contact, inverse_mass: &'a [f64], from: &'a State) -> Self {
        Self { contact, mesh: &contact.mesh, inverse_mass, from }
    }

    /// Corrects `to`, the end of the step. Returns whether anything touched.
    pub fn correct(&self, broad_phase: &mut BroadPhase, to: &mut State, impulses: &mut Impulses) -> bool {
        let State { displacement, velocity, active_set, last_dt: dt, .. } = to;
        let (set, dt): (&mut ContactSet, f64) = (active_set.get_mut(), *dt);
        let (tracker, began) = (NodeTracker::new(self.contact), Configuration::of(self.from));
        let is_projection = self.contact.law.method == ContactMethod::Projection;
        let mut lifts = Lifts::new();
        if is_projection {
            tracker.track(broad_phase, set, began, displacement, true);
            self.lift(set, displacement, &mut lifts);
        } else {
            let forces = NormalForces::present(self.contact, set, displacement);
            lifts.extend(
                forces.iter().filter(|&(_, force)| force > 0.0).map(|(key, force)| (key, force * dt * dt)),
            );
        }
        if lifts.is_empty() {
            return false;
        }
        // The slide within the step is taken back too, or a body that sticks would creep.
        for pair in &set.pairs {
            let Some(lift) = lifts.get(&pair.key) else { continue };
            let now = set.configuration(displacement);
            let proximity = self.mesh.proximity(pair.key, pair.side, now);
            let impulse = self.impulse_against(&proximity, self.slide(&proximity, now));
            let limit = self.contact.friction_coefficient(proximity.points) * lift;
            self.apply(&proximity, impulse.cap_magnitude(limit), displacement);
        }
        if is_projection {
            for _ in 0..MOST_SEARCHES {
                tracker.track(broad_phase, set, began, displacement, false);
                if !self.lift(set, displacement, &mut lifts) {
                    break;
                }
            }
        }
        let mut constraints = Vec::new();
        for pair in &set.pairs {
            let Some(lift) = lifts.get(&pair.key) else { continue };
            // A penalty spring has given its normal impulse already.
            let normal = if is_projection { 0.0 } else { lift / dt };
            constraints.push(self.constraint(pair, set.configuration(displacement), velocity, normal));
        }
        self.solve_velocities(&mut constraints, velocity);
        for constraint in &constraints {
            self.account_for(constraint, velocity, impulses);
        }
        true
    }

    /// The impulse that takes `excess` from the relative motion.
    fn impulse_against(&self, proximity: &Proximity, excess: Vec3) -> Vec3 {
        let direction = excess.try_normalize(0.0).unwrap_or_default();
        let response =
            self.mesh.inverse_mass_along(proximity, direction, |node| at_node(self.inverse_mass, node));
        if response > 0.0 { -excess / response } else { Vec3::zeros() }
    }

    fn apply(&self, proximity: &Proximity, impulse: Vec3, values: &mut [f64]) {
        for (corner, node) in self.mesh.moving_corners(proximity.points) {
            add_at_node(
                values,
                node,
                impulse.component_mul(&at_node(self.inverse_mass, node)) * proximity.closest.weights[corner],
            );
        }
    }

    fn relative_velocity(&self, constraint: &VelocityConstraint, velocity: &[f64]) -> Vec3 {
        constraint.proximity.closest.relative(&self.mesh.at_corners(velocity, constraint.proximity.points))
            - constraint.carried
    }

    /// How far the pair has slid in this step.
    fn slide(&self, proximity: &Proximity, now: Configuration) -> Vec3 {
        let began = Configuration::of(self.from);
        let [after, before] = [now, began]
            .map(|own| proximity.closest.relative(&self.mesh.at_corners(own.displacement, proximity.points)));
        let carried = self.mesh.obstacle_velocity(proximity, |obstacle, place| {
            now.placements[obstacle].reached_from(&began.placements[obstacle], 1.0).velocity_at(place)
        });
        tangential(proximity, after - before - carried)
    }

    /// Moves nodes out by Gauss-Seidel sweeps, and adds to the `lifts`. Returns whether any was in.
    fn lift(&self, set: &ContactSet, displacement: &mut [f64], lifts: &mut Lifts) -> bool {
        let mut sweep = || {
            let mut has_moved = false;
            for pair in &set.pairs {
                let proximity = self.mesh.proximity(pair.key, pair.side, set.configuration(displacement));
                let impulse = self.impulse_against(&proximity, proximity.closest.normal * proximity.gap);
                if proximity.gap < 0.0 && impulse != Vec3::zeros() {
                    self.apply(&proximity, impulse, displacement);
                    *lifts.entry(pair.key).or_default() += impulse.norm();
                    has_moved |= proximity.gap < -NEGLIGIBLE * self.contact.law.distance;
                }
            }
            has_moved
        };
        (0..MOST_SWEEPS).take_while(|_| sweep()).count() > 0
    }

    fn constraint(
        &self,
        pair: &ContactPair,
        now: Configuration,
        velocity: &[f64],
        normal: f64,
    ) -> VelocityConstraint {
        let proximity = self.mesh.proximity(pair.key, pair.side, now);
        let carried = self
            .mesh
            .obstacle_velocity(&proximity, |obstacle, place| now.placements[obstacle].velocity_at(place));
        let constraint =
            VelocityConstraint { proximity, carried, rebound: 0.0, normal, tangential: Vec3::zeros() };
        // Speed that a node gains within the step does not count as an impact, so one at rest does not hop.
        let impact =
            self.approach(&constraint, &self.from.velocity).min(self.approach(&constraint, velocity));
        VelocityConstraint { rebound: self.contact.law.restitution * impact, ..constraint }
    }

    /// The speed at which the pair closes.
    fn approach(&self, constraint: &VelocityConstraint, velocity: &[f64]) -> f64 {
        (-self.relative_velocity(constraint, velocity).dot(&constraint.proximity.closest.normal)).max(0.0)
    }

    /// Gauss-Seidel on the velocities, with each pair's total impulse kept within Coulomb's cone.
    fn solve_velocities(&self, constraints: &mut [VelocityConstraint], velocity: &mut [f64]) {
        for sweep in 0..VELOCITY_SWEEPS {
            for constraint in &mut *constraints {
                let (proximity, normal) = (constraint.proximity, constraint.proximity.closest.normal);
                if self.contact.law.method == ContactMethod::Projection {
                    let excess = normal
                        * (self.relative_velocity(constraint, velocity).dot(&normal) - constraint.rebound);
                    let change =
                        self.impulse_against(&proximity, excess).dot(&normal).max(-constraint.normal);
                    self.apply(&proximity, normal * change, velocity);
                    constraint.normal += change;
                }
                let full = self.impulse_against(
                    &proximity,
                    tangential(&proximity, self.relative_velocity(constraint, velocity)),
                );
                let total = match self.contact.law.tangential_scale {
                    1.0 => (constraint.tangential + full).cap_magnitude(
                        self.contact.friction_coefficient(proximity.points) * constraint.normal,
                    ),
                    scale if sweep == 0 => full * (1.0 - scale),
                    _ => constraint.tangential,
                };
                self.apply(
                    &proximity,
                    total - std::mem::replace(&mut constraint.tangential, total),
                    velocity,
                );
            }
        }
    }

    fn account_for(&self, constraint: &VelocityConstraint, velocity: &[f64], impulses: &mut Impulses) {
        let (proximity, normal) = (
            &constraint.proximity,
            if self.contact.law.method == ContactMethod::Projection { constraint.normal } else { 0.0 },
        );
        let impulse = proximity.closest.normal * normal + constraint.tangential;
        let on_corners = proximity.closest.weights.map(|weight| impulse * weight);
        impulses.on_nodes.resize(velocity.len(), 0.0);
        self.mesh.scatter(proximity.points, &on_corners, 1.0, &mut impulses.on_nodes);
        if let Some(obstacle) = self.mesh.obstacle_of(proximity.points) {
            for (corner, _) in self.mesh.moving_corners(proximity.points) {
                impulses.add_from_boundary(obstacle, on_corners[corner]);
            }
        }
        self.mesh.record_impulses(proximity, &on_corners, &mut impulses.exchange);
        impulses.work += impulse.dot(&constraint.carried);
        for (corner, node) in self.mesh.moving_corners(proximity.points) {
            let is_pinned =
                at_node(self.inverse_mass, node).map(|inverse_mass| f64::from(inverse_mass == 0.0));
            impulses.work -= on_corners[corner].component_mul(&is_pinned).dot(&at_node(velocity, node));
        }
        // An impulse works at the mean of the velocities before and after it.
        let mean = 0.5
            * (self.relative_velocity(constraint, &self.from.velocity)
                + self.relative_velocity(constraint, velocity));
        impulses.dissipated += (-impulse.dot(&mean)).max(0.0);
    }
}

fn tangential(proximity: &Proximity, vector: Vec3) -> Vec3 {
    vector - proximity.closest.normal * proximity.closest.normal.dot(&vector)
}

/// Why the method `name` cannot step these `bodies` with the contact of `model`, if it cannot. An impulse here moves
/// only the nodes that it acts on, which would not conserve the momentum of a consistent mass.
pub fn impulse_refusal(name: &str, is_implicit: bool, model: &Model, bodies: &Bodies) -> Option<String> {
    let contact = Contact::of(model)?;
    let body = bodies.iter().find(|body| !body.data().mass.is_diagonal())?;
    let impulsive = match contact.law.method {
        ContactMethod::Projection => "contact by `projection`",
        ContactMethod::Penalty if !is_implicit && contact.has_friction() => {
            "friction under an explicit integrator"
        }
        ContactMethod::Penalty | ContactMethod::Barrier => return None,
    };
    Some(format!(
        "{name} cannot step `{}`: its `mass` is `consistent`, and {impulsive} needs a lumped one. Set mass = \"lumped\", or use an implicit integrator with `barrier` or `penalty`",
        body.key()
    ))
}
