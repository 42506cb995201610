//! A research solver for stiff deformables: large implicit steps, stability plots beside the explicit
//! baselines, and force derivatives checked against finite differences.
//!
//! Most work needs only the `stiffstep` command. The library runs the same experiments:
//!
//! ```
//! use stiffstep::{Experiment, Options, Registry, Status};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let mut experiment = Experiment::bundled("cantilever")?;
//! experiment.set("solid.beam.young", "2e11")?.set("time.steps", "3")?;
//! let mut options = Options::default();
//! options.out = Some(folder.path().to_owned());
//! let summary = experiment.run(&Registry::default(), &options)?;
//! assert_eq!(summary.status, Status::Completed);
//! # Ok::<(), stiffstep::Error>(())
//! ```
//!
//! To add a [`Material`] or an [`Integrator`], implement the trait, add it to a [`Registry`], and pass
//! that to [`cli::main`]. `examples/material.rs` and `examples/integrator.rs` show how.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod batch;
#[doc(hidden)]
pub mod benchmark;
mod bundled;
mod check;
pub mod cli;
mod constraint;
mod contact;
mod error;
mod experiment;
mod fit;
mod force;
mod format;
mod formula;
mod fracture;
mod integrate;
mod linear;
mod linkage;
mod material;
mod math;
mod mesh;
mod model;
mod newton;
mod output;
mod plasticity;
mod plot;
mod registry;
mod scene;
mod simulation;
mod solid;
mod sparse;
mod study;
#[cfg(test)]
mod testing;
mod video;
mod viewer;
mod warp;

pub use error::{Error, Result};
pub use experiment::Experiment;
pub use integrate::{Integrator, System};
pub use linkage::Linkage;
pub use material::{Deformation, Material, Moduli};
pub use math::{Mat3, Real};
pub use model::State;
pub use newton::{Counts, SolveFailure};
pub use output::{Seconds, Status, Summary};
pub use registry::Registry;
pub use study::{CheckReport, CheckedDerivative, Options};
