//! Pressure that follows a surface as it turns and stretches.
//!
//! On an open surface it has no energy, and its Jacobian is not symmetric.

use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3, add_at_node, at_node};
use crate::model::{Differentiable, Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};

struct PressedFace {
    /// Counter-clockwise from outside.
    nodes: [u32; 3],
    /// The rest positions, relative to the first corner.
    corners: [Vec3; 3],
}

pub struct Pressure {
    name: String,
    /// Its place among the model's loads. With a place past them all, it always acts in full.
    index: usize,
    /// Positive where it pushes inward.
    pressure: f64,
    faces: Vec<PressedFace>,
}

impl PressedFace {
    fn gather(&self, values: &[f64]) -> [Vec3; 3] {
        self.nodes.map(|node| at_node(values, node as usize))
    }

    /// The edge opposite each corner, counter-clockwise.
    fn edges(&self, displacement: &[f64]) -> [Vec3; 3] {
        let moves = self.gather(displacement);
        [(2, 1), (0, 2), (1, 0)]
            .map(|(to, from)| (self.corners[to] - self.corners[from]) + (moves[to] - moves[from]))
    }

    /// The volume that it sweeps outward on a straight path. The prism has ruled sides, so this is the mean
    /// of its two opposite splits into tetrahedra, in which the corners move one at a time.
    fn swept_volume(&self, from: &[f64], to: &[f64]) -> f64 {
        let before = self.gather(from);
        let after = self.gather(to);
        let swept = |order: [usize; 3]| {
            let mut points = [0, 1, 2].map(|corner| self.corners[corner] + (before[corner] - before[0]));
            order.map(|corner| {
                let normal = (points[1] - points[0]).cross(&(points[2] - points[0]));
                let travel = after[corner] - before[corner];
                points[corner] += travel;
                normal.dot(&travel) / 6.0
            })
        };
        0.5 * swept([0, 1, 2]).iter().chain(&swept([2, 1, 0])).sum::<f64>()
    }
}

impl Pressure {
    pub fn new(name: String, index: usize, pressure: f64, faces: &[[u32; 3]], rest: &[Vec3]) -> Self {
        let face = |&nodes: &[u32; 3]| PressedFace {
            nodes,
            corners: nodes.map(|node| rest[node as usize] - rest[nodes[0] as usize]),
        };
        Self { name, index, pressure, faces: faces.iter().map(face).collect() }
    }

    /// Each corner takes a third of the force, and the cross product of two edges is twice the area.
    fn strength(&self, at: Kinematics) -> f64 {
        self.pressure * at.load_factor(self.index) / 6.0
    }
}

impl Term for Pressure {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external(&self.name, TermKind::Follower)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for face in self.faces.iter() {
            couple(&face.nodes);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        for face in &self.faces {
            let [first, second, _] = face.edges(at.displacement);
            let force = first.cross(&second) * -self.strength(at);
            for &node in face.nodes.iter() {
                add_at_node(forces, node as usize, force);
            }
        }
        0.0
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let swept = self.faces.iter().map(|face| face.swept_volume(from.displacement, to.displacement));
        6.0 * self.strength(to) * swept.sum::<f64>()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        // Its diagonal is zero, so no part of it is semidefinite.
        if structure == Structure::Semidefinite {
            return;
        }
        let strength = jacobian.stiffness * self.strength(at);
        let mut columns = matrix.columns_mut();
        for face in &self.faces {
            let edges = face.edges(at.displacement);
            for (row, column) in (0..9).map(|entry| (entry / 3, entry % 3)) {
                let edge = if structure == Structure::Exact {
                    edges[column]
                } else {
                    0.5 * (edges[column] - edges[row])
                };
                let block = (edge * strength).cross_matrix();
                columns.add(face.nodes[row], face.nodes[column], &Mat3::from_fn(|i, j| block[(i, j)]));
            }
        }
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for face in &self.faces {
            let total = face.gather(direction).iter().sum::<Vec3>() * jacobian.stiffness * self.strength(at);
            for (node, edge) in face.nodes.into_iter().zip(face.edges(at.displacement)) {
                add_at_node(out, node as usize, total.cross(&edge));
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for face in &self.faces {
            let edges = face.edges(at.displacement);
            let moves = face.gather(direction);
            let change: Vec3 = edges.iter().zip(&moves).map(|(edge, motion)| edge.cross(motion)).sum();
            let change = change * jacobian.stiffness * self.strength(at);
            for &node in face.nodes.iter() {
                add_at_node(out, node as usize, change);
            }
        }
    }
}

impl Differentiable for Pressure {
    fn constants(&self) -> Vec<f64> {
        vec![self.pressure]
    }
}
