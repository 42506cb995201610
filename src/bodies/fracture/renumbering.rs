//! From the nodes and faces of the uncracked model to those of the cracked one.

use crate::mesh::Face;
use std::collections::HashMap;
use std::ops::Range;

pub struct Renumbering {
    /// For each node: the uncracked one that it comes from, and its rank in the order in which nodes were made.
    pub origins: Vec<u32>,
    pub births: Vec<u32>,
    pub tets: Vec<[u32; 4]>,
    /// For each tetrahedron, if it is quadratic.
    pub mid_edge_nodes: Vec<Option<[u32; 6]>>,
    pub triangles: Vec<[u32; 3]>,
    /// A cell on each uncracked face that has a split corner. The triangles are counted after the tetrahedra.
    owners: HashMap<[u32; 3], usize>,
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
        mid_edge_nodes: Vec<Option<[u32; 6]>>,
        triangles: Vec<[u32; 3]>,
    ) -> Self {
        let is_split = |&node: &u32| {
            let origin = origins.get(node as usize);
            origin == origins.get(node as usize + 1) || origin == origins.get((node as usize).wrapping_sub(1))
        };
        let mut owners = HashMap::new();
        let cells = tets.iter().copied().chain(triangles.iter().map(|&[a, b, c]| [a, b, c, c]));
        for (cell, corners) in cells.enumerate().filter(|(_, corners)| corners.iter().any(is_split)) {
            let [a, b, c, d] = corners.map(|node| origins[node as usize]);
            owners.extend([[a, b, c], [a, b, d], [a, c, d], [b, c, d]].map(|face| (sorted(face), cell)));
        }
        Self { origins, births, tets, mid_edge_nodes, triangles, owners }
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

    /// The corners of a tetrahedron, then any mid-edge nodes.
    pub fn tet_nodes(&self, tet: usize) -> impl Iterator<Item = u32> {
        self.tets[tet].into_iter().chain(self.mid_edge_nodes[tet].into_iter().flatten())
    }

    /// An uncracked boundary face stays with its element.
    pub fn face(&self, face: Face) -> Face {
        let of_owner: Vec<u32> = match self.owners.get(&sorted(face.corners)) {
            Some(&cell) if cell < self.tets.len() => self.tet_nodes(cell).collect(),
            Some(&cell) => self.triangles[cell - self.tets.len()].to_vec(),
            None => Vec::new(),
        };
        let copy = |node: u32| {
            let own = of_owner.iter().find(|&&own| self.origins[own as usize] == node);
            own.copied().unwrap_or_else(|| self.first_copy(node as usize) as u32)
        };
        Face {
            corners: face.corners.map(copy),
            mid_edge_nodes: face.mid_edge_nodes.map(|nodes| nodes.map(copy)),
        }
    }
}
