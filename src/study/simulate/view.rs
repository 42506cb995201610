//! The cells of a scene and the fields on them, as frames and videos show them.

use crate::bodies::{Body, CellFields, NodalField, symmetric_components};
use crate::config::Coloring;
use crate::contact::contact_pressures;
use crate::fem::{Observation, von_mises};
use crate::math::{Mat3, SortWith, Vec3, at_node};
use crate::mesh::Cells;
use crate::scene::Scene;
use crate::solver::Exchange;
use std::sync::Arc;

/// Cells over some of the model's nodes.
pub struct View {
    cells: Cells,
    /// The model's number for each of its nodes.
    nodes: Vec<usize>,
}

impl View {
    /// `cells` has the model's numbers. The nodes are put body by body, each in the order of its file.
    fn new(bodies: &[Arc<dyn Body>], mut cells: Cells, is_shown: &dyn Fn(usize) -> bool) -> Self {
        let mut nodes = Vec::new();
        for body in bodies {
            let mut numbered: Vec<(usize, u32)> =
                body.numbered_nodes().filter(|&(node, _)| is_shown(node)).collect();
            numbered.sort_with_key(|&(_, source)| source);
            nodes.extend(numbered.into_iter().map(|(node, _)| node));
        }
        let mut places = vec![0; nodes.iter().max().map_or(0, |last| last + 1)];
        for (place, &node) in (0..).zip(&nodes) {
            places[node] = place;
        }
        for node in cells.nodes_mut() {
            *node = places[*node as usize];
        }
        Self { cells, nodes }
    }

    /// Every node, and the cells of every body.
    pub fn whole(scene: &Scene) -> Self {
        let mut cells = Cells::default();
        for body in scene.bodies.iter() {
            cells.append(body.cells());
        }
        Self::new(&scene.bodies, cells, &|_| true)
    }

    /// The drawing surfaces of `bodies`, without the nodes inside them.
    pub fn surface(scene: &Scene, bodies: &[Arc<dyn Body>]) -> Self {
        let mut cells = Cells::default();
        let mut is_shown = vec![false; scene.model.nodes.rest.len()];
        for body in bodies {
            let surface = body.drawing_surface();
            is_shown[body.nodes()].fill(!surface.is_solid);
            for &node in surface.triangles.as_flattened() {
                is_shown[node as usize] = true;
            }
            cells.triangles.extend(surface.triangles);
            cells.lines.extend(surface.lines);
        }
        Self::new(bodies, cells, &|node| is_shown[node])
    }

    /// The drawing surfaces of all the bodies, on every node, with the faces of solids first. If it `has_tets`, it has those too.
    pub fn opened(scene: &Scene, has_tets: bool) -> Self {
        let mut cells = Cells::default();
        let mut two_sided = Vec::new();
        for body in scene.bodies.iter() {
            let surface = body.drawing_surface();
            let faces = if surface.is_solid { &mut cells.triangles } else { &mut two_sided };
            faces.extend(surface.triangles);
            cells.lines.extend(surface.lines);
            if has_tets {
                cells.append(Cells { triangles: Vec::new(), lines: Vec::new(), ..body.cells() });
            }
        }
        cells.triangles.append(&mut two_sided);
        Self::new(&scene.bodies, cells, &|_| true)
    }

