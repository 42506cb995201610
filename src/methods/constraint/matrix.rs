//! The constant matrix of projective dynamics: A = M (1/h² + α/h) + Σ w GᵀG, where G maps positions to an element's
//! edge, curvature or deformation gradient, and w is its stiffness.

use super::constraints::Constraints;
use crate::fem::material::Moduli;
use crate::linalg::{Indefinite, LinearSolver, ScalarFactor, ScalarMatrix};
use crate::model::{Model, Term};
use crate::solver::Weights;

/// A for steps of `dt`. One entry serves all three axes, and none depends on the motion.
pub fn projective_matrix(model: &Model, constraints: &Constraints, dt: f64) -> ScalarMatrix {
    let mut matrix = ScalarMatrix::new(model.graph().clone());
    for (node, mass) in model.mass.nodal().enumerate() {
        matrix.add_outer([node as u32], [1.0], mass * (dt.recip() + constraints.drag(node)) / dt);
    }
    for bond in &constraints.bonds {
        matrix.add_outer(bond.ends, [-1.0, 1.0], bond.stiffness + bond.damping / dt);
    }
    for hinge in &constraints.hinges {
        matrix.add_outer(hinge.nodes, hinge.flat_weights(), hinge.stiffness);
    }
    for solid in &constraints.solids {
        let Moduli { lambda, mu } = solid.moduli();
        let modulus =
            if solid.info().is_dissipative() { (2.0 * mu + 3.0 * lambda.max(0.0)) / dt } else { 2.0 * mu };
        for tet in solid.elements().linear_geometry() {
            for along in tet.shape_gradients.column_iter() {
                matrix.add_outer(
                    tet.corners,
                    [-along.sum(), along[0], along[1], along[2]],
                    modulus * tet.volume,
                );
            }
        }
    }
    matrix
}

/// The Cholesky factor of A, for a stage of backward Euler with these `weights`.
pub fn constant_factor(model: &Model, weights: Weights) -> Result<Box<dyn LinearSolver>, Indefinite> {
    let matrix = projective_matrix(model, &Constraints::of(model), weights.velocity);
    Ok(Box::new(ScalarFactor::new(&matrix, &model.free, true)?))
}
