//! Meshes: reading, generating, cleaning and measuring them.

mod cells;
mod clean;
mod curved_tet;
mod curving;
mod face;
mod inner_nodes;
mod kuhn;
mod listed_faces;
mod read;
mod sheet;
mod simplex;
mod subdivision;
mod surface;
mod tet_edges;
mod tidy;
mod weld;
mod write;

pub use cells::Cells;
pub use clean::MeshFlaw;
pub use curved_tet::CurvedTet;
pub use curving::Curving;
pub use face::{FACE_QUADRATURE, Face, boundary_faces, inner_faces};
pub use inner_nodes::InnerNodes;
pub use listed_faces::ListedFaces;
pub use read::{Companions, Source, read, read_lines};
pub use sheet::{Edges, HalfEdge, Sheet, Texture};
pub use simplex::Simplex;
pub use subdivision::Subdivision;
pub use surface::{boundary, outward_faces};
pub use tet_edges::TetEdges;
pub use tidy::{Tidy, TidyGroup};
pub use weld::first_of_each_set;

use crate::math::Vec3;
use curved_tet::edge_between;
use read::Group;
use std::collections::HashMap;

/// The most elements that one experiment may hold. A quadratic one counts as eight.
pub const MAX_ELEMENTS: usize = 20_000_000;

/// A mesh this many units across is more likely in millimetres than in metres.
pub const MILLIMETRE_HINT: f64 = 50.0;

/// The corners between which nodes 4 to 9 of a quadratic tetrahedron lie, in the order of VTK and Abaqus.
pub const TET_EDGES: [[usize; 2]; 6] = [[0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]];

/// Nodes and elements just as a file or a generator gave them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawMesh {
    pub points: Vec<Vec3>,
    pub tets: Vec<[u32; 4]>,
}

/// A mesh with no flat, repeated or negatively oriented element and no unused node. Its nodes are in
/// banded order, and its elements are sorted by their lowest node.
#[derive(Clone, Debug)]
pub struct TetMesh {
    pub points: Vec<Vec3>,
    pub tets: Vec<[u32; 4]>,
    /// The number that each node had in the [`RawMesh`], and how many nodes that had.
    pub source_nodes: Vec<u32>,
    pub source_count: usize,
    /// For each node, the corner of the unrefined source that it is, or the edge, face or tetrahedron that it lies within.
    pub carriers: Vec<Simplex>,
    /// The nodes on edges, by the two ends of each, the lower first. Any other edge is straight. A curved element's
    /// orientation is that of its curved shape, which for a sliver may not be that of its corners.
    pub mid_edge_nodes: HashMap<[u32; 2], MidEdgeNode>,
}

#[derive(Clone, Copy, Debug)]
pub struct MidEdgeNode {
    pub position: Vec3,
    /// Its number in the [`RawMesh`], if it is a node of that.
    pub source: Option<u32>,
}

/// The edges of a tetrahedron from its first corner, as columns.
pub fn edge_matrix(points: &[Vec3], tet: [u32; 4]) -> nalgebra::Matrix3<f64> {
    let [a, b, c, d] = tet.map(|node| points[node as usize]);
    nalgebra::Matrix3::from_columns(&[b - a, c - a, d - a])
}

fn edge_lengths(points: &[Vec3], tet: [u32; 4]) -> [f64; 6] {
    TET_EDGES.map(|[a, b]| (points[tet[a] as usize] - points[tet[b] as usize]).norm())
}

/// The lowest and highest corners of the box around `points`.
pub fn bounds<'a>(points: impl IntoIterator<Item = &'a Vec3>) -> (Vec3, Vec3) {
    let empty = (Vec3::repeat(f64::INFINITY), Vec3::repeat(f64::NEG_INFINITY));
    points.into_iter().fold(empty, |(low, high), point| (low.inf(point), high.sup(point)))
}

impl TetMesh {
    /// The middle of the edge between two `ends`, the lower first; or the corner itself, if they are the same.
    pub fn point_between(&self, ends: [u32; 2]) -> Vec3 {
        let [a, b] = ends.map(|end| self.points[end as usize]);
        self.mid_edge_nodes.get(&ends).map_or(0.5 * (a + b), |node| node.position)
    }

    /// The least distance between two corners of an element.
    pub fn min_edge(&self) -> f64 {
        self.tets.iter().flat_map(|&tet| edge_lengths(&self.points, tet)).fold(f64::INFINITY, f64::min)
    }
}
