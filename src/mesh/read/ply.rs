//! PLY surfaces, in text and in binary.

use super::vtk::strip;
use super::{Cursor, Encoding, Numbering, Scalar, Shape, Source};
use crate::error::{Result, excerpt};
use crate::math::Vec3;
use std::path::Path;

struct Property {
    name: String,
    scalar: Scalar,
    /// For a list, the type of its length.
    length: Option<Scalar>,
}

struct PlyElement {
    name: String,
    count: usize,
    properties: Vec<Property>,
}

pub fn read(path: &Path, bytes: &[u8], source: &mut Source) -> Result<&'static str> {
    let mut cursor = Cursor::new(path, bytes, "");
    let (elements, mut nodes) = (header(&mut cursor)?, Vec::new());
    let vertices = elements.iter().find(|element| element.name == "vertex");
    let Some(vertices) = vertices.filter(|vertices| {
        ["x", "y", "z"].iter().all(|axis| vertices.properties.iter().any(|property| property.name == *axis))
    }) else {
        return Err(cursor.fault("the header has no element `vertex` with x, y and z"));
    };
    let numbering = Numbering::consecutive(0, vertices.count);
    // Faces that come before the vertices wait for them.
    let mut early_faces = Vec::new();
    for element in elements.iter().filter(|element| !element.properties.is_empty()) {
        let is_of_vertices = |property: &Property| {
            ["vertex_indices", "vertex_index", "vertex1"].contains(&property.name.as_str())
        };
        if !["face", "tristrips"].contains(&element.name.as_str())
            && element.properties.iter().any(is_of_vertices)
        {
            source.left_out.count(&format!("`{}` element", excerpt(&element.name)), element.count);
        }
        for _ in 0..element.count {
            let mut point = Vec3::zeros();
            for Property { name, scalar, length } in &element.properties {
                let count = length.map_or(Ok(1), |length| {
                    cursor.int(length).and_then(|count| cursor.announced(count, "list entries"))
                })?;
                match (name.as_str(), count) {
                    ("vertex_indices" | "vertex_index", _) if element.name == "face" => {
                        numbering.read(&mut cursor, count, *scalar, &mut nodes)?;
                        if source.mesh.points.is_empty() {
                            early_faces.push((nodes.clone(), cursor.clone()));
                        } else {
                            source.add(Shape::Polygon(count), &nodes, &[], &cursor)?;
                        }
                    }
                    ("vertex_indices" | "vertex_index", _) if element.name == "tristrips" => {
                        read_strips(&mut cursor, count, *scalar, &numbering, source)?
                    }
                    ("x", 1) => point.x = cursor.real(*scalar)?,
                    ("y", 1) => point.y = cursor.real(*scalar)?,
                    ("z", 1) => point.z = cursor.real(*scalar)?,
                    _ => cursor.skip(count, *scalar)?,
                }
            }
            if std::ptr::eq(element, vertices) {
                source.mesh.points.push(cursor.finite(point)?);
            }
        }
    }
    for (nodes, at) in early_faces {
        source.add(Shape::Polygon(nodes.len()), &nodes, &[], &at)?;
    }
    Ok("PLY")
}

/// A list of `count` numbers, in which −1 ends a strip.
fn read_strips(
    cursor: &mut Cursor,
    count: usize,
    scalar: Scalar,
    numbering: &Numbering,
    source: &mut Source,
) -> Result<()> {
    let numbers: Vec<i64> = (0..count).map(|_| cursor.int(scalar)).collect::<Result<_>>()?;
    for run in numbers.split(|&number| number == -1) {
        let nodes: Vec<u32> =
            run.iter().map(|&number| numbering.node(number, cursor)).collect::<Result<_>>()?;
        source.triangles.extend(strip(&nodes));
    }
    Ok(())
}

fn header(cursor: &mut Cursor) -> Result<Vec<PlyElement>> {
    let mut elements: Vec<PlyElement> = Vec::new();
    let scalar = |name: String, at: &Cursor| {
        Scalar::named(&name).ok_or_else(|| at.unexpected("a type of number", Some(name.as_bytes())))
    };
    let mut encoding = Encoding::Text;
    loop {
        let mut line = cursor.require_line("`end_header`")?;
        match (line.keyword().as_str(), line.keyword(), elements.last_mut()) {
            ("end_header", ..) => break,
            ("format", name, _) => {
                encoding = match name.as_str() {
                    "ascii" => Encoding::Text,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    _ => return Err(line.unexpected("a format of PLY", Some(name.as_bytes()))),
                }
            }
            ("element", name, _) => elements.push(PlyElement {
                count: cursor.announced(line.whole()?, "elements")?,
                name,
                properties: Vec::new(),
            }),
            ("property", kind, Some(element)) => {
                let length = (kind == "list").then(|| scalar(line.keyword(), &line)).transpose()?;
                let scalar = scalar(if length.is_some() { line.keyword() } else { kind }, &line)?;
                element.properties.push(Property { name: line.keyword(), scalar, length });
            }
            _ => {}
        }
    }
    cursor.encoding = encoding;
    Ok(elements)
}
