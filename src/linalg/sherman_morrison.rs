//! Solving with A + Σ v vᵀ by a factor of the sparse A alone (the Sherman-Morrison formula).

use super::BlockMatrix;
use crate::math::dense;

/// For each dense part v vᵀ of a matrix: z / (1 + v · z), where z solves for v with the parts before it.
#[derive(Default)]
pub struct ShermanMorrison(Vec<Vec<f64>>);

impl ShermanMorrison {
    /// `solve_sparse` applies A⁻¹ in place.
    pub fn new(matrix: &BlockMatrix, solve_sparse: &mut dyn FnMut(&mut [f64])) -> Self {
        let mut updates = Self::default();
        for outer in matrix.outers() {
            let mut response = vec![0.0; 3 * matrix.graph().nodes()];
            outer.add_scaled(1.0, &mut response);
            solve_sparse(&mut response);
            updates.correct(matrix, &mut response);
            let scale = (1.0 + outer.dot(&response)).recip();
            dense::scale(&mut response, scale);
            updates.0.push(response);
        }
        updates
    }

    /// Turns `x` = A⁻¹b into the solution with the whole `matrix`.
    pub fn correct(&self, matrix: &BlockMatrix, x: &mut [f64]) {
        for (outer, response) in matrix.outers().iter().zip(&self.0) {
            dense::add_scaled(x, -outer.dot(x), response);
        }
    }
}
