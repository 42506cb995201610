//! The narrow phase of the penalty and of projection for what lies between the nodes: two edges, a point and a bond, and
//! a ball and a triangle.
//!
//! Thick things touch by their plain distance. Once their cores have crossed, that no longer tells the way back. So a
//! crossing is caught by a swept test, gets a side, and is followed from edge to edge until it is undone.

use super::collision_mesh::{HOOKED, perpendicular};
use super::tracking::{LEANING, NodeTracker, ON_FACE, SAME_WALL, TrackedMove};
use super::{CollisionMesh, Contact, ContactPair, PairKey};
use crate::geometry::ccd::between;
use crate::geometry::{ClosestPoints, Corners, PairKind, gather};
use crate::math::{SortWith, Vec3};
use std::collections::HashMap;

/// Edges have no side where the squared sine of their angle is below this. It is above the start of the mollifier.
const NEARLY_PARALLEL: f64 = 4e-3;

/// Edges that pass within this fraction of d̂ have crossed.
const GRAZING: f64 = 0.1;
const BISECTIONS: usize = 24;

/// The rim of a cloth is folded at a node where one of its edges rises at a slope with this sine.
const FOLDED: f64 = 0.1;

const MOST_HANDOVERS: usize = 64;

pub struct EdgeTracker<'a> {
    contact: &'a Contact,
    mesh: &'a CollisionMesh,
    path: TrackedMove<'a>,
}

/// For two points of a pair with a side, the lower first: the direction in which it pushes that one.
#[derive(Default)]
struct KnownNormals(HashMap<[u32; 2], Vec3>);

/// Each point of one primitive with each of the other, as a key of [`KnownNormals`] and the sign of the pair's normal there.
fn point_couples(kind: PairKind, points: [u32; 4]) -> impl Iterator<Item = ([u32; 2], f64)> {
    let split = kind.ends()[0];
    let couples = (0..split).flat_map(move |a| (split..4).map(move |b| [points[a], points[b]]));
    couples.map(|[a, b]| if a < b { ([a, b], 1.0) } else { ([b, a], -1.0) })
}

/// The whole lines of two edges, unless they are nearly parallel.
fn crossing_lines(x: &Corners) -> Option<ClosestPoints> {
    let (a, b) = (x[1] - x[0], x[3] - x[2]);
    let is_across = a.cross(&b).norm_squared() > NEARLY_PARALLEL * a.norm_squared() * b.norm_squared();
    is_across.then(|| ClosestPoints::of_lines(x))?
}

impl<'a> EdgeTracker<'a> {
    pub fn new(contact: &'a Contact, path: TrackedMove<'a>) -> Self {
        Self { contact, mesh: &contact.mesh, path }
    }

    /// The pairs at the end of the move, from those that are `known` and the `candidates`. `nodes` are the pairs of the
    /// nodes. Without `may_let_go`, a known pair can only gain a side, or give way to one.
    pub fn track(
        &self,
        known: &[ContactPair],
        candidates: &[PairKey],
        nodes: &[ContactPair],
        may_let_go: bool,
    ) -> Vec<ContactPair> {
        let (mut sided, mut touching) = (Vec::new(), Vec::new());
        for &pair in known {
            match (pair.side, may_let_go) {
                (Some(side), true) => self.follow(pair.key, side, &mut sided),
                (Some(_), false) => sided.push(pair),
                (None, true) => {}
                (None, false) => touching.push(pair),
            }
        }
        let mut crossings = Vec::new();
        for &key in candidates.iter().filter(|&&key| self.mesh.is_between_nodes(key)) {
            let was_sided = || key.find_in(known, |pair| pair.key).is_some_and(|pair| pair.side.is_some());
            if let Some(side) = self.crossing(key).filter(|_| !was_sided()) {
                crossings.push(ContactPair { side: Some(side), ..ContactPair::new(key, 0.0) });
            }
            if self.is_touching(key) {
                touching.push(ContactPair::new(key, 0.0));
            }
        }
        if crossings.is_empty() && touching.is_empty() {
            return deduplicated(sided);
        }
        // Beside a crossing, the neighbouring edges have crossed too, and would take their way out for a way in.
        let mut normals = KnownNormals::default();
        self.note(known.iter().chain(&sided).chain(nodes), &mut normals);
        let followed = sided.len();
        for pair in crossings {
            if let Some(side) =
                pair.side.filter(|_| self.is_clear_cut(pair.key) || !self.opposes(&pair, &normals))
            {
                self.follow(pair.key, side, &mut sided);
            }
        }
        self.note(sided[followed..].iter(), &mut normals);
        sided.extend(touching.into_iter().filter(|pair| !self.opposes(pair, &normals)));
        deduplicated(sided)
    }

