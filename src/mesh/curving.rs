//! The curved edges of a mesh file: one node to an edge, and none that inverts an element.

use super::tidy::originals;
use super::{Cells, CurvedTet, MidEdgeNode, Source, TET_EDGES, TetEdges, edge_between, edge_matrix};
use crate::format::counted;
use std::collections::VecDeque;

pub struct Curving<'a> {
    pub(super) source: &'a Source,
    /// The tetrahedra that repeat no earlier one.
    pub(super) elements: Vec<u32>,
    pub(super) edges: TetEdges,
    /// One for each of `edges`.
    pub(super) nodes: Vec<Option<MidEdgeNode>>,
    /// ±1: the orientation of most of the file's tetrahedra.
    orientation: f64,
    /// How often the elements will be split, if they are then to be linear. Otherwise 0.
    linear_splits: u32,
    has_foreign_order: bool,
    /// The tetrahedra with a node that an earlier one contradicts, in order.
    disputed: Vec<usize>,
    /// The tetrahedra that curving had inverted, in order.
    inverted: Vec<u32>,
    straightened_edges: usize,
}

impl<'a> Curving<'a> {
    /// The corners of `source` make no flat tetrahedron.
    pub fn new(source: &'a Source, linear_splits: u32) -> Self {
        let mesh = &source.mesh;
        let edges = TetEdges::new(mesh.points.len(), &mesh.tets);
        let signs = mesh.tets.iter().map(|&tet| edge_matrix(&mesh.points, tet).determinant().signum());
        let mut curving = Self {
            source,
            elements: originals(&mesh.tets),
            nodes: vec![None; edges.ends.len()],
            edges,
            orientation: signs.sum::<f64>().signum(),
            linear_splits,
            has_foreign_order: false,
            disputed: Vec::new(),
            inverted: Vec::new(),
            straightened_edges: 0,
        };
        curving.gather_nodes();
        curving.straighten();
        curving
    }

    /// The first tetrahedron to give an edge a node decides it. A node that is also a corner, or that another edge
    /// has, lends only its position.
    fn gather_nodes(&mut self) {
        let Source { mesh, edge_nodes, .. } = self.source;
        let mut is_taken = vec![false; mesh.points.len()];
        for &corner in mesh.tets.as_flattened() {
            is_taken[corner as usize] = true;
        }
        let foreign_order = edge_nodes.foreign_order(mesh);
        self.has_foreign_order = foreign_order.is_some();
        edge_nodes.visit_middles(mesh, foreign_order, &mut |tet, edge, mut node| {
            let known = &mut self.nodes[self.edges.of_tets[tet][edge] as usize];
            let is_disputed = match (&*known, node.source) {
                (Some(known), Some(_)) => known.source.is_some() && known.source != node.source,
                (None, Some(number)) => std::mem::replace(&mut is_taken[number as usize], true),
                (_, None) => false,
            };
            if is_disputed {
                node.source = None;
                self.disputed.push(tet);
            }
            known.get_or_insert(node);
        });
        self.disputed.dedup();
    }

    fn shape(&self, tet: u32) -> CurvedTet {
        let mesh = &self.source.mesh;
        let corners = mesh.tets[tet as usize].map(|corner| mesh.points[corner as usize]);
        let edges = self.edges.of_tets[tet as usize];
        CurvedTet::new(corners, |edge| self.nodes[edges[edge] as usize].map(|node| node.position))
    }

    /// A thin element on a curved surface may be inside out by its corners alone, and right as it is curved.
    fn is_sound(&self, shape: &CurvedTet) -> bool {
        if shape.is_straight() {
            return true;
        }
        let of_corners = shape.straight_volume().signum();
        let has_sound_jacobian = shape.is_sound(of_corners)
            || (of_corners != self.orientation && shape.is_sound(self.orientation));
        has_sound_jacobian && (self.linear_splits == 0 || shape.has_sound_linear_parts(self.linear_splits))
    }

