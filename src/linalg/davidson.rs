//! The lowest eigenvalues of A x = λ B x, with A and B positive definite, by a block Davidson method.
//!
//! The block is wider than the number wanted, so no copy of a repeated eigenvalue is missed.

use crate::interrupt;
use crate::math::parallel;
use crate::math::{SortWith, dense};
use nalgebra::DMatrix;
use std::borrow::Cow;

/// The least relative error of an eigenvalue.
const TOLERANCE: f64 = 1e-11;

/// The basis is cut back to two blocks once it holds this many.
const MOST_BLOCKS: usize = 4;
const MOST_ITERATIONS: usize = 500;

/// Rows are handed to threads in runs of this length.
const ROWS_PER_TASK: usize = 2048;

pub trait Operator {
    fn multiply(&mut self, x: &[f64]) -> Vec<f64>;

    /// The product with its inverse, or something near that.
    fn precondition(&mut self, x: &[f64]) -> Vec<f64>;

    /// B x. By default B is the identity.
    fn metric<'a>(&self, x: &'a [f64]) -> Cow<'a, [f64]> {
        Cow::Borrowed(x)
    }
}

/// B-orthonormal vectors, their products with the operator, and the operator in their terms.
struct Subspace {
    basis: Vec<Vec<f64>>,
    products: Vec<Vec<f64>>,
    projected: DMatrix<f64>,
}

impl Subspace {
    /// Adds what is new in `vector`, if that is more than round-off.
    fn extend(&mut self, vector: Vec<f64>, operator: &mut impl Operator) {
        let Some(vector) = orthonormalized(vector, &self.basis, &|x| operator.metric(x)) else { return };
        let (product, last) = (operator.multiply(&vector), self.basis.len());
        self.basis.push(vector);
        self.projected.resize_mut(last + 1, last + 1, 0.0);
        for (other, entry) in overlaps(&self.basis, &product).into_iter().enumerate() {
            (self.projected[(other, last)], self.projected[(last, other)]) = (entry, entry);
        }
        self.products.push(product);
    }

    fn shrink_to(&mut self, pairs: &[(f64, Vec<f64>)]) {
        for vectors in [&mut self.basis, &mut self.products] {
            *vectors = pairs.iter().map(|(_, weights)| combine(vectors, weights, vectors[0].len())).collect();
        }
        // Measured afresh, which drops the round-off of the large eigenvalues that have just left.
        let columns: Vec<Vec<f64>> =
            self.products.iter().map(|product| overlaps(&self.basis, product)).collect();
        self.projected =
            DMatrix::from_fn(pairs.len(), pairs.len(), |i, j| 0.5 * (columns[i][j] + columns[j][i]));
    }
}

/// The eigenpairs of a small symmetric matrix, lowest first.
pub fn sorted_eigenpairs(matrix: DMatrix<f64>) -> Option<Vec<(f64, Vec<f64>)>> {
    let most_iterations = 1000 * matrix.nrows();
    let eigen = matrix.try_symmetric_eigen(f64::EPSILON, most_iterations)?;
    let vectors = eigen.eigenvectors.column_iter().map(|column| column.iter().copied().collect());
    let mut pairs: Vec<(f64, Vec<f64>)> = eigen.eigenvalues.iter().copied().zip(vectors).collect();
    pairs.sort_with(|a, b| a.0.total_cmp(&b.0));
    Some(pairs)
}

/// What is new in `vector` beside a `basis`, at unit length, unless that is only round-off. Both are in this `metric`.
pub fn orthonormalized(
    mut vector: Vec<f64>,
    basis: &[Vec<f64>],
    metric: &dyn Fn(&[f64]) -> Cow<[f64]>,
) -> Option<Vec<f64>> {
    let norm = |x: &[f64]| dense::dot(x, &metric(x)).sqrt();
    let mut length = norm(&vector);
    // Two passes are enough: if the second still removes much, the first left only noise.
    for least_fraction in [0.0, 0.5] {
        let overlap = combine(basis, &overlaps(basis, &metric(&vector)), vector.len());
        dense::add_scaled(&mut vector, -1.0, &overlap);
        let before = std::mem::replace(&mut length, norm(&vector));
        if !length.is_normal() || length <= least_fraction * before {
            return None;
        }
    }
    dense::scale(&mut vector, length.recip());
    Some(vector)
}

