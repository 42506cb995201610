//! A sheet of triangles, with springs along its edges, hinges across them, and a filling where it is closed.

mod fabric;
mod keys;

pub use keys::ClothTable;

use super::forces::{Bending, Springs};
use super::fracture::{Breakable, FractureMode, OverstrainedEdge, Splitting};
use super::sheet::{ClosedParts, limit_clearances, lumped_masses};
use super::{
    Body, BodyData, BodyMeasures, CollisionSurface, DrawingSurface, NoGradient, Reported, SurfaceLoad,
};
use crate::fem::Observation;
use crate::math::Vec3;
use crate::mesh::{Cells, Edges, Face};
use crate::model::{Mass, Nodes, Term};
use fabric::Fabric;
use std::sync::Arc;

pub const KIND: &str = "cloth";

pub struct Cloth {
    data: BodyData,
    pub fabric: Fabric,
    triangles: Vec<[u32; 3]>,
    springs: Springs,
    closed_parts: ClosedParts,
    /// Its springs, their damping, its bending and its filling.
    terms: Vec<Arc<dyn Term>>,
}

impl Cloth {
    /// Appends `points` to `nodes`. The `triangles` have the model's numbers, and `origin` gives the untorn node that
    /// each of those comes from.
    fn new(
        name: &str,
        fabric: Fabric,
        points: &[Vec3],
        triangles: Vec<[u32; 3]>,
        origin: &dyn Fn(u32) -> u32,
        nodes: &mut Nodes,
    ) -> Self {
        let own = nodes.rest.len()..nodes.rest.len() + points.len();
        nodes.rest.extend(points);
        let edges = Edges::new(&triangles);
        let springs = Springs::new(name, own.clone(), fabric.bonds(&edges, origin, &nodes.rest));
        let mass = Mass::diagonal(&lumped_masses(fabric.density, &triangles, own, &nodes.rest));
        let data = BodyData::of_springs(KIND, name, &springs, mass, nodes);
        limit_clearances(&triangles, nodes);
        let closed_parts = ClosedParts::new(&triangles, &edges, &nodes.rest);
        let mut terms = springs.terms(name);
        if fabric.bending > 0.0 {
            let hinges = fabric.hinges(&edges, &nodes.rest);
            terms.push(Arc::new(Bending { name: format!("{name}.bending"), hinges }));
        }
        terms.extend(fabric.fluids.terms(name, &closed_parts, &nodes.rest));
        Self { data, fabric, triangles, springs, closed_parts, terms }
    }

    fn can_tear(&self) -> bool {
        self.fabric.tear.is_finite()
    }
}

impl Body for Cloth {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        self.terms.clone()
    }

    fn surface_loads(&self) -> &[SurfaceLoad] {
        &self.fabric.fluids.loads
    }

    fn springs(&self) -> Option<&Springs> {
        Some(&self.springs)
    }

    fn elements(&self) -> usize {
        self.triangles.len()
    }

    fn cells(&self) -> Cells {
        Cells { triangles: self.triangles.clone(), ..Cells::default() }
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &self.triangles,
            faces: &[],
            edges: Vec::new(),
            thickness: self.fabric.thickness,
            is_solid: false,
            is_round: false,
            particle_spacing: self.springs.mean_length(),
        }
    }

    fn load_surface(&self) -> Vec<Face> {
        self.triangles.iter().copied().map(Face::linear).collect()
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface::of_sheet(&self.triangles, &self.fabric.textures)
    }

    fn reported(&self) -> Reported {
        Reported { strain: true, volume: !self.closed_parts.is_empty(), ..Reported::default() }
    }

    fn add_measures(&self, at: Observation, measures: &mut BodyMeasures) {
        self.closed_parts.add_volumes(at.at.displacement, &mut measures.enclosed_volume);
    }

    fn wind_rate(&self) -> f64 {
        self.fabric.fluids.wind_rate(self.fabric.density)
    }

    fn without_gradient(&self) -> Option<NoGradient> {
        self.can_tear().then_some(NoGradient { key: "tear", feature: "tearing" })
    }

    fn breakable(&self) -> Option<&dyn Breakable> {
        self.can_tear().then_some(self)
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let (data, points) = splitting.renumber(&self.data);
        let triangles = splitting.take_triangles(self.triangles.len()).to_vec();
        let origins = splitting.origins();
        let origin = |node: u32| origins[node as usize];
        let torn =
            Self::new(&data.name, self.fabric.clone(), &points, triangles, &origin, &mut splitting.nodes);
        Arc::new(Self { data: BodyData { mass: torn.data.mass, ..data }, ..torn })
    }
}

impl Breakable for Cloth {
    fn mode(&self) -> FractureMode {
        FractureMode::Tearing
    }

    fn overstrained_edges(&self, displacement: &[f64]) -> Vec<OverstrainedEdge> {
        let limit = self.fabric.tear;
        let is_overstrained = self.springs.strain_range(displacement)[1] > limit;
        if !is_overstrained {
            return Vec::new();
        }
        let bonds = self.springs.bonds().iter();
        let edges = bonds
            .map(|bond| OverstrainedEdge { ends: bond.ends, overload: bond.strain(displacement) / limit });
        edges.filter(|edge| edge.overload > 1.0).collect()
    }
}
