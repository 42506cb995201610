//! The plainest formats, both numbered from 0: `v x y z` and `t i j k l` lines, and Quartet's.

use super::source::points;
use super::{Cursor, Numbering, Scalar, Shape, Source};
use crate::error::Result;

pub fn read(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let mut nodes = Vec::new();
    // Elements may come before their nodes, so their range is checked at the end.
    let any = Numbering::consecutive(0, u32::MAX as usize);
    while let Some(mut line) = cursor.next_line() {
        let record = line.rest;
        match line.word() {
            Some(b"v" | b"V") => source.mesh.points.push(line.point(Scalar::DOUBLE)?),
            Some(b"t" | b"T") => {
                nodes.clear();
                while let Some(word) = line.word() {
                    let node = super::parse_int(word).and_then(|number| any.get(number));
                    nodes.push(node.ok_or_else(|| {
                        line.unexpected("a node number (a whole number from 0)", Some(word))
                    })?);
                }
                if nodes.len() != 4 {
                    return Err(line.fault(format_args!("expected 4 node numbers, found {}", nodes.len())));
                }
                source.add(Shape::Tet, &nodes, &[], &line)?;
            }
            _ => return Err(line.unexpected("`v x y z` or `t i j k l`", Some(record))),
        }
        if let word @ Some(_) = line.word() {
            return Err(line.unexpected("the end of the line after 3 coordinates", word));
        }
    }
    let numbering = Numbering::consecutive(0, source.mesh.points.len());
    for (tet, &line) in source.mesh.tets.iter().zip(&source.lines) {
        cursor.line = line;
        tet.iter().try_for_each(|&node| numbering.node(node.into(), &cursor).map(drop))?;
    }
    Ok("v/t")
}

pub fn read_quartet(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    cursor.word();
    let (count, tets, mut nodes) = (cursor.count("nodes")?, cursor.count("tetrahedra")?, Vec::new());
    points(&mut cursor, count, Scalar::DOUBLE, &mut source.mesh.points)?;
    let numbering = Numbering::consecutive(0, count);
    for _ in 0..tets {
        numbering.read(&mut cursor, 4, Scalar::INT, &mut nodes)?;
        source.add(Shape::Tet, &nodes, &[], &cursor)?;
    }
    Ok("Quartet")
}
