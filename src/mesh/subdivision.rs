//! Splitting every element of a curved mesh into eight.

use super::{
    CurvedTet, Curving, MeshFlaw, MidEdgeNode, RawMesh, Simplex, TET_EDGES, TetEdges, TetMesh, edge_between,
};
use std::collections::HashMap;

/// A source's mesh after some splits. The source's nodes keep their numbers, and gained ones follow them.
pub struct Subdivision {
    mesh: RawMesh,
    mid_edge_nodes: HashMap<[u32; 2], MidEdgeNode>,
    /// As [`TetMesh::carriers`].
    carriers: Vec<Simplex>,
    /// The source's tetrahedra, each of which is now a run of the mesh's.
    origins: Vec<u32>,
}

fn ordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

impl Subdivision {
    pub fn new(curving: Curving) -> Self {
        let Curving { source, elements, edges, nodes, .. } = curving;
        let tets = elements.iter().map(|&tet| source.mesh.tets[tet as usize]).collect();
        Self {
            mesh: RawMesh { points: source.mesh.points.clone(), tets },
            mid_edge_nodes: edges
                .ends
                .into_iter()
                .zip(nodes)
                .filter_map(|(ends, node)| Some((ends, node?)))
                .collect(),
            carriers: (0..source.mesh.points.len() as u32).map(|node| Simplex::new([node])).collect(),
            origins: elements,
        }
    }

    /// The node on each edge becomes a corner. The parts fill just what the whole did if they `stay_curved`.
    pub fn split(&mut self, stay_curved: bool) {
        let wholes = std::mem::take(&mut self.mesh.tets);
        let edges = TetEdges::new(self.mesh.points.len(), &wholes);
        let middles: Vec<u32> = edges.ends.iter().map(|&ends| self.make_corner(ends)).collect();
        self.mid_edge_nodes = HashMap::new();
        let RawMesh { points, tets } = &mut self.mesh;
        tets.reserve_exact(8 * wholes.len());
        for (whole, edges) in wholes.iter().zip(&edges.of_tets) {
            let middle = |edge: usize| middles[edges[edge] as usize];
            let shape = CurvedTet::new(whole.map(|corner| points[corner as usize]), |edge| {
                Some(points[middle(edge) as usize])
            });
            for child in shape.children() {
                let part = child.map(|[a, b]| if a == b { whole[a] } else { middle(edge_between(a, b)) });
                tets.push(part);
                if !stay_curved || shape.is_straight() {
                    continue;
                }
                for (&[a, b], bulge) in TET_EDGES.iter().zip(shape.child(&child).bulges) {
                    let position = 0.5 * (points[part[a] as usize] + points[part[b] as usize]) + bulge;
                    let node = MidEdgeNode { position, source: None };
                    self.mid_edge_nodes.entry(ordered([part[a], part[b]])).or_insert(node);
                }
            }
        }
    }

    /// Returns the number of the node between two `ends`.
    fn make_corner(&mut self, ends: [u32; 2]) -> u32 {
        let [a, b] = ends.map(|end| self.mesh.points[end as usize]);
        let straight = MidEdgeNode { position: 0.5 * (a + b), source: None };
        let node = self.mid_edge_nodes.get(&ends).copied().unwrap_or(straight);
        let carrier = Simplex::spanning(ends.map(|end| self.carriers[end as usize]));
        if let Some(own) = node.source {
            self.mesh.points[own as usize] = node.position;
            self.carriers[own as usize] = carrier;
            return own;
        }
        self.mesh.points.push(node.position);
        self.carriers.push(carrier);
        self.carriers.len() as u32 - 1
    }

    /// The mesh that can be simulated. A flaw names the source's tetrahedron.
    pub fn clean(self) -> Result<TetMesh, MeshFlaw> {
        let parts = self.mesh.tets.len() / self.origins.len();
        let (mut mesh, _) = self.mesh.clean().map_err(|MeshFlaw { element, cause }| MeshFlaw {
            element: self.origins[element / parts] as usize,
            cause: format!("once it is refined, {cause}"),
        })?;
        mesh.carriers = mesh.source_nodes.iter().map(|&node| self.carriers[node as usize]).collect();
        if self.mid_edge_nodes.is_empty() {
            return Ok(mesh);
        }
        let mut numbers = vec![0; self.mesh.points.len()];
        for (number, &node) in (0..).zip(&mesh.source_nodes) {
            numbers[node as usize] = number;
        }
        let renumbered = |(ends, node): ([u32; 2], _)| (ordered(ends.map(|end| numbers[end as usize])), node);
        mesh.mid_edge_nodes = self.mid_edge_nodes.into_iter().map(renumbered).collect();
        for tet in &mut mesh.tets {
            let node = |edge: usize| mesh.mid_edge_nodes.get(&ordered(TET_EDGES[edge].map(|end| tet[end])));
            let corners = tet.map(|corner| mesh.points[corner as usize]);
            if CurvedTet::new(corners, |edge| node(edge).map(|node| node.position)).volume() < 0.0 {
                tet.swap(2, 3);
            }
        }
        Ok(mesh)
    }
}
