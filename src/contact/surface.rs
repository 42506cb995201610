//! The points, edges and triangles that can touch: those of the bodies first, then those of the obstacles.

use super::obstacle::tangents;
use super::tree::{self, Facet};
use super::{Obstacle, Shape};
use crate::math::Vec3;
use crate::sparse::Graph;
use std::collections::BTreeMap;
use std::ops::Range;

/// Triangles of an obstacle whose normals differ by less than this lie in one plane.
const FLAT: f64 = 1e-6;

/// The outside of one body, in the model's node numbers. With no triangles, its nodes touch one by one.
#[derive(Clone)]
pub struct Hull<'a> {
    pub nodes: Range<usize>,
    pub triangles: &'a [[u32; 3]],
    /// Those of a strand that touch along their length. Each is a triangle whose last two corners are one.
    pub bonds: Vec<[u32; 2]>,
    pub build: Build,
}

/// What a body is like to touch.
#[derive(Clone, Copy)]
pub struct Build {
    /// Whether it has an inside. Otherwise it can be met from either side.
    pub is_solid: bool,
    /// Half its thickness.
    pub radius: f64,
    /// The radius of its nodes, where they meet others as particles, and whether those leave no gaps between them.
    pub grain: f64,
    pub is_dense: bool,
}

impl Build {
    pub const SOLID: Self = Self { is_solid: true, radius: 0.0, grain: 0.0, is_dense: false };
}

#[derive(Default)]
pub struct Surface {
    pub rest: Vec<Vec3>,
    /// The model's node at each point of a body.
    pub nodes: Vec<u32>,
    /// Of each point: a body, or `bodies` plus an obstacle.
    owners: Vec<u32>,
    pub bodies: usize,
    pub(super) builds: Vec<Build>,
    /// A sphere is one point with a radius. So is each node of a thick cloth or strand.
    pub(super) radii: Vec<f64>,
    pub(super) triangles: Vec<[u32; 3]>,
    pub(super) edges: Vec<[u32; 2]>,
    /// The triangle across from each corner.
    pub(super) neighbours: Vec<[Option<u32>; 3]>,
    /// The triangles at each point.
    pub(super) stars: Vec<Vec<u32>>,
    /// For each triangle, the first of those that make one flat side of an obstacle with it.
    pub(super) patches: Vec<u32>,
    /// The share of each point and each edge in the area at rest, over that of a mean point.
    pub(super) point_areas: Vec<f64>,
    pub(super) edge_areas: Vec<f64>,
    /// A plane is a triangle without bounds, and in no tree.
    pub(super) planes: Vec<u32>,
    pub(super) spheres: Vec<u32>,
    /// The leaves of the trees, and those of each connected piece.
    pub(super) facets: Vec<Facet>,
    pub(super) pieces: Vec<Range<usize>>,
    /// The area of a mean point, and the mean edge of the finest body.
    pub mean_area: f64,
    pub mean_edge: f64,
}

impl Surface {
    /// `spacing` stands in for the mean edge where no body has triangles.
    pub fn new(rest: &[Vec3], hulls: &[Hull], obstacles: &[Obstacle], spacing: f64) -> Self {
        let mut surface = Self { bodies: hulls.len(), mean_edge: f64::INFINITY, ..Self::default() };
        (0..).zip(hulls).for_each(|(owner, hull)| surface.add_body(owner, hull, rest));
        if surface.mean_edge.is_infinite() {
            surface.mean_edge = spacing;
        }
        (hulls.len() as u32..)
            .zip(obstacles)
            .for_each(|(owner, obstacle)| surface.add_obstacle(owner, &obstacle.shape));
        surface.join_triangles();
        surface.share_areas();
        surface.plant_trees();
        surface
    }

    /// Keeps the scales of the `whole` surface that cracked into this one, so that its law stays the same.
    pub fn with_scales_of(mut self, whole: &Self) -> Self {
        let ratio = self.mean_area / whole.mean_area;
        self.point_areas.iter_mut().chain(&mut self.edge_areas).for_each(|area| *area *= ratio);
        Self { mean_area: whole.mean_area, mean_edge: whole.mean_edge, ..self }
    }

    pub fn node(&self, point: u32) -> Option<usize> {
        self.nodes.get(point as usize).map(|&node| node as usize)
    }

    pub fn owner(&self, point: u32) -> usize {
        self.owners[point as usize] as usize
    }

    /// Whether it is a point of a cloth, a strand or a network.
    pub(super) fn is_thin(&self, point: u32) -> bool {
        self.builds.get(self.owner(point)).is_some_and(|build| !build.is_solid)
    }

