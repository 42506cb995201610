//! The boundary of a mesh file, and which of its nodes and faces lie on one another.

use super::bvh::{Bvh, BvhLayout, Facet, Leaf, split_at_medians};
use crate::math::Vec3;
use crate::mesh::{Simplex, bounds, edge_matrix, first_of_each_set, outward_faces};
use disjoint::DisjointSet;
use std::collections::HashMap;

/// Two things are in one place within this fraction of the mesh's coordinates, which covers six printed digits.
const ROUNDING: f64 = 1e-5;
/// The tolerance is at most this fraction of the thinnest element at a node, so that no thin part touches itself.
const OF_ALTITUDE: f64 = 0.01;
/// Two faces are opposed if the cosine between their normals is below this.
const OPPOSED: f64 = -0.8;

pub struct Skin<'a> {
    pub points: &'a [Vec3],
    /// The faces of one element only, facing outward.
    pub faces: Vec<[u32; 3]>,
    /// For each node: the distance within which another thing is in its place.
    tolerances: Vec<f64>,
}

/// Two opposed faces that lie on one another.
pub struct FacePair {
    /// Their places among [`Skin::faces`].
    pub faces: [usize; 2],
    /// The area that they have in common, and a point of it.
    pub area: f64,
    pub at: Vec3,
    pub fit: FaceFit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaceFit {
    /// They lie in one plane.
    Flush,
    /// They are halves of the quadrilateral on these corners, which each side splits by another diagonal. It may be warped.
    Crossed(Simplex),
    /// They share no node, and touch or cross at an angle, as two meshes of one curved surface do.
    Grazing,
}

impl<'a> Skin<'a> {
    /// The `tets` may repeat, and have either orientation.
    pub fn new(points: &'a [Vec3], tets: &[[u32; 4]]) -> Self {
        let faces = outward_faces(points, tets);
        let (low, high) = bounds(faces.as_flattened().iter().map(|&node| &points[node as usize]));
        let mut tolerances = vec![ROUNDING * low.amax().max(high.amax()); points.len()];
        for &tet in tets {
            let tolerance = OF_ALTITUDE * least_altitude(points, tet);
            for node in tet.map(|node| node as usize) {
                tolerances[node] = tolerances[node].min(tolerance);
            }
        }
        Self { points, faces, tolerances }
    }

    /// For each node, the first that is in its place.
    pub fn coincident_nodes(&self) -> Vec<u32> {
        let mut nodes = self.faces.as_flattened().to_vec();
        nodes.sort_unstable();
        nodes.dedup();
        // Exact copies are set aside first, since many in one place would make the search quadratic.
        let (mut places, mut firsts) = (DisjointSet::with_len(self.points.len()), HashMap::new());
        nodes.retain(|&node| {
            let bits: [u64; 3] = self.points[node as usize].map(f64::to_bits).into();
            !places.join(*firsts.entry(bits).or_insert(node) as usize, node as usize)
        });
        let near = self.search(nodes.into_iter().map(Facet::of_point).collect(), &|first, second| {
            let [a, b] = [first, second].map(|facet| facet.corners[0] as usize);
            let distance = (self.points[a] - self.points[b]).norm();
            (distance <= self.tolerances[a].min(self.tolerances[b])).then_some([a, b])
        });
        for [a, b] in near {
            places.join(a, b);
        }
        first_of_each_set(&places)
    }

    /// Those among the faces that are `wanted`.
    pub fn face_pairs(&self, wanted: &dyn Fn([u32; 3]) -> bool) -> Vec<FacePair> {
        let normals: Vec<Vec3> = self.faces.iter().map(|&face| self.area_vector(face).normalize()).collect();
        let mut known: Vec<Simplex> = self.faces.iter().map(|&face| Simplex::new(face)).collect();
        known.sort_unstable();
        let facets = (0..).zip(&self.faces).filter(|&(_, &face)| wanted(face)).map(|(place, &corners)| {
            Facet { corners, triangle: Some(place), points: [None; 3], edges: [None; 3] }
        });
        self.search(facets.collect(), &|first, second| {
            let faces @ [a, b] = [first.triangle? as usize, second.triangle? as usize];
            if normals[a].dot(&normals[b]) < OPPOSED { self.pair(faces, normals[a], &known) } else { None }
        })
    }

