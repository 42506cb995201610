//! Particles that keep two radii apart, found by a spatial hash.

use super::particles::{PaddedPoint, Particles, point, vector};
use crate::contact::Contact;
use crate::geometry::neighbouring_pairs;
use crate::linalg::Graph;
use crate::math::Vec3;
use crate::solver::Exchange;
use std::sync::Arc;

/// Pairs are listed within this fraction of the largest radius of touching, and again once a particle has strayed by half of that.
const MARGIN: f64 = 1.0;

/// Particles of one body that are near at rest may come to this fraction of their distance there.
const NEAR_AT_REST: f64 = 0.9;

struct CollidingParticle {
    node: u32,
    body: u32,
    radius: f64,
}

struct ParticlePair {
    members: [u32; 2],
    nodes: [u32; 2],
    distance: f64,
    /// The correction of the first node in this substep, in kg·m.
    correction: Vec3,
}

pub struct ParticleCollisions {
    contact: Arc<Contact>,
    /// Nodes that the graph couples never collide.
    graph: Arc<Graph>,
    members: Vec<CollidingParticle>,
    /// The largest radius, in m.
    largest: f64,
    /// The positions of `members` when `pairs` was listed.
    listed_at: Vec<Vec3>,
    pairs: Vec<ParticlePair>,
}

impl ParticleCollisions {
    /// Why the particles of `contact` are too crowded to list their pairs, if they are.
    pub fn crowding(contact: &Contact) -> Option<String> {
        let dense = contact.mesh.profiles.iter().filter(|profile| profile.is_dense);
        let smallest = dense.map(|profile| profile.particle_radius).reduce(f64::min)?;
        contact.crowding(&contact.mesh.rest, (2.0 + MARGIN) * smallest)
    }

    /// `None` if no two particles can meet.
    pub fn new(contact: &Arc<Contact>, graph: &Arc<Graph>) -> Option<Self> {
        let mesh = &contact.mesh;
        let thin = || mesh.profiles.iter().filter(|profile| !profile.is_solid);
        if !thin().any(|profile| profile.is_dense) || (thin().count() == 1 && !contact.law.is_self_colliding)
        {
            return None;
        }
        let members = mesh.body_points().filter(|&point| mesh.is_thin(point)).map(|point| {
            let body = mesh.owner(point);
            CollidingParticle {
                node: mesh.nodes[point as usize],
                body: body as u32,
                radius: mesh.profiles[body].particle_radius,
            }
        });
        Some(Self {
            members: members.collect(),
            largest: thin().map(|profile| profile.particle_radius).fold(0.0, f64::max),
            listed_at: Vec::new(),
            pairs: Vec::new(),
            contact: contact.clone(),
            graph: graph.clone(),
        })
    }

    /// The list is made anew in each step, so that a resumed run has the same one.
    pub fn begin_substep(&mut self, particles: &Particles, is_first: bool) {
        let position = |particle: &CollidingParticle| vector(particles.positions[particle.node as usize]);
        let moves =
            || self.members.iter().zip(&self.listed_at).map(|(particle, listed)| position(particle) - listed);
        let (mean, slack) = (moves().sum::<Vec3>() / self.members.len() as f64, 0.5 * MARGIN * self.largest);
        if is_first || moves().any(|moved| (moved - mean).norm_squared() > slack * slack) {
            self.listed_at = self.members.iter().map(position).collect();
            self.list(particles);
        }
        for pair in &mut self.pairs {
            pair.correction = Vec3::zeros();
        }
    }

    fn list(&mut self, particles: &Particles) {
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.clear();
        neighbouring_pairs(&self.listed_at, (2.0 + MARGIN) * self.largest, |members| {
            if let Some(pair) = self.pair(members, particles) {
                pairs.push(pair);
            }
        });
        self.pairs = pairs;
    }

