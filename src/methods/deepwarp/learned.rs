//! A trained network with what it was trained on, as its file holds it.

use super::body::elastic_solids;
use super::network::{Perceptron, WEIGHTS};
use crate::fem::BuiltinMaterial;
use crate::model::Model;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

const FORMAT: u64 = 1;

/// `experiments/train-MATERIAL.toml` makes each.
const EMBEDDED: [(BuiltinMaterial, &str); 3] = [
    (BuiltinMaterial::NeoHookean, include_str!("../../../models/neo-hookean.json")),
    (BuiltinMaterial::StVenantKirchhoff, include_str!("../../../models/stvk.json")),
    (BuiltinMaterial::Corotated, include_str!("../../../models/corotated.json")),
];

/// What is done to the linear displacement.
#[derive(Clone)]
pub enum Correction {
    /// Plain linear elasticity, in which the loads are not rotated either.
    None,
    /// Modal warping alone.
    Warping,
    /// Warping, and the embedded network for the body's material.
    Embedded,
    Network(Arc<Learned>),
}

impl Correction {
    /// The same with its network chosen for the solid of `model`, if there is one.
    pub fn for_model(&self, model: &Model) -> Option<Self> {
        match self {
            Self::Embedded => embedded(elastic_solids(model).next()?.builtin()?).map(Self::Network),
            _ => Some(self.clone()),
        }
    }
}

/// How far a body is deformed.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    /// The largest rotation of any node, in degrees.
    pub rotation: f64,
    /// The root mean square strain, √(2U / ∫E dV).
    pub strain: f64,
}

impl Reach {
    /// What warping can follow. The strain matters since a load along a body turns nothing.
    pub const USUAL: Self = Self { rotation: 70.0, strain: 0.15 };

    /// As a step reports it in `Account::indicators`.
    pub(super) fn indicators(self) -> [f64; 2] {
        [self.rotation, self.strain]
    }

    /// Zero before the first step, when there are no indicators.
    pub(super) fn from_indicators(indicators: &[f64]) -> Self {
        match *indicators {
            [rotation, strain] => Self { rotation, strain },
            _ => Self::default(),
        }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Learned {
    format: u64,
    pub material: String,
    /// The least and the greatest Poisson's ratio.
    pub poisson: [f64; 2],
    pub reach: Reach,
    #[serde(rename = "weights")]
    pub network: Perceptron,
}

fn embedded(material: BuiltinMaterial) -> Option<Arc<Learned>> {
    static PARSED: [OnceLock<Arc<Learned>>; EMBEDDED.len()] = [const { OnceLock::new() }; _];
    let index = EMBEDDED.iter().position(|(own, _)| *own == material)?;
    let parse = || Arc::new(Learned::read(EMBEDDED[index].1).expect("the embedded models are sound"));
    Some(PARSED[index].get_or_init(parse).clone())
}

impl Learned {
    pub fn new(material: String, poisson: [f64; 2], reach: Reach, network: Perceptron) -> Self {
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
