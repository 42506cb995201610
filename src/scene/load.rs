//! The `[load.NAME]` table.

use super::Builder;
use super::body::Body;
use super::selection::{BodyNames, Bounds, Selection, Sphere};
use super::values::{Finite, Index, Vector, by_shape};
use super::varying::Signal;
use crate::error::Result;
use crate::force::{Air, Pressure, Wind};
use crate::fracture::Renumbering;
use crate::math::Vec3;
use crate::model::{DeadLoad, Load, Nodes, Ramp, Term};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One of `force`, `traction`, `pressure` and `acceleration`, on a selection or else on everything.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [load.pull]")]
pub struct LoadTable {
    #[serde(rename = "box")]
    bounds: Option<Bounds>,
    sphere: Option<Sphere>,
    /// Node numbers from 0, as the mesh file counts them.
    nodes: Option<Vec<Index>>,
    /// A named group or set of the mesh file. `stiffstep mesh` lists them.
    group: Option<String>,
    body: Option<BodyNames>,
    /// The total in N, spread by area over the selected boundary faces, or by mass if there are none.
    force: Option<Vector>,
    /// In Pa, on the rest area.
    traction: Option<Vector>,
    /// In Pa. It follows the surface, and pushes inward where positive.
    pressure: Option<Finite>,
    /// In m/s².
    acceleration: Option<Vector>,
    ramp: Option<RampTable>,
}

by_shape!(
    /// The factor on the load: keys in order of time, a formula of t, or a CSV file with the columns time, factor.
    RampTable, "a list of { time, factor }, a formula of t, or the name of a CSV file",
    { Keys(Vec<RampKey>) if list, Signal(Signal) if number }
);

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { time, factor }")]
pub struct RampKey {
    time: Finite,
    factor: Finite,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Force(Vec3),
    Traction(Vec3),
    Pressure(f64),
    Acceleration(Vec3),
    /// The pressure within a closed cloth.
    Gas(f64),
    Wind(Air),
}

/// A load, with the nodes and the boundary faces that it acts on.
#[derive(Clone)]
pub struct Applied {
    name: String,
    kind: Kind,
    ramp: Ramp,
    selected: Vec<bool>,
    faces: Vec<[u32; 3]>,
}

/// The first of `applied` must be gravity.
pub fn loads(applied: &[Applied], nodes: &Nodes) -> Vec<Load> {
    let load = |(index, applied): (usize, &Applied)| Load {
        term: applied.term(index, nodes),
        ramp: applied.ramp.clone(),
    };
    applied.iter().enumerate().map(load).collect()
}

impl Applied {
    pub fn gravity(acceleration: Vec3, builder: &Builder) -> Self {
        let (selected, ramp) = (vec![true; builder.nodes.rest.len()], builder.default_ramp.clone());
        Self {
            name: "gravity".to_owned(),
            kind: Kind::Acceleration(acceleration),
            ramp,
            selected,
            faces: Vec::new(),
        }
    }

    pub fn on_faces(name: String, kind: Kind, faces: &[[u32; 3]], builder: &Builder) -> Self {
        Self { name, kind, ramp: builder.default_ramp.clone(), selected: Vec::new(), faces: faces.into() }
    }

    /// The faces of a crack bear no load, and a torn cloth holds no gas.
    pub fn cracked(&self, renumbering: &Renumbering) -> Self {
        let has_escaped = matches!(self.kind, Kind::Gas(_))
            && self.faces.as_flattened().iter().any(|&node| renumbering.is_split(node as usize));
        Self {
            selected: renumbering
                .origins
                .iter()
                .map(|&origin| self.selected.get(origin as usize) == Some(&true))
                .collect(),
            faces: self.faces.iter().filter(|_| !has_escaped).map(|&face| renumbering.face(face)).collect(),
            ..self.clone()
        }
    }

