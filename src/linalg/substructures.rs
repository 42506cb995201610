//! The Cholesky factor of a matrix that has dense diagonal blocks, the substructures, and a few links between them.
//!
//! Substructures are merged two at a time, those first that leave the smallest boundary, and a node is eliminated once
//! all its links lie within its group. That takes so little analysis that the links may be others every time.

use super::Indefinite;
use super::frontal::{factorize_panel, subtract_square};
use crate::math::{Mat3, dense, parallel};
use std::collections::BTreeMap;

/// A symmetric matrix, by columns. The nodes are numbered through all the substructures in turn.
#[derive(Clone, Copy)]
pub struct Substructure<'a> {
    pub nodes: usize,
    pub matrix: &'a [f64],
}

/// A block that is added in the rows of one node and the columns of another, and its transpose across the diagonal.
pub struct NodeLink {
    pub nodes: [u32; 2],
    pub block: Mat3<f64>,
}

/// The order of merging. The first groups are the substructures, and each later one is made of two earlier ones.
struct MergeTree {
    halves: Vec<[usize; 2]>,
    parents: Vec<Option<usize>>,
}

impl MergeTree {
    /// `owners` has the substructure of each node.
    fn new(count: usize, owners: &[usize], links: &[NodeLink]) -> Self {
        // For each two groups: how many nodes of the first are linked to the second.
        let mut borders = vec![BTreeMap::<usize, usize>::new(); count];
        let mut is_linked_to = vec![Vec::new(); owners.len()];
        for &NodeLink { nodes: [a, b], .. } in links {
            for (node, other) in [(a as usize, owners[b as usize]), (b as usize, owners[a as usize])] {
                if other != owners[node] && !is_linked_to[node].contains(&other) {
                    is_linked_to[node].push(other);
                    *borders[owners[node]].entry(other).or_default() += 1;
                }
            }
        }
        let mut tree = Self { halves: Vec::new(), parents: vec![None; count] };
        let mut sizes: Vec<usize> = borders.iter().map(|own| own.values().sum()).collect();
        loop {
            let pairs =
                borders.iter().enumerate().flat_map(|(a, own)| own.range(..a).map(move |(&b, _)| [a, b]));
            let boundary = |[a, b]: [usize; 2]| sizes[a] + sizes[b] - borders[a][&b] - borders[b][&a];
            let Some((size, halves)) = pairs.map(|pair| (boundary(pair), pair)).min() else { return tree };
            let (group, mut border) = (borders.len(), BTreeMap::new());
            for half in halves {
                for (other, nodes) in std::mem::take(&mut borders[half]) {
                    if !halves.contains(&other) {
                        *border.entry(other).or_default() += nodes;
                        let facing = borders[other].remove(&half).unwrap_or(0);
                        *borders[other].entry(group).or_default() += facing;
                    }
                }
                tree.parents[half] = Some(group);
            }
            borders.push(border);
            sizes.push(size);
            tree.halves.push(halves);
            tree.parents.push(None);
        }
    }

    /// The smallest group that holds two linked ones.
    fn common_group(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (self.parents[a.min(b)].expect("linked groups are merged"), a.max(b));
        }
        a
    }
}

/// The dense matrix of one group. Its first columns are the factor's, and the rest is left to the next group.
struct GroupFront {
    nodes: Vec<u32>,
    /// How many of `nodes` are eliminated here.
    eliminated: usize,
    /// The lower triangle, by columns.
    values: Vec<f64>,
    halves: Vec<GroupFront>,
}

struct Elimination<'a> {
    substructures: &'a [Substructure<'a>],
    /// The first node of each substructure.
    firsts: Vec<usize>,
    tree: MergeTree,
    /// The links that each group is the first to hold, and the group in which each node is eliminated.
    links: Vec<Vec<&'a NodeLink>>,
    levels: Vec<usize>,
}

