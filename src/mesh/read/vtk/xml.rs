//! VTK's XML datasets, in any number of pieces.

use super::cells::{
    GHOST_ARRAYS, MARK_ARRAYS, POLY_LINE, POLY_VERTEX, POLYGON, TRIANGLE_STRIP, VtkCells, labels,
};
use super::lattice::{Lattice, ticks};
use super::xml_data::Stream;
use super::xml_survey::{Dataset, Piece, XmlArray, XmlSurvey};
use crate::error::{Error, Result, excerpt};
use crate::math::Vec3;
use crate::mesh::MAX_ELEMENTS;
use crate::mesh::read::source::{TOO_MANY_ELEMENTS, points};
use crate::mesh::read::{Cursor, Encoding, Numbering, Scalar, Source};
use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A piece's cells list no more nodes than so many for each cell, and so many for each point.
const MOST_LISTED: [usize; 2] = [64, 8];

struct DecodedArray<'a> {
    bytes: Cow<'a, [u8]>,
    /// The file and the array, for faults.
    label: PathBuf,
    encoding: Encoding,
    scalar: Scalar,
}

impl DecodedArray<'_> {
    fn cursor(&self) -> Cursor<'_> {
        let mut cursor = Cursor::new(&self.label, &self.bytes, "");
        cursor.line = 0;
        cursor.encoding = self.encoding;
        cursor
    }
}

struct XmlReader<'a> {
    path: &'a Path,
    survey: &'a XmlSurvey<'a>,
    source: &'a mut Source,
    cells: VtkCells,
    /// The nodes of earlier pieces, by the bits of their coordinates.
    earlier_nodes: HashMap<[u64; 3], u32>,
    /// The node that each point of this piece is, if there are several pieces.
    joined: Option<Vec<u32>>,
}

pub fn read(path: &Path, bytes: &[u8], source: &mut Source) -> Result<&'static str> {
    let survey = XmlSurvey::new(path, bytes)?;
    let mut reader = XmlReader {
        path,
        survey: &survey,
        source,
        cells: VtkCells::default(),
        earlier_nodes: HashMap::new(),
        joined: None,
    };
    reader.cells.has_all_pieces = survey.pieces.len() > 1;
    for piece in &survey.pieces {
        match survey.dataset {
            Dataset::Unstructured | Dataset::PolyData => reader.read_lists(piece)?,
            _ => reader.read_lattice(piece)?,
        }
    }
    Ok(match survey.dataset {
        Dataset::Unstructured => "VTU",
        Dataset::PolyData => "VTP",
        Dataset::Structured => "VTS",
        Dataset::Rectilinear => "VTR",
        Dataset::Image { .. } => "VTI",
    })
}

fn find<'a>(piece: &'a Piece, parent: &str, name: &str) -> Option<&'a XmlArray<'a>> {
    piece.arrays.iter().find(|array| array.parent == parent && array.name.eq_ignore_ascii_case(name))
}

