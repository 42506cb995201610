//! Exponential integrators, which solve the linearised equations of a step exactly in time.
//!
//! Within a step, τ runs from 0 to 1, and a prime is d/dτ. The displacement since its start is w(τ) = k(τ) + V y(τ),
//! where the polynomial k is known, and V is a small basis of the free DOFs. The schemes differ in k and V.

mod krylov;
mod linearized;
mod modes;
mod polynomial;
mod projected;
mod rosenbrock;
mod siere;

pub use rosenbrock::RosenbrockEuler;
pub use siere::{Siere, SiereKeys};
