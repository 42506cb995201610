//! Planar linkages: rigid links, joined by residuals that Gauss-Newton drives to zero.
//!
//! A link has three unknowns, so a linkage uses the block matrix and the factor of the solids. It is no part of a `Model`.

mod assembly;
pub mod design;
mod drag;
mod follow;
mod handle;
mod joint;
mod keys;
mod link;
mod mechanism;
mod sensitivity;

pub use assembly::{Assembly, Freedom};
pub use drag::ReachGoal;
pub use handle::Linkage;
pub use joint::{Joint, LinkPoses};
pub use keys::LinkageTable;
pub use link::Link;
pub use mechanism::{Drawing, FixedAngle, Mechanism};

pub type Vec2 = nalgebra::Vector2<f64>;

/// Turned by a right angle, counter-clockwise.
fn across(vector: Vec2) -> Vec2 {
    Vec2::new(-vector.y, vector.x)
}
