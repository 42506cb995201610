//! The broad phase: the pairs that may come within the law's distance during a move.
//!
//! Its list is kept until some point strays from the move that it was made for. The list is sorted, and all who read it
//! measure each pair again, so no result depends on when it was made.

use super::advance::first_approach;
use super::pair::gather;
use super::tree::{Forest, Leaf};
use super::{Contact, Key, Kind};
use crate::math::{Vec3, at_node};

/// How far a point may stray, as a share of the mean edge.
const SKIN: f64 = 0.08;

#[derive(Default)]
pub struct Search {
    /// Whether each point is an obstacle's, or is pinned on every axis. Such points do not act on one another.
    is_held: Vec<bool>,
    path: [Vec<Vec3>; 2],
    candidates: Vec<Key>,
}

impl Search {
    /// `free` is 0 for each pinned unknown.
    pub fn new(contact: &Contact, free: &[f64]) -> Self {
        let surface = &contact.surface;
        let is_held = |point| surface.node(point).is_none_or(|node| at_node(free, node) == Vec3::zeros());
        Self { is_held: (0..surface.rest.len() as u32).map(is_held).collect(), ..Self::default() }
    }

    pub(super) fn are_held(&self, points: &[u32]) -> bool {
        points.iter().all(|&point| self.is_held[point as usize])
    }

    /// Every pair that comes within twice the law's distance, and some that do not.
    pub(super) fn along(&mut self, contact: &Contact, from: &[Vec3], to: &[Vec3]) -> &[Key] {
        let skin = SKIN * contact.surface.mean_edge;
        if !(self.covers(from, skin) && self.covers(to, skin)) {
            self.candidates = self.within(contact, [from, to], 2.0 * (contact.law.distance + skin));
            self.path = [from.to_vec(), to.to_vec()];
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
        let share: f64 = if length > 0.0 { (along / length).clamp(0.0, 1.0) } else { 0.0 };
        !self.path[0].is_empty()
            && moves().all(|(whole, made)| (made - whole * share).norm_squared() <= skin * skin)
    }

    /// The pairs whose gaps come within `margin` on the way, and a few that nearly do.
    pub(super) fn within(&self, contact: &Contact, [from, to]: [&[Vec3]; 2], margin: f64) -> Vec<Key> {
        let (surface, is_barrier) = (&contact.surface, contact.is_barrier());
        let offer = |key: Key, found: &mut Vec<Key>| {
            let (points, split) = (contact.points(key), key.kind.ends()[0]);
            let is_near = || {
                let floor = margin + contact.thickness(points);
                first_approach(key.kind, &gather(from, points), &gather(to, points), floor, 0.25 * margin)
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
        if !to.iter().all(|position| position.norm_squared().is_finite()) {
            return Vec::new();
        }
        let forest = Forest::new(surface, [from, to], margin);
        let edge_bounds = |edge: u32| {
            let [a, b] = surface.edges[edge as usize].map(|point| &forest.points[point as usize]);
            a.with(b)
        };
        let meet = |a: Leaf, b: Leaf, found: &mut Vec<Key>| {
            for ((own, _), (other, bounds)) in [(a, b), (b, a)] {
                let Some(second) = other.triangle else { continue };
                for first in own.points.into_iter().flatten() {
                    if (is_barrier || surface.node(first).is_some())
                        && forest.points[first as usize].may_meet(bounds)
                    {
                        offer(Key { kind: Kind::Face, first, second }, found);
                    }
                }
            }
            for own in a.0.edges.into_iter().flatten().filter(|_| is_barrier) {
                let bounds = edge_bounds(own);
                for other in
                    b.0.edges.into_iter().flatten().filter(|&other| edge_bounds(other).may_meet(&bounds))
                {
                    offer(Key { kind: Kind::Edges, first: own.min(other), second: own.max(other) }, found);
                }
            }
        };
        let mut found = forest.meetings(surface, |a, b| contact.can_meet(a, b), meet);
        for first in surface.body_points() {
            surface
                .planes
                .iter()
                .for_each(|&second| offer(Key { kind: Kind::Plane, first, second }, &mut found));
            // Under the barrier a sphere meets whole triangles.
            if !is_barrier || surface.stars[first as usize].is_empty() {
                surface
                    .spheres
                    .iter()
                    .for_each(|&second| offer(Key { kind: Kind::Ball, first, second }, &mut found));
            }
        }
        found.sort_unstable();
        found
    }
}

impl Contact {
    /// Of two pieces, which may be the same.
    pub(super) fn can_meet(&self, first: usize, second: usize) -> bool {
        let surface = &self.surface;
        let [a, b] = [first, second]
            .map(|piece| surface.owner(surface.facets[surface.pieces[piece].start].corners[0]));
        a.min(b) < surface.bodies && (a != b || self.law.is_self_colliding)
    }
}
