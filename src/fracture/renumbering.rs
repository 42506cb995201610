//! From the nodes and faces of the uncracked model to those of the cracked one.

use std::collections::HashMap;
use std::ops::Range;

pub struct Renumbering {
    /// For each node: the uncracked one that it comes from, and its rank in the order in which nodes were made.
    pub origins: Vec<u32>,
    pub births: Vec<u32>,
    pub tets: Vec<[u32; 4]>,
    /// An element on each uncracked face that has a split node.
    owners: HashMap<[u32; 3], usize>,
}

fn sorted(mut face: [u32; 3]) -> [u32; 3] {
    face.sort_unstable();
    face
}

impl Renumbering {
    pub(super) fn new(origins: Vec<u32>, births: Vec<u32>, tets: Vec<[u32; 4]>) -> Self {
        let is_split = |&node: &u32| {
            let origin = origins.get(node as usize);
            origin == origins.get(node as usize + 1) || origin == origins.get((node as usize).wrapping_sub(1))
        };
        let mut owners = HashMap::new();
        for (element, tet) in tets.iter().enumerate().filter(|(_, tet)| tet.iter().any(is_split)) {
            let [a, b, c, d] = tet.map(|node| origins[node as usize]);
            owners.extend([[a, b, c], [a, b, d], [a, c, d], [b, c, d]].map(|face| (sorted(face), element)));
        }
        Self { origins, births, tets, owners }
    }

    /// The first of the copies of an uncracked node. Each split left it the most elements.
    pub fn heir(&self, node: usize) -> usize {
        self.origins.partition_point(|&origin| (origin as usize) < node)
    }

    /// All the copies of a run of uncracked nodes.
    pub fn copies(&self, nodes: Range<usize>) -> Range<usize> {
        self.heir(nodes.start)..self.heir(nodes.end)
    }

    /// An uncracked boundary face stays with its element.
    pub fn face(&self, face: [u32; 3]) -> [u32; 3] {
        let corners = self.owners.get(&sorted(face)).map_or(&[][..], |&element| &self.tets[element]);
        face.map(|node| {
            let corner = corners.iter().find(|&&corner| self.origins[corner as usize] == node);
            corner.copied().unwrap_or_else(|| self.heir(node as usize) as u32)
        })
    }
}
