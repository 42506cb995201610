//! The force terms other than those of solids.

mod drag;
mod pressure;
mod springs;

pub use drag::Drag;
pub use pressure::Pressure;
pub use springs::{Bond, Springs};
