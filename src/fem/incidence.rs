//! The elements around each node.

use super::Elements;
use crate::linalg::Incidence;

impl Elements {
    /// The nodes of one element, of which the first four are its corners.
    pub fn nodes_of(&self, element: usize) -> &[u32] {
        let count = self.kind().nodes();
        &self.batches.nodes[element * count..][..count]
    }

    /// Each element that has `node`, in order, with the node's index within it. The first call indexes all the nodes.
    pub fn around(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        let (first, count) = (self.nodes.start, self.kind().nodes());
        let list = || self.connectivity().flatten().map(move |&node| node as usize - first);
        let incidence = self.incidence.get_or_init(|| Incidence::new(self.nodes.len(), list));
        incidence.places(node - first).map(move |place| (place / count, place % count))
    }
}