    /// Straightens one edge of an unsound element at a time, and looks again at all the elements around that edge.
    /// It ends, since a straight element is sound.
    fn straighten(&mut self) {
        let mut doubtful: VecDeque<u32> =
            self.elements.iter().copied().filter(|&tet| !self.is_sound(&self.shape(tet))).collect();
        if doubtful.is_empty() {
            return;
        }
        self.inverted = doubtful.iter().copied().collect();
        let edges_of = |&tet: &u32| self.edges.of_tets[tet as usize].map(|edge| [edge, tet]);
        let mut around: Vec<[u32; 2]> = self.elements.iter().flat_map(edges_of).collect();
        around.sort_unstable();
        while let Some(tet) = doubtful.pop_front() {
            let shape = self.shape(tet);
            if self.is_sound(&shape) {
                continue;
            }
            let edge = self.edges.of_tets[tet as usize][most_harmful_edge(&shape)];
            let [a, b] = self.edges.ends[edge as usize].map(|end| self.source.mesh.points[end as usize]);
            if let Some(node) = &mut self.nodes[edge as usize] {
                node.position = 0.5 * (a + b);
            }
            self.straightened_edges += 1;
            let sharing = around[around.partition_point(|&[other, _]| other < edge)..].iter();
            doubtful.extend(sharing.take_while(|&&[other, _]| other == edge).map(|&[_, tet]| tet));
        }
    }

    pub fn volume(&self) -> f64 {
        self.elements.iter().map(|&tet| self.shape(tet).volume().abs()).sum()
    }

    /// Positively oriented ten-node tetrahedra, on the file's nodes and then those that it lacks.
    pub(super) fn cells(&self) -> Cells {
        let mut cells = Cells { points: self.source.mesh.points.clone(), ..Cells::default() };
        let mut middles = Vec::with_capacity(self.nodes.len());
        for (ends, node) in self.edges.ends.iter().zip(&self.nodes) {
            let [a, b] = ends.map(|end| cells.points[end as usize]);
            let MidEdgeNode { position, source } =
                node.unwrap_or(MidEdgeNode { position: 0.5 * (a + b), source: None });
            middles.push(source.unwrap_or(cells.points.len() as u32));
            match source {
                Some(own) => cells.points[own as usize] = position,
                None => cells.points.push(position),
            }
        }
        for &element in &self.elements {
            let order = if self.shape(element).volume() < 0.0 { [0, 1, 3, 2] } else { [0, 1, 2, 3] };
            let edges = self.edges.of_tets[element as usize];
            let middle = |[a, b]: [usize; 2]| middles[edges[edge_between(order[a], order[b])] as usize];
            cells.tets.push(order.map(|corner| self.source.mesh.tets[element as usize][corner]));
            cells.mid_edge_nodes.push(Some(TET_EDGES.map(middle)));
        }
        cells
    }

    /// The number of the file's nodes that are kept on edges.
    pub fn own_nodes(&self) -> usize {
        self.nodes.iter().flatten().filter(|node| node.source.is_some()).count()
    }

    /// What a user should know of the curving that was changed.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let beyond = self.source.edge_nodes.beyond_second_order();
        if beyond > 0 {
            warnings.push(format!(
                "{} of higher than second order: only the corners and the middle of each edge are used",
                counted(beyond, "element")
            ));
        }
        if self.has_foreign_order {
            warnings.push(format!(
                "the mid-edge nodes are not in the order of the {} format; each is taken for the edge on which it lies",
                self.source.format
            ));
        }
        if let Some(&first) = self.disputed.first() {
            warnings.push(format!(
                "neighbours disagree about a mid-edge node in {}, first at {}; the earlier element's is used",
                counted(self.disputed.len(), "element"),
                self.source.place(first)
            ));
        }
        if let Some(&first) = self.inverted.first() {
            warnings.push(format!(
                "curving inverts or nearly flattens {}, first at {}; straightened {}. Mesh it finer there, or optimise it (Gmsh's Mesh.HighOrderOptimize)",
                counted(self.inverted.len(), "element"),
                self.source.place(first as usize),
                counted(self.straightened_edges, "edge")
            ));
        }
        warnings
    }
}

/// The curved edge without whose bulge the Jacobian is best. `shape` has at least one.
fn most_harmful_edge(shape: &CurvedTet) -> usize {
    let bound_without = |edge: usize| {
        let mut trial = *shape;
        trial.bulges[edge].fill(0.0);
        trial.jacobian_bound(shape.straight_volume().signum())
    };
    let curved = (0..6).filter(|&edge| shape.bulges[edge].iter().any(|&part| part != 0.0));
    curved
        .max_by(|&a, &b| bound_without(a).total_cmp(&bound_without(b)))
        .expect("a straight element is sound")
}
