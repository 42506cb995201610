//! The stiffness that a prestress gives, which a small-strain material lacks: tension stiffens a beam, and compression
//! buckles it.

use super::Solid;
use crate::linalg::{BlockMatrix, Structure};
use crate::math::{Mat3, Vec3, add_at_node, at_node, dense};
use crate::model::{Jacobian, Kinematics, Term, TermInfo, TermKind};
use nalgebra::Matrix3;
use std::sync::Arc;

/// The block of K_σ between nodes a and b is I ∫ ∇Nₐ · σ ∇N_b dV, for a stress σ that is held fixed.
/// As a term, its energy is ½ uᵀ K_σ u: the work of σ on the quadratic part of Green's strain.
pub struct GeometricStiffness {
    name: String,
    solid: Arc<Solid>,
    /// For each element in turn, that integral for each pair of its nodes.
    integrals: Vec<f64>,
}

impl GeometricStiffness {
    /// With the stress that `solid` has in the `prestressed` state, on nodes with these `rest` positions.
    pub fn new(name: String, solid: &Arc<Solid>, rest: &[Vec3], prestressed: Kinematics) -> Self {
        let kind = solid.elements().kind();
        let slopes: Vec<Vec<Vec3>> = (kind.quadrature().iter())
            .map(|point| kind.shape_gradients(point.place).into_iter().map(Vec3::from).collect())
            .collect();
        let stresses = solid.point_stresses(prestressed.into());
        // The stress of a small strain acts on the rest shape, and any other on the present one.
        let moved = f64::from(!solid.is_small_strain());
        let position =
            |node: u32| rest[node as usize] + at_node(prestressed.displacement, node as usize) * moved;
        let mut integrals = vec![0.0; solid.elements().count * kind.nodes().pow(2)];
        let elements = solid.elements().connectivity().zip(stresses.chunks(slopes.len()));
        for ((nodes, stresses), own) in elements.zip(integrals.chunks_mut(kind.nodes().pow(2))) {
            let arm = |node: u32| position(node) - position(nodes[0]);
            for ((point, slopes), stress) in kind.quadrature().iter().zip(&slopes).zip(stresses) {
                let jacobian: Matrix3<f64> =
                    nodes.iter().zip(slopes).map(|(&node, slope)| arm(node) * slope.transpose()).sum();
                let inverse = jacobian.try_inverse().unwrap_or_default();
                let volume = point.weight * jacobian.determinant() / 6.0;
                // σ in the coordinates of the reference element.
                let stress = inverse * Matrix3::from(stress.0) * inverse.transpose() * volume;
                for (row, slope) in own.chunks_mut(nodes.len()).zip(slopes) {
                    let flux = stress * slope;
                    for (entry, other) in row.iter_mut().zip(slopes) {
                        *entry += flux.dot(other);
                    }
                }
            }
        }
        Self { name, solid: solid.clone(), integrals }
    }

    /// The row, the column and the integral of each pair of nodes of each element.
    fn entries(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        let pairs = (self.solid.elements().connectivity()).flat_map(|nodes| {
            nodes.iter().flat_map(move |&row| nodes.iter().map(move |&column| (row, column)))
        });
        pairs.zip(&self.integrals).map(|((row, column), &integral)| (row, column, integral))
    }
}

impl Term for GeometricStiffness {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::internal(&self.name, TermKind::Conservative)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.solid.stencils(couple);
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let mut product = vec![0.0; forces.len()];
        self.add_product(at, Jacobian::STIFFNESS, at.displacement, &mut product);
        dense::add_scaled(forces, -1.0, &product);
        0.5 * dense::dot(&product, at.displacement)
    }

    fn add_matrix(&self, _: Kinematics, jacobian: Jacobian, _: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for (row, column, integral) in self.entries() {
            columns.add(row, column, &Mat3::IDENTITY.scaled(jacobian.stiffness * integral));
        }
    }

    /// Each row of an element sums to zero. Differences make a translation cancel exactly.
    fn add_product(&self, _: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for (row, column, integral) in self.entries() {
            let relative = at_node(direction, column as usize) - at_node(direction, row as usize);
            add_at_node(out, row as usize, relative * (jacobian.stiffness * integral));
        }
    }
}