    /// The model's number for each of its nodes.
    pub fn model_nodes(&self) -> &[usize] {
        &self.nodes
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Its cells, with the nodes at their rest positions plus the model's `displacement`.
    pub fn displaced(&mut self, scene: &Scene, displacement: &[f64]) -> &Cells {
        let position = |&node: &usize| scene.model.nodes.rest[node] + at_node(displacement, node);
        self.cells.points = self.nodes.iter().map(position).collect();
        &self.cells
    }

    /// A VTU frame, with these `contact_forces`. The view must be [`Self::whole`].
    pub fn vtu_at(&mut self, scene: &Scene, observation: Observation, contact_forces: &Exchange) -> String {
        let [displacement, velocity] = [observation.at.displacement, observation.at.velocity].map(|values| {
            self.nodes.iter().flat_map(|&node| &values[3 * node..3 * node + 3]).copied().collect::<Vec<f64>>()
        });
        let cell_fields = cell_fields(scene, observation);
        let column = |value: fn(&CellFields) -> f64| cell_fields.iter().map(value).collect::<Vec<f64>>();
        let von_mises = column(|cell| cell.von_mises);
        let volume_ratio = column(|cell| cell.volume_ratio);
        let plastic_strain = column(|cell| cell.plastic_strain);
        let mut fields = vec![("von_mises", &von_mises[..]), ("J", &volume_ratio[..])];
        if scene.model.has_history() {
            fields.push(("plastic_strain", &plastic_strain));
        }
        let mut stresses = self.stress_fields(scene, observation);
        if scene.model.constraint.is_some() {
            stresses.push(("contact_pressure", self.contact_pressure(scene, observation, contact_forces)));
        }
        let mut on_nodes = vec![("displacement", &displacement[..]), ("velocity", &velocity[..])];
        on_nodes.extend(stresses.iter().map(|(name, values)| (*name, &values[..])));
        self.displaced(scene, observation.at.displacement).to_vtu(&on_nodes, &fields)
    }

    fn contact_pressure(&self, scene: &Scene, observation: Observation, forces: &Exchange) -> Vec<f64> {
        let rest = scene.model.nodes.rest.iter().enumerate();
        let positions: Vec<Vec3> =
            rest.map(|(node, rest)| rest + at_node(observation.at.displacement, node)).collect();
        let mut pressures = vec![0.0; positions.len()];
        for body in scene.bodies.iter() {
            contact_pressures(&body.collision_surface(), &positions, forces, &mut pressures);
        }
        self.nodes.iter().map(|&node| pressures[node]).collect()
    }

    /// The recovered stress at each of its nodes, where any body has a stress.
    fn stress_fields(&self, scene: &Scene, observation: Observation) -> Vec<(&'static str, Vec<f64>)> {
        if !scene.bodies.reported().stress {
            return Vec::new();
        }
        let all: Vec<Mat3<f64>> =
            scene.bodies.iter().flat_map(|body| body.nodal_stresses(observation)).collect();
        let stresses = || self.nodes.iter().map(|&node| all[node]);
        vec![
            ("stress", stresses().flat_map(symmetric_components).collect()),
            ("pressure", stresses().map(|stress| -stress.trace() / 3.0).collect()),
            ("nodal_von_mises", stresses().map(von_mises).collect()),
        ]
    }

    /// The value of a field at each of its nodes, which is NaN in a body that has no such field.
    pub fn field(&self, scene: &Scene, observation: Observation, coloring: Coloring) -> Vec<f64> {
        let lengths =
            |values: &[f64]| self.nodes.iter().map(|&node| Vec3::norm(&at_node(values, node))).collect();
        let field = match coloring {
            Coloring::Displacement => return lengths(observation.at.displacement),
            Coloring::Velocity => return lengths(observation.at.velocity),
            Coloring::None => return vec![f64::NAN; self.nodes.len()],
            Coloring::Strain => NodalField::Strain,
            Coloring::Stress => NodalField::VonMises,
            Coloring::VolumeRatio => NodalField::VolumeRatio,
            Coloring::PlasticStrain => NodalField::PlasticStrain,
        };
        let mut values = vec![f64::NAN; scene.model.nodes.rest.len()];
        for body in scene.bodies.iter() {
            body.nodal_field(field, observation, &mut values);
        }
        self.nodes.iter().map(|&node| values[node]).collect()
    }
}

/// In the order of the cells of [`View::whole`]: all the tetrahedra, then the triangles, then the lines.
fn cell_fields(scene: &Scene, observation: Observation) -> Vec<CellFields> {
    let mut by_shape: [Vec<CellFields>; 3] = Default::default();
    for body in scene.bodies.iter() {
        let cells = body.cells();
        let mut fields = body.cell_fields(observation).into_iter();
        for (all, count) in
            by_shape.iter_mut().zip([cells.tets.len(), cells.triangles.len(), cells.lines.len()])
        {
            all.extend(fields.by_ref().take(count));
        }
    }
    by_shape.into_iter().flatten().collect()
}
