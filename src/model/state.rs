//! What evolves.

use super::Kinematics;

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
}

impl State {
    pub(crate) fn at_rest(unknowns: usize) -> Self {
        Self { time: 0.0, displacement: vec![0.0; unknowns], velocity: vec![0.0; unknowns] }
    }

    /// Becomes a copy of `other`, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.time = other.time;
        self.displacement.clone_from(&other.displacement);
        self.velocity.clone_from(&other.velocity);
    }

    pub(crate) fn kinematics(&self) -> Kinematics<'_> {
        Kinematics { displacement: &self.displacement, velocity: &self.velocity }
    }
}
