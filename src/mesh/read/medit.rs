//! Medit's text format, numbered from 1. Every node and cell ends with a reference number.

use super::cursor::parse_real;
use super::{Cursor, Marks, Numbering, Scalar, Shape, Source};
use crate::error::Result;

pub fn read(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let (mut marks, mut nodes) = (Marks::default(), Vec::new());
    while !cursor.is_over() {
        let (shape, size, kind) = match cursor.keyword().as_str() {
            "dimension" if cursor.whole()? != 3 => return Err(cursor.fault("the mesh must have Dimension 3")),
            "vertices" => {
                for node in 0..cursor.count("vertices")? {
                    source.mesh.points.push(cursor.point(Scalar::DOUBLE)?);
                    if let Some(group) = marks.group(source, "point", cursor.whole()?) {
                        source.groups[group].nodes.push(node as u32);
                    }
                }
                require_keyword(&cursor)?;
                continue;
            }
            "tetrahedra" => (Shape::Tet, 4, "volume"),
            "tetrahedrap2" => (Shape::Tet, 10, "volume"),
            "triangles" => (Shape::Polygon(3), 3, "surface"),
            "trianglesp2" => (Shape::Polygon(3), 6, "surface"),
            "quadrilaterals" => (Shape::Polygon(4), 4, "surface"),
            "edges" => (Shape::Lower, 2, "curve"),
            "edgesp2" => (Shape::Lower, 3, "curve"),
            "hexahedra" | "hexaedra" | "hexahedraq2" => (Shape::Refused("hexahedra"), 0, ""),
            "prisms" | "pentahedra" | "pyramids" => (Shape::Refused("prisms or pyramids"), 0, ""),
            "end" => break,
            _ => continue,
        };
        let numbering = Numbering::consecutive(1, source.mesh.points.len());
        for _ in 0..cursor.count("cells")? {
            numbering.read(&mut cursor, size, Scalar::INT, &mut nodes)?;
            let group = marks.group(source, kind, cursor.whole()?);
            source.add(shape, &nodes, group.as_slice(), &cursor)?;
        }
        require_keyword(&cursor)?;
    }
    Ok("Medit")
}

/// Numbers left over would be passed as an unknown section, and their cells lost.
fn require_keyword(cursor: &Cursor) -> Result<()> {
    let mut ahead = cursor.clone();
    match ahead.word().and_then(parse_real) {
        Some(_) => Err(ahead.fault("the section holds more entries than it announces")),
        None => Ok(()),
    }
}
