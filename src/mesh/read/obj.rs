//! Wavefront OBJ surfaces. Objects and groups become groups.

use super::cursor::{parse_int, text};
use super::{Cursor, Numbering, Scalar, Shape, Source, polygon};
use crate::error::Result;

/// OBJ and the `v`/`t` format both start with `v` lines. The first other line tells them apart.
pub fn is_obj(mut cursor: Cursor) -> bool {
    let other = std::iter::from_fn(|| cursor.next_line())
        .find_map(|mut line| line.word().filter(|word| !word.eq_ignore_ascii_case(b"v")));
    other.is_some_and(|word| {
        ["f", "vn", "vt", "vp", "o", "g", "s", "l", "mtllib", "usemtl"]
            .iter()
            .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    })
}

pub fn read(mut cursor: Cursor, source: &mut Source) -> Result<&'static str> {
    let (mut groups, mut object, mut nodes) = (Vec::new(), None, Vec::new());
    let (mut coordinates, mut corners): (Vec<[f64; 2]>, Vec<[f64; 2]>) = (Vec::new(), Vec::new());
    while let Some(mut line) = cursor.next_line() {
        match line.word().unwrap_or_default() {
            b"v" | b"V" => source.mesh.points.push(line.point(Scalar::DOUBLE)?),
            // Nothing is simulated with these, so a flaw in them is not an error.
            b"vt" => coordinates.push([(); 2].map(|()| {
                line.word()
                    .and_then(|word| text(word).parse().ok())
                    .filter(|value: &f64| value.is_finite())
                    .unwrap_or(0.0)
            })),
            b"o" | b"O" => {
                object = (!line.is_over()).then(|| source.group(text(line.rest).trim()));
                groups = Vec::from_iter(object);
            }
            b"g" | b"G" => {
                groups = std::iter::from_fn(|| line.word())
                    .map(|name| source.group(&text(name)))
                    .chain(object)
                    .collect()
            }
            b"curv" | b"curv2" | b"surf" => source.left_out.count("free-form element", 1),
            record @ (b"f" | b"F" | b"l" | b"L" | b"p" | b"P") => {
                let count = source.mesh.points.len();
                nodes.clear();
                corners.clear();
                while let Some(word) = line.word() {
                    if word == b"\\" {
                        line = cursor.require_line("the rest of the face")?;
                        continue;
                    }
                    let mut numbers = word.split(|&byte| byte == b'/');
                    let number = numbers
                        .next()
                        .and_then(parse_int)
                        .ok_or_else(|| line.unexpected("a vertex number", Some(word)))?;
                    // A negative number counts back from the latest vertex.
                    nodes.push(
                        Numbering::consecutive(if number < 0 { -(count as i64) } else { 1 }, count)
                            .node(number, &line)?,
                    );
                    let place = numbers
                        .next()
                        .and_then(parse_int)
                        .map(|number| number + if number < 0 { coordinates.len() as i64 } else { -1 });
                    corners.extend(place.and_then(|place| coordinates.get(usize::try_from(place).ok()?)));
                }
                match record {
                    b"p" | b"P" => source.add(Shape::Point, &nodes, &groups, &line)?,
                    b"l" | b"L" => {
                        nodes.windows(2).try_for_each(|ends| source.add(Shape::Line, ends, &groups, &line))?
                    }
                    _ => {
                        source.add(Shape::Polygon(nodes.len()), &nodes, &groups, &line)?;
                        match corners[..] {
                            _ if corners.len() != nodes.len() => {}
                            [a, b, c] => source.textures.push([a, b, c]),
                            _ => polygon::triangulate(&source.mesh.points, &nodes, |triangle| {
                                source.textures.push(triangle.map(|corner| corners[corner]))
                            }),
                        }
                    }
                }
            }
            _ => {}
        }
    }
    Ok("OBJ")
}
