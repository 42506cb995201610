//! The pairs of the methods that act on nodes. A node is caught as it goes through a triangle, and followed
//! over the surface until it is out again. So it always knows its way back, however thin the other body is.

use super::advance::between;
use super::distance::{Corners, Nearest};
use super::pair::gather;
use super::{Contact, Key, Kind, Layout, Pair, Search, Shape, Touch};
use crate::math::Vec3;

/// A node that starts this share of the law's distance behind a triangle is still on it.
const ON_FACE: f64 = 1e-3;

/// A triangle catches a node whose own normal has a product with its normal below this.
const FACING: f64 = -0.05;

/// Triangles whose normals have a product above this are one wall: a node is passed from one to the other, and held by only one.
const SAME_WALL: f64 = 0.7;

const MOST_HANDOVERS: usize = 32;

impl Contact {
    /// Adds the nodes that have gone into something since the step `began`. With `may_let_go`, the pairs
    /// that `touch` has first follow their nodes, and end where those have slid off.
    pub fn track(
        &self,
        search: &mut Search,
        touch: &mut Touch,
        began: Layout,
        displacement: &[f64],
        may_let_go: bool,
    ) {
        let [from, to] = [began, touch.layout(displacement)].map(|layout| self.positions(layout));
        let mut pairs = std::mem::take(&mut touch.pairs);
        let mut caught: Vec<(Pair, f64)> = Vec::new();
        if may_let_go {
            caught.extend(pairs.drain(..).filter_map(|pair| Some((self.followed(pair, &to)?, f64::MIN))));
        }
        for &key in search.along(self, &from, &to) {
            let pair = Pair { key, reach: 0.0, side: None, expected: None };
            if key.kind != Kind::Face {
                caught.extend(self.gap_below(key, &to, 0.0).map(|_| (pair, 0.0)));
            } else if let Some((side, miss)) =
                self.crossing(key, &from, &to).filter(|_| self.reach(touch, key).is_some())
            {
                caught.extend(self.followed(Pair { side: Some(side), ..pair }, &to).map(|pair| (pair, miss)));
            }
        }
        caught.extend(pairs.drain(..).map(|pair| (pair, f64::MIN)));
        caught.sort_by(|(a, a_miss), (b, b_miss)| {
            (a.key.kind, a.key.first).cmp(&(b.key.kind, b.key.first)).then(a_miss.total_cmp(b_miss))
        });
        let normal = |pair: &Pair| {
            self.surface.area_vector(pair.key.second, &to).normalize() * pair.side.unwrap_or(1.0)
        };
        let owner = |pair: &Pair| self.surface.owner(self.points(pair.key)[3]);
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
        pairs.sort_unstable_by_key(|pair| pair.key);
        touch.pairs = pairs;
    }

    /// If the node has gone through the triangle: the side that it came from, and how far outside the edges it passed.
    fn crossing(&self, key: Key, from: &[Vec3], to: &[Vec3]) -> Option<(f64, f64)> {
        let (points, tolerance) = (self.points(key), ON_FACE * self.law.distance);
        let [start, end] = [gather(from, points), gather(to, points)];
        let height =
            |x: &Corners| Some((x[2] - x[1]).cross(&(x[3] - x[1])).try_normalize(0.0)?.dot(&(x[0] - x[1])));
        let (first, last) = (height(&start)?, height(&end)?);
        let is_two_sided = self.obstacle_of(points).map_or(self.surface.is_thin(points[1]), |obstacle| {
            matches!(self.obstacles[obstacle].shape, Shape::Mesh { is_solid: false, .. })
        });
        let standoff = self.standoff(key.kind, points);
        let is_from_behind = if first.abs() > tolerance { first < 0.0 } else { last > 0.0 };
        let side = if is_two_sided && is_from_behind { -1.0 } else { 1.0 };
        if side * last >= standoff || side * first < -tolerance {
            return None;
        }
        // By false position, since a triangle that turns makes the height nonlinear.
        let (mut before, mut after) =
            ((0.0, (side * first - standoff).max(0.0)), (1.0, side * last - standoff));
        let mut plane = None;
        for _ in 0..3 {
            let share = before.0 + (after.0 - before.0) * before.1 / (before.1 - after.1);
            let found =
                *plane.insert(Nearest::of_point_and_plane(&between(&start, &end, share))?.seen_from(side));
            let gap = (found.distance - standoff).max(if share == 0.0 { 0.0 } else { f64::MIN });
            *if gap < 0.0 { &mut after } else { &mut before } = (share, gap);
        }
        let plane = plane?;
        let miss = (0..3).map(|corner| plane.beyond(corner)).fold(f64::MIN, f64::max);
        let caught = between(&start, &end, if before.1 < -after.1 { before.0 } else { after.0 });
        let is_over = Nearest::of_point_and_triangle(&caught).distance <= self.law.distance + standoff
            && miss <= self.law.distance;
        let outward = || self.surface.outward(key.first, from);
        let is_facing = || match outward() {
            outward if outward == Vec3::zeros() => side * first > 0.0 || side > 0.0,
            outward => outward.dot(&plane.normal) < FACING,
        };
        (is_over && is_facing()).then_some((side, miss))
    }

