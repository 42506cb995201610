//! Flexible GMRES in its conjugate-residual form, for systems that are unsymmetric or indefinite.

use crate::math::dense;

/// Holds the directions tried so far, and their products with the matrix, which are orthonormal.
#[derive(Default)]
pub struct Gmres {
    directions: Vec<[Vec<f64>; 2]>,
    used: usize,
}

impl Gmres {
    /// The most directions that are kept before a restart.
    const MEMORY: usize = 60;

    pub fn restart(&mut self) {
        self.used = 0;
    }

    /// Adds `direction`, whose product with the matrix is `product`, to the search space, and moves
    /// `x` to where the `residual` is least in the norm with the given `weights`.
    pub fn advance(
        &mut self,
        direction: &[f64],
        product: &[f64],
        weights: &[f64],
        x: &mut [f64],
        residual: &mut [f64],
    ) {
        let inner = |a: &[f64], b: &[f64]| dense::sum_of([a, b, weights], |[a, b, weight]| a * b * weight);
        self.used %= Self::MEMORY;
        if self.used == self.directions.len() {
            self.directions.push(Default::default());
        }
        let (earlier, rest) = self.directions.split_at_mut(self.used);
        let [new_direction, new_product] = &mut rest[0];
        direction.clone_into(new_direction);
        product.clone_into(new_product);
        for [direction, product] in earlier {
            let overlap = inner(new_product, product);
            dense::add_scaled(new_direction, -overlap, direction);
            dense::add_scaled(new_product, -overlap, product);
        }
        let length = inner(new_product, new_product).sqrt();
        if !length.is_normal() {
            return self.restart();
        }
        dense::scale(new_direction, length.recip());
        dense::scale(new_product, length.recip());
        let distance = inner(residual, new_product);
        dense::add_scaled(x, distance, new_direction);
        dense::add_scaled(residual, -distance, new_product);
        self.used += 1;
    }
}
