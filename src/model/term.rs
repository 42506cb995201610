//! The interface between a kind of force and everything that integrates or checks it.

use super::{ActiveSet, DiscreteGradient, History, NodalKernel, State};
use crate::linalg::{BlockMatrix, Structure};
use crate::math::{Mat3, Vec3};
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// The displacements u and velocities v at which forces are evaluated, with all else that decides them.
#[derive(Clone, Copy)]
pub struct Kinematics<'a> {
    pub displacement: &'a [f64],
    pub velocity: &'a [f64],
    /// The factor on each of the model's loads. With none, all of them act in full.
    pub load_factors: &'a [f64],
    pub history: &'a History,
    pub active_set: &'a ActiveSet,
}

impl Kinematics<'_> {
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

/// What a term's forces derive from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermKind {
    /// f = −∂U/∂u, for an energy U(u).
    Conservative,
    /// f = −∂R/∂v, for a dissipation potential R(u, v).
    Dissipative,
    /// f depends on u, and has no energy.
    Follower,
    /// f is the same however the nodes move.
    Dead,
}

#[derive(Clone, Copy, Debug)]
pub struct TermInfo<'a> {
    /// As `check` and refusals give it, such as `beam.elastic`.
    pub name: &'a str,
    pub kind: TermKind,
    /// Whether it acts only between the nodes of its stencils, so that its forces sum to zero.
    pub is_internal: bool,
    /// Whether it acts on the state's [`ActiveSet`], and so has no fixed stencils.
    pub is_constraint: bool,
    /// Whether it has internal variables. Its U then includes what committing them would dissipate.
    pub has_history: bool,
    /// Whether it measures angles from frames in the [`History`]. Committing those changes neither U nor the motion.
    pub has_frames: bool,
    /// Whether its stiffness is exact only where it has no stress, by design.
    pub is_approximate: bool,
    /// Whether its strains are linearised about the rest shape, so that a finite rotation strains it.
    pub is_linearised: bool,
    /// Whether the least compression makes its stiffness indefinite, as that of a membrane.
    pub wrinkles: bool,
    /// Whether it is a load whose stiffness is so far from symmetric that descent may not find its equilibrium.
    pub is_circulatory: bool,
}

impl<'a> TermInfo<'a> {
    pub fn external(name: &'a str, kind: TermKind) -> Self {
        Self {
            name,
            kind,
            is_internal: false,
            is_constraint: false,
            has_history: false,
            has_frames: false,
            is_approximate: false,
            is_linearised: false,
            wrinkles: false,
            is_circulatory: false,
        }
    }

    pub fn internal(name: &'a str, kind: TermKind) -> Self {
        Self { is_internal: true, ..Self::external(name, kind) }
    }

    pub fn is_dissipative(&self) -> bool {
        self.kind == TermKind::Dissipative
    }
}

/// A set of elements of one kind. It knows nothing of integrators.
///
/// A method that steps by something other than these forces must know each term by its type, and refuses any other.
pub trait Term: Any + Send + Sync {
    fn info(&self) -> TermInfo<'_>;

    /// Calls `couple` with each set of nodes whose forces depend on one another.
    fn stencils(&self, _couple: &mut dyn FnMut(&[u32])) {}

    /// Calls `visit` with each node that lies between two others, and with those. Solvers coarsen by leaving such nodes out.
    fn mid_edge_nodes(&self, _visit: &mut dyn FnMut(u32, [u32; 2])) {}

    /// Adds to `forces`, and returns U or R.
    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64;

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix);

    /// Adds the product of the exact `jacobian` with `direction` to `out`.
    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]);

    /// The same with the transpose, which differs only for forces that have no energy.
    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.add_product(at, jacobian, direction, out);
    }

    /// The term at these sorted `nodes` alone, of which no two share a stencil. Without one, a method that moves the
    /// nodes in turn evaluates the whole term once a sweep.
    fn at_nodes(&self, _nodes: &[u32]) -> Option<NodalKernel> {
        None
    }

    /// The work done against a term that has no energy, on the way between two points. It stands in for
    /// a change of energy. For a dissipative term it is by the trapezoidal rule.
    fn work_against(&self, _from: Kinematics, _to: Kinematics) -> f64 {
        0.0
    }

    /// Commits its history at the end of an accepted step, and returns the energy that this dissipates.
    fn commit(&self, _state: &mut State) -> f64 {
        0.0
    }

    /// Brings reference frames up to a `state` within a static solve, if it is far from them. That changes no energy.
    fn carry_frames(&self, _state: &mut State) {}

    /// In J: the energy that strains of order 1 would store.
    fn energy_scale(&self) -> f64 {
        0.0
    }

    /// Sets the rotation at each node whose stiffness turns with the material.
    fn nodal_rotations(&self, _displacement: &[f64], _rotations: &mut [Mat3<f64>]) {}

    /// Calls `visit` with each angle's DOF that changes in a rigid rotation, and with its [axis](super::SpinAxis).
    fn spin_axes(&self, _displacement: &[f64], _visit: &mut dyn FnMut(usize, Vec3)) {}

    /// The nodes of its body, if some of its elements are inverted and its energy is not convex.
    fn tangled_nodes(&self, _at: Kinematics) -> Option<Range<usize>> {
        None
    }

    /// For hard constraints, which have no forces: a term of unit stiffness, by which their gradients can be checked.
    fn stand_in(&self) -> Option<Box<dyn Term>> {
        None
    }

    /// For a conservative term. Without one, a scheme that keeps energy takes a
    /// [blend](super::add_blended_forces) of the forces at the ends of its step.
    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        None
    }

    /// Without one, a fit refuses the term by its name.
    fn differentiable(&self) -> Option<&dyn Differentiable> {
        None
    }
}

impl dyn Term {
    pub fn downcast<T: Term>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

/// A term that a fit can differentiate by its parameters.
pub trait Differentiable {
    /// The numbers that set its forces, by which a fit finds the terms that a parameter changes.
    fn constants(&self) -> Vec<f64>;

    /// Where it has many constants and is linear in them: the same term with these, by their places in
    /// rising order, and the others zero.
    fn with_constants(&self, _constants: &[(usize, f64)]) -> Option<Arc<dyn Term>> {
        None
    }
}
