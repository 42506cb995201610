//! The narrow phase of the penalty and of projection. A node is caught as it goes through a triangle, and followed
//! over the surface until it is out again. So it always knows its way back, however thin the other body is.
//! The corner of an obstacle goes through a body's triangle in the same way, and `edge_tracking` has all other pairs.

use super::edge_tracking::EdgeTracker;
use super::{
    ActivationDistances, BroadPhase, CollisionMesh, Configuration, Contact, ContactPair, ContactSet, PairKey,
};
use crate::geometry::ccd::between;
use crate::geometry::{ClosestPoints, Corners, PairKind, gather};
use crate::math::Vec3;

/// A node that starts this fraction of d̂ behind a triangle is still on it.
pub const ON_FACE: f64 = 1e-3;

/// A triangle catches a node whose own normal has a product with its normal below this.
const FACING: f64 = -0.05;

/// Triangles whose normals have a product above this are one wall: a node is passed from one to the other, and held by only one.
pub const SAME_WALL: f64 = 0.7;

/// A pair whose free nodes have less than this weight in it is as good as pinned.
const LEAST_LEVERAGE: f64 = 0.05;

const MOST_HANDOVERS: usize = 32;

/// An edge or an obstacle's corner is caught only if the surface around it leans toward the other by less than this sine.
/// Two faces at a right angle cannot both pass.
pub const LEANING: f64 = 0.4;

/// A straight move of the collision mesh's points, with what decides whether a pair counts.
#[derive(Clone, Copy)]
pub struct TrackedMove<'a> {
    pub from: &'a [Vec3],
    pub to: &'a [Vec3],
    pub activation: &'a ActivationDistances,
    pub broad_phase: &'a BroadPhase,
}

impl TrackedMove<'_> {
    /// Whether the nodes that are not pinned have enough weight in a pair to part it by a modest move.
    pub fn can_part(&self, points: [u32; 4], closest: &ClosestPoints) -> bool {
        let free = (0..4).filter(|&corner| !self.broad_phase.are_held(&[points[corner]]));
        free.map(|corner| closest.weights[corner].abs()).sum::<f64>() > LEAST_LEVERAGE
    }
}

pub struct NodeTracker<'a> {
    contact: &'a Contact,
    mesh: &'a CollisionMesh,
}

impl<'a> NodeTracker<'a> {
    pub fn new(contact: &'a Contact) -> Self {
        Self { contact, mesh: &contact.mesh }
    }

    /// Adds the pairs that have gone into something since the step `began`. With `may_let_go`, the pairs
    /// that `set` has first follow their nodes, and end where those have slid off.
    pub fn track(
        &self,
        broad_phase: &mut BroadPhase,
        set: &mut ContactSet,
        began: Configuration,
        displacement: &[f64],
        may_let_go: bool,
    ) {
        let [from, to] =
            [began, set.configuration(displacement)].map(|configuration| self.mesh.positions(configuration));
        let candidates = broad_phase.candidates(self.contact, &from, &to).to_vec();
        let path = TrackedMove { from: &from, to: &to, activation: &set.activation, broad_phase };
        self.track_among(&candidates, &mut set.pairs, path, may_let_go);
    }

    /// The same with these `candidates` alone.
    pub fn track_among(
        &self,
        candidates: &[PairKey],
        pairs: &mut Vec<ContactPair>,
        path: TrackedMove,
        may_let_go: bool,
    ) {
        let (others, nodes): (Vec<_>, _) =
            pairs.drain(..).partition(|pair| self.mesh.is_between_nodes(pair.key));
        *pairs = self.track_nodes(candidates, nodes, path, may_let_go);
        let others = EdgeTracker::new(self.contact, path).track(&others, candidates, pairs, may_let_go);
        pairs.extend(others);
        pairs.sort_unstable_by_key(|pair| pair.key);
    }

