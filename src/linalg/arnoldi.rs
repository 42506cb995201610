//! GMRES in the norm rᵀH⁻¹r of a symmetric preconditioner H, by Arnoldi's process (Saad and Schultz 1986).
//!
//! That norm weighs soft and stiff modes by their energy. Unlike [`Gmres`](super::Gmres), this cannot stall on a matrix
//! that is far from symmetric, but it has its solution only at the end.

use crate::math::dense;

/// A vector r, and H⁻¹r.
pub struct Preconditioned {
    pub vector: Vec<f64>,
    pub solved: Vec<f64>,
}

impl Preconditioned {
    /// rᵀH⁻¹r.
    pub fn squared_norm(&self) -> f64 {
        dense::dot(&self.vector, &self.solved)
    }
}

/// The solution so far of A x = b.
pub struct Arnoldi {
    /// It is orthonormal. The last has yet to be multiplied by A.
    basis: Vec<Preconditioned>,
    /// The columns of the Hessenberg matrix, which Givens rotations with these cosines and sines have made triangular.
    columns: Vec<Vec<f64>>,
    rotations: Vec<[f64; 2]>,
    /// b in the basis, rotated likewise.
    rhs: Vec<f64>,
}

impl Arnoldi {
    pub fn new(rhs: Preconditioned) -> Self {
        let mut arnoldi =
            Self { basis: Vec::new(), columns: Vec::new(), rotations: Vec::new(), rhs: Vec::new() };
        let norm = arnoldi.extend_basis(rhs);
        arnoldi.rhs.push(norm);
        arnoldi
    }

    /// The square of the residual's norm.
    pub fn squared_residual(&self) -> f64 {
        self.rhs[self.columns.len()].powi(2)
    }

    /// What A is to multiply next.
    pub fn direction(&self) -> &[f64] {
        &self.basis[self.columns.len()].solved
    }

    /// Takes in the `product` of A with [`Self::direction`]. `precondition` applies H⁻¹.
    pub fn advance<E>(
        &mut self,
        mut product: Vec<f64>,
        precondition: impl FnOnce(Vec<f64>) -> Result<Preconditioned, E>,
    ) -> Result<(), E> {
        let mut column = Vec::new();
        for old in &self.basis {
            let overlap = dense::dot(&old.solved, &product);
            dense::add_scaled(&mut product, -overlap, &old.vector);
            column.push(overlap);
        }
        let below = self.extend_basis(precondition(product)?);
        for (row, [cosine, sine]) in self.rotations.iter().enumerate() {
            let (upper, lower) = (column[row], column[row + 1]);
            column[row] = cosine * upper + sine * lower;
            column[row + 1] = cosine * lower - sine * upper;
        }
        let last = self.columns.len();
        let diagonal = column[last].hypot(below);
        let (cosine, sine) = (column[last] / diagonal, below / diagonal);
        column[last] = diagonal;
        self.rhs.push(-sine * self.rhs[last]);
        self.rhs[last] *= cosine;
        self.rotations.push([cosine, sine]);
        self.columns.push(column);
        Ok(())
    }

    /// Sets `x` to the point of least residual among the directions so far.
    pub fn solution(mut self, x: &mut [f64]) {
        x.fill(0.0);
        for (index, column) in self.columns.iter().enumerate().rev() {
            let amount = self.rhs[index] / column[index];
            dense::add_scaled(&mut self.rhs[..index], -amount, &column[..index]);
            dense::add_scaled(x, amount, &self.basis[index].solved);
        }
    }

    /// Returns the norm of `new`.
    fn extend_basis(&mut self, mut new: Preconditioned) -> f64 {
        let norm = new.squared_norm().abs().sqrt();
        if norm > 0.0 {
            dense::scale(&mut new.vector, norm.recip());
            dense::scale(&mut new.solved, norm.recip());
        }
        self.basis.push(new);
        norm
    }
}
