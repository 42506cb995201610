//! The loads of a scene, in a form from which their terms can be made again once cracks have added nodes.

use super::LoadTable;
use super::spread::{self, Bearing};
use crate::bodies::forces::{Moment, Pressure, Wind};
use crate::bodies::fracture::Renumbering;
use crate::bodies::{Bodies, Context, SurfaceLoad};
use crate::error::Result;
use crate::math::Vec3;
use crate::mesh::Face;
use crate::model::{DeadLoad, Load, Loads, Mass, Ramp, Term};
use indexmap::IndexMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) enum LoadKind {
    /// The total, in N.
    Force(Vec3),
    /// In Pa, on the rest area.
    Traction(Vec3),
    /// In Pa, inward where positive.
    Pressure(f64),
    /// In m/s².
    Acceleration(Vec3),
    /// The total, in N·m.
    Moment(Vec3),
    /// From a body's own table.
    OfBody(SurfaceLoad),
}

/// A load, with the nodes and the faces that it acts on.
#[derive(Clone)]
pub(super) struct AppliedLoad {
    pub name: String,
    pub kind: LoadKind,
    pub ramp: Ramp,
    /// For each node of the model: how its body bears the load, if the node is loaded.
    pub bearings: Vec<Option<Bearing>>,
    /// The faces of the bodies that bear it by area.
    pub faces: Vec<Face>,
    /// The faces that have the loaded edges of the bodies that bear it by length.
    pub beside_lines: Vec<Face>,
}

pub struct AppliedLoads {
    /// In m/s².
    gravity: Vec3,
    gravity_ramp: Ramp,
    /// Those of the bodies' own tables, then each `[load.NAME]`.
    others: Vec<AppliedLoad>,
}

impl AppliedLoads {
    /// `default_ramp` is for gravity, and for the loads that give none.
    pub fn new(
        gravity: Vec3,
        default_ramp: Ramp,
        tables: &IndexMap<String, LoadTable>,
        bodies: &Bodies,
        rest: &[Vec3],
        context: &mut Context,
    ) -> Result<Self> {
        let mut others = Vec::new();
        for body in bodies {
            for &load in body.surface_loads() {
                others.push(AppliedLoad {
                    name: format!("{}.{}", body.name(), load.key()),
                    kind: LoadKind::OfBody(load),
                    ramp: default_ramp.clone(),
                    bearings: (0..rest.len())
                        .map(|node| body.nodes().contains(&node).then_some(Bearing::Area))
                        .collect(),
                    faces: body.load_surface(),
                    beside_lines: Vec::new(),
                });
            }
        }
        for (name, table) in tables {
            others.push(table.build(name, &default_ramp, bodies, rest, context)?);
        }
        Ok(Self { gravity, gravity_ramp: default_ramp, others })
    }

    /// Their terms, on `bodies` whose nodes have these `rest` positions and this `mass`.
    pub fn loads(&self, bodies: &Bodies, rest: &[Vec3], mass: &Mass) -> Loads {
        let mut loads = Loads::gravity(&mass.weights(self.gravity), self.gravity_ramp.clone());
        for load in &self.others {
            loads.push(Load { term: load.term(loads.count(), bodies, rest, mass), ramp: load.ramp.clone() });
        }
        loads
    }

    /// All but gravity, each with its place among the model's loads.
    pub(super) fn indexed(&self) -> impl Iterator<Item = (usize, &AppliedLoad)> {
        (1..).zip(&self.others)
    }

    pub(super) fn fractured(&self, renumbering: &Renumbering) -> Self {
        Self {
            gravity: self.gravity,
            gravity_ramp: self.gravity_ramp.clone(),
            others: self.others.iter().map(|load| load.fractured(renumbering)).collect(),
        }
    }
}

