//! The Galerkin projection of a step's equations onto a basis V, and its exact solution.
//!
//! With VᵀM V = I it is y″ + h VᵀD V y′ + h² VᵀK V y = Vᵀb(τ), for the forcing b. That is again a body with mass,
//! damping and stiffness. So it keeps the energy of the whole one, and is stable, however poor the basis.

use super::linearized::{LinearizedStep, StepMotion};
use super::polynomial::VectorPolynomial;
use crate::error::SolveFailure;
use crate::linalg::{INTEGRALS, combine, orthonormalized, overlaps, propagate, sorted_eigenpairs};
use crate::math::dense::{self, add_scaled};
use crate::model::Mass;
use nalgebra::{DMatrix, DVector};
use std::borrow::Cow;

pub struct ProjectedStep<'a> {
    pub step: &'a LinearizedStep,
    known: &'a VectorPolynomial,
    pub forcing: VectorPolynomial,
    /// The V y′(0) of a complete basis.
    pub first_rate: Vec<f64>,
    basis: Vec<Vec<f64>>,
    /// h² K.
    stiffness: ProjectedMatrix,
    /// h D, unless the step is conservative.
    damping: Option<ProjectedMatrix>,
}

/// A V and VᵀA V.
struct ProjectedMatrix {
    products: Vec<Vec<f64>>,
    entries: DMatrix<f64>,
}

/// A solution y(τ), in the coordinates of the basis.
pub struct ProjectedMotion {
    /// y′(0) and y′(1).
    pub rates: [DVector<f64>; 2],
    /// y(1), and its repeated integrals from 0 to 1.
    pub integrals: [DVector<f64>; 1 + INTEGRALS],
    /// The Ritz modes, as columns, and (ω h)² of each.
    pub modes: DMatrix<f64>,
    pub squares: DVector<f64>,
}

pub fn momentum(mass: &Mass, x: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; x.len()];
    mass.apply(1.0, x, &mut product);
    product
}

impl ProjectedMatrix {
    fn new() -> Self {
        Self { products: Vec::new(), entries: DMatrix::zeros(0, 0) }
    }

    /// Takes the `product` with the last vector of `basis`.
    fn push(&mut self, basis: &[Vec<f64>], product: Vec<f64>, is_symmetric: bool) {
        let last = self.products.len();
        let column = overlaps(basis, &product);
        self.products.push(product);
        let row = if is_symmetric { column.clone() } else { overlaps(&self.products, &basis[last]) };
        self.entries.resize_mut(last + 1, last + 1, 0.0);
        for other in 0..=last {
            self.entries[(other, last)] = column[other];
            self.entries[(last, other)] = row[other];
        }
    }
}

impl<'a> ProjectedStep<'a> {
    /// With an empty basis.
    pub fn new(step: &'a LinearizedStep, known: &'a VectorPolynomial) -> Self {
        Self {
            forcing: step.forcing(known),
            first_rate: step.first_rate(known),
            basis: Vec::new(),
            stiffness: ProjectedMatrix::new(),
            damping: (!step.is_conservative()).then(ProjectedMatrix::new),
            step,
            known,
        }
    }

    pub fn size(&self) -> usize {
        self.basis.len()
    }

    /// Adds what is new in `vector` to the basis, and says whether that is more than round-off.
    pub fn extend(&mut self, vector: Vec<f64>) -> bool {
        let LinearizedStep { model, dt, .. } = self.step;
        let metric = |x: &[f64]| momentum(&model.mass, x);
        let Some(vector) = orthonormalized(vector, &self.basis, &|x| Cow::Owned(metric(x))) else {
            return false;
        };
        self.basis.push(vector);
        let (new, zeros) = (&self.basis[self.basis.len() - 1], || vec![0.0; model.dofs()]);
        let mut product = zeros();
        self.step.add_stiffness(dt * dt, new, &mut product);
        self.stiffness.push(&self.basis, product, self.damping.is_none());
        if let Some(damping) = &mut self.damping {
            let mut product = zeros();
            self.step.add_damping(*dt, new, &mut product);
            damping.push(&self.basis, product, true);
        }
        true
    }

    fn expanded(&self, coordinates: &[f64]) -> Vec<f64> {
        combine(&self.basis, coordinates, self.step.model.dofs())
    }

    /// The part of `forces` − h² K V `position` − h D V `rate` that no acceleration within the basis can balance.
    pub fn residual(&self, mut forces: Vec<f64>, position: &DVector<f64>, rate: &DVector<f64>) -> Vec<f64> {
        let model = &self.step.model;
        add_scaled(&mut forces, -1.0, &combine(&self.stiffness.products, position.as_slice(), model.dofs()));
        if let Some(damping) = &self.damping {
            add_scaled(&mut forces, -1.0, &combine(&damping.products, rate.as_slice(), model.dofs()));
        }
        let acceleration = self.expanded(&overlaps(&self.basis, &forces));
        model.mass.add_product(-1.0, &acceleration, &mut forces);
        dense::update(&mut forces, [&model.free], |force, [free]| free * force);
        forces
    }

