//! Smoothed aggregation (Vaněk, Mandel and Brezina 1996), as the preconditioner of conjugate gradients.
//!
//! Relaxation cannot reach errors that cost little energy, and in elasticity those are locally rigid motions. So each
//! coarser level holds the six rigid motions of aggregates of the level before it. Matrices are made in double precision
//! and stored in single. Vectors stay in double, so a cycle is linear and symmetric to round-off.

mod aggregation;
mod blocks;
mod coarsest;
mod scaling;

use super::Indefinite;
use super::lanczos::estimate_largest_eigenvalue;
use crate::linalg::{BlockMatrix, Graph};
use crate::math::{Vec3, dense};
use blocks::{Block, Blocks, product, transposed};
use coarsest::{Coarsest, CoarsestPattern};
use scaling::Scaling;
use std::sync::Arc;

const MODES: usize = 6;

/// A level of up to this many aggregates is factorised.
const MOST_FACTORIZED: usize = 400;

/// Where the diagonal is below this multiple of its inertia, block Jacobi ends before the levels would be made.
const LEAST_STIFFNESS: f64 = 100.0;

/// Lanczos's method comes to the top of the spectrum from below, to within this margin after so many iterations.
const LANCZOS_ITERATIONS: usize = 10;
const MARGIN: f64 = 1.1;

/// The degree of the polynomial that smooths before and after each coarse correction.
const DEGREE: usize = 2;

/// What depends on the matrix's pattern alone, and so is kept from one set of levels to the next.
#[derive(Default)]
pub struct Coarsening {
    graph: Option<Arc<Graph>>,
    /// The nodes of each aggregate of each level.
    aggregates: Vec<Vec<Vec<u32>>>,
    last: Option<CoarsestPattern>,
}

pub enum Multigrid {
    Diagonal(Scaling<3>),
    Levels(Box<Level<3>>),
}

impl Multigrid {
    /// For the DOFs of `matrix` that have some `inverse_mass`, on nodes at these `positions`.
    pub fn new(
        matrix: &BlockMatrix,
        inverse_mass: &[f64],
        positions: &[Vec3],
        coarsening: &mut Coarsening,
    ) -> Result<Self, Indefinite> {
        let is_free = |node: usize, axis: usize| inverse_mass[3 * node + axis] > 0.0;
        let free_part = |node: usize| {
            let block = matrix.diagonal_block(node).0;
            [0, 1, 2].map(|j| {
                [0, 1, 2].map(|i| if is_free(node, i) && is_free(node, j) { block[i][j] } else { 0.0 })
            })
        };
        let diagonal: Vec<_> = (0..positions.len()).map(free_part).collect();
        if !is_stiff(matrix) {
            return Scaling::new(&diagonal).map(Self::Diagonal);
        }
        // The matrix is symmetric, so its columns serve as rows.
        let row = |node: usize| {
            let [a, b, c] = [0, 1, 2].map(|j| matrix.column(3 * node + j));
            let neighbours = matrix.graph().neighbours(node).iter().enumerate();
            neighbours.map(move |(place, &other)| (other, transposed(&[a[place], b[place], c[place]])))
        };
        let centre = positions.iter().sum::<Vec3>() / positions.len() as f64;
        let modes = positions.iter().map(|position| rigid_motions(position - centre)).collect();
        let blocks = Blocks::from_rows(positions.len(), (0..positions.len()).map(row));
        if !coarsening.graph.as_ref().is_some_and(|graph| Arc::ptr_eq(graph, matrix.shared_graph())) {
            *coarsening = Coarsening { graph: Some(matrix.shared_graph().clone()), ..Coarsening::default() };
        }
        Level::new(blocks, &diagonal, modes, coarsening, 0).map(|level| Self::Levels(Box::new(level)))
    }

    pub fn apply(&mut self, loads: &[f64], x: &mut [f64]) {
        match self {
            Self::Levels(level) => level.cycle(loads, x),
            Self::Diagonal(scaling) => {
                scaling.enter(loads, x);
                scaling.leave(x);
            }
        }
    }
}

/// A translation meets only inertia, so that is what the entries sum to.
fn is_stiff(matrix: &BlockMatrix) -> bool {
    let inertia = dense::sum_of([matrix.values()], |[entry]| entry);
    matrix.diagonal().sum::<f64>() > LEAST_STIFFNESS * inertia
}

fn rigid_motions(arm: Vec3) -> Block<f64, 3, MODES> {
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()];
    [x, y, z, x.cross(&arm), y.cross(&arm), z.cross(&arm)].map(Into::into)
}

enum Coarser {
    Level(Box<Level<MODES>>),
    Last(Box<Coarsest>),
}

