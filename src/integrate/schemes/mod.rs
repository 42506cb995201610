//! The schemes that step by the forces alone. One that has parameters declares its keys in its own file.

mod alpha;
mod bdf2;
mod blocks;
mod energy_momentum;
mod exponential;
mod implicit_euler;
mod noh_bathe;
mod runge_kutta;
mod self_starting;
mod starter;
mod symplectic;
mod tableau;

#[cfg(test)]
pub use alpha::AlphaParameters;
pub use alpha::{AlphaKeys, GeneralizedAlpha, HhtKeys, NewmarkKeys};
pub use bdf2::Bdf2;
pub use energy_momentum::EnergyMomentum;
pub use exponential::{RosenbrockEuler, Siere, SiereKeys};
pub use implicit_euler::ImplicitEuler;
pub use noh_bathe::{NohBathe, NohBatheKeys};
pub use runge_kutta::RungeKutta;
pub use self_starting::SelfStartingTrBdf2;
use starter::Starter;
pub use symplectic::{SymplecticEuler, Verlet};
pub use tableau::{Tableau, TableauKeys, TrBdf2Keys};

use std::any::Any;

/// Whether `scheme` is an implicit general linear method: its steps only add up multiples of u, v, its memory and the
/// accelerations of its stages, which it takes one at a time. Such a step has a [`StepForm`](super::StepForm).
pub fn is_general_linear(scheme: &dyn Any) -> bool {
    matches!(scheme.downcast_ref(), Some(ImplicitEuler::Converged))
        || scheme.is::<Bdf2>()
        || scheme.is::<GeneralizedAlpha>()
        || scheme.downcast_ref().is_some_and(RungeKutta::is_diagonally_implicit)
}