    /// The residual that is left of (s² M + s h D + h² K) x = M v, for the vector v of the basis at `index`, once
    /// the basis has done what it can. `None` where the projected matrix is singular.
    pub fn shifted_residual(&self, s: f64, index: usize) -> Option<Vec<f64>> {
        let size = self.size();
        let mut matrix = DMatrix::identity(size, size) * (s * s) + &self.stiffness.entries;
        if let Some(damping) = &self.damping {
            matrix += &damping.entries * s;
        }
        let mut unit = DMatrix::zeros(size, 1);
        unit[index] = 1.0;
        let position = matrix.lu().solve(&unit)?.column(0).into_owned();
        Some(self.residual(vec![0.0; self.step.model.dofs()], &position, &(&position * s)))
    }

    pub fn solve(&self) -> Result<ProjectedMotion, SolveFailure> {
        let size = self.size();
        let stiffness = &self.stiffness.entries;
        let pairs = match size {
            0 => Vec::new(),
            _ => {
                sorted_eigenpairs((stiffness + stiffness.transpose()) * 0.5).ok_or(SolveFailure::NotFinite)?
            }
        };
        let modes = DMatrix::from_fn(size, size, |row, mode| pairs[mode].1[row]);
        let squares = DVector::from_fn(size, |mode, _| pairs[mode].0);
        let projected = |forces: &[f64]| DVector::from_vec(overlaps(&self.basis, forces));
        let first_rate = projected(&momentum(&self.step.model.mass, &self.first_rate));

        // The unknowns are Ω y and y′ of each mode in turn, with Ω² = |ω h|² + 1. Their squares are energies, so the
        // matrix is nearly normal, and its exponential loses no more digits than the phases ω h do.
        let scales = squares.map(|square| (square.abs() + 1.0).sqrt());
        let mut matrix = DMatrix::zeros(2 * size, 2 * size);
        let mut start = DVector::zeros(2 * size);
        let mut forcing = DMatrix::zeros(2 * size, self.forcing.derivatives().len());
        let loads: Vec<_> = self.forcing.derivatives().iter().map(|forces| projected(forces)).collect();
        for (mode, shape) in modes.column_iter().enumerate() {
            matrix[(2 * mode, 2 * mode + 1)] = scales[mode];
            matrix[(2 * mode + 1, 2 * mode)] = -squares[mode] / scales[mode];
            start[2 * mode + 1] = shape.dot(&first_rate);
            for (order, load) in loads.iter().enumerate() {
                forcing[(2 * mode + 1, order)] = shape.dot(load);
            }
        }
        let solution = match &self.damping {
            Some(damping) if size > 0 => {
                let in_modes = |entries: &DMatrix<f64>| modes.transpose() * entries * &modes;
                let skew = in_modes(&((stiffness - stiffness.transpose()) * 0.5));
                let damping = in_modes(&damping.entries);
                for (row, column) in (0..size).flat_map(|row| (0..size).map(move |column| (row, column))) {
                    matrix[(2 * row + 1, 2 * column)] -= skew[(row, column)] / scales[column];
                    matrix[(2 * row + 1, 2 * column + 1)] = -damping[(row, column)];
                }
                propagate(&matrix, &start, &forcing)
            }
            _ => propagate_each_mode(&matrix, &start, &forcing),
        };
        let solution = solution.ok_or(SolveFailure::NotFinite)?;
        let positions = |times: usize| {
            &modes * DVector::from_fn(size, |mode, _| solution[(2 * mode, times)] / scales[mode])
        };
        let last_rate = &modes * DVector::from_fn(size, |mode, _| solution[(2 * mode + 1, 0)]);
        Ok(ProjectedMotion {
            rates: [first_rate, last_rate],
            integrals: std::array::from_fn(positions),
            modes,
            squares,
        })
    }

    /// k + V y.
    pub fn whole(&self, motion: &ProjectedMotion) -> StepMotion {
        let with_known = |coordinates: &DVector<f64>, known: &[f64]| {
            let mut sum = self.expanded(coordinates.as_slice());
            add_scaled(&mut sum, 1.0, known);
            sum
        };
        let first_rate = match self.known.derivatives().get(1) {
            Some(known) => with_known(&motion.rates[0], known),
            None => self.expanded(motion.rates[0].as_slice()),
        };
        let integral =
            |times: usize| with_known(&motion.integrals[times], &self.known.integrated(times as i32));
        StepMotion {
            rates: [first_rate, with_known(&motion.rates[1], &self.known.integrated(-1))],
            integrals: std::array::from_fn(integral),
        }
    }
}

/// [`propagate`] for a `matrix` that has only blocks of 2 × 2 on its diagonal.
fn propagate_each_mode(
    matrix: &DMatrix<f64>,
    start: &DVector<f64>,
    forcing: &DMatrix<f64>,
) -> Option<DMatrix<f64>> {
    let mut solution = DMatrix::zeros(start.len(), 1 + INTEGRALS);
    for first in (0..start.len()).step_by(2) {
        let block = matrix.view((first, first), (2, 2)).into_owned();
        let own =
            propagate(&block, &start.rows(first, 2).into_owned(), &forcing.rows(first, 2).into_owned())?;
        solution.rows_mut(first, 2).copy_from(&own);
    }
    Some(solution)
}
