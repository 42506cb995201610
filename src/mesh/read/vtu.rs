//! VTK's XML unstructured grids, in any number of pieces.

use super::source::points;
use super::vtu_data::{Compressor, DataLayout, Stream};
use super::{Cursor, Encoding, Numbering, Scalar, Source, vtk};
use crate::error::{Error, Result, excerpt};
use crate::mesh::MAX_ELEMENTS;
use quick_xml::events::{BytesStart, Event};
use std::borrow::Cow;
use std::path::Path;

const ARRAYS: [&str; 4] = ["Points", "connectivity", "offsets", "types"];

/// No cell that can be read has more nodes than this, on average.
const MOST_NODES_OF_CELL: usize = 64;

#[derive(Clone)]
struct Array<'a> {
    scalar: Scalar,
    format: String,
    offset: usize,
    text: &'a [u8],
}

#[derive(Default)]
struct Piece<'a> {
    points: usize,
    cells: usize,
    arrays: [Option<Array<'a>>; 4],
}

struct UnstructuredGrid<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    layout: DataLayout,
    pieces: Vec<Piece<'a>>,
    /// What follows the underscore of `AppendedData`, and whether that is base64.
    appended: (&'a [u8], bool),
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    tag.attributes()
        .with_checks(false)
        .map_while(Result::ok)
        .find(|found| found.key.0.eq_ignore_ascii_case(name))
        .map_or(String::new(), |found| found.value.trim().to_owned())
}

fn number(tag: &BytesStart, name: &str, most: usize) -> Result<usize, String> {
    let text = attribute(tag, name);
    text.parse()
        .ok()
        .filter(|&number| number <= most)
        .ok_or_else(|| format!("`{name}` must be a whole number up to {most}, found `{}`", excerpt(&text)))
}

pub fn read(path: &Path, bytes: &[u8], source: &mut Source) -> Result<&'static str> {
    let layout = DataLayout { order: Encoding::LittleEndian, header_size: 4, compressor: None };
    let mut grid = UnstructuredGrid { path, bytes, layout, pieces: Vec::new(), appended: (&[], false) };
    let mut reader = quick_xml::Reader::from_reader(bytes);
    grid.survey(&mut reader).map_err(|cause| {
        Error::at_line(path, grid.line_at(reader.buffer_position() as usize) as usize, cause)
    })?;
    grid.pieces
        .iter()
        .filter(|piece| piece.cells > 0)
        .try_for_each(|piece| grid.read_piece(piece, source))?;
    Ok("VTU")
}

impl<'a> UnstructuredGrid<'a> {
    fn line_at(&self, offset: usize) -> u32 {
        1 + self.bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() as u32
    }

