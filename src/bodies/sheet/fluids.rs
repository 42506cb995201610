//! What fills a closed sheet, and the wind around any.

use super::SourcedSheet;
use crate::bodies::SurfaceLoad;
use crate::bodies::forces::{Air, Bulk};
use crate::bodies::measures::Enclosure;
use crate::input::{Fault, NonNegative, Vector};
use crate::math::{Vec3, at_node};
use crate::mesh::{Edges, bounds};
use crate::model::Term;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A closed sheet encloses nothing if its volume is below this fraction of its size cubed.
const EMPTY: f64 = 1e-12;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { velocity, density }")]
pub struct WindTable {
    /// In m/s.
    velocity: Vector,
    /// Of the air, in kg/m³.
    #[serde(default = "air_density")]
    density: NonNegative,
}

fn air_density() -> NonNegative {
    NonNegative(1.2)
}

#[derive(Clone)]
pub struct Fluids {
    /// In Pa: the modulus with which each closed part holds its volume.
    pub bulk: f64,
    pub loads: Vec<SurfaceLoad>,
}

impl Fluids {
    pub fn new(pressure: f64, bulk: f64, wind: Option<&WindTable>) -> Self {
        let mut loads = Vec::new();
        if pressure != 0.0 {
            loads.push(SurfaceLoad::Gas(pressure));
        }
        if let Some(wind) = wind {
            loads.push(SurfaceLoad::Wind(Air { velocity: wind.velocity.get(), density: wind.density.0 }));
        }
        Self { bulk, loads }
    }

    /// A filling needs exactly two triangles at each of the `edges`, and a `bulk` needs a volume too.
    pub fn validate(&self, source: &SourcedSheet, edges: &Edges) -> Result<(), Fault> {
        let has_gas = self.loads.iter().any(|load| matches!(load, SurfaceLoad::Gas(_)));
        if !has_gas && self.bulk == 0.0 {
            return Ok(());
        }
        if let Some(sides) = edges.leak() {
            let cause = match sides.len() {
                1 => format!("it needs a closed mesh, and this one is open: {}. A [load.NAME] can press on an open one", source.describe(sides)),
                2 => "it needs a closed mesh, and this one has no inside, since its triangles cannot all face one way".to_owned(),
                _ => format!("it needs a closed, manifold mesh, but {}", source.describe(sides)),
            };
            return Err(Fault::new(if has_gas { "pressure" } else { "bulk" }, cause));
        }
        let (low, high) = bounds(&source.sheet.points);
        let least_volume = EMPTY * (high - low).norm().powi(3);
        let ClosedParts(parts) = ClosedParts::new(&source.sheet.triangles, edges, &source.sheet.points);
        if self.bulk > 0.0 && parts.iter().any(|part| part.rest_volume <= least_volume) {
            return Err(Fault::new("bulk", "the mesh is flat, so it has no volume to hold"));
        }
        Ok(())
    }

    /// The filling of each of the `parts` of the `body` of that name.
    pub fn terms(&self, body: &str, parts: &ClosedParts, rest: &[Vec3]) -> Vec<Arc<dyn Term>> {
        let filled = parts.0.iter().filter(|_| self.bulk > 0.0);
        filled
            .map(|part| Arc::new(Bulk::new(format!("{body}.bulk"), self.bulk, part.clone(), rest)) as _)
            .collect()
    }

    /// In 1/s: ρ_air ‖w‖ over the `density` of the sheet, in kg/m².
    pub fn wind_rate(&self, density: f64) -> f64 {
        let rate = |load: &SurfaceLoad| match load {
            SurfaceLoad::Wind(air) => Some(air.density * air.velocity.norm() / density),
            SurfaceLoad::Gas(_) => None,
        };
        self.loads.iter().find_map(rate).unwrap_or(0.0)
    }
}

/// Each connected part of a sheet, unless any part is open.
pub struct ClosedParts(Vec<Enclosure>);

impl ClosedParts {
    pub fn new(triangles: &[[u32; 3]], edges: &Edges, rest: &[Vec3]) -> Self {
        if edges.leak().is_some() {
            return Self(Vec::new());
        }
        let parts = edges.parts();
        let faces = parts.iter().map(|part| part.iter().map(|&(triangle, _)| triangles[triangle]).collect());
        Self(faces.map(|faces| Enclosure::new(faces, rest)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the volume of each, in m³, to `total`.
    pub fn add_volumes(&self, displacement: &[f64], total: &mut f64) {
        for part in &self.0 {
            *total += part.measure(|node| at_node(displacement, node)).0;
        }
    }
}
