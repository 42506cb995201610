//! Contact within the sweeps of a position-based method.
//!
//! In each sweep an obstacle takes back what it did to a particle, and does afresh what is needed now (Dykstra's
//! projection). So it lets go where it pushed too soon, and the bound of its friction is its whole push.

use super::crowd::Crowd;
use super::{Bead, Contact, Impulses, Placement, Walls};
use crate::constraint::{Particles, Point, point, vector};
use crate::math::Vec3;
use crate::sparse::Graph;
use std::sync::Arc;

pub struct Collisions {
    contact: Arc<Contact>,
    walls: Walls,
    crowd: Option<Crowd>,
    /// The nodes that can touch, with their radii.
    beads: Vec<(usize, f64)>,
    /// How far each wall has moved each of them in this substep.
    holds: Vec<Vec<Vec3>>,
}

#[inline(always)]
fn bead(particles: &Particles, node: usize, radius: f64) -> Bead {
    let freedom = vector(particles.mobility[node]).map(|mobility| f64::from(mobility > 0.0));
    Bead { start: vector(particles.starts[node]) + particles.origin, radius, freedom }
}

impl Collisions {
    pub fn new(contact: &Arc<Contact>, graph: &Arc<Graph>, particles: &Particles, substeps: u64) -> Self {
        let nodes = contact
            .surface
            .nodes
            .iter()
            .map(|&node| node as usize)
            .zip(contact.surface.radii.iter().copied());
        let beads: Vec<_> = nodes.filter(|&(node, _)| particles.mobility[node] != [0.0; 4]).collect();
        Self {
            walls: Walls::new(contact, substeps),
            crowd: Crowd::new(contact, graph),
            holds: vec![vec![Vec3::zeros(); beads.len()]; contact.obstacles.len()],
            beads,
            contact: contact.clone(),
        }
    }

    /// Once the particles have been moved to where they would coast.
    pub fn begin_substep(&mut self, particles: &Particles, [from, to]: [&[Placement]; 2], is_first: bool) {
        self.walls.place(from, to);
        self.holds.iter_mut().for_each(|holds| holds.fill(Vec3::zeros()));
        self.crowd.iter_mut().for_each(|crowd| crowd.begin_substep(particles, is_first));
    }

    /// One sweep. The obstacles come last, so that they are never entered.
    pub fn resolve(&mut self, particles: &mut Particles) {
        self.crowd.iter_mut().for_each(|crowd| crowd.part(particles));
        for (wall, holds) in self.holds.iter_mut().enumerate() {
            for (&(node, radius), hold) in self.beads.iter().zip(holds) {
                let unheld = vector(particles.places[node]) - *hold;
                *hold = self.walls.hold(wall, bead(particles, node, radius), unheld + particles.origin);
                particles.places[node] = point(unheld + *hold);
            }
        }
    }

    /// Sets how far contact has moved each node in this substep.
    pub fn holds(&self, particles: &Particles, held: &mut [Point]) {
        held.fill([0.0; 4]);
        self.crowd.iter().for_each(|crowd| crowd.add_holds(particles, held));
        for (&(node, _), hold) in self.holds.iter().flat_map(|holds| self.beads.iter().zip(holds)) {
            held[node] = point(vector(held[node]) + hold);
        }
    }

    /// Gives each particle that touches an obstacle its rebound, and no other speed along the normal, by moving where it came from.
    pub fn end_substep(&self, particles: &mut Particles, dt: f64, impulses: &mut Impulses) {
        impulses.dissipated += self.crowd.as_ref().map_or(0.0, |crowd| crowd.dissipated(particles, dt));
        for (wall, holds) in self.holds.iter().enumerate() {
            for (&(node, radius), &hold) in
                self.beads.iter().zip(holds).filter(|(_, hold)| **hold != Vec3::zeros())
            {
                let (own, place) =
                    (bead(particles, node, radius), vector(particles.places[node]) + particles.origin);
                let way = self
                    .walls
                    .escape(wall, own, place - hold)
                    .unwrap_or_default()
                    .component_mul(&own.freedom);
                let (normal, carried) =
                    (way.try_normalize(0.0).unwrap_or_default(), self.walls.carried(wall, own.start));
                let (before, travel) = (vector(particles.moves[node]), particles.travel(node));
                let rebound = self.contact.law.restitution * normal.dot(&(carried - before)).max(0.0);
                let lift = rebound - normal.dot(&(travel - carried));
                let slide =
                    (travel - carried).component_mul(&own.freedom) - normal * normal.dot(&(travel - carried));
                // Friction has already been given its share of the push that brought the particle out.
                let kick = normal * lift
                    - slide.cap_magnitude(self.contact.obstacles[wall].friction * lift.max(0.0));
                particles.starts[node] = point(vector(particles.starts[node]) - kick);
                let impulse = (hold + kick) / (dt * vector(particles.mobility[node]).max());
                self.walls.account(wall, impulse, [own.start, 0.5 * (before + travel + kick)], dt, impulses);
            }
        }
    }

    pub fn min_gap(&self, particles: &Particles) -> f64 {
        let gaps = self
            .beads
            .iter()
            .map(|&(node, radius)| self.walls.gap(vector(particles.places[node]) + particles.origin, radius));
        gaps.chain(self.crowd.as_ref().map(|crowd| crowd.min_gap(particles)))
            .fold(self.contact.law.distance, f64::min)
    }
}
