//! DeepWarp (Luo et al. 2018): linear elasticity, corrected node by node toward the nonlinear answer.

mod body;
mod learned;
mod network;
mod sight;
mod training;
mod turn;

pub use body::{LinearBody, Response};
pub use learned::{Correction, Learned, Reach};
pub use sight::Sight;
pub use training::{Example, Trainer, mean_error};
