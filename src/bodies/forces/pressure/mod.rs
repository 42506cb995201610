//! Pressure that follows a surface as it turns and stretches.
//!
//! On an open surface it has no energy, and its Jacobian is not symmetric.

mod linear;
mod quadratic;

use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3};
use crate::mesh::Face;
use crate::model::{Differentiable, Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};
use linear::LinearFace;
use quadratic::QuadraticFace;

pub struct Pressure {
    name: String,
    /// Its place among the model's loads. With a place past them all, it always acts in full.
    index: usize,
    /// Positive where it pushes inward.
    pressure: f64,
    linear: Vec<LinearFace>,
    quadratic: Vec<QuadraticFace>,
}

impl Pressure {
    pub fn new(name: String, index: usize, pressure: f64, faces: &[Face], rest: &[Vec3]) -> Self {
        let (mut linear, mut quadratic) = (Vec::new(), Vec::new());
        for face in faces {
            match face.six_nodes() {
                Some(nodes) => quadratic.push(QuadraticFace::new(nodes, rest)),
                None => linear.push(LinearFace::new(face.corners, rest)),
            }
        }
        Self { name, index, pressure, linear, quadratic }
    }

    /// In Pa, with the load's factor.
    fn current(&self, at: Kinematics) -> f64 {
        self.pressure * at.load_factor(self.index)
    }

    /// On a linear face each corner takes a third of the force, and the cross product of two edges is twice the area.
    fn strength(&self, at: Kinematics) -> f64 {
        self.current(at) / 6.0
    }
}

/// The matrix of the cross product with `vector`, which every block of the Jacobian is.
fn cross_block(vector: Vec3) -> Mat3<f64> {
    let block = vector.cross_matrix();
    Mat3::from_fn(|i, j| block[(i, j)])
}

impl Term for Pressure {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external(&self.name, TermKind::Follower)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for face in &self.linear {
            couple(&face.nodes);
        }
        for face in &self.quadratic {
            couple(&face.nodes);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        for face in &self.linear {
            face.add_forces(at.displacement, self.strength(at), forces);
        }
        for face in &self.quadratic {
            face.add_forces(at.displacement, self.current(at), forces);
        }
        0.0
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let linear = self.linear.iter().map(|face| face.swept_volume(from.displacement, to.displacement));
        let quadratic =
            self.quadratic.iter().map(|face| face.swept_volume(from.displacement, to.displacement));
        6.0 * self.strength(to) * linear.chain(quadratic).sum::<f64>()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        // Its diagonal is zero, so no part of it is semidefinite.
        if structure == Structure::Semidefinite {
            return;
        }
        let mut columns = matrix.columns_mut();
        for face in &self.linear {
            face.add_matrix(at.displacement, jacobian.stiffness * self.strength(at), structure, &mut columns);
        }
        for face in &self.quadratic {
            face.add_matrix(at.displacement, jacobian.stiffness * self.current(at), structure, &mut columns);
        }
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for face in &self.linear {
            face.add_transposed_product(at.displacement, jacobian, self.strength(at), direction, out);
        }
        for face in &self.quadratic {
            face.add_transposed_product(
                at.displacement,
                jacobian.stiffness * self.current(at),
                direction,
                out,
            );
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for face in &self.linear {
            face.add_product(at.displacement, jacobian, self.strength(at), direction, out);
        }
        for face in &self.quadratic {
            face.add_product(at.displacement, jacobian.stiffness * self.current(at), direction, out);
        }
    }
}

impl Differentiable for Pressure {
    fn constants(&self) -> Vec<f64> {
        vec![self.pressure]
    }
}
