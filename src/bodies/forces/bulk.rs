//! The filling of a closed sheet, with the energy ½ K (V − V₀)² / V₀.

use super::Pressure;
use crate::bodies::measures::{Enclosure, MeasureAtEnd, mean_gradient};
use crate::linalg::{BlockMatrix, Outer};
use crate::math::{Vec3, add_at_node, at_node};
use crate::mesh::Face;
use crate::model::{
    Differentiable, DiscreteGradient, Jacobian, Kinematics, StepEnds, Structure, Term, TermInfo, TermKind,
};

pub struct Bulk {
    name: String,
    enclosure: Enclosure,
    /// K / V₀.
    stiffness: f64,
    /// The Jacobian of a unit pressure is the Hessian of the volume.
    skin: Pressure,
}

impl Bulk {
    pub fn new(name: String, modulus: f64, enclosure: Enclosure, rest: &[Vec3]) -> Self {
        let faces: Vec<Face> = enclosure.faces.iter().copied().map(Face::linear).collect();
        let skin = Pressure::new(String::new(), usize::MAX, 1.0, &faces, rest);
        Self { name, stiffness: modulus / enclosure.rest_volume, enclosure, skin }
    }

    pub fn enclosure(&self) -> &Enclosure {
        &self.enclosure
    }

    /// K / V₀, in Pa/m³.
    pub fn stiffness(&self) -> f64 {
        self.stiffness
    }

    /// V − V₀, and its gradient.
    fn swelling(&self, at: Kinematics) -> (f64, Vec<Vec3>) {
        let (volume, gradient) = self.enclosure.measure(|node| at_node(at.displacement, node));
        (volume - self.enclosure.rest_volume, gradient)
    }

    /// The factor on the Hessian of the volume: K (V − V₀) / V₀.
    fn of_skin(&self, jacobian: Jacobian, swelling: f64) -> Jacobian {
        Jacobian { stiffness: jacobian.stiffness * self.stiffness * swelling, damping: 0.0 }
    }

    fn add_scaled(&self, scale: f64, gradient: &[Vec3], out: &mut [f64]) {
        for (node, own) in self.enclosure.nodes.clone().zip(gradient) {
            add_at_node(out, node, own * scale);
        }
    }
}

impl Term for Bulk {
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
        self.stiffness * self.enclosure.rest_volume.powi(2)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.skin.stencils(couple);
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let (swelling, gradient) = self.swelling(at);
        self.add_scaled(-self.stiffness * swelling, &gradient, forces);
        0.5 * self.stiffness * swelling * swelling
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let (swelling, gradient) = self.swelling(at);
        let root = (jacobian.stiffness * self.stiffness).sqrt();
        self.skin.add_matrix(at, self.of_skin(jacobian, swelling), structure, matrix);
        let vector = gradient.iter().flatten().map(|entry| entry * root).collect();
        matrix.add_outer(Outer { first: 3 * self.enclosure.nodes.start, vector });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let (swelling, gradient) = self.swelling(at);
        self.skin.add_product(at, self.of_skin(jacobian, swelling), direction, out);
        let growth: f64 = self
            .enclosure
            .nodes
            .clone()
            .zip(&gradient)
            .map(|(node, own)| own.dot(&at_node(direction, node)))
            .sum();
        self.add_scaled(jacobian.stiffness * self.stiffness * growth, &gradient, out);
    }
}

/// Its one stress is the mean of K (V − V₀) / V₀.
impl DiscreteGradient for Bulk {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let [first, last] = ends.map(|at| self.swelling(at).0);
        *stresses = vec![0.5 * self.stiffness * (first + last)];
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        let shapes =
            ends.map(|at| (self.swelling(at), self.enclosure.places(|node| at_node(at.displacement, node))));
        let measured = shapes.each_ref().map(|((swelling, gradient), places)| MeasureAtEnd {
            value: *swelling,
            places,
            gradient,
        });
        mean_gradient(measured, |node, own| {
            add_at_node(forces, self.enclosure.nodes.start + node, own * -stresses[0])
        });
    }
}

impl Differentiable for Bulk {
    fn constants(&self) -> Vec<f64> {
        vec![self.stiffness]
    }
}