    /// Finds the arrays. Appended data is not XML, so it stops there.
    fn survey(&mut self, reader: &mut quick_xml::Reader<&'a [u8]>) -> Result<(), String> {
        let (mut parent, mut open) = (String::new(), None);
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| format!("the XML is broken: {error}"))?;
            let end = (reader.buffer_position() as usize).min(self.bytes.len());
            match event {
                Event::Start(tag) | Event::Empty(tag) => match tag.name().0.to_lowercase().as_str() {
                    "vtkfile" => self.read_layout(&tag)?,
                    "piece" => self.pieces.push(Piece {
                        points: number(&tag, "NumberOfPoints", 4 * MAX_ELEMENTS)?,
                        cells: number(&tag, "NumberOfCells", 2 * MAX_ELEMENTS)?,
                        ..Piece::default()
                    }),
                    "dataarray" => open = self.add_array(&tag, &parent)?,
                    "appendeddata" => {
                        let data = self.bytes[end..]
                            .trim_ascii_start()
                            .strip_prefix(b"_")
                            .ok_or("appended data must start with `_`")?;
                        self.appended = (data, !attribute(&tag, "encoding").eq_ignore_ascii_case("raw"));
                        return Ok(());
                    }
                    name @ ("points" | "cells" | "pointdata" | "celldata" | "fielddata") => {
                        parent = name.to_owned();
                        open = None;
                    }
                    // The text within it is not the array's.
                    "informationkey" if !self.bytes[..end].ends_with(b"/>") => {
                        _ = reader
                            .read_to_end(tag.name())
                            .map_err(|error| format!("the XML is broken: {error}"))?
                    }
                    _ => {}
                },
                Event::Text(_) => {
                    let text = self.bytes.get(start..end).unwrap_or_default();
                    let array = open
                        .zip(self.pieces.last_mut())
                        .and_then(|(slot, piece): (usize, _)| piece.arrays[slot].as_mut());
                    if let Some(array) = array.filter(|array| array.text.trim_ascii().is_empty()) {
                        array.text = text;
                    }
                }
                Event::End(tag) if tag.name().0.eq_ignore_ascii_case("DataArray") => open = None,
                Event::End(tag) if tag.name().0.eq_ignore_ascii_case("VTKFile") => return Ok(()),
                Event::Eof => {
                    return Err("the file ends within `VTKFile`; it may have been cut short".to_owned());
                }
                _ => {}
            }
        }
    }

    fn read_layout(&mut self, tag: &BytesStart) -> Result<(), String> {
        if !attribute(tag, "type").eq_ignore_ascii_case("UnstructuredGrid") {
            return Err(format!(
                "expected an UnstructuredGrid, found `{}`",
                excerpt(&attribute(tag, "type"))
            ));
        }
        self.layout = DataLayout {
            order: if attribute(tag, "byte_order").eq_ignore_ascii_case("BigEndian") {
                Encoding::BigEndian
            } else {
                Encoding::LittleEndian
            },
            header_size: if attribute(tag, "header_type").ends_with("64") { 8 } else { 4 },
            compressor: match attribute(tag, "compressor").to_lowercase().as_str() {
                "" => None,
                "vtkzlibdatacompressor" => Some(Compressor::Zlib),
                "vtklz4datacompressor" => Some(Compressor::Lz4),
                "vtklzmadatacompressor" => Some(Compressor::Lzma),
                other => return Err(format!("unknown compressor `{}`", excerpt(other))),
            },
        };
        Ok(())
    }

    /// Returns its place in [`ARRAYS`], if it is one of those.
    fn add_array(&mut self, tag: &BytesStart, parent: &str) -> Result<Option<usize>, String> {
        let name = if parent == "cells" { attribute(tag, "Name") } else { parent.to_owned() };
        let (Some(slot), Some(piece)) =
            (ARRAYS.iter().position(|known| known.eq_ignore_ascii_case(&name)), self.pieces.last_mut())
        else {
            return Ok(None);
        };
        let (kind, format) = (attribute(tag, "type"), attribute(tag, "format").to_lowercase());
        let scalar =
            Scalar::named(&kind).ok_or_else(|| format!("unknown type of number `{}`", excerpt(&kind)))?;
        let offset = if format == "appended" { number(tag, "offset", usize::MAX)? } else { 0 };
        piece.arrays[slot] = Some(Array { scalar, format, offset, text: &[] });
        Ok(Some(slot))
    }

    /// The contents of an array of at most `most` numbers.
    fn decode(&self, array: &Array<'a>, most: usize) -> Result<Cow<'a, [u8]>, String> {
        let (most, text) = (most * array.scalar.size(), array.text.trim_ascii());
        match array.format.as_str() {
            "appended" => {
                Stream::new(self.appended.0.get(array.offset..).unwrap_or_default(), self.appended.1)
                    .array(self.layout, most)
            }
            "binary" if text.iter().fold(false, |found, &byte| found | (byte <= b' ')) => {
                let joined: Vec<u8> = text.iter().copied().filter(|&byte| byte > b' ').collect();
                Stream::new(&joined, true).array(self.layout, most).map(|bytes| bytes.into_owned().into())
            }
            "binary" => Stream::new(text, true).array(self.layout, most),
            _ => Ok(array.text.into()),
        }
    }

    fn read_piece(&self, piece: &Piece<'a>, source: &mut Source) -> Result<()> {
        let mut decoded = Vec::new();
        for ((name, array), most) in ARRAYS.iter().zip(&piece.arrays).zip([
            3 * piece.points,
            MOST_NODES_OF_CELL * piece.cells,
            piece.cells,
            piece.cells,
        ]) {
            let label = self.path.with_file_name(format!(
                "{}, array {name}",
                self.path.file_name().unwrap_or_default().display()
            ));
            let array = array.as_ref().ok_or_else(|| Error::in_file(&label, "it is missing"))?;
            decoded.push((
                self.decode(array, most).map_err(|cause| Error::in_file(&label, cause))?,
                array,
                label,
            ));
        }
        let [(mut coordinates, real), (mut indices, index), (mut offsets, offset), (mut types, cell_type)] =
            std::array::from_fn(|slot| {
                let (bytes, array, label) = &decoded[slot];
                let mut cursor = Cursor::new(label, bytes, "");
                cursor.line = 0;
                if ["appended", "binary"].contains(&array.format.as_str()) {
                    cursor.encoding = self.layout.order;
                }
                (cursor, array.scalar)
            });
        let (first, numbering, mut nodes, mut end) =
            (source.mesh.points.len() as u32, Numbering::consecutive(0, piece.points), Vec::new(), 0);
        points(&mut coordinates, piece.points, real, &mut source.mesh.points)?;
        for _ in 0..piece.cells {
            let next = offsets.int(offset)?;
            let size = indices
                .announced(next.saturating_sub(std::mem::replace(&mut end, next)), "nodes in a cell")?;
            numbering.read(&mut indices, size, index, &mut nodes)?;
            nodes.iter_mut().for_each(|node| *node += first);
            source.add(vtk::shape(types.int(cell_type)?, size), &nodes, &[], &indices)?;
        }
        Ok(())
    }
}
