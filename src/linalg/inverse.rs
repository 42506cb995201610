//! Chosen blocks of the inverse of a factorised matrix.
//!
//! With A⁻¹ = S L⁻ᵀ L⁻¹ S, the block between nodes i and j is W_iᵀ W_j, where W_i is L⁻¹ S on the three DOFs of i.
//! W_i is zero but on the path from i to the root of the elimination tree, so it costs a small part of a solve.

use super::SymbolicFactor;
use super::panel::{FactorScalar, PADDING};
use super::substitution::Panels;
use crate::math::{Mat3, dense};

/// W for one node.
#[derive(Default)]
pub struct InverseColumns {
    /// From the root down: each supernode of the path, with the number of `rows` up to its last.
    path: Vec<(usize, usize)>,
    /// In that order, each padded to a whole register.
    rows: Vec<[f64; 4]>,
}

impl InverseColumns {
    /// The block of the inverse in the rows of its node and the columns of `other`'s.
    pub fn block_with(&self, other: &Self) -> Mat3<f64> {
        let shared = self.path.iter().zip(&other.path).take_while(|(own, other)| own == other);
        let length = shared.last().map_or(0, |(&(_, length), _)| length);
        dense::vectorized(
            #[inline(always)]
            || {
                let mut sums = [[0.0; 4]; 3];
                for (own, other) in self.rows[..length].iter().zip(&other.rows[..length]) {
                    for (sum, own) in sums.iter_mut().zip(own) {
                        *sum = std::array::from_fn(|j| sum[j] + own * other[j]);
                    }
                }
                Mat3::from_fn(|i, j| sums[i][j])
            },
        )
    }
}

impl SymbolicFactor {
    /// For the `factor` of S A S, where S has these `scales` on its diagonal.
    pub(super) fn inverse_columns<T: FactorScalar>(
        &self,
        factor: &dyn Panels<T>,
        scales: &[f64],
        node: usize,
    ) -> InverseColumns {
        let (supernodes, mut columns) = (&self.tree.supernodes, InverseColumns::default());
        let Some(home) = self.homes[node] else { return columns };
        let first = supernodes.partition_point(|supernode| supernode.front <= home) - 1;
        let path: Vec<usize> = std::iter::successors(Some(first), |&own| supernodes[own].parent).collect();
        let mut length = 0;
        for &index in path.iter().rev() {
            length += supernodes[index].columns();
            columns.path.push((index, length));
        }
        columns.rows = vec![[0.0; 4]; length];
        let (mut front, mut next) = (Vec::new(), Vec::new());
        for axis in 0..3 {
            front.clear();
            front.resize(supernodes[first].rows + PADDING, T::default());
            front[home - supernodes[first].front + axis] = T::narrow(1.0);
            for &(index, end) in columns.path.iter().rev() {
                let supernode = &supernodes[index];
                factor.eliminate(index, &mut front);
                let (own, updates) = front.split_at(supernode.columns());
                for (row, &entry) in columns.rows[end - own.len()..].iter_mut().zip(own) {
                    row[axis] = entry.into() * scales[3 * node + axis];
                }
                next.clear();
                next.resize(
                    supernode.parent.map_or(0, |parent| supernodes[parent].rows + PADDING),
                    T::default(),
                );
                for (&place, update) in
                    self.tree.places_in_parent(supernode).iter().zip(updates.as_chunks::<3>().0)
                {
                    next.as_chunks_mut().0[place as usize] = *update;
                }
                std::mem::swap(&mut front, &mut next);
            }
        }
        columns
    }
}
