//! The lowest natural vibrations: K φ = ω² M φ on the free unknowns.

use super::{Jacobian, Model, State, Structure};
use crate::linear::{Cholesky, LinearSolver, Operator, combine, lowest_eigenpairs, sorted_eigenpairs};
use crate::math::{Random, dense};
use crate::sparse::BlockMatrix;
use nalgebra::DMatrix;

/// As shares of ω_max²: the least shift that lets a free body's K be factorised; and the accuracy that is asked
/// of any ω².
const SHIFT: f64 = 1e-12;
const NOISE: f64 = 1e-19;

/// Modes far below the shift all look alike to the factor, and would seem to have converged. They are sought
/// again with this one.
const SMALL_SHIFT: f64 = 1e-16;

/// The factor magnifies round-off along rigid motions by one over the shift. Where that stalls the search, this is tried.
const LARGE_SHIFT: f64 = 1e-8;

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

    /// The `count` lowest modes about `state`, or `None` if they do not converge. `omega_max` sets the scale,
    /// and frequencies below `resolution` count as zero.
    pub fn lowest_modes(&self, state: &State, count: usize, scales: [f64; 2]) -> Option<Vec<Mode>> {
        let modes = [SHIFT, LARGE_SHIFT]
            .into_iter()
            .find_map(|shift| self.shifted_modes(state, count, scales, shift))?;
        let is_low = |mode: &Mode| mode.omega != 0.0 && mode.omega.powi(2) < SHIFT * scales[0].powi(2);
        if modes.iter().any(is_low) {
            self.shifted_modes(state, count, scales, SMALL_SHIFT)
        } else {
            Some(modes)
        }
    }

    fn shifted_modes(
        &self,
        state: &State,
        count: usize,
        [omega_max, resolution]: [f64; 2],
        least_shift: f64,
    ) -> Option<Vec<Mode>> {
        let still = State { velocity: vec![0.0; self.unknowns()], ..state.clone() };
        let (matrix, analysis) = self.matrix_with(&still.touch.keys().collect::<Vec<_>>());
        let mut operator = Shifted {
            matrix,
            factor: Cholesky::new(analysis),
            roots: self.mass.iter().zip(&self.free).map(|(mass, free)| mass.sqrt() * free).collect(),
            inverse_roots: self.mobility.iter().map(|mobility| mobility.sqrt()).collect(),
        };
        let scale = if omega_max > 0.0 { omega_max * omega_max } else { 1.0 };
        // An unstable state needs a shift past its negative eigenvalues.
        (0..20).map(|power| least_shift * scale * 10f64.powi(power)).find(|&shift| {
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
        let vectors: Vec<Vec<f64>> = pairs.into_iter().map(|(_, vector)| vector).collect();
        let pairs = self.refine(&still, &vectors, &operator.inverse_roots)?;
        // All the eigenvalues share the round-off of the largest.
        let resolution = resolution.max((16.0 * f64::EPSILON * pairs.last()?.0).sqrt());
        let mode = |(square, vector): (f64, Vec<f64>)| Mode {
            omega: if square.abs().sqrt() <= resolution { 0.0 } else { square.abs().sqrt().copysign(square) },
            effective_mass: translations
                .each_ref()
                .map(|along| (dense::dot(along, &vector).powi(2) / dense::dot(along, along)).max(0.0)),
        };
        Some(pairs.into_iter().map(mode).collect())
    }

    /// Solves again within the span of `vectors`. Each entry of the assembled matrix has a round-off that can
    /// exceed the lowest ω². Element by element, a rigid motion cancels before it meets the stiffness.
    fn refine(
        &self,
        state: &State,
        vectors: &[Vec<f64>],
        inverse_roots: &[f64],
    ) -> Option<Vec<(f64, Vec<f64>)>> {
        let (count, mut product) = (vectors.len(), vec![0.0; self.unknowns()]);
        let mut projected = DMatrix::zeros(count, count);
        for (column, vector) in vectors.iter().enumerate() {
            self.multiply(
                state.kinematics(),
                Jacobian::STIFFNESS,
                &times(vector, inverse_roots),
                &mut product,
            );
            let scaled = times(&product, inverse_roots);
            projected
                .column_mut(column)
                .iter_mut()
                .zip(vectors)
                .for_each(|(entry, other)| *entry = dense::dot(other, &scaled));
        }
        let pairs = sorted_eigenpairs((&projected + projected.transpose()) * 0.5)?;
        Some(
            pairs
                .into_iter()
                .map(|(value, weights)| (value, combine(vectors, &weights, self.unknowns())))
                .collect(),
        )
    }

    /// Whether the stiffness at `state` is symmetric on the free unknowns. A pressure's is not, on a surface
    /// with a free edge.
    pub fn is_conservative(&self, state: &State) -> bool {
        let mut random = Random::new(0);
        let directions = [(); 2].map(|()| times(&random.vector(self.unknowns()), &self.free));
        let [first, second] = directions.each_ref().map(|direction| {
            let mut product = vec![0.0; direction.len()];
            self.loads.iter().for_each(|load| {
                load.term.add_product(state.kinematics(), Jacobian::STIFFNESS, direction, &mut product)
            });
            product
        });
        (dense::dot(&directions[0], &second) - dense::dot(&directions[1], &first)).abs()
            <= 1e-9 * dense::norm(&first)
    }
}
