//! The highest natural frequency, which limits explicit steps.

use super::{Jacobian, Mass, Model};
use crate::linalg::{largest_eigenvalue, largest_generalized_eigenvalue};
use crate::math::{add_at_node, at_node, dense};

/// The fastest vibration of a model about its rest shape, with any stiffness that its constraint could add.
#[derive(Clone, Copy, Debug)]
pub struct FastestMode {
    /// ω_max in rad/s: the root of the largest eigenvalue of M⁻¹K on the free DOFs.
    pub omega: f64,
    /// The largest eigenvalue of M⁻¹D over 2 ω_max. It is exact where D is a multiple of K.
    pub damping_ratio: f64,
}

impl FastestMode {
    /// With this `mass` M, which has the same lumping m as the model's own. It is found by Lanczos iteration on
    /// m^-½ K m^-½, against m^-½ M m^-½ where that is not the identity.
    pub fn of(model: &Model, mass: &Mass) -> Self {
        let rest = model.unloaded();
        let weights: Vec<f64> = model.inverse_mass.iter().map(|inverse| inverse.sqrt()).collect();
        let latent =
            model.constraint.as_ref().map(|constraint| constraint.latent_stiffness(rest.kinematics()));
        let mut scaled = weights.clone();
        let solve = |x: &mut [f64]| {
            let mut forces = x.to_vec();
            dense::update(&mut forces, [mass.lumped()], |x, [lumped]| x * lumped.sqrt());
            mass.solve(&model.inverse_mass, &mut forces);
            let inputs = [&forces, mass.lumped(), &model.free];
            dense::update(x, inputs, |x, [solved, lumped, free]| solved * lumped.sqrt() + (1.0 - free) * x);
        };
        let mut largest = |jacobian: Jacobian| {
            let multiply = |x: &[f64], out: &mut [f64]| {
                dense::assign(&mut scaled, [x, &weights], |[x, weight]| x * weight);
                model.multiply(rest.kinematics(), jacobian, &scaled, out);
                for &(node, stiffness) in latent.iter().flatten() {
                    add_at_node(out, node, stiffness * at_node(&scaled, node) * jacobian.stiffness);
                }
                dense::update(out, [&weights], |force, [weight]| force * weight);
            };
            if mass.is_diagonal() {
                largest_eigenvalue(model.dofs(), multiply)
            } else {
                largest_generalized_eigenvalue(model.dofs(), multiply, solve)
            }
        };
        let omega = largest(Jacobian::STIFFNESS).sqrt();
        let is_damped = model.is_viscous && omega > 0.0;
        Self {
            omega,
            damping_ratio: if is_damped { largest(Jacobian::DAMPING) / (2.0 * omega) } else { 0.0 },
        }
    }
}
