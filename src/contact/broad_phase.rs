//! The broad phase: the candidates, which are the pairs that may come within d̂ during a move, found by a BVH.
//!
//! The candidates are kept, as a Verlet list is, until some point strays from the move that they were found for. They
//! are sorted, and all who read them measure each pair again, so no result depends on when they were found.

use super::{CollisionMesh, Contact, PairKey};
use crate::geometry::bvh::Leaf;
use crate::geometry::ccd::time_of_impact;
use crate::geometry::{PairKind, gather};
use crate::math::{Vec3, at_node};

/// How far a point may stray, as a fraction of the mean edge.
pub const SKIN: f64 = 0.08;

#[derive(Default)]
pub struct BroadPhase {
    /// Whether each point is an obstacle's, or is pinned on every axis. Such points do not act on one another.
    is_held: Vec<bool>,
    /// The ends of the move that `candidates` were found for.
    path: [Vec<Vec3>; 2],
    candidates: Vec<PairKey>,
}

impl BroadPhase {
    /// `free` is 0 for each pinned DOF.
    pub fn new(mesh: &CollisionMesh, free: &[f64]) -> Self {
        let is_held = |point| mesh.node(point).is_none_or(|node| at_node(free, node) == Vec3::zeros());
        Self { is_held: (0..mesh.rest.len() as u32).map(is_held).collect(), ..Self::default() }
    }

    pub fn are_held(&self, points: &[u32]) -> bool {
        points.iter().all(|&point| self.is_held[point as usize])
    }

    /// Every pair that comes within 2 d̂, and some that do not.
    pub fn candidates(&mut self, contact: &Contact, from: &[Vec3], to: &[Vec3]) -> &[PairKey] {
        let skin = SKIN * contact.mesh.mean_edge;
        if !(self.covers(from, skin) && self.covers(to, skin)) {
            self.candidates = self.search(contact, [from, to], 2.0 * (contact.law.distance + skin));
            // The empty list of a runaway move must not serve a later one.
            self.path = if are_finite(to) { [from.to_vec(), to.to_vec()] } else { Default::default() };
        }
        &self.candidates
    }

    /// Whether all `positions` are within `skin` of the path, at one moment of it.
    fn covers(&self, positions: &[Vec3], skin: f64) -> bool {
        let moves = || {
            self.path[0]
                .iter()
                .zip(&self.path[1])
                .zip(positions)
                .map(|((from, to), now)| (to - from, now - from))
        };
        let (along, length) = moves().fold((0.0, 0.0), |(along, length), (whole, made)| {
            (along + whole.dot(&made), length + whole.norm_squared())
        });
        let fraction: f64 = if length > 0.0 { (along / length).clamp(0.0, 1.0) } else { 0.0 };
        !self.path[0].is_empty()
            && moves().all(|(whole, made)| (made - whole * fraction).norm_squared() <= skin * skin)
    }

    /// The pairs whose gaps come within `margin` on the way, and a few that nearly do.
    pub fn search(&self, contact: &Contact, [from, to]: [&[Vec3]; 2], margin: f64) -> Vec<PairKey> {
        let (mesh, is_barrier) = (&contact.mesh, contact.is_barrier());
        let offer = |key: PairKey, found: &mut Vec<PairKey>| {
            let (points, split) = (mesh.points(key), key.kind.ends()[0]);
            let is_near = || {
                let floor = margin + mesh.thickness(points);
                time_of_impact(key.kind, &gather(from, points), &gather(to, points), floor, 0.25 * margin)
                    .is_some()
            };
            if !points[..split].iter().any(|point| points[split..].contains(point))
                && !self.are_held(&points)
                && is_near()
            {
                found.push(key);
            }
        };
        // A runaway point would meet everything, and the run is about to be given up.
        if !are_finite(to) {
            return Vec::new();
        }
        let bvh = mesh.bvh([from, to], margin);
        let edge_bounds = |edge: u32| {
            let [a, b] = mesh.edges[edge as usize].map(|point| &bvh.points[point as usize]);
            a.with(b)
        };
        let meet = |a: Leaf, b: Leaf, found: &mut Vec<PairKey>| {
            for ((own, _), (other, bounds)) in [(a, b), (b, a)] {
                let Some(second) = other.triangle else { continue };
                for first in own.points.into_iter().flatten() {
                    if (is_barrier || mesh.node(first).is_some())
                        && bvh.points[first as usize].may_meet(bounds)
                    {
                        offer(PairKey { kind: PairKind::Face, first, second }, found);
                    }
                }
            }
            for own in a.0.edges.into_iter().flatten().filter(|_| is_barrier) {
                let bounds = edge_bounds(own);
                for other in
                    b.0.edges.into_iter().flatten().filter(|&other| edge_bounds(other).may_meet(&bounds))
                {
                    offer(
                        PairKey { kind: PairKind::Edges, first: own.min(other), second: own.max(other) },
                        found,
                    );
                }
            }
        };
        let mut found = bvh.overlaps(&mesh.bvh_layout, |a, b| can_collide(contact, [a, b]), meet);
        for first in mesh.body_points() {
            for &second in &mesh.planes {
                offer(PairKey { kind: PairKind::Plane, first, second }, &mut found);
            }
            // Under the barrier a sphere meets whole triangles.
            if !is_barrier || mesh.stars[first as usize].is_empty() {
                for &second in &mesh.spheres {
                    offer(PairKey { kind: PairKind::Ball, first, second }, &mut found);
                }
            }
        }
        found.sort_unstable();
        found
    }
}

/// Whether two connected pieces, which may be the same, collide.
pub fn can_collide(contact: &Contact, pieces: [usize; 2]) -> bool {
    let mesh = &contact.mesh;
    let [a, b] = pieces.map(|piece| mesh.owner_of_piece(&mesh.bvh_layout.pieces[piece]));
    // Every pair has a triangle or an edge, so two clouds of points need no search.
    let has_triangles =
        |piece: &usize| mesh.bvh_layout.facets[mesh.bvh_layout.pieces[*piece].start].triangle.is_some();
    pieces.iter().any(has_triangles) && a.min(b) < mesh.bodies && (a != b || contact.law.is_self_colliding)
}

fn are_finite(positions: &[Vec3]) -> bool {
    positions.iter().all(|position| position.norm_squared().is_finite())
}
