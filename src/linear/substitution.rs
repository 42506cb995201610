//! Forward and back substitution over faer's supernodes, with subtrees in parallel.
//!
//! Each supernode has a *front*: its own unknowns, then those of the rows below them. A front trades
//! values only with its children's, in a fixed order, so the bits do not depend on the thread count.

use super::panel::{PADDING, Panel, Scalar};
use faer::sparse::linalg::cholesky::supernodal::SymbolicSupernodalCholesky;
use std::ops::Range;

/// Subtrees with fewer entries than this are not split between threads.
const ENTRIES_PER_TASK: usize = 100_000;

/// A factor, as dense work within each supernode.
pub trait Panels<T>: Sync {
    /// See [`Panel::eliminate`].
    fn eliminate(&self, supernode: usize, front: &mut [T]);

    /// See [`Panel::substitute`].
    fn substitute(&self, supernode: usize, front: &mut [T]);
}

/// A factor as faer stores it.
impl<T: Scalar> Panels<T> for (&Tree, &[T]) {
    fn eliminate(&self, supernode: usize, front: &mut [T]) {
        self.0.panel(supernode, self.1).eliminate(front);
    }

    fn substitute(&self, supernode: usize, front: &mut [T]) {
        self.0.panel(supernode, self.1).substitute(front);
    }
}

struct Supernode {
    /// Its places in the elimination order, counted in nodes.
    nodes: Range<usize>,
    /// The height of its columns in the factor, where they start at `values`.
    rows: usize,
    values: usize,
    /// Where its front starts among all the fronts.
    front: usize,
    children: Vec<usize>,
    /// For each node below its own, where that node sits in the parent's front.
    in_parent: Vec<u32>,
}

impl Supernode {
    fn columns(&self) -> usize {
        3 * self.nodes.len()
    }

    fn front_end(&self) -> usize {
        self.front + self.rows + PADDING
    }
}

/// The supernodes `top`, which depend on two halves that do not depend on each other.
struct Task {
    halves: Option<Box<[Task; 2]>>,
    top: Range<usize>,
    first_front: usize,
}

pub struct Tree {
    supernodes: Vec<Supernode>,
    task: Task,
}

impl Tree {
    /// `factor` must be in postorder, and made of whole 3 × 3 blocks.
    pub fn new(factor: &SymbolicSupernodalCholesky<usize>) -> Self {
        let (begins, ends) = (factor.supernode_begin(), factor.supernode_end());
        let mut children = vec![Vec::new(); factor.n_supernodes()];
        let mut supernodes: Vec<Supernode> = Vec::new();
        for s in 0..factor.n_supernodes() {
            let pattern = factor.supernode(s).pattern();
            let mut in_parent = Vec::new();
            if let Some(first) = pattern.first() {
                let parent = ends.partition_point(|end| end <= first);
                let below = factor.supernode(parent).pattern();
                let place = |&row: &usize| {
                    row.min(ends[parent]) - begins[parent] + below.partition_point(|&other| other < row)
                };
                in_parent.extend(pattern.iter().step_by(3).map(|row| (place(row) / 3) as u32));
                children[parent].push(s);
            }
            supernodes.push(Supernode {
                nodes: begins[s] / 3..ends[s] / 3,
                rows: ends[s] - begins[s] + pattern.len(),
                values: factor.col_ptr_for_val()[s],
                front: supernodes.last().map_or(0, Supernode::front_end),
                children: std::mem::take(&mut children[s]),
                in_parent,
            });
        }
        let mut subtree_starts: Vec<usize> = Vec::new();
        for (s, supernode) in supernodes.iter().enumerate() {
            subtree_starts.push(supernode.children.first().map_or(s, |&child| subtree_starts[child]));
        }
        let planner = Planner { supernodes: &supernodes, subtree_starts, values: factor.col_ptr_for_val() };
        let task = planner.plan(0..supernodes.len(), 0);
        Self { supernodes, task }
    }

