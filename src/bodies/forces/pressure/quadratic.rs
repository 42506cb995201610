//! Pressure p on a face of six nodes, which may be curved: f_a = −p ∫ N_a (x_ξ × x_η) dξ dη.
//!
//! The stiffness has the blocks K_ab = p [g_ab]×, where g_ab = ∫ N_a (∂N_b/∂η x_ξ − ∂N_b/∂ξ x_η) dξ dη.
//! The quadrature is exact for both.

use super::cross_block;
use crate::linalg::BlockColumns;
use crate::math::{Vec3, add_at_node, at_node};
use crate::mesh::FACE_QUADRATURE;
use crate::model::Structure;
use std::array::from_fn;

pub struct QuadraticFace {
    /// The corners, counter-clockwise from outside, then the mid-edge nodes.
    pub nodes: [u32; 6],
    /// The rest positions, relative to the first corner.
    rest: [Vec3; 6],
}

impl QuadraticFace {
    pub fn new(nodes: [u32; 6], rest: &[Vec3]) -> Self {
        Self { nodes, rest: nodes.map(|node| rest[node as usize] - rest[nodes[0] as usize]) }
    }

    fn gather(&self, values: &[f64]) -> [Vec3; 6] {
        self.nodes.map(|node| at_node(values, node as usize))
    }

    /// Adds `value` at each node, times its own of the `factors`.
    fn spread(&self, factors: [f64; 6], value: Vec3, out: &mut [f64]) {
        for (node, factor) in self.nodes.into_iter().zip(factors) {
            add_at_node(out, node as usize, value * factor);
        }
    }

    /// Relative to the first corner, so that a far journey costs no digits.
    fn positions(&self, displacement: &[f64]) -> [Vec3; 6] {
        let moves = self.gather(displacement);
        from_fn(|node| self.rest[node] + (moves[node] - moves[0]))
    }

    /// The volume that it sweeps outward on a straight path. n dA is quadratic along the path, so Simpson's rule is exact.
    pub fn swept_volume(&self, from: &[f64], to: &[f64]) -> f64 {
        let (start, end) = (self.positions(from), self.positions(to));
        let middle = from_fn(|node| 0.5 * (start[node] + end[node]));
        let travel = self.nodes.map(|node| at_node(to, node as usize) - at_node(from, node as usize));
        let mut volume = 0.0;
        for point in &FACE_QUADRATURE {
            let area = point.area_vector(&start) + 4.0 * point.area_vector(&middle) + point.area_vector(&end);
            volume += point.interpolate(&travel).dot(&area) / 6.0;
        }
        volume
    }

    pub fn add_forces(&self, displacement: &[f64], pressure: f64, forces: &mut [f64]) {
        let positions = self.positions(displacement);
        for point in &FACE_QUADRATURE {
            self.spread(point.values, point.area_vector(&positions) * -pressure, forces);
        }
    }

    pub fn add_matrix(
        &self,
        displacement: &[f64],
        pressure: f64,
        structure: Structure,
        columns: &mut BlockColumns,
    ) {
        let positions = self.positions(displacement);
        let mut g = [[Vec3::zeros(); 6]; 6];
        for point in &FACE_QUADRATURE {
            let [along_xi, along_eta] = point.tangents(&positions);
            for (row, value) in g.iter_mut().zip(point.values) {
                for (b, entry) in row.iter_mut().enumerate() {
                    let turn = along_xi * point.slopes[1][b] - along_eta * point.slopes[0][b];
                    *entry += turn * (point.weight * value);
                }
            }
        }
        for (a, b) in (0..36).map(|entry| (entry / 6, entry % 6)) {
            let vector = if structure == Structure::Exact { g[a][b] } else { 0.5 * (g[a][b] - g[b][a]) };
            columns.add(self.nodes[a], self.nodes[b], &cross_block(vector * pressure));
        }
    }

    pub fn add_product(&self, displacement: &[f64], pressure: f64, direction: &[f64], out: &mut [f64]) {
        let (positions, moves) = (self.positions(displacement), self.gather(direction));
        for point in &FACE_QUADRATURE {
            let [along_xi, along_eta] = point.tangents(&positions);
            let [change_xi, change_eta] = point.tangents(&moves);
            let change = change_xi.cross(&along_eta) + along_xi.cross(&change_eta);
            self.spread(point.values, change * (pressure * point.weight), out);
        }
    }

    pub fn add_transposed_product(
        &self,
        displacement: &[f64],
        pressure: f64,
        direction: &[f64],
        out: &mut [f64],
    ) {
        let (positions, moves) = (self.positions(displacement), self.gather(direction));
        for point in &FACE_QUADRATURE {
            let [along_xi, along_eta] = point.tangents(&positions);
            let motion = point.interpolate(&moves) * (pressure * point.weight);
            self.spread(point.slopes[0], along_eta.cross(&motion), out);
            self.spread(point.slopes[1], motion.cross(&along_xi), out);
        }
    }
}
