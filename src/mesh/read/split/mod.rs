//! Hexahedra, prisms and pyramids, split into tetrahedra that conform with each other and with the file's own.
//!
//! Every quadrilateral is cut by a rule of its own (`cuts`), and a cell is then the cone from one of its corners over
//! the faces that do not touch it (`cone`). A cell that no corner serves gains a node at its centre. One that is too
//! warped for that, or for two triangles to a face, gains one on each quadrilateral too.

mod added_nodes;
mod cone;
mod curved;
mod cuts;
mod polyhedron;
mod splitter;

pub use polyhedron::{CellFace, Polyhedron};

use super::edge_nodes::EdgeBasis;
use super::{Source, polygon};
use crate::error::Result;
use crate::mesh::{MeshFlaw, Simplex};
use cuts::{Binding, Cuts};
use splitter::Splitter;
use std::collections::BTreeMap;

/// In place of a mid-edge node that a cell omits.
pub const NO_NODE: u32 = u32::MAX;

/// What waits until the whole file is read.
#[derive(Default)]
pub struct Unsplit {
    /// Each cell's place among the solid ones, and its count of `nodes`.
    cells: Vec<(u32, Polyhedron, EdgeBasis, u32)>,
    nodes: Vec<u32>,
    /// How many more tetrahedra than cells they will make.
    pub extra_tets: usize,
    /// The quadrilaterals of each group, by its place.
    pub listed_quads: BTreeMap<usize, Vec<[u32; 4]>>,
}

pub struct UnsplitCell<'a> {
    place: u32,
    polyhedron: Polyhedron,
    basis: EdgeBasis,
    nodes: &'a [u32],
}

impl Unsplit {
    pub fn push(&mut self, place: u32, polyhedron: Polyhedron, basis: EdgeBasis, nodes: &[u32]) {
        self.cells.push((place, polyhedron, basis, nodes.len() as u32));
        self.nodes.extend(nodes);
        self.extra_tets += polyhedron.tets() - 1;
    }

    fn cells(&self) -> impl Iterator<Item = UnsplitCell<'_>> {
        let mut rest = &self.nodes[..];
        self.cells.iter().map(move |&(place, polyhedron, basis, count)| {
            let (nodes, later) = rest.split_at(count as usize);
            rest = later;
            UnsplitCell { place, polyhedron, basis, nodes }
        })
    }
}

impl UnsplitCell<'_> {
    fn corners(&self) -> &[u32] {
        &self.nodes[..self.polyhedron.corners()]
    }

    /// Fills `distinct` with them, in order.
    fn distinct_corners(&self, distinct: &mut Vec<u32>) {
        distinct.clear();
        distinct.extend(self.corners());
        distinct.sort_unstable();
        distinct.dedup();
    }

    /// Four `distinct` corners are a tetrahedron, in whatever pattern the cell repeats them.
    fn faces<'b>(&'b self, distinct: &'b [u32]) -> impl Iterator<Item = CellFace> {
        let (polyhedron, corners) = if distinct.len() == 4 {
            (Polyhedron::Tetrahedron, distinct)
        } else {
            (self.polyhedron, self.nodes)
        };
        polyhedron.faces().iter().filter_map(|face| CellFace::new(face.iter().map(|&corner| corners[corner])))
    }

    fn tangled(&self) -> MeshFlaw {
        let name = self.polyhedron.name(1);
        let cause =
            format!("the {name} is flat or tangled, so no tetrahedra fill it; check the order of its nodes");
        MeshFlaw { element: self.place as usize, cause }
    }
}

impl Source {
    /// Splits the cells that wait for it, and gives the groups their tetrahedra and triangles.
    pub(super) fn split_cells(&mut self) -> Result<()> {
        let unsplit = std::mem::take(&mut self.unsplit);
        if self.mesh.tets.is_empty() {
            for (&group, quads) in &unsplit.listed_quads {
                for quad in quads {
                    polygon::triangulate(&self.mesh.points, quad, |triangle| {
                        self.groups[group].cells.push(Simplex::new(triangle.map(|corner| quad[corner])))
                    });
                }
            }
        } else if !unsplit.cells.is_empty() || !unsplit.listed_quads.is_empty() {
            let cuts = self.cuts(&unsplit);
            Splitter::new(self, &unsplit, cuts).run()?;
        }
        Ok(())
    }

    /// With every triangle of the file that could be half of a quadrilateral.
    fn cuts(&self, unsplit: &Unsplit) -> Cuts {
        let (mut is_on_quad, mut cuts) = (vec![false; self.mesh.points.len()], Cuts::default());
        unsplit
            .cells()
            .for_each(|cell| cell.corners().iter().for_each(|&node| is_on_quad[node as usize] = true));
        unsplit.listed_quads.values().flatten().flatten().for_each(|&node| is_on_quad[node as usize] = true);
        let mut bind = |triangle: Simplex, binding| {
            if triangle.dimension() == 2 && triangle.corners().all(|node| is_on_quad[node as usize]) {
                cuts.bind(triangle, binding);
            }
        };
        for &[a, b, c, d] in self.mesh.tets.iter().filter(|tet| tet[0] != tet[1]) {
            for face in [[a, b, c], [a, b, d], [a, c, d], [b, c, d]] {
                bind(Simplex::new(face), Binding::OfSolid);
            }
        }
        let mut distinct = Vec::new();
        for cell in unsplit.cells() {
            cell.distinct_corners(&mut distinct);
            for face in cell.faces(&distinct) {
                if let CellFace::Triangle(corners) = face {
                    bind(Simplex::new(corners), Binding::OfSolid);
                }
            }
        }
        self.groups.values().flat_map(|group| &group.cells).for_each(|&cell| bind(cell, Binding::Listed));
        cuts
    }
}
