//! The point that a pin turns about by default, and takes its moment about.

use crate::bodies::{Bodies, SelectedFaces, Selection};
use crate::input::Fault;
use crate::math::Vec3;
use crate::mesh::Face;

/// A coordinate below this fraction of the pin's own is round-off.
const ROUND_OFF: f64 = 1e-13;

pub fn mean(nodes: &[usize], rest: &[Vec3]) -> Vec3 {
    nodes.iter().map(|&node| rest[node]).sum::<Vec3>() / nodes.len() as f64
}

/// ∫ x dA / ∫ dA at rest, over the faces of a `selection` that holds these `nodes`. It is `None` for a pin on points
/// and lines, even one that closes a face where its lines meet.
pub fn centroid(
    selection: &Selection,
    nodes: &[usize],
    bodies: &Bodies,
    rest: &[Vec3],
) -> Result<Option<Vec3>, Fault> {
    let mut selected = vec![false; rest.len()];
    nodes.iter().for_each(|&node| selected[node] = true);
    let held = selection.faces(bodies, &selected)?;
    let faces: Vec<Face> = held.iter().flat_map(SelectedFaces::all).collect();
    let surface: Vec<Face> = held.iter().flat_map(|own| own.body.load_surface()).collect();
    if 2 * selected_corners(&faces, &selected) <= selected_corners(&surface, &selected) || faces.is_empty() {
        return Ok(None);
    }
    // x = Σ N xₐ, so ∫ x dA = Σ xₐ ∫ N dA, on curved faces too.
    let origin = rest[nodes[0]];
    let areas = super::spread::areas(&faces, rest);
    let moment: Vec3 = rest.iter().zip(&areas).map(|(point, &area)| (point - origin) * area).sum();
    let center = origin + moment / areas.iter().sum::<f64>();
    let least = ROUND_OFF * origin.amax().max(center.amax());
    Ok(Some(center.map(|along| if along.abs() < least { 0.0 } else { along })))
}

fn selected_corners(faces: &[Face], selected: &[bool]) -> usize {
    let corners = faces.iter().flat_map(|face| face.corners);
    let mut corners: Vec<u32> = corners.filter(|&node| selected[node as usize]).collect();
    corners.sort_unstable();
    corners.dedup();
    corners.len()
}
