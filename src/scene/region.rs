//! What a solid is made of, and the `[solid.NAME.region.NAME]` tables that make parts of it of something else.

use super::inelastic::{FractureTable, PlasticityTable};
use super::selection::{Bounds, Fault, Sphere, find_group};
use super::values::{Finite, NonNegative, Poisson, Positive};
use crate::material::Moduli;
use crate::math::Vec3;
use crate::mesh::{Source, TetMesh};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The elements whose centroids lie in a selection. A key that is not given is the solid's.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [solid.bar.region.core]")]
pub struct RegionTable {
    #[serde(rename = "box")]
    bounds: Option<Bounds>,
    sphere: Option<Sphere>,
    /// A group of elements in the mesh file.
    group: Option<String>,
    material: Option<String>,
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

/// Adds φ tr(Ė) I + 2ψ Ė to the second Piola stress. In Pa·s.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { phi, psi }")]
pub struct Viscosity {
    pub phi: NonNegative,
    pub psi: NonNegative,
}

pub struct Substance<'a> {
    pub material: &'a str,
    pub moduli: Moduli,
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

pub fn moduli(keys: ModuliKeys) -> Result<Moduli, Fault> {
    let (key, cause) = match keys {
        (Some(young), Some(poisson), None, None) => return Ok(Moduli::from_young(young.0, poisson.0)),
        (None, None, Some(Finite(lambda)), Some(Positive(mu))) if 3.0 * lambda + 2.0 * mu > 0.0 => {
            return Ok(Moduli { lambda, mu });
        }
        (None, None, Some(_), Some(_)) => {
            ("lambda", "must be above -2/3 of `mu`, or the bulk modulus is not positive")
        }
        (None, None, None, None) => ("young", "missing; give `young` and `poisson`, or `lambda` and `mu`"),
        (Some(_), None, None, None) => ("young", "needs `poisson` beside it"),
        (None, Some(_), None, None) => ("poisson", "needs `young` beside it"),
        (None, None, Some(_), None) => ("lambda", "needs `mu` beside it"),
        (None, None, None, Some(_)) => ("mu", "needs `lambda` beside it"),
        (_, _, lambda, _) => (
            if lambda.is_some() { "lambda" } else { "mu" },
            "give `young` and `poisson`, or `lambda` and `mu`, not keys of both pairs",
        ),
    };
    Err((key, cause.to_owned()))
}

impl RegionTable {
    pub fn substance<'a>(&'a self, solid: &Substance<'a>) -> Result<Substance<'a>, Fault> {
        let (Moduli { lambda, mu }, poisson) = (solid.moduli, solid.moduli.poisson());
        let keys = match (self.young, self.poisson, self.lambda, self.mu) {
            (None, None, own_lambda, own_mu) => {
                (None, None, own_lambda.or(Some(Finite(lambda))), own_mu.or(Some(Positive(mu))))
            }
            (young, own_poisson, None, None) => (
                young.or(Some(Positive(2.0 * mu * (1.0 + poisson)))),
                own_poisson.or(Some(Poisson(poisson))),
                None,
                None,
            ),
            both_pairs => both_pairs,
        };
        Ok(Substance {
            material: self.material.as_deref().unwrap_or(solid.material),
            moduli: moduli(keys)?,
            names_lambda: self.lambda.is_some_and(|lambda| lambda.0 != 0.0),
            density: self.density.map_or(solid.density, |density| density.0),
            viscosity: self.viscosity.unwrap_or(solid.viscosity),
            is_invertible: self.invertible.unwrap_or(solid.is_invertible),
            plasticity: self.plasticity.as_ref().or(solid.plasticity),
            fracture: self.fracture.or(solid.fracture),
        })
    }

    /// Whether each element of `mesh` is in it.
    pub fn select(&self, mesh: &TetMesh, source: &Source) -> Result<Vec<bool>, Fault> {
        let centroids = mesh
            .tets
            .iter()
            .map(|tet| tet.iter().map(|&node| mesh.points[node as usize]).sum::<Vec3>() / 4.0);
        match (&self.bounds, &self.sphere, &self.group) {
            (Some(bounds), None, None) => {
                Ok(centroids.map(|centroid| bounds.contains(centroid, 0.0)).collect())
            }
            (None, Some(sphere), None) => {
                Ok(centroids.map(|centroid| sphere.contains(centroid, 0.0)).collect())
            }
            (None, None, Some(name)) => {
                let sorted = |mut tet: [u32; 4]| {
                    tet.sort_unstable();
                    tet
                };
                let listed =
                    find_group(source.groups.iter(), name)?.into_iter().flat_map(|group| &group.tets);
                let members: HashSet<[u32; 4]> =
                    listed.map(|&tet| sorted(source.mesh.tets[tet as usize])).collect();
                if members.is_empty() {
                    return Err((
                        "group",
                        "it is a group of nodes or faces, and a region needs one of elements".to_owned(),
                    ));
                }
                Ok(mesh
                    .tets
                    .iter()
                    .map(|tet| members.contains(&sorted(tet.map(|node| mesh.source_nodes[node as usize]))))
                    .collect())
            }
            _ => Err(("", "give one of `box`, `sphere` and `group`".to_owned())),
        }
    }
}
