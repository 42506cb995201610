//! Particles that keep two radii apart, found by a spatial hash.

use super::Contact;
use crate::constraint::{Particles, Point, point, vector};
use crate::math::Vec3;
use crate::sparse::Graph;
use std::sync::Arc;

/// Pairs are listed within this share of the largest radius of touching, and again once a particle has strayed by half of that.
const MARGIN: f64 = 1.0;

/// Particles of one body that are near at rest may come to this share of their distance there.
const NEAR_AT_REST: f64 = 0.9;

/// Large primes, as in Teschner et al. 2003.
const PRIMES: [i64; 3] = [92_837_111, 689_287_499, 283_923_481];

struct Grain {
    node: u32,
    body: u32,
    radius: f64,
}

struct Couple {
    grains: [u32; 2],
    nodes: [u32; 2],
    distance: f64,
    /// What it has done to the first node in this substep, as mass times distance.
    hold: Vec3,
}

pub struct Crowd {
    contact: Arc<Contact>,
    /// Nodes that it couples never collide.
    graph: Arc<Graph>,
    grains: Vec<Grain>,
    largest: f64,
    /// Where the grains were when `couples` was made.
    listed_at: Vec<Vec3>,
    couples: Vec<Couple>,
}

impl Crowd {
    /// `None` if no two particles can meet.
    pub fn new(contact: &Arc<Contact>, graph: &Arc<Graph>) -> Option<Self> {
        let surface = &contact.surface;
        let thin = || surface.builds.iter().filter(|build| !build.is_solid);
        if !thin().any(|build| build.is_dense) || (thin().count() == 1 && !contact.law.is_self_colliding) {
            return None;
        }
        let grains = surface.body_points().filter(|&point| surface.is_thin(point)).map(|point| {
            let body = surface.owner(point);
            Grain {
                node: surface.nodes[point as usize],
                body: body as u32,
                radius: surface.builds[body].grain,
            }
        });
        Some(Self {
            grains: grains.collect(),
            largest: thin().map(|build| build.grain).fold(0.0, f64::max),
            listed_at: Vec::new(),
            couples: Vec::new(),
            contact: contact.clone(),
            graph: graph.clone(),
        })
    }

    /// The list is made anew in each step, so that a resumed run has the same one.
    pub fn begin_substep(&mut self, particles: &Particles, is_first: bool) {
        let place = |grain: &Grain| vector(particles.places[grain.node as usize]);
        let moves = || self.grains.iter().zip(&self.listed_at).map(|(grain, listed)| place(grain) - listed);
        let (mean, slack) = (moves().sum::<Vec3>() / self.grains.len() as f64, 0.5 * MARGIN * self.largest);
        if is_first || moves().any(|moved| (moved - mean).norm_squared() > slack * slack) {
            self.listed_at = self.grains.iter().map(place).collect();
            self.list(particles);
        }
        self.couples.iter_mut().for_each(|couple| couple.hold = Vec3::zeros());
    }

    fn list(&mut self, particles: &Particles) {
        let (side, size) = ((2.0 + MARGIN) * self.largest, (2 * self.grains.len()).next_power_of_two());
        let cells: Vec<[i64; 3]> = self
            .listed_at
            .iter()
            .map(|place| (place / side).map(|share| share.floor() as i32 as i64).into())
            .collect();
        let bucket =
            |[x, y, z]: [i64; 3]| ((x * PRIMES[0]) ^ (y * PRIMES[1]) ^ (z * PRIMES[2])) as usize & (size - 1);
        // Each bucket is a chain of the grains so far, so each pair is met once.
        let (mut heads, mut next) = (vec![u32::MAX; size], vec![u32::MAX; cells.len()]);
        self.couples.clear();
        for (own, &[x, y, z]) in
            cells.iter().enumerate().filter(|&(own, _)| self.listed_at[own].sum().is_finite())
        {
            for cell in (0..27).map(|offset| [x + offset % 3 - 1, y + offset / 3 % 3 - 1, z + offset / 9 - 1])
            {
                let mut other = heads[bucket(cell)] as usize;
                while other < cells.len() {
                    if cells[other] == cell
                        && let Some(couple) = self.couple([own, other], particles)
                    {
                        self.couples.push(couple);
                    }
                    other = next[other] as usize;
                }
            }
            next[own] = std::mem::replace(&mut heads[bucket([x, y, z])], own as u32);
        }
    }

