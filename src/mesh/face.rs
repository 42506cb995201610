//! The faces of a surface, with three nodes or six.

use super::edge_between;
use super::surface::{FACES, faces_shared_by};
use crate::math::Vec3;

/// A triangle, counter-clockwise from outside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Face {
    pub corners: [u32; 3],
    /// Node i lies between corner i and the next.
    pub mid_edge_nodes: Option<[u32; 3]>,
}

impl Face {
    pub fn linear(corners: [u32; 3]) -> Self {
        Self { corners, mid_edge_nodes: None }
    }

    /// Its corners, then any mid-edge nodes.
    pub fn nodes(self) -> impl Iterator<Item = u32> {
        self.corners.into_iter().chain(self.mid_edge_nodes.into_iter().flatten())
    }

    /// Its [`Self::nodes`], if it has six.
    pub fn six_nodes(self) -> Option<[u32; 6]> {
        let [a, b, c] = self.corners;
        self.mid_edge_nodes.map(|[ab, bc, ca]| [a, b, c, ab, bc, ca])
    }

    /// The first end, the middle and the last end of each edge that has three nodes.
    pub fn quadratic_edges(self) -> impl Iterator<Item = [u32; 3]> {
        let edges = self.six_nodes().map(|[a, b, c, ab, bc, ca]| [[a, ab, b], [b, bc, c], [c, ca, a]]);
        edges.into_iter().flatten()
    }

    /// The flat triangles between its nodes: itself, or four.
    pub fn triangles(self) -> Vec<[u32; 3]> {
        let [a, b, c] = self.corners;
        match self.mid_edge_nodes {
            Some([ab, bc, ca]) => vec![[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]],
            None => vec![self.corners],
        }
    }

    /// Adds ∫ N dA, in m², at each of its nodes. On a flat face that is a third of the area at each of three
    /// corners; or, with six nodes, nothing at the corners and a third at each mid-edge node.
    pub fn add_nodal_areas(self, points: &[Vec3], areas: &mut [f64]) {
        let Some(nodes) = self.six_nodes() else {
            let [a, b, c] = self.corners.map(|node| points[node as usize]);
            for node in self.corners {
                areas[node as usize] += (b - a).cross(&(c - a)).norm() / 6.0;
            }
            return;
        };
        let positions = nodes.map(|node| points[node as usize] - points[nodes[0] as usize]);
        for point in &FACE_QUADRATURE {
            let area = point.area_vector(&positions).norm();
            for (node, value) in nodes.into_iter().zip(point.values) {
                areas[node as usize] += value * area;
            }
        }
    }
}

/// A quadrature point of the six-node triangle, whose corners are at (ξ, η) = (0, 0), (1, 0) and (0, 1).
pub struct FacePoint {
    /// The weights sum to ½.
    pub weight: f64,
    /// The shape functions N.
    pub values: [f64; 6],
    /// ∂N/∂ξ, then ∂N/∂η.
    pub slopes: [[f64; 6]; 2],
}

/// Strang and Fix's rule of six points. It is exact to degree 4, which is that of N (∂x/∂ξ × ∂x/∂η).
pub const FACE_QUADRATURE: [FacePoint; 6] = {
    let (a, weight_a) = (0.445_948_490_915_964_9, 0.111_690_794_839_005_73);
    let (b, weight_b) = (0.091_576_213_509_770_74, 0.054_975_871_827_660_935);
    [
        FacePoint::new(a, a, weight_a),
        FacePoint::new(1.0 - 2.0 * a, a, weight_a),
        FacePoint::new(a, 1.0 - 2.0 * a, weight_a),
        FacePoint::new(b, b, weight_b),
        FacePoint::new(1.0 - 2.0 * b, b, weight_b),
        FacePoint::new(b, 1.0 - 2.0 * b, weight_b),
    ]
};

impl FacePoint {
    const fn new(xi: f64, eta: f64, weight: f64) -> Self {
        let zeta = 1.0 - xi - eta;
        Self {
            weight,
            values: [
                zeta * (2.0 * zeta - 1.0),
                xi * (2.0 * xi - 1.0),
                eta * (2.0 * eta - 1.0),
                4.0 * zeta * xi,
                4.0 * xi * eta,
                4.0 * eta * zeta,
            ],
            slopes: [
                [1.0 - 4.0 * zeta, 4.0 * xi - 1.0, 0.0, 4.0 * (zeta - xi), 4.0 * eta, -4.0 * eta],
                [1.0 - 4.0 * zeta, 0.0, 4.0 * eta - 1.0, -4.0 * xi, 4.0 * xi, 4.0 * (zeta - eta)],
            ],
        }
    }

    /// The value here of a field with these `nodal` values.
    pub fn interpolate(&self, nodal: &[Vec3; 6]) -> Vec3 {
        combination(&self.values, nodal)
    }

    /// The derivatives of that field by ξ and by η.
    pub fn tangents(&self, nodal: &[Vec3; 6]) -> [Vec3; 2] {
        [combination(&self.slopes[0], nodal), combination(&self.slopes[1], nodal)]
    }

    /// n dA: the outward normal, times the area that the point stands for.
    pub fn area_vector(&self, positions: &[Vec3; 6]) -> Vec3 {
        let [along_xi, along_eta] = self.tangents(positions);
        along_xi.cross(&along_eta) * self.weight
    }
}

fn combination(factors: &[f64; 6], vectors: &[Vec3; 6]) -> Vec3 {
    factors.iter().zip(vectors).map(|(&factor, vector)| vector * factor).sum()
}

/// The faces that belong to one of `elements` only. Each element is its four nodes or its ten.
pub fn boundary_faces(elements: &[&[u32]]) -> Vec<Face> {
    faces_of(1, elements)
}

/// The faces that lie between two of `elements`. Each faces out of one of them.
pub fn inner_faces(elements: &[&[u32]]) -> Vec<Face> {
    faces_of(2, elements)
}

/// The faces that belong to `count` of `elements`.
fn faces_of(count: usize, elements: &[&[u32]]) -> Vec<Face> {
    let tets: Vec<[u32; 4]> = elements.iter().map(|nodes| [nodes[0], nodes[1], nodes[2], nodes[3]]).collect();
    let face = |(element, face): (usize, usize)| {
        let (nodes, corners @ [a, b, c]) = (elements[element], FACES[face]);
        let middle = |[from, to]: [usize; 2]| nodes[4 + edge_between(from, to)];
        Face {
            corners: corners.map(|corner| nodes[corner]),
            mid_edge_nodes: (nodes.len() > 4).then(|| [[a, b], [b, c], [c, a]].map(middle)),
        }
    };
    faces_shared_by(count, &tets).into_iter().map(face).collect()
}
