//! The measures that cloth, strands and networks hold: lengths, angles and volumes.
//!
//! Each is written once. A force term gives it an energy ½ k C², and the constraint methods project onto it.

mod bond;
mod enclosure;
mod hinge;
mod particles;
mod tuft;

pub use bond::{Bond, Stretched};
pub use enclosure::Enclosure;
pub use hinge::Hinge;
pub use particles::{Particles, Point, point, vector};
pub use tuft::Tuft;

/// The elements of a model, for the methods that step them one by one.
#[derive(Default)]
pub struct Constraints {
    pub bonds: Vec<Bond>,
    pub hinges: Vec<Hinge>,
    /// Each with its stiffness, in Pa/m³.
    pub volumes: Vec<(Enclosure, f64)>,
    pub tets: Vec<Tets>,
    /// Those of the bonds that make strands.
    pub tufts: Vec<Tuft>,
    /// The nodes that are dragged, with Rayleigh's α.
    pub drags: Vec<(std::ops::Range<usize>, f64)>,
}

/// The elements of one material.
pub struct Tets {
    pub material: String,
    pub corners: Vec<[u32; 4]>,
    /// λ and μ, or the φ and ψ of a viscosity.
    pub moduli: [f64; 2],
    pub is_viscous: bool,
}

impl Constraints {
    /// Rayleigh's α at `node`.
    pub fn drag(&self, node: usize) -> f64 {
        self.drags.iter().find(|(nodes, _)| nodes.contains(&node)).map_or(0.0, |drag| drag.1)
    }
}
