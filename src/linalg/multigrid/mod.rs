//! Smoothed aggregation (Vaněk, Mandel and Brezina 1996), as the preconditioner of conjugate gradients.
//!
//! Relaxation cannot reach errors that cost little energy, and in elasticity those are locally rigid motions. So each
//! coarser level holds the six rigid motions of aggregates of the level before it. Matrices are made in double precision
//! and stored in single. Vectors stay in double, so a cycle is linear and symmetric to round-off.
//!
//! Quadratic elements first coarsen to the linear ones on the same corners.

mod aggregation;
mod blocks;
mod coarsest;
mod level;
mod scaling;

use super::Indefinite;
use crate::linalg::{BlockMatrix, CornerNodes, Graph, NodePlace};
use crate::math::{Mat3, Vec3, dense};
use blocks::{Block, Blocks, transposed};
use coarsest::{Coarsest, CoarsestPattern};
use level::{Cycle, Level, MARGIN, ScaledMatrix};
use scaling::Scaling;
use std::sync::Arc;

const MODES: usize = 6;

/// A level of up to this many aggregates is factorised.
const MOST_FACTORIZED: usize = 400;

/// So is the level of the corners of quadratic elements, up to this many.
const MOST_FACTORIZED_CORNERS: usize = 20_000;

/// Where the diagonal is below this multiple of its inertia, block Jacobi ends before the levels would be made.
const LEAST_STIFFNESS: f64 = 100.0;

/// What depends on the matrix's pattern alone, and so is kept from one set of levels to the next.
#[derive(Default)]
pub struct Coarsening {
    graph: Option<Arc<Graph>>,
    /// The nodes of each aggregate of each level.
    aggregates: Vec<Vec<Vec<u32>>>,
    last: Option<CoarsestPattern>,
}

pub struct Multigrid(Box<dyn Cycle>);

impl Multigrid {
    /// For the DOFs of `matrix` that have some `inverse_mass`, on nodes at these `places`.
    pub fn new(
        matrix: &BlockMatrix,
        inverse_mass: &[f64],
        places: &[NodePlace],
        coarsening: &mut Coarsening,
    ) -> Result<Self, Indefinite> {
        let free_part = |node: usize, block: Mat3<f64>| {
            let is_free = |axis: usize| inverse_mass[3 * node + axis] > 0.0;
            [0, 1, 2].map(|j| [0, 1, 2].map(|i| if is_free(i) && is_free(j) { block.0[i][j] } else { 0.0 }))
        };
        let diagonal: Vec<_> =
            (0..places.len()).map(|node| free_part(node, matrix.diagonal_block(node))).collect();
        if !is_stiff(matrix, places) {
            return Ok(Self(Box::new(Scaling::new(&diagonal)?)));
        }
        // The matrix is symmetric, so its columns serve as rows.
        let row = |node: usize| {
            let [a, b, c] = [0, 1, 2].map(|j| matrix.column(3 * node + j));
            let neighbours = matrix.graph().neighbours(node).iter().enumerate();
            neighbours.map(move |(place, &other)| (other, transposed(&[a[place], b[place], c[place]])))
        };
        let blocks = Blocks::from_rows(places.len(), (0..places.len()).map(row));
        if !coarsening.graph.as_ref().is_some_and(|graph| Arc::ptr_eq(graph, matrix.shared_graph())) {
            *coarsening = Coarsening { graph: Some(matrix.shared_graph().clone()), ..Coarsening::default() };
        }
        let scaled = ScaledMatrix::new(blocks, diagonal)?;
        let points =
            places.iter().filter_map(|place| if let NodePlace::Point(at) = place { Some(at) } else { None });
        let centre = points.clone().sum::<Vec3>() / points.count() as f64;
        let modes_of = |node: usize| rigid_motions(places[node], centre);
        let Some(CornerNodes { nodes: corners, parents }) = matrix.graph().corners() else {
            return coarsening.aggregated(scaled, (0..places.len()).map(modes_of).collect(), 0).map(Self);
        };
        let interpolation = parents.iter().enumerate().map(|(node, &[a, b])| {
            let (ends, weight) = if a == b { (1, 1.0) } else { (2, 0.5) };
            let motions =
                |corner: u32| free_part(corners[corner as usize] as usize, Mat3::IDENTITY.scaled(weight));
            [a, b].map(|corner| (corner, scaled.scaled(node, &motions(corner)))).into_iter().take(ends)
        });
        let prolongation = Blocks::from_rows(corners.len(), interpolation);
        let level = Level::new(scaled, prolongation, &mut |linear| {
            if linear.height() <= MOST_FACTORIZED_CORNERS {
                return coarsening.factorized(&linear);
            }
            let (diagonal, modes) =
                (linear.diagonal(), corners.iter().map(|&node| modes_of(node as usize)).collect());
            coarsening.aggregated(ScaledMatrix::new(linear, diagonal)?, modes, 0)
        });
        Ok(Self(Box::new(level?)))
    }

