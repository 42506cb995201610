//! VTK's types of cell, and the arrays that put cells in groups or hide them.

use crate::error::Result;
use crate::mesh::read::edge_nodes::EdgeBasis::Bernstein;
use crate::mesh::read::split::Polyhedron;
use crate::mesh::read::{Cursor, Marks, Scalar, Shape, Source};

pub const POLY_VERTEX: i64 = 2;
pub const POLY_LINE: i64 = 4;
pub const TRIANGLE_STRIP: i64 = 6;
pub const POLYGON: i64 = 7;
pub const PIXEL: i64 = 8;
const TETRA: i64 = 10;
pub const VOXEL: i64 = 11;

/// The arrays in which MFEM, SfePy, Gmsh, meshio and others number the region of each cell. The first found counts.
pub const MARK_ARRAYS: [&str; 9] = [
    "material",
    "attribute",
    "mat_id",
    "MaterialIds",
    "CellEntityIds",
    "gmsh:physical",
    "medit:ref",
    "nastran:ref",
    "netgen:index",
];

pub const GHOST_ARRAYS: [&str; 2] = ["vtkGhostType", "vtkGhostLevels"];

/// Makes a source's cells of VTK's, one piece after another.
#[derive(Default)]
pub struct VtkCells {
    groups: Marks,
    /// For each cell of the piece, if the file has them.
    pub marks: Vec<i64>,
    pub ghosts: Vec<i64>,
    /// Whether the file has the pieces to which ghost cells belong.
    pub has_all_pieces: bool,
    /// The place in its piece of the cell to come, if there are `marks` or `ghosts`.
    pub next: usize,
}

/// The values of an array of marks or ghosts.
pub fn labels(cursor: &mut Cursor, count: usize, scalar: Scalar) -> Result<Vec<i64>> {
    (0..count)
        .map(|_| cursor.real(scalar).map(|value| if value.fract() == 0.0 { value as i64 } else { 0 }))
        .collect()
}

impl VtkCells {
    /// Gmsh marks a cell of no group with −1.
    #[inline]
    fn group(&mut self, source: &mut Source, shape: Shape, cell: usize) -> Option<usize> {
        self.groups.group(source, shape.kind(), (*self.marks.get(cell)?).max(0))
    }

    /// Puts the source's tetrahedra, which are all its cells, in their groups.
    pub fn group_tets(&mut self, source: &mut Source) {
        for cell in 0..self.marks.len() {
            if let Some(group) = self.group(source, Shape::Tet, cell) {
                source.groups[group].tets.push(cell as u32);
            }
        }
    }

    #[inline(always)]
    pub fn add(&mut self, source: &mut Source, cell_type: i64, nodes: &[u32], at: &Cursor) -> Result<()> {
        if cell_type == TETRA && self.marks.is_empty() && self.ghosts.is_empty() {
            return source.add(Shape::Tet, nodes, &[], at);
        }
        self.add_any(source, cell_type, nodes, at)
    }

    fn add_any(&mut self, source: &mut Source, cell_type: i64, nodes: &[u32], at: &Cursor) -> Result<()> {
        const DUPLICATE: i64 = 1;
        const REFINED_OR_HIDDEN: i64 = 8 | 32;
        let cell = self.next;
        self.next += 1;
        let ghost = self.ghosts.get(cell).copied().unwrap_or(0);
        if ghost & (DUPLICATE | REFINED_OR_HIDDEN) != 0 {
            if ghost & DUPLICATE == 0 || !self.has_all_pieces {
                source.left_out.count(if ghost & DUPLICATE == 0 { "hidden cell" } else { "ghost cell" }, 1);
            }
            return Ok(());
        }
        let mut add = |shape: Shape, nodes: &[u32]| {
            let group = self.group(source, shape, cell);
            source.add(shape, nodes, group.as_slice(), at)
        };
        let refuse = |cells: &str| {
            Err(at.fault(format_args!(
                "the mesh has {cells}, which cannot be read; split them with ParaView's Tetrahedralize filter"
            )))
        };
        let shape = match (cell_type, nodes) {
            (TETRA | 24 | 71, _) => Shape::Tet,
            (78, _) => Shape::BezierTet,
            (0, []) => return Ok(()),
            (1, [_]) | (POLY_VERTEX, [_]) => Shape::Point,
            (0 | 1, _) => {
                let cause = format!("a cell of type {cell_type} has {} nodes", nodes.len());
                return Err(at.fault(format_args!("{cause}; the file may have been cut short")));
            }
            (POLY_VERTEX, _) => {
                add(Shape::Point, nodes)?;
                source.left_out.count("poly-vertex cell", 1);
                return Ok(());
            }
            (3 | 21 | 35 | 68 | 75, _) => Shape::Line,
            (POLY_LINE, _) => return nodes.windows(2).try_for_each(|ends| add(Shape::Line, ends)),
            (5 | 22 | 34 | 69 | 76, _) => Shape::Polygon(3),
            (9 | 23 | 28 | 30 | 70 | 77, _) => Shape::Polygon(4),
            (POLYGON, _) => Shape::Polygon(nodes.len()),
            (36, _) => Shape::Polygon(nodes.len() / 2),
            (TRIANGLE_STRIP, _) => {
                return strip(nodes).try_for_each(|corners| add(Shape::Polygon(3), &corners));
            }
            (PIXEL, &[a, b, d, c]) => return add(Shape::Polygon(4), &[a, b, c, d]),
            (VOXEL, &[a, b, d, c, e, f, h, g]) => return add(Shape::HEXAHEDRON, &[a, b, c, d, e, f, g, h]),
            (PIXEL | VOXEL, _) => {
                return Err(
                    at.fault(format_args!("a pixel has 4 nodes and a voxel 8, found {}", nodes.len()))
                );
            }
            (12 | 25 | 29 | 33 | 72, _) => Shape::HEXAHEDRON,
            (13 | 26 | 31 | 32 | 73, _) => Shape::PRISM,
            (14 | 27 | 37 | 74, _) => Shape::PYRAMID,
            (79, _) => Shape::Split(Polyhedron::Hexahedron, Bernstein),
            (80, _) => Shape::Split(Polyhedron::Prism, Bernstein),
            (81, _) => Shape::Split(Polyhedron::Pyramid, Bernstein),
            (15 | 16, _) => return refuse("pentagonal or hexagonal prisms"),
            (41 | 42, _) => return refuse("general polyhedra"),
            _ => return refuse(&format!("cells of type {cell_type}")),
        };
        add(shape, nodes)
    }
}

/// The triangles of a strip, all turning one way. A strip turns a corner by repeating a node.
pub fn strip(nodes: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    let turned = |(place, run): (usize, &[u32])| [run[place % 2], run[1 - place % 2], run[2]];
    nodes.windows(3).enumerate().map(turned).filter(|[a, b, c]| a != b && b != c && c != a)
}
