//! DOFs whose motion is prescribed.

use super::{Motion, Nodes, Pose, State};
use crate::math::Vec3;

#[derive(Clone)]
pub struct Pin {
    pub name: String,
    /// The DOFs that it selects, in order. Those of a clamp include its directors and its angles.
    pub selected: Vec<usize>,
    /// The selected DOFs that the pin holds: none once it has let go, and none that an earlier pin holds.
    pub held: Vec<usize>,
    /// At rest: the point that its moment is about, and that it turns about by default.
    pub center: Vec3,
    /// Whether that is the centroid of its faces. Otherwise it is the mean of its nodes.
    pub is_about_centroid: bool,
    /// Whether it holds directors, and so slopes.
    pub is_clamp: bool,
    pub motion: Motion,
    /// When it lets go, which may be never.
    pub until: f64,
}

impl Pin {
    pub fn fixed(selected: Vec<usize>) -> Self {
        Self {
            name: String::new(),
            selected,
            held: Vec::new(),
            center: Vec3::zeros(),
            is_about_centroid: false,
            is_clamp: false,
            motion: Motion::default(),
            until: f64::INFINITY,
        }
    }

    pub fn apply(&self, nodes: &Nodes, pose: &Pose, state: &mut State) {
        if self.motion.is_still() {
            for &dof in &self.held {
                (state.displacement[dof], state.velocity[dof]) = (0.0, 0.0);
            }
            return;
        }
        for dofs in self.held.chunk_by(|a, b| a / 3 == b / 3) {
            let (displacement, velocity) = nodes.carried(dofs[0] / 3, pose);
            for &dof in dofs {
                state.displacement[dof] = displacement[dof % 3];
                state.velocity[dof] = velocity[dof % 3];
            }
        }
    }
}
