//! Building the collision mesh from the bodies' collision surfaces and the obstacles' shapes.

use super::{CollisionMesh, PointRole, SurfaceProfile};
use crate::bodies::CollisionSurface;
use crate::contact::{Obstacle, ObstacleShape};
use crate::geometry::bvh::{Facet, split_at_medians};
use crate::linalg::Graph;
use crate::math::{SortWith, Vec3, tangents};
use std::collections::BTreeMap;
use std::ops::Range;

/// Triangles of an obstacle whose normals differ by less than this lie in one plane.
const FLAT: f64 = 1e-6;

/// Particles narrower than this fraction of their spacing can slip between one another. Two rows cross at 1/√2.
const TIGHT_WEAVE: f64 = 0.75;

impl SurfaceProfile {
    /// Particles with no thickness of their own are as wide as the bonds are long, so that none slips between them.
    fn of(surface: &CollisionSurface) -> Self {
        if surface.is_solid {
            return Self { is_solid: true, ..Self::default() };
        }
        Self {
            is_solid: false,
            radius: 0.5 * surface.thickness.unwrap_or(0.0),
            particle_radius: 0.5 * surface.thickness.unwrap_or(surface.particle_spacing),
            is_dense: !surface.triangles.is_empty() || surface.thickness.is_some(),
            is_tight: surface.thickness.is_none_or(|width| width >= TIGHT_WEAVE * surface.particle_spacing),
            is_tuft: !surface.edges.is_empty() && surface.nodes.len() > surface.edges.len() + 1,
        }
    }
}

impl CollisionMesh {
    /// `spacing` stands in for the mean edge where no body has triangles.
    pub fn new(rest: &[Vec3], surfaces: &[CollisionSurface], obstacles: &[Obstacle], spacing: f64) -> Self {
        let mut mesh = Self { bodies: surfaces.len(), mean_edge: f64::INFINITY, ..Self::default() };
        for (owner, surface) in (0..).zip(surfaces) {
            mesh.add_body(owner, surface, rest);
        }
        if mesh.mean_edge.is_infinite() {
            mesh.mean_edge = spacing;
        }
        for (owner, obstacle) in (surfaces.len() as u32..).zip(obstacles) {
            mesh.add_obstacle(owner, &obstacle.shape);
        }
        mesh.join_triangles();
        mesh.weigh();
        mesh.lay_out_bvh();
        mesh
    }

    /// Keeps the scales of the `whole` mesh that cracked into this one, so that its law stays the same.
    pub fn with_scales_of(mut self, whole: &Self) -> Self {
        let ratio = self.mean_area / whole.mean_area;
        for area in self.point_areas.iter_mut().chain(&mut self.edge_areas) {
            *area *= ratio;
        }
        Self { mean_area: whole.mean_area, mean_edge: whole.mean_edge, ..self }
    }

    /// For the constraint methods. The strands of a tuft are then one piece, so that no search pairs them with one another.
    pub fn for_particles(mut self) -> Self {
        let is_one_tuft = |a: &Range<usize>, b: &Range<usize>| {
            let owner = self.owner_of_piece(a);
            owner == self.owner_of_piece(b) && self.profiles.get(owner).is_some_and(|profile| profile.is_tuft)
        };
        let runs = self.bvh_layout.pieces.chunk_by(is_one_tuft);
        let merged: Vec<_> = runs.map(|run| (run[0].start..run[run.len() - 1].end, run.len())).collect();
        for (piece, _) in merged.iter().filter(|&&(_, strands)| strands > 1) {
            split_at_medians(&mut self.bvh_layout.facets[piece.clone()], &self.rest);
        }
        self.bvh_layout.pieces = merged.into_iter().map(|(piece, _)| piece).collect();
        Self { is_for_particles: true, ..self }
    }

    pub(super) fn add_points(
        &mut self,
        owner: u32,
        points: impl IntoIterator<Item = Vec3>,
        radius: f64,
    ) -> u32 {
        let first = self.rest.len() as u32;
        self.rest.extend(points);
        self.owners.resize(self.rest.len(), owner);
        self.radii.resize(self.rest.len(), radius);
        first
    }

