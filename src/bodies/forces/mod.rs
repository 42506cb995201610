//! The force terms other than those of solids.

mod bending;
mod bulk;
mod drag;
mod hand;
mod moment;
mod pressure;
mod springs;
mod wind;

pub use bending::Bending;
pub use bulk::Bulk;
pub use drag::Drag;
pub use hand::{Finger, Hand};
pub use moment::{CrossSection, HyperDual, Moment};
pub use pressure::Pressure;
pub use springs::Springs;
pub use wind::{Air, Wind};
