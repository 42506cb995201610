//! The nodes of the elements on a mesh. The mesh itself has only corners, and the places of its file's mid-edge nodes.

use super::ElementKind;
use crate::math::Vec3;
use crate::mesh::{TetEdges, TetMesh};

/// Each corner is followed by the nodes on its edges to later corners. So the nodes stay in banded order, and the
/// elements sorted by their lowest node, which the parallel schedule needs.
pub struct FunctionSpace {
    pub positions: Vec<Vec3>,
    /// The two corners of the mesh between which each node lies, the lower first. A corner has its own number twice.
    pub ends: Vec<[u32; 2]>,
    /// The nodes of each element in turn.
    pub connectivity: Vec<u32>,
}

impl FunctionSpace {
    pub fn new(mesh: &TetMesh, kind: ElementKind) -> Self {
        let edges = match kind {
            ElementKind::Linear => TetEdges::default(),
            ElementKind::Quadratic => TetEdges::new(mesh.points.len(), &mesh.tets),
        };
        let (mut ends, mut corner_nodes, mut edge_nodes) = (Vec::new(), Vec::new(), Vec::new());
        let mut later_edges = edges.ends.iter().peekable();
        for corner in 0..mesh.points.len() as u32 {
            corner_nodes.push(ends.len() as u32);
            ends.push([corner; 2]);
            while let Some(&edge) = later_edges.next_if(|edge| edge[0] == corner) {
                edge_nodes.push(ends.len() as u32);
                ends.push(edge);
            }
        }
        let mut connectivity = Vec::with_capacity(mesh.tets.len() * kind.nodes());
        for (element, tet) in mesh.tets.iter().enumerate() {
            connectivity.extend(tet.map(|corner| corner_nodes[corner as usize]));
            if let Some(own) = edges.of_tets.get(element) {
                connectivity.extend(own.map(|edge| edge_nodes[edge as usize]));
            }
        }
        Self { positions: ends.iter().map(|&ends| mesh.point_between(ends)).collect(), ends, connectivity }
    }

    /// The number that users know each node by, and how many such numbers there are. A node of the source keeps its
    /// own. The others follow, in the order of the source's numbers of their ends.
    pub fn source_nodes(&self, mesh: &TetMesh) -> (Vec<u32>, usize) {
        let mut numbers = vec![0; self.ends.len()];
        let mut gained = Vec::new();
        for (node, &ends) in self.ends.iter().enumerate() {
            let [a, b] = ends.map(|corner| mesh.source_nodes[corner as usize]);
            match mesh.mid_edge_nodes.get(&ends).and_then(|node| node.source) {
                _ if a == b => numbers[node] = a,
                Some(own) => numbers[node] = own,
                None => gained.push([a.min(b), a.max(b), node as u32]),
            }
        }
        gained.sort_unstable();
        for (number, &[.., node]) in (mesh.source_count as u32..).zip(&gained) {
            numbers[node as usize] = number;
        }
        (numbers, mesh.source_count + gained.len())
    }
}
