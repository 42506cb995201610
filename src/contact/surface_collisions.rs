//! What lies between the particles of a constraint method: edges and triangles, against obstacles and one another.
//!
//! The pairs are those of projection. Within a substep they are parted by projected Gauss-Seidel sweeps, so a pair lets go
//! where it pushed too soon, and the bound of its friction is its whole push.

use super::narrow_phase::LEFT;
use super::surface_search::SurfaceSearch;
use super::tracking::{NodeTracker, TrackedMove};
use super::{ActivationDistances, BroadPhase, Contact, ContactPair, ContactSet, PairKey, Proximity};
use crate::geometry::{Corners, Placement, gather};
use crate::math::Vec3;
use crate::model::Model;
use crate::solver::Impulses;
use std::collections::BTreeMap;
use std::sync::Arc;

const PASSES: usize = 4;

/// A depth below this fraction of the mean edge is round-off.
const NEGLIGIBLE: f64 = 1e-11;

/// The nodes that a constraint method moves.
pub trait MovingNodes {
    fn position(&self, node: usize) -> Vec3;

    /// One over its mass along each free axis, and zero along the others.
    fn inverse_mass(&self, node: usize) -> Vec3;

    /// Moves it by `pull`, which is mass times distance.
    fn push(&mut self, node: usize, pull: Vec3);
}

/// What a pair has done in this substep, in kg·m.
struct SurfacePush {
    /// As it was when it last pushed.
    proximity: Proximity,
    normal: f64,
    tangential: Vec3,
    on_corners: Corners,
}

pub struct SurfaceCollisions {
    contact: Arc<Contact>,
    broad_phase: BroadPhase,
    search: SurfaceSearch,
    activation: ActivationDistances,
    pairs: Vec<ContactPair>,
    pushes: BTreeMap<PairKey, SurfacePush>,
    /// The points of the collision mesh where the substep began, and where they are now.
    from: Vec<Vec3>,
    to: Vec<Vec3>,
    /// The obstacles at the end of the substep, with their moves in it as velocities.
    placements: Vec<Placement>,
    is_first_sweep: bool,
    /// The fraction of its sliding that a touching pair keeps in a substep, where that stands in for friction.
    tangential_scale: f64,
}

impl SurfaceCollisions {
    /// `None` if nothing can slip between the particles. With `has_particles`, the method has those meet one another.
    pub fn new(model: &Model, substeps: u64, has_particles: bool) -> Option<Self> {
        let contact = Contact::shared(model)?;
        Some(Self {
            search: SurfaceSearch::new(&contact, has_particles)?,
            broad_phase: BroadPhase::new(&contact.mesh, &model.free),
            activation: ActivationDistances::default(),
            pairs: Vec::new(),
            pushes: BTreeMap::new(),
            from: contact.mesh.rest.clone(),
            to: contact.mesh.rest.clone(),
            placements: Vec::new(),
            is_first_sweep: true,
            tangential_scale: contact.law.tangential_scale.powf((substeps as f64).recip()),
            contact,
        })
    }

    /// Takes up the pairs of the `set` that a step begins with.
    pub fn begin_step(&mut self, set: &ContactSet) {
        self.activation.clone_from(&set.activation);
        self.pairs.clear();
        self.pairs.extend(set.pairs.iter().filter(|pair| self.search.wants(&self.contact, pair.key)));
    }

    /// Leaves its pairs in the `set` that a step ends with, and lowers that one's smallest gap to theirs.
    pub fn end_step(&self, set: &mut ContactSet) {
        set.pairs.clone_from(&self.pairs);
        set.min_gap = self.pairs.iter().map(|pair| self.proximity(pair).gap).fold(set.min_gap, f64::min);
    }

