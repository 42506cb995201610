//! The explicit scheme of Noh and Bathe (2013), which damps the frequencies that a mesh gets wrong.
//!
//! It is a step of Verlet over p h and another over the rest, with the accelerations a₀, a₁ and a₂ at their ends.
//! The velocity then gains (1 − p) h q (a₁ − (1 − p) a₀ − p a₂), where q = (1 − 2p) / (2p (1 − p)).

use super::symplectic::verlet_step;
use crate::error::SolveFailure;
use crate::input::{Fault, Finite};
use crate::integrate::{Integrator, System};
use crate::math::dense::add_scaled;
use crate::model::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_P: f64 = 0.54;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NohBatheKeys {
    /// The fraction of the step that the first part takes: from 1/2, which does not damp, to 2/3. By default 0.54.
    p: Option<Finite>,
}

impl NohBatheKeys {
    pub fn split(&self) -> Result<f64, Fault> {
        let p = self.p.map_or(DEFAULT_P, |p| p.0);
        if (0.5..=2.0 / 3.0).contains(&p) { Ok(p) } else { Err(Fault::new("p", "must be from 1/2 to 2/3")) }
    }
}

pub struct NohBathe {
    /// p.
    split: f64,
    acceleration: Vec<f64>,
    /// a₁ − a₀ and a₂ − a₁.
    changes: [Vec<f64>; 2],
}

impl NohBathe {
    pub fn new(split: f64) -> Self {
        Self { split, acceleration: Vec::new(), changes: Default::default() }
    }
}

impl Integrator for NohBathe {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let (p, end) = (self.split, to.time);
        let [first_change, second_change] = &mut self.changes;
        system.acceleration(from, &mut self.acceleration);
        to.time = from.time + p * dt;
        verlet_step(system, to, p * dt, &self.acceleration, first_change);
        add_scaled(&mut self.acceleration, 1.0, first_change);
        to.time = end;
        verlet_step(system, to, (1.0 - p) * dt, &self.acceleration, second_change);
        let weight = dt * (1.0 - 2.0 * p) / (2.0 * p);
        add_scaled(&mut to.velocity, weight * (1.0 - p), first_change);
        add_scaled(&mut to.velocity, -weight * p, second_change);
        Ok(())
    }

    fn order(&self) -> u32 {
        2
    }

    fn stable_up_to(&self) -> f64 {
        2.0 / ((3.0 * self.split - 1.0) * (1.0 - self.split)).sqrt()
    }
}
