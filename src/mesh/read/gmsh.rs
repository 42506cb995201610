//! Gmsh's formats 1, 2, 4.0 and 4.1, in text and in binary. Physical groups become groups.

use super::cursor::{parse_int, text};
use super::edge_nodes::GMSH_EDGES;
use super::gmsh_types::element_type;
use super::source::KINDS;
use super::{Cursor, Encoding, Marks, Numbering, Scalar, Source};
use crate::error::Result;
use std::collections::HashMap;
use std::path::Path;

/// The sections with which a file starts. Nastran's comments start with a dollar too.
pub const OPENINGS: [&str; 3] = ["$meshformat", "$nod", "$noe"];

#[derive(Clone, Copy, PartialEq)]
enum GmshVersion {
    /// It has no `$MeshFormat`.
    One,
    Two,
    FourZero,
    FourOne,
}

use GmshVersion::{FourOne, FourZero, One, Two};

struct GmshReader<'a> {
    cursor: Cursor<'a>,
    source: &'a mut Source,
    version: GmshVersion,
    /// The type in which format 4 stores counts and numbers.
    size: Scalar,
    numbering: Numbering,
    marks: Marks,
    /// The groups of each entity, by its dimension and tag.
    entities: HashMap<(i64, i64), Vec<usize>>,
    names: Vec<(String, String)>,
}

pub fn read(path: &Path, bytes: &[u8], source: &mut Source) -> Result<&'static str> {
    source.edge_nodes.order = GMSH_EDGES;
    let cursor = Cursor::new(path, bytes, "");
    let mut reader = GmshReader {
        cursor,
        source,
        version: One,
        size: Scalar::Unsigned(8),
        numbering: Numbering::default(),
        marks: Marks::default(),
        entities: HashMap::new(),
        names: Vec::new(),
    };
    while !reader.cursor.is_over() {
        let Some(section) = reader.cursor.keyword().strip_prefix('$').map(str::to_owned) else { continue };
        reader.cursor.finish_line();
        match (section.as_str(), reader.version) {
            ("meshformat", _) => reader.version = reader.format()?,
            ("nodes" | "elements", One) => return Err(reader.cursor.fault("`$MeshFormat` is missing")),
            ("physicalnames", _) => reader.physical_names()?,
            ("entities", FourZero | FourOne) => reader.entities(false)?,
            ("partitionedentities", FourZero | FourOne) => reader.entities(true)?,
            ("nodes", FourZero | FourOne) => reader.node_blocks()?,
            ("parametricnodes", _) => {
                return Err(reader
                    .cursor
                    .fault("parametric nodes can be read only in format 4.1; save it in that"));
            }
            ("nodes" | "nod" | "noe", _) => reader.node_list()?,
            ("elm", _) => reader.counted_elements()?,
            ("elements", FourZero | FourOne) => reader.element_blocks()?,
            ("elements", _) => reader.element_list()?,
            _ => {
                reader.cursor.skip_past(&format!("$end{section}"))?;
                continue;
            }
        }
        let end = reader.cursor.word();
        if !end.is_some_and(|end| end.eq_ignore_ascii_case(format!("$end{section}").as_bytes())) {
            return Err(reader.cursor.unexpected(&format!("the end of the section `${section}`"), end));
        }
    }
    reader.names.iter().for_each(|(numbered, name)| reader.source.rename(numbered, name));
    Ok(match reader.version {
        One => "Gmsh 1",
        Two => "Gmsh 2.2",
        FourZero => "Gmsh 4.0",
        FourOne => "Gmsh 4.1",
    })
}

