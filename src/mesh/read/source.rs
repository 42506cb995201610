//! What the readers make: nodes, cells and groups, as the file has them.

use super::cursor::{Cursor, Encoding, Scalar, bits};
use super::edge_nodes::{EdgeBasis, EdgeNodes};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::math::Vec3;
use crate::mesh::{MAX_ELEMENTS, MeshFlaw, RawMesh, Simplex};
use indexmap::IndexMap;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A point or a line, which only puts its nodes in groups.
    Lower,
    /// With so many corners, which come first.
    Polygon(usize),
    /// A tetrahedron of any order, with its corners first.
    Tet,
    /// The same, but its other nodes are control points.
    BezierTet,
    /// A cell that cannot be simulated, with its name in the plural.
    Refused(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Besides those of `tets`.
    pub nodes: Vec<u32>,
    pub tets: Vec<u32>,
    /// The lines, triangles or tetrahedra from which any of `nodes` come.
    pub cells: Vec<Simplex>,
    /// Whether `nodes` are all of its nodes. Abaqus gives one name to the nodes of a face and the elements beneath.
    pub is_node_set: bool,
}

#[derive(Default)]
pub struct Source {
    pub format: &'static str,
    pub mesh: RawMesh,
    pub triangles: Vec<[u32; 3]>,
    /// One for each triangle, if the file has them for all.
    pub textures: Vec<crate::mesh::Texture>,
    pub groups: IndexMap<String, Group>,
    pub edge_nodes: EdgeNodes,
    /// The file that lists the tetrahedra, and the line of each if it is all text.
    pub(super) path: PathBuf,
    pub(super) lines: Vec<u32>,
}

impl From<RawMesh> for Source {
    fn from(mesh: RawMesh) -> Self {
        Self { mesh, ..Self::default() }
    }
}

impl Source {
    /// The place of a group, which is made if it is new.
    pub(super) fn group(&mut self, name: &str) -> usize {
        self.groups.get_index_of(name).unwrap_or_else(|| {
            self.groups.insert_full(name.replace(char::is_control, " "), Group::default()).0
        })
    }

    /// Gives a group that was known by its number a name, which others may share.
    pub(super) fn rename(&mut self, numbered: &str, name: &str) {
        if let Some(group) = self.groups.get_mut(numbered).map(std::mem::take) {
            let place = self.group(name);
            self.groups[place].nodes.extend(group.nodes);
            self.groups[place].tets.extend(group.tets);
            self.groups[place].cells.extend(group.cells);
        }
    }

