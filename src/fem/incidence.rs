//! The elements around each node.

use super::Elements;

/// The transpose of the connectivity, in compressed rows.
pub struct Incidence {
    starts: Vec<u32>,
    /// Places in the flat connectivity, in rising order for each node.
    places: Vec<u32>,
}

impl Incidence {
    fn new(elements: &Elements) -> Self {
        let nodes = || elements.connectivity().flatten().map(|&node| node as usize - elements.nodes.start);
        let mut starts = vec![0_u32; elements.nodes.len() + 1];
        for node in nodes() {
            starts[node + 1] += 1;
        }
        for node in 0..elements.nodes.len() {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut places = vec![0; elements.count * elements.kind().nodes()];
        for (place, node) in (0..).zip(nodes()) {
            places[next[node] as usize] = place;
            next[node] += 1;
        }
        Self { starts, places }
    }
}

impl Elements {
    /// The nodes of one element, of which the first four are its corners.
    pub fn nodes_of(&self, element: usize) -> &[u32] {
        let count = self.kind().nodes();
        &self.batches.nodes[element * count..][..count]
    }

    /// Each element that has `node`, in order, with the node's index within it. The first call indexes all the nodes.
    pub fn around(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        let Incidence { starts, places } = self.incidence.get_or_init(|| Incidence::new(self));
        let (node, count) = (node - self.nodes.start, self.kind().nodes() as u32);
        let own = &places[starts[node] as usize..starts[node + 1] as usize];
        own.iter().map(move |place| ((place / count) as usize, (place % count) as usize))
    }
}
