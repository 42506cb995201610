//! The force −α M v of Rayleigh damping.

use crate::constraint::Constraints;
use crate::math::{Mat3, dense};
use crate::model::{Jacobian, Kinematics, Nodes, Structure, Term};
use crate::sparse::BlockMatrix;
use std::ops::Range;
use std::sync::Arc;

pub struct Drag {
    name: String,
    rate: f64,
    unknowns: Range<usize>,
    /// α m, for each of those.
    coefficients: Vec<f64>,
}

impl Drag {
    pub fn new(name: String, rate: f64, dragged: Range<usize>, nodes: &Nodes) -> Self {
        let unknowns = 3 * dragged.start..3 * dragged.end;
        Self {
            name,
            rate,
            unknowns,
            coefficients: nodes.masses[dragged].iter().flat_map(|mass| [rate * mass; 3]).collect(),
        }
    }

    fn own<'a>(&self, values: &'a [f64]) -> &'a [f64] {
        &values[self.unknowns.clone()]
    }

    /// out += `factor` α M x.
    fn add_scaled(&self, factor: f64, x: &[f64], out: &mut [f64]) {
        let inputs = [&self.coefficients, self.own(x)];
        dense::update(&mut out[self.unknowns.clone()], inputs, |sum, [drag, x]| sum + factor * drag * x);
    }
}

impl Term for Drag {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_dissipative(&self) -> bool {
        true
    }

    fn add_constraints(&self, constraints: &mut Constraints) {
        constraints.drags.push((self.unknowns.start / 3..self.unknowns.end / 3, self.rate));
    }

    fn constants(&self) -> Vec<f64> {
        self.coefficients.clone()
    }

    fn with_constants(&self, constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        let (skipped, coefficients) = dense::run_of(constants);
        let first = self.unknowns.start + skipped;
        Some(Arc::new(Self {
            name: String::new(),
            unknowns: first..first + coefficients.len(),
            coefficients,
            ..*self
        }))
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.add_scaled(-1.0, at.velocity, forces);
        0.5 * dense::sum_of([&self.coefficients, self.own(at.velocity)], |[drag, v]| drag * v * v)
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let [v0, v1, u0, u1] =
            [from.velocity, to.velocity, from.displacement, to.displacement].map(|x| self.own(x));
        0.5 * dense::sum_of([&self.coefficients, v0, v1, u0, u1], |[drag, v0, v1, u0, u1]| {
            drag * (v0 + v1) * (u1 - u0)
        })
    }

    fn add_jacobian(&self, _: Kinematics, jacobian: Jacobian, _: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        for (node, drag) in (self.unknowns.start as u32 / 3..).zip(self.coefficients.iter().step_by(3)) {
            columns.add(node, node, &Mat3::IDENTITY.scaled(jacobian.damping * drag));
        }
    }

    fn add_product(&self, _: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.add_scaled(jacobian.damping, direction, out);
    }
}
