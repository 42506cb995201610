//! What evolves.

use super::{Kinematics, Plastic};
use crate::contact::{Layout, Touch};
use crate::math::dense;
use serde::{Deserialize, Serialize};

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
    /// It is empty at the start, and again after a load jumps or a pin lets go (except under `deepwarp`).
    pub memory: Vec<Vec<f64>>,
    /// The length of the step that led here.
    pub last_dt: f64,
    /// The factors on the loads, where forces have been evaluated at this state.
    pub(crate) load_factors: Vec<f64>,
    pub(crate) plastic: Plastic,
    pub(crate) touch: Touch,
    /// Under deepwarp, the displacement of the linear body. It is empty otherwise.
    pub(crate) unwarped: Vec<f64>,
}

/// How a checkpoint holds a [`State`]. It stands apart so that the layout is no part of the public API.
#[derive(Deserialize, Serialize)]
#[serde(remote = "State")]
pub struct StoredState {
    time: f64,
    displacement: Vec<f64>,
    velocity: Vec<f64>,
    memory: Vec<Vec<f64>>,
    last_dt: f64,
    load_factors: Vec<f64>,
    plastic: Plastic,
    touch: Touch,
    unwarped: Vec<f64>,
}

impl State {
    pub(crate) fn at_rest(unknowns: usize) -> Self {
        Self { displacement: vec![0.0; unknowns], velocity: vec![0.0; unknowns], ..Self::default() }
    }

    /// Becomes a copy of `other`, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.copy_motion_from(other);
        self.memory.clone_from(&other.memory);
        self.unwarped.clone_from(&other.unwarped);
        self.last_dt = other.last_dt;
    }

    /// As [`State::copy_from`], but it keeps its own memory of earlier steps.
    pub(crate) fn copy_motion_from(&mut self, other: &Self) {
        self.time = other.time;
        for (own, other) in
            [(&mut self.displacement, &other.displacement), (&mut self.velocity, &other.velocity)]
        {
            own.resize(other.len(), 0.0);
            dense::copy(own, other);
        }
        self.load_factors.clone_from(&other.load_factors);
        self.plastic.clone_from(&other.plastic);
        self.touch.clone_from(&other.touch);
    }

    /// The same motion on other nodes, each of which copies one of `sources`.
    pub(crate) fn gathered(&self, sources: &[u32]) -> Self {
        let gather = |values: &[f64]| {
            sources.iter().flat_map(|&node| values.as_chunks::<3>().0[node as usize]).collect()
        };
        Self {
            displacement: gather(&self.displacement),
            velocity: gather(&self.velocity),
            memory: self.memory.iter().map(|values| gather(values)).collect(),
            ..self.clone()
        }
    }

    pub(crate) fn kinematics(&self) -> Kinematics<'_> {
        Kinematics {
            displacement: &self.displacement,
            velocity: &self.velocity,
            load_factors: &self.load_factors,
            plastic: &self.plastic,
            touch: &self.touch,
            unwarped: &self.unwarped,
        }
    }

    pub(crate) fn layout(&self) -> Layout<'_> {
        self.touch.layout(&self.displacement)
    }
}
