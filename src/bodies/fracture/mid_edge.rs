//! The mid-edge nodes of quadratic elements follow the corners, on which cracks grow.
//!
//! Two elements have a mid-edge node in common exactly if they have both ends of its edge in common. So a face that
//! has not been parted keeps all six nodes, and no parted face is held between its corners.

use super::Cracks;
use crate::math::SortWith;
use crate::mesh::TET_EDGES;

impl Cracks {
    /// Copies each mid-edge node whose elements no longer have the same two ends. `earlier` has the number that each
    /// node had before the step, and gains the copies. The nodes from `count` on are the corners that the step has made.
    pub(super) fn split_mid_edge_nodes(&mut self, count: usize, earlier: &mut Vec<u32>) {
        let mut is_split = vec![false; count];
        for &node in &earlier[count..] {
            is_split[node as usize] = true;
        }
        let mut edges = Vec::new();
        for (element, (corners, nodes)) in self.tets.iter().zip(&self.mid_edge_nodes).enumerate() {
            for (index, (&node, [a, b])) in nodes.iter().flatten().zip(TET_EDGES).enumerate() {
                let ends = [corners[a].min(corners[b]), corners[a].max(corners[b])];
                if ends.iter().any(|&end| is_split[earlier[end as usize] as usize]) {
                    edges.push(ElementEdge { node, ends, element, index });
                }
            }
        }
        edges.sort_with_key(|edge| (edge.node, edge.ends));
        for around in edges.chunk_by(|a, b| a.node == b.node) {
            let node = around[0].node as usize;
            // As at a corner, the largest group keeps the node.
            let mut groups: Vec<&[ElementEdge]> = around.chunk_by(|a, b| a.ends == b.ends).collect();
            groups.sort_with_key(|group| std::cmp::Reverse(group.len()));
            for &group in &groups[1..] {
                let copy = self.origins.len() as u32;
                self.origins.push(self.origins[node]);
                earlier.push(earlier[node]);
                for edge in group {
                    self.mid_edge_nodes[edge.element].as_mut().expect("it is quadratic")[edge.index] = copy;
                }
            }
        }
    }
}

/// One of the six edges of a quadratic element.
#[derive(Clone, Copy)]
struct ElementEdge {
    node: u32,
    /// The lower first.
    ends: [u32; 2],
    element: usize,
    /// Its place in [`TET_EDGES`].
    index: usize,
}
