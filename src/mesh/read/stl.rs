//! STL surfaces. Each face lists its own corners, and those at exactly one place become one node.

use super::{Cursor, Encoding, Scalar, Shape, Source};
use crate::error::Result;
use crate::math::Vec3;
use std::collections::HashMap;

const HEADER: usize = 80;
const FACE: usize = 50;

/// A binary file may start with `solid` too, but its length gives it away.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.get(HEADER..).and_then(<[u8]>::split_first_chunk).is_some_and(|(&count, faces)| {
        u32::from_le_bytes(count) as usize * FACE == faces.len() && !faces.is_empty()
    })
}

#[derive(Default)]
struct VertexNumbers(HashMap<[u64; 3], u32>);

impl VertexNumbers {
    fn node(&mut self, point: Vec3, source: &mut Source) -> u32 {
        let points = &mut source.mesh.points;
        *self.0.entry(<[f64; 3]>::from(point).map(|coordinate| (coordinate + 0.0).to_bits())).or_insert_with(
            || {
                points.push(point);
                points.len() as u32 - 1
            },
        )
    }
}

pub fn read_binary(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let mut corners = VertexNumbers::default();
    cursor.encoding = Encoding::LittleEndian;
    cursor.bytes(HEADER)?;
    let count = cursor.int(Scalar::Unsigned(4))?;
    for _ in 0..cursor.announced(count, "faces")? {
        cursor.bytes(12)?;
        let points = [
            cursor.point(Scalar::Float(4))?,
            cursor.point(Scalar::Float(4))?,
            cursor.point(Scalar::Float(4))?,
        ];
        let nodes = points.map(|point| corners.node(point, source));
        source.add(Shape::Polygon(3), &nodes, &[], &cursor)?;
        cursor.bytes(2)?;
    }
    Ok("STL")
}

pub fn read_text(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let (mut corners, mut nodes, mut is_open) = (VertexNumbers::default(), Vec::new(), false);
    while let Some(mut line) = cursor.next_line() {
        match line.keyword().as_str() {
            "vertex" => nodes.push(corners.node(line.point(Scalar::DOUBLE)?, source)),
            "endloop" => source.add(Shape::Polygon(nodes.len()), &std::mem::take(&mut nodes), &[], &line)?,
            word @ ("solid" | "endsolid") => is_open = word == "solid",
            _ => {}
        }
    }
    if is_open { Err(cursor.unexpected("`endsolid`", None)) } else { Ok("STL") }
}
