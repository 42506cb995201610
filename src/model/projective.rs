//! The constant matrix of projective dynamics.

use super::Model;
use crate::constraint::Constraints;
use crate::linear::ScalarMatrix;
use crate::mesh::edge_matrix;

impl Model {
    /// For steps of `dt`. One entry serves all three axes, and none depends on the motion.
    pub fn projective_matrix(&self, constraints: &Constraints, dt: f64) -> ScalarMatrix {
        let mut matrix = ScalarMatrix::new(self.graph().clone());
        for (node, mass) in self.nodes.masses.iter().enumerate() {
            matrix.add_outer([node as u32], [1.0], mass * (dt.recip() + constraints.drag(node)) / dt);
        }
        constraints
            .bonds
            .iter()
            .for_each(|bond| matrix.add_outer(bond.ends, [-1.0, 1.0], bond.stiffness + bond.damping / dt));
        constraints
            .hinges
            .iter()
            .for_each(|hinge| matrix.add_outer(hinge.nodes, hinge.flat_weights(), hinge.stiffness));
        for tets in &constraints.tets {
            let [lambda, mu] = tets.moduli;
            let modulus = if tets.is_viscous { (2.0 * mu + 3.0 * lambda.max(0.0)) / dt } else { 2.0 * mu };
            for &corners in &tets.corners {
                let edges = edge_matrix(&self.nodes.rest, corners);
                for slopes in edges.try_inverse().unwrap_or_default().column_iter() {
                    matrix.add_outer(
                        corners,
                        [-slopes.sum(), slopes[0], slopes[1], slopes[2]],
                        modulus * edges.determinant() / 6.0,
                    );
                }
            }
        }
        matrix
    }
}