    /// Begins a substep in which each node leaves its `start`, and the obstacles move between two placements.
    pub fn begin_substep(&mut self, start: impl Fn(usize) -> Vec3, [from, to]: [&[Placement]; 2]) {
        let mesh = &self.contact.mesh;
        for (place, &node) in self.from.iter_mut().zip(&mesh.nodes) {
            *place = start(node as usize);
        }
        for point in mesh.nodes.len()..mesh.rest.len() {
            let obstacle = mesh.owner(point as u32) - mesh.bodies;
            self.from[point] = from[obstacle].carry(mesh.rest[point]);
            self.to[point] = to[obstacle].carry(mesh.rest[point]);
        }
        self.placements.clear();
        self.placements.extend(to.iter().zip(from).map(|(to, from)| to.reached_from(from, 1.0)));
        self.pushes.clear();
        self.is_first_sweep = true;
    }

    fn track(&mut self, nodes: &impl MovingNodes, may_let_go: bool) {
        let Self { contact, broad_phase, activation, from, to, .. } = self;
        for (place, &node) in to.iter_mut().zip(&contact.mesh.nodes) {
            *place = nodes.position(node as usize);
        }
        let candidates = self.search.candidates(contact, broad_phase, [from, to]);
        let path = TrackedMove { from, to, activation, broad_phase };
        NodeTracker::new(contact).track_among(candidates, &mut self.pairs, path, may_let_go);
    }

    fn proximity(&self, pair: &ContactPair) -> Proximity {
        self.contact.mesh.proximity_at(pair.key, pair.side, |point| self.to[point as usize])
    }

    /// The relative move along the unit vector `direction` that a unit pull along it causes.
    fn response(&self, nodes: &impl MovingNodes, proximity: &Proximity, direction: Vec3) -> f64 {
        self.contact.mesh.inverse_mass_along(proximity, direction, |node| nodes.inverse_mass(node))
    }

    /// An obstacle's part of the relative move of a pair in this substep.
    fn carried(&self, proximity: &Proximity) -> Vec3 {
        let move_at = |obstacle: usize, place: Vec3| self.placements[obstacle].velocity_at(place);
        self.contact.mesh.obstacle_velocity(proximity, move_at)
    }

    /// The relative move of a pair, if each of its corners that is a node makes the move that `of_corner` gives.
    fn relative(&self, proximity: &Proximity, of_corner: impl Fn(usize, usize) -> Vec3) -> Vec3 {
        let corners = self.contact.mesh.moving_corners(proximity.points);
        corners
            .map(|(corner, node)| of_corner(corner, node) * proximity.closest.weights[corner])
            .sum::<Vec3>()
            - self.carried(proximity)
    }

    fn travel(&self, proximity: &Proximity) -> Vec3 {
        let [from, to] = [&self.from, &self.to].map(|positions| gather(positions, proximity.points));
        self.relative(proximity, |corner, _| to[corner] - from[corner])
    }

    /// One sweep. Returns whether any pair has pushed in this substep.
    pub fn separate(&mut self, nodes: &mut impl MovingNodes) -> bool {
        let may_let_go = std::mem::take(&mut self.is_first_sweep);
        self.track(nodes, may_let_go);
        for _ in 0..PASSES {
            for place in 0..self.pairs.len() {
                self.part(self.pairs[place], nodes);
            }
        }
        !self.pushes.is_empty()
    }

    fn part(&mut self, pair: ContactPair, nodes: &mut impl MovingNodes) {
        let proximity = self.proximity(&pair);
        let (normal, points) = (proximity.closest.normal, proximity.points);
        let earlier = self.pushes.get(&pair.key).map(|push| (push.normal, push.tangential, push.on_corners));
        let response = self.response(nodes, &proximity, normal);
        if response == 0.0 || (proximity.gap >= 0.0 && earlier.is_none()) {
            return;
        }
        let (pushed, held, mut on_corners) = earlier.unwrap_or_default();
        let push = (pushed - proximity.gap / response).max(0.0);
        let travel = self.travel(&proximity);
        let slide = travel - normal * normal.dot(&travel);
        let yielding = self.response(nodes, &proximity, slide.try_normalize(0.0).unwrap_or_default());
        let sticking = if yielding > 0.0 { held - slide / yielding } else { held };
        let hold = if self.tangential_scale < 1.0 && push > 0.0 {
            sticking * (1.0 - self.tangential_scale)
        } else {
            sticking.cap_magnitude(self.contact.friction_coefficient(points) * push)
        };
        let change = normal * (push - pushed) + hold - held;
        for (corner, node) in self.contact.mesh.moving_corners(points) {
            let pull = change * proximity.closest.weights[corner];
            nodes.push(node, pull);
            on_corners[corner] += pull;
            self.to[points[corner] as usize] = nodes.position(node);
        }
        self.pushes.insert(pair.key, SurfacePush { proximity, normal: push, tangential: hold, on_corners });
    }

