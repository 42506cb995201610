use super::*;
use crate::model::{DiscreteGradient, Kinematics, StepEnds, TermInfo};
use crate::testing::box_model;
use std::sync::Arc;

/// Where an error of 0.1% is planted.
#[derive(Clone, Copy, PartialEq)]
enum PlantedError {
    None,
    Potential,
    AssembledStiffness,
    StiffnessProduct,
    TransposedProduct,
    AssembledDamping,
    MeanStress,
    /// No error of 0.1%, but the stress of the step's end in place of the mean.
    EndStress,
}

struct Faulty(Arc<dyn Term>, PlantedError);

impl Faulty {
    fn factor(&self, fault: PlantedError) -> f64 {
        if self.1 == fault { 1.001 } else { 1.0 }
    }
}

impl Term for Faulty {
    fn info(&self) -> TermInfo<'_> {
        TermInfo { name: "faulty", ..self.0.info() }
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        self.0.discrete_gradient().and(Some(self))
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.0.stencils(couple);
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.0.add_forces(at, forces) * self.factor(PlantedError::Potential)
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let stiffness = jacobian.stiffness * self.factor(PlantedError::AssembledStiffness);
        let damping = jacobian.damping * self.factor(PlantedError::AssembledDamping);
        self.0.add_matrix(at, Jacobian { stiffness, damping }, structure, matrix);
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let stiffness = jacobian.stiffness * self.factor(PlantedError::StiffnessProduct);
        self.0.add_product(at, Jacobian { stiffness, ..jacobian }, direction, out);
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let stiffness = jacobian.stiffness * self.factor(PlantedError::TransposedProduct);
        self.0.add_transposed_product(at, Jacobian { stiffness, ..jacobian }, direction, out);
    }
}

impl DiscreteGradient for Faulty {
    fn mean_stresses(&self, [from, to]: StepEnds, stresses: &mut Vec<f64>) {
        let from = if self.1 == PlantedError::EndStress { to } else { from };
        self.0.discrete_gradient().unwrap().mean_stresses([from, to], stresses);
        dense::scale(stresses, self.factor(PlantedError::MeanStress));
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        self.0.discrete_gradient().unwrap().add_stress_forces(ends, stresses, forces);
    }
}

/// The derivatives that fail, of the elastic or the viscous term of a small box with `fault` in it.
fn failures(viscous: bool, fault: PlantedError) -> Vec<Derivative> {
    let model = box_model([1.0; 3], [3, 2, 2], |solid| {
        Arc::new(Faulty(if viscous { solid.viscosity(String::new(), 1e3, 2e3) } else { solid }, fault))
    });
    let findings = check(&model, None, &|_, _| {});
    let failed = |name| {
        findings
            .iter()
            .filter(move |finding| finding.name == name && !finding.passed())
            .map(|finding| finding.derivative)
    };
    assert!(failed("faulty").eq(failed("assembled")) && failed("gravity").next().is_none());
    failed("faulty").collect()
}

#[test]
fn a_planted_error_of_a_thousandth_is_caught_where_it_is_and_nowhere_else() {
    for viscous in [false, true] {
        assert_eq!(failures(viscous, PlantedError::None), []);
        assert_eq!(failures(viscous, PlantedError::Potential), [Derivative::Force]);
        assert_eq!(failures(viscous, PlantedError::AssembledStiffness), [Derivative::PositionJacobian]);
        assert_eq!(failures(viscous, PlantedError::StiffnessProduct), [Derivative::PositionJacobian]);
        assert_eq!(failures(viscous, PlantedError::TransposedProduct), [Derivative::PositionJacobian]);
    }
    assert_eq!(failures(true, PlantedError::AssembledDamping), [Derivative::VelocityJacobian]);
    assert_eq!(failures(false, PlantedError::MeanStress), [Derivative::Force]);
    assert_eq!(failures(false, PlantedError::EndStress), [Derivative::Force]);
}

#[test]
fn the_hand_of_the_viewer_passes() {
    use crate::bodies::forces::{Finger, Hand};
    use crate::math::Vec3;
    let fingers = [0, 3].map(|node| Finger { node, stiffness: 50.0, anchor: Vec3::x() });
    let hand = std::sync::Arc::new(Hand::new(fingers.into(), Vec3::y()));
    let findings = check(&crate::testing::box_model([1.0; 3], [1; 3], |_| hand), None, &|_, _| ());
    assert!(findings[0].name == "hand" && findings.iter().all(Finding::passed));
}