    /// The pair with the triangle that its node is now under. `None` if that has left the wall.
    fn followed(&self, mut pair: Pair, positions: &[Vec3]) -> Option<Pair> {
        let Some(side) = pair.side else { return Some(pair) };
        let mut previous = None;
        for _ in 0..MOST_HANDOVERS {
            let plane =
                Nearest::of_point_and_plane(&gather(positions, self.points(pair.key)))?.seen_from(side);
            let neighbours = self.surface.neighbours[pair.key.second as usize];
            let alignment =
                |triangle: u32| self.surface.area_vector(triangle, positions).normalize().dot(&plane.normal);
            let is_foreign =
                |triangle: &u32| !self.surface.triangles[*triangle as usize].contains(&pair.key.first);
            let onward = |corner: usize| {
                neighbours[corner].filter(is_foreign).filter(|&next| side * alignment(next) > SAME_WALL)
            };
            let exits = || (0..3).filter(|&corner| plane.beyond(corner) > 0.0);
            match exits().filter_map(onward).find(|&next| Some(next) != previous) {
                Some(next) => {
                    previous = Some(std::mem::replace(&mut pair.key.second, next));
                }
                None if exits()
                    .any(|corner| onward(corner).is_none() && plane.beyond(corner) > self.law.distance) =>
                {
                    return None;
                }
                None => break,
            }
        }
        Some(pair)
    }

    /// `earlier`'s pairs on this surface, whose nodes are copies of the `sources` in that one.
    pub(super) fn inherited_pairs(&self, earlier: &Self, pairs: &[Pair], sources: &[u32]) -> Vec<Pair> {
        let (surface, mut heirs) = (&self.surface, vec![Vec::new(); earlier.surface.rest.len()]);
        for point in 0..surface.rest.len() as u32 {
            let source = match surface.node(point) {
                Some(node) => earlier.surface.nodes.binary_search(&sources[node]).ok(),
                None => Some(point as usize + earlier.surface.nodes.len() - surface.nodes.len()),
            };
            source.into_iter().for_each(|source| heirs[source].push(point));
        }
        let mut inherited = Vec::new();
        for pair in pairs.iter().filter(|pair| pair.side.is_some()) {
            let [node, corners @ ..] = earlier.points(pair.key).map(|point| &heirs[point as usize]);
            let is_heir = |&&triangle: &&u32| {
                (0..3).all(|corner| {
                    surface.triangles[triangle as usize].iter().any(|point| corners[corner].contains(point))
                })
            };
            let heir = corners[0].iter().flat_map(|&point| &surface.stars[point as usize]).find(is_heir);
            inherited.extend(heir.into_iter().flat_map(|&second| {
                node.iter().map(move |&first| Pair { key: Key { first, second, ..pair.key }, ..*pair })
            }));
        }
        inherited.sort_unstable_by_key(|pair| pair.key);
        inherited
    }
}
