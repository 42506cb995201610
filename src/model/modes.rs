//! The lowest natural vibrations: K φ = ω² M φ on the free unknowns.

use super::{Jacobian, Model, State, Structure};
use crate::linear::{Cholesky, LinearSolver, Operator, lowest_eigenpairs};
use crate::math::{Random, dense};
use crate::sparse::BlockMatrix;

/// As shares of ω_max²: the least shift that lets a free body's K be factorised; the accuracy that is asked
/// of any ω²; and what counts as zero.
const SHIFT: f64 = 1e-12;
const NOISE: f64 = 1e-18;
const ZERO: f64 = 1e-14;

pub struct Mode {
    /// In rad/s. It is 0 for a rigid motion or a mechanism, and negative for a mode that grows at that rate.
    pub omega: f64,
    /// The share of the free mass that takes part in it, along each axis.
    pub effective_mass: [f64; 3],
}

/// M^-½ (K + σ M) M^-½.
struct Shifted {
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
    /// M^½ and M^-½, on the free unknowns.
    roots: Vec<f64>,
    inverse_roots: Vec<f64>,
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

impl Operator for Shifted {
    fn multiply(&mut self, x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        self.matrix.multiply_transposed(&times(x, &self.inverse_roots), &mut product);
        times(&product, &self.inverse_roots)
    }

    fn precondition(&mut self, x: &[f64]) -> Vec<f64> {
        let mut solution = times(x, &self.roots);
        self.factor.solve(&self.matrix, &mut solution, 0.0).expect("a solve with a factor cannot fail");
        times(&solution, &self.roots)
    }
}

impl Model {
    pub fn free_unknowns(&self) -> usize {
        self.unknowns() - self.pinned.len()
    }

    /// The `count` lowest modes about `state`, or `None` if they do not converge. `omega_max` sets the scale.
    pub fn lowest_modes(&self, state: &State, count: usize, omega_max: f64) -> Option<Vec<Mode>> {
        let still = State { velocity: vec![0.0; self.unknowns()], ..state.clone() };
        let mut operator = Shifted {
            matrix: self.new_matrix(),
            factor: Cholesky::new(self.analysis().clone()),
            roots: self.mass.iter().zip(&self.free).map(|(mass, free)| mass.sqrt() * free).collect(),
            inverse_roots: self.mobility.iter().map(|mobility| mobility.sqrt()).collect(),
        };
        let scale = if omega_max > 0.0 { omega_max * omega_max } else { 1.0 };
        // An unstable state needs a shift past its negative eigenvalues.
        let shift = (0..16).map(|power| SHIFT * scale * 10f64.powi(power)).find(|&shift| {
            self.assemble(
                still.kinematics(),
                Jacobian::STIFFNESS,
                Structure::Symmetric,
                &mut operator.matrix,
            );
            operator.matrix.add_to_diagonal(shift, &self.mass);
            operator.factor.factorize(&operator.matrix).is_ok()
        })?;
        let mut random = Random::new(0);
        let pairs = lowest_eigenpairs(&mut operator, count, NOISE * scale, || {
            times(&random.vector(self.unknowns()), &self.free)
        })?;
        let translations = [0, 1, 2].map(|axis| {
            (0..)
                .zip(&operator.roots)
                .map(|(unknown, root)| root * f64::from(unknown % 3 == axis))
                .collect::<Vec<f64>>()
        });
        let mode = |(value, vector): (f64, Vec<f64>)| {
            let square = value - shift;
            Mode {
                omega: if square.abs() < ZERO * scale { 0.0 } else { square.abs().sqrt().copysign(square) },
                effective_mass: translations
                    .each_ref()
                    .map(|along| (dense::dot(along, &vector).powi(2) / dense::dot(along, along)).max(0.0)),
            }
        };
        Some(pairs.into_iter().map(mode).collect())
    }
}
