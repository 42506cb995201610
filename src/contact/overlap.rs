//! Intersection tests: whether surfaces pass through each other, or one thing lies within another.

use super::broad_phase::can_collide;
use super::{BroadPhase, Contact, ObstacleShape};
use crate::geometry::bvh::Leaf;
use crate::geometry::{ClosestPoints, gather};
use crate::math::Vec3;
use std::f64::consts::TAU;

/// Two owners, which are the same for a body that passes through itself.
pub type Overlap = [usize; 2];

fn pierces(edge: [Vec3; 2], [a, b, c]: [Vec3; 3]) -> bool {
    let planes = edge.map(|end| ClosestPoints::of_point_and_plane(&[end, a, b, c]));
    let [Some(start), Some(end)] = planes else { return false };
    let fraction = start.distance / (start.distance - end.distance);
    start.distance * end.distance < 0.0
        && (1..4)
            .all(|corner| start.weights[corner] * (1.0 - fraction) + end.weights[corner] * fraction <= 1e-12)
}

/// The fraction of the whole sphere of directions that a triangle covers, from the origin (Van Oosterom and Strackee 1983).
fn solid_angle_fraction([a, b, c]: [Vec3; 3]) -> f64 {
    let [p, q, r] = [a, b, c].map(|corner| corner.norm());
    a.dot(&b.cross(&c)).atan2(p * q * r + a.dot(&b) * r + b.dot(&c) * p + c.dot(&a) * q) / TAU
}

/// For each edge that passes through a triangle: its two ends, then the three corners.
pub fn intersections(contact: &Contact, broad_phase: &BroadPhase, positions: &[Vec3]) -> Vec<[u32; 5]> {
    let meet = |first: Leaf, second: Leaf, found: &mut Vec<[u32; 5]>| {
        for (own, other) in [(first.0, second.0), (second.0, first.0)]
            .into_iter()
            .filter(|(_, other)| other.triangle.is_some())
        {
            for [start, end] in own.edges.into_iter().flatten().map(|edge| contact.mesh.edges[edge as usize])
            {
                let [a, b, c] = other.corners;
                let ([_, corners @ ..], points) = (gather(positions, [a, a, b, c]), [start, end, a, b, c]);
                let is_apart = !other.corners.contains(&start) && !other.corners.contains(&end);
                if is_apart
                    && pierces([start, end].map(|point| positions[point as usize]), corners)
                    && !broad_phase.are_held(&points)
                {
                    found.push(points);
                }
            }
        }
    };
    contact.mesh.bvh([positions; 2], 0.0).overlaps(
        &contact.mesh.bvh_layout,
        |a, b| can_collide(contact, [a, b]),
        meet,
    )
}

/// A piece that lies wholly within a solid body or a box.
fn enclosure(contact: &Contact, broad_phase: &BroadPhase, positions: &[Vec3]) -> Option<Overlap> {
    let mesh = &contact.mesh;
    let is_solid = |owner: usize| match owner.checked_sub(mesh.bodies) {
        Some(obstacle) => {
            matches!(contact.obstacles[obstacle].shape, ObstacleShape::Mesh { is_solid: true, .. })
        }
        None => mesh.profiles[owner].is_solid,
    };
    let lone = mesh.body_points().filter(|&point| mesh.stars[point as usize].is_empty());
    let probes: Vec<u32> = mesh
        .bvh_layout
        .pieces
        .iter()
        .map(|piece| mesh.bvh_layout.facets[piece.start].corners[0])
        .chain(lone)
        .collect();
    let mut shells = mesh.triangles.chunk_by(|a, b| mesh.owner(a[0]) == mesh.owner(b[0]));
    shells.find_map(|shell| {
        let owner = Some(mesh.owner(shell[0][0])).filter(|&owner| is_solid(owner))?;
        let corners: Vec<Vec3> =
            shell.as_flattened().iter().map(|&point| positions[point as usize]).collect();
        let (low, high) = crate::mesh::bounds(&corners);
        let is_inside = |&&point: &&u32| {
            let place = positions[point as usize];
            let winding_number = || {
                corners
                    .as_chunks::<3>()
                    .0
                    .iter()
                    .map(|face| solid_angle_fraction(face.map(|corner| corner - place)))
                    .sum::<f64>()
            };
            mesh.owner(point) != owner
                && place > low
                && place < high
                && !broad_phase.are_held(&[point, shell[0][0]])
                && winding_number() > 0.5
        };
        probes.iter().find(is_inside).map(|&point| [mesh.owner(point), owner])
    })
}

/// Two things that pass through each other, or of which one encloses the other. Planes, spheres and cylinders are left to their gaps.
pub fn find_overlap(contact: &Contact, broad_phase: &BroadPhase, positions: &[Vec3]) -> Option<Overlap> {
    let crossed = intersections(contact, broad_phase, positions)
        .first()
        .map(|points| [points[0], points[4]].map(|point| contact.mesh.owner(point)));
    crossed.or_else(|| enclosure(contact, broad_phase, positions))
}
