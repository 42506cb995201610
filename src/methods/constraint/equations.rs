//! Backward Euler's equations for one substep, by which every constraint method is scored.

use crate::math::dense;
use crate::model::{Forces, Model, State};

pub struct EulerResidual {
    pub forces: Forces,
    /// M a − f on the free DOFs. A caller puts a here, without what contact has added to it.
    pub residual: Vec<f64>,
    free_mass: f64,
}

/// The mass of the free nodes, in kg. It is never zero, so that a body that is all pinned has no residual.
pub fn free_mass(model: &Model) -> f64 {
    (dense::dot(model.mass.lumped(), &model.free) / 3.0).max(f64::MIN_POSITIVE)
}

impl EulerResidual {
    pub fn new(model: &Model) -> Self {
        Self {
            forces: Forces::new(model.dofs()),
            residual: vec![0.0; model.dofs()],
            free_mass: free_mass(model),
        }
    }

    /// Turns the acceleration in `residual` into the residual at `state`.
    pub fn evaluate(&mut self, model: &Model, state: &State) {
        self.forces.evaluate(model, state.kinematics());
        let Forces { elastic, viscous, applied, .. } = &self.forces;
        dense::update(
            &mut self.residual,
            [&model.free, model.mass.lumped(), elastic, viscous, applied],
            |acceleration, [free, mass, elastic, viscous, applied]| {
                free * (mass * acceleration - applied - elastic - viscous)
            },
        );
    }

    /// The root of Σ r²/m, as Newton's method measures it.
    pub fn imbalance(&self, model: &Model) -> f64 {
        dense::sum_of([&self.residual, &model.inverse_mass], |[force, inverse_mass]| {
            force * force * inverse_mass
        })
        .sqrt()
    }

    /// The root mean square, by mass, of the acceleration that is not accounted for.
    pub fn mean_error(&self, model: &Model) -> f64 {
        self.imbalance(model) / self.free_mass.sqrt()
    }
}
