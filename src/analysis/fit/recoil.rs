//! How the coupling of a consistent mass to the pins changes with a parameter.
//!
//! A scheme advances x_f + C x_p, with C = M_ff⁻¹ M_fp (see [`Model::constrain`]), and so do its derivatives within a
//! step. Their difference from δx_f is δC x_p = M_ff⁻¹ δM y, where y is x_p at the pins and −C x_p elsewhere.

use super::partials::Partials;
use crate::math::dense;
use crate::model::{Model, State};

/// δC u_p and δC v_p at one state, for any parameter.
pub struct Recoil<'a> {
    model: &'a Model,
    /// y for u and for v. `None` where it makes no difference.
    shapes: [Option<Vec<f64>>; 2],
}

impl<'a> Recoil<'a> {
    pub fn new(model: &'a Model, state: &State, partials: &[Partials]) -> Self {
        let is_coupled = !model.mass.is_diagonal() && partials.iter().any(Partials::changes_mass);
        let shapes = [&state.displacement, &state.velocity].map(|field| {
            (is_coupled && model.pinned.iter().any(|&dof| field[dof] != 0.0)).then(|| {
                let mut shape = vec![0.0; field.len()];
                model.constrain(&mut shape, &|dof| field[dof]);
                shape
            })
        });
        Self { model, shapes }
    }

    /// Adds `sign` times the recoil of one parameter to δu and δv, the first two of `fields`.
    pub fn add(&self, sign: f64, own: &Partials, fields: &mut [Vec<f64>]) {
        for (shape, field) in self.shapes.iter().zip(fields) {
            let Some(shape) = shape.as_ref().filter(|_| own.changes_mass()) else { continue };
            let mut response = vec![0.0; shape.len()];
            own.add_inertia(1.0, shape, &mut response);
            self.model.mass.solve(&self.model.inverse_mass, &mut response);
            dense::add_scaled(field, sign, &response);
        }
    }

    /// The transpose of [`Self::add`], for all the parameters at once.
    pub fn add_to_gradient(
        &self,
        sign: f64,
        partials: &[Partials],
        fields: &[Vec<f64>],
        gradient: &mut [f64],
    ) {
        for (shape, field) in self.shapes.iter().zip(fields) {
            let Some(shape) = shape else { continue };
            let mut response = field.clone();
            self.model.mass.solve(&self.model.inverse_mass, &mut response);
            for (slope, own) in gradient.iter_mut().zip(partials) {
                *slope += sign * own.inertial_work(shape, &response);
            }
        }
    }
}
