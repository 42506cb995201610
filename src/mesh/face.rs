//! The faces of a surface, with three nodes or six.

use super::{TET_EDGES, boundary};
use std::collections::HashMap;

/// A triangle, counter-clockwise from outside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Face {
    pub corners: [u32; 3],
    /// Node i lies between corner i and the next.
    pub mid_edge_nodes: Option<[u32; 3]>,
}

impl Face {
    /// The flat triangles between its nodes: itself, or four.
    pub fn triangles(self) -> Vec<[u32; 3]> {
        let [a, b, c] = self.corners;
        match self.mid_edge_nodes {
            Some([ab, bc, ca]) => vec![[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]],
            None => vec![self.corners],
        }
    }
}

/// The faces that belong to one of `elements` only. Each element is its four nodes or its ten.
pub fn boundary_faces(elements: &[&[u32]]) -> Vec<Face> {
    let tets: Vec<[u32; 4]> = elements.iter().map(|nodes| [nodes[0], nodes[1], nodes[2], nodes[3]]).collect();
    let edge = |a: u32, b: u32| [a.min(b), a.max(b)];
    let mut on_edge = HashMap::new();
    for nodes in elements {
        on_edge.extend(
            TET_EDGES.iter().zip(&nodes[4..]).map(|(&[a, b], &node)| (edge(nodes[a], nodes[b]), node)),
        );
    }
    let face = |corners @ [a, b, c]: [u32; 3]| Face {
        corners,
        mid_edge_nodes: (!on_edge.is_empty())
            .then(|| [edge(a, b), edge(b, c), edge(c, a)].map(|edge| on_edge[&edge])),
    };
    boundary(&tets).into_iter().map(face).collect()
}
