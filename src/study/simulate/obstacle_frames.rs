//! The obstacles, as frames hold them.

use crate::config::FrameFormat;
use crate::contact::{Contact, ContactSet};
use crate::math::Vec3;
use crate::mesh::{Cells, bounds};
use crate::model::{Model, State};

/// A plane reaches past the bodies by this fraction of their diagonal, so that it has an area under a thread too.
const MARGIN: f64 = 0.05;

/// The text of a file with each obstacle of `model` where it is at `state`.
pub fn obstacle_frame(model: &Model, state: &State, format: FrameFormat) -> String {
    let obstacles = Contact::of(model).map_or(&[][..], |contact| &contact.obstacles);
    let (low, high) = bounds(&model.nodes.positions(&state.displacement));
    let margin = Vec3::repeat(MARGIN * (high - low).norm());
    let drawings = obstacles
        .iter()
        .zip(&ContactSet::of(state).placements)
        .map(|(obstacle, placement)| obstacle.shape.drawing(placement, (low - margin, high + margin)));
    match format {
        FrameFormat::Vtu => {
            let (mut all, mut owners) = (Cells::default(), Vec::new());
            for (index, cells) in drawings.enumerate() {
                all.append_with_points(cells);
                owners.resize(all.triangles.len(), index as f64);
            }
            all.to_vtu(&[], &[("obstacle", &owners)])
        }
        FrameFormat::Obj => {
            let (mut text, mut earlier) = (format!("# time {:?}\n", state.time), 0);
            for (obstacle, cells) in obstacles.iter().zip(drawings) {
                text += &cells.to_obj(&obstacle.name, earlier);
                earlier += cells.points.len();
            }
            text
        }
    }
}
