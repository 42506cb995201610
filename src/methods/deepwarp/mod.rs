//! DeepWarp (Luo et al. 2018): linear elasticity, corrected node by node toward the nonlinear answer.

mod axis_angle;
mod body;
mod compatibility;
mod features;
mod integrator;
mod keys;
mod learned;
mod network;
mod training;

pub use body::{LinearBody, Response};
pub use compatibility::refusal;
pub use features::Features;
pub use integrator::DeepWarp;
pub(super) use keys::configure;
pub use learned::{Correction, Learned, Reach};
pub use training::{Example, Trainer, mean_error};
