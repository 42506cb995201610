//! An inequality constraint on the positions, such as non-penetration, as the model and its matrices see it.
//!
//! Unlike a term's stencils, those of a constraint come and go. A state's [`ActiveSet`] lists them, and the
//! constraint's forces are functions of that list. A run keeps it up to date through a
//! [`StepConstraint`](crate::solver::StepConstraint).

use super::{Jacobian, Kinematics, Motion, Structure};
use crate::math::{Mat3, Vec3, add_at_node, at_node};
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub type VisitBlock<'a> = dyn FnMut(u32, u32, &Mat3<f64>) + 'a;

pub trait Constraint: Any + Send + Sync {
    /// Whether it acts through terms. Otherwise it acts by impulses after each step, and is in no matrix.
    fn has_forces(&self) -> bool;

    /// The prescribed motions of its rigid boundaries.
    fn motions(&self) -> &[Motion];

    /// The set with no stencils, and with the boundaries where they are at `time`.
    fn empty_set(&self, time: f64) -> ActiveSet;

    /// The stencils of `set`, which a matrix must have room for.
    fn stencils(&self, set: &ActiveSet) -> Vec<Stencil>;

    /// The stencils that a matrix may soon need, so that its pattern seldom changes: the active ones, those that are
    /// near to it, and those of the `earlier` ones that have not gone far. `free` is 0 for each pinned DOF.
    fn stencils_to_reserve(&self, free: &[f64], at: Kinematics, earlier: &[Stencil]) -> Vec<Stencil>;

    /// A semidefinite part of its `jacobian`, stencil by stencil, in order of their ids.
    fn couplings(&self, at: Kinematics, jacobian: Jacobian) -> Vec<Coupling>;

    /// Calls `visit` with the row, the column and the value of blocks that sum to the `jacobian` of its terms.
    fn blocks(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, visit: &mut VisitBlock);

    /// In m: a move of this size changes the active set throughout.
    fn length_scale(&self) -> f64;

    /// Whether it has friction, so that an equilibrium depends on the way to it.
    fn has_friction(&self) -> bool;

    /// The stiffness that could come to act at each node, which an explicit step must allow for.
    fn latent_stiffness(&self, at: Kinematics) -> Vec<(usize, Matrix3<f64>)>;
}

/// Up to four nodes that a constraint couples.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Stencil {
    /// Names it for as long as the model lasts. Only its constraint can read this.
    pub id: [u32; 3],
    /// `None` for a corner on a rigid boundary.
    pub corners: [Option<u32>; 4],
}

impl Stencil {
    pub fn nodes(&self) -> impl Iterator<Item = u32> + Clone + use<> {
        self.corners.into_iter().flatten()
    }
}

/// The matrix with the blocks w_i w_j `block`, between the corners of a stencil.
#[derive(Clone, Copy)]
pub struct Coupling {
    pub stencil: Stencil,
    pub weights: [f64; 4],
    pub block: Matrix3<f64>,
}

impl Coupling {
    /// out += C x.
    pub fn add_product(&self, x: &[f64], out: &mut [f64]) {
        let corners = self.stencil.corners.into_iter().zip(self.weights);
        let moving = corners.filter_map(|(node, weight)| Some((node? as usize, weight)));
        let force = self.block * moving.clone().map(|(node, weight)| at_node(x, node) * weight).sum::<Vec3>();
        for (node, weight) in moving {
            add_at_node(out, node, force * weight);
        }
    }
}

/// What a constraint keeps in a state: its active stencils, and whatever else decides their forces.
pub trait ActiveStencils: Any + Debug + Send + Sync {
    /// Whether it has none, and so no forces.
    fn is_empty(&self) -> bool;

    /// Whether its forces depend on the velocity.
    fn is_dissipative(&self) -> bool;

    fn equals(&self, other: &dyn Any) -> bool;
}

/// A state's [`ActiveStencils`], of a type that only the constraint knows. Copies share it until one is changed.
#[derive(Clone, Debug, Default)]
pub struct ActiveSet(Option<Arc<dyn ActiveStencils>>);

impl ActiveSet {
    pub fn new(stencils: impl ActiveStencils) -> Self {
        Self(Some(Arc::new(stencils)))
    }

    pub fn get<T: ActiveStencils>(&self) -> Option<&T> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }

    pub fn get_mut<T: ActiveStencils + Clone + Default>(&mut self) -> &mut T {
        let is_alone = self.0.as_mut().and_then(Arc::get_mut).is_some_and(|own| (own as &dyn Any).is::<T>());
        if !is_alone {
            *self = Self::new(self.get::<T>().cloned().unwrap_or_default());
        }
        let own = self.0.as_mut().and_then(Arc::get_mut).and_then(|own| (own as &mut dyn Any).downcast_mut());
        own.expect("it holds the only reference to a T")
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|own| own.is_empty())
    }

    pub fn is_dissipative(&self) -> bool {
        self.0.as_ref().is_some_and(|own| own.is_dissipative())
    }

    /// Whether both give the same forces.
    pub fn acts_like(&self, other: &Self) -> bool {
        (self.is_empty() && other.is_empty()) || self == other
    }
}

impl PartialEq for ActiveSet {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) => Arc::ptr_eq(own, other) || own.equals(&**other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}