    /// `at` is where the file has it. A polygon is split as a fan.
    #[inline]
    pub(super) fn add(&mut self, shape: Shape, nodes: &[u32], groups: &[usize], at: &Cursor) -> Result<()> {
        match (shape, nodes) {
            (Shape::Tet | Shape::BezierTet, &[a, b, c, d, ..]) if self.mesh.tets.len() < MAX_ELEMENTS => {
                groups.iter().for_each(|&group| self.groups[group].tets.push(self.mesh.tets.len() as u32));
                self.mesh.tets.push([a, b, c, d]);
                if at.line > 0 {
                    self.lines.push(at.line);
                }
                if nodes.len() > 4 {
                    let basis = if shape == Shape::Tet { EdgeBasis::Lagrange } else { EdgeBasis::Bernstein };
                    self.edge_nodes.push(self.mesh.tets.len() as u32 - 1, nodes, basis);
                }
                return Ok(());
            }
            (Shape::Tet | Shape::BezierTet, [_, _, _, _, ..]) => {
                return Err(at.fault("the mesh is past the limit of 20 million elements"));
            }
            (Shape::Tet | Shape::BezierTet, _) => {
                return Err(at.fault(format_args!("a tetrahedron needs 4 nodes, found {}", nodes.len())));
            }
            (Shape::Polygon(corners), _) if corners < 3 || nodes.len() < corners => {
                return Err(at.fault(format_args!(
                    "a face needs {} corners, found {}",
                    corners.max(3),
                    nodes.len()
                )));
            }
            (Shape::Polygon(corners), _) => {
                self.triangles.extend(nodes[1..corners].windows(2).map(|edge| [nodes[0], edge[0], edge[1]]))
            }
            (Shape::Refused(name), _) => return Err(at.fault(format_args!(
                "the mesh has {name}, and only tetrahedra can be simulated; mesh it again with those alone"
            ))),
            (Shape::Lower, _) => {}
        }
        for &group in groups {
            let group = &mut self.groups[group];
            group.nodes.extend(nodes);
            match (shape, nodes) {
                (Shape::Lower, &[a, b, ..]) => group.cells.push(Simplex::new([a, b])),
                (Shape::Polygon(3), &[a, b, c, ..]) => group.cells.push(Simplex::new([a, b, c])),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds `count` linear tetrahedra in binary at once, each after `skipped` other numbers. If anything is amiss,
    /// it does nothing and returns false, and [`Self::add`] will find the fault.
    pub(super) fn add_run(
        &mut self,
        cursor: &mut Cursor,
        [count, skipped]: [usize; 2],
        scalar: Scalar,
        numbering: &Numbering,
        groups: &[usize],
    ) -> bool {
        let (first, stride) = (self.mesh.tets.len(), (skipped + 4) * scalar.size());
        let is_plain = cursor.encoding != Encoding::Text
            && matches!(scalar, Scalar::Signed(4 | 8) | Scalar::Unsigned(4 | 8));
        let Some((run, rest)) = cursor
            .rest
            .split_at_checked(count.saturating_mul(stride))
            .filter(|_| is_plain && first + count <= MAX_ELEMENTS)
        else {
            return false;
        };
        let (is_big, is_sound) = (cursor.encoding == Encoding::BigEndian, AtomicBool::new(true));
        let node = |bytes: &[u8]| {
            numbering.get(bits(bytes, is_big) as i64).unwrap_or_else(|| {
                is_sound.store(false, Ordering::Relaxed);
                0
            })
        };
        let records = run.par_chunks_exact(stride).with_min_len(1 << 14);
        self.mesh.tets.par_extend(records.map(|record| match scalar.size() {
            4 => [0, 1, 2, 3].map(|corner| node(&record[4 * (skipped + corner)..][..4])),
            _ => [0, 1, 2, 3].map(|corner| node(&record[8 * (skipped + corner)..][..8])),
        }));
        if !is_sound.into_inner() {
            self.mesh.tets.truncate(first);
            return false;
        }
        groups.iter().for_each(|&group| self.groups[group].tets.extend(first as u32..(first + count) as u32));
        cursor.rest = rest;
        cursor.line = 0;
        true
    }

    /// Where the file has a tetrahedron.
    pub fn place(&self, element: usize) -> String {
        match self.lines.get(element) {
            Some(line) => format!("{}, line {line}", self.path.display()),
            _ => format!("{}, tetrahedron {element} (counting from 0)", self.path.display()),
        }
    }

    pub fn error(&self, MeshFlaw { element, cause }: MeshFlaw) -> Error {
        Error::new(self.place(element), cause)
    }

    /// What a user should know of the nodes and elements that were left out, when only corners are used.
    pub fn repairs(&self, unused_nodes: usize, repeated_elements: usize) -> Vec<String> {
        if self.edge_nodes.elements() == 0 {
            return Self::dropped(unused_nodes, repeated_elements);
        }
        let corners_only = format!(
            "{} of second or higher order: only the corners are used, so edges are straight and the solid is stiffer; dropped {}",
            counted(self.edge_nodes.elements(), "element"),
            counted(unused_nodes, "unused node")
        );
        [vec![corners_only], Self::dropped(0, repeated_elements)].concat()
    }

    /// A warning for each of these counts that is not zero.
    pub fn dropped(unused_nodes: usize, repeated_elements: usize) -> Vec<String> {
        let mut warnings = Vec::new();
        if unused_nodes > 0 {
            let unused = counted(unused_nodes, "unused node");
            warnings.push(format!("dropped {unused}; `nodes = [...]` still counts as the file does"));
        }
        if repeated_elements > 0 {
            warnings.push(format!("dropped {}", counted(repeated_elements, "repeated element")));
        }
        warnings
    }

    /// The nodes of a group in order, with those of its tetrahedra.
    pub fn nodes_of(&self, group: &Group) -> Vec<u32> {
        let mut nodes: Vec<u32> = group
            .tets
            .iter()
            .filter(|_| !group.is_node_set)
            .flat_map(|&tet| self.mesh.tets[tet as usize])
            .chain(group.nodes.iter().copied())
            .collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }
}

/// The group for each number of a format that marks its cells with numbers. 0 marks nothing.
#[derive(Default)]
pub struct Marks {
    places: HashMap<(&'static str, i64), usize>,
    latest: Option<((&'static str, i64), usize)>,
}

impl Marks {
    #[inline]
    pub fn group(&mut self, source: &mut Source, kind: &'static str, mark: i64) -> Option<usize> {
        if mark != 0 && self.latest.is_none_or(|(latest, _)| latest != (kind, mark)) {
            let place =
                *self.places.entry((kind, mark)).or_insert_with(|| source.group(&format!("{kind}-{mark}")));
            self.latest = Some(((kind, mark), place));
        }
        self.latest.filter(|_| mark != 0).map(|(_, place)| place)
    }
}

/// From a file's own numbers to places in order. Most files count without gaps, and need no table.
#[derive(Default)]
pub struct Numbering {
    first: i64,
    count: u32,
    scattered: Option<HashMap<i64, u32>>,
}

impl Numbering {
    pub fn consecutive(first: i64, count: usize) -> Self {
        Self { first, count: count as u32, scattered: None }
    }

    #[inline]
    pub fn push(&mut self, number: i64, at: &Cursor) -> Result<()> {
        if self.count == 0 {
            self.first = number;
        }
        if self.scattered.is_some() || number.checked_sub(self.first) != Some(self.count.into()) {
            let table = self.scattered.get_or_insert_with(|| {
                (0..self.count).map(|place| (self.first + i64::from(place), place)).collect()
            });
            if table.insert(number, self.count).is_some() {
                return Err(at.fault(format_args!("the number {number} is given twice")));
            }
        }
        self.count += 1;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.count as usize
    }

    #[inline(always)]
    pub fn get(&self, number: i64) -> Option<u32> {
        match &self.scattered {
            None => Some(number.wrapping_sub(self.first) as u64)
                .filter(|&place| place < self.count.into())
                .map(|place| place as u32),
            Some(table) => table.get(&number).copied(),
        }
    }

    #[inline(always)]
    pub fn node(&self, number: i64, at: &Cursor) -> Result<u32> {
        self.get(number).ok_or_else(|| self.missing(number, at))
    }

    #[cold]
    fn missing(&self, number: i64, at: &Cursor) -> Error {
        match self.scattered {
            None => at.fault(format_args!(
                "node {number} is out of range: the mesh has {} nodes, numbered from {}",
                self.count, self.first
            )),
            Some(_) => at.fault(format_args!("node {number} is not among the mesh's nodes")),
        }
    }

    /// Fills `nodes` with the next `count` of `cursor`.
    #[inline(always)]
    pub fn read(
        &self,
        cursor: &mut Cursor,
        count: usize,
        scalar: Scalar,
        nodes: &mut Vec<u32>,
    ) -> Result<()> {
        nodes.clear();
        for _ in 0..count {
            nodes.push(self.node(cursor.int(scalar)?, cursor)?);
        }
        Ok(())
    }
}

/// Reads `count` points with no more to each than its coordinates.
pub fn points(cursor: &mut Cursor, count: usize, scalar: Scalar, into: &mut Vec<Vec3>) -> Result<()> {
    // Text that is declared single is rounded, so that it gives the mesh of the same file in binary.
    let round = |point: Vec3| if scalar == Scalar::Float(4) { point.cast::<f32>().cast() } else { point };
    into.reserve(count.min(cursor.rest.len() / 6));
    (0..count).try_for_each(|_| {
        cursor.point(scalar).and_then(|point| cursor.finite(round(point))).map(|point| into.push(point))
    })
}
