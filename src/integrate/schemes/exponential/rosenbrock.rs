//! The exponential Rosenbrock-Euler method (Hochbruck, Ostermann and Schweitzer 2009).

use super::krylov::{RationalKrylov, SHIFT};
use super::linearized::LinearizedStep;
use super::polynomial::VectorPolynomial;
use super::projected::ProjectedStep;
use crate::error::SolveFailure;
use crate::integrate::schemes::Starter;
use crate::integrate::{Integrator, System};
use crate::model::{Model, Side, State};
use crate::solver::{ShiftedInverse, Weights};

/// A pin's path bends by less than this fraction of its size only through round-off.
const STRAIGHT: f64 = 64.0 * f64::EPSILON;

/// y′ = y + h φ₁(h J) ẏ + h² φ₂(h J) ∂ẏ/∂t for y = (u, v), with the exact Jacobian J. It is of order 2, and exact on a
/// linear body under loads that are linear in time, and pins that are cubic. Its one indicator is the fraction of a
/// step's motion whose phase the basis left unresolved.
#[derive(Default)]
pub struct RosenbrockEuler {
    starter: Starter,
}

/// The first three derivatives of the cubics that join the places and the velocities of the pins at the step's ends.
fn paths_of_pins(system: &System, from: &State, to: &State) -> [Vec<f64>; 3] {
    let (model, dt) = (&system.model, to.last_dt);
    let pins_at = |time: f64, side: Side| {
        let mut pins = State { time, ..State::at_rest(model.dofs()) };
        model.apply_pins(&mut pins, side);
        pins
    };
    let (first, last) = (pins_at(from.time, Side::After), pins_at(to.time, system.side(to.time)));
    let mut derivatives = [(); 3].map(|()| vec![0.0; model.dofs()]);
    for &dof in &model.pinned {
        let (start, end) = (from.displacement[dof], last.displacement[dof]);
        let (first_rate, last_rate) = (dt * first.velocity[dof], dt * last.velocity[dof]);
        let (early, late) = (end - start - first_rate, last_rate - (end - start));
        derivatives[0][dof] = first_rate;
        if early.abs().max(late.abs()) > STRAIGHT * (start.abs() + end.abs()) {
            derivatives[1][dof] = 4.0 * early - 2.0 * late;
            derivatives[2][dof] = 6.0 * (late - early);
        }
    }
    derivatives
}

/// Adds the fall of each part that nothing holds to those `derivatives`, so that its momentum is exact.
fn add_falls(step: &LinearizedStep, inverse: &ShiftedInverse, derivatives: &mut [Vec<f64>; 3]) {
    let (Model { mass, .. }, dt) = (&*step.model, step.dt);
    inverse.set_free_fall(&mut derivatives[0], |dof| dt * mass.row_sums()[dof] * step.at.velocity[dof]);
    for (derivative, loads) in derivatives[1..].iter_mut().zip(step.loads()) {
        inverse.set_free_fall(derivative, |dof| dt * dt * loads[dof]);
    }
}

impl Integrator for RosenbrockEuler {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        // The tangent of a body that is yielding says nothing of how it unloads.
        if system.restarts(from) && system.jolts_history(from) {
            return self.starter.step(system, from, to, dt).map(drop);
        }
        let step = LinearizedStep::new(system, from, to);
        let mut derivatives = paths_of_pins(system, from, to);
        let (settings, gamma) = (system.solvers.settings().clone(), dt / SHIFT);
        let weights = Weights { position: gamma * gamma, velocity: gamma };
        let inverse = system.solvers.shifted_inverse(step.at.kinematics(), weights)?;
        add_falls(&step, &inverse, &mut derivatives);
        let known =
            VectorPolynomial::new([vec![0.0; step.model.dofs()]].into_iter().chain(derivatives).collect());
        let projected = ProjectedStep::new(&step, &known);
        let (motion, unresolved) =
            RationalKrylov { projected, inverse, settings, counts: &mut system.own_counts }.converge()?;
        system.account.indicators = vec![unresolved];
        step.finish(system, &known, &motion, to);
        system.aim_guide(to);
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }

    fn order(&self) -> u32 {
        2
    }
}
