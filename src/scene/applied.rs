//! The loads of a scene, in a form from which their terms can be made again once cracks have added nodes.

use super::{LoadTable, spread};
use crate::bodies::forces::{Pressure, Wind};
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
    /// The total, in N, along the selected edges of its faces.
    LineForce(Vec3),
    /// In Pa, on the rest area.
    Traction(Vec3),
    /// In Pa, inward where positive.
    Pressure(f64),
    /// In m/s².
    Acceleration(Vec3),
    /// From a body's own table.
    OfBody(SurfaceLoad),
}

/// A load, with the nodes and the faces that it acts on.
#[derive(Clone)]
pub(super) struct AppliedLoad {
    pub name: String,
    pub kind: LoadKind,
    pub ramp: Ramp,
    /// Whether each node of the model is selected.
    pub selected: Vec<bool>,
    pub faces: Vec<Face>,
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
                    selected: (0..rest.len()).map(|node| body.nodes().contains(&node)).collect(),
                    faces: body.load_surface(),
                });
            }
        }
        for (name, table) in tables {
            others.push(table.build(name, &default_ramp, bodies, rest, context)?);
        }
        Ok(Self { gravity, gravity_ramp: default_ramp, others })
    }

    /// Their terms, on nodes with these `rest` positions and this `mass`.
    pub fn loads(&self, rest: &[Vec3], mass: &Mass) -> Loads {
        let mut loads = Loads::gravity(&mass.weights(self.gravity), self.gravity_ramp.clone());
        for load in &self.others {
            loads.push(Load { term: load.term(loads.count(), rest, mass), ramp: load.ramp.clone() });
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
            selected: renumbering.origins.iter().map(|&origin| self.selected[origin as usize]).collect(),
            faces: faces.iter().map(|&face| renumbering.face(face)).collect(),
        }
    }

    /// `index` is its place among the model's loads.
    fn term(&self, index: usize, rest: &[Vec3], mass: &Mass) -> Arc<dyn Term> {
        let name = || self.name.clone();
        let dead = |density: Vec3, weights: &[f64]| -> Arc<dyn Term> {
            let forces: Vec<Vec3> = weights.iter().map(|&weight| density * weight).collect();
            Arc::new(DeadLoad::new(name(), index, &forces))
        };
        let total = |force: Vec3, weights: &[f64]| dead(force / weights.iter().sum::<f64>(), weights);
        let pressure = |inward: f64| Arc::new(Pressure::new(name(), index, inward, &self.faces, rest));
        match self.kind {
            LoadKind::Force(force) if self.faces.is_empty() => {
                total(force, &spread::lumped_masses(mass, &self.selected))
            }
            LoadKind::Force(force) => total(force, &spread::areas(&self.faces, rest)),
            LoadKind::LineForce(force) => total(force, &spread::lengths(&self.faces, &self.selected, rest)),
            LoadKind::Acceleration(acceleration) => {
                dead(acceleration, &spread::accelerated_masses(mass, &self.selected))
            }
            LoadKind::Traction(traction) => dead(traction, &spread::areas(&self.faces, rest)),
            LoadKind::Pressure(inward) => pressure(inward),
            LoadKind::OfBody(SurfaceLoad::Gas(outward)) => pressure(-outward),
            LoadKind::OfBody(SurfaceLoad::Wind(air)) => {
                let triangles: Vec<[u32; 3]> = self.faces.iter().flat_map(|face| face.triangles()).collect();
                Arc::new(Wind::new(name(), index, air, &triangles, rest))
            }
        }
    }
}