impl GmshReader<'_> {
    fn format(&mut self) -> Result<GmshVersion> {
        let cursor = &mut self.cursor;
        let (version, is_binary, size) =
            (cursor.real(Scalar::DOUBLE)?, cursor.whole()? != 0, cursor.whole()?);
        let version = match (version, size) {
            (2.0..3.0, 4 | 8) => Two,
            (4.0, 4 | 8) => FourZero,
            (4.1, 4 | 8) => FourOne,
            _ => {
                return Err(cursor.unexpected(
                    "Gmsh's format 1, 2, 4.0 or 4.1, with data of 4 or 8 bytes",
                    Some(format!("{version}, {size}").as_bytes()),
                ));
            }
        };
        self.size = Scalar::Unsigned(size as usize);
        if is_binary {
            cursor.finish_line();
            cursor.encoding = match cursor.bytes(4)? {
                [1, 0, 0, 0] => Encoding::LittleEndian,
                [0, 0, 0, 1] => Encoding::BigEndian,
                _ => return Err(cursor.fault("the binary data does not start with the number 1")),
            };
        }
        Ok(version)
    }

    fn physical_names(&mut self) -> Result<()> {
        for _ in 0..self.cursor.count("names")? {
            let mut line = self.cursor.require_line("a name")?;
            let first = line.whole()?;
            // Format 2.0 gives no dimension.
            let (kinds, tag) = match line.clone().word().and_then(parse_int) {
                Some(_) => (&KINDS[first.clamp(0, 3) as usize..][..1], line.whole()?),
                None => (&KINDS[..], first),
            };
            let name = text(line.rest).trim().trim_matches('"').to_owned();
            self.names.extend(kinds.iter().map(|kind| (format!("{kind}-{tag}"), name.clone())));
        }
        Ok(())
    }

    fn count(&mut self, things: &str) -> Result<usize> {
        let count = self.cursor.int(self.size)?;
        self.cursor.announced(count, things)
    }

    fn entities(&mut self, is_partitioned: bool) -> Result<()> {
        if is_partitioned {
            self.cursor.int(self.size)?;
            let ghosts = self.count("ghost entities")?;
            self.cursor.skip(2 * ghosts, Scalar::INT)?;
        }
        let counts =
            [self.count("points")?, self.count("curves")?, self.count("surfaces")?, self.count("volumes")?];
        for dimension in (0..4).flat_map(|dimension| std::iter::repeat_n(dimension, counts[dimension])) {
            let tag = self.cursor.int(Scalar::INT)?;
            let is_seam = is_partitioned && self.parent_dimension()? != dimension as i64;
            self.cursor
                .skip(if dimension == 0 && self.version == FourOne { 3 } else { 6 }, Scalar::DOUBLE)?;
            let mut groups = Vec::new();
            for _ in 0..self.count("physical tags")? {
                let physical = self.cursor.int(Scalar::INT)?.abs();
                groups.extend(self.marks.group(
                    self.source,
                    KINDS[dimension],
                    if is_seam { 0 } else { physical },
                ));
            }
            groups.sort_unstable();
            groups.dedup();
            self.entities.insert((dimension as i64, tag), groups);
            let bounding = if dimension == 0 { 0 } else { self.count("bounding entities")? };
            self.cursor.skip(bounding, Scalar::INT)?;
        }
        Ok(())
    }

    /// The dimension of a partitioned entity's parent. A seam between partitions repeats the tags of the entity that it cuts.
    fn parent_dimension(&mut self) -> Result<i64> {
        let [dimension, _tag] = [self.cursor.int(Scalar::INT)?, self.cursor.int(Scalar::INT)?];
        let partitions = self.count("partitions")?;
        self.cursor.skip(partitions, Scalar::INT).map(|()| dimension)
    }

    /// The number of blocks. The header's other numbers repeat what those say.
    fn block_count(&mut self, things: &str) -> Result<usize> {
        let blocks = self.count("blocks")?;
        self.count(things)?;
        self.cursor.skip(if self.version == FourOne { 2 } else { 0 }, self.size).map(|()| blocks)
    }

    /// The entity's dimension and tag, one more number, and the count.
    fn block_header(&mut self, things: &str) -> Result<([i64; 3], usize)> {
        let mut numbers =
            [self.cursor.int(Scalar::INT)?, self.cursor.int(Scalar::INT)?, self.cursor.int(Scalar::INT)?];
        if self.version == FourZero {
            numbers.swap(0, 1);
        }
        Ok((numbers, self.count(things)?))
    }

    fn node_blocks(&mut self) -> Result<()> {
        for _ in 0..self.block_count("nodes")? {
            let ([dimension, _, is_parametric], count) = self.block_header("nodes")?;
            if self.version == FourOne {
                (0..count)
                    .try_for_each(|_| self.numbering.push(self.cursor.int(self.size)?, &self.cursor))?;
            }
            for _ in 0..count {
                if self.version == FourZero {
                    self.numbering.push(self.cursor.int(Scalar::INT)?, &self.cursor)?;
                }
                self.source.mesh.points.push(self.cursor.point(Scalar::DOUBLE)?);
                self.cursor.skip(
                    if is_parametric != 0 { dimension.clamp(0, 3) as usize } else { 0 },
                    Scalar::DOUBLE,
                )?;
            }
        }
        Ok(())
    }

    fn element_blocks(&mut self) -> Result<()> {
        let (mut nodes, tags) = (Vec::new(), if self.version == FourOne { self.size } else { Scalar::INT });
        for _ in 0..self.block_count("elements")? {
            let ([dimension, tag, number], count) = self.block_header("elements")?;
            let (shape, size) = element_type(number, &self.cursor)?;
            let groups = self.entities.get(&(dimension, tag)).map_or(&[][..], Vec::as_slice);
            if number == 4 && self.source.add_run(&mut self.cursor, [count, 1], tags, &self.numbering, groups)
            {
                continue;
            }
            for _ in 0..count {
                self.cursor.int(tags)?;
                self.numbering.read(&mut self.cursor, size, tags, &mut nodes)?;
                self.source.add(shape, &nodes, groups, &self.cursor)?;
            }
        }
        Ok(())
    }

    /// In format 2 a count is text, even before binary data.
    fn text_count(&mut self, things: &str) -> Result<usize> {
        self.cursor.count(things).inspect(|_| _ = self.cursor.finish_line())
    }

    fn node_list(&mut self) -> Result<()> {
        let real = Scalar::Float(self.size.size());
        for _ in 0..self.text_count("nodes")? {
            self.numbering.push(self.cursor.int(Scalar::INT)?, &self.cursor)?;
            self.source.mesh.points.push(self.cursor.point(real)?);
        }
        Ok(())
    }

    /// In format 1 each has its number, its type, its physical and elementary tags, and its count of nodes.
    fn counted_elements(&mut self) -> Result<()> {
        let mut nodes = Vec::new();
        for _ in 0..self.text_count("elements")? {
            let cursor = &mut self.cursor;
            let [_, number, physical, _, count] =
                [cursor.whole()?, cursor.whole()?, cursor.whole()?, cursor.whole()?, cursor.whole()?];
            let (shape, size) = element_type(number, cursor)?;
            if count != size as i64 {
                return Err(
                    cursor.fault(format_args!("an element of type {number} has {size} nodes, not {count}"))
                );
            }
            self.numbering.read(cursor, size, Scalar::INT, &mut nodes)?;
            let group = self.marks.group(self.source, shape.kind(), physical.abs());
            self.source.add(shape, &nodes, group.as_slice(), cursor)?;
        }
        Ok(())
    }

    /// In text each element has its type and its count of tags. In binary, a run of elements shares them.
    fn element_list(&mut self) -> Result<()> {
        let (mut left, mut nodes) = (self.text_count("elements")?, Vec::new());
        let (cursor, is_text) = (&mut self.cursor.clone(), self.cursor.encoding == Encoding::Text);
        while left > 0 {
            let [first, second, tags] =
                [cursor.int(Scalar::INT)?, cursor.int(Scalar::INT)?, cursor.int(Scalar::INT)?];
            let (number, run) =
                if is_text { (second, 1) } else { (first, cursor.announced(second, "elements")?) };
            let ((shape, size), tags) = (element_type(number, cursor)?, cursor.announced(tags, "tags")?);
            for _ in 0..run {
                cursor.skip(usize::from(!is_text), Scalar::INT)?;
                let physical = if tags > 0 { cursor.int(Scalar::INT)? } else { 0 };
                (1..tags).try_for_each(|_| cursor.int(Scalar::INT).map(drop))?;
                self.numbering.read(cursor, size, Scalar::INT, &mut nodes)?;
                let group = self.marks.group(self.source, shape.kind(), physical.abs());
                self.source.add(shape, &nodes, group.as_slice(), cursor)?;
            }
            left = left.saturating_sub(run);
        }
        self.cursor = cursor.clone();
        Ok(())
    }
}
