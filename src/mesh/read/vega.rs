//! Vega's `.veg`. Its sets of elements become groups, and its materials are not read.

use super::cursor::text;
use super::include::Includes;
use super::{Companions, Cursor, Numbering, Scalar, Shape, Source};
use crate::error::{Error, Result};

enum Section {
    Vertices,
    Elements,
    Set(usize),
    Other,
}

pub fn read(cursor: Cursor, companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let (mut section, mut nodes) = (Section::Other, Vec::new());
    // For the vertices and the elements: their numbers, and the count in their header.
    let (mut numberings, mut announced) = ([Numbering::default(), Numbering::default()], [None; 2]);
    let mut includes = Includes::new(companions);
    let (mut shape, mut size) = (Shape::Tet, 4);
    includes.visit_lines(cursor.clone(), &mut |mut line| {
        if line.rest.starts_with(b"*") {
            section = match line.keyword().as_str() {
                "*vertices" => Section::Vertices,
                "*elements" => Section::Elements,
                "*set" => Section::Set(source.group(text(line.rest).trim())),
                _ => Section::Other,
            };
            return Ok(());
        }
        match section {
            Section::Vertices if announced[0].is_none() => announced[0] = Some(line.whole()?),
            Section::Vertices => {
                numberings[0].push(line.whole()?, &line)?;
                let coordinates = line.rest;
                source.mesh.points.push(line.point(Scalar::DOUBLE)?);
                line.refuse_decimal_commas(coordinates)?;
            }
            Section::Elements if announced[1].is_none() => match line.clone().keyword().as_str() {
                "tet" | "tets" => {}
                "cubic" => (shape, size) = (Shape::HEXAHEDRON, 8),
                _ => announced[1] = Some(line.whole()?),
            },
            Section::Elements => {
                numberings[1].push(line.whole()?, &line)?;
                numberings[0].read(&mut line, size, Scalar::INT, &mut nodes)?;
                if !line.is_over() {
                    return Err(line.fault(format_args!("expected {size} nodes, found more")));
                }
                source.add(shape, &nodes, &[], &line)?;
            }
            Section::Set(group) => {
                while !line.is_over() {
                    let number = line.whole()?;
                    let element = numberings[1]
                        .get(number)
                        .ok_or_else(|| line.fault(format_args!("there is no element {number}")))?;
                    source.groups[group].tets.push(element);
                }
            }
            Section::Other => {}
        }
        Ok(())
    })?;
    includes.forget_lines(source);
    for ((things, numbering), announced) in ["vertices", "elements"].iter().zip(&numberings).zip(announced) {
        if let Some(count) = announced.filter(|&count| count != numbering.len() as i64) {
            return Err(Error::in_file(
                cursor.path,
                format!("it announces {count} {things}, and holds {}", numbering.len()),
            ));
        }
    }
    Ok("Vega")
}
