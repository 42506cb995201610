//! The `plasticity` and `fracture` keys of a solid.

use super::selection::Fault;
use super::values::{NonNegative, Positive};
use crate::error::unknown;
use crate::plasticity::{Additive, Creep, Multiplicative, Rule, VonMises};
use crate::registry::canonical;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each model, the keys that it needs, and those that it may have.
const MODELS: [(&str, &[&str], &[&str]); 4] = [
    ("von-mises", &["yield_stress"], &["hardening"]),
    ("additive", &["yield_strain"], &["max_strain"]),
    ("creep", &["yield_strain", "creep"], &["max_strain"]),
    ("multiplicative", &["yield_strain"], &["creep"]),
];

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { model = \"von-mises\", yield_stress = 2.5e8 }")]
pub struct PlasticityTable {
    /// `von-mises`, `additive`, `creep` or `multiplicative`.
    model: String,
    /// For `von-mises`: the Kirchhoff stress in Pa at which a pulled bar yields.
    yield_stress: Option<Positive>,
    /// For `von-mises`: the slope in Pa of the yield stress against the equivalent plastic strain. By default 0.
    hardening: Option<NonNegative>,
    /// For the others: the norm of the elastic strain at which flow starts.
    yield_strain: Option<NonNegative>,
    /// For `creep` and `multiplicative`: the rate of flow in 1/s. Without it, `multiplicative` flows at once.
    creep: Option<Positive>,
    /// For `additive` and `creep`: the largest norm of the plastic strain. By default there is none.
    max_strain: Option<Positive>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { stress }")]
pub struct FractureTable {
    /// The largest principal Cauchy stress in Pa that an element bears.
    pub stress: Positive,
}

impl PlasticityTable {
    pub fn rule(&self, has_equilibria: bool) -> Result<Rule, Fault> {
        let known = MODELS.iter().find(|(name, ..)| *name == canonical(&self.model));
        let &(model, needed, optional) = known
            .ok_or_else(|| ("model", unknown("model", &self.model, MODELS.iter().map(|(name, ..)| *name))))?;
        let keys = [
            ("yield_stress", self.yield_stress.map(|value| value.0)),
            ("hardening", self.hardening.map(|value| value.0)),
            ("yield_strain", self.yield_strain.map(|value| value.0)),
            ("creep", self.creep.map(|value| value.0)),
            ("max_strain", self.max_strain.map(|value| value.0)),
        ];
        let own = [needed, optional].concat();
        if let Some((key, _)) = keys.iter().find(|(key, value)| value.is_some() && !own.contains(key)) {
            return Err((key, format!("`{model}` has no such key; it takes `{}`", own.join("`, `"))));
        }
        if let Some((key, _)) = keys.iter().find(|(key, value)| value.is_none() && needed.contains(key)) {
            return Err((key, format!("missing; `{model}` needs it")));
        }
        let [yield_stress, hardening, yield_strain, ..] = keys.map(|(_, value)| value.unwrap_or(0.0));
        let [.., rate, max_strain] = keys.map(|(_, value)| value.unwrap_or(f64::INFINITY));
        Ok(match model {
            "von-mises" => Rule::VonMises(VonMises { yield_stress, hardening }),
            _ if has_equilibria => {
                return Err((
                    "model",
                    format!(
                        "`{model}` flows after each step, which would undo an equilibrium; use `von-mises`"
                    ),
                ));
            }
            "additive" => Rule::Additive(Additive { yield_strain, max_strain }),
            "creep" => Rule::Creep(Creep { yield_strain, rate, max_strain }),
            _ => Rule::Multiplicative(Multiplicative { yield_strain, rate }),
        })
    }
}
