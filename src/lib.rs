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

mod analysis;
#[doc(hidden)]
pub mod benchmark;
mod bodies;
mod bundled;
pub mod cli;
mod config;
mod contact;
mod error;
mod experiment;
mod fem;
mod format;
mod formula;
mod geometry;
mod input;
mod integrate;
mod interrupt;
mod io;
mod linalg;
mod linkage;
mod machine;
mod math;
mod mesh;
mod methods;
mod model;
mod report;
mod results;
mod scene;
mod sim;
mod solver;
mod study;
#[cfg(test)]
mod testing;
mod viewer;

pub use config::Registry;
pub use error::{Error, ErrorKind, Result, SolveFailure};
pub use experiment::{Experiment, Loss};
pub use fem::material::{Deformation, Material, Moduli};
pub use fem::{KeyError, MaterialKeys};
pub use integrate::{Integrator, System};
pub use interrupt::Interrupt;
pub use linalg::{SparseMatrix, SparseSolver};
pub use linkage::Linkage;
pub use math::{Mat3, Real};
pub use model::State;
pub use report::{FitSummary, ModalState, PeakStress, PinSummary, Seconds, Status, Summary};
pub use sim::{Energies, Simulation, Snapshot, StepReport, Stop};
pub use solver::Counts;
pub use study::{CheckReport, CheckedDerivative, Options};
