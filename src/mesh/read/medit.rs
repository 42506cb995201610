//! Medit, in text and in binary, numbered from 1. Every node and cell ends with a reference number.

use super::cursor::parse_real;
use super::{Cursor, Encoding, Marks, Numbering, Scalar, Shape, Source};
use crate::error::Result;
use crate::math::Vec3;

#[derive(Clone, Copy)]
enum MeditSection {
    Dimension,
    Vertices,
    /// With so many nodes each.
    Cells(Shape, usize),
    Polytopes,
    End,
}

use MeditSection::{Cells, Dimension, End, Polytopes, Vertices};

/// Each with its keyword in text, and its code in binary.
const SECTIONS: [(&str, i64, MeditSection); 35] = [
    ("dimension", 3, Dimension),
    ("vertices", 4, Vertices),
    ("end", 54, End),
    ("polyhedra", 46, Polytopes),
    ("polygons", 47, Polytopes),
    ("edges", 5, Cells(Shape::Line, 2)),
    ("edgesp2", 25, Cells(Shape::Line, 3)),
    ("edgesp3", 92, Cells(Shape::Line, 4)),
    ("edgesp4", 93, Cells(Shape::Line, 5)),
    ("triangles", 6, Cells(Shape::Polygon(3), 3)),
    ("trianglesp2", 24, Cells(Shape::Polygon(3), 6)),
    ("trianglesp3", 90, Cells(Shape::Polygon(3), 10)),
    ("trianglesp4", 91, Cells(Shape::Polygon(3), 15)),
    ("quadrilaterals", 7, Cells(Shape::Polygon(4), 4)),
    ("quadrilateralsq2", 27, Cells(Shape::Polygon(4), 9)),
    ("quadrilateralsq3", 88, Cells(Shape::Polygon(4), 16)),
    ("quadrilateralsq4", 89, Cells(Shape::Polygon(4), 25)),
    ("tetrahedra", 8, Cells(Shape::Tet, 4)),
    ("tetrahedrap2", 30, Cells(Shape::Tet, 10)),
    ("tetrahedrap3", 96, Cells(Shape::Tet, 20)),
    ("tetrahedrap4", 97, Cells(Shape::Tet, 35)),
    ("pyramids", 49, Cells(Shape::PYRAMID, 5)),
    ("pyramidsp2", 87, Cells(Shape::PYRAMID, 14)),
    ("pyramidsp3", 100, Cells(Shape::PYRAMID, 30)),
    ("pyramidsp4", 101, Cells(Shape::PYRAMID, 55)),
    ("prisms", 9, Cells(Shape::PRISM, 6)),
    ("pentahedra", 9, Cells(Shape::PRISM, 6)),
    ("prismsp2", 86, Cells(Shape::PRISM, 18)),
    ("prismsp3", 102, Cells(Shape::PRISM, 40)),
    ("prismsp4", 103, Cells(Shape::PRISM, 75)),
    ("hexahedra", 10, Cells(Shape::HEXAHEDRON, 8)),
    ("hexaedra", 10, Cells(Shape::HEXAHEDRON, 8)),
    ("hexahedraq2", 33, Cells(Shape::HEXAHEDRON, 27)),
    ("hexahedraq3", 98, Cells(Shape::HEXAHEDRON, 64)),
    ("hexahedraq4", 99, Cells(Shape::HEXAHEDRON, 125)),
];

struct MeditReader<'a> {
    source: &'a mut Source,
    marks: Marks,
    int: Scalar,
    real: Scalar,
    is_plane: bool,
}

