//! The nodes that splitting adds after the file's own, and the sets of nodes that they join.

use crate::math::Vec3;
use crate::mesh::Group;

#[derive(Default)]
pub struct AddedNodes {
    /// Each node, after the file's nodes around it, which are in order.
    surrounded: Vec<(Vec<u32>, u32)>,
}

impl AddedNodes {
    pub fn len(&self) -> usize {
        self.surrounded.len()
    }

    pub fn add(&mut self, points: &mut Vec<Vec3>, position: Vec3, mut around: Vec<u32>) -> u32 {
        let node = points.len() as u32;
        points.push(position);
        around.sort_unstable();
        around.dedup();
        self.surrounded.push((around, node));
        node
    }

    /// A set that holds all the nodes around an added one gains that too.
    pub fn join<'a>(mut self, sets: impl Iterator<Item = &'a mut Group>) {
        self.surrounded.sort_unstable_by_key(|(around, node)| (around[0], *node));
        for set in sets.filter(|_| !self.surrounded.is_empty()) {
            let mut held = set.nodes.clone();
            held.sort_unstable();
            held.dedup();
            for &lowest in &held {
                let first = self.surrounded.partition_point(|(around, _)| around[0] < lowest);
                let near = self.surrounded[first..].iter().take_while(|(around, _)| around[0] == lowest);
                let within =
                    near.filter(|(around, _)| around.iter().all(|node| held.binary_search(node).is_ok()));
                set.nodes.extend(within.map(|(_, node)| node));
            }
        }
    }
}