/// The dot product of each of `vectors` with `other`.
pub fn overlaps(vectors: &[Vec<f64>], other: &[f64]) -> Vec<f64> {
    parallel::map(vectors, |vector| dense::dot(vector, other))
}

/// The sum of `vectors` times their `weights`.
pub fn combine(vectors: &[Vec<f64>], weights: &[f64], size: usize) -> Vec<f64> {
    let mut sum = vec![0.0; size];
    parallel::for_each(sum.chunks_mut(ROWS_PER_TASK).enumerate(), |(task, sum)| {
        vectors
            .iter()
            .zip(weights)
            .for_each(|(vector, &weight)| dense::add_scaled(sum, weight, &vector[task * ROWS_PER_TASK..]));
    });
    sum
}

/// How many vectors the search for `count` eigenvalues improves at once.
pub fn block_size(count: usize) -> usize {
    count + 3 + count / 4
}

/// The vectors of a full subspace and of its products, in the search for `count` eigenvalues.
pub fn vectors_kept(count: usize) -> usize {
    2 * MOST_BLOCKS * block_size(count)
}

/// The `count` lowest eigenvalues with their B-orthonormal vectors, or `None` if they do not converge.
/// `random` gives vectors in the operator's space, and errors below `noise` are accepted.
pub fn lowest_eigenpairs(
    operator: &mut impl Operator,
    count: usize,
    noise: f64,
    mut random: impl FnMut() -> Vec<f64>,
) -> Option<Vec<(f64, Vec<f64>)>> {
    let starts = (0..block_size(count)).map(|_| random()).collect();
    let goal = EigenGoal { relative: TOLERANCE, noise, most_iterations: MOST_ITERATIONS };
    let RitzBlock { mut pairs, converged } = lowest_block(operator, count, goal, starts)?;
    let is_done = converged >= count.min(pairs.len());
    pairs.truncate(count);
    is_done.then_some(pairs)
}

/// An eigenvalue λ may have the error `relative` |λ| + `noise`.
#[derive(Clone, Copy)]
pub struct EigenGoal {
    pub relative: f64,
    pub noise: f64,
    pub most_iterations: usize,
}

/// Where a search ended. It can start the search in an operator that is near this one.
pub struct RitzBlock {
    /// Lowest first.
    pub pairs: Vec<(f64, Vec<f64>)>,
    /// How many have converged, before the first that has not.
    pub converged: usize,
}

/// Improves these `starts` until the lowest `count` have converged, or the iterations run out. `None` if they are not finite.
pub fn lowest_block(
    operator: &mut impl Operator,
    count: usize,
    EigenGoal { relative, noise, most_iterations }: EigenGoal,
    starts: Vec<Vec<f64>>,
) -> Option<RitzBlock> {
    let block = block_size(count);
    let mut space = Subspace { basis: Vec::new(), products: Vec::new(), projected: DMatrix::zeros(0, 0) };
    let size = starts[0].len();
    starts.into_iter().for_each(|start| space.extend(start, operator));
    for iteration in 1..=most_iterations {
        interrupt::check();
        let pairs = sorted_eigenpairs(space.projected.clone())?;
        let (mut vectors, mut corrections, mut converged) = (Vec::new(), Vec::new(), pairs.len().min(block));
        for (index, (value, weights)) in pairs.iter().take(block).enumerate() {
            let (vector, mut residual) =
                (combine(&space.basis, weights, size), combine(&space.products, weights, size));
            dense::add_scaled(&mut residual, -value, &operator.metric(&vector));
            let correction = operator.precondition(&residual);
            // rᵀA⁻¹r is about the error of the eigenvalue.
            if dense::dot(&residual, &correction) > relative.max(TOLERANCE) * value.abs() + noise {
                converged = converged.min(index);
                corrections.push(correction);
            }
            vectors.push((*value, vector));
        }
        if converged >= count.min(vectors.len()) || iteration == most_iterations {
            let is_finite = vectors.iter().all(|(value, _)| value.is_finite());
            return is_finite.then_some(RitzBlock { pairs: vectors, converged });
        }
        if space.basis.len() + corrections.len() > MOST_BLOCKS * block {
            space.shrink_to(&pairs[..2 * block]);
        }
        corrections.into_iter().for_each(|correction| space.extend(correction, operator));
    }
    None
}
