//! Where each node stands in a list of nodes, such as the flat connectivity of some elements.

/// The transpose of that list, in compressed rows.
pub struct Incidence {
    starts: Vec<u32>,
    places: Vec<u32>,
}

impl Incidence {
    /// By a counting sort, which calls `list` twice. Its entries are below `nodes`.
    pub fn new<I: Iterator<Item = usize>>(nodes: usize, list: impl Fn() -> I) -> Self {
        let mut starts = vec![0_u32; nodes + 1];
        for node in list() {
            starts[node + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut places = vec![0; starts[nodes] as usize];
        for (place, node) in (0..).zip(list()) {
            places[next[node] as usize] = place;
            next[node] += 1;
        }
        Self { starts, places }
    }

    /// The places of `node` in the list, in rising order.
    pub fn places(&self, node: usize) -> impl Iterator<Item = usize> {
        self.places[self.starts[node] as usize..self.starts[node + 1] as usize]
            .iter()
            .map(|&place| place as usize)
    }
}
