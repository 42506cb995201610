//! Unknowns whose motion is prescribed.

use super::{Motion, Pose, State};
use crate::math::Vec3;

#[derive(Clone)]
pub struct Pin {
    pub name: String,
    /// The unknowns that it selects, in order.
    pub selected: Vec<usize>,
    /// Those of them that it holds: none once it has let go, and none that an earlier pin holds.
    pub held: Vec<usize>,
    /// The mean rest position of the selected nodes.
    pub center: Vec3,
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
            motion: Motion::default(),
            until: f64::INFINITY,
        }
    }

    pub fn apply(&self, rest: &[Vec3], pose: &Pose, state: &mut State) {
        if self.motion.is_still() {
            for &unknown in &self.held {
                (state.displacement[unknown], state.velocity[unknown]) = (0.0, 0.0);
            }
            return;
        }
        for unknowns in self.held.chunk_by(|a, b| a / 3 == b / 3) {
            let (displacement, velocity) = pose.carry(rest[unknowns[0] / 3]);
            for &unknown in unknowns {
                state.displacement[unknown] = displacement[unknown % 3];
                state.velocity[unknown] = velocity[unknown % 3];
            }
        }
    }
}
