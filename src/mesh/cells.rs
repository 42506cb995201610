//! Cells of any dimension, as files and pictures hold them.

use super::TET_EDGES;
use crate::math::Vec3;
use std::borrow::Cow;

/// Nodes, with cells of each dimension.
#[derive(Clone, Default)]
pub struct Cells {
    pub points: Vec<Vec3>,
    /// The corners of each tetrahedron.
    pub tets: Vec<[u32; 4]>,
    /// The nodes on the [`TET_EDGES`] of each tetrahedron that is quadratic. Any past the end of this list are linear.
    pub mid_edge_nodes: Vec<Option<[u32; 6]>>,
    pub triangles: Vec<[u32; 3]>,
    pub lines: Vec<[u32; 2]>,
}

impl Cells {
    /// Each of the `elements` is its four nodes or its ten.
    pub fn of_tets<'a>(elements: impl Iterator<Item = &'a [u32]>) -> Self {
        let mut cells = Self::default();
        for nodes in elements {
            if let Ok(mid_edge_nodes) = nodes[4..].try_into() {
                cells.mid_edge_nodes.resize(cells.tets.len(), None);
                cells.mid_edge_nodes.push(Some(mid_edge_nodes));
            }
            cells.tets.push([nodes[0], nodes[1], nodes[2], nodes[3]]);
        }
        cells
    }

    /// Appends the cells of `other`, which are on the same points.
    pub fn append(&mut self, other: Self) {
        if !other.mid_edge_nodes.is_empty() {
            self.mid_edge_nodes.resize(self.tets.len(), None);
            self.mid_edge_nodes.extend(other.mid_edge_nodes);
        }
        self.tets.extend(other.tets);
        self.triangles.extend(other.triangles);
        self.lines.extend(other.lines);
    }

    /// The same for cells over points of their own, which are added too.
    pub fn append_with_points(&mut self, mut other: Self) {
        for node in other.nodes_mut() {
            *node += self.points.len() as u32;
        }
        self.points.append(&mut other.points);
        self.append(other);
    }

    /// Every node number of every cell.
    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let corners =
            [self.tets.as_flattened_mut(), self.triangles.as_flattened_mut(), self.lines.as_flattened_mut()];
        corners.into_iter().flatten().chain(self.mid_edge_nodes.iter_mut().flatten().flatten())
    }

    fn mid_edge_nodes_of(&self, cell: usize) -> Option<[u32; 6]> {
        self.mid_edge_nodes.get(cell).copied().flatten()
    }

    /// The straight pieces of the edges of each tetrahedron: six, or twelve if it is quadratic.
    pub fn tet_edges(&self) -> Vec<[u32; 2]> {
        let mut pieces = Vec::new();
        for (index, tet) in self.tets.iter().enumerate() {
            for (edge, [a, b]) in TET_EDGES.into_iter().enumerate() {
                match self.mid_edge_nodes_of(index) {
                    Some(middles) => pieces.extend([[tet[a], middles[edge]], [middles[edge], tet[b]]]),
                    None => pieces.push([tet[a], tet[b]]),
                }
            }
        }
        pieces
    }

    /// As [`Self::all`], with any mid-edge nodes after the corners.
    pub fn connectivity(&self) -> impl Iterator<Item = Cow<'_, [u32]>> {
        self.all().enumerate().map(|(cell, corners)| match self.mid_edge_nodes_of(cell) {
            Some(mid_edge_nodes) => Cow::Owned([corners, &mid_edge_nodes[..]].concat()),
            None => Cow::Borrowed(corners),
        })
    }

    /// The corners of each cell: tetrahedra, then triangles, then lines.
    pub fn all(&self) -> impl Iterator<Item = &[u32]> {
        self.tets
            .iter()
            .map(|tet| &tet[..])
            .chain(self.triangles.iter().map(|face| &face[..]))
            .chain(self.lines.iter().map(|line| &line[..]))
    }

    /// Leaves out the nodes that no cell has. Returns the new number of each node.
    pub fn drop_unused(&mut self) -> Vec<Option<u32>> {
        let mut numbers = vec![None; self.points.len()];
        self.nodes_mut().for_each(|node| numbers[*node as usize] = Some(0));
        numbers.iter_mut().flatten().zip(0..).for_each(|(number, new)| *number = new);
        self.points =
            self.points.iter().zip(&numbers).filter_map(|(&point, number)| number.map(|_| point)).collect();
        self.nodes_mut().for_each(|node| *node = numbers[*node as usize].unwrap_or_default());
        numbers
    }
}
