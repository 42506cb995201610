//! The nodes of a solid that lie between its source's corners, and which of them a group or a list of nodes holds.

use super::listed_faces::in_order;
use super::{Group, Simplex, Source, TetMesh, outward_faces};
use indexmap::IndexMap;

/// Mid-edge nodes, and the corners that refinement adds. All numbers are those that users know the nodes by.
pub struct InnerNodes {
    /// The number of nodes in the source. Those past it were gained.
    pub source_count: usize,
    /// Each node after its carrier: the source's edge, face or tetrahedron within which it lies. They are in order.
    nodes: Vec<(Simplex, u32)>,
    /// The source's boundary faces.
    surface: Vec<[u32; 3]>,
    /// The source's groups, with their tetrahedra among their `cells`.
    groups: IndexMap<String, Group>,
}

fn has(sorted: &[u32], node: u32) -> bool {
    sorted.binary_search(&node).is_ok()
}

impl InnerNodes {
    /// Each node of the solid lies between two `ends` in `mesh`, and has one of `numbers`. It is `None` if all are
    /// corners of the source.
    pub fn new(source: &Source, mesh: &TetMesh, ends: &[[u32; 2]], numbers: &[u32]) -> Option<Self> {
        let carriers = ends.iter().map(|ends| Simplex::spanning(ends.map(|end| mesh.carriers[end as usize])));
        let mut nodes: Vec<(Simplex, u32)> =
            carriers.zip(numbers.iter().copied()).filter(|(carrier, _)| carrier.dimension() > 0).collect();
        if nodes.is_empty() {
            return None;
        }
        nodes.sort_unstable();
        let mut is_used = vec![false; source.mesh.points.len()];
        for &number in numbers.iter().filter(|&&number| (number as usize) < source.mesh.points.len()) {
            is_used[number as usize] = true;
        }
        let with_tets = |group: &Group| {
            let cells = source.cells_of(group);
            let nodes = source.nodes_of(group).into_iter().filter(|&node| is_used[node as usize]).collect();
            Group { nodes, cells, tets: Vec::new(), is_node_set: group.is_node_set }
        };
        Some(Self {
            source_count: source.mesh.points.len(),
            nodes,
            surface: outward_faces(&source.mesh.points, &source.mesh.tets),
            groups: source.groups.iter().map(|(name, group)| (name.clone(), with_tets(group))).collect(),
        })
    }

    /// The nodes whose carrier is `simplex`.
    fn inside(&self, simplex: Simplex) -> impl Iterator<Item = u32> {
        let first = self.nodes.partition_point(|&(carrier, _)| carrier < simplex);
        self.nodes[first..].iter().take_while(move |&&(carrier, _)| carrier == simplex).map(|&(_, node)| node)
    }

    /// The nodes inside `cell`, and inside its faces and edges.
    fn within(&self, cell: Simplex) -> impl Iterator<Item = u32> {
        cell.parts().flat_map(|part| self.inside(part))
    }

    fn is_own(&self, node: u32) -> bool {
        (node as usize) < self.source_count
    }

    /// The `listed` nodes, with those on the edges and faces of the surface whose corners are all listed. Both lists
    /// are in order.
    pub fn with_list(&self, listed: &[u32]) -> Vec<u32> {
        let listed_part =
            |face: &[u32; 3]| Simplex::new(face.iter().copied().filter(|&node| has(listed, node)));
        let between = self.surface.iter().flat_map(|face| self.within(listed_part(face)));
        in_order(between.chain(listed.iter().copied()))
    }

    /// As [`Self::with_list`], for a list in the mesh file. One that names mid-edge nodes has named all that it means.
    fn with_file_list(&self, listed: &[u32]) -> Vec<u32> {
        if !self.nodes.iter().any(|&(_, node)| has(listed, node)) {
            return self.with_list(listed);
        }
        let is_held = |carrier: Simplex| {
            carrier.corners().all(|corner| has(listed, corner))
                && self.within(carrier).all(|node| !self.is_own(node) || has(listed, node))
        };
        let held = self.nodes.chunk_by(|a, b| a.0 == b.0).filter(|run| is_held(run[0].0));
        in_order(held.flatten().map(|&(_, node)| node).chain(listed.iter().copied()))
    }

    /// The nodes of the edges, faces and tetrahedra that a group lists, and the nodes that it lists beside those.
    fn sort_out(&self, group: &Group) -> (Vec<u32>, Vec<u32>) {
        let of_cells = in_order(group.cells.iter().flat_map(|&cell| cell.corners().chain(self.within(cell))));
        let loose = group.nodes.iter().copied().filter(|&node| !has(&of_cells, node)).collect();
        (of_cells, loose)
    }

    /// All the nodes of the source's group of this `name`, in order.
    pub fn with_group(&self, name: &str) -> Vec<u32> {
        let group = &self.groups[name];
        let (mut nodes, loose) = self.sort_out(group);
        if !loose.is_empty() {
            nodes.extend(self.with_file_list(if group.is_node_set { &group.nodes } else { &loose }));
        }
        in_order(nodes)
    }

    /// Each node with its carrier.
    pub fn carriers(&self) -> impl Iterator<Item = (u32, Simplex)> {
        self.nodes.iter().map(|&(carrier, node)| (node, carrier))
    }
}
