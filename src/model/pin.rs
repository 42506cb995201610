//! Unknowns whose motion is prescribed.

use super::{Motion, State};
use crate::math::Vec3;

pub struct Pin {
    pub name: String,
    /// The unknowns that this pin holds and no earlier pin does, in order.
    pub unknowns: Vec<usize>,
    /// The mean rest position of the selected nodes.
    pub center: Vec3,
    pub motion: Motion,
}

impl Pin {
    pub fn apply(&self, rest: &[Vec3], state: &mut State) {
        let pose = (!self.motion.is_still()).then(|| self.motion.pose(state.time));
        for unknowns in self.unknowns.chunk_by(|a, b| a / 3 == b / 3) {
            let (displacement, velocity) =
                pose.as_ref().map(|pose| pose.carry(rest[unknowns[0] / 3])).unwrap_or_default();
            for &unknown in unknowns {
                state.displacement[unknown] = displacement[unknown % 3];
                state.velocity[unknown] = velocity[unknown % 3];
            }
        }
    }
}
