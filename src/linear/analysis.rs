//! Symbolic analysis: the elimination order and the shape of the factor. It depends on the pattern alone.

use super::substitution::Tree;
use crate::sparse::Graph;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMat;
use faer::sparse::linalg::SymbolicSupernodalParams;
use faer::sparse::linalg::cholesky::simplicial;
use faer::sparse::linalg::cholesky::supernodal::{self, SymbolicSupernodalCholesky};

/// Merge supernodes up to this many columns while at most this share of the entries are padding.
/// Solves are bound by memory, so this pads less than faer's default.
const RELAXATION: &[(usize, f64)] = &[(6, 0.5), (24, 0.15), (48, 0.05), (usize::MAX, 0.01)];

pub struct Analysis {
    /// The nodes that have a free unknown, in elimination order.
    pub(super) nodes: Vec<u32>,
    /// Each node's place in `nodes`.
    pub(super) places: Vec<Option<u32>>,
    /// 1 for each free unknown and 0 for each other.
    pub(super) free: Vec<f64>,
    /// The blocks on and below the diagonal of the permuted matrix, in the row order of the original.
    pub(super) lower: SymbolicSparseColMat<usize>,
    pub(super) factor: SymbolicSupernodalCholesky<usize>,
    pub(super) tree: Tree,
}

impl Analysis {
    pub fn new(graph: &Graph, free: &[f64]) -> Self {
        let active: Vec<u32> =
            (0..).zip(free.chunks(3)).filter(|(_, free)| free.contains(&1.0)).map(|(node, _)| node).collect();
        let renumbered = |nodes: &[u32], order: Vec<u32>| -> Vec<u32> {
            order.iter().map(|&place| nodes[place as usize]).collect()
        };
        let dissected = renumbered(&active, nested_dissection(&graph.restricted_to(&active)));
        let nodes = renumbered(&dissected, postorder(&graph.restricted_to(&dissected)));
        let mut places = vec![None; graph.nodes()];
        for (place, &node) in (0..).zip(&nodes) {
            places[node as usize] = Some(place);
        }
        let triangle = |keep: fn(u32, u32) -> bool| {
            let (mut starts, mut rows) = (vec![0], Vec::new());
            for column in 0..3 * nodes.len() {
                let neighbours = graph
                    .neighbours(nodes[column / 3] as usize)
                    .iter()
                    .filter_map(|&node| places[node as usize]);
                rows.extend(
                    neighbours
                        .filter(|&row| keep(row, (column / 3) as u32))
                        .flat_map(|row| 3 * row as usize..3 * row as usize + 3),
                );
                starts.push(rows.len());
            }
            SymbolicSparseColMat::new_unsorted_checked(3 * nodes.len(), 3 * nodes.len(), starts, None, rows)
        };
        let factor = supernodes(&triangle(|row, column| row <= column));
        let lower = triangle(|row, column| row >= column);
        Self { tree: Tree::new(&factor), nodes, places, free: free.to_vec(), lower, factor }
    }

    pub fn entries(&self) -> usize {
        self.factor.len_val()
    }

    /// The multiply-adds of one factorisation, and of one solve.
    pub fn operations(&self) -> (f64, f64) {
        let factorization = (0..self.factor.n_supernodes()).map(|s| {
            let columns = (self.factor.supernode_end()[s] - self.factor.supernode_begin()[s]) as f64;
            let below = self.factor.supernode(s).pattern().len() as f64;
            ((columns + below).powi(3) - below.powi(3)) / 6.0
        });
        (factorization.sum(), 2.0 * self.factor.len_val() as f64)
    }
}

/// Orders nodes, not unknowns: the graph is nine times smaller, and blocks stay whole.
pub(super) fn nested_dissection(graph: &Graph) -> Vec<u32> {
    let starts: Vec<i32> = (0..=graph.nodes()).map(|node| graph.start(node) as i32).collect();
    let rows: Vec<i32> =
        (0..graph.nodes()).flat_map(|node| graph.neighbours(node)).map(|&row| row as i32).collect();
    let order = feral_metis::CscPattern::new(graph.nodes(), &starts, &rows)
        .and_then(|pattern| feral_metis::metis_order(&pattern).ok());
    // Any order gives the right answer, only more slowly.
    order.map_or_else(|| graph.banded_order(), |order| order.iter().map(|&node| node as u32).collect())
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

fn supernodes(upper: &SymbolicSparseColMat<usize>) -> SymbolicSupernodalCholesky<usize> {
    let size = upper.nrows();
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
