//! Whether surfaces pass through each other, or one thing lies within another.

use super::distance::Nearest;
use super::pair::gather;
use super::tree::{Forest, Leaf};
use super::{Contact, Search, Shape};
use crate::math::Vec3;
use std::f64::consts::TAU;

/// Two owners, which are the same for a body that passes through itself.
pub type Overlap = [usize; 2];

fn pierces(edge: [Vec3; 2], [a, b, c]: [Vec3; 3]) -> bool {
    let planes = edge.map(|end| Nearest::of_point_and_plane(&[end, a, b, c]));
    let [Some(start), Some(end)] = planes else { return false };
    let share = start.distance / (start.distance - end.distance);
    start.distance * end.distance < 0.0
        && (1..4).all(|corner| start.weights[corner] * (1.0 - share) + end.weights[corner] * share <= 1e-12)
}

/// The share of the whole sphere of directions that a triangle covers, from the origin (Van Oosterom and Strackee 1983).
fn covered([a, b, c]: [Vec3; 3]) -> f64 {
    let [p, q, r] = [a, b, c].map(|corner| corner.norm());
    a.dot(&b.cross(&c)).atan2(p * q * r + a.dot(&b) * r + b.dot(&c) * p + c.dot(&a) * q) / TAU
}

impl Contact {
    /// The ends of each edge that passes through a triangle, then the corners of that.
    pub(super) fn intersections(&self, search: &Search, positions: &[Vec3]) -> Vec<[u32; 5]> {
        let meet = |first: Leaf, second: Leaf, found: &mut Vec<[u32; 5]>| {
            for (own, other) in [(first.0, second.0), (second.0, first.0)]
                .into_iter()
                .filter(|(_, other)| other.triangle.is_some())
            {
                for [start, end] in
                    own.edges.into_iter().flatten().map(|edge| self.surface.edges[edge as usize])
                {
                    let [a, b, c] = other.corners;
                    let ([_, corners @ ..], points) =
                        (gather(positions, [a, a, b, c]), [start, end, a, b, c]);
                    let is_apart = !other.corners.contains(&start) && !other.corners.contains(&end);
                    if is_apart
                        && pierces([start, end].map(|point| positions[point as usize]), corners)
                        && !search.are_held(&points)
                    {
                        found.push(points);
                    }
                }
            }
        };
        Forest::new(&self.surface, [positions; 2], 0.0).meetings(
            &self.surface,
            |a, b| self.can_meet(a, b),
            meet,
        )
    }

    /// A piece that lies wholly within a solid body or a box.
    fn enclosure(&self, search: &Search, positions: &[Vec3]) -> Option<Overlap> {
        let surface = &self.surface;
        let is_solid = |owner: usize| match owner.checked_sub(surface.bodies) {
            Some(obstacle) => matches!(self.obstacles[obstacle].shape, Shape::Mesh { is_solid: true, .. }),
            None => surface.builds[owner].is_solid,
        };
        let lone = surface.body_points().filter(|&point| surface.stars[point as usize].is_empty());
        let probes: Vec<u32> =
            surface.pieces.iter().map(|piece| surface.facets[piece.start].corners[0]).chain(lone).collect();
        let mut shells = surface.triangles.chunk_by(|a, b| surface.owner(a[0]) == surface.owner(b[0]));
        shells.find_map(|shell| {
            let owner = Some(surface.owner(shell[0][0])).filter(|&owner| is_solid(owner))?;
            let corners: Vec<Vec3> =
                shell.as_flattened().iter().map(|&point| positions[point as usize]).collect();
            let (low, high) = crate::mesh::bounds(&corners);
            let is_inside = |&&point: &&u32| {
                let place = positions[point as usize];
                let turns = || {
                    corners
                        .as_chunks::<3>()
                        .0
                        .iter()
                        .map(|face| covered(face.map(|corner| corner - place)))
                        .sum::<f64>()
                };
                surface.owner(point) != owner
                    && place > low
                    && place < high
                    && !search.are_held(&[point, shell[0][0]])
                    && turns() > 0.5
            };
            probes.iter().find(is_inside).map(|&point| [surface.owner(point), owner])
        })
    }

    /// Two things that pass through each other, or of which one encloses the other. Planes and spheres are left to their gaps.
    pub(super) fn overlap(&self, search: &Search, positions: &[Vec3]) -> Option<Overlap> {
        let crossed = self
            .intersections(search, positions)
            .first()
            .map(|points| [points[0], points[4]].map(|point| self.surface.owner(point)));
        crossed.or_else(|| self.enclosure(search, positions))
    }
}
