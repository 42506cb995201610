//! The obstacles, as a video shows them.

use crate::contact::{Contact, ContactSet, ObstacleShape};
use crate::math::Vec3;
use crate::mesh::{Cells, bounds};
use crate::model::State;
use crate::report::video;
use crate::scene::Scene;

/// The height of the highest level plane that stands still.
pub fn floor(scene: &Scene) -> Option<f64> {
    let contact = Contact::of(&scene.model)?;
    let heights = contact.obstacles.iter().zip(&contact.motions).filter_map(|(obstacle, motion)| {
        match obstacle.shape {
            ObstacleShape::Plane { point, normal } if normal == Vec3::y() && motion.is_still() => {
                Some(point.y)
            }
            _ => None,
        }
    });
    heights.reduce(f64::max)
}

/// The obstacles at `state`. A floor is the video's own ground, and has only one point, to set its height. A wall that would hide the bodies is
/// an outline. The cells are the same at every time.
pub fn scenery(scene: &Scene, state: &State) -> Cells {
    let Some(contact) = Contact::of(&scene.model) else { return Cells::default() };
    let mut all = Cells::default();
    let (low, high) = bounds(&scene.model.nodes.positions(&state.displacement));
    for ((obstacle, motion), placement) in
        contact.obstacles.iter().zip(&contact.motions).zip(&ContactSet::of(state).placements)
    {
        let cells = match obstacle.shape {
            ObstacleShape::Plane { point, normal } if normal == Vec3::y() && motion.is_still() => {
                Cells { points: vec![Vec3::new(low.x, point.y, low.z)], ..Cells::default() }
            }
            ObstacleShape::Plane { normal, .. } => {
                let cells = obstacle
                    .shape
                    .drawing(placement, bounds(scene.model.nodes.rest.iter().chain([&low, &high])));
                let outline = vec![[0, 1], [1, 2], [2, 3], [3, 0]];
                if video::faces_viewer(normal.cast()) {
                    cells
                } else {
                    Cells { triangles: Vec::new(), lines: outline, ..cells }
                }
            }
            ref shape => shape.drawing(placement, (low, high)),
        };
        all.append_with_points(cells);
    }
    let floor = floor(scene).unwrap_or(f64::MIN);
    for point in &mut all.points {
        point.y = point.y.max(floor);
    }
    all
}
