//! The nodes of the elements on a mesh. The mesh itself, on which cracks work, knows only corners.

use crate::math::Vec3;
use std::collections::HashMap;

pub struct FunctionSpace<'a> {
    mid_edge_nodes: &'a [[usize; 2]],
    /// The mesh's points, then the mid-edge nodes.
    pub positions: Vec<Vec3>,
    on_edge: HashMap<[u32; 2], u32>,
}

impl<'a> FunctionSpace<'a> {
    pub fn new(points: &[Vec3], mid_edge_nodes: &'a [[usize; 2]]) -> Self {
        Self { mid_edge_nodes, positions: points.to_vec(), on_edge: HashMap::new() }
    }

    /// The nodes of each of `tets` in turn. Elements that meet at an edge get the same node on it.
    pub fn number(&mut self, tets: &[[u32; 4]]) -> Vec<u32> {
        let mut nodes = Vec::with_capacity(tets.len() * (4 + self.mid_edge_nodes.len()));
        for tet in tets {
            nodes.extend(tet);
            for &[a, b] in self.mid_edge_nodes {
                nodes.push(self.node_between(tet[a], tet[b]));
            }
        }
        nodes
    }

    fn node_between(&mut self, a: u32, b: u32) -> u32 {
        *self.on_edge.entry([a.min(b), a.max(b)]).or_insert_with(|| {
            self.positions.push(0.5 * (self.positions[a as usize] + self.positions[b as usize]));
            self.positions.len() as u32 - 1
        })
    }
}
