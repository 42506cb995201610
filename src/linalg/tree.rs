//! The supernodes of a factor, and their split into subtrees that threads can take.
//!
//! Each supernode has a *front*: its own DOFs, then those of the rows below them. A front trades
//! values only with its children's, in a fixed order, so the bits do not depend on the thread count.

use super::panel::{FactorPanel, PADDING};
use faer::sparse::linalg::cholesky::supernodal::SymbolicSupernodalCholesky;
use std::ops::Range;

/// Subtrees with fewer entries than this are not split between threads.
const ENTRIES_PER_TASK: usize = 100_000;

pub struct Supernode {
    /// The supernode's places in the elimination order, counted in nodes.
    pub nodes: Range<usize>,
    /// The height of its columns in the factor, where they start at `values`.
    pub rows: usize,
    pub values: usize,
    /// Where its front starts among all the fronts.
    pub front: usize,
    pub parent: Option<usize>,
    /// The supernode's runs of the tree's lists.
    children: Range<usize>,
    in_parent: Range<usize>,
}

impl Supernode {
    pub fn columns(&self) -> usize {
        3 * self.nodes.len()
    }

    pub fn values_end(&self) -> usize {
        self.values + self.rows * self.columns()
    }

    pub fn front_end(&self) -> usize {
        self.front + self.rows + PADDING
    }
}

/// The supernodes `top`, which depend on two halves that do not depend on each other.
pub struct Subtree {
    pub halves: Option<Box<[Subtree; 2]>>,
    pub top: Range<usize>,
    /// The subtree's first supernode, and where that one's front starts.
    pub first: usize,
    pub first_front: usize,
}

pub struct Tree {
    pub supernodes: Vec<Supernode>,
    pub task: Subtree,
    children: Vec<usize>,
    in_parent: Vec<u32>,
}

/// Where the node at `place` sits in the front of `supernode`, which must hold it.
pub fn place_in_front(shape: &SymbolicSupernodalCholesky<usize>, supernode: usize, place: usize) -> u32 {
    let (begin, end) = (shape.supernode_begin()[supernode], shape.supernode_end()[supernode]);
    (place.min(end) - begin + shape.supernode(supernode).pattern().partition_point(|&other| other < place))
        as u32
}

impl Tree {
    /// `shape` is that of the factor of the graph of nodes, in postorder.
    pub fn new(shape: &SymbolicSupernodalCholesky<usize>) -> Self {
        let (begins, ends) = (shape.supernode_begin(), shape.supernode_end());
        let (mut waiting, mut children, mut in_parent) =
            (vec![Vec::new(); shape.n_supernodes()], Vec::new(), Vec::new());
        let mut supernodes: Vec<Supernode> = Vec::new();
        for s in 0..shape.n_supernodes() {
            let pattern = shape.supernode(s).pattern();
            let parent = pattern.first().map(|first| ends.partition_point(|end| end <= first));
            if let Some(parent) = parent {
                in_parent.extend(pattern.iter().map(|&place| place_in_front(shape, parent, place)));
                waiting[parent].push(s);
            }
            children.extend(&waiting[s]);
            supernodes.push(Supernode {
                nodes: begins[s]..ends[s],
                rows: 3 * (ends[s] - begins[s] + pattern.len()),
                values: supernodes.last().map_or(0, Supernode::values_end),
                front: supernodes.last().map_or(0, Supernode::front_end),
                parent,
                children: children.len() - waiting[s].len()..children.len(),
                in_parent: in_parent.len() - pattern.len()..in_parent.len(),
            });
        }
        let mut subtree_starts: Vec<usize> = Vec::new();
        for (s, own) in waiting.iter().enumerate() {
            subtree_starts.push(own.first().map_or(s, |&child| subtree_starts[child]));
        }
        let values = [0].into_iter().chain(supernodes.iter().map(Supernode::values_end)).collect();
        let task = Planner { supernodes: &supernodes, subtree_starts, values }.plan(0..supernodes.len(), 0);
        Self { supernodes, task, children, in_parent }
    }

    /// Each child, and where each node below the child's own sits in the front of `parent`.
    pub fn children(&self, parent: &Supernode) -> impl ExactSizeIterator<Item = (&Supernode, &[u32])> {
        let children = self.children[parent.children.clone()].iter().map(|&child| &self.supernodes[child]);
        children.map(|child| (child, self.places_in_parent(child)))
    }

    pub fn places_in_parent(&self, child: &Supernode) -> &[u32] {
        &self.in_parent[child.in_parent.clone()]
    }

    pub fn panel<'a, T>(&self, supernode: usize, factor: &'a [T]) -> FactorPanel<'a, T> {
        let Supernode { values, rows, nodes, .. } = &self.supernodes[supernode];
        FactorPanel { values: &factor[*values..], rows: *rows, nodes: nodes.len() }
    }

    pub fn entries(&self) -> usize {
        self.supernodes.last().map_or(0, Supernode::values_end)
    }

    pub fn fronts_length(&self) -> usize {
        self.supernodes.last().map_or(0, Supernode::front_end)
    }
}

struct Planner<'a> {
    supernodes: &'a [Supernode],
    subtree_starts: Vec<usize>,
    /// Where each supernode's values start, and where the last one's end.
    values: Vec<usize>,
}

impl Planner<'_> {
    /// Splits a run of whole subtrees, below any chain of single roots, as evenly as it can.
    fn plan(&self, forest: Range<usize>, depth: usize) -> Subtree {
        let first_front = self.supernodes.get(forest.start).map_or(0, |first| first.front);
        let (first, mut end) = (forest.start, forest.end);
        while end > forest.start && self.subtree_starts[end - 1] == forest.start {
            end -= 1;
        }
        let (low, high) = (self.values[forest.start], self.values[end]);
        if high - low < ENTRIES_PER_TASK || depth == 24 {
            return Subtree { halves: None, top: forest, first_front, first };
        }
        let earlier_cut = |&cut: &usize| Some(self.subtree_starts[cut - 1]).filter(|&cut| cut > forest.start);
        let cuts = std::iter::successors(earlier_cut(&end), earlier_cut);
        let cut = cuts
            .min_by_key(|&cut| (2 * self.values[cut]).abs_diff(low + high))
            .expect("two subtrees or more remain");
        let halves = [self.plan(forest.start..cut, depth + 1), self.plan(cut..end, depth + 1)];
        Subtree { halves: Some(Box::new(halves)), top: end..forest.end, first_front, first }
    }
}
