//! Preconditioned conjugate gradients (PCG), for any operator.

use super::{Indefinite, Solved};
use crate::math::dense;

/// A symmetric positive definite A, with a preconditioner P and a stopping rule.
pub trait PcgSystem {
    /// Sets `out` to P⁻¹ `residual`.
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]);

    /// Sets `out` to A p.
    fn multiply(&mut self, direction: SearchDirection, out: &mut [f64]);

    /// Whether to stop at this `residual` r, where `size` is rᵀP⁻¹r and `first` was its first value.
    fn is_solved(&self, residual: &[f64], size: f64, first: f64) -> bool;
}

/// p = P⁻¹r + β p_previous.
#[derive(Clone, Copy)]
pub struct SearchDirection<'a> {
    pub p: &'a [f64],
    pub residual: &'a [f64],
    pub beta: f64,
}

/// The iteration's scratch vectors.
#[derive(Default)]
pub struct Pcg {
    residual: Vec<f64>,
    direction: Vec<f64>,
    product: Vec<f64>,
}

impl Pcg {
    /// Overwrites the right-hand side `x` with the solution, or with the last iterate.
    pub fn solve(
        &mut self,
        system: &mut dyn PcgSystem,
        x: &mut [f64],
        max_iterations: usize,
    ) -> Result<Solved, Indefinite> {
        let Self { residual, direction, product } = self;
        x.clone_into(residual);
        direction.resize(x.len(), 0.0);
        product.resize(x.len(), 0.0);
        x.fill(0.0);
        let (mut first, mut previous) = (None, f64::INFINITY);
        for iterations in 0..max_iterations {
            system.precondition(residual, product);
            let size = dense::dot(product, residual);
            if system.is_solved(residual, size, *first.get_or_insert(size)) {
                return Ok(Solved { iterations, converged: true });
            }
            let beta = size / previous;
            if iterations == 0 {
                dense::copy(direction, product);
            } else {
                dense::update(direction, [product], |direction, [update]| update + beta * direction);
            }
            system.multiply(SearchDirection { p: direction, residual, beta }, product);
            let curvature = dense::dot(direction, product);
            if !(curvature > 0.0 && size > 0.0) {
                return Err(Indefinite);
            }
            dense::add_scaled(x, size / curvature, direction);
            dense::add_scaled(residual, -size / curvature, product);
            previous = size;
        }
        Ok(Solved { iterations: max_iterations, converged: false })
    }
}
