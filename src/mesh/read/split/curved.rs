//! The mid-edge nodes of the tetrahedra in a cell of second or higher order.

use super::added_nodes::AddedNodes;
use super::cone::mean;
use super::{CellFace, NO_NODE, UnsplitCell};
use crate::math::Vec3;
use crate::mesh::read::edge_nodes::{EdgeBasis, middle};
use crate::mesh::{MidEdgeNode, TET_EDGES};
use fnv::FnvHashMap;

/// No edge's middle lies farther from that of its chord, in lengths of the chord. That of a half circle lies at 0.5.
const MOST_BULGE: f64 = 0.6;
/// A spare node is the middle of a diagonal only if it lies within this fraction of the diagonal's length from it.
const NEAR: f64 = 0.2;

fn ordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

#[derive(Default)]
pub struct CurvedEdges<'a> {
    /// The file's nodes along each edge of a cell.
    runs: FnvHashMap<[u32; 2], (&'a [u32], EdgeBasis)>,
    /// The node in the middle of each edge of a tetrahedron, once it is settled.
    middles: FnvHashMap<[u32; 2], u32>,
}

impl<'a> CurvedEdges<'a> {
    /// Learns the edges of a cell of this `degree`, or returns false if its nodes lie on none. Converters often copy
    /// nodes as they come, so their order is told by where they lie, and not by the format.
    pub fn learn(&mut self, cell: &UnsplitCell<'a>, degree: usize, points: &[Vec3]) -> bool {
        let (corners, others) = cell.nodes.split_at(cell.polyhedron.corners());
        let runs = |listing: &super::polyhedron::EdgeListing| {
            let edges = listing.edges().map(|edge| edge.map(|corner| corners[corner]));
            edges.zip(others.chunks_exact(degree - 1)).filter(|(_, run)| !run.contains(&NO_NODE))
        };
        let offset = |ends: [u32; 2], run: &[u32]| {
            (middle(points, ends, run, cell.basis).position - mean(points, &ends)).norm_squared()
        };
        let misfit = |listing| runs(listing).map(|(ends, run)| offset(ends, run)).sum::<f64>();
        let listings = cell.polyhedron.edge_listings().iter().map(|listing| (misfit(listing), listing));
        let Some((_, best)) = listings.min_by(|a, b| a.0.total_cmp(&b.0)) else { return false };
        let proper = || runs(best).filter(|([a, b], _)| a != b);
        let chord = |[a, b]: [u32; 2]| (points[a as usize] - points[b as usize]).norm_squared();
        if proper().any(|(ends, run)| offset(ends, run) > MOST_BULGE.powi(2) * chord(ends)) {
            return false;
        }
        for (ends, run) in proper() {
            self.runs.entry(ordered(ends)).or_insert((run, cell.basis));
        }
        true
    }

    /// Takes the node that one of the file's own tetrahedra has on an edge.
    pub fn adopt(&mut self, ends: [u32; 2], node: u32) {
        self.middles.entry(ordered(ends)).or_insert(node);
    }

    fn on_edge(&self, ends: [u32; 2], points: &[Vec3]) -> Option<MidEdgeNode> {
        self.runs.get(&ordered(ends)).map(|&(run, basis)| middle(points, ends, run, basis))
    }

    /// The sum over the sides of some faces of how far the middle of each lies from that of its chord.
    fn bulges(&self, faces: &[CellFace], points: &[Vec3]) -> Vec3 {
        let bulge = |ends: [u32; 2]| Some(self.on_edge(ends, points)?.position - mean(points, &ends));
        faces.iter().flat_map(CellFace::sides).filter_map(bulge).sum()
    }

    /// The centre of the serendipity hexahedron, in which each edge is a side of two `faces`. It serves for any cell.
    pub fn cell_centre(&self, corners: &[u32], faces: &[CellFace], points: &[Vec3]) -> Vec3 {
        mean(points, corners) + self.bulges(faces, points) / 8.0
    }

