//! The edges of some tetrahedra, each once.

use super::TET_EDGES;
use crate::linalg::Incidence;

#[derive(Default)]
pub struct TetEdges {
    /// In order, each with its lower end first.
    pub ends: Vec<[u32; 2]>,
    /// The edges of each tetrahedron, in the order of [`TET_EDGES`].
    pub of_tets: Vec<[u32; 6]>,
}

impl TetEdges {
    /// A counting sort by the lower end, of which there are fewer than `nodes`, leaves only short runs to compare.
    pub fn new(nodes: usize, tets: &[[u32; 4]]) -> Self {
        // Each place in the flat `of_tets` is one edge of one tetrahedron.
        let ends_at = |place: usize| {
            let [a, b] = TET_EDGES[place % 6].map(|corner| tets[place / 6][corner]);
            [a.min(b), a.max(b)]
        };
        let by_lower_end =
            Incidence::new(nodes, || (0..6 * tets.len()).map(|place| ends_at(place)[0] as usize));
        let mut edges = Self { ends: Vec::new(), of_tets: vec![[0; 6]; tets.len()] };
        let mut run = Vec::new();
        for low in 0..nodes {
            run.extend(by_lower_end.places(low).map(|place| (ends_at(place), place)));
            run.sort_unstable();
            for (ends, place) in run.drain(..) {
                if edges.ends.last() != Some(&ends) {
                    edges.ends.push(ends);
                }
                edges.of_tets.as_flattened_mut()[place] = edges.ends.len() as u32 - 1;
            }
        }
        edges
    }
}
