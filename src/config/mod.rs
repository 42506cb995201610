//! From an experiment's TOML to a scene: the top level of the file, its tables of settings, and the registry.
//!
//! Bodies, contact, methods and studies each declare their own keys. This layer joins them.

mod contact_method;
mod discretization;
mod migration;
mod output;
mod registry;
mod scene;
mod scheme;
mod spec;
mod study;
mod table_counts;
mod time;
mod workload;

pub use migration::FORMAT;
pub use migration::write_weld;
pub use output::{Coloring, FrameFormat, OutputTable, Video};
pub use registry::Registry;
pub use scene::build_scene;
pub use spec::Spec;
pub use study::{Demands, Integrators, Scope, StudyTable};
pub use time::{Critical, DEFAULT_INTEGRATOR, LEAST_ADAPTIVE_TOLERANCE, StepSize};

#[cfg(test)]
mod tests;