    pub fn panel<'a, T>(&self, supernode: usize, factor: &'a [T]) -> Panel<'a, T> {
        let Supernode { values, rows, nodes, .. } = &self.supernodes[supernode];
        Panel { values: &factor[*values..], rows: *rows, nodes: nodes.len() }
    }

    pub fn factor_length(&self) -> usize {
        self.supernodes.last().map_or(0, |last| last.values + last.rows * last.columns() + PADDING)
    }

    pub fn fronts_length(&self) -> usize {
        self.supernodes.last().map_or(0, Supernode::front_end)
    }

    /// Replaces the diagonal of a fresh factor by its reciprocal, which is what [`Self::solve`] reads.
    pub fn invert_diagonal<T: Scalar>(&self, factor: &mut [T]) {
        for supernode in &self.supernodes {
            for entry in
                factor[supernode.values..].iter_mut().step_by(supernode.rows + 1).take(supernode.columns())
            {
                *entry = T::narrow(1.0) / *entry;
            }
        }
    }

    /// Overwrites `x`, at the nodes in `order`, with (L Lᵀ)⁻¹ x.
    pub fn solve<T: Scalar>(&self, factor: &dyn Panels<T>, order: &[u32], fronts: &mut [T], x: &mut [f64]) {
        let x = x.as_chunks_mut::<3>().0;
        self.forward(&self.task, factor, &|place| x[order[place] as usize], fronts);
        self.backward(&self.task, factor, fronts);
        for supernode in &self.supernodes {
            for (&node, solution) in
                order[supernode.nodes.clone()].iter().zip(fronts[supernode.front..].as_chunks::<3>().0)
            {
                x[node as usize] = solution.map(T::into);
            }
        }
    }

    fn forward<T: Scalar>(
        &self,
        task: &Task,
        factor: &dyn Panels<T>,
        rhs: &(impl Fn(usize) -> [f64; 3] + Sync),
        fronts: &mut [T],
    ) {
        task.on_halves(fronts, |half, fronts| self.forward(half, factor, rhs, fronts));
        for (index, supernode) in task.top.clone().zip(&self.supernodes[task.top.clone()]) {
            let (earlier, front) = task.split_at_front(supernode, fronts);
            front.fill(T::default());
            let blocks = front.as_chunks_mut::<3>().0;
            for (block, place) in blocks.iter_mut().zip(supernode.nodes.clone()) {
                *block = rhs(place).map(T::narrow);
            }
            for child in supernode.children.iter().map(|&child| &self.supernodes[child]) {
                let updates = earlier[child.front - task.first_front + child.columns()..].as_chunks::<3>().0;
                for (&place, update) in child.in_parent.iter().zip(updates) {
                    let block = &mut blocks[place as usize];
                    *block = [0, 1, 2].map(|i| block[i] + update[i]);
                }
            }
            factor.eliminate(index, front);
        }
    }

    fn backward<T: Scalar>(&self, task: &Task, factor: &dyn Panels<T>, fronts: &mut [T]) {
        for (index, supernode) in task.top.clone().zip(&self.supernodes[task.top.clone()]).rev() {
            let (earlier, front) = task.split_at_front(supernode, fronts);
            front[supernode.rows..].fill(T::default());
            factor.substitute(index, front);
            let blocks = front.as_chunks::<3>().0;
            for child in supernode.children.iter().map(|&child| &self.supernodes[child]) {
                let known =
                    earlier[child.front - task.first_front + child.columns()..].as_chunks_mut::<3>().0;
                for (&place, block) in child.in_parent.iter().zip(known) {
                    *block = blocks[place as usize];
                }
            }
        }
        task.on_halves(fronts, |half, fronts| self.backward(half, factor, fronts));
    }
}

impl Task {
    fn on_halves<T: Send>(&self, fronts: &mut [T], work: impl Fn(&Task, &mut [T]) + Sync) {
        if let Some([low, high]) = self.halves.as_deref() {
            let (before, after) = fronts.split_at_mut(high.first_front - self.first_front);
            rayon::join(|| work(low, before), || work(high, after));
        }
    }

    /// This task's fronts before that of `supernode`, and that front.
    fn split_at_front<'a, T>(
        &self,
        supernode: &Supernode,
        fronts: &'a mut [T],
    ) -> (&'a mut [T], &'a mut [T]) {
        fronts[..supernode.front_end() - self.first_front].split_at_mut(supernode.front - self.first_front)
    }
}

struct Planner<'a> {
    supernodes: &'a [Supernode],
    subtree_starts: Vec<usize>,
    values: &'a [usize],
}

impl Planner<'_> {
    /// Splits a run of whole subtrees, below any chain of single roots, as evenly as it can.
    fn plan(&self, forest: Range<usize>, depth: usize) -> Task {
        let first_front = self.supernodes.get(forest.start).map_or(0, |first| first.front);
        let mut end = forest.end;
        while end > forest.start && self.subtree_starts[end - 1] == forest.start {
            end -= 1;
        }
        let (low, high) = (self.values[forest.start], self.values[end]);
        if high - low < ENTRIES_PER_TASK || depth == 24 {
            return Task { halves: None, top: forest, first_front };
        }
        let earlier_cut = |&cut: &usize| Some(self.subtree_starts[cut - 1]).filter(|&cut| cut > forest.start);
        let cuts = std::iter::successors(earlier_cut(&end), earlier_cut);
        let cut = cuts
            .min_by_key(|&cut| (2 * self.values[cut]).abs_diff(low + high))
            .expect("two subtrees or more remain");
        let halves = [self.plan(forest.start..cut, depth + 1), self.plan(cut..end, depth + 1)];
        Task { halves: Some(Box::new(halves)), top: end..forest.end, first_front }
    }
}
