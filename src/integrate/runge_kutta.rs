//! Explicit Runge-Kutta methods, from their Butcher tableaux.

use super::{Integrator, System};
use crate::math::dense::add_scaled;
use crate::model::State;
use crate::newton::SolveFailure;

pub struct RungeKutta {
    /// The rows of the tableau below its diagonal.
    a: Vec<Vec<f64>>,
    b: Vec<f64>,
    /// The velocity and the acceleration at each stage.
    rates: Vec<[Vec<f64>; 2]>,
    stage: State,
}

impl RungeKutta {
    fn new(a: &[&[f64]], b: &[f64]) -> Self {
        Self {
            a: a.iter().map(|row| row.to_vec()).collect(),
            b: b.to_vec(),
            rates: vec![Default::default(); b.len()],
            stage: State::default(),
        }
    }

    pub fn forward_euler() -> Self {
        Self::new(&[&[]], &[1.0])
    }

    pub fn midpoint() -> Self {
        Self::new(&[&[], &[0.5]], &[0.0, 1.0])
    }

    pub fn classical() -> Self {
        Self::new(
            &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
            &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
        )
    }
}

fn advance(state: &mut State, dt: f64, weights: &[f64], rates: &[[Vec<f64>; 2]]) {
    for (weight, [velocity, acceleration]) in weights.iter().zip(rates).filter(|(weight, _)| **weight != 0.0)
    {
        add_scaled(&mut state.displacement, dt * weight, velocity);
        add_scaled(&mut state.velocity, dt * weight, acceleration);
    }
}

impl Integrator for RungeKutta {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        for (index, row) in self.a.iter().enumerate() {
            self.stage.copy_from(from);
            self.stage.time += dt * row.iter().sum::<f64>();
            advance(&mut self.stage, dt, row, &self.rates);
            system.apply_pins(&mut self.stage);
            let [velocity, acceleration] = &mut self.rates[index];
            velocity.clone_from(&self.stage.velocity);
            system.acceleration(&self.stage, acceleration);
        }
        advance(to, dt, &self.b, &self.rates);
        system.apply_pins(to);
        Ok(())
    }
}
