//! The pieces of a VTK XML file, and where their arrays are.

use super::cells::{GHOST_ARRAYS, MARK_ARRAYS};
use super::xml_data::{Compressor, DataLayout};
use crate::error::{Error, Result, excerpt};
use crate::math::Vec3;
use crate::mesh::MAX_ELEMENTS;
use crate::mesh::read::cursor::{DECIMAL_COMMAS, parse_real};
use crate::mesh::read::{Encoding, Scalar};
use nalgebra::Matrix3;
use quick_xml::events::{BytesStart, Event};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Dataset {
    Unstructured,
    PolyData,
    Structured,
    Rectilinear,
    /// The point at an index is `origin + steps * index`.
    Image {
        origin: Vec3,
        steps: Matrix3<f64>,
    },
}

pub struct XmlArray<'a> {
    /// The name of the element that holds it, in lower case.
    pub parent: String,
    pub name: String,
    pub scalar: Scalar,
    pub format: String,
    pub offset: usize,
    pub text: &'a [u8],
}

#[derive(Default)]
pub struct Piece<'a> {
    pub points: usize,
    /// The count of cells in each element that lists some.
    pub cells: Vec<(&'static str, usize)>,
    /// The first and last index of a structured grid along each axis.
    pub extent: [[i64; 2]; 3],
    pub arrays: Vec<XmlArray<'a>>,
}

