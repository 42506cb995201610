//! Time integrators, and the handle through which they see a model.

mod account;
mod adaptive;
mod alpha;
mod bdf2;
mod constrained;
mod deepwarp;
mod drive;
mod equilibrium;
mod implicit_euler;
mod limit;
mod oscillator;
mod runge_kutta;
mod symplectic;
mod system;
mod tableau;
mod touching;

pub use account::{Account, Transfer};
pub use adaptive::{Adaptive, Controller};
pub use alpha::{AlphaParameters, GeneralizedAlpha};
pub use bdf2::Bdf2;
pub use constrained::{
    Constrained, Family, Global, GlobalSolver, Leader, Preset, Replicas, Rules, SharedFactor,
};
pub use deepwarp::DeepWarp;
pub use equilibrium::{Statics, first_equilibrium};
pub use implicit_euler::ImplicitEuler;
pub use limit::{Limit, stability_limit};
pub use oscillator::{Amplification, NewIntegrator, Oscillator};
pub use runge_kutta::RungeKutta;
pub use symplectic::{SymplecticEuler, Verlet};
pub use system::System;
pub use tableau::Tableau;

use crate::model::State;
use crate::newton::SolveFailure;
use crate::warp::Correction;

/// A way to take one step in time. Each run gets its own instance, so it may keep scratch space.
///
/// ```
/// use stiffstep::{Integrator, Registry, SolveFailure, State, System};
///
/// struct BackwardEuler;
///
/// impl Integrator for BackwardEuler {
///     fn step(&mut self, system: &mut System, from: &State, to: &mut State, dt: f64) -> Result<(), SolveFailure> {
///         to.displacement.iter_mut().zip(&from.velocity).for_each(|(u, v)| *u += dt * v);
///         system.solve_stage(from, to, dt * dt, dt)
///     }
///
///     fn is_implicit(&self) -> bool {
///         true
///     }
/// }
///
/// Registry::default().add_integrator("mine", "backward Euler, by hand", || BackwardEuler);
/// ```
pub trait Integrator: Send {
    /// Sets the displacements and velocities of `to`, which is `dt` after `from`.
    ///
    /// `to` arrives as a copy of `from`, with its time already advanced. Its pinned unknowns must end
    /// up at their pins: see [`System::apply_pins`]. `from` need not be where the last call ended, so
    /// whatever is carried from step to step belongs in [`State::memory`].
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure>;

    /// Whether it solves stages. The solver is then set up before the first step, and `[solver]` applies.
    fn is_implicit(&self) -> bool {
        false
    }

    /// Whether each step ends where its last call of [`System::solve_stage`] did. Only then can it carry the
    /// `barrier` of contact, since no collision test sees a move made after the solve.
    fn ends_on_solved_stage(&self) -> bool {
        false
    }

    /// Its order of accuracy, which sets how fast adaptive steps change.
    fn order(&self) -> u32 {
        1
    }

    /// For an embedded pair: adds the estimated error of the latest step, which was `dt` long, to the
    /// displacements and velocities of `error`, and returns the lower order of the pair. Without one,
    /// adaptive steps compare each step with two halves.
    fn estimate_error(&self, _dt: f64, _error: &mut State) -> Option<u32> {
        None
    }

    /// The share of h a that a sudden force leaves in the velocity of a body too stiff to follow it. That
    /// energy is not counted as instability.
    fn overshoot(&self) -> f64 {
        0.0
    }

    /// The share of a step for which forces act at their final value rather than their first.
    /// It sets the quadrature of the `work` and `dissipated` columns.
    fn end_weight(&self) -> f64 {
        0.5
    }

    #[doc(hidden)]
    fn nature(&self, _: Sealed) -> Nature {
        Nature::Plain
    }
}

/// No other crate can name or make one, so none can call or override [`Integrator::nature`].
pub struct Sealed(());

/// What sets some of the built-in integrators apart.
pub enum Nature {
    Plain,
    Constrained(Rules),
    /// Its memory is part of the motion, and is never cleared.
    Warped(Correction),
}

impl dyn Integrator + '_ {
    pub(crate) fn rules(&self) -> Option<Rules> {
        if let Nature::Constrained(rules) = self.nature(Sealed(())) { Some(rules) } else { None }
    }

    pub(crate) fn correction(&self) -> Option<Correction> {
        if let Nature::Warped(correction) = self.nature(Sealed(())) { Some(correction) } else { None }
    }
}
