//! The first guess at a stage's solution, from those of the stages before it.

use crate::math::dense;
use nalgebra::{SMatrix, SVector};
use serde::{Deserialize, Serialize};

/// Two terms predict one damped vibration exactly, whether or not the step resolves it. A third follows
/// a drift as well, and more than that only magnify the solver's own error.
const TERMS: usize = 3;

/// Keeps the fit well posed where successive increments are nearly parallel.
const RIDGE: f64 = 1e-8;

#[derive(Clone, Deserialize, Serialize)]
pub struct Predictor {
    /// The latest increments, of whichever stage, newest first, and their inner products in the mass norm.
    increments: [Vec<f64>; TERMS + 1],
    products: [[f64; TERMS + 1]; TERMS + 1],
    /// For each stage of a step: its increment is guessed as this combination of the latest ones.
    coefficients: Vec<[f64; TERMS]>,
    /// The position weight that the increments are for.
    weight: f64,
}

impl Predictor {
    pub fn new(size: usize) -> Self {
        Self {
            increments: std::array::from_fn(|_| vec![0.0; size]),
            products: Default::default(),
            coefficients: Default::default(),
            weight: f64::NAN,
        }
    }

    /// Fits the linear recurrence that would best have predicted the `increment` of this `stage`.
    pub fn record(&mut self, stage: usize, increment: &[f64], mass: &[f64]) {
        self.increments.rotate_right(1);
        dense::copy(&mut self.increments[0], increment);
        let mut products = SMatrix::<f64, { TERMS + 1 }, { TERMS + 1 }>::from(self.products);
        let earlier = products.fixed_view::<TERMS, TERMS>(0, 0).into_owned();
        products.fixed_view_mut::<TERMS, TERMS>(1, 1).copy_from(&earlier);
        for (age, other) in self.increments.iter().enumerate() {
            let product = dense::sum_of([increment, other, mass], |[a, b, mass]| a * b * mass);
            (products[(0, age)], products[(age, 0)]) = (product, product);
        }
        let ridge =
            SMatrix::from_diagonal(&SVector::from_fn(
                |age, _| if age == 0 { 0.0 } else { RIDGE * earlier[(0, 0)] },
            ));
        let fitted =
            (earlier + ridge).cholesky().map(|factor| factor.solve(&products.fixed_view::<TERMS, 1>(1, 0)));
        self.coefficients.resize(self.coefficients.len().max(stage + 1), [0.0; TERMS]);
        self.coefficients[stage] = fitted.unwrap_or_default().into();
        self.products = products.into();
    }

    /// An increment is the position `weight` times an acceleration, and it is the acceleration that carries over.
    pub fn guess(&mut self, stage: usize, weight: f64, increment: &mut [f64]) {
        let ratio = weight / std::mem::replace(&mut self.weight, weight);
        if ratio.is_normal() && ratio != 1.0 {
            self.increments.iter_mut().for_each(|earlier| dense::scale(earlier, ratio));
            dense::scale(self.products.as_flattened_mut(), ratio * ratio);
        }
        let fit = self.coefficients.get(stage).copied().filter(|&fit| self.is_modest(fit.into()));
        let ([a, b, c], [latest, earlier, earliest, _]) = (fit.unwrap_or_default(), &self.increments);
        dense::assign(increment, [latest, earlier, earliest], |[x, y, z]| a * x + b * y + c * z);
    }

    /// A guess over twice the size of the latest increments comes from a jolt, not from a trend.
    fn is_modest(&self, fit: SVector<f64, TERMS>) -> bool {
        let products = SMatrix::<f64, { TERMS + 1 }, { TERMS + 1 }>::from(self.products);
        fit.dot(&(products.fixed_view::<TERMS, TERMS>(0, 0) * fit))
            <= 4.0 * products[(0, 0)].max(products[(1, 1)])
    }
}
