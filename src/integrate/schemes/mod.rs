//! The schemes that step by the forces alone. One that has parameters declares its keys in its own file.

mod alpha;
mod bdf2;
mod blocks;
mod energy_momentum;
mod implicit_euler;
mod runge_kutta;
mod starter;
mod symplectic;
mod tableau;

#[cfg(test)]
pub use alpha::AlphaParameters;
pub use alpha::{AlphaKeys, GeneralizedAlpha, NewmarkKeys};
pub use bdf2::Bdf2;
pub use energy_momentum::EnergyMomentum;
pub use implicit_euler::ImplicitEuler;
pub use runge_kutta::RungeKutta;
use starter::Starter;
pub use symplectic::{SymplecticEuler, Verlet};
pub use tableau::{Tableau, TableauKeys, TrBdf2Keys};
