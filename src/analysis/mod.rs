//! Questions about a model other than how it moves: whether its derivatives are right, its natural modes, the error
//! of its mesh, the linear stability of an integrator, and the parameters that match a measurement.

pub mod check;
pub mod fit;
mod mesh_error;
mod modes;
mod oscillator;
mod stability_limit;

pub use mesh_error::{FrequencyError, MeshError, energy_error, frequency_error};
pub use modes::{FrequencyScales, NaturalMode, has_symmetric_stiffness, lowest_modes};
pub use oscillator::{Amplification, Oscillator};
pub use stability_limit::{StabilityLimit, stability_limit};
