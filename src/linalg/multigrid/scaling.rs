//! The change of DOFs that turns a matrix's diagonal blocks into identities. Alone, it is block Jacobi.

use super::blocks::{Block, product, transposed};
use crate::linalg::Indefinite;

/// For each diagonal block D, the S with Sᵀ D S = I. An DOF whose diagonal entry is zero is left out.
pub struct Scaling<const N: usize>(pub Vec<Block<f64, N, N>>);

impl<const N: usize> Scaling<N> {
    pub fn new(diagonal: &[Block<f64, N, N>]) -> Result<Self, Indefinite> {
        diagonal.iter().map(orthonormal_axes).collect::<Result<_, _>>().map(Self)
    }

    /// Takes loads to the scaled DOFs.
    pub fn enter(&self, loads: &[f64], out: &mut [f64]) {
        for ((out, load), scale) in out.as_chunks_mut().0.iter_mut().zip(loads.as_chunks().0).zip(&self.0) {
            [*out] = product(&transposed(scale), &[*load]);
        }
    }

    /// Takes a solution back from them.
    pub fn leave(&self, x: &mut [f64]) {
        for (x, scale) in x.as_chunks_mut().0.iter_mut().zip(&self.0) {
            [*x] = product(scale, &[*x]);
        }
    }
}

/// Gram and Schmidt's method on the axes, in the inner product of `block`.
fn orthonormal_axes<const N: usize>(block: &Block<f64, N, N>) -> Result<Block<f64, N, N>, Indefinite> {
    let inner = |a: &[f64; N], b: &[f64; N]| -> f64 {
        product(block, &[*b])[0].iter().zip(a).map(|(image, a)| image * a).sum()
    };
    let mut axes = [[0.0; N]; N];
    for j in (0..N).filter(|&j| block[j][j] != 0.0) {
        let mut axis = [0.0; N];
        axis[j] = 1.0;
        for earlier in &axes[..j] {
            let coefficient = inner(earlier, &axis);
            axis.iter_mut().zip(earlier).for_each(|(entry, earlier)| *entry -= coefficient * earlier);
        }
        let length =
            Some(inner(&axis, &axis).sqrt()).filter(|length| length.is_normal()).ok_or(Indefinite)?;
        axes[j] = axis.map(|entry| entry / length);
    }
    Ok(axes)
}
