//! Pairs of primitives of the collision mesh: their corners, their closest points, and their gaps.

use super::{CollisionMesh, Configuration};
use crate::geometry::ccd::stay_apart;
use crate::geometry::{ClosestPoints, Corners, PairKind, gather};
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::Stencil;

/// In the order of their discriminants.
pub const PAIR_KINDS: [PairKind; 5] =
    [PairKind::Plane, PairKind::Ball, PairKind::Face, PairKind::Edges, PairKind::Cylinder];

/// The size of the `side` of a pair that is hooked: the tip of a sharp bend or of a fold has gone past the other primitive.
pub const HOOKED: f64 = 2.0;

/// Two parts of a wire lie side by side if the line between them has less than this cosine with each. They may then
/// close to this fraction of their distance at rest, so that those which touch there have a gap.
const ACROSS: f64 = 0.5;
const SIDE_BY_SIDE: f64 = 0.98;

/// Two primitives, by their numbers among the points, the edges or the triangles, as `kind` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PairKey {
    pub kind: PairKind,
    pub first: u32,
    pub second: u32,
}

impl PairKey {
    /// The inverse of [`CollisionMesh::stencil`] and [`CollisionMesh::friction_stencil`].
    pub fn of_stencil(stencil: &Stencil) -> Self {
        let [kind, first, second] = stencil.id;
        Self { kind: PAIR_KINDS[kind as usize % PAIR_KINDS.len()], first, second }
    }

    /// The item of a sorted list that has this key.
    pub fn find_in<T>(self, items: &[T], key_of: impl Fn(&T) -> Self) -> Option<&T> {
        items.binary_search_by_key(&self, key_of).ok().map(|place| &items[place])
    }
}

/// The closest points and the normal of a pair at some positions.
#[derive(Clone, Copy)]
pub struct Proximity {
    pub points: [u32; 4],
    pub corners: Corners,
    pub closest: ClosestPoints,
    /// d in m: the distance less d_min.
    pub gap: f64,
}

impl CollisionMesh {
    /// The corners of a pair. A `Ball` repeats the last.
    #[inline]
    pub fn points(&self, PairKey { kind, first, second }: PairKey) -> [u32; 4] {
        match kind {
            PairKind::Plane | PairKind::Face => {
                let [a, b, c] = self.triangles[second as usize];
                [first, a, b, c]
            }
            PairKind::Ball => [first, second, second, second],
            PairKind::Cylinder => [first, second, second + 1, second + 2],
            PairKind::Edges => {
                let [[a, b], [c, d]] = [first, second].map(|edge| self.edges[edge as usize]);
                [a, b, c, d]
            }
        }
    }

    /// The pair of the edges from `a` to `b` and from `c` to `d`, if there are such. With it comes the factor that turns
    /// a side of the edges as given into that of the pair.
    pub fn pair_of_edges(&self, [a, b, c, d]: [u32; 4]) -> Option<(PairKey, f64)> {
        let edge = |a: u32, b: u32| Some(self.edges.binary_search(&[a.min(b), a.max(b)]).ok()? as u32);
        let (first, second) = (edge(a, b)?, edge(c, d)?);
        let key = PairKey { kind: PairKind::Edges, first: first.min(second), second: first.max(second) };
        Some((key, if (a < b) == (c < d) { 1.0 } else { -1.0 }))
    }

    /// A pair as the core sees it. Ids sort as keys do.
    pub fn stencil(&self, key: PairKey) -> Stencil {
        let corners = self.points(key).map(|point| self.nodes.get(point as usize).copied());
        Stencil { id: [key.kind as u32, key.first, key.second], corners }
    }

    /// The same for its friction, whose ids come after all others.
    pub fn friction_stencil(&self, key: PairKey) -> Stencil {
        let mut stencil = self.stencil(key);
        stencil.id[0] += PAIR_KINDS.len() as u32;
        stencil
    }

    /// d_min in m: the part of a distance that is not gap. Parts of one body that are near at rest are thinner to each
    /// other, so that they stay free to move. Turns of a wire that lie side by side are not.
    pub fn min_distance(&self, kind: PairKind, points: [u32; 4]) -> f64 {
        let thickness = self.thickness(points);
        if thickness == 0.0 || !self.is_within_one_body(points) {
            return thickness;
        }
        let rest = gather(&self.rest, points);
        if stay_apart(kind, &rest, &rest, 2.0 * thickness) {
            return thickness;
        }
        let ClosestPoints { distance, normal, .. } = kind.nearest(&rest);
        let is_across =
            |point: u32| self.tangents[point as usize].is_some_and(|own| own.dot(&normal).abs() < ACROSS);
        thickness.min(distance * if points.into_iter().all(is_across) { SIDE_BY_SIDE } else { 0.5 })
    }

    /// An upper bound on d_min.
    pub fn thickness(&self, points: [u32; 4]) -> f64 {
        self.radii[points[0] as usize] + self.radii[points[3] as usize]
    }

    pub fn is_within_one_body(&self, points: [u32; 4]) -> bool {
        self.owner(points[0]) == self.owner(points[3])
    }

    pub fn obstacle_of(&self, points: [u32; 4]) -> Option<usize> {
        self.owner(points[0]).max(self.owner(points[3])).checked_sub(self.bodies)
    }

