//! Geometry that knows no model: distances between primitives, continuous collision detection (CCD), bounding volume
//! hierarchies (BVH), a spatial hash, and rigid placements.

pub mod bvh;
pub mod ccd;
mod distance;
mod placement;
mod primitive;
mod spatial_hash;

pub use distance::{ClosestPoints, Corners};
pub use placement::Placement;
pub use primitive::{PairKind, gather};
pub use spatial_hash::neighbouring_pairs;
