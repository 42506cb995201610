//! The mass matrix of a curved ten-node tetrahedron.

use super::Element;
use super::quadratic::QuadraticTetrahedron;
use crate::mesh::CurvedTet;
use nalgebra::Matrix3;

/// Nₐ N_b is of degree 4, and the Jacobian of degree 3.
const DEGREE: i32 = 7;

struct MassPoint {
    barycentric: [f64; 4],
    /// The weights sum to 1/6, the volume of the unit tetrahedron.
    weight: f64,
    shape_values: [f64; 10],
}

/// The rule of Grundmann and Möller (1978), whose 35 points integrate the mass matrix exactly.
pub struct MassQuadrature(Vec<MassPoint>);

impl Default for MassQuadrature {
    fn default() -> Self {
        let factorial = |number: i32| (1..=number).map(f64::from).product::<f64>();
        let mut points = Vec::new();
        for level in 0..=DEGREE / 2 {
            let denominator = f64::from(DEGREE + 3 - 2 * level);
            let weight = (-1.0_f64).powi(level) * 2.0_f64.powi(1 - DEGREE) * denominator.powi(DEGREE)
                / (factorial(level) * factorial(DEGREE + 3 - level));
            let sum = DEGREE / 2 - level;
            for i in 0..=sum {
                for j in 0..=sum - i {
                    for k in 0..=sum - i - j {
                        let barycentric @ [_, x, y, z] =
                            [sum - i - j - k, i, j, k].map(|index| f64::from(2 * index + 1) / denominator);
                        let shape_values = QuadraticTetrahedron::shape_values([x, y, z]);
                        points.push(MassPoint { barycentric, weight, shape_values });
                    }
                }
            }
        }
        Self(points)
    }
}

impl MassQuadrature {
    /// The volume that each point stands for, with the shape functions there.
    fn volumes(&self, shape: &CurvedTet) -> impl Iterator<Item = (f64, &[f64; 10])> {
        let jacobians = shape.jacobians();
        self.0.iter().map(move |point| {
            let jacobian: Matrix3<f64> =
                (0..4).map(|corner| point.barycentric[corner] * jacobians[corner]).sum();
            (point.weight * jacobian.determinant(), &point.shape_values)
        })
    }

    /// ∫ Nₐ N_b dV, in m³.
    pub fn consistent(&self, shape: &CurvedTet) -> [[f64; 10]; 10] {
        let mut matrix = [[0.0; 10]; 10];
        for (volume, values) in self.volumes(shape) {
            for (row, first) in matrix.iter_mut().zip(values) {
                for (entry, second) in row.iter_mut().zip(values) {
                    *entry += volume * (first * second);
                }
            }
        }
        matrix
    }

    /// In m³: the diagonal of [`Self::consistent`], scaled to the whole volume (Hinton, Rock and Zienkiewicz 1976).
    pub fn lumped(&self, shape: &CurvedTet) -> [f64; 10] {
        let mut diagonal = [0.0; 10];
        let mut whole = 0.0;
        for (volume, values) in self.volumes(shape) {
            whole += volume;
            for (entry, value) in diagonal.iter_mut().zip(values) {
                *entry += volume * (value * value);
            }
        }
        let scale = whole / diagonal.iter().sum::<f64>();
        diagonal.map(|entry| scale * entry)
    }
}
