//! A trained network with what it was trained on, as its file holds it.

use super::network::{Network, WEIGHTS};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const FORMAT: u64 = 1;

/// `experiments/train-MATERIAL.toml` makes each.
const EMBEDDED: [(&str, &str); 3] = [
    ("neo-hookean", include_str!("../../models/neo-hookean.json")),
    ("stvk", include_str!("../../models/stvk.json")),
    ("corotated", include_str!("../../models/corotated.json")),
];

/// What is done to the linear displacement.
#[derive(Clone)]
pub enum Correction {
    /// Nor are the loads turned: plain linear elasticity.
    None,
    Warping,
    /// That of the embedded model for the body's material.
    Embedded,
    Network(Arc<Learned>),
}

impl Correction {
    /// The same with its model chosen, if there is one.
    pub fn for_material(&self, material: &str) -> Option<Self> {
        if let Self::Embedded = self { embedded(material).map(Self::Network) } else { Some(self.clone()) }
    }
}

/// How far a body is deformed.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    /// The largest of any node, in degrees.
    pub rotation: f64,
    /// The root mean square, by energy.
    pub strain: f64,
}

impl Reach {
    /// What warping can follow. The strain matters since a load along a body turns nothing.
    pub const USUAL: Self = Self { rotation: 70.0, strain: 0.15 };

    pub fn max(self, other: Self) -> Self {
        Self { rotation: self.rotation.max(other.rotation), strain: self.strain.max(other.strain) }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Learned {
    format: u64,
    pub material: String,
    /// The least and the most.
    pub poisson: [f64; 2],
    pub reach: Reach,
    #[serde(rename = "weights")]
    pub network: Network,
}

fn embedded(material: &str) -> Option<Arc<Learned>> {
    let (_, text) = EMBEDDED.iter().find(|(name, _)| *name == material)?;
    Some(Arc::new(Learned::read(text).expect("the embedded models are sound")))
}

impl Learned {
    pub fn new(material: String, poisson: [f64; 2], reach: Reach, network: Network) -> Self {
        Self { format: FORMAT, material, poisson, reach, network }
    }

    pub fn read(text: &str) -> Result<Self, String> {
        let foreign =
            |error: serde_json::Error| format!("it is not a model that `stiffstep train` wrote: {error}");
        let whole: serde_json::Value = serde_json::from_str(text).map_err(foreign)?;
        if let Some(format) = whole.get("format").filter(|format| format.as_u64() != Some(FORMAT)) {
            return Err(format!("this version of stiffstep reads models of format {FORMAT}, found {format}"));
        }
        let learned: Self = serde_json::from_str(text).map_err(foreign)?;
        match learned.network.weights.len() {
            WEIGHTS if learned.network.weights.iter().all(|weight| weight.abs() < 1e6) => Ok(learned),
            WEIGHTS => Err("a weight is above a million, so the file is damaged".to_owned()),
            count => Err(format!("a model has {WEIGHTS} weights, found {count}")),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it holds only names and numbers") + "\n"
    }
}