    fn track_nodes(
        &self,
        candidates: &[PairKey],
        mut pairs: Vec<ContactPair>,
        path: TrackedMove,
        may_let_go: bool,
    ) -> Vec<ContactPair> {
        let to = path.to;
        let followed = |pair: ContactPair| {
            let pair = self.followed(pair, to)?;
            let closest = || self.mesh.proximity_at(pair.key, pair.side, |point| to[point as usize]).closest;
            let is_of_node = self.mesh.node(pair.key.first).is_some();
            (is_of_node || path.can_part(self.mesh.points(pair.key), &closest())).then_some(pair)
        };
        // Each with how far outside its triangle the node passed. Pairs that are known already rank first.
        let mut caught: Vec<(ContactPair, f64)> = Vec::new();
        if may_let_go {
            caught.extend(pairs.drain(..).filter_map(|pair| Some((followed(pair)?, f64::MIN))));
        }
        for &key in candidates.iter().filter(|&&key| !self.mesh.is_between_nodes(key)) {
            let pair = ContactPair::new(key, 0.0);
            if key.kind != PairKind::Face {
                if self.mesh.gap_below(key, to, 0.0).is_some() {
                    caught.push((pair, 0.0));
                }
            } else if let Some((side, miss)) =
                self.crossing(key, path, self.mesh.min_distance(key.kind, self.mesh.points(key)))
                && path.activation.of(self.contact, key).is_some()
                && let Some(pair) = followed(ContactPair { side: Some(side), ..pair })
            {
                caught.push((pair, miss));
            }
        }
        caught.extend(pairs.drain(..).map(|pair| (pair, f64::MIN)));
        caught.sort_by(|(a, a_miss), (b, b_miss)| {
            (a.key.kind, a.key.first).cmp(&(b.key.kind, b.key.first)).then(a_miss.total_cmp(b_miss))
        });
        let normal = |pair: &ContactPair| {
            self.mesh.area_vector(pair.key.second, to).normalize() * pair.side.unwrap_or(1.0)
        };
        let owner = |pair: &ContactPair| self.mesh.owner(self.mesh.points(pair.key)[3]);
        for (pair, _) in caught {
            let of_node = pairs
                .iter()
                .rev()
                .take_while(|other| (other.key.kind, other.key.first) == (pair.key.kind, pair.key.first));
            let mut rivals = of_node.filter(|other| owner(other) == owner(&pair));
            if !rivals.any(|other| {
                pair.side.is_none() || other.key == pair.key || normal(other).dot(&normal(&pair)) > SAME_WALL
            }) {
                pairs.push(pair);
            }
        }
        pairs
    }

    /// If the node has come within `min_distance` of the triangle, or gone through: the side that it came from, and how
    /// far outside the edges it passed.
    pub fn crossing(&self, key: PairKey, path: TrackedMove, min_distance: f64) -> Option<(f64, f64)> {
        let TrackedMove { from, to, .. } = path;
        let (points, tolerance) = (self.mesh.points(key), ON_FACE * self.contact.law.distance);
        let [start, end] = [gather(from, points), gather(to, points)];
        let height =
            |x: &Corners| Some((x[2] - x[1]).cross(&(x[3] - x[1])).try_normalize(0.0)?.dot(&(x[0] - x[1])));
        let (first, last) = (height(&start)?, height(&end)?);
        let is_two_sided = self.contact.is_two_sided(points[1]);
        let is_from_behind = if first.abs() > tolerance { first < 0.0 } else { last > 0.0 };
        let side = if is_two_sided && is_from_behind { -1.0 } else { 1.0 };
        if side * last >= min_distance || side * first < -tolerance {
            return None;
        }
        // By false position, since a triangle that turns makes the height nonlinear.
        // Each end of the bracket is a fraction of the move, and the gap there.
        let mut before = (0.0, (side * first - min_distance).max(0.0));
        let mut after = (1.0, side * last - min_distance);
        let mut plane = None;
        for _ in 0..3 {
            let fraction = before.0 + (after.0 - before.0) * before.1 / (before.1 - after.1);
            let found = *plane
                .insert(ClosestPoints::of_point_and_plane(&between(&start, &end, fraction))?.seen_from(side));
            let gap = (found.distance - min_distance).max(if fraction == 0.0 { 0.0 } else { f64::MIN });
            if gap < 0.0 {
                after = (fraction, gap);
            } else {
                before = (fraction, gap);
            }
        }
        let plane = plane?;
        let miss = (0..3).map(|corner| plane.beyond(corner)).fold(f64::MIN, f64::max);
        let caught = between(&start, &end, if before.1 < -after.1 { before.0 } else { after.0 });
        let is_over = ClosestPoints::of_point_and_triangle(&caught).distance
            <= self.contact.law.distance + min_distance
            && miss <= self.contact.law.distance;
        let outward = || self.mesh.outward(key.first, from);
        let is_facing = || match outward() {
            outward if outward == Vec3::zeros() => side * first > 0.0 || side > 0.0,
            outward => outward.dot(&plane.normal) < FACING,
        };
        let stands_out = || {
            let mut sides =
                self.mesh.joined_to(key.first).map(|other| from[other as usize] - from[key.first as usize]);
            sides.all(|side| side.dot(&plane.normal) >= -LEANING * side.norm())
        };
        let is_exposed = || match self.mesh.node(key.first) {
            Some(_) => is_facing(),
            None => stands_out() && (self.contact.is_two_sided(key.first) || is_facing()),
        };
        (is_over && is_exposed()).then_some((side, miss))
    }

