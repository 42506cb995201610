//! What the readers make: nodes, cells and groups, as the file has them.

use super::cursor::{Cursor, Encoding, Scalar, bits};
use super::edge_nodes::{EdgeBasis, EdgeNodes};
use super::left_out::LeftOut;
use super::split::{CellFace, Polyhedron, Unsplit};
use super::{Numbering, polygon};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::math::Vec3;
use crate::mesh::{MAX_ELEMENTS, MeshFlaw, RawMesh, Simplex};
use indexmap::IndexMap;
use rayon::prelude::*;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

pub const TOO_MANY_ELEMENTS: &str = "the mesh is past the limit of 20 million elements";

/// A cell of any order. Its corners come first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Point,
    Line,
    /// With so many corners.
    Polygon(usize),
    Tet,
    /// A tetrahedron whose other nodes are control points.
    BezierTet,
    /// A solid cell that is split into tetrahedra once all its neighbours are known.
    Split(Polyhedron, EdgeBasis),
}

impl Shape {
    pub const PYRAMID: Self = Self::Split(Polyhedron::Pyramid, EdgeBasis::Lagrange);
    pub const PRISM: Self = Self::Split(Polyhedron::Prism, EdgeBasis::Lagrange);
    pub const HEXAHEDRON: Self = Self::Split(Polyhedron::Hexahedron, EdgeBasis::Lagrange);

    pub fn dimension(self) -> usize {
        match self {
            Self::Point => 0,
            Self::Line => 1,
            Self::Polygon(_) => 2,
            Self::Tet | Self::BezierTet | Self::Split(..) => 3,
        }
    }

    /// How the name of a numbered group of such cells starts.
    pub fn kind(self) -> &'static str {
        KINDS[self.dimension()]
    }
}

