//! The part of a contact pressure that each point and each edge stands for.
//!
//! An even pressure on a flat face of six nodes puts nothing on its corners, and a third on each mid-edge node. By the
//! areas of its four triangles the corners would take a quarter, and the stress beneath would be wrong by half.
//! So mid-edge nodes stand for the whole face. A corner must still stop a body that lands on it, which a small weight
//! would not do. It keeps its own area, but acts in full only once it is deeper than an even pressure takes it.

use super::{CollisionMesh, PairKey};
use crate::geometry::PairKind;

/// The place of a point in its faces.
#[derive(Clone, Copy, PartialEq)]
pub enum PointRole {
    /// It is on no face of six nodes.
    Plain,
    Corner,
    /// With the points at the ends of its edge.
    MidEdge([u32; 2]),
}

impl CollisionMesh {
    pub(super) fn weigh(&mut self) {
        let areas: Vec<f64> = self.body_points().map(|point| self.point_area(point)).collect();
        let covered = areas.iter().filter(|&&area| area > 0.0).count();
        let mean =
            if covered > 0 { areas.iter().sum::<f64>() / covered as f64 } else { self.mean_edge.powi(2) };
        let edge_area = |&[a, b]: &[u32; 2]| {
            let beside =
                self.stars[a as usize].iter().filter(|triangle| self.stars[b as usize].contains(triangle));
            match self.node(a) {
                Some(_) if self.stars[a as usize].is_empty() => 1.0,
                Some(_) => beside.map(|&triangle| self.third_of_area(triangle)).sum::<f64>() / mean,
                None => 0.0,
            }
        };
        self.edge_areas = self.edges.iter().map(edge_area).collect();
        self.point_areas = areas.iter().map(|&area| if area > 0.0 { area / mean } else { 1.0 }).collect();
        self.mean_area = mean;
        self.spring_weights = self.body_points().map(|point| self.spring_weight(point)).collect();
    }

    /// Whether the pair is that of a corner of six-node faces with some other surface.
    pub fn is_of_corner(&self, key: PairKey) -> bool {
        key.kind != PairKind::Edges && self.roles.get(key.first as usize) == Some(&PointRole::Corner)
    }

    /// The ends of the edge that a point is the middle of, if it is.
    pub fn edge_ends(&self, point: u32) -> Option<[u32; 2]> {
        match self.roles.get(point as usize)? {
            PointRole::MidEdge(ends) => Some(*ends),
            _ => None,
        }
    }

    fn third_of_area(&self, triangle: u32) -> f64 {
        self.area_vector(triangle, &self.rest).norm() / 6.0
    }

    /// In m². On six-node faces, a corner has 1/12 of each, and a mid-edge node 1/3 in place of 1/4.
    fn point_area(&self, point: u32) -> f64 {
        let third = |triangle: u32| self.third_of_area(triangle);
        match self.roles[point as usize] {
            PointRole::Plain => self.stars[point as usize].iter().copied().map(third).sum(),
            PointRole::Corner => self.facing_sum(point, &third),
            PointRole::MidEdge(_) => self.facing_sum(point, &third) * 4.0 / 3.0,
        }
    }

    /// It is never above 1, so that the stable step is that of equal springs.
    fn spring_weight(&self, point: u32) -> f64 {
        match self.roles[point as usize] {
            PointRole::Plain | PointRole::Corner => 1.0,
            PointRole::MidEdge(_) => {
                self.facing_sum(point, &|_| 1.0) / self.stars[point as usize].len() as f64
            }
        }
    }

    /// The `sizes` of the triangles at a point, projected onto that one of them which makes their sum largest.
    /// Only one side of a sharp edge lies on a floor, so to count both would press the rim of a block twice too hard.
    fn facing_sum(&self, point: u32, sizes: &dyn Fn(u32) -> f64) -> f64 {
        let star = &self.stars[point as usize];
        let normals: Vec<_> =
            star.iter().map(|&triangle| self.area_vector(triangle, &self.rest).normalize()).collect();
        let projected = |onto| {
            let triangles = star.iter().zip(&normals);
            triangles.map(|(&triangle, normal)| sizes(triangle) * normal.dot(onto).max(0.0)).sum::<f64>()
        };
        normals.iter().map(projected).fold(0.0, f64::max)
    }
}