impl AppliedLoad {
    /// The faces of a crack bear no load, and a torn cloth holds no gas.
    fn fractured(&self, renumbering: &Renumbering) -> Self {
        let has_escaped = matches!(self.kind, LoadKind::OfBody(SurfaceLoad::Gas(_)))
            && self
                .faces
                .iter()
                .flat_map(|face| face.nodes())
                .any(|node| renumbering.is_split(node as usize));
        let faces = if has_escaped { &[] } else { &self.faces[..] };
        Self {
            name: self.name.clone(),
            kind: self.kind,
            ramp: self.ramp.clone(),
            bearings: renumbering.origins.iter().map(|&origin| self.bearings[origin as usize]).collect(),
            faces: faces.iter().map(|&face| renumbering.face(face)).collect(),
            beside_lines: self.beside_lines.iter().map(|&face| renumbering.face(face)).collect(),
        }
    }

    /// Whether each node of the model bears it in this way.
    fn nodes_by(&self, bearing: Bearing) -> Vec<bool> {
        self.bearings.iter().map(|&own| own == Some(bearing)).collect()
    }

    /// The fraction of a force that is borne in this way: that of the loaded nodes' lumped mass.
    pub(super) fn fraction(&self, bearing: Bearing, mass: &Mass) -> f64 {
        let mass_by = |bearing| spread::lumped_masses(mass, &self.nodes_by(bearing)).iter().sum::<f64>();
        mass_by(bearing) / Bearing::ALL.map(mass_by).iter().sum::<f64>()
    }

    /// The part of a total `force` at each node.
    fn spread(&self, force: Vec3, rest: &[Vec3], mass: &Mass) -> Vec<Vec3> {
        let mut forces = vec![Vec3::zeros(); rest.len()];
        for bearing in Bearing::ALL.into_iter().filter(|&bearing| self.bearings.contains(&Some(bearing))) {
            let weights = match bearing {
                Bearing::Area => spread::areas(&self.faces, rest),
                Bearing::Length => spread::lengths(&self.beside_lines, &self.nodes_by(bearing), rest),
                Bearing::Mass => spread::lumped_masses(mass, &self.nodes_by(bearing)),
            };
            let density = force * self.fraction(bearing, mass) / weights.iter().sum::<f64>();
            for (force, weight) in forces.iter_mut().zip(weights) {
                *force += density * weight;
            }
        }
        forces
    }

    /// `index` is its place among the model's loads.
    fn term(&self, index: usize, bodies: &Bodies, rest: &[Vec3], mass: &Mass) -> Arc<dyn Term> {
        let name = || self.name.clone();
        let dead = |density: Vec3, weights: &[f64]| -> Arc<dyn Term> {
            let forces: Vec<Vec3> = weights.iter().map(|&weight| density * weight).collect();
            Arc::new(DeadLoad::new(name(), index, &forces))
        };
        let pressure = |inward: f64| Arc::new(Pressure::new(name(), index, inward, &self.faces, rest));
        match self.kind {
            LoadKind::Force(force) => Arc::new(DeadLoad::new(name(), index, &self.spread(force, rest, mass))),
            LoadKind::Acceleration(acceleration) => {
                dead(acceleration, &spread::accelerated_masses(mass, &self.nodes_by(Bearing::Mass)))
            }
            LoadKind::Traction(traction) => dead(traction, &spread::areas(&self.faces, rest)),
            LoadKind::Moment(total) => Arc::new(Moment::new(
                name(),
                index,
                total,
                bodies.cross_sections(&self.nodes_by(Bearing::Length)),
            )),
            LoadKind::Pressure(inward) => pressure(inward),
            LoadKind::OfBody(SurfaceLoad::Gas(outward)) => pressure(-outward),
            LoadKind::OfBody(SurfaceLoad::Wind(air)) => {
                let triangles: Vec<[u32; 3]> = self.faces.iter().flat_map(|face| face.triangles()).collect();
                Arc::new(Wind::new(name(), index, air, &triangles, rest))
            }
        }
    }
}
