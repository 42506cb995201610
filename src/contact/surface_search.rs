//! The broad phase of a constraint method's [surface collisions](super::SurfaceCollisions).
//!
//! It searches only the owners whose particles leave holes. An obstacle has few edges beside those of a body, so a list for
//! obstacles alone can have a wide skin, and last for many substeps.

use super::broad_phase::SKIN;
use super::search::are_finite;
use super::{BroadPhase, Contact, PairKey};
use crate::geometry::bvh::Leaf;
use crate::geometry::ccd::time_of_impact;
use crate::geometry::{PairKind, gather};
use crate::math::Vec3;

/// How far a point may stray where only obstacles are searched, as a fraction of the mean edge.
const WIDE_SKIN: f64 = 0.5;

pub struct SurfaceSearch {
    /// Whether the particles of bodies meet one another. Where they do not, no body meets itself.
    has_particles: bool,
    /// In m: the longest edge of each body, at rest.
    longest: Vec<f64>,
    /// For each obstacle: the radius of its smallest ball, which is 0 for a mesh and infinite for a plane.
    radii: Vec<f64>,
    /// In m.
    skin: f64,
    /// The ends of the move that `candidates` were found for.
    path: [Vec<Vec3>; 2],
    candidates: Vec<PairKey>,
}

impl SurfaceSearch {
    /// `None` if it would never find a pair.
    pub fn new(contact: &Contact, has_particles: bool) -> Option<Self> {
        let mesh = &contact.mesh;
        let longest = mesh.longest_edges();
        let mut radii = vec![f64::INFINITY; contact.obstacles.len()];
        for facet in &mesh.bvh_layout.facets {
            if let Some(obstacle) = mesh.owner(facet.corners[0]).checked_sub(mesh.bodies) {
                let radius =
                    if facet.triangle.is_some() { 0.0 } else { mesh.radii[facet.corners[0] as usize] };
                radii[obstacle] = radii[obstacle].min(radius);
            }
        }
        let search = Self {
            has_particles,
            longest,
            radii,
            skin: 0.0,
            path: Default::default(),
            candidates: Vec::new(),
        };
        let meets = |others: std::ops::Range<usize>| {
            (0..mesh.bodies).any(|body| others.clone().any(|other| search.are_wanted(contact, [body, other])))
        };
        let skin = if meets(0..mesh.bodies) {
            SKIN
        } else {
            meets(mesh.bodies..mesh.bodies + contact.obstacles.len()).then_some(WIDE_SKIN)?
        };
        Some(Self { skin: skin * mesh.mean_edge, ..search })
    }

    /// Whether anything of two `owners` could slip between their particles. A solid meets other bodies after the step.
    fn are_wanted(&self, contact: &Contact, owners: [usize; 2]) -> bool {
        let (mesh, [body, other]) = (&contact.mesh, [owners[0].min(owners[1]), owners[0].max(owners[1])]);
        let Some(profile) = mesh.profiles.get(body) else { return false };
        match mesh.profiles.get(other) {
            None => contact.can_poke(self.radii[other - mesh.bodies], self.longest[body]),
            Some(second) => {
                !(profile.is_solid || second.is_solid)
                    && self.longest[body].max(self.longest[other]) > 0.0
                    && (body != other
                        || self.has_particles && contact.law.is_self_colliding && !profile.is_tuft)
                    && !(self.has_particles && mesh.meet_as_particles(owners))
            }
        }
    }

    /// Whether the pair is one of those that it lists. The particles themselves meet the obstacles.
    pub fn wants(&self, contact: &Contact, key: PairKey) -> bool {
        let (mesh, points) = (&contact.mesh, contact.mesh.points(key));
        let is_of_particle =
            key.kind != PairKind::Edges && mesh.node(points[0]).is_some() && mesh.node(points[3]).is_none();
        !is_of_particle && self.are_wanted(contact, [0, 3].map(|corner| mesh.owner(points[corner])))
    }

    /// Every pair that comes within 2 d̂ in a `path`, and some that do not, in order.
    pub fn candidates(
        &mut self,
        contact: &Contact,
        broad_phase: &BroadPhase,
        path: [&[Vec3]; 2],
    ) -> &[PairKey] {
        let is_near = |(listed, now): (&Vec<Vec3>, &[Vec3])| {
            listed.len() == now.len()
                && listed
                    .iter()
                    .zip(now)
                    .all(|(listed, now)| (now - listed).norm_squared() <= self.skin.powi(2))
        };
        if !self.path.iter().zip(path).all(is_near) {
            // A runaway point would meet everything, and the run is about to be given up.
            self.candidates =
                if are_finite(path[1]) { self.search(contact, broad_phase, path) } else { Vec::new() };
            self.path = path.map(<[Vec3]>::to_vec);
        }
        &self.candidates
    }

    fn search(&self, contact: &Contact, broad_phase: &BroadPhase, path: [&[Vec3]; 2]) -> Vec<PairKey> {
        let (mesh, margin) = (&contact.mesh, 2.0 * (contact.law.distance + self.skin));
        let is_candidate = |&key: &PairKey| {
            let (points, split) = (mesh.points(key), key.kind.ends()[0]);
            let [from, to] = path.map(|positions| gather(positions, points));
            !points[..split].iter().any(|point| points[split..].contains(point))
                && self.wants(contact, key)
                && !broad_phase.are_held(&points)
                && contact.can_meet(key)
                && time_of_impact(key.kind, &from, &to, margin + mesh.thickness(points), 0.25 * margin)
                    .is_some()
        };
        let meet = |(a, _): Leaf, (b, _): Leaf, found: &mut Vec<PairKey>| {
            for (own, other) in [(a, b), (b, a)] {
                let of_point =
                    |first: u32| Some(PairKey { kind: PairKind::Face, first, second: other.triangle? });
                found.extend(own.points.into_iter().flatten().filter_map(of_point).filter(is_candidate));
            }
            for own in a.edges.into_iter().flatten() {
                let of_edge = |other: u32| PairKey {
                    kind: PairKind::Edges,
                    first: own.min(other),
                    second: own.max(other),
                };
                found.extend(b.edges.into_iter().flatten().map(of_edge).filter(is_candidate));
            }
        };
        let owner = |piece: usize| mesh.owner_of_piece(&mesh.bvh_layout.pieces[piece]);
        let are_wanted = |a: usize, b: usize| self.are_wanted(contact, [owner(a), owner(b)]);
        let mut found = mesh.bvh(path, margin).overlaps(&mesh.bvh_layout, are_wanted, meet);
        found.sort_unstable();
        found
    }
}
