//! The measures that cloth, strands and networks hold: lengths, angles and volumes.
//!
//! Each is written once. A force term gives it an energy ½ k C², and the constraint methods project onto it.

mod bond;
mod enclosure;
mod hinge;
mod mean_gradient;
mod tuft;

pub use bond::{Bond, BondLaw, Stretched};
pub use enclosure::Enclosure;
pub use hinge::Hinge;
pub use mean_gradient::{MeasureAtEnd, mean_gradient};
pub use tuft::Tuft;
