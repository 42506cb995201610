//! Joining nodes of a mesh file.

use super::{Cells, Simplex, Source, TET_EDGES};
use disjoint::DisjointSet;
use std::collections::HashMap;

/// Two nodes on one edge are one if they are closer than this fraction of its length.
const OF_EDGE: f64 = 0.01;

/// For each member of `sets`, the lowest one that it is joined to.
pub fn first_of_each_set(sets: &DisjointSet) -> Vec<u32> {
    let mut firsts = vec![None; sets.len()];
    (0..sets.len()).map(|member| *firsts[sets.root_of(member)].get_or_insert(member as u32)).collect()
}

impl Cells {
    /// Joins the nodes of its cells that stand in one place. Returns the one that stands for each node.
    pub fn weld(&mut self) -> Vec<u32> {
        let mut used = self.clone();
        let numbers = used.drop_unused();
        let sources: Vec<u32> =
            (0..).zip(&numbers).filter_map(|(source, number)| number.map(|_| source)).collect();
        let joined = used.joined();
        let heirs: Vec<u32> = (0..)
            .zip(numbers)
            .map(|(own, number)| number.map_or(own, |node| sources[joined[node as usize] as usize]))
            .collect();
        self.nodes_mut().for_each(|node| *node = heirs[*node as usize]);
        heirs
    }

    /// Drops the lines that repeat an earlier one, and returns how many.
    pub fn drop_repeated_lines(&mut self) -> usize {
        let firsts = super::tidy::firsts(&self.lines);
        let kept = (0..firsts.len()).filter(|&line| firsts[line] as usize == line);
        self.lines = kept.map(|line| self.lines[line]).collect();
        firsts.len() - self.lines.len()
    }
}

impl Source {
    /// Puts its entry of `firsts` in the place of each corner, in elements and in groups. The nodes of edges that
    /// then have the same ends are joined too. Returns each node that is now unused, with the one that stands for it.
    pub fn weld(&mut self, firsts: &[u32]) -> HashMap<u32, u32> {
        let firsts = self.with_mid_edge_nodes(firsts);
        let first = |node: u32| firsts[node as usize];
        self.mesh.tets.as_flattened_mut().iter_mut().for_each(|node| *node = first(*node));
        self.edge_nodes.renumber(&firsts);
        for group in self.groups.values_mut() {
            group.nodes.iter_mut().for_each(|node| *node = first(*node));
            group.cells.iter_mut().for_each(|cell| *cell = cell.renumbered(&firsts));
        }
        (0..).zip(firsts).filter(|(node, first)| node != first).collect()
    }

    fn with_mid_edge_nodes(&self, firsts: &[u32]) -> Vec<u32> {
        let mut places = DisjointSet::with_len(firsts.len());
        for (node, &first) in firsts.iter().enumerate() {
            places.join(node, first as usize);
        }
        let (mesh, mut on_edges) = (&self.mesh, HashMap::new());
        self.edge_nodes.visit_middles(mesh, self.edge_nodes.foreign_order(mesh), &mut |tet, edge, node| {
            let Some(own) = node.source else { return };
            let ends = TET_EDGES[edge].map(|end| firsts[mesh.tets[tet][end] as usize]);
            let earlier = *on_edges.entry(Simplex::new(ends)).or_insert(own) as usize;
            let length = (mesh.points[ends[0] as usize] - mesh.points[ends[1] as usize]).norm();
            if (mesh.points[earlier] - node.position).norm() <= OF_EDGE * length {
                places.join(earlier, own as usize);
            }
        });
        first_of_each_set(&places)
    }
}
