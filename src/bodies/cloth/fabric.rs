//! The properties of a cloth, and the bonds and hinges that they give its triangles.

use crate::bodies::measures::{Bond, BondLaw, Hinge};
use crate::bodies::sheet::Fluids;
use crate::math::Vec3;
use crate::mesh::{Edges, Texture};
use std::collections::HashMap;
use std::sync::Arc;

/// All of a cloth that stays the same as it tears.
#[derive(Clone)]
pub struct Fabric {
    /// In kg/m².
    pub density: f64,
    /// The spring along each edge.
    pub bond_law: BondLaw,
    /// In N·m, as in discrete shells.
    pub bending: f64,
    /// The strain at which an edge tears, which may be infinite.
    pub tear: f64,
    /// In m, where it is given and positive.
    pub thickness: Option<f64>,
    pub fluids: Fluids,
    /// One for each triangle.
    pub textures: Arc<[Texture]>,
}

impl Fabric {
    /// One along each edge. The two lips of a tear divide the spring that their edge had, so tearing adds no energy.
    pub(super) fn bonds(&self, edges: &Edges, origin: &dyn Fn(u32) -> u32, rest: &[Vec3]) -> Vec<Bond> {
        let mut lips: HashMap<[u32; 2], f64> = HashMap::new();
        for sides in edges.iter().filter(|sides| sides.len() == 1) {
            *lips.entry(sides[0].ends.map(origin)).or_default() += 1.0;
        }
        let BondLaw { stiffness, damping } = self.bond_law;
        let bonds = edges.iter().map(|sides| {
            let ends @ [a, b] = sides[0].ends;
            let copies = if sides.len() == 1 { lips[&ends.map(origin)] } else { 1.0 };
            Bond::new(ends, rest[b as usize] - rest[a as usize], stiffness / copies, damping / copies)
        });
        bonds.collect()
    }

    /// One at each edge between two triangles.
    pub(super) fn hinges(&self, edges: &Edges, rest: &[Vec3]) -> Vec<Hinge> {
        let hinges = edges.iter().filter(|sides| sides.len() == 2).map(|sides| {
            Hinge::new([sides[0].ends[0], sides[0].ends[1], sides[0].wing, sides[1].wing], rest, self.bending)
        });
        hinges.collect()
    }
}