pub fn read_text(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let mut reader = MeditReader {
        source,
        marks: Marks::default(),
        int: Scalar::INT,
        real: Scalar::DOUBLE,
        is_plane: false,
    };
    while !cursor.is_over() {
        let keyword = cursor.keyword();
        match SECTIONS.iter().find(|section| section.0 == keyword) {
            Some((.., End)) => break,
            Some(&(.., section)) => reader.section(section, &mut cursor)?,
            None => continue,
        }
        // Numbers left over would be passed as an unknown section, and their cells lost.
        let mut ahead = cursor.clone();
        if ahead.word().and_then(parse_real).is_some() {
            return Err(ahead.fault("the section holds more entries than it announces"));
        }
    }
    Ok("Medit")
}

/// The byte order and the version of a binary file, which starts with the number 1 and that version.
pub fn binary_header(bytes: &[u8]) -> Option<(Encoding, u8)> {
    match *bytes {
        [1, 0, 0, 0, version @ 1..=4, 0, 0, 0, ..] => Some((Encoding::LittleEndian, version)),
        [0, 0, 0, 1, 0, 0, 0, version @ 1..=4, ..] => Some((Encoding::BigEndian, version)),
        _ => None,
    }
}

/// Each section has its code, and then the place of the next.
pub fn read_binary(
    mut cursor: Cursor,
    (order, version): (Encoding, u8),
    source: &mut Source,
) -> Result<&'static str> {
    let width = |is_wide: bool| if is_wide { 8 } else { 4 };
    let (int, real) = (Scalar::Signed(width(version == 4)), Scalar::Float(width(version > 1)));
    let mut reader = MeditReader { source, marks: Marks::default(), int, real, is_plane: false };
    let length = cursor.rest.len();
    cursor.encoding = order;
    cursor.bytes(8)?;
    loop {
        let code = cursor.int(Scalar::INT)?;
        let section = SECTIONS.iter().find(|section| section.1 == code).map(|section| section.2);
        if matches!(section, Some(End)) {
            return Ok("binary Medit");
        }
        let next = cursor.int(Scalar::Unsigned(width(version > 2)))? as usize;
        match (section, next.checked_sub(length - cursor.rest.len())) {
            (Some(section), _) => reader.section(section, &mut cursor)?,
            (None, Some(skipped)) => _ = cursor.bytes(skipped)?,
            (None, None) => {
                return Err(cursor.fault(format_args!("the section {code} ends before it starts")));
            }
        }
    }
}

impl MeditReader<'_> {
    fn section(&mut self, section: MeditSection, cursor: &mut Cursor) -> Result<()> {
        let count = |cursor: &mut Cursor, things| {
            cursor.int(self.int).and_then(|count| cursor.announced(count, things))
        };
        match section {
            Dimension => match cursor.int(Scalar::INT)? {
                dimension @ (2 | 3) => self.is_plane = dimension == 2,
                _ => return Err(cursor.fault("the mesh must have Dimension 2 or 3")),
            },
            Vertices => {
                for _ in 0..count(cursor, "vertices")? {
                    let (x, y) = (cursor.real(self.real)?, cursor.real(self.real)?);
                    let z = if self.is_plane { 0.0 } else { cursor.real(self.real)? };
                    let node = self.source.mesh.points.len() as u32;
                    self.source.mesh.points.push(cursor.finite(Vec3::new(x, y, z))?);
                    if let Some(group) = self.marks.group(self.source, "point", cursor.int(self.int)?) {
                        self.source.groups[group].nodes.push(node);
                    }
                }
            }
            Cells(shape, size) => {
                let (numbering, mut nodes) =
                    (Numbering::consecutive(1, self.source.mesh.points.len()), Vec::new());
                for _ in 0..count(cursor, "cells")? {
                    numbering.read(cursor, size, self.int, &mut nodes)?;
                    let group = self.marks.group(self.source, shape.kind(), cursor.int(self.int)?);
                    self.source.add(shape, &nodes, group.as_slice(), cursor)?;
                }
            }
            Polytopes if count(cursor, "cells")? > 0 => {
                return Err(
                    cursor.fault("general polygons and polyhedra cannot be read; mesh it again without them")
                );
            }
            Polytopes | End => {}
        }
        Ok(())
    }
}
