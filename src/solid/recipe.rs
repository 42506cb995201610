//! Which law serves each pairing of a material with inversion and plasticity, and why the others are refused.

use super::hookean::{Hookean, Measure};
use super::law::Elastic;
use super::spectral::Spectral;
use super::{Elements, Solid, continuum};
use crate::material::{self, Energy, Material, Moduli, Principal};
use crate::plasticity::Rule;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Linear,
    StVenantKirchhoff,
    Corotated,
    NeoHookean,
    StableNeoHookean,
    Arap,
    Warped,
}

#[derive(Clone, Copy)]
pub struct Plasticity {
    pub rule: Rule,
    /// Where a state keeps what this solid remembers. Each solid of a model has its own.
    pub slot: usize,
}

/// All that makes a solid, but for its law.
pub struct Recipe {
    pub name: String,
    /// The name of its material.
    pub material: String,
    pub elements: Elements,
    pub moduli: Moduli,
    pub is_invertible: bool,
    pub plasticity: Option<Plasticity>,
}

/// A solid, or the key that does not go with its material, and the reason.
pub type Made = Result<Arc<dyn Solid>, (&'static str, &'static str)>;

impl Recipe {
    pub fn elastic(name: String, elements: Elements, moduli: Moduli) -> Self {
        Self { name, material: String::new(), elements, moduli, is_invertible: false, plasticity: None }
    }

    fn rule(&self) -> Option<Rule> {
        self.plasticity.map(|plasticity| plasticity.rule)
    }

    /// Of a material that is known only as an energy of F.
    pub fn of_material<M: Material>(self, material: M) -> Made {
        let reason = match self.rule() {
            _ if self.is_invertible => {
                return Err((
                    "invertible",
                    "only the energies of `stvk` and `neo-hookean` can be extrapolated",
                ));
            }
            Some(Rule::VonMises(_)) => {
                "`von-mises` needs the energy in principal stretches, which only built-in materials give; use `multiplicative`"
            }
            Some(Rule::Additive(_)) => {
                "`additive` subtracts from Green's strain, so it needs `stvk` without `invertible`, or `linear`"
            }
            Some(Rule::Creep(_)) => {
                "`creep` subtracts from the corotated strain, so it needs `corotated`, `warped`, `arap` or `linear`"
            }
            Some(Rule::Multiplicative(_)) if M::SMALL_STRAIN => {
                "`multiplicative` splits a finite deformation, and this material knows only small strains; use `corotated`"
            }
            _ => return Ok(continuum(self, Elastic { moduli: Moduli::measure(&material), material })),
        };
        Err(("plasticity", reason))
    }

    pub fn of_builtin(self, builtin: Builtin) -> Made {
        use Builtin::{Arap, Corotated, Linear, NeoHookean, StVenantKirchhoff, StableNeoHookean, Warped};
        let moduli = if builtin == Arap { Moduli { lambda: 0.0, ..self.moduli } } else { self.moduli };
        let (rule, is_invertible) =
            (self.rule(), self.is_invertible && matches!(builtin, StVenantKirchhoff | NeoHookean));
        let von_mises = if let Some(Rule::VonMises(rule)) = rule { Some(rule) } else { None };
        let hookean = |recipe, measure| Ok(continuum(recipe, Hookean { moduli, measure, von_mises }));
        let spectral = |recipe, energy| {
            Ok(continuum(
                recipe,
                Spectral { material: Principal::new(energy, moduli, is_invertible), von_mises },
            ))
        };
        let is_spectral =
            von_mises.is_some() || (is_invertible && matches!(rule, None | Some(Rule::Multiplicative(_))));
        let recipe = Self { is_invertible: false, ..self };
        match (builtin, rule) {
            (Linear, Some(Rule::VonMises(_) | Rule::Additive(_) | Rule::Creep(_))) => {
                hookean(recipe, Measure::Small)
            }
            (StVenantKirchhoff, Some(Rule::Additive(_))) if !is_invertible => hookean(recipe, Measure::Green),
            (Corotated | Arap, Some(Rule::Creep(_))) => hookean(recipe, Measure::Corotated),
            (Warped, None | Some(Rule::Creep(_))) => hookean(recipe, Measure::Warped),
            (Warped, _) => Err((
                "plasticity",
                "`warped` keeps its linear stiffness, so it takes only `creep`; `corotated` has the same forces",
            )),
            (Corotated | Arap, _) if is_spectral => spectral(recipe, Energy::Corotated),
            (StVenantKirchhoff, _) if is_spectral => spectral(recipe, Energy::StVenantKirchhoff),
            (NeoHookean, _) if is_spectral => spectral(recipe, Energy::NeoHookean),
            (StableNeoHookean, _) if is_spectral => spectral(recipe, Energy::StableNeoHookean),
            (Linear, _) => recipe.of_material(material::Linear(moduli)),
            (StVenantKirchhoff, _) => recipe.of_material(material::StVenantKirchhoff(moduli)),
            (Corotated, _) => recipe.of_material(material::Corotated(moduli)),
            (NeoHookean, _) => recipe.of_material(material::NeoHookean(moduli)),
            (StableNeoHookean, _) => recipe.of_material(material::StableNeoHookean(moduli)),
            (Arap, _) => recipe.of_material(material::Arap(moduli)),
        }
    }
}
