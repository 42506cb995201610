//! The obstacles, as a video shows them.

use crate::contact::Shape;
use crate::math::{Vec3, at_node};
use crate::mesh::{Cells, bounds};
use crate::model::State;
use crate::scene::Scene;
use crate::video;

/// The height of the highest level plane that stands still.
pub fn floor(scene: &Scene) -> Option<f64> {
    let obstacles = scene.model.contact.iter().flat_map(|contact| &contact.obstacles);
    let heights =
        obstacles.zip(&scene.model.obstacle_motions).filter_map(|(obstacle, motion)| match obstacle.shape {
            Shape::Plane { point, normal } if normal == Vec3::y() && motion.is_still() => Some(point.y),
            _ => None,
        });
    heights.reduce(f64::max)
}

/// A floor is the video's own ground, and has only one point, to set its height. A wall that would hide the bodies is
/// an outline. The cells are the same at every time.
pub fn scenery(scene: &Scene, state: &State) -> Cells {
    let Some(contact) = &scene.model.contact else { return Cells::default() };
    let (rest, mut all, floor) =
        (&scene.model.nodes.rest, Cells::default(), floor(scene).unwrap_or(f64::MIN));
    let moved: Vec<Vec3> =
        rest.iter().enumerate().map(|(node, rest)| rest + at_node(&state.displacement, node)).collect();
    let (low, high) = bounds(&moved);
    for ((obstacle, motion), placement) in
        contact.obstacles.iter().zip(&scene.model.obstacle_motions).zip(&state.touch.placements)
    {
        let mut cells = match obstacle.shape {
            Shape::Plane { point, normal } if normal == Vec3::y() && motion.is_still() => {
                Cells { points: vec![Vec3::new(low.x, point.y, low.z)], ..Cells::default() }
            }
            Shape::Plane { point, normal } => {
                let carried =
                    Shape::Plane { point: placement.carry(point), normal: placement.linear * normal };
                let cells = carried.drawing(bounds(rest.iter().chain([&low, &high])));
                let outline = vec![[0, 1], [1, 2], [2, 3], [3, 0]];
                if video::faces_viewer(normal.cast()) {
                    cells
                } else {
                    Cells { triangles: Vec::new(), lines: outline, ..cells }
                }
            }
            ref shape => {
                let cells = shape.drawing((low, high));
                Cells { points: cells.points.iter().map(|&point| placement.carry(point)).collect(), ..cells }
            }
        };
        let corners = cells.triangles.as_flattened_mut().iter_mut().chain(cells.lines.as_flattened_mut());
        corners.for_each(|corner| *corner += all.points.len() as u32);
        all.points.append(&mut cells.points);
        all.triangles.append(&mut cells.triangles);
        all.lines.append(&mut cells.lines);
    }
    all.points.iter_mut().for_each(|point| point.y = point.y.max(floor));
    all
}