impl Elimination<'_> {
    fn front(&self, group: usize) -> Result<GroupFront, Indefinite> {
        let (mut nodes, halves): (Vec<u32>, _) = match group.checked_sub(self.substructures.len()) {
            None => {
                ((self.firsts[group] as u32..).take(self.substructures[group].nodes).collect(), Vec::new())
            }
            Some(merge) => {
                let [a, b] = self.tree.halves[merge];
                let (a, b) = parallel::join(|| self.front(a), || self.front(b));
                let halves = vec![a?, b?];
                (halves.iter().flat_map(|half| &half.nodes[half.eliminated..]).copied().collect(), halves)
            }
        };
        // One order for all fronts takes a lower triangle to a lower triangle.
        nodes.sort_unstable_by_key(|&node| (self.levels[node as usize], node));
        let mut places = vec![0; self.levels.len()];
        (0..).step_by(3).zip(&nodes).for_each(|(place, &node)| places[node as usize] = place);
        let size = 3 * nodes.len();
        let mut values = vec![0.0; size * size];
        if let Some(Substructure { matrix, .. }) = self.substructures.get(group) {
            let sources =
                nodes.iter().map(|&node| [3 * (node as usize - self.firsts[group]), places[node as usize]]);
            copy_blocks(&sources.collect::<Vec<_>>(), (matrix, size), (&mut values, size));
        }
        for half in &halves {
            let sources =
                (0..).step_by(3).zip(&half.nodes).map(|(source, &node)| [source, places[node as usize]]);
            let left: Vec<_> = sources.skip(half.eliminated).collect();
            copy_blocks(&left, (&half.values, 3 * half.nodes.len()), (&mut values, size));
        }
        for NodeLink { nodes: [a, b], block } in &self.links[group] {
            let (a, b) = (places[*a as usize], places[*b as usize]);
            let by_columns = if a < b { *block } else { block.transpose() };
            for (column, entries) in (a.min(b)..).zip(by_columns.0) {
                values[column * size + a.max(b)..]
                    .iter_mut()
                    .zip(entries)
                    .for_each(|(sum, entry)| *sum += entry);
            }
        }
        let eliminated = nodes.partition_point(|&node| self.levels[node as usize] == group);
        if eliminated > 0 {
            let front = faer::MatMut::from_column_major_slice_mut(&mut values, size, size);
            let (mut panel, rest) = front.split_at_col_mut(3 * eliminated);
            factorize_panel(panel.as_mut())?;
            subtract_square(
                rest.split_at_row_mut(3 * eliminated).1,
                panel.as_ref().split_at_row(3 * eliminated).1,
            );
        }
        Ok(GroupFront { nodes, eliminated, values, halves })
    }
}

/// Copies the lower blocks among some nodes, each of which has its first row in the source and in the target. Each
/// matrix comes with its height.
fn copy_blocks(rows: &[[usize; 2]], (source, from): (&[f64], usize), (target, to): (&mut [f64], usize)) {
    for (first, [own, place]) in rows.iter().enumerate() {
        for j in 0..3 {
            let (source, target) =
                (&source[(own + j) * from..][..from], &mut target[(place + j) * to..][..to]);
            for &[own, place] in &rows[first..] {
                target[place..place + 3].copy_from_slice(&source[own..own + 3]);
            }
        }
    }
}

impl GroupFront {
    fn gather(&self, x: &[[f64; 3]]) -> Vec<f64> {
        self.nodes.iter().flat_map(|&node| x[node as usize]).collect()
    }

    fn scatter(&self, own: &[f64], x: &mut [[f64; 3]]) {
        self.nodes.iter().zip(own.as_chunks().0).for_each(|(&node, &value)| x[node as usize] = value);
    }

    /// Each column of the factor, from its diagonal down.
    fn columns(&self) -> impl DoubleEndedIterator<Item = (usize, &[f64])> {
        let size = 3 * self.nodes.len();
        (0..3 * self.eliminated).map(move |column| (column, &self.values[column * size..][column..size]))
    }

    fn forward(&self, x: &mut [[f64; 3]]) {
        self.halves.iter().for_each(|half| half.forward(x));
        let mut own = self.gather(x);
        dense::vectorized(
            #[inline(always)]
            || {
                for (place, column) in self.columns() {
                    let solved = own[place] / column[0];
                    own[place] = solved;
                    own[place + 1..]
                        .iter_mut()
                        .zip(&column[1..])
                        .for_each(|(below, entry)| *below -= solved * entry);
                }
            },
        );
        self.scatter(&own, x);
    }

    fn backward(&self, x: &mut [[f64; 3]]) {
        let mut own = self.gather(x);
        for (place, column) in self.columns().rev() {
            own[place] = (own[place] - dense::dot(&column[1..], &own[place + 1..])) / column[0];
        }
        self.scatter(&own, x);
        self.halves.iter().for_each(|half| half.backward(x));
    }
}

/// One front for each island of linked substructures.
pub struct SubstructureFactor(Vec<GroupFront>);

impl SubstructureFactor {
    pub fn new(substructures: &[Substructure], links: &[NodeLink]) -> Result<Self, Indefinite> {
        let (mut firsts, mut owners) = (Vec::new(), Vec::new());
        for (owner, substructure) in substructures.iter().enumerate() {
            firsts.push(owners.len());
            owners.resize(owners.len() + substructure.nodes, owner);
        }
        let tree = MergeTree::new(substructures.len(), &owners, links);
        let (mut by_group, mut levels) = (vec![Vec::new(); tree.parents.len()], owners.clone());
        for link in links {
            let [a, b] = link.nodes.map(|node| node as usize);
            let group = tree.common_group(owners[a], owners[b]);
            by_group[group].push(link);
            levels[a] = levels[a].max(group);
            levels[b] = levels[b].max(group);
        }
        let islands: Vec<usize> =
            (0..tree.parents.len()).filter(|&group| tree.parents[group].is_none()).collect();
        let elimination = Elimination { substructures, firsts, tree, links: by_group, levels };
        parallel::map(islands, |island| elimination.front(island))
            .into_iter()
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Overwrites the right-hand side `x` with the solution.
    pub fn solve(&self, x: &mut [[f64; 3]]) {
        for island in &self.0 {
            island.forward(x);
            island.backward(x);
        }
    }
}
