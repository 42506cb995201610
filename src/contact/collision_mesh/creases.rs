//! How the surface turns at its edges and points, and which edges meet at a point. The barrier needs none of it.

use super::CollisionMesh;
use crate::math::Vec3;
use std::f64::consts::{PI, TAU};

/// The shape of the surface across an edge, at rest.
#[derive(Clone, Copy)]
pub struct Crease {
    /// In radians: the angle by which the surface turns. It is π for a bond, and at the rim of a sheet.
    pub turn: f64,
    /// In m: the height of the lowest triangle on it.
    pub width: f64,
}

pub struct Creases {
    /// One for each edge.
    of_edges: Vec<Crease>,
    /// Each end of each edge, with that edge, in ascending order.
    ends: Vec<[u32; 2]>,
}

impl CollisionMesh {
    fn creases(&self) -> &Creases {
        self.creases.get_or_init(|| {
            let crease = |edge: u32| {
                let wings: Vec<Vec3> = self.wings(edge, &self.rest).collect();
                let turn = if let [first, second] = wings[..] { first.angle(&-second) } else { PI };
                Crease { turn, width: wings.iter().map(Vec3::norm).fold(f64::INFINITY, f64::min) }
            };
            let mut ends: Vec<_> =
                (0..).zip(&self.edges).flat_map(|(edge, ends)| ends.map(|point| [point, edge])).collect();
            ends.sort_unstable();
            Creases { of_edges: (0..self.edges.len() as u32).map(crease).collect(), ends }
        })
    }

    pub fn crease(&self, edge: u32) -> Crease {
        self.creases().of_edges[edge as usize]
    }

    /// The other end of each edge at `point`.
    pub fn joined_to(&self, point: u32) -> impl Iterator<Item = u32> {
        let ends = &self.creases().ends;
        let first = ends.partition_point(|&[own, _]| own < point);
        ends[first..].iter().take_while(move |&&[own, _]| own == point).map(move |&[_, edge]| {
            let [a, b] = self.edges[edge as usize];
            if a == point { b } else { a }
        })
    }

    pub fn triangles_on(&self, edge: u32) -> impl Iterator<Item = u32> {
        let [a, b] = self.edges[edge as usize];
        let star = self.stars[a as usize].iter().copied();
        star.filter(move |&triangle| self.triangles[triangle as usize].contains(&b))
    }

    /// For each triangle on `edge`: the perpendicular from the edge's line to the third corner.
    pub fn wings(&self, edge: u32, positions: &[Vec3]) -> impl Iterator<Item = Vec3> {
        let ends = self.edges[edge as usize];
        let [start, end] = ends.map(|point| positions[point as usize]);
        let corners = self.triangles_on(edge).flat_map(|triangle| self.triangles[triangle as usize]);
        corners
            .filter(move |point| !ends.contains(point))
            .map(move |tip| perpendicular(positions[tip as usize] - start, end - start))
    }

    /// In radians: by how much the angles around `point` fall short of a full turn, at rest.
    pub fn angle_defect(&self, point: u32) -> f64 {
        let angles = self.corners_at(point, &self.rest).map(|[a, b]| a.angle(&b));
        TAU - angles.sum::<f64>()
    }
}

/// The part of `vector` that is perpendicular to `axis`.
pub fn perpendicular(vector: Vec3, axis: Vec3) -> Vec3 {
    vector - axis * (vector.dot(&axis) / axis.norm_squared())
}
