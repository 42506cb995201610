//! The interface between a kind of force and everything that integrates or checks it.

use super::{Plastic, State};
use crate::constraint::Constraints;
use crate::contact::{Motion, Touch};
use crate::math::Mat3;
use crate::sparse::{BlockMatrix, Structure};
use std::ops::Range;
use std::sync::Arc;

/// The displacements u and velocities v at which forces are evaluated.
#[derive(Clone, Copy)]
pub struct Kinematics<'a> {
    pub displacement: &'a [f64],
    pub velocity: &'a [f64],
    /// The factor on each of the model's loads. With none, all of them act in full.
    pub load_factors: &'a [f64],
    pub plastic: &'a Plastic,
    pub touch: &'a Touch,
    /// If it is not empty, the stresses that are reported are those of linear elasticity at this displacement.
    pub unwarped: &'a [f64],
}

impl<'a> Kinematics<'a> {
    pub fn motion(&self) -> Motion<'a> {
        [self.displacement, self.velocity]
    }

    pub fn load_factor(&self, load: usize) -> f64 {
        self.load_factors.get(load).copied().unwrap_or(1.0)
    }
}

/// The matrix `stiffness` · K + `damping` · D, where K = −∂f/∂u and D = −∂f/∂v.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jacobian {
    pub stiffness: f64,
    pub damping: f64,
}

impl Jacobian {
    pub const STIFFNESS: Self = Self { stiffness: 1.0, damping: 0.0 };
    pub const DAMPING: Self = Self { stiffness: 0.0, damping: 1.0 };
}

/// A set of elements of one kind. It knows nothing of integrators.
pub trait Term: Send + Sync {
    fn name(&self) -> &str;

    /// Whether the forces are −∂R/∂v for a dissipation R(u, v), rather than −∂U/∂u for an energy U(u).
    fn is_dissipative(&self) -> bool {
        false
    }

    /// Whether it acts only between the nodes of its stencils, so that its forces sum to zero.
    fn is_internal(&self) -> bool {
        false
    }

    /// Whether it acts on the pairs of the state's [`Touch`], which have no fixed stencils.
    fn is_contact(&self) -> bool {
        false
    }

    /// Whether it is the stiffness or the damping of bonds, which some constraint methods replace.
    fn is_of_bonds(&self) -> bool {
        false
    }

    /// For constraints that have no stiffness, and so no forces: a term by which their gradients can be checked.
    fn stand_in(&self) -> Option<Box<dyn Term>> {
        None
    }

    /// Adds its elements to those that the constraint methods step.
    fn add_constraints(&self, _constraints: &mut Constraints) {}

    /// Whether its forces are the same however the nodes move.
    fn is_dead(&self) -> bool {
        false
    }

    /// Whether its stiffness is exact only where it has no stress, by design.
    fn is_approximate(&self) -> bool {
        false
    }

    /// The nodes of its body, if some of its elements are inside out and its energy is not convex.
    fn tangled_nodes(&self, _at: Kinematics) -> Option<Range<usize>> {
        None
    }

    /// Whether it can yield. Its U then includes what the flow since the last step would dissipate.
    fn is_plastic(&self) -> bool {
        false
    }

    /// Makes the flow of the step that ended at `state` permanent, and returns the energy that this dissipates.
    fn flow(&self, _state: &mut State) -> f64 {
        0.0
    }

    /// The U of a dead load, without its forces.
    fn potential(&self, _at: Kinematics) -> f64 {
        0.0
    }

    /// The energy that strains of order 1 would store.
    fn energy_scale(&self) -> f64 {
        0.0
    }

    /// Calls `couple` with each set of nodes whose forces depend on one another.
    fn stencils(&self, _couple: &mut dyn FnMut(&[u32])) {}

    /// Adds to `forces`, and returns U or R.
    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64;

    /// The work done against a term that has no energy, on the way between two points. It stands in for
    /// a change of energy. For a dissipative term it is by the trapezoidal rule.
    fn work_against(&self, _from: Kinematics, _to: Kinematics) -> f64 {
        0.0
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    );

    /// Adds the product of the exact `jacobian` with `direction` to `out`.
    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]);

    /// The same with the transpose, which differs only for forces that have no energy. Friction has none yet.
    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.add_product(at, jacobian, direction, out);
    }

    /// The numbers that set its forces, by which a fit finds the terms that a parameter changes.
    fn constants(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Where it has many constants and is linear in them: the same term with these, by their places in
    /// rising order, and the others zero.
    fn with_constants(&self, _constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        None
    }

    /// Sets the rotation at each node whose stiffness turns with the material.
    fn nodal_rotations(&self, _displacement: &[f64], _rotations: &mut [Mat3<f64>]) {}
}
