//! The surfaces of a body: the one that collides, the one that is drawn, and the loads on a third.
//!
//! For linear elements all three are the same triangles. A face of six nodes bears loads as the curved face that it is,
//! but collides and is drawn as four flat triangles. Every node has its number in the model.

use super::forces::Air;
use crate::mesh::{Face, Texture};
use std::ops::Range;

/// What contact sees of a body. With neither triangles nor edges, its nodes touch one by one.
pub struct CollisionSurface<'a> {
    pub nodes: Range<usize>,
    pub triangles: &'a [[u32; 3]],
    /// The faces of a solid, which those triangles are or are cut from.
    pub faces: &'a [Face],
    /// The edges that belong to no triangle, and that touch along their length.
    pub edges: Vec<[u32; 2]>,
    /// In m, where it is given.
    pub thickness: Option<f64>,
    /// Whether the triangles face out of a volume. Otherwise they can be met from either side.
    pub is_solid: bool,
    /// Whether its edges are a real wire, whose turns keep their whole thickness however close they lie at rest.
    pub is_round: bool,
    /// In m: the mean distance between neighbouring nodes, where those collide as particles. Otherwise 0.
    pub particle_spacing: f64,
}

/// What can be seen of a body.
pub struct DrawingSurface<'a> {
    pub triangles: &'a [[u32; 3]],
    pub lines: Vec<[u32; 2]>,
    /// Whether the triangles hide the nodes that are not their corners.
    pub is_solid: bool,
    /// In m, where it is given.
    pub line_width: Option<f64>,
    /// One for each triangle, in a body that is baked for a renderer.
    pub textures: Option<&'a [Texture]>,
}

impl<'a> DrawingSurface<'a> {
    pub fn of_sheet(triangles: &'a [[u32; 3]], textures: &'a [Texture]) -> Self {
        Self { triangles, textures: Some(textures), ..Self::of_lines(Vec::new(), None) }
    }

    pub fn of_lines(lines: Vec<[u32; 2]>, line_width: Option<f64>) -> Self {
        Self { triangles: &[], lines, is_solid: false, line_width, textures: None }
    }
}

/// A load that a body's own table puts on all of its load surface.
#[derive(Clone, Copy)]
pub enum SurfaceLoad {
    /// In Pa: the pressure within a closed surface, outward where positive.
    Gas(f64),
    Wind(Air),
}

impl SurfaceLoad {
    /// The key that gives it, which also ends the name of its term.
    pub fn key(self) -> &'static str {
        match self {
            Self::Gas(_) => "pressure",
            Self::Wind(_) => "wind",
        }
    }
}
