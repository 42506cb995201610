//! The loads of a scene, in a form from which their terms can be made again once cracks have added nodes.

use super::LoadTable;
use crate::bodies::forces::{Pressure, Wind};
use crate::bodies::fracture::Renumbering;
use crate::bodies::{Bodies, Context, SurfaceLoad};
use crate::error::Result;
use crate::math::Vec3;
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
    pub faces: Vec<[u32; 3]>,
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
                    faces: body.load_surface().to_vec(),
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
            && self.faces.as_flattened().iter().any(|&node| renumbering.is_split(node as usize));
        let faces = if has_escaped { &[] } else { &self.faces[..] };
        Self {
            name: self.name.clone(),
            kind: self.kind,
            ramp: self.ramp.clone(),
            selected: renumbering.origins.iter().map(|&origin| self.selected[origin as usize]).collect(),
            faces: faces.iter().map(|&face| renumbering.face(face)).collect(),
        }
    }

    /// In kg: the row sum of M at each selected node, and 0 at the others.
    fn nodal_masses(&self, mass: &Mass) -> Vec<f64> {
        let masses = mass.row_sums().iter().step_by(3);
        masses.zip(&self.selected).map(|(mass, &is_selected)| mass * f64::from(is_selected)).collect()
    }

    /// In m²: a third of the rest area of its faces around each node.
    fn nodal_areas(&self, rest: &[Vec3]) -> Vec<f64> {
        let mut areas = vec![0.0; rest.len()];
        for face in &self.faces {
            let [a, b, c] = face.map(|node| rest[node as usize]);
            for &node in face {
                areas[node as usize] += (b - a).cross(&(c - a)).norm() / 6.0;
            }
        }
        areas
    }

    /// `index` is its place among the model's loads.
    fn term(&self, index: usize, rest: &[Vec3], mass: &Mass) -> Arc<dyn Term> {
        let name = || self.name.clone();
        let dead = |density: Vec3, weights: &[f64]| -> Arc<dyn Term> {
            let forces: Vec<Vec3> = weights.iter().map(|&weight| density * weight).collect();
            Arc::new(DeadLoad::new(name(), index, &forces))
        };
        let pressure = |inward: f64| Arc::new(Pressure::new(name(), index, inward, &self.faces, rest));
        match self.kind {
            LoadKind::Force(force) => {
                let weights =
                    if self.faces.is_empty() { self.nodal_masses(mass) } else { self.nodal_areas(rest) };
                dead(force / weights.iter().sum::<f64>(), &weights)
            }
            LoadKind::Acceleration(acceleration) => dead(acceleration, &self.nodal_masses(mass)),
            LoadKind::Traction(traction) => dead(traction, &self.nodal_areas(rest)),
            LoadKind::Pressure(inward) => pressure(inward),
            LoadKind::OfBody(SurfaceLoad::Gas(outward)) => pressure(-outward),
            LoadKind::OfBody(SurfaceLoad::Wind(air)) => {
                Arc::new(Wind::new(name(), index, air, &self.faces, rest))
            }
        }
    }
}
