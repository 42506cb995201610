//! Contact within the sweeps of a position-based method.
//!
//! In each sweep an obstacle takes back what it did to a particle, and does afresh what is needed now (Dykstra's
//! projection). So it lets go where it pushed too soon, and the bound of its friction is its whole push.

use super::particle_collisions::ParticleCollisions;
use super::particles::{PaddedPoint, Particles, point, vector};
use crate::contact::{Contact, ContactSet, MovingNodes, Particle, ParticleObstacles, SurfaceCollisions};
use crate::geometry::Placement;
use crate::math::Vec3;
use crate::model::Model;
use crate::solver::Impulses;
use std::sync::Arc;

pub struct SweepCollisions {
    contact: Arc<Contact>,
    obstacles: ParticleObstacles,
    pairs: Option<ParticleCollisions>,
    surfaces: Option<SurfaceCollisions>,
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

impl MovingNodes for Particles {
    fn position(&self, node: usize) -> Vec3 {
        vector(self.positions[node]) + self.origin
    }

    fn inverse_mass(&self, node: usize) -> Vec3 {
        vector(self.inverse_mass[node])
    }

    fn push(&mut self, node: usize, pull: Vec3) {
        Particles::push(self, node, pull);
    }
}

/// The particles' moves in this substep, which are changed by moving where they came from.
struct Travels<'a>(&'a mut Particles);

impl MovingNodes for Travels<'_> {
    fn position(&self, node: usize) -> Vec3 {
        self.0.travel(node)
    }

    fn inverse_mass(&self, node: usize) -> Vec3 {
        self.0.inverse_mass(node)
    }

    fn push(&mut self, node: usize, pull: Vec3) {
        self.0.starts[node] =
            point(vector(self.0.starts[node]) - pull.component_mul(&self.inverse_mass(node)));
    }
}

impl SweepCollisions {
    pub fn new(contact: &Arc<Contact>, model: &Model, particles: &Particles, substeps: u64) -> Self {
        let nodes =
            contact.mesh.nodes.iter().map(|&node| node as usize).zip(contact.mesh.radii.iter().copied());
        let spheres: Vec<_> = nodes.filter(|&(node, _)| particles.inverse_mass[node] != [0.0; 4]).collect();
        Self {
            obstacles: ParticleObstacles::new(contact, substeps),
            pairs: ParticleCollisions::new(contact, model.graph()),
            surfaces: SurfaceCollisions::new(model, substeps, true),
            corrections: vec![vec![Vec3::zeros(); spheres.len()]; contact.obstacles.len()],
            spheres,
            contact: contact.clone(),
        }
    }

    pub fn begin_step(&mut self, set: &ContactSet) {
        if let Some(surfaces) = &mut self.surfaces {
            surfaces.begin_step(set);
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
        if let Some(surfaces) = &mut self.surfaces {
            surfaces.begin_substep(|node| vector(particles.starts[node]) + particles.origin, [from, to]);
        }
    }

    /// One sweep. The obstacles come last, so that they are never entered.
    pub fn resolve(&mut self, particles: &mut Particles) {
        if let Some(pairs) = &mut self.pairs {
            pairs.separate(particles);
        }
        if let Some(surfaces) = &mut self.surfaces {
            surfaces.separate(particles);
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
        for (node, pull) in self.surfaces.iter().flat_map(SurfaceCollisions::pulls) {
            total[node] = point(vector(total[node]) + pull.component_mul(&particles.inverse_mass(node)));
        }
        for (&(node, _), correction) in
            self.corrections.iter().flat_map(|corrections| self.spheres.iter().zip(corrections))
        {
            total[node] = point(vector(total[node]) + correction);
        }
    }

    /// Gives each particle that touches an obstacle its rebound, and no other speed along the normal, by moving where it came from.
    pub fn end_substep(&mut self, particles: &mut Particles, dt: f64, impulses: &mut Impulses) {
        impulses.dissipated += self.pairs.as_ref().map_or(0.0, |pairs| pairs.dissipated(particles, dt));
        if let Some(pairs) = &self.pairs {
            pairs.record_impulses(particles, dt, &mut impulses.exchange);
        }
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
                let mesh = &self.contact.mesh;
                impulses.exchange.add_between([mesh.body_of(node), mesh.bodies + obstacle], impulse);
                impulses.exchange.add_normal(node, normal * normal.dot(&impulse));
                self.obstacles.account(
                    obstacle,
                    impulse,
                    [own.start, 0.5 * (before + travel + kick)],
                    dt,
                    impulses,
                );
            }
        }
        if let Some(surfaces) = &mut self.surfaces {
            surfaces.end_substep(particles);
            let earlier = std::mem::take(&mut particles.moves);
            surfaces.rebound(&mut Travels(particles), |node| vector(earlier[node]));
            particles.moves = earlier;
            surfaces.account(dt, impulses);
        }
    }

    /// Gives the `set` of the step's end its pairs and its smallest gap.
    pub fn end_step(&self, particles: &Particles, set: &mut ContactSet) {
        set.min_gap = self.min_gap(particles);
        if let Some(surfaces) = &self.surfaces {
            surfaces.end_step(set);
        }
    }

    fn min_gap(&self, particles: &Particles) -> f64 {
        let gaps = self.spheres.iter().map(|&(node, radius)| {
            self.obstacles.gap(vector(particles.positions[node]) + particles.origin, radius)
        });
        gaps.chain(self.pairs.as_ref().map(|pairs| pairs.min_gap(particles)))
            .fold(self.contact.law.distance, f64::min)
    }
}