pub struct XmlSurvey<'a> {
    pub dataset: Dataset,
    pub layout: DataLayout,
    pub pieces: Vec<Piece<'a>>,
    /// What follows the underscore of `AppendedData`, and whether that is base64.
    pub appended: (&'a [u8], bool),
    bytes: &'a [u8],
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

/// An attribute of `N` numbers, or else `default`.
fn numbers<const N: usize>(tag: &BytesStart, name: &str, default: [f64; N]) -> Result<[f64; N], String> {
    let text = attribute(tag, name);
    if text.contains(',') {
        return Err(DECIMAL_COMMAS.to_owned());
    }
    let parse = |word: &str| parse_real(word.as_bytes()).filter(|value| value.abs() <= 1e15);
    let values: Option<Vec<f64>> = text.split_whitespace().map(parse).collect();
    let given =
        if text.is_empty() { Some(default) } else { values.and_then(|values| values.try_into().ok()) };
    given.ok_or_else(|| format!("`{name}` must be {N} numbers, found `{}`", excerpt(&text)))
}

impl<'a> XmlSurvey<'a> {
    pub fn new(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        let layout = DataLayout { order: Encoding::LittleEndian, header_size: 4, compressor: None };
        let mut survey = Self {
            dataset: Dataset::Unstructured,
            layout,
            pieces: Vec::new(),
            appended: (&[], false),
            bytes,
        };
        let mut reader = quick_xml::Reader::from_reader(bytes);
        survey.find_arrays(&mut reader).map_err(|cause| {
            let passed = bytes.iter().take(reader.buffer_position() as usize);
            Error::at_line(path, 1 + passed.filter(|&&byte| byte == b'\n').count(), cause)
        })?;
        Ok(survey)
    }

    /// Appended data is not XML, so it stops there.
    fn find_arrays(&mut self, reader: &mut quick_xml::Reader<&'a [u8]>) -> Result<(), String> {
        let (mut parent, mut is_open) = (String::new(), false);
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| format!("the XML is broken: {error}"))?;
            let end = (reader.buffer_position() as usize).min(self.bytes.len());
            match event {
                Event::Start(tag) | Event::Empty(tag) => match tag.name().0.to_lowercase().as_str() {
                    "vtkfile" => self.read_layout(&tag)?,
                    "imagedata" => {
                        let turn = numbers(&tag, "Direction", [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0])?;
                        let spacing = Matrix3::from_diagonal(&numbers(&tag, "Spacing", [1.0; 3])?.into());
                        let origin = numbers(&tag, "Origin", [0.0; 3])?.into();
                        self.dataset =
                            Dataset::Image { origin, steps: Matrix3::from_row_slice(&turn) * spacing };
                    }
                    "piece" => self.add_piece(&tag)?,
                    "dataarray" => is_open = self.add_array(&tag, &parent)?,
                    "appendeddata" => {
                        let data = self.bytes[end..]
                            .trim_ascii_start()
                            .strip_prefix(b"_")
                            .ok_or("appended data must start with `_`")?;
                        self.appended = (data, !attribute(&tag, "encoding").eq_ignore_ascii_case("raw"));
                        return Ok(());
                    }
                    // The text within it is not the array's.
                    "informationkey" if !self.bytes[..end].ends_with(b"/>") => {
                        _ = reader
                            .read_to_end(tag.name())
                            .map_err(|error| format!("the XML is broken: {error}"))?
                    }
                    "informationkey" | "array" => {}
                    other => (parent, is_open) = (other.to_owned(), false),
                },
                Event::Text(_) => {
                    let array = self.pieces.last_mut().and_then(|piece| piece.arrays.last_mut());
                    if let Some(array) = array.filter(|array| is_open && array.text.trim_ascii().is_empty()) {
                        array.text = self.bytes.get(start..end).unwrap_or_default();
                    }
                }
                Event::End(tag) if tag.name().0.eq_ignore_ascii_case("DataArray") => is_open = false,
                Event::End(tag) if tag.name().0.eq_ignore_ascii_case("VTKFile") => return Ok(()),
                Event::Eof => {
                    return Err("the file ends within `VTKFile`; it may have been cut short".to_owned());
                }
                _ => {}
            }
        }
    }

    fn read_layout(&mut self, tag: &BytesStart) -> Result<(), String> {
        self.dataset = match attribute(tag, "type").to_lowercase().as_str() {
            "unstructuredgrid" => Dataset::Unstructured,
            "polydata" => Dataset::PolyData,
            "structuredgrid" => Dataset::Structured,
            "rectilineargrid" => Dataset::Rectilinear,
            "imagedata" => Dataset::Image { origin: Vec3::zeros(), steps: Matrix3::identity() },
            _ => {
                return Err(format!(
                    "this is a VTK `{}`, which cannot be read; open it in ParaView, apply Merge Blocks if it has blocks, and save it as .vtu",
                    excerpt(&attribute(tag, "type"))
                ));
            }
        };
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

    fn add_piece(&mut self, tag: &BytesStart) -> Result<(), String> {
        let mut piece = Piece::default();
        let lists: &[_] = match self.dataset {
            Dataset::Unstructured => &["cells"],
            Dataset::PolyData => &["verts", "lines", "polys", "strips"],
            _ => &[],
        };
        for &list in lists {
            let name = format!("NumberOf{}{}", list[..1].to_uppercase(), &list[1..]);
            if self.dataset == Dataset::Unstructured || !attribute(tag, &name).is_empty() {
                piece.cells.push((list, number(tag, &name, 2 * MAX_ELEMENTS)?));
            }
        }
        if lists.is_empty() {
            let extent = numbers(tag, "Extent", [0.0; 6])?;
            piece.extent = [0, 2, 4].map(|first| [extent[first] as i64, extent[first + 1] as i64]);
        } else {
            piece.points = number(tag, "NumberOfPoints", 4 * MAX_ELEMENTS)?;
        }
        self.pieces.push(piece);
        Ok(())
    }

    /// Returns whether it is one that is needed.
    fn add_array(&mut self, tag: &BytesStart, parent: &str) -> Result<bool, String> {
        let name = attribute(tag, "Name");
        let is_needed = match parent {
            "points" | "coordinates" | "cells" | "verts" | "lines" | "polys" | "strips" => true,
            "celldata" => {
                MARK_ARRAYS.iter().chain(&GHOST_ARRAYS).any(|known| known.eq_ignore_ascii_case(&name))
                    && ["", "1"].contains(&attribute(tag, "NumberOfComponents").as_str())
            }
            _ => false,
        };
        let Some(piece) = self.pieces.last_mut().filter(|_| is_needed) else { return Ok(false) };
        let (kind, format) = (attribute(tag, "type"), attribute(tag, "format").to_lowercase());
        let scalar =
            Scalar::named(&kind).ok_or_else(|| format!("unknown type of number `{}`", excerpt(&kind)))?;
        let offset = if format == "appended" { number(tag, "offset", usize::MAX)? } else { 0 };
        piece.arrays.push(XmlArray { parent: parent.to_owned(), name, scalar, format, offset, text: &[] });
        Ok(true)
    }
}
