//! The steps from a source with unsplit cells to one of tetrahedra alone.

use super::added_nodes::AddedNodes;
use super::cone::{CellSurface, mean};
use super::curved::CurvedEdges;
use super::cuts::Cuts;
use super::{CellFace, Polyhedron, Unsplit, UnsplitCell};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::mesh::read::edge_nodes::EdgeBasis;
use crate::mesh::{CurvedTet, MeshFlaw, Simplex, Source, TET_EDGES};
use std::collections::HashMap;

/// A cell whose best cone is less even than this has its quadrilaterals cut into four.
const SOUND: f64 = 0.01;
/// That changes its neighbours, which may then need the same, up to so many times over.
const MOST_ROUNDS: usize = 8;

pub struct Splitter<'a> {
    source: &'a mut Source,
    unsplit: &'a Unsplit,
    cuts: Cuts,
    edges: CurvedEdges<'a>,
    /// The degree of each cell's edges.
    degrees: Vec<usize>,
    added: AddedNodes,
    /// The node added within a cell, by its distinct corners. A file may repeat a cell for each of its groups.
    centres: HashMap<Vec<u32>, u32>,
}

impl<'a> Splitter<'a> {
    pub fn new(source: &'a mut Source, unsplit: &'a Unsplit, cuts: Cuts) -> Self {
        Self {
            source,
            unsplit,
            cuts,
            edges: CurvedEdges::default(),
            degrees: Vec::new(),
            added: AddedNodes::default(),
            centres: HashMap::new(),
        }
    }

    pub fn run(mut self) -> Result<()> {
        if !self.unsplit.cells.is_empty() {
            self.learn_edges();
            let (tets, starts) = self.fill()?;
            self.replace_cells(tets, &starts);
            self.curve()?;
        }
        let (Source { groups, mesh, .. }, listed_quads) = (self.source, &self.unsplit.listed_quads);
        let sets = groups.values_mut().enumerate().filter(|(place, group)| {
            group.is_node_set || (group.cells.is_empty() && !listed_quads.contains_key(place))
        });
        self.added.join(sets.map(|(_, group)| group));
        for (&place, quads) in listed_quads {
            let (group, mut triangles) = (&mut groups[place], Vec::new());
            quads.iter().for_each(|&quad| self.cuts.cut(CellFace::Quad(quad), &mesh.points, &mut triangles));
            group.cells.extend(triangles.into_iter().map(Simplex::new));
            if !group.is_node_set {
                group.nodes.extend(quads.iter().filter_map(|&quad| self.cuts.centre(quad)));
            }
        }
        Ok(())
    }

    fn learn_edges(&mut self) {
        let (Source { mesh, edge_nodes, left_out, .. }, mut straightened) = (&mut *self.source, 0);
        for cell in self.unsplit.cells() {
            let is_curved = cell.nodes.len() > cell.polyhedron.corners();
            let degree = cell.polyhedron.degree(cell.nodes.len());
            let degree = degree.filter(|&degree| is_curved && self.edges.learn(&cell, degree, &mesh.points));
            straightened += usize::from(is_curved && degree.is_none());
            self.degrees.push(degree.unwrap_or(1));
        }
        let beyond = self.degrees.iter().filter(|&&degree| degree > 2).count();
        for (count, what) in [
            (beyond, "of higher than second order: only the corners and the middle of each edge are used"),
            (
                straightened,
                "with nodes that do not lie along the edges in any known order: only the corners are used",
            ),
        ] {
            if count > 0 {
                left_out.notes.push(format!("{} {what}", counted(count, "cell")));
            }
        }
        if self.degrees.iter().any(|&degree| degree > 1) {
            edge_nodes.visit_middles(mesh, edge_nodes.foreign_order(mesh), &mut |tet, edge, node| {
                if let Some(own) = node.source {
                    self.edges.adopt(TET_EDGES[edge].map(|end| mesh.tets[tet][end]), own);
                }
            });
        }
    }

