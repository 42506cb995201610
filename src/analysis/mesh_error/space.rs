//! The numbering of the hierarchical basis on one solid.
//!
//! A *field* on it holds x, y and z of each function in turn. Functions are numbered by their lowest corner, so they
//! keep the banded order of the nodes.

use super::basis::{HierarchicalBasis, HierarchicalShape, MOST_SHAPES, ShapeKind};
use crate::linalg::Incidence;
use crate::math::Vec3;
use crate::mesh::TET_EDGES;

/// An element or a face with its corners in rising order, so that neighbours agree on the sign of an edge's cubic.
#[derive(Clone, Copy)]
pub struct SortedCell {
    /// For each corner, its place in the original order.
    pub order: [u8; 4],
    corners: [u32; 4],
    /// By two corners, the lower first: the node between them, or else the higher.
    between: [[u32; 4]; 3],
}

impl SortedCell {
    /// `mid_edge_nodes` holds the places in `corners` of the ends of each edge that has a node, and that node.
    pub fn new(corners: [u32; 4], mid_edge_nodes: impl Iterator<Item = ([usize; 2], u32)>) -> Self {
        let ranks = corners.map(|own| corners.iter().filter(|&&other| other < own).count());
        let mut order = [0; 4];
        (0..4).for_each(|place| order[ranks[usize::from(place)]] = place);
        let corners = order.map(|place| corners[usize::from(place)]);
        let mut between = [corners; 3];
        for ([a, b], node) in mid_edge_nodes {
            between[ranks[a].min(ranks[b])][ranks[a].max(ranks[b])] = node;
        }
        Self { order, corners, between }
    }

    pub fn of_element(nodes: &[u32]) -> Self {
        Self::new(
            [nodes[0], nodes[1], nodes[2], nodes[3]],
            TET_EDGES.into_iter().zip(nodes[4..].iter().copied()),
        )
    }

    /// −1 if sorting has turned it inside out, and otherwise 1.
    pub fn orientation(&self) -> f64 {
        let swaps = TET_EDGES.iter().filter(|&&[a, b]| (a < b) != (self.order[a] < self.order[b])).count();
        if swaps % 2 == 0 { 1.0 } else { -1.0 }
    }

    pub fn function(
        &self,
        HierarchicalShape { kind, corners: [a, b, c] }: HierarchicalShape,
    ) -> BasisFunction {
        let last = match kind {
            ShapeKind::Corner | ShapeKind::Face => self.corners[c],
            ShapeKind::Edge | ShapeKind::CubicEdge => self.between[a][b],
        };
        BasisFunction { nodes: [self.corners[a], self.corners[b], last], kind }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct BasisFunction {
    /// The model's numbers of its corners, in rising order and with the last repeated. An edge that has a mid-edge node
    /// ends with that, since a crack may have split it alone.
    pub nodes: [u32; 3],
    pub kind: ShapeKind,
}

pub struct HierarchicalSpace {
    pub basis: &'static HierarchicalBasis,
    pub functions: Vec<BasisFunction>,
    first_node: usize,
    /// For each of the solid's nodes, and one more: the first function whose lowest corner is that node or a later one.
    starts: Vec<u32>,
}

impl HierarchicalSpace {
    /// Also returns the number of each function of each of `elements`, which are on these `nodes`.
    pub fn new(
        basis: &'static HierarchicalBasis,
        elements: &[SortedCell],
        nodes: std::ops::Range<usize>,
    ) -> (Self, Vec<[u32; MOST_SHAPES]>) {
        // A place among the corners of all the elements is 4 · element + corner.
        let corners = || elements.iter().flat_map(|element| element.corners);
        let incidence = Incidence::new(nodes.len(), || corners().map(|node| node as usize - nodes.start));

        let shapes_from = [0, 1, 2, 3].map(|corner| {
            let shapes = basis.shapes.iter().copied().enumerate();
            shapes.filter(|(_, shape)| shape.corners[0] == corner).collect::<Vec<_>>()
        });
        let (mut functions, mut starts) = (Vec::<BasisFunction>::new(), vec![0]);
        let mut numbers = vec![[0; MOST_SHAPES]; elements.len()];
        for node in 0..nodes.len() {
            let start = functions.len();
            for corner in incidence.places(node) {
                for &(index, shape) in &shapes_from[corner % 4] {
                    let function = elements[corner / 4].function(shape);
                    let place =
                        functions[start..].iter().position(|&known| known == function).unwrap_or_else(|| {
                            functions.push(function);
                            functions.len() - 1 - start
                        });
                    numbers[corner / 4][index] = (start + place) as u32;
                }
            }
            starts.push(functions.len() as u32);
        }
        (Self { basis, functions, first_node: nodes.start, starts }, numbers)
    }

    /// `None` for a function of another body.
    pub fn number_of(&self, function: BasisFunction) -> Option<usize> {
        let node = (function.nodes[0] as usize).checked_sub(self.first_node)?;
        let (start, end) = (*self.starts.get(node)? as usize, *self.starts.get(node + 1)? as usize);
        self.functions[start..end].iter().position(|&known| known == function).map(|place| start + place)
    }

    /// Whether it is in the mesh's own space.
    pub fn is_own(&self, function: BasisFunction) -> bool {
        function.kind == ShapeKind::Corner || self.is_carrier(function)
    }

    /// See [`HierarchicalBasis::carriers`]. A carrier's node is the last of its `nodes`.
    pub fn is_carrier(&self, function: BasisFunction) -> bool {
        function.kind == self.basis.shapes[self.basis.carriers.start].kind
    }

    /// The field that has `value` at each node of the mesh.
    pub fn field(&self, value: &dyn Fn(usize) -> Vec3) -> Vec<[f64; 3]> {
        let coefficient = |&function: &BasisFunction| {
            let [a, b, middle] = function.nodes.map(|node| node as usize);
            match function.kind {
                ShapeKind::Corner => value(a).into(),
                _ if self.is_own(function) => (value(middle) - (value(a) + value(b)) * 0.5).into(),
                _ => [0.0; 3],
            }
        };
        self.functions.iter().map(coefficient).collect()
    }
}