    /// Moves out what is still in, with no friction, and lets nothing go. Returns whether anything was.
    pub fn lift(&mut self, nodes: &mut impl MovingNodes) -> bool {
        self.track(nodes, false);
        let (mesh, mut has_moved) = (&self.contact.mesh, false);
        for pair in &self.pairs {
            let proximity = self.proximity(pair);
            let response = self.response(nodes, &proximity, proximity.closest.normal);
            if proximity.gap < -NEGLIGIBLE * mesh.mean_edge && response > 0.0 {
                let pull = proximity.closest.normal * (-proximity.gap / response);
                for (corner, node) in mesh.moving_corners(proximity.points) {
                    nodes.push(node, pull * proximity.closest.weights[corner]);
                    self.to[proximity.points[corner] as usize] = nodes.position(node);
                }
                has_moved = true;
            }
        }
        has_moved
    }

    /// Each node that a pair has moved in this substep, with that pair's pull on it.
    pub fn pulls(&self) -> impl Iterator<Item = (usize, Vec3)> {
        self.pushes.values().flat_map(|push| {
            let corners = self.contact.mesh.moving_corners(push.proximity.points);
            corners.map(|(corner, node)| (node, push.on_corners[corner]))
        })
    }

    /// Catches what the last sweep has left crossed, and drops the pairs that have parted.
    pub fn end_substep(&mut self, nodes: &impl MovingNodes) {
        self.track(nodes, true);
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.retain(|pair| self.proximity(pair).gap < LEFT * self.contact.law.distance);
        self.pairs = pairs;
    }

    /// Gives each pair that has pushed its rebound, and no other speed along its normal. `moves` are the velocities times
    /// the substep, and `earlier` gives those that it began with.
    pub fn rebound(&mut self, moves: &mut impl MovingNodes, earlier: impl Fn(usize) -> Vec3) {
        let mut pushes = std::mem::take(&mut self.pushes);
        for push in pushes.values_mut().filter(|push| push.normal > 0.0) {
            let (proximity, normal) = (&push.proximity, push.proximity.closest.normal);
            let approach = -normal.dot(&self.relative(proximity, |_, node| earlier(node)));
            let parting = normal.dot(&self.relative(proximity, |_, node| moves.position(node)));
            let lack = self.contact.law.restitution * approach.max(0.0) - parting;
            let kick = normal * (lack / self.response(moves, proximity, normal)).max(-push.normal);
            for (corner, node) in self.contact.mesh.moving_corners(proximity.points) {
                moves.push(node, kick * proximity.closest.weights[corner]);
                push.on_corners[corner] += kick * proximity.closest.weights[corner];
            }
        }
        self.pushes = pushes;
    }

    /// Enters the pushes of a substep of `dt`.
    pub fn account(&self, dt: f64, impulses: &mut Impulses) {
        for push in self.pushes.values() {
            let impulse = (push.proximity.closest.normal * push.normal + push.tangential) / dt;
            if let Some(obstacle) = self.contact.mesh.obstacle_of(push.proximity.points) {
                impulses.add_from_boundary(obstacle, push.on_corners.iter().sum::<Vec3>() / dt);
            }
            let on_corners = push.on_corners.map(|own| own / dt);
            self.contact.mesh.record_impulses(&push.proximity, &on_corners, &mut impulses.exchange);
            impulses.work += impulse.dot(&self.carried(&push.proximity)) / dt;
            impulses.dissipated += (-impulse.dot(&self.travel(&push.proximity)) / dt).max(0.0);
        }
    }
}