    /// All the tetrahedra, and where those of each solid cell start, with their count at the end.
    fn fill(&mut self) -> Result<(Vec<[u32; 4]>, Vec<u32>)> {
        let mut surface = CellSurface::default();
        let mut tets = Vec::with_capacity(self.source.mesh.tets.len() + self.unsplit.extra_tets);
        let (mut starts, mut round) = (Vec::new(), 0);
        loop {
            let mut is_settled = true;
            let mut cells = self.unsplit.cells().enumerate().peekable();
            for place in 0..self.source.mesh.tets.len() {
                starts.push(tets.len() as u32);
                let Some((index, cell)) = cells.next_if(|(_, cell)| cell.place as usize == place) else {
                    tets.push(self.source.mesh.tets[place]);
                    continue;
                };
                let points = &self.source.mesh.points;
                surface.load(&cell, &self.cuts, points);
                let centre = || self.edges.cell_centre(cell.corners(), &surface.faces, points);
                let cone = surface.best_cone(points, centre);
                // A curved cell is judged by its curved tetrahedra.
                let is_curved = self.degrees[index] > 1;
                let is_sound = is_curved || (cone.evenness >= SOUND && surface.keeps_volume());
                if !is_sound && round < MOST_ROUNDS && self.add_centres(&surface.faces) {
                    is_settled = false;
                } else if cone.evenness > 0.0 || (is_curved && cone.evenness.is_finite()) {
                    let apex = cone.apex.unwrap_or_else(|| self.centre(&cell, &surface.faces));
                    tets.extend(surface.tets(apex));
                } else {
                    return Err(self.flaw(&cell));
                }
            }
            starts.push(tets.len() as u32);
            if is_settled {
                return Ok((tets, starts));
            }
            tets.clear();
            starts.clear();
            round += 1;
        }
    }

    /// Returns whether any of the `faces` gained one.
    fn add_centres(&mut self, faces: &[CellFace]) -> bool {
        let (points, before) = (&mut self.source.mesh.points, self.added.len());
        for face in faces {
            if let &CellFace::Quad(quad) = face
                && self.cuts.may_have_centre(quad)
            {
                let position = mean(points, &quad);
                self.cuts.set_centre(quad, self.added.add(points, position, quad.to_vec()));
            }
        }
        self.added.len() > before
    }

    fn centre(&mut self, cell: &UnsplitCell, faces: &[CellFace]) -> u32 {
        let (points, mut corners) = (&mut self.source.mesh.points, Vec::new());
        cell.distinct_corners(&mut corners);
        *self.centres.entry(corners).or_insert_with(|| {
            let position = self.edges.cell_centre(cell.corners(), faces, points);
            self.added.add(points, position, self.edges.nodes_around(faces))
        })
    }

    /// Before the cells are replaced.
    fn flaw(&mut self, cell: &UnsplitCell) -> Error {
        self.source.origins = (0..self.source.mesh.tets.len() as u32).collect();
        self.source.error(cell.tangled())
    }

    fn replace_cells(&mut self, tets: Vec<[u32; 4]>, starts: &[u32]) {
        let source = &mut *self.source;
        let tets_of = |cell: u32| starts[cell as usize]..starts[cell as usize + 1];
        let cells = 0..source.mesh.tets.len() as u32;
        source.origins = cells.flat_map(|cell| tets_of(cell).map(move |_| cell)).collect();
        source.lines =
            source.origins.iter().map_while(|&cell| source.lines.get(cell as usize).copied()).collect();
        source.mesh.tets = tets;
        source.edge_nodes.move_tets(|cell| starts[cell as usize]);
        for group in source.groups.values_mut() {
            group.tets = group.tets.iter().flat_map(|&cell| tets_of(cell)).collect();
        }
        for cell in self.unsplit.cells().filter(|cell| cell.polyhedron != Polyhedron::Tetrahedron) {
            *source.split.entry(cell.polyhedron).or_default() += 1;
        }
    }

    /// Gives the tetrahedra of each curved cell their mid-edge nodes.
    fn curve(&mut self) -> Result<()> {
        let source = &mut *self.source;
        let order = source.edge_nodes.foreign_order(&source.mesh).unwrap_or(source.edge_nodes.order);
        let before = self.added.len();
        for (cell, &degree) in self.unsplit.cells().zip(&self.degrees).filter(|(_, degree)| **degree > 1) {
            let own = source.tets_of(cell.place);
            let tets = &source.mesh.tets[own.start as usize..own.end as usize];
            let on_edges = cell.polyhedron.corners() + cell.polyhedron.edge_listings()[0].edges().len();
            let spare =
                cell.nodes.get(on_edges..).filter(|_| degree == 2 && cell.basis == EdgeBasis::Lagrange);
            self.edges.settle(
                &cell,
                tets,
                spare.unwrap_or_default(),
                &mut source.mesh.points,
                &mut self.added,
            );
            for (place, tet) in own.zip(tets) {
                let middle = |edge: [usize; 2]| self.edges.middle(edge.map(|end| tet[end]));
                let point = |node: u32| source.mesh.points[node as usize];
                let shape = CurvedTet::new(tet.map(point), |edge| Some(point(middle(TET_EDGES[edge]))));
                if shape.straight_volume() <= 0.0 && shape.volume() <= 0.0 {
                    return Err(source.error(MeshFlaw { element: place as usize, ..cell.tangled() }));
                }
                source.edge_nodes.push(place, &[&tet[..], &order.map(middle)].concat(), EdgeBasis::Lagrange);
            }
        }
        source.added_mid_edge_nodes = self.added.len() - before;
        Ok(())
    }
}