    #[inline(always)]
    fn couple(&self, grains: [usize; 2], particles: &Particles) -> Option<Couple> {
        let [a, b] = grains.map(|grain| &self.grains[grain]);
        let (nodes, builds) = ([a.node, b.node], &self.contact.surface.builds);
        let reach = a.radius + b.radius + MARGIN * self.largest;
        if (self.listed_at[grains[0]] - self.listed_at[grains[1]]).norm_squared() > reach * reach
            || !(builds[a.body as usize].is_dense || builds[b.body as usize].is_dense)
            || (a.body == b.body
                && (!self.contact.law.is_self_colliding
                    || self.graph.neighbours(a.node as usize).contains(&b.node)))
        {
            return None;
        }
        let at_rest =
            (vector(particles.rest[a.node as usize]) - vector(particles.rest[b.node as usize])).norm();
        // Bodies that start apart by their thickness must not be thrown apart by a grain that is only a default.
        let thickness = if a.body == b.body {
            0.0
        } else {
            builds[a.body as usize].radius + builds[b.body as usize].radius
        };
        let distance = (a.radius + b.radius).min(NEAR_AT_REST * at_rest).max(thickness);
        Some(Couple { grains: grains.map(|grain| grain as u32), nodes, distance, hold: Vec3::zeros() })
    }

    /// One sweep. Each pair takes back what it did, and does afresh what is needed now.
    pub fn part(&mut self, particles: &mut Particles) {
        for couple in &mut self.couples {
            let [a, b] = couple.nodes.map(|node| node as usize);
            let between = vector(particles.places[a]) - vector(particles.places[b]);
            if between.norm_squared() >= couple.distance * couple.distance && couple.hold == Vec3::zeros() {
                continue;
            }
            let response = vector(particles.mobility[a]) + vector(particles.mobility[b]);
            let (undone, mobility) = (couple.hold.component_mul(&response), response.max());
            // The normal is that of where they are. Without the hold they may have passed each other.
            let normal = between.try_normalize(0.0).unwrap_or(Vec3::y());
            let depth = (couple.distance - normal.dot(&(between - undone))).max(0.0);
            let slide = particles.travel(a) - particles.travel(b) - undone;
            let back = (slide - normal * normal.dot(&slide)).cap_magnitude(self.contact.law.friction * depth);
            let hold = if mobility > 0.0 { (normal * depth - back) / mobility } else { Vec3::zeros() };
            let change = hold - std::mem::replace(&mut couple.hold, hold);
            particles.push(a, change);
            particles.push(b, -change);
        }
    }

    /// Adds how far the pairs have moved each node in this substep.
    pub fn add_holds(&self, particles: &Particles, held: &mut [Point]) {
        for couple in &self.couples {
            for (node, sign) in couple.nodes.map(|node| node as usize).into_iter().zip([1.0, -1.0]) {
                held[node] = point(
                    vector(held[node]) + couple.hold.component_mul(&vector(particles.mobility[node])) * sign,
                );
            }
        }
    }

    /// What friction has taken in this substep of `dt`.
    pub fn dissipated(&self, particles: &Particles, dt: f64) -> f64 {
        let loss = |couple: &Couple| {
            couple.hold.dot(
                &(particles.travel(couple.nodes[1] as usize) - particles.travel(couple.nodes[0] as usize)),
            )
        };
        self.couples.iter().map(|couple| loss(couple).max(0.0)).sum::<f64>() / (dt * dt)
    }

    /// The least distance of two particles, less their thickness.
    pub fn min_gap(&self, particles: &Particles) -> f64 {
        let gaps = self.couples.iter().filter(|couple| couple.distance > 0.0).map(|couple| {
            let [a, b] = couple.nodes.map(|node| vector(particles.places[node as usize]));
            let radii = couple
                .grains
                .map(|grain| self.contact.surface.builds[self.grains[grain as usize].body as usize].radius);
            (a - b).norm() - couple.distance.min(radii[0] + radii[1])
        });
        gaps.fold(f64::INFINITY, f64::min)
    }
}
