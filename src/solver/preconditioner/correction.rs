//! Solving with a factor whose constraint is out of date.
//!
//! The matrix is A = F + C − C₀, where F was factorised with the constraint's stiffness C₀. PCG preconditioned by F
//! needs about one iteration for each stencil that has changed much, however large the model is.

use super::Corotation;
use crate::linalg::{Pcg, PcgSystem, SearchDirection};
use crate::math::dense;
use crate::model::Coupling;

/// How far the residual is reduced, in the squared norm of F⁻¹.
const REDUCTION: f64 = 1e-4;
const MOST_ITERATIONS: usize = 30;

/// A stencil has changed much once its stiffness is off by this multiple of the smaller of the two.
const MUCH: f64 = 3.0;

#[derive(Default)]
pub struct LowRankCorrection {
    /// C₀ and C.
    pub factorized: Vec<Coupling>,
    pub present: Vec<Coupling>,
    pub is_needed: bool,
}

impl LowRankCorrection {
    /// For a new factor, which has these `couplings`.
    pub fn reset(&mut self, couplings: Vec<Coupling>) {
        *self = Self { factorized: couplings.clone(), present: couplings, is_needed: false };
    }

    /// How many stencils have changed much, and by more than the `slight` stiffness.
    pub fn outliers(&self, slight: f64) -> usize {
        let size_in = |others: &[Coupling], own: &Coupling| {
            let place = others.binary_search_by_key(&own.stencil.id, |other| other.stencil.id);
            place.map_or(0.0, |place| others[place].block.norm())
        };
        let stiffer = |own: &[Coupling], others: &[Coupling]| {
            own.iter().filter(|own| own.block.norm() > (1.0 + MUCH) * size_in(others, own) + slight).count()
        };
        stiffer(&self.present, &self.factorized) + stiffer(&self.factorized, &self.present)
    }

    /// out += (C − C₀) x, with C₀ rotated as the factor is.
    pub fn add_product(&self, x: &[f64], corotation: &Corotation, out: &mut [f64]) {
        let mut earlier = x.to_vec();
        corotation.around(&mut earlier, |x| {
            let given = x.to_vec();
            x.fill(0.0);
            self.factorized.iter().for_each(|coupling| coupling.add_product(&given, x));
        });
        self.present.iter().for_each(|coupling| coupling.add_product(x, out));
        dense::add_scaled(out, -1.0, &earlier);
    }

    /// Overwrites `x` with A⁻¹x, where `invert` applies F⁻¹. If that takes longer than a new factor would, it leaves
    /// `x` as it was, and returns false.
    pub fn solve(&self, x: &mut [f64], corotation: &Corotation, invert: &mut dyn FnMut(&mut [f64])) -> bool {
        let mut solution = x.to_vec();
        let mut system = CorrectedSystem { correction: self, corotation, invert, image: vec![0.0; x.len()] };
        let solved = Pcg::default().solve(&mut system, &mut solution, MOST_ITERATIONS);
        let is_solved = solved.is_ok_and(|solved| solved.converged);
        if is_solved {
            x.copy_from_slice(&solution);
        }
        is_solved
    }
}

struct CorrectedSystem<'a> {
    correction: &'a LowRankCorrection,
    corotation: &'a Corotation,
    invert: &'a mut dyn FnMut(&mut [f64]),
    /// F p.
    image: Vec<f64>,
}

impl PcgSystem for CorrectedSystem<'_> {
    fn precondition(&mut self, residual: &[f64], out: &mut [f64]) {
        out.copy_from_slice(residual);
        (self.invert)(out);
    }

    /// Since p = F⁻¹r + β p, the product F p follows from the same recurrence, with no matrix.
    fn multiply(&mut self, SearchDirection { p, residual, beta }: SearchDirection, out: &mut [f64]) {
        dense::update(&mut self.image, [residual], |image, [residual]| residual + beta * image);
        out.copy_from_slice(&self.image);
        self.correction.add_product(p, self.corotation, out);
    }

    fn is_solved(&self, _: &[f64], size: f64, first: f64) -> bool {
        size <= REDUCTION * first
    }
}
