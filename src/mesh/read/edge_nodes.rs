//! The nodes that a file has on the edges of its tetrahedra of second or higher order.

use crate::math::Vec3;
use crate::mesh::{MidEdgeNode, RawMesh, TET_EDGES, edge_between};

/// The order in which a format lists the edges of a tetrahedron, by their corners.
pub type EdgeOrder = [[usize; 2]; 6];

pub const GMSH_EDGES: EdgeOrder = [[0, 1], [1, 2], [0, 2], [0, 3], [2, 3], [1, 3]];
pub const NETGEN_EDGES: EdgeOrder = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
pub const TETGEN_EDGES: EdgeOrder = [[2, 3], [0, 3], [0, 1], [1, 2], [1, 3], [0, 2]];

/// So many elements show the order that a file really has.
const SAMPLE: usize = 1000;

/// What the nodes along an edge are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EdgeBasis {
    /// Evenly spaced points of the edge.
    Lagrange,
    /// The control points of a Bézier curve.
    Bernstein,
}

#[derive(Clone, Copy)]
struct HigherOrderTet {
    tet: u32,
    degree: u8,
    basis: EdgeBasis,
}

pub struct EdgeNodes {
    /// That of the format. VTK, Abaqus and Medit have the default.
    pub(super) order: EdgeOrder,
    tets: Vec<HigherOrderTet>,
    /// For each of those, the degree − 1 nodes of each edge in turn.
    nodes: Vec<u32>,
}

impl Default for EdgeNodes {
    fn default() -> Self {
        Self { order: TET_EDGES, tets: Vec::new(), nodes: Vec::new() }
    }
}

impl EdgeNodes {
    /// Every format lists the corners, then the edges' nodes, then any others. A count of `nodes` that no
    /// tetrahedron has leaves only the corners.
    pub(super) fn push(&mut self, tet: u32, nodes: &[u32], basis: EdgeBasis) {
        let degree = match nodes.len() {
            10 | 15 => Some(2),
            count => (3..=10).find(|degree| (degree + 1) * (degree + 2) * (degree + 3) == 6 * count),
        };
        let degree = degree.unwrap_or(1);
        self.tets.push(HigherOrderTet { tet, degree: degree as u8, basis });
        self.nodes.extend(&nodes[4..][..6 * (degree - 1)]);
    }

    /// Follows the tetrahedra to their new places.
    pub(super) fn move_tets(&mut self, place: impl Fn(u32) -> u32) {
        self.tets.iter_mut().for_each(|own| own.tet = place(own.tet));
    }

    /// Gives each node its entry of `numbers`.
    pub fn renumber(&mut self, numbers: &[u32]) {
        self.nodes.iter_mut().for_each(|node| *node = numbers[*node as usize]);
    }

    /// The number of tetrahedra that have more nodes than their corners.
    pub fn elements(&self) -> usize {
        self.tets.len()
    }

    /// The number of those whose edges are not of second order.
    pub fn beyond_second_order(&self) -> usize {
        self.tets.iter().filter(|tet| tet.degree != 2).count()
    }

    /// Each tetrahedron that has nodes on its edges, with those of each edge in the file's order.
    fn runs(&self) -> impl Iterator<Item = (HigherOrderTet, std::slice::Chunks<'_, u32>)> {
        let mut rest = &self.nodes[..];
        self.tets.iter().filter(|tet| tet.degree > 1).map(move |&tet| {
            let each = usize::from(tet.degree) - 1;
            let (own, later) = rest.split_at(6 * each);
            rest = later;
            (tet, own.chunks(each))
        })
    }

    /// The order in which the nodes lie, if it is not the format's. Converters often copy them as they come.
    pub fn foreign_order(&self, mesh: &RawMesh) -> Option<EdgeOrder> {
        let mut votes = [[0; 6]; 6];
        for (own, runs) in self.runs().step_by(self.tets.len().div_ceil(SAMPLE).max(1)) {
            let corners = mesh.tets[own.tet as usize].map(|node| mesh.points[node as usize]);
            for (slot, run) in runs.enumerate() {
                let center =
                    run.iter().map(|&node| mesh.points[node as usize]).sum::<Vec3>() / run.len() as f64;
                let distance = |[a, b]: [usize; 2]| (center - 0.5 * (corners[a] + corners[b])).norm();
                let mut nearest = self.order[slot];
                for edge in TET_EDGES {
                    if distance(edge) < 0.5 * distance(nearest) {
                        nearest = edge;
                    }
                }
                votes[slot][edge_between(nearest[0], nearest[1])] += 1;
            }
        }
        let mut order = self.order;
        for (edge, votes) in order.iter_mut().zip(votes) {
            let all: usize = votes.iter().sum();
            *edge = TET_EDGES[votes.iter().position(|count| 2 * count > all)?];
        }
        (order != self.order && TET_EDGES.iter().all(|edge| order.contains(edge))).then_some(order)
    }

    /// Calls `visit` with each tetrahedron, the place of each of its edges in [`TET_EDGES`], and the middle of that edge.
    pub fn visit_middles(
        &self,
        mesh: &RawMesh,
        foreign_order: Option<EdgeOrder>,
        visit: &mut dyn FnMut(usize, usize, MidEdgeNode),
    ) {
        for (own, runs) in self.runs() {
            let tet = mesh.tets[own.tet as usize];
            for ([a, b], run) in foreign_order.unwrap_or(self.order).into_iter().zip(runs) {
                let node = middle(&mesh.points, [tet[a], tet[b]], run, own.basis);
                visit(own.tet as usize, edge_between(a, b), node);
            }
        }
    }
}

/// The point halfway along the curve that `ends` and the `run` between them define. The weights are symmetric, so
/// the direction of the run does not matter.
pub(super) fn middle(points: &[Vec3], ends: [u32; 2], run: &[u32], basis: EdgeBasis) -> MidEdgeNode {
    let degree = run.len() + 1;
    if basis == EdgeBasis::Lagrange && degree.is_multiple_of(2) {
        let node = run[run.len() / 2];
        return MidEdgeNode { position: points[node as usize], source: Some(node) };
    }
    let weight = |own: usize| -> f64 {
        match basis {
            EdgeBasis::Lagrange => (0..=degree)
                .filter(|&other| other != own)
                .map(|other| (0.5 * degree as f64 - other as f64) / (own as f64 - other as f64))
                .product(),
            EdgeBasis::Bernstein => {
                let binomial: f64 =
                    (0..own).map(|lower| (degree - lower) as f64 / (lower + 1) as f64).product();
                binomial * 0.5_f64.powi(degree as i32)
            }
        }
    };
    let straight = 0.5 * (points[ends[0] as usize] + points[ends[1] as usize]);
    let bulge: Vec3 =
        (1..).zip(run).map(|(own, &node)| weight(own) * (points[node as usize] - straight)).sum();
    MidEdgeNode { position: straight + bulge, source: None }
}