/// With `N` DOFs at each node.
pub struct Level<const N: usize> {
    scaling: Scaling<N>,
    /// All three are in the scaled DOFs.
    matrix: Blocks<f32, N, N>,
    prolongation: Blocks<f32, N, MODES>,
    restriction: Blocks<f32, MODES, N>,
    /// No eigenvalue of `matrix` is larger.
    top: f64,
    coarser: Coarser,
    residual: Vec<f64>,
    update: Vec<f64>,
    coarse_loads: Vec<f64>,
    correction: Vec<f64>,
}

impl<const N: usize> Level<N> {
    fn new(
        mut matrix: Blocks<f64, N, N>,
        diagonal: &[Block<f64, N, N>],
        mut modes: Vec<Block<f64, N, MODES>>,
        coarsening: &mut Coarsening,
        depth: usize,
    ) -> Result<Self, Indefinite> {
        let (scaling, size) = (Scaling::new(diagonal)?, N * diagonal.len());
        let scales = &scaling.0;
        matrix.update(|row, column, block| {
            *block = product(&transposed(&scales[row]), &product(block, &scales[column]));
        });
        // S⁻¹ = Sᵀ D.
        for ((modes, scale), block) in modes.iter_mut().zip(scales).zip(diagonal) {
            *modes = product(&transposed(scale), &product(block, modes));
        }
        let multiply = |x: &[f64], out: &mut [f64]| matrix.multiply(x, out, |_, product| product);
        let top = MARGIN * estimate_largest_eigenvalue(size, LANCZOS_ITERATIONS, multiply).max(1.0);
        if coarsening.aggregates.len() == depth {
            coarsening.aggregates.push(aggregation::aggregates(&matrix));
        }
        let (bases, coarse_modes) = aggregation::bases(&coarsening.aggregates[depth], &modes);
        let prolongation = smoothed(&bases, &matrix, top);
        let restriction = prolongation.transposed();
        let coarse = restriction.times(&matrix.times(&prolongation));
        Ok(Self {
            coarse_loads: vec![0.0; MODES * coarse.height()],
            correction: vec![0.0; MODES * coarse.height()],
            matrix: matrix.narrowed(),
            prolongation: prolongation.narrowed(),
            restriction: restriction.narrowed(),
            coarser: Coarser::new(coarse, coarse_modes, diagonal.len(), coarsening, depth + 1)?,
            residual: vec![0.0; size],
            update: vec![0.0; size],
            scaling,
            top,
        })
    }

    /// One V-cycle, from zero.
    fn cycle(&mut self, loads: &[f64], x: &mut [f64]) {
        self.scaling.enter(loads, &mut self.residual);
        x.fill(0.0);
        self.smooth(x);
        self.settle();
        self.restriction.multiply(&self.residual, &mut self.coarse_loads, |_, product| product);
        match &mut self.coarser {
            Coarser::Level(level) => level.cycle(&self.coarse_loads, &mut self.correction),
            Coarser::Last(last) => last.solve(&self.coarse_loads, &mut self.correction),
        }
        self.prolongation.multiply(&self.correction, &mut self.update, |_, product| product);
        dense::add_scaled(x, 1.0, &self.update);
        self.settle();
        self.smooth(x);
        self.scaling.leave(x);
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

/// One sweep of Jacobi takes the jumps between aggregates out of their `bases`.
fn smoothed<const N: usize>(
    bases: &Blocks<f64, N, MODES>,
    matrix: &Blocks<f64, N, N>,
    top: f64,
) -> Blocks<f64, N, MODES> {
    let (mut result, weight) = (matrix.times(bases), 4.0 / 3.0 * MARGIN / top);
    result.update(|row, column, block| {
        let own = bases.row(row).find(|own| own.0 == column).map_or(&[[0.0; N]; MODES], |own| own.1);
        for (entry, own) in block.as_flattened_mut().iter_mut().zip(own.as_flattened()) {
            *entry = own - weight * *entry;
        }
    });
    result
}

impl Coarser {
    /// Coarsening stops early once most bodies are down to one aggregate, from so many `finer` nodes.
    fn new(
        matrix: Blocks<f64, MODES, MODES>,
        modes: Vec<Block<f64, MODES, MODES>>,
        finer: usize,
        coarsening: &mut Coarsening,
        depth: usize,
    ) -> Result<Self, Indefinite> {
        if matrix.height() <= MOST_FACTORIZED || 2 * matrix.height() > finer {
            return Coarsest::new(&matrix, &mut coarsening.last).map(|last| Self::Last(Box::new(last)));
        }
        let own = |row: usize| *matrix.row(row).find(|entry| entry.0 == row).expect("it is stored").1;
        let diagonal: Vec<_> = (0..matrix.height()).map(own).collect();
        Level::new(matrix, &diagonal, modes, coarsening, depth).map(|level| Self::Level(Box::new(level)))
    }
}
