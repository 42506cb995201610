//! Pressure on a face of three nodes, in closed form. `strength` is a sixth of the pressure.

use super::cross_block;
use crate::linalg::BlockColumns;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::{Jacobian, Structure};

pub struct LinearFace {
    /// Counter-clockwise from outside.
    pub nodes: [u32; 3],
    /// The rest positions, relative to the first corner.
    corners: [Vec3; 3],
}

impl LinearFace {
    pub fn new(nodes: [u32; 3], rest: &[Vec3]) -> Self {
        Self { nodes, corners: nodes.map(|node| rest[node as usize] - rest[nodes[0] as usize]) }
    }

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
    pub fn swept_volume(&self, from: &[f64], to: &[f64]) -> f64 {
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

    pub fn add_forces(&self, displacement: &[f64], strength: f64, forces: &mut [f64]) {
        let [first, second, _] = self.edges(displacement);
        let force = first.cross(&second) * -strength;
        for node in self.nodes {
            add_at_node(forces, node as usize, force);
        }
    }

    pub fn add_matrix(
        &self,
        displacement: &[f64],
        strength: f64,
        structure: Structure,
        columns: &mut BlockColumns,
    ) {
        let edges = self.edges(displacement);
        for (row, column) in (0..9).map(|entry| (entry / 3, entry % 3)) {
            let edge = if structure == Structure::Exact {
                edges[column]
            } else {
                0.5 * (edges[column] - edges[row])
            };
            columns.add(self.nodes[row], self.nodes[column], &cross_block(edge * strength));
        }
    }

    pub fn add_product(
        &self,
        displacement: &[f64],
        jacobian: Jacobian,
        strength: f64,
        direction: &[f64],
        out: &mut [f64],
    ) {
        let edges = self.edges(displacement);
        let moves = self.gather(direction);
        let change: Vec3 = edges.iter().zip(&moves).map(|(edge, motion)| edge.cross(motion)).sum();
        let change = change * jacobian.stiffness * strength;
        for node in self.nodes {
            add_at_node(out, node as usize, change);
        }
    }

    pub fn add_transposed_product(
        &self,
        displacement: &[f64],
        jacobian: Jacobian,
        strength: f64,
        direction: &[f64],
        out: &mut [f64],
    ) {
        let total = self.gather(direction).iter().sum::<Vec3>() * jacobian.stiffness * strength;
        for (node, edge) in self.nodes.into_iter().zip(self.edges(displacement)) {
            add_at_node(out, node as usize, total.cross(&edge));
        }
    }
}
