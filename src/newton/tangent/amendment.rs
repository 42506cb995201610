//! Solving with a factor whose contacts are out of date.
//!
//! The matrix is A = F + C − C₀, where F was factorised with the contacts C₀. Conjugate gradients preconditioned by F
//! need about one iteration for each contact that has changed much, however large the model is.

use crate::contact::{Contact, Coupling};
use crate::math::dense;
use crate::newton::warp::Warp;
use std::sync::Arc;

/// How far the residual is reduced, in the squared norm of F⁻¹.
const REDUCTION: f64 = 1e-4;

const MOST_ITERATIONS: usize = 30;

/// A contact has changed much once its stiffness is off by this multiple of the smaller of the two.
const MUCH: f64 = 3.0;

pub struct Amendment {
    contact: Arc<Contact>,
    /// C₀ and C.
    pub factorized: Vec<Coupling>,
    pub present: Vec<Coupling>,
    pub is_needed: bool,
}

impl Amendment {
    pub fn new(contact: &Arc<Contact>) -> Self {
        Self { contact: contact.clone(), factorized: Vec::new(), present: Vec::new(), is_needed: false }
    }

    /// How many contacts have changed much, and by more than the `slight` stiffness.
    pub fn outliers(&self, slight: f64) -> usize {
        let size_in = |others: &[Coupling], own: &Coupling| {
            others
                .binary_search_by_key(&own.source, |other| other.source)
                .map_or(0.0, |place| others[place].block.norm())
        };
        let stiffer = |own: &[Coupling], others: &[Coupling]| {
            own.iter().filter(|own| own.block.norm() > (1.0 + MUCH) * size_in(others, own) + slight).count()
        };
        stiffer(&self.present, &self.factorized) + stiffer(&self.factorized, &self.present)
    }

    /// out += (C − C₀) x, with C₀ turned as the factor is by any `warp`.
    pub fn add_product(&self, x: &[f64], warp: Option<&Warp>, out: &mut [f64]) {
        let mut earlier = x.to_vec();
        let multiply = |x: &mut [f64]| {
            let given = x.to_vec();
            x.fill(0.0);
            self.contact.add_coupled(&self.factorized, &given, x);
        };
        match warp {
            Some(warp) => warp.around(&mut earlier, multiply),
            None => multiply(&mut earlier),
        }
        self.contact.add_coupled(&self.present, x, out);
        dense::add_scaled(out, -1.0, &earlier);
    }

    /// A⁻¹ `load`, where `invert` applies F⁻¹. `None` if that takes longer than a new factor would.
    pub fn solve(&self, load: &[f64], warp: &Warp, mut invert: impl FnMut(&mut [f64])) -> Option<Vec<f64>> {
        let [mut solution, mut direction, mut image, mut product] = [(); 4].map(|()| vec![0.0; load.len()]);
        let (mut residual, mut update, mut first, mut previous) =
            (load.to_vec(), load.to_vec(), None, f64::INFINITY);
        for _ in 0..MOST_ITERATIONS {
            update.copy_from_slice(&residual);
            invert(&mut update);
            let size = dense::dot(&update, &residual);
            if size <= REDUCTION * *first.get_or_insert(size) {
                return Some(solution);
            }
            // F times the direction follows from the same recurrence, since F times the update is the residual.
            let carried = size / std::mem::replace(&mut previous, size);
            dense::update(&mut direction, [&update], |direction, [update]| update + carried * direction);
            dense::update(&mut image, [&residual], |image, [residual]| residual + carried * image);
            product.copy_from_slice(&image);
            self.add_product(&direction, Some(warp), &mut product);
            let length = Some(size / dense::dot(&direction, &product)).filter(|length| *length > 0.0)?;
            dense::add_scaled(&mut solution, length, &direction);
            dense::add_scaled(&mut residual, -length, &product);
        }
        None
    }
}
