//! Time integrators, and the handle through which they see a model.

mod account;
mod adaptive;
mod bisection;
mod corners;
mod division;
mod equilibrium;
mod held_loads;
mod increments;
mod loading;
mod operators;
mod pulses;
mod schedule;
pub mod schemes;
mod step_form;
mod step_limiter;
mod system;
mod tape;
mod unsplit;

pub use account::{Account, Transfer};
pub use adaptive::{Adaptive, Controller};
pub use bisection::{Bisection, FINEST_LEVEL};
pub use corners::{Corner, CornerOf, KeyCorners};
pub use division::{Division, DivisionRule, StepPart, is_uneven};
pub use equilibrium::{Statics, first_equilibrium};
pub use held_loads::HeldLoads;
pub use increments::{IncrementControl, LONGEST_TURN, Leg};
pub use loading::{KeyTimes, Loading, end_of_loading, last_key};
pub use operators::sparse_matrix;
pub use pulses::narrow_pulses;
pub use schedule::{MAX_STEPS, Schedule, StaticSchedule, StepControl};
pub use step_form::{MOST_REGISTERS, StepForm};
pub use system::System;
pub use tape::{StepStart, Tape, TapedStage, TapedStep};

use crate::error::SolveFailure;
use crate::model::State;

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
    /// `to` arrives as a copy of `from`, with its time already advanced. Its pinned DOFs must end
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

    /// Whether each step ends where its last call of [`System::solve_stage`] did. Only then can it carry a
    /// `barrier`, since no collision test sees a move made after the solve.
    fn ends_on_solved_stage(&self) -> bool {
        false
    }

    /// Its order of accuracy, which sets how fast adaptive steps change. Under order 1, a ramp that changes quickly
    /// is held constant in each part of a step, so that its impulse is right.
    fn order(&self) -> u32 {
        1
    }

    /// For an embedded pair: adds the estimated error of the latest step, which was `dt` long, to the
    /// displacements and velocities of `error`, and returns the lower order of the pair. Without one,
    /// adaptive steps compare each step with two halves.
    fn estimate_error(&self, _dt: f64, _error: &mut State) -> Option<u32> {
        None
    }

    /// The fraction of h a that a sudden force leaves in the velocity of a body too stiff to follow it. That
    /// energy is not counted as instability.
    fn overshoot(&self) -> f64 {
        0.0
    }

    /// For an explicit scheme: the ω h up to which no undamped vibration grows. Within it, energy that a run gains while
    /// its constraint acts is put down to that, and is taken out again.
    fn stable_up_to(&self) -> f64 {
        0.0
    }

    /// The fraction of a step for which forces act at their final value rather than their first.
    /// It sets the quadrature of the `work` and `dissipated` columns.
    fn end_weight(&self) -> f64 {
        0.5
    }

    /// Whether a single run may also step a test oscillator with it, to warn of an unstable step or of ringing. Say no if
    /// its instances share what they learn of a model. The studies that are about stability do so in any case.
    fn may_be_probed(&self) -> bool {
        true
    }
}
