//! Whether a point's path goes into a rigid shape, or through it. Paths are in the shape's own frame.

use crate::contact::ObstacleShape;
use crate::geometry::bvh::{Aabb, Bvh, BvhLayout, Facet, split_at_medians};
use crate::geometry::ccd::time_of_impact;
use crate::geometry::{ClosestPoints, Cylinder, PairKind};
use crate::math::{Vec3, tangents};

pub enum WallShape {
    Plane { point: Vec3, normal: Vec3 },
    Sphere { center: Vec3, radius: f64 },
    Cylinder(Cylinder),
    Surface(RigidSurface),
}

pub struct RigidSurface {
    triangles: Vec<[Vec3; 3]>,
    /// Its facets are numbered as the triangles are.
    bvh: Bvh,
    /// Whether the triangles face out of a volume. Otherwise they can be met from either side.
    is_solid: bool,
}

impl WallShape {
    pub fn of_obstacle(shape: &ObstacleShape) -> Self {
        match *shape {
            ObstacleShape::Plane { point, normal } => Self::Plane { point, normal },
            ObstacleShape::Sphere { center, radius } => Self::Sphere { center, radius },
            ObstacleShape::Cylinder(cylinder) => Self::Cylinder(cylinder),
            ObstacleShape::Mesh { ref cells, is_solid } => {
                Self::of_triangles(&cells.points, &cells.triangles, is_solid)
            }
        }
    }

    /// There must be at least one.
    pub fn of_triangles(points: &[Vec3], triangles: &[[u32; 3]], is_solid: bool) -> Self {
        let corners: Vec<Vec3> =
            triangles.as_flattened().iter().map(|&point| points[point as usize]).collect();
        let facet = |first: u32| Facet { corners: [first, first + 1, first + 2], ..Facet::of_point(first) };
        let mut facets: Vec<Facet> = (0..corners.len() as u32).step_by(3).map(facet).collect();
        split_at_medians(&mut facets, &corners);
        let layout = BvhLayout { pieces: std::iter::once(0..facets.len()).collect(), facets };
        Self::Surface(RigidSurface {
            triangles: layout
                .facets
                .iter()
                .map(|facet| facet.corners.map(|own| corners[own as usize]))
                .collect(),
            bvh: Bvh::new(&layout, &vec![0.0; corners.len()], [&corners; 2], 0.0),
            is_solid,
        })
    }

    /// The index of the first point of `path` by which it has gone in by over `slack`. A path that starts inside, as
    /// the foot of a post may, has to go deeper.
    pub fn first_entry(&self, path: &[Vec3], slack: f64) -> Option<usize> {
        let start = *path.first()?;
        let first_step = |enters: &dyn Fn(Vec3, Vec3) -> bool| {
            (1..path.len()).find(|&end| enters(path[end - 1], path[end]))
        };
        let allowed = |first_depth: f64| first_depth.max(0.0) + slack;
        match *self {
            Self::Plane { point, normal } => {
                let depth = |place: Vec3| normal.dot(&(point - place));
                first_step(&|_, to| depth(to) > allowed(depth(start)))
            }
            Self::Sphere { center, radius } => {
                let allowed = allowed(radius - (start - center).norm());
                first_step(&|from, to| radius - distance_to_segment(center, from, to) > allowed)
            }
            Self::Cylinder(cylinder) => {
                let ([a, b, c], floor) = (cylinder.corners(), -allowed(-cylinder.nearest(start).distance));
                first_step(&|from, to| {
                    time_of_impact(PairKind::Cylinder, &[from, a, b, c], &[to, a, b, c], floor, 0.1 * slack)
                        .is_some()
                })
            }
            Self::Surface(ref surface) => surface.first_crossing(path, slack),
        }
    }
}

fn distance_to_segment(point: Vec3, from: Vec3, to: Vec3) -> f64 {
    let length = (to - from).norm_squared();
    let fraction =
        if length > 0.0 { ((point - from).dot(&(to - from)) / length).clamp(0.0, 1.0) } else { 0.0 };
    (from.lerp(&to, fraction) - point).norm()
}

impl RigidSurface {
    fn first_crossing(&self, path: &[Vec3], slack: f64) -> Option<usize> {
        let mut from = *path.first()?;
        for (end, &to) in path.iter().enumerate().skip(1) {
            if self.any_near([from, to], slack, |triangle| self.is_crossed(triangle, [from, to], slack)) {
                return Some(end);
            }
            // A point that lies on a sheet is still of the side that it came from.
            if self.is_solid || !self.touches(to, slack) {
                from = to;
            }
        }
        None
    }

    /// Whether `holds` for any triangle whose bounds come within `slack` of a straight move.
    fn any_near(&self, [from, to]: [Vec3; 2], slack: f64, holds: impl Fn([Vec3; 3]) -> bool) -> bool {
        let mut is_found = false;
        self.bvh.visit(0, &Aabb::around(from, to, slack), &mut |facet| {
            is_found = is_found || holds(self.triangles[facet]);
        });
        is_found
    }

    fn touches(&self, point: Vec3, slack: f64) -> bool {
        self.any_near([point; 2], slack, |[a, b, c]| {
            ClosestPoints::of_point_and_triangle(&[point, a, b, c]).distance < slack
        })
    }

    /// A move that only grazes the rim, as one along the side of a box does, crosses nothing.
    fn is_crossed(&self, [a, b, c]: [Vec3; 3], [from, to]: [Vec3; 2], slack: f64) -> bool {
        let Some(normal) = (b - a).cross(&(c - a)).try_normalize(0.0) else { return false };
        let [before, after] = [from, to].map(|point| normal.dot(&(point - a)));
        let goes_through = if self.is_solid {
            before >= -slack && after < -slack
        } else {
            before.abs() > slack && after * before.signum() < -slack
        };
        if !goes_through {
            return false;
        }
        let nearest = from.lerp(&to, (before / (before - after)).clamp(0.0, 1.0));
        let foot = nearest - normal * normal.dot(&(nearest - a));
        let [across, along] = tangents(normal);
        [across, -across, along, -along].into_iter().all(|way| self.touches(foot + way * slack, 0.5 * slack))
    }
}
