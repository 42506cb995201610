//! Symbolic analysis: the elimination order and the shape of the factor. It depends on the pattern alone.

use super::ordering::nested_dissection;
use super::tree::{Tree, place_in_front};
use crate::linalg::Graph;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMat;
use faer::sparse::linalg::SymbolicSupernodalParams;
use faer::sparse::linalg::cholesky::simplicial;
use faer::sparse::linalg::cholesky::supernodal::{self, SymbolicSupernodalCholesky};

/// Merge supernodes up to this many nodes while at most this fraction of the entries are padding.
/// Solves are bound by memory, so this pads less than faer's default.
const RELAXATION: &[(usize, f64)] = &[(2, 0.5), (8, 0.15), (16, 0.05), (usize::MAX, 0.01)];

pub struct SymbolicFactor {
    /// The nodes that have a free DOF, in elimination order.
    pub(super) nodes: Vec<u32>,
    /// 1 for each free DOF and 0 for each other.
    pub(super) free: Vec<f64>,
    /// For each coupling of the graph on or below the permuted diagonal, where its row sits in its column's front.
    pub(super) slots: Vec<Option<u32>>,
    /// For each node in `nodes`, where its own DOFs lie among the fronts.
    pub(super) homes: Vec<Option<usize>>,
    pub(super) tree: Tree,
}

impl SymbolicFactor {
    pub fn new(graph: &Graph, free: &[f64]) -> Self {
        let active: Vec<u32> =
            (0..).zip(free.chunks(3)).filter(|(_, free)| free.contains(&1.0)).map(|(node, _)| node).collect();
        let dissected = nested_dissection(graph, &active);
        let nodes: Vec<u32> = postorder(&graph.restricted_to(&dissected))
            .iter()
            .map(|&place| dissected[place as usize])
            .collect();
        let mut places = vec![None; graph.nodes()];
        nodes.iter().enumerate().for_each(|(place, &node)| places[node as usize] = Some(place));
        let (shape, mut slots) = (supernodes(graph, &nodes, &places), vec![None; graph.start(graph.nodes())]);
        let (tree, mut homes) = (Tree::new(&shape), vec![None; graph.nodes()]);
        for (index, supernode) in tree.supernodes.iter().enumerate() {
            for (place, &node) in supernode.nodes.clone().zip(&nodes[supernode.nodes.clone()]) {
                homes[node as usize] = Some(supernode.front + 3 * (place - supernode.nodes.start));
                for (slot, &other) in
                    slots[graph.start(node as usize)..].iter_mut().zip(graph.neighbours(node as usize))
                {
                    let row = places[other as usize].filter(|&row| row >= place);
                    *slot = row.map(|row| place_in_front(&shape, index, row));
                }
            }
        }
        Self { nodes, free: free.to_vec(), slots, homes, tree }
    }

    pub fn entries(&self) -> usize {
        self.tree.entries()
    }

    /// The multiply-adds of one factorisation, and of one solve.
    pub fn operations(&self) -> (f64, f64) {
        let factorization = self.tree.supernodes.iter().map(|supernode| {
            ((supernode.rows as f64).powi(3) - ((supernode.rows - supernode.columns()) as f64).powi(3)) / 6.0
        });
        (factorization.sum(), 2.0 * self.entries() as f64)
    }
}

/// An equivalent elimination order in which every subtree of the elimination tree is contiguous.
fn postorder(graph: &Graph) -> Vec<u32> {
    let count = graph.nodes();
    // Liu's algorithm, with `count` standing for the parent of the roots.
    let (mut parents, mut shortcuts) = (vec![count; count], vec![count; count]);
    for node in 0..count {
        for &neighbour in graph.neighbours(node) {
            let mut ancestor = neighbour as usize;
            while ancestor < node {
                let next = std::mem::replace(&mut shortcuts[ancestor], node);
                if next == count {
                    parents[ancestor] = node;
                }
                ancestor = next;
            }
        }
    }
    let mut sizes = vec![1; count + 1];
    for node in 0..count {
        sizes[parents[node]] += sizes[node];
    }
    // From the roots down, each subtree takes the last free places within its parent's.
    let (mut free_ends, mut order) = (vec![count; count + 1], vec![0; count]);
    for node in (0..count).rev() {
        free_ends[node] = free_ends[parents[node]] - 1;
        free_ends[parents[node]] -= sizes[node];
        order[free_ends[node]] = node as u32;
    }
    order
}

/// The shape of the factor, counted in `nodes`, which have these `places` in the order.
fn supernodes(graph: &Graph, nodes: &[u32], places: &[Option<usize>]) -> SymbolicSupernodalCholesky<usize> {
    let (size, mut starts, mut rows) = (nodes.len(), vec![0], Vec::new());
    for (column, &node) in nodes.iter().enumerate() {
        let neighbours = graph.neighbours(node as usize).iter().filter_map(|&other| places[other as usize]);
        rows.extend(neighbours.filter(|&row| row <= column));
        starts.push(rows.len());
    }
    let upper = SymbolicSparseColMat::new_unsorted_checked(size, size, starts, None, rows);
    let scratch = simplicial::prefactorize_symbolic_cholesky_scratch::<usize>(size, upper.compute_nnz());
    let mut buffer =
        MemBuffer::new(scratch.or(supernodal::factorize_supernodal_symbolic_cholesky_scratch::<usize>(size)));
    let (mut parents, mut counts) = (vec![0isize; size], vec![0; size]);
    let tree = simplicial::prefactorize_symbolic_cholesky(
        &mut parents,
        &mut counts,
        upper.as_ref(),
        MemStack::new(&mut buffer),
    );
    let parameters = SymbolicSupernodalParams { relax: Some(RELAXATION) };
    supernodal::factorize_supernodal_symbolic_cholesky(
        upper.as_ref(),
        tree,
        &counts,
        MemStack::new(&mut buffer),
        parameters,
    )
    .expect("the factor's size fits in 64 bits")
}
