//! The resistance of a sheet to folding along its edges, with the energy ½ k (θ − θ₀)² at each hinge.

use crate::bodies::measures::Hinge;
use crate::linalg::BlockMatrix;
use crate::math::{Dual, Vec3, add_at_node, at_node, triple};
use crate::model::{
    Differentiable, DiscreteGradient, Jacobian, Kinematics, NodalKernel, StepEnds, Structure, Term, TermInfo,
    TermKind, stencils_at,
};

pub struct Bending {
    pub name: String,
    pub hinges: Vec<Hinge>,
}

fn arms(hinge: &Hinge, at: Kinematics) -> [Vec3; 3] {
    hinge.arms(|node| at_node(at.displacement, node))
}

impl Term for Bending {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::internal(&self.name, TermKind::Conservative)
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        Some(self)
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

    fn at_nodes(&self, nodes: &[u32]) -> Option<NodalKernel> {
        let found = stencils_at(nodes, self.hinges.iter().map(|hinge| &hinge.nodes[..]));
        let corners: Vec<_> = found
            .into_iter()
            .map(|[hinge, corner, place]| (self.hinges[hinge].clone(), corner, place))
            .collect();
        Some(Box::new(move |at, jacobian, responses| {
            for (hinge, corner, place) in &corners {
                let arms = arms(hinge, at);
                let gradient = Vec3::from(Hinge::gradient::<f64>(arms.map(Into::into))[*corner]);
                responses[*place].force -= gradient * (hinge.stiffness * hinge.angle(arms));
                responses[*place].block +=
                    gradient * gradient.transpose() * (jacobian.stiffness * hinge.stiffness);
            }
        }))
    }

    /// k (∇θ ∇θᵀ + θ ∇²θ), of which the first part is semidefinite.
    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for hinge in self.hinges.iter().filter(|_| jacobian.stiffness != 0.0) {
            let arms = arms(hinge, at);
            let stiffness = jacobian.stiffness * hinge.stiffness;
            let gradient = Hinge::gradient::<f64>(arms.map(Into::into));
            let curved = (structure != Structure::Semidefinite)
                .then(|| (stiffness * hinge.angle(arms), Hinge::hessian(arms)));
            for (column, &node) in hinge.nodes.iter().enumerate() {
                let scaled = gradient[column].map(|entry| stiffness * entry);
                let convex = |row: usize, i: usize, j: usize| gradient[row][i] * scaled[j];
                match &curved {
                    None => columns.add_rows(&hinge.nodes, node, &mut [0; 4], convex),
                    Some((moment, hessian)) => {
                        columns.add_rows(&hinge.nodes, node, &mut [0; 4], |row, i, j| {
                            convex(row, i, j) + moment * hessian[row][column][(i, j)]
                        })
                    }
                }
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for hinge in self.hinges.iter().filter(|_| jacobian.stiffness != 0.0) {
            let arms = arms(hinge, at);
            let moves = hinge.nodes.map(|node| at_node(direction, node as usize));
            let varying = |arm: usize, axis: usize| Dual {
                value: arms[arm][axis],
                slopes: [moves[arm + 1][axis] - moves[0][axis]],
            };
            let gradient = Hinge::gradient(triple(|arm| triple(|axis| varying(arm, axis))));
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

/// The stress of a hinge is its mean moment.
impl DiscreteGradient for Bending {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let moment = |hinge: &Hinge| {
            let [first, last] = ends.map(|at| hinge.angle(arms(hinge, at)));
            0.5 * hinge.stiffness * (first + last)
        };
        stresses.clear();
        stresses.extend(self.hinges.iter().map(moment));
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        for (hinge, &moment) in self.hinges.iter().zip(stresses) {
            let shapes = ends.map(|at| arms(hinge, at)).map(|arms| (hinge.angle(arms), arms));
            for (node, gradient) in hinge.nodes.into_iter().zip(Hinge::mean_gradient(shapes)) {
                add_at_node(forces, node as usize, gradient * -moment);
            }
        }
    }
}

impl Differentiable for Bending {
    fn constants(&self) -> Vec<f64> {
        self.hinges.iter().map(|hinge| hinge.stiffness).collect()
    }
}