    pub fn apply(&mut self, loads: &[f64], x: &mut [f64]) {
        self.0.apply(loads, x);
    }
}

impl Coarsening {
    fn factorized<const N: usize>(
        &mut self,
        matrix: &Blocks<f64, N, N>,
    ) -> Result<Box<dyn Cycle>, Indefinite> {
        Ok(Box::new(Coarsest::new(matrix, &mut self.last)?))
    }

    /// A level of smoothed aggregation with all that lie below it, from the rigid `modes` of its nodes.
    fn aggregated<const N: usize>(
        &mut self,
        matrix: ScaledMatrix<N>,
        mut modes: Vec<Block<f64, N, MODES>>,
        depth: usize,
    ) -> Result<Box<dyn Cycle>, Indefinite> {
        modes.iter_mut().enumerate().for_each(|(node, modes)| *modes = matrix.scaled(node, modes));
        if self.aggregates.len() == depth {
            self.aggregates.push(aggregation::aggregates(&matrix.blocks));
        }
        let (bases, mut coarse_modes) = aggregation::bases(&self.aggregates[depth], &modes);
        let prolongation = smoothed(&bases, &matrix.blocks, matrix.top);
        let level = Level::new(matrix, prolongation, &mut |coarse| {
            // Coarsening stops early once most bodies are down to one aggregate.
            if coarse.height() <= MOST_FACTORIZED || 2 * coarse.height() > modes.len() {
                return self.factorized(&coarse);
            }
            let diagonal = coarse.diagonal();
            self.aggregated(
                ScaledMatrix::new(coarse, diagonal)?,
                std::mem::take(&mut coarse_modes),
                depth + 1,
            )
        });
        Ok(Box::new(level?))
    }
}

/// A translation meets only inertia, so that is what the entries among the points sum to.
fn is_stiff(matrix: &BlockMatrix, places: &[NodePlace]) -> bool {
    let translation: Vec<f64> =
        places.iter().flat_map(|place| [f64::from(matches!(place, NodePlace::Point(_))); 3]).collect();
    let mut forces = vec![0.0; translation.len()];
    matrix.multiply_transposed(&translation, &mut forces);
    matrix.diagonal().sum::<f64>() > LEAST_STIFFNESS * dense::dot(&forces, &translation)
}

fn rigid_motions(place: NodePlace, centre: Vec3) -> Block<f64, 3, MODES> {
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()];
    let motions = match place {
        NodePlace::Point(position) => {
            let arm = position - centre;
            [x, y, z, x.cross(&arm), y.cross(&arm), z.cross(&arm)]
        }
        NodePlace::Axes(axes) => {
            let [about_x, about_y, about_z] = [0, 1, 2].map(|about| Vec3::from_fn(|dof, _| axes[dof][about]));
            [Vec3::zeros(), Vec3::zeros(), Vec3::zeros(), about_x, about_y, about_z]
        }
    };
    motions.map(Into::into)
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
