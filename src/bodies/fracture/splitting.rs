//! Rebuilding the bodies, one after another, on the nodes that cracks and tears have made.

use super::Renumbering;
use crate::bodies::BodyData;
use crate::math::Vec3;
use crate::model::Nodes;
use std::ops::Range;

pub struct Splitting<'a> {
    /// The uncracked nodes.
    whole: &'a Nodes,
    pub renumbering: &'a Renumbering,
    /// The cells that no body has taken yet.
    tets: Range<usize>,
    triangles: &'a [[u32; 3]],
    /// The nodes of the bodies that have been rebuilt so far.
    pub nodes: Nodes,
}

impl<'a> Splitting<'a> {
    pub fn new(whole: &'a Nodes, renumbering: &'a Renumbering) -> Self {
        Self {
            whole,
            renumbering,
            tets: 0..renumbering.tets.len(),
            triangles: &renumbering.triangles,
            nodes: Nodes::default(),
        }
    }

    /// The uncracked node that each new node comes from.
    pub fn origins(&self) -> &'a [u32] {
        &self.renumbering.origins
    }

    /// The new nodes of each of the next `count` tetrahedra in turn, counted from the model's node `first`.
    pub fn take_tets(&mut self, count: usize, first: usize) -> Vec<u32> {
        let nodes = self.tets.by_ref().take(count).flat_map(|tet| self.renumbering.tet_nodes(tet));
        nodes.map(|node| node - first as u32).collect()
    }

    /// The next `count` triangles, on the new nodes.
    pub fn take_triangles(&mut self, count: usize) -> &'a [[u32; 3]] {
        self.triangles.split_off(..count).expect("tears keep every triangle")
    }

    /// The data of an uncracked `body` with its new node numbers, and the rest positions of those nodes. The mass is
    /// still the uncracked one.
    pub fn renumber(&self, body: &BodyData) -> (BodyData, Vec<Vec3>) {
        let nodes = self.renumbering.copies(body.nodes.clone());
        let points =
            self.origins()[nodes.clone()].iter().map(|&origin| self.whole.rest[origin as usize]).collect();
        // Copies are numbered after the source's nodes, in the order of their making, so frames only ever gain points.
        let source = |&birth: &u32| match (birth as usize).checked_sub(self.whole.rest.len()) {
            Some(copy) => (body.source_count + copy) as u32,
            None => body.source_nodes[birth as usize - body.nodes.start],
        };
        let source_nodes = self.renumbering.births[nodes.clone()].iter().map(source).collect();
        (BodyData { nodes, source_nodes, ..body.clone() }, points)
    }

    /// Gives the latest nodes the kinds of those that they come from, unless their body has given them others.
    pub fn inherit_kinds(&mut self) {
        let origins = &self.origins()[self.nodes.kinds.len()..self.nodes.rest.len()];
        self.nodes.kinds.extend(origins.iter().map(|&origin| self.whole.kinds[origin as usize]));
    }

    /// Appends the nodes of a `body`, each as the one that it comes from, and returns its data with their new numbers.
    pub fn keep_whole(&mut self, body: &BodyData) -> BodyData {
        let (data, points) = self.renumber(body);
        self.nodes.rest.extend(points);
        let origins = &self.origins()[data.nodes.clone()];
        self.nodes.clearances.extend(origins.iter().map(|&origin| self.whole.clearances[origin as usize]));
        data
    }
}
