//! Finite elements for solids.
//!
//! An element gives the deformation gradient at its quadrature points, and a constitutive law turns that into stress.
//! Neither knows the other: a [`Solid`] joins them into a force term.

mod batch;
mod catalog;
mod compiled;
mod definition;
mod dilatation;
mod element;
mod elements;
mod function_space;
mod geometric_stiffness;
mod incidence;
mod kernels;
mod law;
pub mod material;
mod mean_stress;
mod nodal;
pub mod plasticity;
mod recovery;
mod solid;
mod stress;

pub use batch::ScalarBatch;
pub use catalog::{BuiltSolid, KeyError, MaterialEntry, MaterialKey, MaterialKeys, Materials};
pub use definition::{BuiltinMaterial, Plasticity, SolidDefinition};
pub use dilatation::capped;
pub use element::ElementKind;
pub use elements::{Elements, Lumping, MeshPart};
pub use function_space::FunctionSpace;
pub use geometric_stiffness::GeometricStiffness;
pub use recovery::{LocalRecovery, SolidMeasures, StressPeak, StressSum};
pub use solid::Solid;
pub use stress::{ElementStress, Observation, von_mises};

#[cfg(test)]
mod tests;
