//! The order in which nodes leave the crate. A model numbers them for speed, and users know them as their files do.

use crate::scene::Scene;

/// The model's node at each place: the points body by body, each in the order of its source, and then the other blocks.
/// The copies that cracks have made come last, in the order of their making, so no node ever changes its place.
pub fn file_order(scene: &Scene) -> Vec<u32> {
    let mut order = Vec::new();
    let mut copies = Vec::new();
    for body in &scene.bodies {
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
    let nodes = &scene.model.nodes;
    order.extend((0..nodes.rest.len() as u32).filter(|&node| !nodes.is_point(node as usize)));
    copies.sort_unstable();
    order.extend(copies.into_iter().map(|(_, node)| node));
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