/// [`Shape::kind`], by dimension.
pub const KINDS: [&str; 4] = ["point", "curve", "surface", "volume"];

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Besides those of `tets`.
    pub nodes: Vec<u32>,
    pub tets: Vec<u32>,
    /// The lines, triangles or tetrahedra from which any of `nodes` come. A quadrilateral is the triangles that the
    /// solid has there.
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
    /// How many cells of each kind were split into tetrahedra.
    pub split: IndexMap<Polyhedron, usize>,
    /// If any were: for each tetrahedron, the place of its cell among the file's solid cells.
    pub(super) origins: Vec<u32>,
    /// The nodes that splitting put on edges, which the file lacks.
    pub(super) added_mid_edge_nodes: usize,
    pub(super) unsplit: Unsplit,
    pub(super) left_out: LeftOut,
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
        if let Some((former, _, group)) = self.groups.get_full_mut(numbered) {
            let group = std::mem::take(group);
            let place = self.group(name);
            let quads = self.unsplit.listed_quads.remove(&former).unwrap_or_default();
            quads.into_iter().for_each(|quad| self.list(CellFace::Quad(quad), place));
            self.groups[place].nodes.extend(group.nodes);
            self.groups[place].tets.extend(group.tets);
            self.groups[place].cells.extend(group.cells);
        }
    }

    /// `at` is where the file has it.
    #[inline(always)]
    pub(super) fn add(&mut self, shape: Shape, nodes: &[u32], groups: &[usize], at: &Cursor) -> Result<()> {
        match (shape, nodes) {
            (Shape::Tet, &[a, b, c, d]) => self.add_solid([a, b, c, d], groups, at),
            _ => self.add_any(shape, nodes, groups, at),
        }
    }

    fn add_any(&mut self, shape: Shape, nodes: &[u32], groups: &[usize], at: &Cursor) -> Result<()> {
        let too_few = |name: &str, needed: usize| {
            Err(at.fault(format_args!("a {name} needs {needed} nodes, found {}", nodes.len())))
        };
        match (shape, nodes) {
            (Shape::Tet | Shape::BezierTet, &[a, b, c, d, ..]) => {
                if nodes.len() > 4 {
                    let basis = if shape == Shape::Tet { EdgeBasis::Lagrange } else { EdgeBasis::Bernstein };
                    self.edge_nodes.push(self.mesh.tets.len() as u32, nodes, basis);
                }
                return self.add_solid([a, b, c, d], groups, at);
            }
            (Shape::Tet | Shape::BezierTet, _) => return too_few("tetrahedron", 4),
            (Shape::Split(polyhedron, _), _) if nodes.len() < polyhedron.corners() => {
                return too_few(polyhedron.name(1), polyhedron.corners());
            }
            (Shape::Split(polyhedron, basis), _) => {
                self.unsplit.push(self.mesh.tets.len() as u32, polyhedron, basis, nodes);
                // It holds the cell's place until the split.
                return self.add_solid([nodes[0]; 4], groups, at);
            }
            (Shape::Polygon(corners), _) if corners < 3 || nodes.len() < corners => {
                return Err(at.fault(format_args!(
                    "a face needs {} corners, found {}",
                    corners.max(3),
                    nodes.len()
                )));
            }
            (Shape::Polygon(3), &[a, b, c, ..]) => self.triangles.push([a, b, c]),
            (Shape::Polygon(corners), _) => {
                polygon::triangulate(&self.mesh.points, &nodes[..corners], |triangle| {
                    self.triangles.push(triangle.map(|corner| nodes[corner]))
                })
            }
            (Shape::Line, &[a, b, ..]) => self.left_out.segments.push([a, b]),
            (Shape::Line, _) => return too_few("line", 2),
            (Shape::Point, _) => {}
        }
        groups.iter().for_each(|&group| self.enlist(shape, nodes, group));
        Ok(())
    }

    #[inline(always)]
    fn add_solid(&mut self, corners: [u32; 4], groups: &[usize], at: &Cursor) -> Result<()> {
        if self.mesh.tets.len() + self.unsplit.extra_tets >= MAX_ELEMENTS {
            return Err(at.fault(TOO_MANY_ELEMENTS));
        }
        groups.iter().for_each(|&group| self.groups[group].tets.push(self.mesh.tets.len() as u32));
        self.mesh.tets.push(corners);
        if at.line > 0 {
            self.lines.push(at.line);
        }
        Ok(())
    }

    /// Puts a point, a line or a face in a group, and not in the mesh. It has all its corners.
    pub(super) fn enlist(&mut self, shape: Shape, nodes: &[u32], group: usize) {
        let Group { nodes: held, cells, .. } = &mut self.groups[group];
        held.extend(nodes);
        match shape {
            Shape::Line => cells.push(Simplex::new([nodes[0], nodes[1]])),
            Shape::Polygon(corners @ (3 | 4)) => {
                if let Some(face) = CellFace::new(nodes[..corners].iter().copied()) {
                    self.list(face, group);
                }
            }
            Shape::Polygon(corners) => {
                polygon::triangulate(&self.mesh.points, &nodes[..corners], |triangle| {
                    cells.push(Simplex::new(triangle.map(|corner| nodes[corner])))
                })
            }
            _ => {}
        }
    }

    fn list(&mut self, face: CellFace, group: usize) {
        match face {
            CellFace::Triangle(corners) => self.groups[group].cells.push(Simplex::new(corners)),
            CellFace::Quad(corners) => self.unsplit.listed_quads.entry(group).or_default().push(corners),
        }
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

    /// The tetrahedra that the file's solid `cell` has become.
    pub(super) fn tets_of(&self, cell: u32) -> Range<u32> {
        let first = |cell: u32| self.origins.partition_point(|&origin| origin < cell) as u32;
        if self.origins.is_empty() { cell..cell + 1 } else { first(cell)..first(cell + 1) }
    }

    /// Where the file has a tetrahedron, or the cell that it is part of.
    pub fn place(&self, element: usize) -> String {
        let path = self.path.display();
        match (self.lines.get(element), self.origins.get(element)) {
            (Some(line), _) => format!("{path}, line {line}"),
            (None, Some(cell)) => format!("{path}, solid cell {cell} (counting from 0)"),
            (None, None) => format!("{path}, tetrahedron {element} (counting from 0)"),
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
            counted(unused_nodes.saturating_sub(self.added_mid_edge_nodes), "unused node")
        );
        [vec![corners_only], Self::dropped(0, repeated_elements)].concat()
    }

    /// The warning for so many `nodes` that were welded unasked.
    pub fn joined(nodes: usize) -> String {
        let nodes = counted(nodes, "node");
        format!("joined {nodes} to earlier ones in the same places; `nodes = [...]` names the first of each")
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

/// Reads `count` points with no more to each than its coordinates.
pub fn points(cursor: &mut Cursor, count: usize, scalar: Scalar, into: &mut Vec<Vec3>) -> Result<()> {
    // Text that is declared single is rounded, so that it gives the mesh of the same file in binary.
    let round = |point: Vec3| if scalar == Scalar::Float(4) { point.cast::<f32>().cast() } else { point };
    into.reserve(count.min(cursor.rest.len() / 6));
    (0..count).try_for_each(|_| {
        cursor.point(scalar).and_then(|point| cursor.finite(round(point))).map(|point| into.push(point))
    })
}
