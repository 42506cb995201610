//! The force −α M v of Rayleigh damping.

use crate::linalg::BlockMatrix;
use crate::math::{at_node, dense};
use crate::model::{
    Differentiable, Jacobian, Kinematics, Mass, NodalKernel, Structure, Term, TermInfo, TermKind,
};
use nalgebra::Matrix3;
use std::ops::Range;
use std::sync::Arc;

pub struct Drag {
    name: String,
    /// α, in 1/s.
    rate: f64,
    first_node: usize,
    /// α M, on the nodes from `first_node` on.
    damping: Mass,
}

impl Drag {
    /// `mass` is that of the dragged nodes alone.
    pub fn new(name: String, rate: f64, first_node: usize, mass: &Mass) -> Self {
        Self { name, rate, first_node, damping: mass.scaled(rate) }
    }

    pub fn nodes(&self) -> Range<usize> {
        self.first_node..self.first_node + self.damping.nodes()
    }

    /// α, in 1/s.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    fn dofs(&self) -> Range<usize> {
        3 * self.first_node..3 * self.nodes().end
    }

    /// out += `factor` α M x.
    fn add_scaled(&self, factor: f64, x: &[f64], out: &mut [f64]) {
        self.damping.add_product(factor, &x[self.dofs()], &mut out[self.dofs()]);
    }
}

impl Term for Drag {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::external(&self.name, TermKind::Dissipative)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        if !self.damping.is_diagonal() {
            for (ends, _) in self.damping.entries() {
                couple(&ends.map(|end| self.first_node as u32 + end));
            }
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.add_scaled(-1.0, at.velocity, forces);
        0.5 * self.damping.norm_squared(&at.velocity[self.dofs()])
    }

    fn at_nodes(&self, nodes: &[u32]) -> Option<NodalKernel> {
        let (first, mut entries) = (self.first_node, Vec::new());
        for (place, node) in nodes.iter().map(|&node| node as usize).enumerate() {
            if self.nodes().contains(&node) {
                entries.extend(
                    self.damping.row(node - first).map(|(other, drag)| (place, node, first + other, drag)),
                );
            }
        }
        Some(Box::new(move |at, jacobian, responses| {
            for &(place, node, other, drag) in &entries {
                responses[place].force -= at_node(at.velocity, other) * drag;
                if other == node {
                    responses[place].block += Matrix3::identity() * (jacobian.damping * drag);
                }
            }
        }))
    }

    /// ½ (u₁ − u₀)ᵀ α M (v₀ + v₁).
    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let [v0, v1, u0, u1] =
            [from.velocity, to.velocity, from.displacement, to.displacement].map(|x| &x[self.dofs()]);
        if self.damping.is_diagonal() {
            let inputs = [self.damping.lumped(), v0, v1, u0, u1];
            return 0.5 * dense::sum_of(inputs, |[drag, v0, v1, u0, u1]| drag * (v0 + v1) * (u1 - u0));
        }
        let mut forces = vec![0.0; v0.len()];
        self.damping.add_product(0.5, v0, &mut forces);
        self.damping.add_product(0.5, v1, &mut forces);
        dense::sum_of([&forces, u0, u1], |[force, u0, u1]| force * (u1 - u0))
    }

    fn add_matrix(&self, _: Kinematics, jacobian: Jacobian, _: Structure, matrix: &mut BlockMatrix) {
        self.damping.add_to(jacobian.damping, self.first_node as u32, matrix);
    }

    fn add_product(&self, _: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.add_scaled(jacobian.damping, direction, out);
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Drag {
    /// α m at each node.
    fn constants(&self) -> Vec<f64> {
        self.damping.nodal().collect()
    }

    fn with_constants(&self, constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        if !self.damping.is_diagonal() {
            return None;
        }
        let (skipped, nodal) = dense::run_of(constants);
        Some(Arc::new(Self {
            name: String::new(),
            rate: self.rate,
            first_node: self.first_node + skipped,
            damping: Mass::diagonal(&nodal),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Graph, ScalarMatrix};
    use crate::model::State;

    #[test]
    fn drag_on_a_consistent_mass_couples_its_nodes() {
        let mut matrix = ScalarMatrix::new(Arc::new(Graph::from_stencils(2, |couple| couple(&[0, 1]))));
        for (row, column, mass) in [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 2.0)] {
            matrix.add(row, column, mass);
        }
        let drag = Drag::new(String::new(), 0.5, 1, &Mass::diagonal(&[3.0, 3.0]).with_consistent(matrix));
        let mut from = State::at_rest(9);
        from.velocity[3] = 4.0;
        let mut forces = vec![0.0; 9];
        assert_eq!(drag.add_forces(from.kinematics(), &mut forces), 8.0);
        assert_eq!(forces, [0.0, 0.0, 0.0, -4.0, 0.0, 0.0, -2.0, 0.0, 0.0]);

        let mut to = from.clone();
        to.displacement[6] = 3.0;
        assert_eq!(drag.work_against(from.kinematics(), to.kinematics()), 6.0);
        assert_eq!(Graph::from_stencils(3, |couple| drag.stencils(couple)).components().len(), 2);
    }
}
