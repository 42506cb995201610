//! Gmsh's types of element.

use super::{Cursor, Shape};
use crate::error::Result;

/// Each shape, with a run of types by its first, and the nodes of each type in the run. The commonest come first.
static TYPES: [(Shape, i64, &[usize]); 36] = [
    (Shape::Tet, 4, &[4]),
    (Shape::Polygon(3), 2, &[3]),
    (Shape::Tet, 11, &[10]),
    (Shape::Polygon(3), 9, &[6]),
    (Shape::HEXAHEDRON, 5, &[8]),
    (Shape::Polygon(4), 3, &[4]),
    (Shape::PRISM, 6, &[6]),
    (Shape::PYRAMID, 7, &[5]),
    (Shape::Point, 15, &[1]),
    (Shape::Line, 1, &[2]),
    (Shape::Line, 8, &[3]),
    (Shape::Line, 26, &[4, 5, 6]),
    (Shape::Line, 62, &[7, 8, 9, 10, 11]),
    (Shape::Polygon(3), 20, &[9, 10, 12, 15, 15, 21]),
    (Shape::Polygon(3), 42, &[28, 36, 45, 55, 66]),
    (Shape::Polygon(3), 52, &[18, 21, 24, 27, 30]),
    (Shape::Polygon(4), 10, &[9]),
    (Shape::Polygon(4), 16, &[8]),
    (Shape::Polygon(4), 36, &[16, 25, 36, 12, 16, 20]),
    (Shape::Polygon(4), 47, &[49, 64, 81, 100, 121]),
    (Shape::Polygon(4), 57, &[24, 28, 32, 36, 40]),
    (Shape::Tet, 29, &[20, 35, 56, 22, 28]),
    (Shape::Tet, 71, &[84, 120, 165, 220, 286]),
    (Shape::Tet, 79, &[34, 40, 46, 52, 58]),
    (Shape::Tet, 137, &[16]),
    (Shape::HEXAHEDRON, 12, &[27]),
    (Shape::HEXAHEDRON, 17, &[20]),
    (Shape::HEXAHEDRON, 92, &[64, 125, 216, 343, 512, 729, 1000, 32, 44, 56, 68, 80, 92, 104]),
    (Shape::PRISM, 13, &[18]),
    (Shape::PRISM, 18, &[15]),
    (Shape::PRISM, 90, &[40, 75]),
    (Shape::PRISM, 106, &[126, 196, 288, 405, 550, 24, 33, 42, 51, 60, 69, 78]),
    (Shape::PYRAMID, 14, &[14]),
    (Shape::PYRAMID, 19, &[13]),
    (Shape::PYRAMID, 118, &[30, 55, 91, 140, 204, 285, 385]),
    (Shape::PYRAMID, 125, &[21, 29, 37, 45, 53, 61, 69]),
];

/// The shape and the nodes of a type of element.
#[inline]
pub fn element_type(number: i64, at: &Cursor) -> Result<(Shape, usize)> {
    let within = |&(shape, first, nodes): &(Shape, i64, &[usize])| {
        Some((shape, *nodes.get(usize::try_from(number - first).ok()?)?))
    };
    let found = TYPES.iter().find_map(within);
    found.ok_or_else(|| at.fault(format_args!("element type {number} is not one that can be read")))
}
