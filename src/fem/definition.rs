//! Which law serves each pairing of a material with inversion and plasticity, and why the others are refused.

use super::compiled::CompiledLaw;
use super::dilatation::{VolumetricEnergy, capped};
use super::elements::Elements;
use super::kernels::LawKernels;
use super::law::{Elastic, Hookean, Law, Spectral, StrainMeasure, VolumeMeasure};
use super::material::{self, Material, Moduli, Principal, PrincipalEnergy};
use super::plasticity::FlowRule;
use super::solid::Solid;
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

    fn compile(&self, law: impl Law) -> CompiledLaw {
        CompiledLaw::new(law, self.elements.kind())
    }

    /// Whether F = F_e F_p. Such flow keeps J, but no other measure of volume.
    fn flows_by_stretches(&self, law: &CompiledLaw) -> bool {
        self.plasticity.is_some() && !law.is_additive
    }

    /// `moduli` as the quadrature points get them, if that is not in full.
    pub(super) fn capped(&self, moduli: Moduli) -> Option<Moduli> {
        capped(moduli, self.elements.kind())
    }

    pub fn of_builtin(self, builtin: BuiltinMaterial, moduli: Moduli) -> Result<Arc<Solid>, Fault> {
        let moduli = if builtin == BuiltinMaterial::Arap { Moduli { lambda: 0.0, ..moduli } } else { moduli };
        let capped = self.capped(moduli);
        let mut law = self.builtin_law(builtin, capped.unwrap_or(moduli))?;
        if let Some(capped) = capped {
            let (measure, energy) = self.builtin_dilatation(builtin, moduli.lambda - capped.lambda, &law);
            law = law.restored(moduli, measure, energy);
        }
        Ok(Arc::new(Solid::new(self, law).with_builtin(builtin)))
    }

    /// The measure of volume of a built-in material, and the energy that this much of its λ gives it.
    fn builtin_dilatation(
        &self,
        builtin: BuiltinMaterial,
        modulus: f64,
        law: &CompiledLaw,
    ) -> (Arc<dyn LawKernels>, VolumetricEnergy) {
        let principal = |energy| Principal::new(energy, Moduli { lambda: 0.0, mu: 1.0 }, self.is_invertible);
        let quadratic = VolumetricEnergy::Quadratic { modulus };
        let measure = match builtin {
            BuiltinMaterial::NeoHookean => {
                let least_ratio = principal(PrincipalEnergy::NeoHookean).least_volume_ratio();
                return (
                    Arc::new(VolumeMeasure::Determinant),
                    VolumetricEnergy::Logarithmic { modulus, least_ratio },
                );
            }
            BuiltinMaterial::StableNeoHookean => VolumeMeasure::Determinant,
            _ if self.flows_by_stretches(law) => VolumeMeasure::Determinant,
            BuiltinMaterial::StVenantKirchhoff if self.is_invertible => {
                let material = principal(PrincipalEnergy::GreenTrace);
                return (Arc::new(Spectral { material, von_mises: None }), quadratic);
            }
            BuiltinMaterial::StVenantKirchhoff => VolumeMeasure::Trace(StrainMeasure::Green),
            BuiltinMaterial::Linear => VolumeMeasure::Trace(StrainMeasure::Small),
            BuiltinMaterial::Corotated | BuiltinMaterial::Arap => {
                VolumeMeasure::Trace(StrainMeasure::Corotated)
            }
            BuiltinMaterial::Warped => VolumeMeasure::Trace(StrainMeasure::Warped),
        };
        (Arc::new(measure), quadratic)
    }

    /// The solid of a material from outside, or the key that does not go with it. `capped` is the same material with λ
    /// capped, where it takes a λ that needs it.
    pub(super) fn with_material<M: Material>(self, material: M, capped: Option<M>) -> Result<Solid, Fault> {
        if self.is_invertible {
            let cause = "only the energies of `stvk` and `neo-hookean` can be extrapolated";
            return Err(Fault::new("invertible", cause));
        }
        let measure = capped.as_ref().and_then(|capped| VolumeMeasure::of(&material, capped));
        let mut law = self.energy_law(material)?;
        if let Some((capped, measure)) = capped.zip(measure) {
            let at_points = self.energy_law(capped)?;
            let measure = if self.flows_by_stretches(&law) { VolumeMeasure::Determinant } else { measure };
            let energy = VolumetricEnergy::Difference {
                full: law.kernels,
                capped: at_points.kernels.clone(),
                measure,
            };
            law = at_points.restored(law.moduli, Arc::new(measure), energy);
        }
        Ok(Solid::new(self, law))
    }

    /// The law of a material that is known only as an energy of F.
    fn energy_law<M: Material>(&self, material: M) -> Result<CompiledLaw, Fault> {
        let reason = match self.rule() {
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
            _ => return Ok(self.compile(Elastic { moduli: Moduli::measure(&material), material })),
        };
        Err(Fault::new("plasticity", reason))
    }

    fn builtin_law(&self, builtin: BuiltinMaterial, moduli: Moduli) -> Result<CompiledLaw, Fault> {
        use BuiltinMaterial::{
            Arap, Corotated, Linear, NeoHookean, StVenantKirchhoff, StableNeoHookean, Warped,
        };
        let (rule, is_invertible) =
            (self.rule(), self.is_invertible && matches!(builtin, StVenantKirchhoff | NeoHookean));
        let von_mises = if let Some(FlowRule::VonMises(rule)) = rule { Some(rule) } else { None };
        let hookean = |measure| Ok(self.compile(Hookean { moduli, measure, von_mises }));
        let spectral = |energy| {
            Ok(self.compile(Spectral { material: Principal::new(energy, moduli, is_invertible), von_mises }))
        };
        let is_spectral = von_mises.is_some()
            || (is_invertible && matches!(rule, None | Some(FlowRule::Multiplicative(_))));
        match (builtin, rule) {
            (Linear, Some(FlowRule::VonMises(_) | FlowRule::Additive(_) | FlowRule::Creep(_))) => {
                hookean(StrainMeasure::Small)
            }
            (StVenantKirchhoff, Some(FlowRule::Additive(_))) if !is_invertible => {
                hookean(StrainMeasure::Green)
            }
            (Corotated | Arap, Some(FlowRule::Creep(_))) => hookean(StrainMeasure::Corotated),
            (Warped, None | Some(FlowRule::Creep(_))) => hookean(StrainMeasure::Warped),
            (Warped, _) => Err(Fault::new(
                "plasticity",
                "`warped` keeps its linear stiffness, so it takes only `creep`; `corotated` has the same forces",
            )),
            (Corotated | Arap, _) if is_spectral => spectral(PrincipalEnergy::Corotated),
            (StVenantKirchhoff, _) if is_spectral => spectral(PrincipalEnergy::StVenantKirchhoff),
            (NeoHookean, _) if is_spectral => spectral(PrincipalEnergy::NeoHookean),
            (StableNeoHookean, _) if is_spectral => spectral(PrincipalEnergy::StableNeoHookean),
            (Linear, _) => self.energy_law(material::Linear(moduli)),
            (StVenantKirchhoff, _) => self.energy_law(material::StVenantKirchhoff(moduli)),
            (Corotated, _) => self.energy_law(material::Corotated(moduli)),
            (NeoHookean, _) => self.energy_law(material::NeoHookean(moduli)),
            (StableNeoHookean, _) => self.energy_law(material::StableNeoHookean(moduli)),
            (Arap, _) => self.energy_law(material::Arap(moduli)),
        }
    }
}