impl<'a> XmlReader<'a> {
    /// The contents of an array of at most `most` numbers.
    fn decode(&self, array: Option<&XmlArray<'a>>, name: &str, most: usize) -> Result<DecodedArray<'a>> {
        let file = self.path.file_name().unwrap_or_default().display();
        let label = self.path.with_file_name(format!("{file}, array {}", excerpt(name)));
        let array = array.ok_or_else(|| Error::in_file(&label, "it is missing"))?;
        let XmlSurvey { layout, appended, .. } = *self.survey;
        let (most, text) = (most * array.scalar.size(), array.text.trim_ascii());
        let bytes = match array.format.as_str() {
            "appended" => Stream::new(appended.0.get(array.offset..).unwrap_or_default(), appended.1)
                .array(layout, most),
            "binary" if text.iter().fold(false, |found, &byte| found | (byte <= b' ')) => {
                let joined: Vec<u8> = text.iter().copied().filter(|&byte| byte > b' ').collect();
                Stream::new(&joined, true).array(layout, most).map(|bytes| bytes.into_owned().into())
            }
            "binary" => Stream::new(text, true).array(layout, most),
            _ => Ok(array.text.into()),
        };
        let is_binary = ["appended", "binary"].contains(&array.format.as_str());
        Ok(DecodedArray {
            bytes: bytes.map_err(|cause| Error::in_file(&label, cause))?,
            label,
            encoding: if is_binary { layout.order } else { Encoding::Text },
            scalar: array.scalar,
        })
    }

    fn read_points(&mut self, piece: &'a Piece, count: usize) -> Result<()> {
        let array =
            self.decode(piece.arrays.iter().find(|array| array.parent == "points"), "Points", 3 * count)?;
        points(&mut array.cursor(), count, array.scalar, &mut self.source.mesh.points)
    }

    /// Each piece has its own copy of the points that it shares. This one's are those from `first` on, and the copies
    /// among them are dropped.
    fn join_points(&mut self, first: usize) {
        if self.survey.pieces.len() == 1 {
            return;
        }
        let key = |point: &Vec3| <[f64; 3]>::from(*point).map(|coordinate| (coordinate + 0.0).to_bits());
        let points = &mut self.source.mesh.points;
        let own = points.split_off(first);
        let node = |point: Vec3| {
            self.earlier_nodes.get(&key(&point)).copied().unwrap_or_else(|| {
                points.push(point);
                points.len() as u32 - 1
            })
        };
        self.joined = Some(own.into_iter().map(node).collect());
        for (node, point) in points.iter().enumerate().skip(first) {
            self.earlier_nodes.entry(key(point)).or_insert(node as u32);
        }
    }

    fn read_labels(&mut self, piece: &'a Piece, count: usize) -> Result<()> {
        let read = |names: &[&str]| match names.iter().find_map(|name| find(piece, "celldata", name)) {
            Some(array) => {
                let array = self.decode(Some(array), &array.name, count)?;
                labels(&mut array.cursor(), count, array.scalar)
            }
            None => Ok(Vec::new()),
        };
        (self.cells.marks, self.cells.ghosts) = (read(&MARK_ARRAYS)?, read(&GHOST_ARRAYS)?);
        self.cells.next = 0;
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, cell_type: i64, nodes: &mut [u32], at: &Cursor) -> Result<()> {
        if let Some(joined) = &self.joined {
            nodes.iter_mut().for_each(|node| *node = joined[*node as usize]);
        }
        self.cells.add(self.source, cell_type, nodes, at)
    }

    fn read_lists(&mut self, piece: &'a Piece) -> Result<()> {
        let (first, count) = (self.source.mesh.points.len(), piece.cells.iter().map(|list| list.1).sum());
        if count == 0 {
            return Ok(());
        }
        self.read_points(piece, piece.points)?;
        self.join_points(first);
        self.read_labels(piece, count)?;
        let (numbering, mut nodes) = (Numbering::consecutive(0, piece.points), Vec::new());
        for &(list, count) in piece.cells.iter().filter(|list| list.1 > 0) {
            let decode = |name: &str, most: usize| self.decode(find(piece, list, name), name, most);
            let connectivity =
                decode("connectivity", MOST_LISTED[0] * count + MOST_LISTED[1] * piece.points)?;
            let offsets = decode("offsets", count)?;
            let types = (list == "cells").then(|| decode("types", count)).transpose()?;
            let poly_type = match list {
                "verts" => POLY_VERTEX,
                "lines" => POLY_LINE,
                "strips" => TRIANGLE_STRIP,
                _ => POLYGON,
            };
            let (mut indices, mut ends, mut end) = (connectivity.cursor(), offsets.cursor(), 0);
            let mut types = types.as_ref().map(|types| (types.cursor(), types.scalar));
            for _ in 0..count {
                let next = ends.int(offsets.scalar)?;
                let size = indices
                    .announced(next.saturating_sub(std::mem::replace(&mut end, next)), "nodes in a cell")?;
                numbering.read(&mut indices, size, connectivity.scalar, &mut nodes)?;
                let cell_type = match &mut types {
                    Some((types, scalar)) => types.int(*scalar)?,
                    None => poly_type,
                };
                self.add(cell_type, &mut nodes, &indices)?;
            }
        }
        Ok(())
    }

    fn read_lattice(&mut self, piece: &'a Piece) -> Result<()> {
        let (first, at) = (self.source.mesh.points.len(), Cursor::at_line(self.path, 0));
        if first > MAX_ELEMENTS {
            return Err(Error::in_file(self.path, TOO_MANY_ELEMENTS));
        }
        let lattice = Lattice::new(piece.extent.map(|[low, high]| high - low + 1))
            .map_err(|cause| Error::in_file(self.path, cause))?;
        match self.survey.dataset {
            Dataset::Image { origin, steps } => self.source.mesh.points.extend(lattice.points(|index| {
                origin + steps * Vec3::from_fn(|axis, _| (piece.extent[axis][0] + index[axis] as i64) as f64)
            })),
            Dataset::Rectilinear => {
                let mut arrays = piece.arrays.iter().filter(|array| array.parent == "coordinates");
                let mut axes = Vec::new();
                for count in lattice.0 {
                    let array = self.decode(arrays.next(), "Coordinates", count)?;
                    axes.push(ticks(&mut array.cursor(), count, array.scalar)?);
                }
                self.source
                    .mesh
                    .points
                    .extend(lattice.points(|index| Vec3::from_fn(|axis, _| axes[axis][index[axis]])));
            }
            _ => self.read_points(piece, lattice.point_count())?,
        }
        self.join_points(first);
        self.read_labels(piece, lattice.cell_count())?;
        lattice.visit_cells(|cell_type, nodes| self.add(cell_type, nodes, &at))
    }
}
