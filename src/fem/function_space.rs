//! The nodes of the elements on a mesh. The mesh itself has only corners, and the places of its file's mid-edge nodes.

use super::ElementKind;
use crate::math::Vec3;
use crate::mesh::TetMesh;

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
        let edges_of = |tet: [u32; 4]| {
            kind.mid_edge_nodes().iter().map(move |&[a, b]| [tet[a].min(tet[b]), tet[a].max(tet[b])])
        };
        let mut ends: Vec<[u32; 2]> = (0..mesh.points.len() as u32).map(|corner| [corner; 2]).collect();
        ends.extend(mesh.tets.iter().copied().flat_map(edges_of));
        ends.sort_unstable();
        ends.dedup();
        let corner_nodes: Vec<usize> =
            (0..ends.len()).filter(|&node| ends[node][0] == ends[node][1]).collect();
        let mut connectivity = Vec::with_capacity(mesh.tets.len() * kind.nodes());
        for &tet in &mesh.tets {
            connectivity.extend(tet.map(|corner| corner_nodes[corner as usize] as u32));
            for edge in edges_of(tet) {
                let first = corner_nodes[edge[0] as usize];
                let offset = ends[first..].iter().position(|&other| other == edge);
                connectivity.push((first + offset.expect("every edge has a node")) as u32);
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
