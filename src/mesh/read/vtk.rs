//! Legacy VTK unstructured grids up to version 5.1, in text and in binary.

use super::source::points;
use super::{Cursor, Encoding, Numbering, Scalar, Shape, Source};
use crate::error::Result;
use std::path::Path;

/// The shape of a type of cell that has `nodes`.
#[inline]
pub fn shape(cell_type: i64, nodes: usize) -> Shape {
    match cell_type {
        1 if nodes != 1 => Shape::Refused("a vertex of several nodes, as a file that is cut short can"),
        10 | 24 | 71 => Shape::Tet,
        78 => Shape::BezierTet,
        0..=4 | 6 | 8 | 21 | 35 | 68 | 75 => Shape::Lower,
        5 | 22 | 34 | 69 | 76 => Shape::Polygon(3),
        9 | 23 | 28 | 30 | 70 | 77 => Shape::Polygon(4),
        7 => Shape::Polygon(nodes),
        11 | 12 | 25 | 29 | 33 | 72 | 79 => Shape::Refused("hexahedra"),
        13 | 14 | 26 | 27 | 31 | 32 | 73 | 74 | 80 | 81 => Shape::Refused("prisms or pyramids"),
        _ => Shape::Refused("cells of another type"),
    }
}

/// The name of a type, which ends its line.
fn scalar(cursor: &mut Cursor) -> Result<Scalar> {
    let name = cursor.keyword();
    let scalar =
        Scalar::named(&name).ok_or_else(|| cursor.unexpected("a type of number", Some(name.as_bytes())))?;
    cursor.finish_line();
    Ok(scalar)
}

/// Returns a cursor at the next `count` numbers, and passes them.
fn set_aside<'a>(cursor: &mut Cursor<'a>, count: usize, scalar: Scalar) -> Result<Cursor<'a>> {
    let start = cursor.clone();
    match cursor.encoding {
        Encoding::Text => (0..count).try_for_each(|_| {
            cursor.word().map(drop).ok_or_else(|| cursor.unexpected("more numbers", None))
        })?,
        _ => _ = cursor.bytes(count.saturating_mul(scalar.size()))?,
    }
    Ok(start)
}

/// The lists of nodes. Before version 5 each starts with its length, and from then on they have offsets.
struct CellLists<'a> {
    count: usize,
    nodes: (Cursor<'a>, Scalar),
    offsets: Option<(Cursor<'a>, Scalar)>,
}

pub fn read(path: &Path, bytes: &[u8], source: &mut Source) -> Result<&'static str> {
    let mut cursor = Cursor::new(path, bytes, "");
    cursor.is_over();
    cursor.finish_line();
    // The title may be blank, and so may any number of lines around it.
    let names_encoding =
        |mut line: Cursor| ["ascii", "binary"].contains(&line.keyword().as_str()) && line.is_over();
    let mut ahead = cursor.clone();
    if ahead.next_line().is_some() && ahead.clone().next_line().is_some_and(names_encoding) {
        cursor = ahead;
    }
    cursor.encoding = match cursor.keyword().as_str() {
        "ascii" => Encoding::Text,
        "binary" => Encoding::BigEndian,
        other => return Err(cursor.unexpected("ASCII or BINARY", Some(other.as_bytes()))),
    };
    let mut cells = None;
    while !cursor.is_over() {
        match cursor.keyword().as_str() {
            "dataset" => match cursor.keyword().as_str() {
                "unstructured_grid" => {}
                other => return Err(cursor.unexpected("an UNSTRUCTURED_GRID", Some(other.as_bytes()))),
            },
            "points" => {
                let (count, scalar) = (cursor.count("points")?, scalar(&mut cursor)?);
                points(&mut cursor, count, scalar, &mut source.mesh.points)?;
            }
            "cells" => cells = Some(CellLists::find(&mut cursor)?),
            "cell_types" => {
                return cells
                    .ok_or_else(|| cursor.fault("CELL_TYPES comes before CELLS"))?
                    .read(&mut cursor, source)
                    .map(|()| "VTK");
            }
            // Metadata and field data hold nothing that is needed, and no keyword.
            _ => {}
        }
    }
    Err(cursor.unexpected("CELL_TYPES", None))
}

impl<'a> CellLists<'a> {
    fn find(cursor: &mut Cursor<'a>) -> Result<Self> {
        let (count, size) = (cursor.count("cells")?, cursor.count("node numbers")?);
        cursor.finish_line();
        let ahead =
            if cursor.encoding == Encoding::Text { cursor.rest.trim_ascii_start() } else { cursor.rest };
        if !ahead.get(..7).is_some_and(|start| start.eq_ignore_ascii_case(b"offsets")) {
            return Ok(Self {
                count,
                nodes: (set_aside(cursor, size, Scalar::INT)?, Scalar::INT),
                offsets: None,
            });
        }
        let mut array = |name: &str, count: usize| {
            cursor.skip_past(name)?;
            let scalar = scalar(cursor)?;
            set_aside(cursor, count, scalar).map(|start| (start, scalar))
        };
        Ok(Self {
            offsets: Some(array("offsets", count)?),
            nodes: array("connectivity", size)?,
            count: count.saturating_sub(1),
        })
    }

    fn read(mut self, types: &mut Cursor, source: &mut Source) -> Result<()> {
        if types.count("cell types")? != self.count {
            return Err(types.fault(format_args!("expected as many types as the {} cells", self.count)));
        }
        types.finish_line();
        let (numbering, (cursor, scalar), mut nodes) =
            (Numbering::consecutive(0, source.mesh.points.len()), &mut self.nodes, Vec::new());
        let is_all_tets = |(offsets, scalar): &(Cursor, Scalar)| {
            let (are_fours, are_tets) = crate::math::parallel::join(
                || offsets.is_run(self.count + 1, *scalar, |cell| 4 * cell),
                || types.is_run(self.count, Scalar::INT, |_| 10),
            );
            are_fours && are_tets
        };
        if self.offsets.as_ref().is_some_and(is_all_tets)
            && source.add_run(cursor, [self.count, 0], *scalar, &numbering, &[])
        {
            return Ok(());
        }
        let mut end = self.offsets.as_mut().map_or(Ok(0), |(offsets, scalar)| offsets.int(*scalar))?;
        for _ in 0..self.count {
            let size = match &mut self.offsets {
                Some((offsets, scalar)) => {
                    offsets.int(*scalar).map(|next| next.saturating_sub(std::mem::replace(&mut end, next)))?
                }
                None => cursor.int(*scalar)?,
            };
            let size = cursor.announced(size, "nodes in a cell")?;
            numbering.read(cursor, size, *scalar, &mut nodes)?;
            source.add(shape(types.int(Scalar::INT)?, size), &nodes, &[], cursor)?;
        }
        Ok(())
    }
}
