//! The order in which nodes leave the crate. A model numbers them for speed, and users know them as their files do.

use crate::bodies::Bodies;
use crate::model::Nodes;

/// The model's node at each place of a checkpoint: the points body by body, each in the order of its source, and then the other blocks.
/// The copies that cracks have made come last, in the order of their making, so no node ever changes its place.
pub fn stored_order(bodies: &Bodies, nodes: &Nodes) -> Vec<u32> {
    let mut order = Vec::new();
    let mut copies = Vec::new();
    for body in bodies {
        let mut numbered: Vec<(u32, u32)> =
            body.numbered_nodes().map(|(node, source)| (source, node as u32)).collect();
        numbered.sort_unstable();
        for (source, node) in numbered {
            match source.checked_sub(body.data().source_count as u32) {
                Some(birth) => copies.push((birth, node)),
                None => order.push(node),
            }
        }
    }
    order.extend((0..nodes.rest.len() as u32).filter(|&node| !nodes.is_point(node as usize)));
    copies.sort_unstable();
    order.extend(copies.into_iter().map(|(_, node)| node));
    order
}

/// The same for a caller, who gets all the points first. Before any crack, the two orders are one.
pub(super) fn file_order(bodies: &Bodies, nodes: &Nodes) -> Vec<u32> {
    let mut order = stored_order(bodies, nodes);
    order.sort_by_key(|&node| !nodes.is_point(node as usize));
    order
}

/// The inverse of a permutation.
pub fn inverse(order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    for (place, &node) in (0..).zip(order) {
        places[node as usize] = place;
    }
    places
}
