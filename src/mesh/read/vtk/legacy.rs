//! Legacy VTK up to version 5.1, in text and in binary.

use super::cells::{POLY_LINE, POLY_VERTEX, POLYGON, TRIANGLE_STRIP, VtkCells};
use super::lattice::{Lattice, ticks};
use super::legacy_labels;
use crate::error::Result;
use crate::math::Vec3;
use crate::mesh::read::source::points;
use crate::mesh::read::{Cursor, Encoding, Numbering, Scalar, Source};
use std::path::Path;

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
    // Metadata and field data hold nothing that is needed, and no keyword.
    while !cursor.is_over() && cursor.keyword() != "dataset" {}
    match cursor.keyword().as_str() {
        "unstructured_grid" => read_unstructured(cursor, source),
        "polydata" => read_polydata(cursor, source),
        "structured_points" => read_lattice(cursor, true, source),
        "structured_grid" | "rectilinear_grid" => read_lattice(cursor, false, source),
        "" => Err(cursor.unexpected("DATASET", None)),
        other => Err(cursor.unexpected("a grid or POLYDATA", Some(other.as_bytes()))),
    }?;
    Ok("VTK")
}

/// The next keyword of the geometry, which ends where the attributes start.
fn geometry_keyword(cursor: &mut Cursor) -> Option<String> {
    let mut ahead = cursor.clone();
    let keyword =
        Some(ahead.keyword()).filter(|word| !["", "point_data", "cell_data"].contains(&word.as_str()))?;
    *cursor = ahead;
    Some(keyword)
}

fn read_points(cursor: &mut Cursor, source: &mut Source) -> Result<()> {
    let (count, scalar) = (cursor.count("points")?, scalar(cursor)?);
    points(cursor, count, scalar, &mut source.mesh.points)
}

fn read_unstructured(mut cursor: Cursor, source: &mut Source) -> Result<()> {
    let mut lists = None;
    while !cursor.is_over() {
        match cursor.keyword().as_str() {
            "points" => read_points(&mut cursor, source)?,
            "cells" => lists = Some(CellLists::find(&mut cursor)?),
            "cell_types" => {
                let lists = lists.ok_or_else(|| cursor.fault("CELL_TYPES comes before CELLS"))?;
                return lists.read_typed(cursor, source);
            }
            _ => {}
        }
    }
    Err(cursor.unexpected("CELL_TYPES", None))
}

fn read_polydata(mut cursor: Cursor, source: &mut Source) -> Result<()> {
    let mut lists = Vec::new();
    while let Some(keyword) = geometry_keyword(&mut cursor) {
        match keyword.as_str() {
            "points" => read_points(&mut cursor, source)?,
            "vertices" => lists.push((0, POLY_VERTEX, CellLists::find(&mut cursor)?)),
            "lines" => lists.push((1, POLY_LINE, CellLists::find(&mut cursor)?)),
            "polygons" => lists.push((2, POLYGON, CellLists::find(&mut cursor)?)),
            "triangle_strips" => lists.push((3, TRIANGLE_STRIP, CellLists::find(&mut cursor)?)),
            _ => {}
        }
    }
    // Cell data is in this order, whatever that of the file.
    lists.sort_by_key(|(order, ..)| *order);
    let mut cells = legacy_labels::read(cursor, lists.iter().map(|(.., lists)| lists.count).sum())?;
    lists.into_iter().try_for_each(|(_, cell_type, lists)| lists.read(|| Ok(cell_type), &mut cells, source))
}

/// The points of an image lie evenly. Other grids list them, or their coordinates along each axis.
fn read_lattice(mut cursor: Cursor, is_image: bool, source: &mut Source) -> Result<()> {
    let (mut lattice, mut origin, mut spacing) = (None, Vec3::zeros(), Vec3::repeat(1.0));
    let (mut axes, mut turn) = ([const { Vec::new() }; 3], nalgebra::Matrix3::identity());
    while let Some(keyword) = geometry_keyword(&mut cursor) {
        let mut header = cursor.clone();
        header.encoding = Encoding::Text;
        match keyword.as_str() {
            "dimensions" => {
                let counts = [header.whole()?, header.whole()?, header.whole()?];
                lattice = Some(Lattice::new(counts).map_err(|cause| header.fault(cause))?);
            }
            "origin" => origin = header.point(Scalar::DOUBLE)?,
            "spacing" | "aspect_ratio" => spacing = header.point(Scalar::DOUBLE)?,
            "direction" => (0..3).try_for_each(|row| {
                header.point(Scalar::DOUBLE).map(|entries| turn.set_row(row, &entries.transpose()))
            })?,
            "points" => read_points(&mut cursor, source)?,
            name if let Some(axis) =
                ["x_coordinates", "y_coordinates", "z_coordinates"].iter().position(|own| *own == name) =>
            {
                let (count, scalar) = (cursor.count("coordinates")?, scalar(&mut cursor)?);
                axes[axis] = ticks(&mut cursor, count, scalar)?;
            }
            _ => {}
        }
    }
    let lattice = lattice.ok_or_else(|| cursor.unexpected("DIMENSIONS", None))?;
    let points = &mut source.mesh.points;
    if is_image {
        let step = |index: [usize; 3]| Vec3::from_fn(|axis, _| index[axis] as f64 * spacing[axis]);
        *points = lattice.points(|index| origin + turn * step(index)).collect();
    } else if axes.each_ref().map(Vec::len) == lattice.0 {
        *points = lattice.points(|index| Vec3::from_fn(|axis, _| axes[axis][index[axis]])).collect();
    }
    if points.len() != lattice.point_count() {
        return Err(
            cursor.fault(format_args!("expected the {} points of its DIMENSIONS", lattice.point_count()))
        );
    }
    let (at, mut cells) =
        (Cursor::at_line(cursor.path, 0), legacy_labels::read(cursor, lattice.cell_count())?);
    lattice.visit_cells(|cell_type, nodes| cells.add(source, cell_type, nodes, &at))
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

    /// `types` is at the count that follows CELL_TYPES.
    fn read_typed(mut self, mut types: Cursor, source: &mut Source) -> Result<()> {
        if types.count("cell types")? != self.count {
            return Err(types.fault(format_args!("expected as many types as the {} cells", self.count)));
        }
        types.finish_line();
        let mut cells = legacy_labels::read(types.clone(), self.count)?;
        let (numbering, (cursor, scalar)) =
            (Numbering::consecutive(0, source.mesh.points.len()), &mut self.nodes);
        let is_all_tets = |(offsets, scalar): &(Cursor, Scalar)| {
            let (are_fours, are_tets) = crate::math::parallel::join(
                || offsets.is_run(self.count + 1, *scalar, |cell| 4 * cell),
                || types.is_run(self.count, Scalar::INT, |_| 10),
            );
            are_fours && are_tets
        };
        if cells.ghosts.is_empty()
            && self.offsets.as_ref().is_some_and(is_all_tets)
            && source.add_run(cursor, [self.count, 0], *scalar, &numbering, &[])
        {
            cells.group_tets(source);
            return Ok(());
        }
        self.read(|| types.int(Scalar::INT), &mut cells, source)
    }

    fn read(
        mut self,
        mut cell_type: impl FnMut() -> Result<i64>,
        cells: &mut VtkCells,
        source: &mut Source,
    ) -> Result<()> {
        let (numbering, (cursor, scalar), mut nodes) =
            (Numbering::consecutive(0, source.mesh.points.len()), &mut self.nodes, Vec::new());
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
            cells.add(source, cell_type()?, &nodes, cursor)?;
        }
        Ok(())
    }
}