    #[inline(always)]
    fn pair(&self, members: [usize; 2], particles: &Particles) -> Option<ParticlePair> {
        let [a, b] = members.map(|particle| &self.members[particle]);
        let (nodes, profiles) = ([a.node, b.node], &self.contact.mesh.profiles);
        let cutoff = a.radius + b.radius + MARGIN * self.largest;
        if (self.listed_at[members[0]] - self.listed_at[members[1]]).norm_squared() > cutoff * cutoff
            || !(profiles[a.body as usize].is_dense || profiles[b.body as usize].is_dense)
            || (a.body == b.body
                && (!self.contact.law.is_self_colliding
                    || self.graph.neighbours(a.node as usize).contains(&b.node)))
        {
            return None;
        }
        let at_rest =
            (vector(particles.rest[a.node as usize]) - vector(particles.rest[b.node as usize])).norm();
        // Bodies that start apart by their thickness must not be thrown apart by a particle radius that is only a default.
        let thickness = if a.body == b.body {
            0.0
        } else {
            profiles[a.body as usize].radius + profiles[b.body as usize].radius
        };
        let distance = (a.radius + b.radius).min(NEAR_AT_REST * at_rest).max(thickness);
        Some(ParticlePair {
            members: members.map(|particle| particle as u32),
            nodes,
            distance,
            correction: Vec3::zeros(),
        })
    }

    /// One sweep. Each pair takes back what it did, and does afresh what is needed now.
    pub fn separate(&mut self, particles: &mut Particles) {
        for pair in &mut self.pairs {
            let [a, b] = pair.nodes.map(|node| node as usize);
            let between = vector(particles.positions[a]) - vector(particles.positions[b]);
            if between.norm_squared() >= pair.distance * pair.distance && pair.correction == Vec3::zeros() {
                continue;
            }
            let response = vector(particles.inverse_mass[a]) + vector(particles.inverse_mass[b]);
            let (undone, inverse_mass) = (pair.correction.component_mul(&response), response.max());
            // The normal is taken at the corrected positions. Without the correction they may have passed each other.
            let normal = between.try_normalize(0.0).unwrap_or(Vec3::y());
            let depth = (pair.distance - normal.dot(&(between - undone))).max(0.0);
            let slide = particles.travel(a) - particles.travel(b) - undone;
            let back = (slide - normal * normal.dot(&slide)).cap_magnitude(self.contact.law.friction * depth);
            let correction =
                if inverse_mass > 0.0 { (normal * depth - back) / inverse_mass } else { Vec3::zeros() };
            let change = correction - std::mem::replace(&mut pair.correction, correction);
            particles.push(a, change);
            particles.push(b, -change);
        }
    }

    /// Adds how far the pairs have moved each node in this substep.
    pub fn add_corrections(&self, particles: &Particles, total: &mut [PaddedPoint]) {
        for pair in &self.pairs {
            for (node, sign) in pair.nodes.map(|node| node as usize).into_iter().zip([1.0, -1.0]) {
                total[node] = point(
                    vector(total[node])
                        + pair.correction.component_mul(&vector(particles.inverse_mass[node])) * sign,
                );
            }
        }
    }

    /// The energy that friction has dissipated in this substep of `dt`, in J.
    pub fn dissipated(&self, particles: &Particles, dt: f64) -> f64 {
        let loss = |pair: &ParticlePair| {
            pair.correction
                .dot(&(particles.travel(pair.nodes[1] as usize) - particles.travel(pair.nodes[0] as usize)))
        };
        self.pairs.iter().map(|pair| loss(pair).max(0.0)).sum::<f64>() / (dt * dt)
    }

    /// Enters the impulses of this substep of `dt`.
    pub fn record_impulses(&self, particles: &Particles, dt: f64, exchange: &mut Exchange) {
        for pair in self.pairs.iter().filter(|pair| pair.correction != Vec3::zeros()) {
            let ([a, b], impulse) = (pair.nodes.map(|node| node as usize), pair.correction / dt);
            let between = vector(particles.positions[a]) - vector(particles.positions[b]);
            let normal = between.try_normalize(0.0).unwrap_or_default();
            exchange
                .add_between(pair.members.map(|member| self.members[member as usize].body as usize), impulse);
            exchange.add_normal(a, normal * normal.dot(&impulse));
            exchange.add_normal(b, normal * -normal.dot(&impulse));
        }
    }

    /// The least distance of two particles, less their thickness.
    pub fn min_gap(&self, particles: &Particles) -> f64 {
        let gaps = self.pairs.iter().filter(|pair| pair.distance > 0.0).map(|pair| {
            let [a, b] = pair.nodes.map(|node| vector(particles.positions[node as usize]));
            let radii = pair.members.map(|particle| {
                self.contact.mesh.profiles[self.members[particle as usize].body as usize].radius
            });
            (a - b).norm() - pair.distance.min(radii[0] + radii[1])
        });
        gaps.fold(f64::INFINITY, f64::min)
    }
}
