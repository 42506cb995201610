//! The contact pressure at nodes: the normal force over the area that the node stands for, as that is now.
//!
//! An even pressure loads only the mid-edge nodes of a six-node face, each with a third of it. So a corner takes half
//! the force of each such node beside it, which gives the load of its linear shape function, L_i = N_i + ½ Σ N_ij.
//! In turn, any force of the corner's own is spread over those nodes. Either set of nodes then bears the whole force.

use crate::bodies::CollisionSurface;
use crate::math::Vec3;
use crate::solver::Exchange;
use std::collections::BTreeMap;

/// Sets the `pressures` at the nodes of `surface`, in Pa. Those that are on no face are left as they are.
pub fn contact_pressures(
    surface: &CollisionSurface,
    positions: &[Vec3],
    forces: &Exchange,
    pressures: &mut [f64],
) {
    if surface.is_solid {
        on_solid(surface, positions, forces, pressures);
    } else {
        on_sheet(surface, positions, forces, pressures);
    }
}

/// The area of a closed loop of nodes, along its normal.
fn area_vector(outline: &[u32], positions: &[Vec3]) -> Vec3 {
    let arm = |node: u32| positions[node as usize] - positions[outline[0] as usize];
    outline.windows(2).map(|side| 0.5 * arm(side[0]).cross(&arm(side[1]))).sum()
}

fn on_solid(surface: &CollisionSurface, positions: &[Vec3], forces: &Exchange, pressures: &mut [f64]) {
    let (own, place) = (
        |node: u32| forces.normal_at(node as usize).resultant,
        |node: u32| node as usize - surface.nodes.start,
    );
    let edges = surface.faces.iter().flat_map(|face| face.quadratic_edges());
    let ends: BTreeMap<u32, [u32; 2]> = edges.map(|[a, middle, b]| (middle, [a, b])).collect();
    let mut loads: Vec<Vec3> = surface.nodes.clone().map(|node| own(node as u32)).collect();
    for (&middle, &[a, b]) in &ends {
        loads[place(a)] += 0.5 * own(middle);
        loads[place(b)] += 0.5 * own(middle);
    }
    let areas = facing_areas(surface, positions, &loads);
    let over_area = |force: Vec3, node: u32| {
        if areas[place(node)] > 0.0 { force.norm() / areas[place(node)] } else { 0.0 }
    };
    for corner in surface.faces.iter().flat_map(|face| face.corners) {
        pressures[corner as usize] = over_area(loads[place(corner)], corner);
    }
    for (middle, [a, b]) in ends {
        // An edge that leads away from the loaded patch bears nothing.
        if pressures[a as usize] > 0.0 && pressures[b as usize] > 0.0 {
            let [own, of_a, of_b] = [middle, a, b].map(|node| over_area(own(node), node));
            pressures[middle as usize] = own + 0.5 * (of_a + of_b);
        }
    }
}

/// For each node of `surface`, a third of its faces as they are seen along its entry in `directions`. So the sides of a
/// block bear none of what its bottom does.
fn facing_areas(surface: &CollisionSurface, positions: &[Vec3], directions: &[Vec3]) -> Vec<f64> {
    let mut areas = vec![0.0; directions.len()];
    for face in surface.faces {
        let outline = match face.six_nodes() {
            Some([a, b, c, ab, bc, ca]) => &[a, ab, b, bc, c, ca][..],
            None => &face.corners,
        };
        let area = area_vector(outline, positions);
        for place in outline.iter().map(|&node| node as usize - surface.nodes.start) {
            areas[place] +=
                (-area.dot(&directions[place].try_normalize(0.0).unwrap_or_default())).max(0.0) / 3.0;
        }
    }
    areas
}

/// A sheet that is pinched shows the side that is pressed harder.
fn on_sheet(surface: &CollisionSurface, positions: &[Vec3], forces: &Exchange, pressures: &mut [f64]) {
    let mut areas = vec![0.0; surface.nodes.len()];
    for triangle in surface.triangles {
        let third = area_vector(triangle, positions).norm() / 3.0;
        for &node in triangle {
            areas[node as usize - surface.nodes.start] += third;
        }
    }
    for (node, area) in surface.nodes.clone().zip(areas).filter(|&(_, area)| area > 0.0) {
        let load = forces.normal_at(node);
        pressures[node] = 0.5 * (load.total + load.resultant.norm()) / area;
    }
}
