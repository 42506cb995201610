//! Contact within the sweeps of a position-based method.
//!
//! In each sweep an obstacle takes back what it did to a particle, and does afresh what is needed now (Dykstra's
//! projection). So it lets go where it pushed too soon, and the bound of its friction is its whole push.

use super::particle_collisions::ParticleCollisions;
use super::particles::{PaddedPoint, Particles, point, vector};
use crate::contact::{Contact, Particle, ParticleObstacles};
use crate::geometry::Placement;
use crate::linalg::Graph;
use crate::math::Vec3;
use crate::solver::Impulses;
use std::sync::Arc;

pub struct SweepCollisions {
    contact: Arc<Contact>,
    obstacles: ParticleObstacles,
    pairs: Option<ParticleCollisions>,
    /// The nodes that can collide, with their radii.
    spheres: Vec<(usize, f64)>,
    /// How far each obstacle has moved each of `spheres` in this substep.
    corrections: Vec<Vec<Vec3>>,
}

#[inline(always)]
fn particle(particles: &Particles, node: usize, radius: f64) -> Particle {
    let freedom = vector(particles.inverse_mass[node]).map(|inverse_mass| f64::from(inverse_mass > 0.0));
    Particle { start: vector(particles.starts[node]) + particles.origin, radius, freedom }
}

impl SweepCollisions {
    pub fn new(contact: &Arc<Contact>, graph: &Arc<Graph>, particles: &Particles, substeps: u64) -> Self {
        let nodes =
            contact.mesh.nodes.iter().map(|&node| node as usize).zip(contact.mesh.radii.iter().copied());
        let spheres: Vec<_> = nodes.filter(|&(node, _)| particles.inverse_mass[node] != [0.0; 4]).collect();
        Self {
            obstacles: ParticleObstacles::new(contact, substeps),
            pairs: ParticleCollisions::new(contact, graph),
            corrections: vec![vec![Vec3::zeros(); spheres.len()]; contact.obstacles.len()],
            spheres,
            contact: contact.clone(),
        }
    }

    /// Call it once the particles are at their predicted positions.
    pub fn begin_substep(&mut self, particles: &Particles, [from, to]: [&[Placement]; 2], is_first: bool) {
        self.obstacles.place(from, to);
        for corrections in &mut self.corrections {
            corrections.fill(Vec3::zeros());
        }
        if let Some(pairs) = &mut self.pairs {
            pairs.begin_substep(particles, is_first);
        }
    }

    /// One sweep. The obstacles come last, so that they are never entered.
    pub fn resolve(&mut self, particles: &mut Particles) {
        if let Some(pairs) = &mut self.pairs {
            pairs.separate(particles);
        }
        for (obstacle, corrections) in self.corrections.iter_mut().enumerate() {
            for (&(node, radius), correction) in self.spheres.iter().zip(corrections) {
                let uncorrected = vector(particles.positions[node]) - *correction;
                *correction = self.obstacles.hold(
                    obstacle,
                    particle(particles, node, radius),
                    uncorrected + particles.origin,
                );
                particles.positions[node] = point(uncorrected + *correction);
            }
        }
    }

    /// Sets how far contact has moved each node in this substep.
    pub fn corrections(&self, particles: &Particles, total: &mut [PaddedPoint]) {
        total.fill([0.0; 4]);
        if let Some(pairs) = &self.pairs {
            pairs.add_corrections(particles, total);
        }
        for (&(node, _), correction) in
            self.corrections.iter().flat_map(|corrections| self.spheres.iter().zip(corrections))
        {
            total[node] = point(vector(total[node]) + correction);
        }
    }

    /// Gives each particle that touches an obstacle its rebound, and no other speed along the normal, by moving where it came from.
    pub fn end_substep(&self, particles: &mut Particles, dt: f64, impulses: &mut Impulses) {
        impulses.dissipated += self.pairs.as_ref().map_or(0.0, |pairs| pairs.dissipated(particles, dt));
        for (obstacle, corrections) in self.corrections.iter().enumerate() {
            for (&(node, radius), &correction) in
                self.spheres.iter().zip(corrections).filter(|(_, correction)| **correction != Vec3::zeros())
            {
                let (own, position) =
                    (particle(particles, node, radius), vector(particles.positions[node]) + particles.origin);
                let way = self
                    .obstacles
                    .escape(obstacle, own, position - correction)
                    .unwrap_or_default()
                    .component_mul(&own.freedom);
                let (normal, carried) =
                    (way.try_normalize(0.0).unwrap_or_default(), self.obstacles.carried(obstacle, own.start));
                let (before, travel) = (vector(particles.moves[node]), particles.travel(node));
                let rebound = self.contact.law.restitution * normal.dot(&(carried - before)).max(0.0);
                let lift = rebound - normal.dot(&(travel - carried));
                let slide =
                    (travel - carried).component_mul(&own.freedom) - normal * normal.dot(&(travel - carried));
                // Friction has already acted for the push that brought the particle out.
                let kick = normal * lift
                    - slide.cap_magnitude(self.contact.obstacles[obstacle].friction * lift.max(0.0));
                particles.starts[node] = point(vector(particles.starts[node]) - kick);
                let impulse = (correction + kick) / (dt * vector(particles.inverse_mass[node]).max());
                self.obstacles.account(
                    obstacle,
                    impulse,
                    [own.start, 0.5 * (before + travel + kick)],
                    dt,
                    impulses,
                );
            }
        }
    }

    pub fn min_gap(&self, particles: &Particles) -> f64 {
        let gaps = self.spheres.iter().map(|&(node, radius)| {
            self.obstacles.gap(vector(particles.positions[node]) + particles.origin, radius)
        });
        gaps.chain(self.pairs.as_ref().map(|pairs| pairs.min_gap(particles)))
            .fold(self.contact.law.distance, f64::min)
    }
}
