//! The weights by which a load is spread over nodes. Each function gives one for every node of the model.

use crate::bodies::Body;
use crate::math::Vec3;
use crate::mesh::Face;
use crate::model::Mass;
use std::collections::BTreeSet;

/// What a load is spread by, within one body.
#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    Area,
    Length,
    Mass,
}

impl Bearing {
    pub const ALL: [Self; 3] = [Self::Area, Self::Length, Self::Mass];
}

/// In m²: ∫ N dA over the `faces` at rest.
pub fn areas(faces: &[Face], rest: &[Vec3]) -> Vec<f64> {
    let mut areas = vec![0.0; rest.len()];
    for face in faces {
        face.add_nodal_areas(rest, &mut areas);
    }
    areas
}

fn selected_edges(face: Face, selected: &[bool]) -> impl Iterator<Item = [u32; 3]> {
    face.quadratic_edges().filter(|edge| edge.iter().all(|&node| selected[node as usize]))
}

/// The same for a flat face, by the ends of each edge in ascending order.
fn selected_sides(face: Face, selected: &[bool]) -> impl Iterator<Item = [u32; 2]> {
    let [a, b, c] = face.corners;
    let sides = [[a, b], [b, c], [c, a]].map(|[a, b]| [a.min(b), a.max(b)]).into_iter();
    sides
        .filter(move |side| face.mid_edge_nodes.is_none() && side.iter().all(|&node| selected[node as usize]))
}

/// The faces of `body` that have a selected edge, if all that is selected of it is such edges. Only those of a shell and
/// of a quadratic solid count.
pub fn faces_along_line(body: &(dyn Body + 'static), selected: &[bool]) -> Option<Vec<Face>> {
    let nodes_on_line = |face: Face| {
        let sides = selected_sides(face, selected).filter(|_| body.has_slopes());
        selected_edges(face, selected).flatten().chain(sides.flatten())
    };
    let mut faces = body.load_surface();
    faces.retain(|&face| nodes_on_line(face).next().is_some());
    let nodes = body.nodes();
    let mut is_on_line = vec![false; nodes.len()];
    for node in faces.iter().flat_map(|&face| nodes_on_line(face)) {
        is_on_line[node as usize - nodes.start] = true;
    }
    (is_on_line == selected[nodes]).then_some(faces)
}

/// In m: ∫ N ds over the selected edges of the `faces`, by Simpson's rule. Each edge counts for both its faces.
pub fn lengths(faces: &[Face], selected: &[bool], rest: &[Vec3]) -> Vec<f64> {
    let mut lengths = vec![0.0; rest.len()];
    for edge in faces.iter().flat_map(|&face| selected_edges(face, selected)) {
        let [start, middle, end] = edge.map(|node| rest[node as usize]);
        let (first, second) = (middle - start, end - middle);
        // Simpson's weights 1/6, 4/6 and 1/6, times dx/ds at each node.
        let tangents = [3.0 * first - second, 4.0 * (first + second), 3.0 * second - first];
        for (node, tangent) in edge.into_iter().zip(tangents) {
            lengths[node as usize] += tangent.norm() / 6.0;
        }
    }
    // A shell's edge may have one face or two, so each is taken once, and counted twice.
    let sides: BTreeSet<[u32; 2]> = faces.iter().flat_map(|&face| selected_sides(face, selected)).collect();
    for [a, b] in sides.into_iter().map(|side| side.map(|node| node as usize)) {
        let length = (rest[a] - rest[b]).norm();
        lengths[a] += length;
        lengths[b] += length;
    }
    lengths
}

fn where_selected(per_dof: &[f64], selected: &[bool]) -> Vec<f64> {
    per_dof
        .iter()
        .step_by(3)
        .zip(selected)
        .map(|(mass, &is_selected)| mass * f64::from(is_selected))
        .collect()
}

/// In kg, at the selected nodes. These are positive, whereas the row sums of a consistent M are negative at corners.
pub fn lumped_masses(mass: &Mass, selected: &[bool]) -> Vec<f64> {
    where_selected(mass.lumped(), selected)
}

/// In kg: what an acceleration is multiplied by. On whole bodies that is the row sums of M, under which they move
/// rigidly. The row sums of only some nodes may have any total, so a part of a body takes its lumped masses.
pub fn accelerated_masses(mass: &Mass, selected: &[bool]) -> Vec<f64> {
    let is_whole =
        mass.entries().all(|([row, column], _)| selected[row as usize] == selected[column as usize]);
    where_selected(if is_whole { mass.row_sums() } else { mass.lumped() }, selected)
}
