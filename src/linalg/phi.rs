//! The exact solution of a small linear ODE with polynomial forcing, as sums of the functions φₖ(A) = Σ Aⁿ / (n + k)!.

use nalgebra::{DMatrix, DVector};

/// The repeated integrals of the solution that [`propagate`] gives.
pub const INTEGRALS: usize = 3;

/// Solves x′ = A x + Σ τʲ/j! bⱼ from x(0) = `start`, where the bⱼ are the columns of `forcing`, of which there must be one.
/// Column 0 of the result is x(1), and column k is its k-fold integral from 0 to 1. `None` if they are not finite.
///
/// One exponential of a bordered matrix holds them all (Al-Mohy and Higham 2011).
pub fn propagate(
    matrix: &DMatrix<f64>,
    start: &DVector<f64>,
    forcing: &DMatrix<f64>,
) -> Option<DMatrix<f64>> {
    let (size, terms) = forcing.shape();
    let border = terms + INTEGRALS;
    // A large border would add squarings, and each costs accuracy.
    let scale = start.amax().max(forcing.amax()).max(f64::MIN_POSITIVE);
    let mut bordered = DMatrix::zeros(size + border, size + border);
    bordered.view_mut((0, 0), (size, size)).copy_from(matrix);
    for row in 0..size {
        for term in 0..terms {
            bordered[(row, size + terms - 1 - term)] = forcing[(row, term)] / scale;
        }
        bordered[(row, size + terms)] = start[row] / scale;
    }
    for row in size..size + border - 1 {
        bordered[(row, row + 1)] = 1.0;
    }
    // The exponential picks its squarings from the tenth power.
    if !bordered.iter().all(|entry| entry.powi(12).is_finite()) {
        return None;
    }
    let exponential = bordered.exp();
    let mut solution = exponential.view((0, size + terms - 1), (size, 1 + INTEGRALS)) * scale;
    let mut end = solution.column_mut(0);
    end += exponential.view((0, 0), (size, size)) * start;
    solution.iter().all(|entry| entry.is_finite()).then_some(solution)
}