    /// The pair with the triangle that its node is now under. `None` if that has left the wall.
    fn followed(&self, mut pair: ContactPair, positions: &[Vec3]) -> Option<ContactPair> {
        let Some(side) = pair.side else { return Some(pair) };
        let mut previous = None;
        for _ in 0..MOST_HANDOVERS {
            let plane = ClosestPoints::of_point_and_plane(&gather(positions, self.mesh.points(pair.key)))?
                .seen_from(side);
            let neighbours = self.mesh.neighbours[pair.key.second as usize];
            let alignment =
                |triangle: u32| self.mesh.area_vector(triangle, positions).normalize().dot(&plane.normal);
            let is_foreign =
                |triangle: &u32| !self.mesh.triangles[*triangle as usize].contains(&pair.key.first);
            let onward = |corner: usize| {
                neighbours[corner].filter(is_foreign).filter(|&next| side * alignment(next) > SAME_WALL)
            };
            let exits = || (0..3).filter(|&corner| plane.beyond(corner) > 0.0);
            match exits().filter_map(onward).find(|&next| Some(next) != previous) {
                Some(next) => {
                    previous = Some(std::mem::replace(&mut pair.key.second, next));
                }
                None if exits().any(|corner| {
                    onward(corner).is_none() && plane.beyond(corner) > self.contact.law.distance
                }) =>
                {
                    return None;
                }
                None => break,
            }
        }
        Some(pair)
    }
}

/// The `pairs` of an `earlier` mesh on this `mesh`, whose nodes are copies of the `sources` in that one.
pub fn inherited_pairs(
    mesh: &CollisionMesh,
    earlier: &CollisionMesh,
    pairs: &[ContactPair],
    sources: &[u32],
) -> Vec<ContactPair> {
    let mut heirs = vec![Vec::new(); earlier.rest.len()];
    for point in 0..mesh.rest.len() as u32 {
        let source = match mesh.node(point) {
            Some(node) => earlier.nodes.binary_search(&sources[node]).ok(),
            None => Some(point as usize + earlier.nodes.len() - mesh.nodes.len()),
        };
        if let Some(source) = source {
            heirs[source].push(point);
        }
    }
    let mut inherited = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.side.is_some()) {
        let [node, corners @ ..] = earlier.points(pair.key).map(|point| &heirs[point as usize]);
        if pair.key.kind == PairKind::Edges {
            let edges = |starts: &[u32], ends: &[u32]| -> Vec<[u32; 2]> {
                starts.iter().flat_map(|&start| ends.iter().map(move |&end| [start, end])).collect()
            };
            for [a, b] in edges(node, corners[0]) {
                let pairs = edges(corners[1], corners[2])
                    .into_iter()
                    .filter_map(|[c, d]| mesh.pair_of_edges([a, b, c, d]));
                inherited.extend(pairs.map(|(key, turned)| ContactPair {
                    key,
                    side: pair.side.map(|side| side * turned),
                    ..*pair
                }));
            }
            continue;
        }
        let is_heir = |&&triangle: &&u32| {
            (0..3).all(|corner| {
                mesh.triangles[triangle as usize].iter().any(|point| corners[corner].contains(point))
            })
        };
        let heir = corners[0].iter().flat_map(|&point| &mesh.stars[point as usize]).find(is_heir);
        if let Some(&second) = heir {
            inherited.extend(
                node.iter().map(|&first| ContactPair { key: PairKey { first, second, ..pair.key }, ..*pair }),
            );
        }
    }
    inherited.sort_unstable_by_key(|pair| pair.key);
    inherited
}
