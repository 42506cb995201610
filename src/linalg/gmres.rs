//! A flexible Krylov method for systems that may be unsymmetric or indefinite.
//!
//! While the matrix seems definite, the residual is kept orthogonal to the directions, which minimises the error's
//! energy. Otherwise it is GMRES, in its conjugate-residual form. That cannot break down, but it is slower on a stiff
//! body, whose residual is mostly harmless noise in the stiff modes.

use crate::math::dense;

/// The most directions that are kept before a restart.
const MEMORY: usize = 60;

/// A direction must meet this fraction of the curvature that the preconditioner promised, or the matrix is in doubt.
const LEAST_CURVATURE: f64 = 0.01;

/// Holds the directions tried so far, and their products with the matrix.
#[derive(Default)]
pub struct Gmres {
    directions: Vec<[Vec<f64>; 2]>,
    used: usize,
    minimizes_residual: bool,
}

impl Gmres {
    pub fn restart(&mut self) {
        self.used = 0;
        self.minimizes_residual = false;
    }

    /// Adds `direction`, whose product with the matrix is `product`, to the search space, and moves `x` to the best
    /// point in that. A `residual` is measured in the norm with the given `weights`.
    pub fn advance(
        &mut self,
        direction: &[f64],
        product: &[f64],
        weights: &[f64],
        x: &mut [f64],
        residual: &mut [f64],
    ) {
        if self.used == MEMORY {
            self.used = 0;
            self.minimizes_residual = true;
        } else if self.used == self.directions.len() {
            self.directions.push(Default::default());
        }
        let minimizes_residual = self.minimizes_residual;
        let test = |[direction, product]: &[Vec<f64>; 2], forces: &[f64]| match minimizes_residual {
            true => dense::sum_of([product, forces, weights], |[a, b, weight]| a * b * weight),
            false => dense::dot(direction, forces),
        };
        let (earlier, rest) = self.directions.split_at_mut(self.used);
        let new = &mut rest[0];
        direction.clone_into(&mut new[0]);
        product.clone_into(&mut new[1]);
        for old in earlier {
            let overlap = test(old, &new[1]);
            new.iter_mut().zip(old).for_each(|(new, old)| dense::add_scaled(new, -overlap, old));
        }
        let (curvature, slope) = (test(new, &new[1]), test(new, residual));
        let is_definite = curvature.is_normal() && curvature > LEAST_CURVATURE * slope.abs();
        if !minimizes_residual && !is_definite {
            self.used = 0;
            self.minimizes_residual = true;
            return self.advance(direction, product, weights, x, residual);
        } else if !curvature.is_normal() {
            self.used = 0;
            return;
        }
        dense::add_scaled(x, slope / curvature, &new[0]);
        dense::add_scaled(residual, -slope / curvature, &new[1]);
        new.iter_mut().for_each(|vector| dense::scale(vector, curvature.sqrt().recip()));
        self.used += 1;
    }
}
