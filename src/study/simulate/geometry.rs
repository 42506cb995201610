//! The cells of a scene and the fields on them, as frames and videos show them.

use crate::math::{Vec3, at_node};
use crate::mesh::Cells;
use crate::model::State;
use crate::scene::{Body, Coloring, Scene};
use crate::solid::{Reading, von_mises};

/// Cells over some of the model's nodes.
pub struct View {
    cells: Cells,
    /// The model's number for each of its nodes.
    nodes: Vec<usize>,
}

/// Those that are drawn as lines.
fn bonds(body: &Body) -> impl Iterator<Item = [u32; 2]> {
    body.bonds().iter().filter(|_| body.cloth.is_none()).map(|bond| bond.ends)
}

/// The fields of the elements, by their names in a frame, each with its value for a triangle or a bond.
type Field = (&'static str, fn(&Reading) -> f64, f64);
const FIELDS: [Field; 3] = [
    ("von_mises", |reading| von_mises(reading.stress), 0.0),
    ("J", |reading| reading.volume_ratio, 1.0),
    ("plastic_strain", |reading| reading.plastic_strain, 0.0),
];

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

    /// Every node, every tetrahedron, every triangle of cloth and every other bond.
    pub fn whole(scene: &Scene) -> Self {
        let tets = scene.solids().flat_map(|solid| solid.elements().corners()).collect();
        let triangles = scene
            .bodies
            .iter()
            .filter(|body| body.cloth.is_some())
            .flat_map(|body| &body.boundary)
            .copied()
            .collect();
        Self::new(
            scene.bodies.iter(),
            Cells {
                tets,
                triangles,
                lines: scene.bodies.iter().flat_map(bonds).collect(),
                ..Cells::default()
            },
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

    /// What can be seen of all the bodies, on every node, with the faces of solids first. If it `has_tets`, it has those too.
    pub fn opened(scene: &Scene, has_tets: bool) -> Self {
        let (solid, cloth): (Vec<&Body>, _) = scene.bodies.iter().partition(|body| body.cloth.is_none());
        let cells = Cells {
            tets: scene.solids().filter(|_| has_tets).flat_map(|solid| solid.elements().corners()).collect(),
            triangles: solid.iter().chain(&cloth).flat_map(|body| &body.boundary).copied().collect(),
            lines: scene.bodies.iter().flat_map(bonds).collect(),
            ..Cells::default()
        };
        Self::new(scene.bodies.iter(), cells, |_, _| true)
    }

    /// The model's number for each of its nodes.
    pub fn numbers(&self) -> &[usize] {
        &self.nodes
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

    /// For [`Self::whole`].
    pub fn vtu_at(&mut self, scene: &Scene, state: &State) -> String {
        let [displacement, velocity] = [&state.displacement, &state.velocity].map(|values| {
            self.nodes.iter().flat_map(|&node| &values[3 * node..3 * node + 3]).copied().collect::<Vec<f64>>()
        });
        let readings: Vec<Reading> =
            scene.solids().flat_map(|solid| solid.readings(state.kinematics())).collect();
        let values = FIELDS.map(|(_, value, of_bond)| {
            readings
                .iter()
                .map(value)
                .chain(self.cells.all().skip(readings.len()).map(|_| of_bond))
                .collect::<Vec<f64>>()
        });
        let fields = FIELDS.iter().zip(&values).map(|((name, ..), values)| (*name, &values[..]));
        let fields: Vec<_> = fields.take(if scene.model.is_plastic() { 3 } else { 2 }).collect();
        self.at(scene, state).to_vtu(&[("displacement", &displacement), ("velocity", &velocity)], &fields)
    }

    /// At each of its nodes. A field of elements is averaged around the node, and is NaN where there are none.
    pub fn field(&self, scene: &Scene, state: &State, coloring: Coloring) -> Vec<f64> {
        let lengths =
            |values: &[f64]| self.nodes.iter().map(|&node| Vec3::norm(&at_node(values, node))).collect();
        let (_, value, _) = match coloring {
            Coloring::Displacement => return lengths(&state.displacement),
            Coloring::Velocity => return lengths(&state.velocity),
            Coloring::Strain => {
                let mut strains = vec![f64::NAN; scene.model.nodes.rest.len()];
                for bond in scene.bodies.iter().flat_map(Body::bonds) {
                    let strain = bond.strain(&state.displacement).max(0.0);
                    bond.ends
                        .map(|end| end as usize)
                        .into_iter()
                        .for_each(|end| strains[end] = strains[end].max(strain));
                }
                return self.nodes.iter().map(|&node| strains[node]).collect();
            }
            Coloring::None => return vec![f64::NAN; self.nodes.len()],
            Coloring::Stress => FIELDS[0],
            Coloring::VolumeRatio => FIELDS[1],
            Coloring::PlasticStrain => FIELDS[2],
        };
        let mut sums = vec![[0.0; 2]; scene.model.nodes.rest.len()];
        for solid in scene.solids() {
            for (corners, reading) in solid.elements().corners().zip(solid.readings(state.kinematics())) {
                corners
                    .map(|node| node as usize)
                    .into_iter()
                    .for_each(|node| sums[node] = [sums[node][0] + value(&reading), sums[node][1] + 1.0]);
            }
        }
        self.nodes.iter().map(|&node| sums[node][0] / sums[node][1]).collect()
    }
}
