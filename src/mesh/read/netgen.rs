//! Netgen's `.vol` and its neutral format, both numbered from 1.

use super::cursor::text;
use super::edge_nodes::NETGEN_EDGES;
use super::{Cursor, Marks, Numbering, Scalar, Shape, Source};
use crate::error::Result;

fn volume_shape(nodes: usize, at: &Cursor) -> Result<Shape> {
    Ok(match nodes {
        ..=4 | 10 => Shape::Tet,
        5 | 13 => Shape::PYRAMID,
        6 | 12 | 15 => Shape::PRISM,
        8 | 20 => Shape::HEXAHEDRON,
        _ => return Err(at.fault(format_args!("no volume element has {nodes} nodes"))),
    })
}

fn surface_shape(nodes: usize) -> Shape {
    Shape::Polygon(if nodes.is_multiple_of(3) { 3 } else { 4 })
}

/// Calls `read` with each line of a table that starts with its count.
fn table(cursor: &mut Cursor, things: &str, mut read: impl FnMut(Cursor) -> Result<()>) -> Result<()> {
    (0..cursor.count(things)?).try_for_each(|_| read(cursor.require_line(things)?))
}

pub fn read_vol(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    source.edge_nodes.order = NETGEN_EDGES;
    let (mut marks, mut nodes) = (Marks::default(), Vec::new());
    // The points come after the elements, so the tables are found first.
    let mut tables = Vec::new();
    while let Some(mut line) = cursor.next_line() {
        match line.keyword().as_str() {
            "points" => table(&mut cursor, "points", |mut line| {
                line.point(Scalar::DOUBLE).map(|point| source.mesh.points.push(point))
            })?,
            "endmesh" => break,
            name if ["volumeelements", "materials", "bcnames"].contains(&name)
                || name.starts_with("surfaceelements") =>
            {
                tables.push((name.to_owned(), cursor.clone()));
                table(&mut cursor, "rows", |_| Ok(()))?;
            }
            _ => {}
        }
    }
    if source.mesh.points.is_empty() {
        return Err(cursor.unexpected("`points`", None));
    }
    let numbering = Numbering::consecutive(1, source.mesh.points.len());
    for (name, mut cursor) in tables {
        let (is_volume, is_names) =
            (name == "volumeelements" || name == "materials", name == "materials" || name == "bcnames");
        let kind = if is_volume { "volume" } else { "surface" };
        table(&mut cursor, "rows", |mut line| {
            let first = line.whole()?;
            if is_names {
                if !line.is_over() {
                    source.rename(&format!("{kind}-{first}"), text(line.rest).trim());
                }
                return Ok(());
            }
            // A face has its surface, its boundary condition and the domains on its two sides.
            let mark = if is_volume {
                first
            } else {
                line.whole().and_then(|condition| line.skip(2, Scalar::INT).map(|()| condition))?
            };
            let size = line.count("nodes")?;
            numbering.read(&mut line, size, Scalar::INT, &mut nodes)?;
            let group = marks.group(source, kind, mark);
            source.add(
                if is_volume { volume_shape(size, &line)? } else { surface_shape(size) },
                &nodes,
                group.as_slice(),
                &line,
            )
        })?;
    }
    Ok("Netgen")
}

pub fn read_neutral(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    source.edge_nodes.order = NETGEN_EDGES;
    let (mut marks, mut nodes) = (Marks::default(), Vec::new());
    table(&mut cursor, "points", |mut line| {
        line.point(Scalar::DOUBLE).map(|point| source.mesh.points.push(point))
    })?;
    let numbering = Numbering::consecutive(1, source.mesh.points.len());
    for (kind, is_volume) in [("volume", true), ("surface", false)] {
        if !is_volume && cursor.is_over() {
            break;
        }
        table(&mut cursor, "elements", |mut line| {
            let group = marks.group(source, kind, line.whole()?);
            nodes.clear();
            while !line.is_over() {
                nodes.push(numbering.node(line.whole()?, &line)?);
            }
            let shape =
                if is_volume { volume_shape(nodes.len(), &line)? } else { surface_shape(nodes.len()) };
            source.add(shape, &nodes, group.as_slice(), &line)
        })?;
    }
    Ok("Netgen neutral")
}
