//! The backward differentiation formula of order 2, for steps of any lengths.

use super::Starter;
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense::{self, add_scaled};
use crate::model::State;

/// A step this many times longer than the last would only magnify its errors, and starts afresh.
const GREATEST_GROWTH: f64 = 1e3;

/// With r = h / h₋, y' = y + r² / (1 + 2r) (y − y₋) + (1 + r) / (1 + 2r) h ẏ'. The first step has r = 0,
/// which is backward Euler. The memory holds y − y₋.
#[derive(Default)]
pub struct Bdf2 {
    starter: Starter,
}

fn solve(system: &mut System, from: &State, to: &mut State, dt: f64) -> Result<(), SolveFailure> {
    let (mut weight, ratio) = (dt, dt / from.last_dt);
    if let [travel, gain] = &from.memory[..]
        && ratio <= GREATEST_GROWTH
    {
        let carried = ratio * ratio / (1.0 + 2.0 * ratio);
        add_scaled(&mut to.displacement, carried, travel);
        add_scaled(&mut to.velocity, carried, gain);
        weight *= (1.0 + ratio) / (1.0 + 2.0 * ratio);
    }
    add_scaled(&mut to.displacement, weight, &to.velocity);
    system.solve_stage(from, to, weight * weight, weight)
}

impl Integrator for Bdf2 {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        if system.restarts(from) {
            self.starter.step(system, from, to, dt)?;
        } else {
            solve(system, from, to, dt)?;
        }
        to.memory.resize_with(2, || vec![0.0; from.velocity.len()]);
        dense::assign(&mut to.memory[0], [&to.displacement, &from.displacement], |[new, old]| new - old);
        dense::assign(&mut to.memory[1], [&to.velocity, &from.velocity], |[new, old]| new - old);
        Ok(())
    }

    fn ends_on_solved_stage(&self) -> bool {
        true
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn order(&self) -> u32 {
        2
    }
}
