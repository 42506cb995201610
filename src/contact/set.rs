//! The contact set: the part of a state that decides the forces of contact.

use super::{ActivationDistances, Configuration, FrictionStencil, MidEdgeLoad, PairKey};
use crate::geometry::Placement;
use crate::model::{ActiveSet, ActiveStencils, State};
use std::any::Any;

/// Two primitives in contact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactPair {
    pub key: PairKey,
    /// Its own d̂ in m: the gap below which it pushes. It is 0 for a penalty spring.
    pub activation_distance: f64,
    /// For a node that has gone through a triangle: 1 if it came from the front, and −1 from the back.
    /// For edges that have crossed: the sign that the distance of their lines had. A hooked pair has twice its side.
    pub side: Option<f64>,
    /// In N: the normal force that a solve expects it to end with.
    pub expected_force: Option<f64>,
}

impl ContactPair {
    pub(super) fn new(key: PairKey, activation_distance: f64) -> Self {
        Self { key, activation_distance, side: None, expected_force: None }
    }
}

/// The contacts of one state. All of it is physical state, which a checkpoint keeps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContactSet {
    /// When it holds. A state that has moved on since is due for an update.
    pub time: f64,
    /// One for each obstacle.
    pub placements: Vec<Placement>,
    /// In order of their keys. Some may be apart, and bear no force.
    pub pairs: Vec<ContactPair>,
    /// The lagged normal forces and tangent planes of friction, in order of their keys.
    pub friction: Vec<FrictionStencil>,
    /// In order of their points. There are none unless bodies rest on one another.
    pub mid_edge_loads: Vec<MidEdgeLoad>,
    pub activation: ActivationDistances,
    /// How often the barrier's stiffness κ has been doubled.
    pub doublings: i32,
    /// In m: the smallest gap when its step ended, up to d̂.
    pub min_gap: f64,
}

static EMPTY: ContactSet = ContactSet {
    time: 0.0,
    placements: Vec::new(),
    pairs: Vec::new(),
    friction: Vec::new(),
    mid_edge_loads: Vec::new(),
    activation: ActivationDistances::UNIFORM,
    doublings: 0,
    min_gap: 0.0,
};

impl ContactSet {
    /// A state without contact has an empty one.
    pub fn of(state: &State) -> &Self {
        Self::within(&state.active_set)
    }

    pub fn of_mut(state: &mut State) -> &mut Self {
        state.active_set.get_mut()
    }

    pub(super) fn within(set: &ActiveSet) -> &Self {
        set.get().unwrap_or(&EMPTY)
    }

    pub(super) fn configuration<'a>(&'a self, displacement: &'a [f64]) -> Configuration<'a> {
        Configuration { displacement, placements: &self.placements }
    }

    /// The pairs whose nodes a matrix must couple.
    pub(super) fn keys(&self) -> impl Iterator<Item = PairKey> {
        self.pairs.iter().map(|pair| pair.key).chain(self.friction.iter().map(|stencil| stencil.key))
    }
}

impl ActiveStencils for ContactSet {
    fn is_empty(&self) -> bool {
        self.pairs.is_empty() && self.friction.is_empty() && self.mid_edge_loads.is_empty()
    }

    fn is_dissipative(&self) -> bool {
        !self.friction.is_empty()
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}
