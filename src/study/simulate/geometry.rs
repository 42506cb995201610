//! The cells of a scene and the fields on them, as frames and videos show them.

use crate::math::{Vec3, at_node};
use crate::mesh::Cells;
use crate::model::State;
use crate::scene::{Body, Coloring, Scene};

/// Cells over some of the model's nodes.
pub struct View {
    cells: Cells,
    /// The model's number for each of its nodes.
    nodes: Vec<usize>,
}

fn bonds(body: &Body) -> impl Iterator<Item = [u32; 2]> {
    body.springs.iter().flat_map(|springs| springs.bonds()).map(|bond| bond.ends)
}

impl View {
    /// `cells` has the model's numbers. The nodes are put body by body, each in the order of its file.
    fn new<'a>(
        bodies: impl Iterator<Item = &'a Body>,
        mut cells: Cells,
        is_shown: impl Fn(&Body, usize) -> bool,
    ) -> Self {
        let mut nodes = Vec::new();
        for body in bodies {
            let mut numbered: Vec<(usize, u32)> =
                body.numbered_nodes().filter(|&(node, _)| is_shown(body, node)).collect();
            numbered.sort_unstable_by_key(|&(_, source)| source);
            nodes.extend(numbered.into_iter().map(|(node, _)| node));
        }
        let mut places = vec![0; nodes.iter().max().map_or(0, |last| last + 1)];
        nodes.iter().zip(0..).for_each(|(&node, place)| places[node] = place);
        let corners = [
            cells.tets.as_flattened_mut(),
            cells.triangles.as_flattened_mut(),
            cells.lines.as_flattened_mut(),
        ];
        corners.into_iter().flatten().for_each(|node| *node = places[*node as usize]);
        Self { cells, nodes }
    }

    /// Every node, every tetrahedron and every bond.
    pub fn whole(scene: &Scene) -> Self {
        let tets = scene
            .bodies
            .iter()
            .flat_map(|body| &body.solids)
            .flat_map(|solid| solid.elements().corners())
            .collect();
        Self::new(
            scene.bodies.iter(),
            Cells { tets, lines: scene.bodies.iter().flat_map(bonds).collect(), ..Cells::default() },
            |_, _| true,
        )
    }

    /// What can be seen of `bodies`.
    pub fn surface(scene: &Scene, bodies: &[Body]) -> Self {
        let triangles: Vec<[u32; 3]> = bodies.iter().flat_map(|body| &body.boundary).copied().collect();
        let mut is_outside = vec![false; scene.model.nodes.rest.len()];
        triangles.as_flattened().iter().for_each(|&node| is_outside[node as usize] = true);
        let cells = Cells { triangles, lines: bodies.iter().flat_map(bonds).collect(), ..Cells::default() };
        Self::new(bodies.iter(), cells, |body, node| is_outside[node] || body.solids.is_empty())
    }

    pub fn nodes(&self) -> usize {
        self.nodes.len()
    }

    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Its cells, moved to `state`.
    pub fn at(&mut self, scene: &Scene, state: &State) -> &Cells {
        self.cells.points = self
            .nodes
            .iter()
            .map(|&node| scene.model.nodes.rest[node] + at_node(&state.displacement, node))
            .collect();
        &self.cells
    }

    /// For [`Self::whole`]. A bond has no stress, and J = 1.
    pub fn vtu_at(&mut self, scene: &Scene, state: &State) -> String {
        let [displacement, velocity] = [&state.displacement, &state.velocity].map(|values| {
            self.nodes.iter().flat_map(|&node| &values[3 * node..3 * node + 3]).copied().collect::<Vec<f64>>()
        });
        let solids = scene
            .bodies
            .iter()
            .flat_map(|body| &body.solids)
            .flat_map(|solid| solid.element_fields(&state.displacement));
        let (stress, ratio): (Vec<f64>, Vec<f64>) =
            solids.map(<(f64, f64)>::from).chain(self.cells.lines.iter().map(|_| (0.0, 1.0))).unzip();
        self.at(scene, state).to_vtu(
            &[("displacement", &displacement), ("velocity", &velocity)],
            &[("von_mises", &stress), ("J", &ratio)],
        )
    }

    /// At each of its nodes. A field of elements is averaged around the node, and is NaN where there are none.
    pub fn field(&self, scene: &Scene, state: &State, coloring: Coloring) -> Vec<f64> {
        let lengths =
            |values: &[f64]| self.nodes.iter().map(|&node| Vec3::norm(&at_node(values, node))).collect();
        let column = match coloring {
            Coloring::Displacement => return lengths(&state.displacement),
            Coloring::Velocity => return lengths(&state.velocity),
            Coloring::None => return vec![f64::NAN; self.nodes.len()],
            Coloring::Stress => 0,
            Coloring::VolumeRatio => 1,
        };
        let mut sums = vec![[0.0; 2]; scene.model.nodes.rest.len()];
        for solid in scene.bodies.iter().flat_map(|body| &body.solids) {
            for (corners, fields) in solid.elements().corners().zip(solid.element_fields(&state.displacement))
            {
                corners
                    .map(|node| node as usize)
                    .into_iter()
                    .for_each(|node| sums[node] = [sums[node][0] + fields[column], sums[node][1] + 1.0]);
            }
        }
        self.nodes.iter().map(|&node| sums[node][0] / sums[node][1]).collect()
    }
}