    /// Twice as long as the area.
    pub fn area_vector(&self, face: [u32; 3]) -> Vec3 {
        let [a, b, c] = self.corners(face);
        (b - a).cross(&(c - a))
    }

    fn corners(&self, face: [u32; 3]) -> [Vec3; 3] {
        face.map(|node| self.points[node as usize])
    }

    /// What `meet` finds in each two `facets` whose bounds are within the tolerance.
    fn search<T: Send>(
        &self,
        mut facets: Vec<Facet>,
        meet: &(dyn Fn(&Facet, &Facet) -> Option<T> + Sync),
    ) -> Vec<T> {
        if facets.is_empty() {
            return Vec::new();
        }
        split_at_medians(&mut facets, self.points);
        let layout = BvhLayout { pieces: std::iter::once(0..facets.len()).collect(), facets };
        let bvh = Bvh::new(&layout, &self.tolerances, [self.points; 2], 0.0);
        bvh.overlaps(&layout, |_, _| true, |a: Leaf, b: Leaf, found| found.extend(meet(a.0, b.0)))
    }

    /// `normal` is that of the first of two opposed `faces`. `known` holds all the faces, in order.
    fn pair(&self, faces: [usize; 2], normal: Vec3, known: &[Simplex]) -> Option<FacePair> {
        let [first, second] = faces.map(|face| self.faces[face]);
        let own @ [a, b, c] = self.corners(first);
        let nodes = || first.into_iter().chain(second);
        let shared = first.iter().filter(|node| second.contains(node)).count();
        if shared == 2 {
            let quadrilateral = Simplex::new(nodes());
            if quadrilateral.faces().all(|face| known.binary_search(&face).is_ok()) {
                let area = 0.5 * self.area_vector(first).norm();
                return Some(FacePair {
                    faces,
                    area,
                    at: (a + b + c) / 3.0,
                    fit: FaceFit::Crossed(quadrilateral),
                });
            }
        }
        let tolerance = nodes().map(|node| self.tolerances[node as usize]).fold(f64::INFINITY, f64::min);
        let common = clipped(self.corners(second).into(), own, normal);
        let (mut area, mut perimeter, mut gaps) = (0.0, 0.0, [f64::INFINITY, f64::NEG_INFINITY]);
        for (from, to) in common.iter().zip(common.iter().cycle().skip(1)) {
            area += 0.5 * (to - a).cross(&(from - a)).dot(&normal);
            perimeter += (to - from).norm();
            let gap = (from - a).dot(&normal);
            gaps = [gaps[0].min(gap), gaps[1].max(gap)];
        }
        let [least, most] = gaps;
        let fit = if area <= tolerance * perimeter {
            return None;
        } else if least >= -tolerance && most <= tolerance {
            FaceFit::Flush
        } else if shared == 0 && least <= tolerance && most >= -tolerance {
            FaceFit::Grazing
        } else {
            return None;
        };
        Some(FacePair { faces, area, at: common.iter().sum::<Vec3>() / common.len() as f64, fit })
    }
}

fn least_altitude(points: &[Vec3], tet: [u32; 4]) -> f64 {
    let edges = edge_matrix(points, tet);
    let [ab, bc, ca] = [[0, 1], [1, 2], [2, 0]].map(|[a, b]| edges.column(a).cross(&edges.column(b)));
    let largest = [ab, bc, ca, ab + bc + ca].iter().map(Vec3::norm_squared).fold(0.0, f64::max);
    edges.determinant().abs() / largest.sqrt()
}

/// The part of a convex `polygon` that lies over a `triangle` with this `normal` (Sutherland and Hodgman 1974).
fn clipped(mut polygon: Vec<Vec3>, triangle: [Vec3; 3], normal: Vec3) -> Vec<Vec3> {
    for side in 0..3 {
        let inward = normal.cross(&(triangle[(side + 1) % 3] - triangle[side]));
        let mut kept = Vec::new();
        for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let [start, end] = [from, to].map(|point| (point - triangle[side]).dot(&inward));
            if start >= 0.0 {
                kept.push(from);
            }
            if (start >= 0.0) != (end >= 0.0) {
                kept.push(from + (to - from) * (start / (start - end)));
            }
        }
        polygon = kept;
    }
    polygon
}
