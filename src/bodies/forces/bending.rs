//! The resistance of a sheet to folding along its edges, with the energy ½ k (θ − θ₀)² at each hinge.

use crate::bodies::measures::Hinge;
use crate::linalg::BlockMatrix;
use crate::math::{Dual, Mat3, Vec3, add_at_node, at_node, triple};
use crate::model::{Differentiable, Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};

pub struct Bending {
    pub name: String,
    pub hinges: Vec<Hinge>,
}

fn arms(hinge: &Hinge, at: Kinematics) -> [Vec3; 3] {
    hinge.arms(|node| at_node(at.displacement, node))
}

/// The gradient of the angle, with its slopes as entry `axis` of each `arm` changes by `rates(arm, axis)`.
fn varying_gradient<const N: usize>(
    arms: [Vec3; 3],
    rates: impl Fn(usize, usize) -> [f64; N],
) -> [[Dual<f64, N>; 3]; 4] {
    Hinge::gradient(triple(|arm| triple(|axis| Dual { value: arms[arm][axis], slopes: rates(arm, axis) })))
}

impl Term for Bending {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::internal(&self.name, TermKind::Conservative)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn energy_scale(&self) -> f64 {
        self.hinges.iter().map(|hinge| hinge.stiffness).sum()
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        for hinge in self.hinges.iter() {
            couple(&hinge.nodes);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let mut energy = 0.0;
        for hinge in &self.hinges {
            let arms = arms(hinge, at);
            let angle = hinge.angle(arms);
            for (node, gradient) in hinge.nodes.into_iter().zip(Hinge::gradient(arms.map(Into::into))) {
                add_at_node(forces, node as usize, Vec3::from(gradient) * (-hinge.stiffness * angle));
            }
            energy += 0.5 * hinge.stiffness * angle * angle;
        }
        energy
    }

    /// k (∇θ ∇θᵀ + θ ∇²θ), of which the first part is semidefinite.
    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for hinge in self.hinges.iter().filter(|_| jacobian.stiffness != 0.0) {
            let arms = arms(hinge, at);
            let stiffness = jacobian.stiffness * hinge.stiffness;
            let gradient = Hinge::gradient::<f64>(arms.map(Into::into));
            let curved = (structure != Structure::Semidefinite).then(|| {
                let unit = |arm, axis| std::array::from_fn(|entry| f64::from(entry == 3 * arm + axis));
                (hinge.angle(arms), varying_gradient::<9>(arms, unit))
            });
            for (row, column) in (0..16).map(|entry| (entry % 4, entry / 4)) {
                let block = Mat3::from_fn(|i, j| {
                    let curvature = curved.as_ref().map_or(0.0, |(angle, varying)| {
                        let slopes = &varying[row][i].slopes;
                        angle
                            * if column == 0 {
                                -(slopes[j] + slopes[3 + j] + slopes[6 + j])
                            } else {
                                slopes[3 * column - 3 + j]
                            }
                    });
                    stiffness * (gradient[row][i] * gradient[column][j] + curvature)
                });
                columns.add(hinge.nodes[row], hinge.nodes[column], &block);
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for hinge in self.hinges.iter().filter(|_| jacobian.stiffness != 0.0) {
            let arms = arms(hinge, at);
            let moves = hinge.nodes.map(|node| at_node(direction, node as usize));
            let gradient = varying_gradient(arms, |arm, axis| [moves[arm + 1][axis] - moves[0][axis]]);
            let values = gradient.map(|own| Vec3::from(own.map(|entry| entry.value)));
            let angle = hinge.angle(arms);
            let turn = (0..4).map(|corner| values[corner].dot(&moves[corner])).sum::<f64>();
            for (corner, node) in hinge.nodes.into_iter().enumerate() {
                let change =
                    values[corner] * turn + Vec3::from(gradient[corner].map(|entry| entry.slopes[0])) * angle;
                add_at_node(out, node as usize, change * (jacobian.stiffness * hinge.stiffness));
            }
        }
    }
}

impl Differentiable for Bending {
    fn constants(&self) -> Vec<f64> {
        self.hinges.iter().map(|hinge| hinge.stiffness).collect()
    }
}
