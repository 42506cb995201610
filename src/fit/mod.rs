//! Derivatives of a run by its parameters, and the search for those that match a measured path.

mod derivatives;
mod influence;
mod parameter;
mod path;
mod problem;
mod resolution;
mod search;
mod target;

pub use parameter::{Parameter, Scale};
pub use problem::{Failure, Problem, Trial, Unfit};
pub use resolution::{Doubt, Resolution};
pub use search::{Ending, Evaluation, Search};
pub use target::{Channel, Target};