    fn normal(&self, pair: &ContactPair) -> Vec3 {
        self.mesh.proximity_at(pair.key, pair.side, |point| self.path.to[point as usize]).closest.normal
    }

    fn note<'b>(&self, pairs: impl Iterator<Item = &'b ContactPair>, normals: &mut KnownNormals) {
        for pair in pairs.filter(|pair| pair.side.is_some()) {
            let normal = self.normal(pair);
            for (couple, sign) in point_couples(pair.key.kind, self.mesh.points(pair.key)) {
                normals.0.entry(couple).or_insert(normal * sign);
            }
        }
    }

    /// Whether it pushes against a neighbouring pair that knows its side.
    fn opposes(&self, pair: &ContactPair, normals: &KnownNormals) -> bool {
        point_couples(pair.key.kind, self.mesh.points(pair.key)).any(|(couple, sign)| {
            normals.0.get(&couple).is_some_and(|known| sign * known.dot(&self.normal(pair)) < -SAME_WALL)
        })
    }

    /// Whether it is of two bonds that began apart. The legs of a sharp bend push against each other, and rightly.
    fn is_clear_cut(&self, key: PairKey) -> bool {
        let points = self.mesh.points(key);
        points.iter().all(|&point| self.mesh.stars[point as usize].is_empty())
            && key.kind.nearest(&gather(self.path.from, points)).distance
                > ON_FACE * self.contact.law.distance
    }

    /// Whether two thick things are within their thickness.
    fn is_touching(&self, key: PairKey) -> bool {
        let points = self.mesh.points(key);
        if self.mesh.thickness(points) == 0.0 || self.mesh.gap_below(key, self.path.to, 0.0).is_none() {
            return false;
        }
        let corners = gather(self.path.to, points);
        // A node may be pinned within an obstacle, as a hair is rooted in a head. What is joined to it cannot get out.
        let is_rooted = |(corner, _): (usize, usize)| {
            let is_own = |other: usize| self.mesh.node(points[other]).is_some();
            let alone = std::array::from_fn(|other| corners[if is_own(other) { corner } else { other }]);
            self.path.broad_phase.are_held(&[points[corner]])
                && key.kind.nearest(&alone).distance < self.mesh.thickness(points)
        };
        self.can_part(key, &key.kind.nearest(&corners))
            && !(self.mesh.obstacle_of(points).is_some() && self.mesh.moving_corners(points).any(is_rooted))
    }

    fn can_part(&self, key: PairKey, closest: &ClosestPoints) -> bool {
        self.path.activation.of(self.contact, key).is_some()
            && self.path.can_part(self.mesh.points(key), closest)
    }

    /// If the cores have crossed in this move: the side that they came from.
    fn crossing(&self, key: PairKey) -> Option<f64> {
        match key.kind {
            PairKind::Edges => self.crossing_of_edges(key),
            _ if self.mesh.is_bond(key.second) => None,
            _ => Some(NodeTracker::new(self.contact).crossing(key, self.path, 0.0)?.0),
        }
    }

    fn crossing_of_edges(&self, key: PairKey) -> Option<f64> {
        let (points, distance) = (self.mesh.points(key), self.contact.law.distance);
        let [start, end] = [self.path.from, self.path.to].map(|positions| gather(positions, points));
        let area = |x: &Corners| (x[1] - x[0]).cross(&(x[2] - x[3]));
        let volume = |x: &Corners| area(x).dot(&(x[0] - x[2]));
        let (first, last) = (volume(&start), volume(&end));
        let began_touching = first * first <= (ON_FACE * distance).powi(2) * area(&start).norm_squared();
        if last == 0.0 || (first * last > 0.0 && !began_touching) {
            return None;
        }
        let side = -last.signum();
        // Edges that begin together and move apart have not crossed.
        if side * last >= side * first {
            return None;
        }
        let moves = (1..4).map(|corner| (end[corner] - start[corner] - end[0] + start[0]).norm());
        if ClosestPoints::of_edges(&end).distance > 2.0 * moves.fold(0.0, f64::max) + distance {
            return None;
        }
        let mut bracket = [0.0, 1.0];
        for _ in (0..BISECTIONS).filter(|_| side * first > 0.0) {
            let middle = 0.5 * (bracket[0] + bracket[1]);
            bracket[usize::from(side * volume(&between(&start, &end, middle)) <= 0.0)] = middle;
        }
        let met = between(&start, &end, bracket[0]);
        let lines = crossing_lines(&met)?.seen_from(side);
        // Where an edge of a solid ends at a rim, its node meets the other's triangles.
        let is_left_to_node = |corner: usize| {
            self.mesh.node(points[corner]).is_some()
                && !self.mesh.is_thin(points[corner])
                && !self.mesh.stars[points[corner ^ 2] as usize].is_empty()
                && lines.past_end(&met, corner) > -distance
                && self.onward(points, corner).all(|(_, cosine, _)| cosine < SAME_WALL)
        };
        ((0..4).all(|corner| lines.past_end(&met, corner) <= GRAZING * distance && !is_left_to_node(corner))
            && self.are_facing(key, lines.normal, LEANING))
        .then_some(side)
    }

    /// Whether each edge stands out toward the other: none of its triangles leans that way by more than `leaning`. So the side
    /// of a block that has sunk into a flat surface does not catch on the edges within that.
    fn are_facing(&self, key: PairKey, normal: Vec3, leaning: f64) -> bool {
        [(key.first, -normal), (key.second, normal)].into_iter().all(|(edge, toward)| {
            let areas = self.mesh.triangles_on(edge).map(|own| self.mesh.area_vector(own, self.path.to));
            self.mesh.wings(edge, self.path.to).all(|wing| wing.dot(&toward) <= leaning * wing.norm())
                && (self.contact.is_two_sided(self.mesh.edges[edge as usize][0])
                    || areas.map(|area| area.normalize()).sum::<Vec3>().dot(&toward) >= 0.0)
        })
    }

    /// The edges that go on from the end at `corner`, as seen along the other edge of the pair. For each: its far end, the
    /// cosine of the bend, and its direction.
    fn onward(&self, points: [u32; 4], corner: usize) -> impl Iterator<Item = (u32, f64, Vec3)> {
        let x = gather(self.path.to, points);
        let axis = x[corner ^ 2] - x[corner ^ 3];
        let ahead = perpendicular(x[corner] - x[corner ^ 1], axis).normalize();
        self.mesh.joined_to(points[corner]).filter(move |far| !points.contains(far)).filter_map(move |far| {
            let edge = self.path.to[far as usize] - x[corner];
            let direction = perpendicular(edge, axis).try_normalize(NEARLY_PARALLEL.sqrt() * edge.norm())?;
            Some((far, direction.dot(&ahead), direction))
        })
    }

    /// Adds the pairs that a crossing has come to. There are none if it has slid off.
    fn follow(&self, key: PairKey, side: f64, found: &mut Vec<ContactPair>) {
        let distance_at = |positions: &[Vec3]| {
            self.mesh.proximity_at(key, Some(side), |point| positions[point as usize]).closest.distance
        };
        let is_thick = self.mesh.min_distance(key.kind, self.mesh.points(key)) > 0.0;
        if is_thick && distance_at(self.path.from) > 0.0 && distance_at(self.path.to) > 0.0 {
            return;
        }
        let mut reached = vec![(key, side)];
        for place in 0..MOST_HANDOVERS {
            let Some(&(key, side)) = reached.get(place) else { break };
            let mut reach = |next: PairKey, side: f64| {
                if reached.iter().all(|&(earlier, _)| earlier != next) {
                    reached.push((next, side));
                }
            };
            let side = match key.kind {
                PairKind::Edges => self.hand_over(key, side, &mut reach),
                _ => self.hand_over_ball(key, side, &mut reach),
            };
            found.extend(side.map(|side| ContactPair { side: Some(side), ..ContactPair::new(key, 0.0) }));
        }
    }

    /// As [`Self::hand_over`], for the centre of a ball that is behind a triangle. Past a fold, it is hooked.
    fn hand_over_ball(&self, key: PairKey, side: f64, reach: &mut dyn FnMut(PairKey, f64)) -> Option<f64> {
        let sign = side.signum();
        let plane_of = |second: u32| {
            let points = self.mesh.points(PairKey { second, ..key });
            Some(ClosestPoints::of_point_and_plane(&gather(self.path.to, points))?.seen_from(sign))
        };
        let (points, plane) = (self.mesh.points(key), plane_of(key.second)?);
        let exits = || (0..3).filter(|&corner| plane.beyond(corner) > 0.0);
        let neighbour = |corner: usize| self.mesh.neighbours[key.second as usize][corner];
        for second in exits().filter_map(neighbour).filter(|_| plane.distance < 0.0) {
            reach(PairKey { second, ..key }, sign);
        }
        let is_past_fold = |next: u32| {
            let back = self.mesh.neighbours[next as usize].iter().position(|&own| own == Some(key.second));
            plane_of(next).zip(back).is_some_and(|(plane, back)| plane.beyond(back) > 0.0)
        };
        let is_hooked = plane.distance < 0.0 && exits().filter_map(neighbour).any(is_past_fold);
        let is_over = exits().all(|corner| {
            let slack =
                neighbour(corner).map_or(0.0, |_| self.mesh.thickness(points) + (-plane.distance).max(0.0));
            plane.beyond(corner) <= self.contact.law.distance + slack
        });
        ((is_hooked || is_over) && self.can_part(key, &plane)).then_some(if is_hooked {
            HOOKED * sign
        } else {
            sign
        })
    }

    /// The side that is within a strand's bend of over a right angle, at an end that the `lines` have come to. The legs of
    /// a hanging strand can swing past each other, and what its node hangs on must stay between them.
    fn side_within_bend(&self, points: [u32; 4], lines: &ClosestPoints) -> Option<f64> {
        let x = gather(self.path.to, points);
        let is_at_node = |&corner: &usize| {
            self.mesh.stars[points[corner] as usize].is_empty()
                && lines.past_end(&x, corner) > -self.contact.law.distance
        };
        (0..4).filter(is_at_node).find_map(|corner| {
            let (.., direction) = self.onward(points, corner).find(|&(_, cosine, _)| cosine < 0.0)?;
            Some(direction.dot(&lines.normal).signum() * if corner < 2 { -1.0 } else { 1.0 })
        })
    }

    /// Offers `reach` the edges that go on from each end that the pair has come to. Returns its side, if it still holds.
    fn hand_over(&self, key: PairKey, side: f64, reach: &mut dyn FnMut(PairKey, f64)) -> Option<f64> {
        let (points, distance) = (self.mesh.points(key), self.contact.law.distance);
        let x = gather(self.path.to, points);
        let was_hooked = side.abs() == HOOKED;
        let Some(lines) = crossing_lines(&x) else { return was_hooked.then_some(side) };
        let sign = self.side_within_bend(points, &lines).filter(|_| was_hooked).unwrap_or(side.signum());
        let (side, lines) = (sign * side.abs(), lines.seen_from(sign));
        let (mut is_hooked, mut has_left) = (false, false);
        for corner in (0..4).filter(|&corner| lines.past_end(&x, corner) > -distance) {
            let (point, past) = (points[corner], lines.past_end(&x, corner));
            let (is_thin, is_of_strand) =
                (self.mesh.is_thin(point), self.mesh.stars[point as usize].is_empty());
            let toward = lines.normal * if corner < 2 { -1.0 } else { 1.0 };
            let (mut goes_on, mut is_folded) = (false, was_hooked);
            for (far, cosine, direction) in self.onward(points, corner) {
                is_folded |=
                    lines.distance < 0.0 && direction.dot(&toward) > if is_of_strand { 0.0 } else { FOLDED };
                // At the tip of a hairpin the legs' lines say little, so what was between them hangs there.
                is_folded |= is_of_strand && cosine < 0.0 && direction.dot(&toward) > 0.0;
                if !is_of_strand && cosine < if is_thin { 0.0 } else { SAME_WALL } {
                    continue;
                }
                let mut next = points;
                (next[corner ^ 1], next[corner]) = (point, far);
                let is_on_next =
                    (self.path.to[points[corner ^ 2] as usize] - x[corner]).dot(&direction) > 0.0;
                goes_on |= cosine > SAME_WALL || is_on_next;
                if let Some((next, turned)) = self.mesh.pair_of_edges(next)
                    && self.contact.can_meet(next)
                {
                    reach(next, side * turned);
                }
            }
            // In a sharp bend of a cloth or a strand, the node itself hangs on the other edge.
            // The triangles of a body hold a cloth's nodes already.
            let other = points[corner ^ 2];
            let is_held = !is_of_strand
                && self.mesh.node(other).is_some()
                && !self.mesh.stars[other as usize].is_empty();
            if is_thin && !is_held && is_folded && !goes_on && (past > 0.0 || was_hooked) {
                is_hooked = true;
            } else {
                has_left |= past > distance + (-lines.distance).max(0.0);
            }
        }
        let holds = !has_left
            && self.can_part(key, &lines)
            && (is_hooked || self.are_facing(key, lines.normal, SAME_WALL));
        holds.then_some(if is_hooked { HOOKED * sign } else { sign })
    }
}

/// In order of their keys. Of two with one key, that with a hook or a side is kept.
fn deduplicated(mut pairs: Vec<ContactPair>) -> Vec<ContactPair> {
    pairs.sort_with_key(|pair| (pair.key, pair.side.is_none(), pair.side.map(f64::abs) != Some(HOOKED)));
    pairs.dedup_by_key(|pair| pair.key);
    pairs
}
