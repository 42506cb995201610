//! A Runge-Kutta method whose stages are coupled, as a [`Method`].

use super::{Method, MethodInfo, NewMethod};
use crate::integrate::schemes::{RungeKutta, Tableau};
use nalgebra::{Complex, DMatrix};
use std::sync::Arc;

pub fn new_coupled(tableau: Tableau) -> NewMethod {
    Arc::new(move || Box::new(RungeKutta::new(tableau.clone())))
}

impl Method for RungeKutta {
    fn info(&self) -> MethodInfo {
        MethodInfo::default()
    }

    /// R(z) = det(I − z A + z 1 bᵀ) / det(I − z A).
    fn stability_function(&self, z: Complex<f64>) -> Option<Complex<f64>> {
        let (a, b) = (&self.tableau().a, &self.tableau().b);
        let determinant = |of_weights: f64| {
            let entry = |i: usize, j: usize| {
                z * (of_weights * b[j] - a[i].get(j).unwrap_or(&0.0)) + f64::from(i == j)
            };
            DMatrix::from_fn(b.len(), b.len(), entry).determinant()
        };
        Some(determinant(1.0) / determinant(0.0))
    }
}
