//! The bodies of an experiment: solids, cloth, strands and networks, with their keys, their forces and their fracture.
//!
//! A kind of body implements [`Body`], its table implements [`BodyTable`], and one line of [`BODY_KINDS`] registers it.

mod body;
mod builder;
mod clamp;
mod cloth;
mod collection;
mod common_keys;
mod context;
mod discretization;
mod footprint;
pub mod forces;
pub mod fracture;
mod key_info;
mod material_point;
pub mod measures;
mod motion;
mod network;
mod observables;
mod rod;
mod selected_faces;
mod selection;
mod sheet;
mod shell;
mod size;
mod solid;
mod start;
mod strand;
mod surfaces;
mod tables;
mod tuft_table;

pub use body::{Body, BodyData, DataSheet, NO_SOURCE, NoGradient};
pub use builder::BodyBuilder;
pub use clamp::{Clamp, ClampedPoints, ClampingPin};
pub use cloth::Cloth;
pub use collection::Bodies;
pub use common_keys::{Placing, Rayleigh, Scale};
pub use context::Context;
pub use discretization::{Discretization, DiscretizationDefaults};
pub use footprint::{Footprint, Solves, Workload};
pub use key_info::{KeyDomain, KeyInfo, KeyLabel};
pub use material_point::MaterialPoint;
pub use motion::Move;
pub use observables::{
    BodyMeasures, CellFields, NodalField, PointStress, Reported, StressProbe, symmetric_components,
};
pub use selected_faces::SelectedFaces;
pub(crate) use selection::selection_table;
pub use selection::{BodyNames, Bounds, Selection, Sphere};
pub use solid::{SolidBody, SolidPart};
pub use strand::Strand;
pub use surfaces::{CollisionSurface, DrawingSurface, SurfaceLoad};
pub use tables::{BodyKind, BodyTable, BodyTables};

/// Every kind of body. The model numbers its nodes kind by kind, in this order.
pub const BODY_KINDS: &[BodyKind] = &[
    BodyKind::new::<solid::SolidTable>(solid::KIND),
    BodyKind::new::<cloth::ClothTable>(cloth::KIND),
    BodyKind::new::<strand::StrandTable>(strand::KIND),
    BodyKind::new::<network::NetworkTable>(network::KIND),
    BodyKind::new::<rod::RodTable>(rod::KIND),
    BodyKind::new::<shell::ShellTable>(shell::KIND),
];