    /// The nodes of a surface without triangles touch one by one.
    fn add_body(&mut self, owner: u32, surface: &CollisionSurface, rest: &[Vec3]) {
        let mut nodes: Vec<u32> = match surface.triangles {
            [] if surface.edges.is_empty() => surface.nodes.clone().map(|node| node as u32).collect(),
            [] => surface.edges.as_flattened().into(),
            triangles => triangles.as_flattened().into(),
        };
        nodes.sort_unstable();
        nodes.dedup();
        let profile = SurfaceProfile::of(surface);
        let first = self.add_points(owner, nodes.iter().map(|&node| rest[node as usize]), profile.radius);
        let point = |node: u32| first + nodes.partition_point(|&other| other < node) as u32;
        self.triangles.extend(surface.triangles.iter().map(|triangle| triangle.map(point)));
        // An edge that touches along its length is a triangle whose last two corners are one.
        self.triangles.extend(surface.edges.iter().map(|&[a, b]| [a, b, b].map(point)));
        self.roles.resize(self.rest.len(), PointRole::Plain);
        for edge in surface.faces.iter().flat_map(|face| face.quadratic_edges()) {
            let [a, middle, b] = edge.map(point);
            self.roles[a as usize] = PointRole::Corner;
            self.roles[middle as usize] = PointRole::MidEdge([a.min(b), a.max(b)]);
        }
        self.tangents.resize(self.rest.len(), None);
        for &[a, b] in surface.edges.iter().filter(|_| surface.is_round) {
            for end in [a, b] {
                self.tangents[point(end) as usize] = (rest[b as usize] - rest[a as usize]).try_normalize(0.0);
            }
        }
        self.profiles.push(profile);
        let lengths = surface.triangles.iter().map(|&[a, b, _]| (rest[a as usize] - rest[b as usize]).norm());
        self.mean_edge = self.mean_edge.min(lengths.sum::<f64>() / surface.triangles.len() as f64);
        self.nodes.extend(nodes);
    }

    fn add_obstacle(&mut self, owner: u32, shape: &ObstacleShape) {
        match *shape {
            ObstacleShape::Plane { point, normal } => {
                let [across, along] = tangents(normal);
                let first = self.add_points(owner, [point, point + across, point + along], 0.0);
                self.planes.push(self.triangles.len() as u32);
                self.triangles.push([first, first + 1, first + 2]);
            }
            ObstacleShape::Sphere { center, radius } => {
                let point = self.add_points(owner, [center], radius);
                self.spheres.push(point);
            }
            ObstacleShape::Cylinder(ref cylinder) => self.add_cylinder(owner, cylinder),
            ObstacleShape::Mesh { ref cells, .. } => {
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
        sides.extend(
            self.cylinders.iter().flat_map(|cylinder| cylinder.edges()).map(|ends| (ends, Vec::new())),
        );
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
            for &triangle in &patch {
                self.patches[triangle as usize] = patch[0];
            }
        }
    }

    /// Each point and each edge is looked after by one facet, so that no pair is found twice.
    fn lay_out_bvh(&mut self) {
        let (mut has_facet, mut is_edge_taken) = (vec![true; self.rest.len()], vec![false; self.edges.len()]);
        for &point in self.edges.as_flattened() {
            has_facet[point as usize] = false;
        }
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
        facets.extend(self.cylinders.iter().flat_map(|cylinder| cylinder.facets(&self.edges)));
        let lone: Vec<u32> =
            self.body_points().filter(|&point| self.stars[point as usize].is_empty()).collect();
        let mut is_bonded = vec![false; self.rest.len()];
        for &point in self.edges.as_flattened() {
            is_bonded[point as usize] = true;
        }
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
            for &point in points {
                pieces[point as usize] = piece;
            }
        }
        let piece_of = |facet: &Facet| pieces[facet.corners[0] as usize];
        facets.sort_with_key(piece_of);
        for piece in facets.chunk_by_mut(|a, b| piece_of(a) == piece_of(b)) {
            split_at_medians(piece, &self.rest);
            let first = self.bvh_layout.pieces.last().map_or(0, |last| last.end);
            self.bvh_layout.pieces.push(first..first + piece.len());
        }
        self.bvh_layout.facets = facets;
    }
}
