//! One level of the V-cycle: its smoother, and its way to the next.

use super::blocks::{Block, Blocks, product, transposed};
use super::scaling::Scaling;
use crate::linalg::Indefinite;
use crate::linalg::lanczos::estimate_largest_eigenvalue;
use crate::math::dense;

/// Lanczos's method comes to the top of the spectrum from below, to within this margin after so many iterations.
const LANCZOS_ITERATIONS: usize = 10;
pub const MARGIN: f64 = 1.1;

/// The degree of the polynomial that smooths before and after each coarse correction.
const DEGREE: usize = 2;

/// An approximate inverse that is linear and symmetric.
pub trait Cycle: Send {
    fn apply(&mut self, loads: &[f64], x: &mut [f64]);
}

/// A matrix with `N` DOFs at each node, in the DOFs that make its diagonal blocks identities.
pub struct ScaledMatrix<const N: usize> {
    scaling: Scaling<N>,
    diagonal: Vec<Block<f64, N, N>>,
    pub blocks: Blocks<f64, N, N>,
    /// No eigenvalue is larger.
    pub top: f64,
}

impl<const N: usize> ScaledMatrix<N> {
    /// A DOF whose entry of `diagonal` is zero is left out.
    pub fn new(mut blocks: Blocks<f64, N, N>, diagonal: Vec<Block<f64, N, N>>) -> Result<Self, Indefinite> {
        let scaling = Scaling::new(&diagonal)?;
        let scales = &scaling.0;
        blocks.update(|row, column, block| {
            *block = product(&transposed(&scales[row]), &product(block, &scales[column]));
        });
        let multiply = |x: &[f64], out: &mut [f64]| blocks.multiply(x, out, |_, product| product);
        let top =
            MARGIN * estimate_largest_eigenvalue(N * diagonal.len(), LANCZOS_ITERATIONS, multiply).max(1.0);
        Ok(Self { scaling, diagonal, blocks, top })
    }

    /// Takes some `motions` of a `node` to the scaled DOFs, by S⁻¹ = Sᵀ D.
    pub fn scaled<const C: usize>(&self, node: usize, motions: &Block<f64, N, C>) -> Block<f64, N, C> {
        product(&transposed(&self.scaling.0[node]), &product(&self.diagonal[node], motions))
    }
}

/// With `N` DOFs at each node, and `C` at each node of the next level.
pub struct Level<const N: usize, const C: usize> {
    scaling: Scaling<N>,
    /// All three are in the scaled DOFs.
    matrix: Blocks<f32, N, N>,
    prolongation: Blocks<f32, N, C>,
    restriction: Blocks<f32, C, N>,
    top: f64,
    coarser: Box<dyn Cycle>,
    residual: Vec<f64>,
    update: Vec<f64>,
    coarse_loads: Vec<f64>,
    correction: Vec<f64>,
}

impl<const N: usize, const C: usize> Level<N, C> {
    /// `coarser` makes the next level from its matrix, which is Galerkin's: Pᵀ A P.
    pub fn new(
        matrix: ScaledMatrix<N>,
        prolongation: Blocks<f64, N, C>,
        coarser: &mut dyn FnMut(Blocks<f64, C, C>) -> Result<Box<dyn Cycle>, Indefinite>,
    ) -> Result<Self, Indefinite> {
        let (restriction, size) = (prolongation.transposed(), N * matrix.blocks.height());
        let coarse = restriction.times(&matrix.blocks.times(&prolongation));
        Ok(Self {
            coarse_loads: vec![0.0; C * coarse.height()],
            correction: vec![0.0; C * coarse.height()],
            matrix: matrix.blocks.narrowed(),
            prolongation: prolongation.narrowed(),
            restriction: restriction.narrowed(),
            coarser: coarser(coarse)?,
            residual: vec![0.0; size],
            update: vec![0.0; size],
            scaling: matrix.scaling,
            top: matrix.top,
        })
    }

    /// Brings `residual` up to date with the latest `update`.
    fn settle(&mut self) {
        self.matrix.multiply(&self.update, &mut self.residual, |residual, product| residual - product);
    }

    /// Chebyshev's iteration of the fourth kind (Lottes 2023). Its last update is left to be settled.
    fn smooth(&mut self, x: &mut [f64]) {
        for k in (0..DEGREE).map(|k| k as f64) {
            if k > 0.0 {
                self.settle();
            }
            let carried = (2.0 * k - 1.0).max(0.0) / (2.0 * k + 3.0);
            let gain = (8.0 * k + 4.0) / ((2.0 * k + 3.0) * self.top);
            dense::update(&mut self.update, [&self.residual], |update, [residual]| {
                if k > 0.0 { carried * update + gain * residual } else { gain * residual }
            });
            dense::add_scaled(x, 1.0, &self.update);
        }
    }
}

impl<const N: usize, const C: usize> Cycle for Level<N, C> {
    /// One V-cycle, from zero.
    fn apply(&mut self, loads: &[f64], x: &mut [f64]) {
        self.scaling.enter(loads, &mut self.residual);
        x.fill(0.0);
        self.smooth(x);
        self.settle();
        self.restriction.multiply(&self.residual, &mut self.coarse_loads, |_, product| product);
        self.coarser.apply(&self.coarse_loads, &mut self.correction);
        self.prolongation.multiply(&self.correction, &mut self.update, |_, product| product);
        dense::add_scaled(x, 1.0, &self.update);
        self.settle();
        self.smooth(x);
        self.scaling.leave(x);
    }
}

/// Block Jacobi.
impl Cycle for Scaling<3> {
    fn apply(&mut self, loads: &[f64], x: &mut [f64]) {
        self.enter(loads, x);
        self.leave(x);
    }
}