    pub(super) fn is_bond(&self, triangle: u32) -> bool {
        self.triangles[triangle as usize][1] == self.triangles[triangle as usize][2]
    }

    /// The points of the bodies.
    pub(super) fn body_points(&self) -> Range<u32> {
        0..self.nodes.len() as u32
    }

    /// The connected pieces of the bodies.
    pub fn body_pieces(&self) -> usize {
        self.pieces.iter().filter(|piece| self.node(self.facets[piece.start].corners[0]).is_some()).count()
    }

    /// Twice the area, along the normal.
    pub(super) fn area_vector(&self, triangle: u32, positions: &[Vec3]) -> Vec3 {
        let [a, b, c] = self.triangles[triangle as usize].map(|point| positions[point as usize]);
        (b - a).cross(&(c - a))
    }

    /// The mean of the normals around a point, or zero for one that has no outside.
    pub fn outward(&self, point: u32, positions: &[Vec3]) -> Vec3 {
        let weighted = self.stars[point as usize].iter().filter(|_| !self.is_thin(point)).map(|&triangle| {
            let [a, b] = [1, 2].map(|turn| {
                let corners = self.triangles[triangle as usize];
                let own = corners.iter().position(|&corner| corner == point).unwrap_or(0);
                positions[corners[(own + turn) % 3] as usize] - positions[point as usize]
            });
            a.cross(&b).try_normalize(0.0).unwrap_or_default() * a.angle(&b)
        });
        weighted.sum::<Vec3>().try_normalize(0.0).unwrap_or_default()
    }

    fn add_points(&mut self, owner: u32, points: impl IntoIterator<Item = Vec3>, radius: f64) -> u32 {
        let first = self.rest.len() as u32;
        self.rest.extend(points);
        self.owners.resize(self.rest.len(), owner);
        self.radii.resize(self.rest.len(), radius);
        first
    }

    fn add_body(&mut self, owner: u32, hull: &Hull, rest: &[Vec3]) {
        let mut nodes: Vec<u32> = match hull.triangles {
            [] => hull.nodes.clone().map(|node| node as u32).collect(),
            triangles => triangles.as_flattened().into(),
        };
        nodes.sort_unstable();
        nodes.dedup();
        let first = self.add_points(owner, nodes.iter().map(|&node| rest[node as usize]), hull.build.radius);
        let point = |node: u32| first + nodes.partition_point(|&other| other < node) as u32;
        self.triangles.extend(hull.triangles.iter().map(|triangle| triangle.map(point)));
        self.triangles.extend(hull.bonds.iter().map(|&[a, b]| [a, b, b].map(point)));
        self.builds.push(hull.build);
        let lengths = hull.triangles.iter().map(|&[a, b, _]| (rest[a as usize] - rest[b as usize]).norm());
        self.mean_edge = self.mean_edge.min(lengths.sum::<f64>() / hull.triangles.len() as f64);
        self.nodes.extend(nodes);
    }

    fn add_obstacle(&mut self, owner: u32, shape: &Shape) {
        match *shape {
            Shape::Plane { point, normal } => {
                let [across, along] = tangents(normal);
                let first = self.add_points(owner, [point, point + across, point + along], 0.0);
                self.planes.push(self.triangles.len() as u32);
                self.triangles.push([first, first + 1, first + 2]);
            }
            Shape::Sphere { center, radius } => {
                let point = self.add_points(owner, [center], radius);
                self.spheres.push(point);
            }
            Shape::Mesh { ref cells, .. } => {
                let first = self.add_points(owner, cells.points.iter().copied(), 0.0);
                self.triangles
                    .extend(cells.triangles.iter().map(|triangle| triangle.map(|point| first + point)));
            }
        }
    }

