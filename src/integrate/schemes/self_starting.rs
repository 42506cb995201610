//! TR-BDF2 that never takes a force explicitly unless a solve has found it.

use super::{RungeKutta, Tableau};
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense;
use crate::model::State;

/// The first stage of TR-BDF2 is the last acceleration, which the memory holds. Without one, the step is Alexander's SDIRK
/// of two stages, on the same factor. That has no explicit stage, but its stage order is 1, so it would slow a stiff body
/// that turns.
pub struct SelfStartingTrBdf2 {
    tr_bdf2: RungeKutta,
    starter: RungeKutta,
    /// Whether the starter took the latest step.
    has_started: bool,
}

/// The diagonal entry of both tableaux.
const DIAGONAL: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;

impl Default for SelfStartingTrBdf2 {
    fn default() -> Self {
        Self {
            tr_bdf2: RungeKutta::new(Tableau::embedded_tr_bdf2()),
            starter: RungeKutta::new(Tableau::sdirk2()),
            has_started: false,
        }
    }
}

impl SelfStartingTrBdf2 {
    /// In rad/s: the frequency of the motion that the latest step, `from` one state `to` the next, failed to follow.
    ///
    /// Let δ be how far the inner stage's displacement is off the line between the step's ends, and α the same for its
    /// acceleration. Then M α = −K δ, and ω² = |δᵀM α| / δᵀM δ is a Rayleigh quotient. It leans to the slower of two
    /// vibrations that lose the same energy.
    pub fn unresolved_frequency(&self, system: &mut System, from: &State, to: &State) -> f64 {
        let (mut bow, mut first) = (vec![0.0; from.velocity.len()], Vec::new());
        let (fraction, inner, last) = if self.has_started {
            system.acceleration(from, &mut first);
            dense::add_scaled(&mut bow, DIAGONAL * to.last_dt, self.starter.velocity(0));
            (DIAGONAL, self.starter.acceleration(0), self.starter.acceleration(1))
        } else {
            first.extend(self.tr_bdf2.acceleration(0));
            for stage in [0, 1] {
                dense::add_scaled(&mut bow, DIAGONAL * to.last_dt, self.tr_bdf2.velocity(stage));
            }
            (2.0 * DIAGONAL, self.tr_bdf2.acceleration(1), self.tr_bdf2.acceleration(2))
        };
        let ends = [&to.displacement[..], &from.displacement, &system.model.free];
        dense::update(&mut bow, ends, |travel, [to, from, free]| free * (travel - fraction * (to - from)));
        let mass = system.model.mass.lumped();
        let stiffness =
            dense::sum_of([&bow, mass, &first, inner, last], |[bow, mass, first, inner, last]| {
                bow * mass * (inner - first - fraction * (last - first))
            });
        (stiffness.abs() / dense::sum_of([&bow, mass], |[bow, mass]| bow * mass * bow)).sqrt()
    }
}

impl Integrator for SelfStartingTrBdf2 {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        self.has_started = from.memory.is_empty();
        if !self.has_started {
            return self.tr_bdf2.step(system, from, to, dt);
        }
        self.starter.step(system, from, to, dt)?;
        to.memory = vec![self.starter.acceleration(1).to_vec()];
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn ends_on_solved_stage(&self) -> bool {
        true
    }

    fn order(&self) -> u32 {
        2
    }

    fn estimate_error(&self, dt: f64, error: &mut State) -> Option<u32> {
        if self.has_started { None } else { self.tr_bdf2.estimate_error(dt, error) }
    }
}
