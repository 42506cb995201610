//! The edges of some tetrahedra, each once.

use super::TET_EDGES;

pub struct TetEdges {
    /// In order, each with its lower end first.
    pub ends: Vec<[u32; 2]>,
    /// The edges of each tetrahedron, in the order of [`TET_EDGES`].
    pub of_tets: Vec<[u32; 6]>,
}

impl TetEdges {
    /// A counting sort by the lower end, of which there are fewer than `nodes`, leaves only short runs to compare.
    pub fn new(nodes: usize, tets: &[[u32; 4]]) -> Self {
        let ends_of = |tet: &[u32; 4]| TET_EDGES.map(|[a, b]| [tet[a].min(tet[b]), tet[a].max(tet[b])]);
        let mut starts = vec![0; nodes + 1];
        for [low, _] in tets.iter().flat_map(ends_of) {
            starts[low as usize + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        // The higher end of each edge of each tetrahedron, above the place of that edge in `of_tets`.
        let mut uses = vec![0_u64; 6 * tets.len()];
        let mut next = starts.clone();
        for (place, [low, high]) in (0..).zip(tets.iter().flat_map(ends_of)) {
            uses[next[low as usize]] = (u64::from(high) << 32) | place;
            next[low as usize] += 1;
        }
        let mut edges = Self { ends: Vec::new(), of_tets: vec![[0; 6]; tets.len()] };
        for (low, run) in (0..).zip(starts.windows(2)) {
            let run = &mut uses[run[0]..run[1]];
            run.sort_unstable();
            for &mut entry in run {
                let ends = [low, (entry >> 32) as u32];
                if edges.ends.last() != Some(&ends) {
                    edges.ends.push(ends);
                }
                edges.of_tets.as_flattened_mut()[entry as u32 as usize] = edges.ends.len() as u32 - 1;
            }
        }
        edges
    }
}