    /// With a `side`, the distance is to the triangle's whole plane or between the edges' whole lines, and is negative
    /// on the other side.
    pub fn proximity_at(&self, key: PairKey, side: Option<f64>, position: impl Fn(u32) -> Vec3) -> Proximity {
        let points = self.points(key);
        let corners = [position(points[0]), position(points[1]), position(points[2]), position(points[3])];
        let closest = match side {
            Some(side) if key.kind == PairKind::Edges => sided_edges(&corners, side),
            Some(side) if side.abs() == HOOKED => hooked_point(&corners, side.signum()),
            Some(side) => PairKind::Plane.nearest(&corners).seen_from(side),
            None => self.nearest(key, &corners),
        };
        Proximity { points, corners, closest, gap: closest.distance - self.min_distance(key.kind, points) }
    }

    pub fn proximity(&self, key: PairKey, side: Option<f64>, configuration: Configuration) -> Proximity {
        self.proximity_at(key, side, |point| self.position(configuration, point))
    }

    pub fn gap(&self, key: PairKey, positions: &[Vec3]) -> f64 {
        self.proximity_at(key, None, |point| positions[point as usize]).gap
    }

    /// The gap, if it is below `limit`.
    pub fn gap_below(&self, key: PairKey, positions: &[Vec3], limit: f64) -> Option<f64> {
        let points = self.points(key);
        let is_beyond = key.kind.is_beyond(&gather(positions, points), limit + self.thickness(points));
        (!is_beyond).then(|| self.gap(key, positions)).filter(|&gap| gap < limit)
    }

    /// A nodal vector at each corner, and zero at those of an obstacle.
    pub fn at_corners(&self, values: &[f64], points: [u32; 4]) -> Corners {
        let at = |point| self.node(point).map_or(Vec3::zeros(), |node| at_node(values, node));
        [at(points[0]), at(points[1]), at(points[2]), at(points[3])]
    }

    /// Each corner that is a node of the model, with that node.
    pub fn moving_corners(&self, points: [u32; 4]) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..4).filter_map(move |corner| Some((corner, self.node(points[corner])?)))
    }

    /// The relative velocity along the unit vector `direction` that a unit impulse along it causes.
    pub fn inverse_mass_along(
        &self,
        proximity: &Proximity,
        direction: Vec3,
        inverse_mass: impl Fn(usize) -> Vec3,
    ) -> f64 {
        let own = |(corner, node): (usize, usize)| {
            proximity.closest.weights[corner].powi(2)
                * inverse_mass(node).dot(&direction.component_mul(&direction))
        };
        self.moving_corners(proximity.points).map(own).sum()
    }

    /// Adds `scale` times the `values` at the corners to their nodes.
    pub fn scatter(&self, points: [u32; 4], values: &Corners, scale: f64, out: &mut [f64]) {
        for (corner, node) in self.moving_corners(points) {
            add_at_node(out, node, values[corner] * scale);
        }
    }

    /// How far the material at a pair's first closest point has moved past that at its second, between two configurations.
    pub fn relative_travel(&self, proximity: &Proximity, [began, now]: [Configuration; 2]) -> Vec3 {
        let [before, after] = [began, now].map(|own| self.at_corners(own.displacement, proximity.points));
        let carried = self.obstacle_velocity(proximity, |obstacle, place| {
            let (earlier, placement) = (&began.placements[obstacle], &now.placements[obstacle]);
            if placement.is_at(earlier) {
                Vec3::zeros()
            } else {
                placement.reached_from(earlier, 1.0).velocity_at(place)
            }
        });
        proximity.closest.relative(&[0, 1, 2, 3].map(|corner| after[corner] - before[corner])) - carried
    }

    /// The part of a pair's relative velocity that is an obstacle's, with the sign of the body's side.
    /// `velocity_at` gives the velocity of an obstacle at a place.
    pub fn obstacle_velocity(
        &self,
        proximity: &Proximity,
        velocity_at: impl Fn(usize, Vec3) -> Vec3,
    ) -> Vec3 {
        let Proximity { points, corners, closest, gap } = proximity;
        let Some(obstacle) = self.obstacle_of(*points) else { return Vec3::zeros() };
        let own = self.moving_corners(*points).map(|(corner, _)| corner);
        let total: f64 = own.clone().map(|corner| closest.weights[corner]).sum();
        let on_body: Vec3 = own.map(|corner| corners[corner] * (closest.weights[corner] / total)).sum();
        // Across the gap, or a roller would drive as if its radius included that.
        velocity_at(obstacle, on_body - closest.normal * (gap / total)) * total
    }
}

/// Past an end, the way back of hooked edges leads to that end.
fn sided_edges(x: &Corners, side: f64) -> ClosestPoints {
    let is_hooked = side.abs() == HOOKED;
    match ClosestPoints::of_lines(x) {
        Some(lines) if !is_hooked || (0..4).all(|corner| lines.past_end(x, corner) <= 0.0) => {
            lines.seen_from(side.signum())
        }
        _ => ClosestPoints::of_edges(x).seen_from(if is_hooked { -1.0 } else { 1.0 }),
    }
}

/// Behind the plane and outside the triangle, the way back of a hooked point leads to its rim.
fn hooked_point(x: &Corners, side: f64) -> ClosestPoints {
    let (plane, nearest) =
        (PairKind::Plane.nearest(x).seen_from(side), ClosestPoints::of_point_and_triangle(x));
    if nearest.freedom() == 2 || plane.distance > 0.0 { plane } else { nearest.seen_from(-1.0) }
}
