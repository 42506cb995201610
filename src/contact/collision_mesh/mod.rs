//! The collision mesh: the points, edges and triangles that can touch. Those of the bodies come first, then those of
//! the obstacles.

mod build;
mod creases;
mod cylinders;
mod pair;
mod weights;

pub use creases::perpendicular;
pub use pair::{HOOKED, PAIR_KINDS, PairKey, Proximity};

use super::ContactSet;
use crate::geometry::Placement;
use crate::geometry::bvh::{Bvh, BvhLayout};
use crate::math::{Vec3, at_node};
use crate::model::State;
use creases::Creases;
use cylinders::CylinderPoints;
use std::ops::Range;
use std::sync::OnceLock;
use weights::PointRole;

/// Where the nodes and the obstacles are.
#[derive(Clone, Copy)]
pub struct Configuration<'a> {
    pub displacement: &'a [f64],
    pub placements: &'a [Placement],
}

impl<'a> Configuration<'a> {
    pub fn of(state: &'a State) -> Self {
        ContactSet::of(state).configuration(&state.displacement)
    }
}

/// The section through a body's collision surface.
#[derive(Clone, Copy, Default)]
pub struct SurfaceProfile {
    /// Whether it has an inside. Otherwise it can be met from either side.
    pub is_solid: bool,
    /// In m: half its thickness.
    pub radius: f64,
    /// In m: the radius of its nodes, where they collide as particles.
    pub particle_radius: f64,
    /// Whether those particles meet others, as those of a cloth or of a thick strand do.
    pub is_dense: bool,
    /// Whether they are too wide to slip between one another.
    pub is_tight: bool,
    /// Whether it is of several strands.
    pub is_tuft: bool,
}

#[derive(Default)]
pub struct CollisionMesh {
    pub rest: Vec<Vec3>,
    /// The model's node at each point of a body.
    pub nodes: Vec<u32>,
    /// One for each point of a body.
    roles: Vec<PointRole>,
    /// For each point of a body that is round: the direction of an edge there, at rest.
    tangents: Vec<Option<Vec3>>,
    /// The owner of each point: a body, or `bodies` plus an obstacle.
    owners: Vec<u32>,
    pub bodies: usize,
    /// One for each body.
    pub profiles: Vec<SurfaceProfile>,
    /// A sphere is one point with a radius. So is each node of a thick cloth or strand.
    pub radii: Vec<f64>,
    pub triangles: Vec<[u32; 3]>,
    pub edges: Vec<[u32; 2]>,
    /// The triangle across from each corner.
    pub neighbours: Vec<[Option<u32>; 3]>,
    /// The triangles at each point.
    pub stars: Vec<Vec<u32>>,
    /// For each triangle, the first of those that make one flat side of an obstacle with it.
    pub patches: Vec<u32>,
    /// The quadrature weights: the area of each point and each edge at rest, over that of a mean point.
    pub point_areas: Vec<f64>,
    pub edge_areas: Vec<f64>,
    /// For each point of a body: its fraction of the stiffness of a penalty spring.
    pub spring_weights: Vec<f64>,
    /// A plane is a triangle without bounds, and in no BVH.
    pub planes: Vec<u32>,
    pub spheres: Vec<u32>,
    pub cylinders: Vec<CylinderPoints>,
    pub bvh_layout: BvhLayout,
    creases: OnceLock<Creases>,
    /// Whether only constraint methods step it, so that some owners [meet as particles](Self::meet_as_particles).
    pub is_for_particles: bool,
    /// In m² and m: the area of a mean point, and the mean edge of the finest body.
    pub mean_area: f64,
    pub mean_edge: f64,
}

impl CollisionMesh {
    pub fn node(&self, point: u32) -> Option<usize> {
        self.nodes.get(point as usize).map(|&node| node as usize)
    }

    pub fn owner(&self, point: u32) -> usize {
        self.owners[point as usize] as usize
    }

    /// The body that has a `node` of the mesh.
    pub fn body_of(&self, node: usize) -> usize {
        self.owner(self.nodes.partition_point(|&other| (other as usize) < node) as u32)
    }

    /// Whether it is a point of a cloth, a strand or a network.
    pub fn is_thin(&self, point: u32) -> bool {
        self.profiles.get(self.owner(point)).is_some_and(|profile| !profile.is_solid)
    }

    pub fn is_bond(&self, triangle: u32) -> bool {
        self.triangles[triangle as usize][1] == self.triangles[triangle as usize][2]
    }

    /// The points of the bodies.
    pub fn body_points(&self) -> Range<u32> {
        0..self.nodes.len() as u32
    }

    /// How many connected pieces the bodies have.
    pub fn body_pieces(&self) -> usize {
        self.bvh_layout.pieces.iter().filter(|piece| self.owner_of_piece(piece) < self.bodies).count()
    }

    /// In m: the longest edge of each body, at rest.
    pub fn longest_edges(&self) -> Vec<f64> {
        let mut longest = vec![0.0_f64; self.bodies];
        for &[a, b] in &self.edges {
            if let Some(own) = longest.get_mut(self.owner(a)) {
                *own = own.max((self.rest[a as usize] - self.rest[b as usize]).norm());
            }
        }
        longest
    }

    /// Twice the area, along the normal.
    pub fn area_vector(&self, triangle: u32, positions: &[Vec3]) -> Vec3 {
        let [a, b, c] = self.triangles[triangle as usize].map(|point| positions[point as usize]);
        (b - a).cross(&(c - a))
    }

    /// The two sides that leave `point`, of each triangle there.
    fn corners_at(&self, point: u32, positions: &[Vec3]) -> impl Iterator<Item = [Vec3; 2]> {
        self.stars[point as usize].iter().map(move |&triangle| {
            let corners = self.triangles[triangle as usize];
            let own = corners.iter().position(|&corner| corner == point).unwrap_or(0);
            [1, 2].map(|turn| positions[corners[(own + turn) % 3] as usize] - positions[point as usize])
        })
    }

    /// The mean of the normals around a point, or zero for one that has no outside.
    pub fn outward(&self, point: u32, positions: &[Vec3]) -> Vec3 {
        let corners = self.corners_at(point, positions).filter(|_| !self.is_thin(point));
        let weighted = corners.map(|[a, b]| a.cross(&b).try_normalize(0.0).unwrap_or_default() * a.angle(&b));
        weighted.sum::<Vec3>().try_normalize(0.0).unwrap_or_default()
    }

    #[inline(always)]
    pub fn position(&self, configuration: Configuration, point: u32) -> Vec3 {
        let rest = self.rest[point as usize];
        match self.node(point) {
            Some(node) => rest + at_node(configuration.displacement, node),
            None => configuration.placements[self.owner(point) - self.bodies].carry(rest),
        }
    }

    pub fn positions(&self, configuration: Configuration) -> Vec<Vec3> {
        (0..self.rest.len() as u32).map(|point| self.position(configuration, point)).collect()
    }

    /// The body or the obstacle that has a connected piece.
    pub fn owner_of_piece(&self, piece: &Range<usize>) -> usize {
        self.owner(self.bvh_layout.facets[piece.start].corners[0])
    }

    /// The BVH of a straight move, for finding what comes within `margin`.
    pub fn bvh(&self, ends: [&[Vec3]; 2], margin: f64) -> Bvh {
        Bvh::new(&self.bvh_layout, &self.radii, ends, margin)
    }
}
