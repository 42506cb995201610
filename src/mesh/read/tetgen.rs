//! TetGen's pair of a `.node` and an `.ele` file, from either of them.

use super::edge_nodes::TETGEN_EDGES;
use super::{Companions, Cursor, Marks, Numbering, Scalar, Shape, Source, unwrap};
use crate::error::Result;

pub fn read(cursor: Cursor, companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let mut header = cursor.clone();
    let has_nodes = match header.whole().and_then(|_| header.whole())? {
        3 => true,
        4 | 8 | 10 => false,
        _ => {
            return Err(header.fault(
                "expected a TetGen header: a count, then the dimension 3, or 4 or 10 nodes an element",
            ));
        }
    };
    let is_packed = cursor.path.extension().is_some_and(|ending| ending == "gz");
    let plain = if is_packed { cursor.path.with_extension("") } else { cursor.path.to_owned() };
    let stem = plain.file_stem().unwrap_or_default().to_string_lossy();
    let ending = [if has_nodes { "ele" } else { "node" }, if is_packed { ".gz" } else { "" }].concat();
    let capitals = |cause| companions(&format!("{stem}.{}", ending.to_uppercase())).map_err(|_| cause);
    let other = companions(&format!("{stem}.{ending}")).or_else(capitals);
    let (path, bytes) = other.map_err(|cause| {
        cursor.fault(format_args!("a TetGen mesh needs its .{ending} file beside it: {cause}"))
    })?;
    let bytes = unwrap(&path, &bytes)?;
    let other = Cursor::new(&path, &bytes, "#");
    let (nodes, elements) = if has_nodes { (cursor, other) } else { (other, cursor) };
    let numbering = read_nodes(nodes, source)?;
    source.edge_nodes.order = TETGEN_EDGES;
    source.path = elements.path.to_owned();
    read_elements(elements, &numbering, source).map(|()| "TetGen")
}

/// The count, the width and the number of attributes, and whether there are markers.
fn header(cursor: &mut Cursor, things: &str) -> Result<[usize; 4]> {
    let mut line = cursor.require_line("a header")?;
    let mut numbers = [0; 4];
    for (place, number) in numbers.iter_mut().enumerate() {
        if place < 2 || !line.is_over() {
            let given = line.whole()?;
            *number = if place == 0 { cursor.announced(given, things)? } else { given.max(0) as usize };
        }
    }
    Ok(numbers)
}

fn read_nodes(mut cursor: Cursor, source: &mut Source) -> Result<Numbering> {
    let (mut numbering, mut marks) = (Numbering::default(), Marks::default());
    let [count, _, attributes, markers] = header(&mut cursor, "nodes")?;
    for node in 0..count as u32 {
        let mut line = cursor.require_line("a node")?;
        numbering.push(line.whole()?, &line)?;
        source.mesh.points.push(line.point(Scalar::DOUBLE)?);
        line.skip(attributes, Scalar::DOUBLE)?;
        if markers > 0
            && let Some(group) = marks.group(source, "point", line.whole()?)
        {
            source.groups[group].nodes.push(node);
        }
    }
    Ok(numbering)
}

fn read_elements(mut cursor: Cursor, numbering: &Numbering, source: &mut Source) -> Result<()> {
    let (mut marks, mut nodes) = (Marks::default(), Vec::new());
    let [count, size, attributes, _] = header(&mut cursor, "elements")?;
    for _ in 0..count {
        let mut line = cursor.require_line("an element")?;
        line.whole()?;
        numbering.read(&mut line, size, Scalar::INT, &mut nodes)?;
        let region = if attributes > 0 { line.real(Scalar::DOUBLE)? } else { 0.0 };
        let group = marks.group(source, "volume", if region.fract() == 0.0 { region as i64 } else { 0 });
        source.add(
            if size == 8 { Shape::HEXAHEDRON } else { Shape::Tet },
            &nodes,
            group.as_slice(),
            &line,
        )?;
    }
    cursor
        .next_line()
        .map_or(Ok(()), |line| Err(line.fault("the file holds more elements than it announces")))
}
