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
    increments: [Vec<f64>; TERMS],
    products: [[f64; TERMS]; TERMS],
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

    /// Takes in the increments of stages that were solved together, from the `first` on. For each, it fits the linear
    /// recurrence that would best have predicted it.
    pub fn record<'a>(
        &mut self,
        first: usize,
        increments: impl IntoIterator<Item = &'a [f64]>,
        mass: &[f64],
    ) {
        let with_latest = |own: &Self, increment: &[f64]| {
            SVector::<f64, TERMS>::from_fn(|age, _| mass_product(increment, &own.increments[age], mass))
        };
        let increments: Vec<_> = increments.into_iter().map(|own| (own, with_latest(self, own))).collect();
        let mut normal = SMatrix::<f64, TERMS, TERMS>::from(self.products);
        for age in 1..TERMS {
            normal[(age, age)] += RIDGE * normal[(0, 0)];
        }
        let factor = normal.cholesky();
        self.coefficients.resize(self.coefficients.len().max(first + increments.len()), [0.0; TERMS]);
        for (index, (increment, products)) in increments.into_iter().enumerate() {
            self.coefficients[first + index] =
                factor.map(|own| own.solve(&products)).unwrap_or_default().into();
            let products = if index == 0 { products } else { with_latest(self, increment) };
            self.push(increment, products.into(), mass);
        }
    }

    /// `products` are those of `increment` with the latest ones.
    fn push(&mut self, increment: &[f64], products: [f64; TERMS], mass: &[f64]) {
        self.increments.rotate_right(1);
        dense::copy(&mut self.increments[0], increment);
        let earlier = self.products;
        self.products = std::array::from_fn(|row| {
            std::array::from_fn(|column| match (row, column) {
                (0, 0) => mass_product(increment, increment, mass),
                (0, age) | (age, 0) => products[age - 1],
                _ => earlier[row - 1][column - 1],
            })
        });
    }

    /// An increment is the position `weight` times an acceleration, and it is the acceleration that carries over.
    pub fn guess(&mut self, stage: usize, weight: f64, increment: &mut [f64]) {
        let ratio = weight / std::mem::replace(&mut self.weight, weight);
        if ratio.is_normal() && ratio != 1.0 {
            self.increments.iter_mut().for_each(|earlier| dense::scale(earlier, ratio));
            dense::scale(self.products.as_flattened_mut(), ratio * ratio);
        }
        let fit = self.coefficients.get(stage).copied().filter(|&fit| self.is_modest(fit.into()));
        let ([a, b, c], [latest, earlier, earliest]) = (fit.unwrap_or_default(), &self.increments);
        dense::assign(increment, [latest, earlier, earliest], |[x, y, z]| a * x + b * y + c * z);
    }

    /// A guess over twice the size of the latest increments comes from a jolt, not from a trend.
    fn is_modest(&self, fit: SVector<f64, TERMS>) -> bool {
        fit.dot(&(SMatrix::from(self.products) * fit)) <= 4.0 * self.products[0][0].max(self.products[1][1])
    }
}

fn mass_product(a: &[f64], b: &[f64], mass: &[f64]) -> f64 {
    dense::sum_of([a, b, mass], |[a, b, mass]| a * b * mass)
}
