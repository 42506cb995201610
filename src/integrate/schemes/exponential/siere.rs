//! SIERE (Chen, Ascher and Pai 2020): exponential Rosenbrock-Euler on the lowest modes, and linearised Euler on the rest.

use super::linearized::LinearizedStep;
use super::modes::follow_modes;
use super::polynomial::VectorPolynomial;
use super::projected::{ProjectedStep, momentum};
use crate::error::SolveFailure;
use crate::input::Count;
use crate::integrate::schemes::ImplicitEuler;
use crate::integrate::{Integrator, System};
use crate::linalg::{combine, overlaps};
use crate::math::dense;
use crate::model::{Model, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_MODES: u64 = 5;

/// The rigid motions of up to so many free parts are followed besides the modes that were asked for.
const MOST_FREE_PARTS: usize = 4;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SiereKeys {
    /// How many of the lowest vibrations are stepped exponentially, and so are not damped. By default 5.
    modes: Option<Count>,
}

/// It is of order 1, and exact on the lowest modes of a linear body. Its one indicator counts the modes that a step did not
/// find, and so left to linearised Euler.
#[derive(Clone, Copy)]
pub struct Siere {
    /// Besides the rigid ones.
    pub modes: usize,
}

impl Siere {
    pub fn new(keys: &SiereKeys) -> Self {
        Self { modes: keys.modes.map_or(DEFAULT_MODES, |given| given.0) as usize }
    }

    /// How many modes it follows in `model`, rigid ones included.
    pub fn modes_in(self, model: &Model) -> usize {
        let is_free = |nodes: &&Vec<u32>| {
            model.nodes.points_among(nodes).all(|node| model.free[3 * node..][..3] == [1.0; 3])
        };
        let free_parts = model.components().iter().filter(is_free).take(MOST_FREE_PARTS).count();
        (self.modes + 6 * free_parts).min(model.free_dofs())
    }
}

impl Integrator for Siere {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        // The tangent of a body that is yielding says nothing of how it unloads.
        if system.restarts(from) && system.jolts_history(from) {
            return ImplicitEuler::Converged.step(system, from, to, dt);
        }
        let step = LinearizedStep::new(system, from, to);
        let model = &step.model;
        let count = self.modes_in(model);
        let modes = follow_modes(&step, &mut system.solvers, count)?;
        system.account.indicators = vec![(count - modes.len()) as f64];
        ImplicitEuler::Linearized.step(system, from, to, dt)?;

        // Euler's straight path, without its part in the modes, drives those through the pins and any damping that couples them.
        let mut rate = to.velocity.clone();
        dense::scale(&mut rate, dt);
        let in_modes = combine(&modes, &overlaps(&modes, &momentum(&model.mass, &rate)), model.dofs());
        dense::add_scaled(&mut rate, -1.0, &in_modes);
        let known = VectorPolynomial::new(vec![vec![0.0; model.dofs()], rate]);
        let mut projected = ProjectedStep::new(&step, &known);
        for mode in modes {
            projected.extend(mode);
        }
        let targets = to.displacement.clone();
        step.finish(system, &known, &projected.whole(&projected.solve()?), to);
        for &dof in &model.pinned {
            to.displacement[dof] = targets[dof];
        }
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn end_weight(&self) -> f64 {
        1.0
    }
}
