//! A vector that is a polynomial in τ.

use crate::math::dense;

/// p(τ) = Σ τʲ/j! pⱼ.
pub struct VectorPolynomial {
    /// The pⱼ, which are its derivatives at 0. There is at least one, and any later one that comes last is not zero.
    derivatives: Vec<Vec<f64>>,
}

/// 1/n!, which is zero for a negative n.
pub fn inverse_factorial(n: i32) -> f64 {
    if n < 0 { 0.0 } else { 1.0 / f64::from((1..=n).product::<i32>()) }
}

impl VectorPolynomial {
    pub fn new(mut derivatives: Vec<Vec<f64>>) -> Self {
        while let [_, .., last] = &derivatives[..]
            && last.iter().all(|&entry| entry == 0.0)
        {
            derivatives.pop();
        }
        Self { derivatives }
    }

    pub fn derivatives(&self) -> &[Vec<f64>] {
        &self.derivatives
    }

    /// At τ = 1, once it has been integrated from 0 so many `times`. A negative number differentiates it.
    pub fn integrated(&self, times: i32) -> Vec<f64> {
        let mut sum = vec![0.0; self.derivatives[0].len()];
        for (order, derivative) in (0..).zip(&self.derivatives) {
            dense::add_scaled(&mut sum, inverse_factorial(order + times), derivative);
        }
        sum
    }
}
