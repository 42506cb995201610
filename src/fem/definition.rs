//! Which law serves each pairing of a material with inversion and plasticity, and why the others are refused.

use super::elements::Elements;
use super::law::{Elastic, Hookean, Law, Spectral, StrainMeasure};
use super::material::{self, Material, Moduli, Principal, PrincipalEnergy};
use super::plasticity::FlowRule;
use super::solid::{CompiledLaw, Solid};
use crate::input::Fault;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BuiltinMaterial {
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
    pub rule: FlowRule,
    /// Where a `History` keeps this solid's plastic state. Each solid of a model has its own.
    pub slot: usize,
}

/// All that makes a solid, but for its law.
pub struct SolidDefinition {
    pub name: String,
    /// The material's name.
    pub material: String,
    pub elements: Elements,
    pub is_invertible: bool,
    pub plasticity: Option<Plasticity>,
}

impl SolidDefinition {
    pub fn elastic(name: String, elements: Elements) -> Self {
        Self { name, material: String::new(), elements, is_invertible: false, plasticity: None }
    }

    fn rule(&self) -> Option<FlowRule> {
        self.plasticity.map(|plasticity| plasticity.rule)
    }

    fn with_law(self, law: impl Law) -> Solid {
        let law = CompiledLaw::new(law, &self.elements);
        Solid::new(self, law)
    }

    pub fn of_builtin(self, builtin: BuiltinMaterial, moduli: Moduli) -> Result<Arc<Solid>, Fault> {
        self.with_builtin_law(builtin, moduli).map(|solid| Arc::new(solid.with_builtin(builtin)))
    }

    /// The solid of a material that is known only as an energy of F, or the key that does not go with it.
    pub(super) fn with_energy<M: Material>(self, material: M) -> Result<Solid, Fault> {
        let reason = match self.rule() {
            _ if self.is_invertible => {
                return Err(Fault::new(
                    "invertible",
                    "only the energies of `stvk` and `neo-hookean` can be extrapolated",
                ));
            }
            Some(FlowRule::VonMises(_)) => {
                "`von-mises` needs the energy in principal stretches, which only built-in materials give; use `multiplicative`"
            }
            Some(FlowRule::Additive(_)) => {
                "`additive` subtracts from Green's strain, so it needs `stvk` without `invertible`, or `linear`"
            }
            Some(FlowRule::Creep(_)) => {
                "`creep` subtracts from the corotated strain, so it needs `corotated`, `warped`, `arap` or `linear`"
            }
            Some(FlowRule::Multiplicative(_)) if M::SMALL_STRAIN => {
                "`multiplicative` splits a finite deformation, and this material knows only small strains; use `corotated`"
            }
            _ => return Ok(self.with_law(Elastic { moduli: Moduli::measure(&material), material })),
        };
        Err(Fault::new("plasticity", reason))
    }

    fn with_builtin_law(self, builtin: BuiltinMaterial, moduli: Moduli) -> Result<Solid, Fault> {
        use BuiltinMaterial::{
            Arap, Corotated, Linear, NeoHookean, StVenantKirchhoff, StableNeoHookean, Warped,
        };
        let moduli = if builtin == Arap { Moduli { lambda: 0.0, ..moduli } } else { moduli };
        let (rule, is_invertible) =
            (self.rule(), self.is_invertible && matches!(builtin, StVenantKirchhoff | NeoHookean));
        let von_mises = if let Some(FlowRule::VonMises(rule)) = rule { Some(rule) } else { None };
        let hookean =
            |definition: Self, measure| Ok(definition.with_law(Hookean { moduli, measure, von_mises }));
        let spectral = |definition: Self, energy| {
            Ok(definition
                .with_law(Spectral { material: Principal::new(energy, moduli, is_invertible), von_mises }))
        };
        let is_spectral = von_mises.is_some()
            || (is_invertible && matches!(rule, None | Some(FlowRule::Multiplicative(_))));
        let definition = Self { is_invertible: false, ..self };
        match (builtin, rule) {
            (Linear, Some(FlowRule::VonMises(_) | FlowRule::Additive(_) | FlowRule::Creep(_))) => {
                hookean(definition, StrainMeasure::Small)
            }
            (StVenantKirchhoff, Some(FlowRule::Additive(_))) if !is_invertible => {
                hookean(definition, StrainMeasure::Green)
            }
            (Corotated | Arap, Some(FlowRule::Creep(_))) => hookean(definition, StrainMeasure::Corotated),
            (Warped, None | Some(FlowRule::Creep(_))) => hookean(definition, StrainMeasure::Warped),
            (Warped, _) => Err(Fault::new(
                "plasticity",
                "`warped` keeps its linear stiffness, so it takes only `creep`; `corotated` has the same forces",
            )),
            (Corotated | Arap, _) if is_spectral => spectral(definition, PrincipalEnergy::Corotated),
            (StVenantKirchhoff, _) if is_spectral => spectral(definition, PrincipalEnergy::StVenantKirchhoff),
            (NeoHookean, _) if is_spectral => spectral(definition, PrincipalEnergy::NeoHookean),
            (StableNeoHookean, _) if is_spectral => spectral(definition, PrincipalEnergy::StableNeoHookean),
            (Linear, _) => definition.with_energy(material::Linear(moduli)),
            (StVenantKirchhoff, _) => definition.with_energy(material::StVenantKirchhoff(moduli)),
            (Corotated, _) => definition.with_energy(material::Corotated(moduli)),
            (NeoHookean, _) => definition.with_energy(material::NeoHookean(moduli)),
            (StableNeoHookean, _) => definition.with_energy(material::StableNeoHookean(moduli)),
            (Arap, _) => definition.with_energy(material::Arap(moduli)),
        }
    }
}
