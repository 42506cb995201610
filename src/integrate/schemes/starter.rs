//! The step by which a scheme starts afresh, where neither its earlier steps nor the present forces are a guide.
//!
//! After a jump, the forces on a stiff body last for a tiny part of the step. A scheme that applies them explicitly
//! has to cancel them with an opposite stress, and a body that yields at that stress is thrown.

use super::{RungeKutta, Tableau};
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::model::State;

/// A step of [`Tableau::sdirk2`], which is of order 2 and L-stable, and has no explicit stage.
#[derive(Default)]
pub struct Starter(Option<Box<RungeKutta>>);

impl Starter {
    /// The fraction of the step between its two stages.
    pub const STAGE_GAP: f64 = std::f64::consts::FRAC_1_SQRT_2;

    /// Takes the step, and returns the accelerations at its stages. It leaves the memory of `to` as it is.
    pub fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<[&[f64]; 2], SolveFailure> {
        let scheme = self.0.get_or_insert_with(|| Box::new(RungeKutta::new(Tableau::sdirk2())));
        scheme.step(system, from, to, dt)?;
        Ok([scheme.acceleration(0), scheme.acceleration(1)])
    }
}
