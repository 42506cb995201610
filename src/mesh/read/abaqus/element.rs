//! What the name of a type of element says of its shape and its nodes.

use crate::mesh::read::Shape;
use crate::mesh::read::split::Polyhedron;

#[derive(Clone, Copy)]
pub struct AbaqusElementType {
    pub shape: Shape,
    /// The least and the most nodes. Those past the least may be left out, or be 0.
    pub nodes: [usize; 2],
    /// Whether it is of a plane or axisymmetric model, whose S1, S2 and so on are edges.
    pub is_plane: bool,
    /// Whether meshers write it just to mark edges and faces of a solid.
    pub may_be_marker: bool,
}

const SOLIDS: [&str; 11] =
    ["c3d", "dc3d", "dcc3d", "ac3d", "ec3d", "fc3d", "q3d", "emc3d", "sc", "css", "coh3d"];
const PLANES: [&str; 8] = ["cps", "cpe", "cpeg", "cax", "cgax", "dc2d", "dcax", "ac2d"];

impl AbaqusElementType {
    /// `name` is in lower case. Springs, masses, connectors and the like are `None`.
    pub fn named(name: &str) -> Option<Self> {
        let after = |prefixes: &[&str]| {
            let count = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok();
            prefixes.iter().find_map(|prefix| count(name.strip_prefix(prefix)?))
        };
        let (shape, nodes) = if let Some(count) =
            after(&SOLIDS).or(after(&["f3d"]).filter(|&count| count > 4))
        {
            match count {
                4 | 10 => (Shape::Tet, [count; 2]),
                5 | 13 | 14 => (Shape::PYRAMID, [count; 2]),
                15 if name.contains('v') => (Shape::PRISM, [15, 18]),
                6 | 15 | 18 => (Shape::PRISM, [count; 2]),
                8 | 20 => (Shape::HEXAHEDRON, [count; 2]),
                27 => (Shape::HEXAHEDRON, [21, 27]),
                _ => return None,
            }
        } else if let Some(count) = after(&["s", "stri", "ds", "m3d", "r3d", "sfm3d"]).or(after(&PLANES)) {
            match count {
                3 | 6 => (Shape::Polygon(3), [count; 2]),
                65 => (Shape::Polygon(3), [6; 2]),
                4 | 8 | 9 => (Shape::Polygon(4), [count; 2]),
                _ => return None,
            }
        } else {
            // A beam's digits are its dimension and its order, and it may have one more node to orient it.
            match (after(&["t2d", "t3d", "dc1d", "r2d", "rb2d", "rb3d"]), after(&["b", "pipe"])) {
                (Some(count @ (2 | 3)), _) => (Shape::Line, [count; 2]),
                (_, Some(21 | 23 | 31 | 33)) => (Shape::Line, [2, 3]),
                (_, Some(22 | 32)) => (Shape::Line, [3, 4]),
                _ => return None,
            }
        };
        let is_plane = after(&PLANES).is_some();
        let may_be_marker = is_plane || after(&["t2d", "t3d", "r3d", "sfm3d"]).is_some();
        Some(Self { shape, nodes, is_plane, may_be_marker })
    }

    pub fn polyhedron(self) -> Option<Polyhedron> {
        match self.shape {
            Shape::Tet => Some(Polyhedron::Tetrahedron),
            Shape::Split(polyhedron, _) => Some(polyhedron),
            _ => None,
        }
    }
}
