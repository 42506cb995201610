//! The energy-momentum method (Simo and Tarnow 1992; Gonzalez 2000): the midpoint rule, with a discrete gradient of the
//! energy for its forces. It keeps energy, momentum and angular momentum at any step.

use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense;
use crate::model::State;
use crate::solver::FirstIterate;

/// The least fraction of a step by which its solution is continued.
const SHORTEST_STRIDE: f64 = 1.0 / 32.0;

pub struct EnergyMomentum;

impl Integrator for EnergyMomentum {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        match system.solve_conserving_step(from, to, dt, FirstIterate::Predicted) {
            Err(SolveFailure::NoProgress | SolveFailure::NotFinite) => continue_to_end(system, from, to, dt)?,
            solved => solved?,
        }
        let mean_velocity = to.velocity.clone();
        dense::update(&mut to.velocity, [&from.velocity], |mean, [first]| 2.0 * mean - first);
        system.apply_pins(to);
        if !system.model.mass.is_diagonal() && system.model.exchanges_energy() {
            system.account.transfer.pins += work_of_recoil(system, from, to, &mean_velocity);
        }
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn order(&self) -> u32 {
        2
    }
}

/// Where the prediction leads nowhere: solves for ever longer steps from `from`, each from the solution of the last.
fn continue_to_end(system: &mut System, from: &State, to: &mut State, dt: f64) -> Result<(), SolveFailure> {
    let (end, mut known) = (to.time, from.clone());
    let (mut reached, mut stride): (f64, f64) = (0.0, 1.0);
    loop {
        let fraction = reached + stride;
        to.time = if fraction == 1.0 { end } else { from.time + fraction * dt };
        match system.solve_conserving_step(from, to, fraction * dt, FirstIterate::At(&known)) {
            Ok(()) if fraction == 1.0 => return Ok(()),
            Ok(()) => {
                known.copy_motion_from(to);
                reached = fraction;
                stride = (2.0 * stride).min(1.0 - reached);
            }
            Err(_) if stride > SHORTEST_STRIDE => stride *= 0.5,
            Err(failure) => {
                to.time = end;
                return Err(failure);
            }
        }
    }
}

/// Under a consistent mass, the free DOFs recoil as their pins take on their final velocity, so that they no longer travel
/// at the mean of their first and last. The pins do the work of that difference.
fn work_of_recoil(system: &System, from: &State, to: &State, mean_velocity: &[f64]) -> f64 {
    let model = &system.model;
    let (mut change, mut impulses) = (to.velocity.clone(), vec![0.0; model.dofs()]);
    dense::add_scaled(&mut change, -1.0, &from.velocity);
    model.mass.apply(1.0, &change, &mut impulses);
    let inputs = [&model.free, &impulses, &from.velocity, &to.velocity, mean_velocity];
    dense::sum_of(inputs, |[free, impulse, first, last, mean]| free * impulse * (0.5 * (first + last) - mean))
}
