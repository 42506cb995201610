//! What evolves.

use super::{ActiveSet, History, Kinematics};
use crate::math::dense;

/// Everything that changes as a model is stepped. Vectors hold x, y and z of each node in turn.
///
/// The default has no nodes. It is scratch space, for [`State::copy_from`] to fill.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct State {
    /// In seconds.
    pub time: f64,
    /// From the rest positions. Unlike positions, displacements lose no digits far from the origin.
    pub displacement: Vec<f64>,
    /// In metres a second.
    pub velocity: Vec<f64>,
    /// What the integrator carries from step to step: vectors like `velocity`, linear in the motion.
    /// It is empty at the start, and again after a load jumps or a pin lets go.
    pub memory: Vec<Vec<f64>>,
    /// The length of the step that led here.
    pub last_dt: f64,
    /// The factors on the loads, where forces have been evaluated at this state.
    pub(crate) load_factors: Vec<f64>,
    pub(crate) history: History,
    pub(crate) active_set: ActiveSet,
}

impl State {
    pub(crate) fn at_rest(dofs: usize) -> Self {
        Self { displacement: vec![0.0; dofs], velocity: vec![0.0; dofs], ..Self::default() }
    }

    /// Becomes a copy of `other`, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.copy_motion_from(other);
        self.memory.clone_from(&other.memory);
        self.last_dt = other.last_dt;
    }

    /// As [`State::copy_from`], but it keeps its own memory of earlier steps.
    pub(crate) fn copy_motion_from(&mut self, other: &Self) {
        self.time = other.time;
        self.copy_kinematics(other.kinematics());
    }

    /// Takes all that decides the forces.
    pub(crate) fn copy_kinematics(&mut self, at: Kinematics) {
        for (own, other) in [(&mut self.displacement, at.displacement), (&mut self.velocity, at.velocity)] {
            own.resize(other.len(), 0.0);
            dense::copy(own, other);
        }
        at.load_factors.clone_into(&mut self.load_factors);
        self.history.clone_from(at.history);
        self.active_set.clone_from(at.active_set);
    }

    /// The same motion on other nodes, each of which copies one of `sources`.
    pub(crate) fn gathered(&self, sources: &[u32]) -> Self {
        Self {
            displacement: dense::gather_nodes(&self.displacement, sources),
            velocity: dense::gather_nodes(&self.velocity, sources),
            memory: self.memory.iter().map(|values| dense::gather_nodes(values, sources)).collect(),
            ..self.clone()
        }
    }

    pub(crate) fn kinematics(&self) -> Kinematics<'_> {
        Kinematics {
            displacement: &self.displacement,
            velocity: &self.velocity,
            load_factors: &self.load_factors,
            history: &self.history,
            active_set: &self.active_set,
        }
    }
}