    /// The file's nodes on the sides of some faces.
    pub fn nodes_around(&self, faces: &[CellFace]) -> Vec<u32> {
        faces.iter().flat_map(CellFace::sides).flat_map(|ends| self.nodes_along(ends)).collect()
    }

    fn nodes_along(&self, ends: [u32; 2]) -> impl Iterator<Item = u32> {
        let run = self.runs.get(&ordered(ends)).map_or(&[][..], |&(run, _)| run);
        ends.into_iter().chain(run.iter().copied())
    }

    /// The node in the middle of an edge that [`Self::settle`] has seen.
    pub fn middle(&self, ends: [u32; 2]) -> u32 {
        self.middles[&ordered(ends)]
    }

    /// Finds or adds a node for each edge of the `tets` of a cell. A diagonal runs through the centre of its face or
    /// cell, and takes the file's node there if it has one among the `spare` ones.
    pub fn settle(
        &mut self,
        cell: &UnsplitCell,
        tets: &[[u32; 4]],
        spare: &[u32],
        points: &mut Vec<Vec3>,
        added: &mut AddedNodes,
    ) {
        let mut corners = Vec::new();
        cell.distinct_corners(&mut corners);
        let faces: Vec<CellFace> = cell.faces(&corners).collect();
        let centre = self.cell_centre(cell.corners(), &faces, points);
        let mut edges: Vec<[u32; 2]> =
            tets.iter().flat_map(|tet| TET_EDGES.map(|edge| ordered(edge.map(|end| tet[end])))).collect();
        edges.sort_unstable();
        edges.dedup();
        let mut diagonals = Vec::new();
        for ends in edges {
            let is_side = |face: &CellFace| face.sides().any(|side| ordered(side) == ends);
            let lies_in = |face: &&CellFace| ends.iter().all(|end| face.corners().contains(end));
            let is_between_corners = ends.iter().all(|end| corners.contains(end));
            if is_between_corners && !faces.iter().any(is_side) {
                diagonals.push(match faces.iter().find(lies_in) {
                    Some(face) => {
                        let own = std::slice::from_ref(face);
                        (ends, mean(points, face.corners()) + self.bulges(own, points) / 2.0, own)
                    }
                    None => (ends, centre, &faces[..]),
                });
            } else if !self.middles.contains_key(&ends) {
                let straight = mean(points, &ends);
                let node = match self.on_edge(ends, points) {
                    Some(MidEdgeNode { source: Some(own), .. }) => own,
                    Some(node) => added.add(points, node.position, self.nodes_along(ends).collect()),
                    None if is_between_corners => added.add(points, straight, ends.to_vec()),
                    // Half a parabola bulges a quarter as far as the whole.
                    None => {
                        let bulge = (centre - mean(points, cell.corners())) / 4.0;
                        added.add(points, straight + bulge, self.nodes_around(&faces))
                    }
                };
                self.middles.insert(ends, node);
            }
        }
        let nearest = |&([a, b], position, _): &([u32; 2], Vec3, _)| {
            let distance = |node: u32| (points[node as usize] - position).norm();
            let reach = NEAR * (points[a as usize] - points[b as usize]).norm();
            let near = spare.iter().copied().filter(|&node| node != NO_NODE && distance(node) < reach);
            near.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
        };
        let own: Vec<Option<u32>> = diagonals.iter().map(nearest).collect();
        // In a thin cell, one node can be the nearest to several centres.
        let is_clear =
            (1..own.len()).all(|later| own[later].is_none() || !own[..later].contains(&own[later]));
        for ((ends, position, around), own) in diagonals.into_iter().zip(own) {
            if !self.middles.contains_key(&ends) {
                let own = own.filter(|_| is_clear);
                let node = own.unwrap_or_else(|| added.add(points, position, self.nodes_around(around)));
                self.middles.insert(ends, node);
            }
        }
    }
}