    /// `index` is its place among the model's loads.
    fn term(&self, index: usize, Nodes { rest, masses, .. }: &Nodes) -> Arc<dyn Term> {
        let masses: Vec<f64> =
            masses.iter().zip(&self.selected).map(|(mass, &selected)| mass * f64::from(selected)).collect();
        let mut areas = vec![0.0; rest.len()];
        for face in &self.faces {
            let [a, b, c] = face.map(|node| rest[node as usize]);
            face.iter().for_each(|&node| areas[node as usize] += (b - a).cross(&(c - a)).norm() / 6.0);
        }
        let name = self.name.clone();
        let (shares, density) = match self.kind {
            Kind::Force(force) => {
                let shares = if self.faces.is_empty() { &masses } else { &areas };
                (shares, force / shares.iter().sum::<f64>())
            }
            Kind::Acceleration(acceleration) => (&masses, acceleration),
            Kind::Traction(traction) => (&areas, traction),
            Kind::Pressure(inward) => return Arc::new(Pressure::new(name, index, inward, &self.faces, rest)),
            Kind::Gas(outward) => return Arc::new(Pressure::new(name, index, -outward, &self.faces, rest)),
            Kind::Wind(air) => return Arc::new(Wind::new(name, index, air, &self.faces, rest)),
        };
        Arc::new(DeadLoad::new(name, index, &shares.iter().map(|&share| density * share).collect::<Vec<_>>()))
    }
}

impl LoadTable {
    pub fn build(&self, name: &str, builder: &mut Builder, bodies: &[Body]) -> Result<Applied> {
        let key = format!("load.{name}");
        let (ramp, selected) = (self.ramp(&key, builder)?, self.selected(&key, builder, bodies)?);
        let faces = bodies.iter().flat_map(|body| &body.boundary).copied();
        let faces: Vec<[u32; 3]> =
            faces.filter(|face| face.iter().all(|&node| selected[node as usize])).collect();
        let kind = match (self.force, self.traction, self.pressure, self.acceleration) {
            (Some(force), None, None, None) => Kind::Force(force.get()),
            (None, None, None, Some(acceleration)) => Kind::Acceleration(acceleration.get()),
            (None, Some(_), None, None) | (None, None, Some(_), None) if faces.is_empty() => {
                return Err(builder.error(&key, "", "a traction or a pressure acts on the boundary faces whose three nodes are all selected, and there is none"));
            }
            (None, Some(traction), None, None) => Kind::Traction(traction.get()),
            (None, None, Some(pressure), None) => Kind::Pressure(pressure.0),
            _ => {
                return Err(builder.error(
                    &key,
                    "",
                    "give exactly one of `force`, `traction`, `pressure` and `acceleration`",
                ));
            }
        };
        Ok(Applied { name: name.to_owned(), kind, ramp, selected, faces })
    }

    /// Whether each node is.
    fn selected(&self, key: &str, builder: &Builder, bodies: &[Body]) -> Result<Vec<bool>> {
        let selection = Selection {
            bounds: self.bounds.as_ref(),
            sphere: self.sphere.as_ref(),
            nodes: self.nodes.as_deref(),
            group: self.group.as_deref(),
            body: self.body.as_ref(),
        };
        let mut selected = vec![!selection.is_given(); builder.nodes.rest.len()];
        if selection.is_given() {
            let nodes = selection.resolve(bodies, &builder.nodes.rest).map_err(builder.fault(key))?;
            nodes.into_iter().for_each(|node| selected[node] = true);
        }
        Ok(selected)
    }

    fn ramp(&self, key: &str, builder: &mut Builder) -> Result<Ramp> {
        let key = format!("{key}.ramp");
        match &self.ramp {
            None => Ok(builder.default_ramp.clone()),
            Some(RampTable::Signal(Signal::File(name))) => {
                builder.read_series(&key, name, ["time", "factor"]).map(Ramp::Keys)
            }
            Some(RampTable::Signal(Signal::Formula(varying))) => {
                builder.require_finite(&key, "the factor", |time| varying.formula.evaluate(&[time])[0])?;
                Ok(Ramp::Formula(varying.formula.clone()))
            }
            Some(RampTable::Keys(keys)) if keys.is_empty() => {
                Err(builder.error(&key, "", "the list is empty"))
            }
            Some(RampTable::Keys(keys)) => match keys
                .windows(2)
                .position(|pair| pair[0].time.0 > pair[1].time.0)
            {
                Some(index) => {
                    Err(builder.error(&key, &format!("{}.time", index + 1), "keys must be in order of time"))
                }
                None => Ok(Ramp::Keys(keys.iter().map(|key| [key.time.0, key.factor.0]).collect())),
            },
        }
    }
}
