//! The keys that give a solid its material properties, and the `[solid.NAME.region.NAME]` tables that override them.

use super::inelastic::{FractureTable, PlasticityTable};
use crate::bodies::selection_table;
use crate::fem::MaterialKey;
use crate::fem::material::Moduli;
use crate::input::{Fault, Finite, NonNegative, Poisson, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

selection_table! { elements:
    /// The elements whose centroids lie in a selection. A key that is not given is the solid's.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [solid.bar.region.core]")]
    pub struct RegionTable {
        material: Option<MaterialKey>,
        young: Option<Positive>,
        poisson: Option<Poisson>,
        lambda: Option<Finite>,
        mu: Option<Positive>,
        density: Option<Positive>,
        viscosity: Option<Viscosity>,
        invertible: Option<bool>,
        plasticity: Option<PlasticityTable>,
        fracture: Option<FractureTable>,
    }
}

/// Adds φ tr(Ė) I + 2ψ Ė to the second Piola stress. In Pa·s.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { phi, psi }")]
pub struct Viscosity {
    pub phi: NonNegative,
    pub psi: NonNegative,
}

/// The material properties of a solid or of one of its regions, as its keys give them.
#[derive(Clone, Copy)]
pub struct GivenProperties<'a> {
    pub material: &'a MaterialKey,
    /// A material with keys of its own may need none.
    pub moduli: Option<Moduli>,
    /// Whether its own table has any of the [`ModuliKeys`].
    pub names_moduli: bool,
    /// Whether `lambda` was typed, and is not zero.
    pub names_lambda: bool,
    pub density: f64,
    pub viscosity: Viscosity,
    pub is_invertible: bool,
    pub plasticity: Option<&'a PlasticityTable>,
    pub fracture: Option<FractureTable>,
}

/// The keys `young`, `poisson`, `lambda` and `mu`.
pub type ModuliKeys = (Option<Positive>, Option<Poisson>, Option<Finite>, Option<Positive>);

pub fn moduli(keys: ModuliKeys) -> Result<Option<Moduli>, Fault> {
    let (key, cause) = match keys {
        (Some(young), Some(poisson), None, None) => return Ok(Some(Moduli::from_young(young.0, poisson.0))),
        (None, None, Some(Finite(lambda)), Some(Positive(mu))) if 3.0 * lambda + 2.0 * mu > 0.0 => {
            return Ok(Some(Moduli { lambda, mu }));
        }
        (None, None, Some(_), Some(_)) => {
            ("lambda", "must be above -2/3 of `mu`, or the bulk modulus is not positive")
        }
        (None, None, None, None) => return Ok(None),
        (Some(_), None, None, None) => ("young", "needs `poisson` beside it"),
        (None, Some(_), None, None) => ("poisson", "needs `young` beside it"),
        (None, None, Some(_), None) => ("lambda", "needs `mu` beside it"),
        (None, None, None, Some(_)) => ("mu", "needs `lambda` beside it"),
        (_, _, lambda, _) => (
            if lambda.is_some() { "lambda" } else { "mu" },
            "give `young` and `poisson`, or `lambda` and `mu`, not keys of both pairs",
        ),
    };
    Err(Fault::new(key, cause))
}

impl RegionTable {
    /// Its properties, with those of the `solid` for the keys that it does not give.
    pub fn properties<'a>(&'a self, solid: &GivenProperties<'a>) -> Result<GivenProperties<'a>, Fault> {
        let own = (self.young, self.poisson, self.lambda, self.mu);
        let keys = match (own, solid.moduli) {
            ((None, None, own_lambda, own_mu), Some(Moduli { lambda, mu })) => {
                (None, None, own_lambda.or(Some(Finite(lambda))), own_mu.or(Some(Positive(mu))))
            }
            ((young, own_poisson, None, None), Some(solid)) => (
                young.or(Some(Positive(2.0 * solid.mu * (1.0 + solid.poisson())))),
                own_poisson.or(Some(Poisson(solid.poisson()))),
                None,
                None,
            ),
            _ => own,
        };
        Ok(GivenProperties {
            material: self.material.as_ref().unwrap_or(solid.material),
            moduli: moduli(keys)?,
            names_moduli: own != (None, None, None, None),
            names_lambda: self.lambda.is_some_and(|lambda| lambda.0 != 0.0),
            density: self.density.map_or(solid.density, |density| density.0),
            viscosity: self.viscosity.unwrap_or(solid.viscosity),
            is_invertible: self.invertible.unwrap_or(solid.is_invertible),
            plasticity: self.plasticity.as_ref().or(solid.plasticity),
            fracture: self.fracture.or(solid.fracture),
        })
    }
}
