//! Derivatives of a run by its parameters, and the search for the parameters that match a measured path.

mod derivatives;
mod descent;
mod identifiability;
mod linearity;
mod parameter;
mod partials;
mod problem;
mod recoil;
mod refinement;
mod search;
mod stage_tangent;
mod target;
mod trajectory;

pub use descent::{Optimizer, Termination};
pub use identifiability::{Doubt, Identifiability};
pub use parameter::{FitParameter, ParameterScale};
pub use partials::term_without_gradient;
pub use problem::{FitProblem, FitRun, RunFailure, Unfittable};
pub use refinement::{FitOutcome, HalfStep, MOST_HALVINGS, RUNS_OF_A_SEARCH, Refinement};
pub use search::{Evaluation, FitSearch};
pub use target::{Channel, Target};
pub use trajectory::FitStepping;

#[cfg(test)]
mod tests;