    /// Finds the edges, the neighbours and the patches. An edge within a patch is left out, so that nothing catches on it.
    fn join_triangles(&mut self) {
        let mut sides: BTreeMap<[u32; 2], Vec<(u32, usize)>> = BTreeMap::new();
        self.stars = vec![Vec::new(); self.rest.len()];
        for (triangle, corners) in
            (0..).zip(&self.triangles).filter(|(triangle, _)| !self.planes.contains(triangle))
        {
            if corners[1] == corners[2] {
                sides.entry([corners[0].min(corners[1]), corners[0].max(corners[1])]).or_default();
                continue;
            }
            for corner in 0..3 {
                let [a, b] = [1, 2].map(|turn| corners[(corner + turn) % 3]);
                sides.entry([a.min(b), a.max(b)]).or_default().push((triangle, corner));
                self.stars[corners[corner] as usize].push(triangle);
            }
        }
        self.neighbours = vec![[None; 3]; self.triangles.len()];
        let mut flat = Vec::new();
        for (ends, around) in sides {
            if let [(first, first_corner), (second, second_corner)] = around[..] {
                self.neighbours[first as usize][first_corner] = Some(second);
                self.neighbours[second as usize][second_corner] = Some(first);
                let [a, b] =
                    [first, second].map(|triangle| self.area_vector(triangle, &self.rest).normalize());
                if self.node(ends[0]).is_none() && (a - b).norm() < FLAT {
                    flat.push([first, second]);
                    continue;
                }
            }
            self.edges.push(ends);
        }
        self.patches = vec![0; self.triangles.len()];
        let joined =
            Graph::from_stencils(self.triangles.len(), |couple| flat.iter().for_each(|pair| couple(pair)));
        for patch in joined.components() {
            patch.iter().for_each(|&triangle| self.patches[triangle as usize] = patch[0]);
        }
    }

    fn share_areas(&mut self) {
        let third = |&triangle: &u32| self.area_vector(triangle, &self.rest).norm() / 6.0;
        let areas: Vec<f64> =
            self.stars[..self.nodes.len()].iter().map(|star| star.iter().map(third).sum()).collect();
        let covered = areas.iter().filter(|&&area| area > 0.0).count();
        let mean =
            if covered > 0 { areas.iter().sum::<f64>() / covered as f64 } else { self.mean_edge.powi(2) };
        let edge_area = |&[a, b]: &[u32; 2]| {
            let beside =
                self.stars[a as usize].iter().filter(|triangle| self.stars[b as usize].contains(triangle));
            match self.node(a) {
                Some(_) if self.stars[a as usize].is_empty() => 1.0,
                Some(_) => beside.map(third).sum::<f64>() / mean,
                None => 0.0,
            }
        };
        self.edge_areas = self.edges.iter().map(edge_area).collect();
        self.point_areas = areas.iter().map(|&area| if area > 0.0 { area / mean } else { 1.0 }).collect();
        self.mean_area = mean;
    }

    /// Each point and each edge is looked after by one facet, so that no pair is found twice.
    fn plant_trees(&mut self) {
        let (mut has_facet, mut is_edge_taken) = (vec![true; self.rest.len()], vec![false; self.edges.len()]);
        self.edges.as_flattened().iter().for_each(|&point| has_facet[point as usize] = false);
        let mut facets = Vec::new();
        for (triangle, &corners) in
            (0..).zip(&self.triangles).filter(|(triangle, _)| !self.planes.contains(triangle))
        {
            let edges = [0, 1, 2].map(|corner| {
                let (a, b) = (corners[corner], corners[(corner + 1) % 3]);
                let edge = self.edges.binary_search(&[a.min(b), a.max(b)]).ok()?;
                (!std::mem::replace(&mut is_edge_taken[edge], true)).then_some(edge as u32)
            });
            let points = corners
                .map(|point| (!std::mem::replace(&mut has_facet[point as usize], true)).then_some(point));
            facets.push(Facet { corners, triangle: Some(triangle), points, edges });
        }
        let lone: Vec<u32> =
            self.body_points().filter(|&point| self.stars[point as usize].is_empty()).collect();
        let mut is_bonded = vec![false; self.rest.len()];
        self.edges.as_flattened().iter().for_each(|&point| is_bonded[point as usize] = true);
        facets.extend(
            lone.iter()
                .filter(|&&point| !is_bonded[point as usize])
                .chain(&self.spheres)
                .map(|&point| Facet::of_point(point)),
        );
        let joined = Graph::from_stencils(self.rest.len(), |couple| {
            self.triangles.iter().for_each(|corners| couple(corners));
            // The lone points of a body make one piece, and so does an obstacle.
            let others: Vec<u32> =
                lone.iter().copied().chain(self.nodes.len() as u32..self.rest.len() as u32).collect();
            others.windows(2).filter(|pair| self.owner(pair[0]) == self.owner(pair[1])).for_each(couple);
        });
        let mut pieces = vec![0; self.rest.len()];
        for (piece, points) in joined.components().iter().enumerate() {
            points.iter().for_each(|&point| pieces[point as usize] = piece);
        }
        let piece_of = |facet: &Facet| pieces[facet.corners[0] as usize];
        facets.sort_by_key(piece_of);
        for piece in facets.chunk_by_mut(|a, b| piece_of(a) == piece_of(b)) {
            tree::arrange(piece, &self.rest);
            let first = self.pieces.last().map_or(0, |last| last.end);
            self.pieces.push(first..first + piece.len());
        }
        self.facets = facets;
    }
}
