//! The `plasticity` and `fracture` keys of a solid.

use crate::error::unknown;
use crate::fem::plasticity::{Additive, Creep, FlowRule, Multiplicative, VonMises};
use crate::input::{Fault, NonNegative, Positive, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
enum FlowModel {
    VonMises,
    Additive,
    Creep,
    Multiplicative,
}

/// A value of `plasticity.model`, with the keys that go with it.
struct FlowModelKeys {
    name: &'static str,
    model: FlowModel,
    needed: &'static [&'static str],
    optional: &'static [&'static str],
}

const MODELS: [FlowModelKeys; 4] = [
    FlowModelKeys {
        name: "von-mises",
        model: FlowModel::VonMises,
        needed: &["yield_stress"],
        optional: &["hardening"],
    },
    FlowModelKeys {
        name: "additive",
        model: FlowModel::Additive,
        needed: &["yield_strain"],
        optional: &["max_strain"],
    },
    FlowModelKeys {
        name: "creep",
        model: FlowModel::Creep,
        needed: &["yield_strain", "creep"],
        optional: &["max_strain"],
    },
    FlowModelKeys {
        name: "multiplicative",
        model: FlowModel::Multiplicative,
        needed: &["yield_strain"],
        optional: &["creep"],
    },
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
    pub fn rule(&self, has_equilibria: bool) -> Result<FlowRule, Fault> {
        let Some(&FlowModelKeys { name, model, needed, optional }) =
            MODELS.iter().find(|known| known.name == canonical(&self.model))
        else {
            return Err(Fault::new(
                "model",
                unknown("model", &self.model, MODELS.iter().map(|known| known.name)),
            ));
        };
        let keys = [
            ("yield_stress", self.yield_stress.is_some()),
            ("hardening", self.hardening.is_some()),
            ("yield_strain", self.yield_strain.is_some()),
            ("creep", self.creep.is_some()),
            ("max_strain", self.max_strain.is_some()),
        ];
        let own = [needed, optional].concat();
        if let Some(&(key, _)) = keys.iter().find(|(key, is_given)| *is_given && !own.contains(key)) {
            return Err(Fault::new(
                key,
                format!("`{name}` has no such key; it takes `{}`", own.join("`, `")),
            ));
        }
        if let Some(&(key, _)) = keys.iter().find(|(key, is_given)| !is_given && needed.contains(key)) {
            return Err(Fault::new(key, format!("missing; `{name}` needs it")));
        }
        let yield_strain = self.yield_strain.unwrap_or_default().0;
        let rate = self.creep.map_or(f64::INFINITY, |rate| rate.0);
        let max_strain = self.max_strain.map_or(f64::INFINITY, |strain| strain.0);
        Ok(match model {
            FlowModel::VonMises => FlowRule::VonMises(VonMises {
                yield_stress: self.yield_stress.unwrap_or_default().0,
                hardening: self.hardening.unwrap_or_default().0,
            }),
            _ if has_equilibria => {
                let cause = format!(
                    "`{name}` flows after each step, which would undo an equilibrium; use `von-mises`"
                );
                return Err(Fault::new("model", cause));
            }
            FlowModel::Additive => FlowRule::Additive(Additive { yield_strain, max_strain }),
            FlowModel::Creep => FlowRule::Creep(Creep { yield_strain, rate, max_strain }),
            FlowModel::Multiplicative => FlowRule::Multiplicative(Multiplicative { yield_strain, rate }),
        })
    }
}
