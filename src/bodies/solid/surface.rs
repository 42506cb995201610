//! The surface of a solid.

use super::SolidPart;
use crate::bodies::fracture::Renumbering;
use crate::mesh::{Face, boundary_faces};
use std::collections::HashSet;

pub struct SolidSurface {
    /// Facing outward.
    pub faces: Vec<Face>,
    /// The flat triangles between the nodes of those.
    pub triangles: Vec<[u32; 3]>,
    /// The faces that belong to one element only, and yet lie within the body, since its mesh does not conform.
    buried: Vec<Face>,
}

impl SolidSurface {
    pub fn new(parts: &[SolidPart], is_buried: &dyn Fn(Face) -> bool) -> Self {
        let elements: Vec<&[u32]> =
            parts.iter().flat_map(|part| part.solid.elements().connectivity()).collect();
        let (buried, faces): (Vec<Face>, Vec<Face>) =
            boundary_faces(&elements).into_iter().partition(|&face| is_buried(face));
        let triangles = faces.iter().flat_map(|face| face.triangles()).collect();
        Self { faces, triangles, buried }
    }

    /// That of the `parts` which cracks have made of this uncracked solid. A face stays buried until they have split
    /// all its corners.
    pub fn fractured(&self, parts: &[SolidPart], renumbering: &Renumbering) -> Self {
        let is_held = |face: &&Face| !face.corners.iter().all(|&node| renumbering.is_split(node as usize));
        let buried: HashSet<[u32; 3]> =
            self.buried.iter().filter(is_held).map(|&face| renumbering.face(face).corners).collect();
        Self::new(parts, &|face| buried.contains(&face.corners))
    }
}
