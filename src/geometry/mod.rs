//! Geometry that knows no model: distances between primitives, continuous collision detection (CCD), bounding volume
//! hierarchies (BVH), a spatial hash, rigid placements, and the seams of a mesh.

pub mod bvh;
pub mod ccd;
mod cylinder;
mod distance;
mod placement;
mod primitive;
mod seams;
mod skin;
mod spatial_hash;

pub use cylinder::{Cylinder, SquashedCapsule};
pub use distance::{ClosestPoints, Corners};
pub use placement::Placement;
pub use primitive::{PairKind, gather};
pub use seams::{Seams, coincident_nodes};
pub use spatial_hash::neighbouring_pairs;
