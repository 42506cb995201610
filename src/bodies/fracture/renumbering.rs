//! From the nodes and faces of the uncracked model to those of the cracked one.

use crate::mesh::Face;
use std::collections::HashMap;
use std::ops::Range;

pub struct Renumbering {
    /// For each node: the uncracked one that it comes from, and its rank in the order in which nodes were made.
    pub origins: Vec<u32>,
    pub births: Vec<u32>,
    pub tets: Vec<[u32; 4]>,
    pub triangles: Vec<[u32; 3]>,
    /// The corners of an element on each uncracked face that has a split node.
    owners: HashMap<[u32; 3], [u32; 4]>,
}

fn sorted(mut face: [u32; 3]) -> [u32; 3] {
    face.sort_unstable();
    face
}

impl Renumbering {
    pub(super) fn new(
        origins: Vec<u32>,
        births: Vec<u32>,
        tets: Vec<[u32; 4]>,
        triangles: Vec<[u32; 3]>,
    ) -> Self {
        let is_split = |&node: &u32| {
            let origin = origins.get(node as usize);
            origin == origins.get(node as usize + 1) || origin == origins.get((node as usize).wrapping_sub(1))
        };
        let mut owners = HashMap::new();
        let elements = tets.iter().copied().chain(triangles.iter().map(|&[a, b, c]| [a, b, c, c]));
        for element in elements.filter(|corners| corners.iter().any(is_split)) {
            let [a, b, c, d] = element.map(|node| origins[node as usize]);
            owners.extend([[a, b, c], [a, b, d], [a, c, d], [b, c, d]].map(|face| (sorted(face), element)));
        }
        Self { origins, births, tets, triangles, owners }
    }

    /// The first of the copies of an uncracked node. Each split left it the most elements.
    pub fn first_copy(&self, node: usize) -> usize {
        self.origins.partition_point(|&origin| (origin as usize) < node)
    }

    /// All the copies of a run of uncracked nodes.
    pub fn copies(&self, nodes: Range<usize>) -> Range<usize> {
        self.first_copy(nodes.start)..self.first_copy(nodes.end)
    }

    pub fn is_split(&self, node: usize) -> bool {
        self.copies(node..node + 1).len() > 1
    }

    /// An uncracked boundary face stays with its element.
    pub fn face(&self, face: Face) -> Face {
        let corners = self.owners.get(&sorted(face.corners)).map_or(&[][..], |corners| corners);
        let copy = |node: u32| {
            let corner = corners.iter().find(|&&corner| self.origins[corner as usize] == node);
            corner.copied().unwrap_or_else(|| self.first_copy(node as usize) as u32)
        };
        Face {
            corners: face.corners.map(copy),
            mid_edge_nodes: face.mid_edge_nodes.map(|nodes| nodes.map(copy)),
        }
    }
}
