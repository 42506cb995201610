//! A law without its type, as one kind of element applies it: at the points, and to the mean dilatation.

use super::batch::TensorBatch;
use super::dilatation::{Dilated, MeanDilatation, VolumetricEnergy, capped, element_integrals};
use super::element::ElementKind;
use super::kernels::{ForceKernel, LawKernels, PointStrains, ScalarBuffer, TensorBuffer, fused_force_kernel};
use super::law::{Law, Seeds, StrainMeasure, Viscous, VolumeMeasure};
use super::material::Moduli;
use std::sync::Arc;

#[derive(Clone)]
pub struct CompiledLaw {
    /// The law at the quadrature points, whose λ may be capped.
    pub kernels: Arc<dyn LawKernels>,
    pub fused_forces: Option<Arc<ForceKernel>>,
    dilatation: Option<MeanDilatation>,
    /// With all of λ.
    pub moduli: Moduli,
    pub is_small_strain: bool,
    pub is_approximate: bool,
    pub is_dissipative: bool,
    pub is_additive: bool,
}

impl CompiledLaw {
    pub fn new<L: Law>(law: L, kind: ElementKind) -> Self {
        let law = Arc::new(law);
        Self {
            fused_forces: fused_force_kernel(kind, law.clone()),
            dilatation: None,
            moduli: law.moduli(),
            is_small_strain: law.is_small_strain(),
            is_approximate: law.is_approximate(),
            is_dissipative: L::DISSIPATIVE,
            is_additive: L::IS_ADDITIVE,
            kernels: law,
        }
    }

    pub fn viscous(law: Viscous, kind: ElementKind) -> Self {
        let Some(moduli) = capped(law.moduli, kind) else { return Self::new(law, kind) };
        let strain = if law.small_strain { StrainMeasure::Small } else { StrainMeasure::Green };
        let energy = VolumetricEnergy::Quadratic { modulus: law.moduli.lambda - moduli.lambda };
        Self::new(Viscous { moduli, ..law }, kind).restored(
            law.moduli,
            Arc::new(VolumeMeasure::Trace(strain)),
            energy,
        )
    }

    /// This law, whose λ is capped, with the `energy` of the mean of `measure` that gives it all of `moduli`.
    pub fn restored(self, moduli: Moduli, measure: Arc<dyn LawKernels>, energy: VolumetricEnergy) -> Self {
        let dilatation = MeanDilatation { measure, energy, is_dissipative: self.is_dissipative };
        Self { dilatation: Some(dilatation), moduli, ..self }
    }

    pub fn has_mean_dilatation(&self) -> bool {
        self.dilatation.is_some()
    }

    pub fn dilated<'a>(&'a self, strains: PointStrains<'a>) -> Option<Dilated<'a>> {
        self.dilatation.as_ref().map(|dilatation| dilatation.at(strains))
    }

    /// Sets the first Piola stress at each point, and returns the energy or the dissipation potential of the chunk.
    pub fn respond(&self, strains: PointStrains, stresses: &mut [TensorBatch]) -> f64 {
        let mut densities = ScalarBuffer::default();
        self.kernels.respond(strains, Some(&mut densities), stresses);
        let mut energy = strains.run.integrate(&densities);
        if let Some(dilatation) = &self.dilatation {
            let dilated = dilatation.at(strains);
            dilated.add_stresses(stresses);
            energy += dilated.energy();
        }
        energy
    }

    /// The same, with the energy of each element by itself.
    pub fn element_energies(&self, strains: PointStrains, stresses: &mut [TensorBatch]) -> ScalarBuffer {
        let mut densities = ScalarBuffer::default();
        self.kernels.respond(strains, Some(&mut densities), stresses);
        let mut energies = element_integrals(strains.run, |point| densities[point]);
        if let Some(dilated) = self.dilated(strains) {
            dilated.add_stresses(stresses);
            dilated.add_energies(&mut energies);
        }
        energies
    }

    /// The same without the energy.
    pub fn stresses(&self, strains: PointStrains, stresses: &mut [TensorBatch]) {
        self.kernels.respond(strains, None, stresses);
        if let Some(dilatation) = &self.dilatation {
            dilatation.at(strains).add_stresses(stresses);
        }
    }

    /// Turns each of `directions`, a change of F, into the change of P.
    pub fn differentiate(
        &self,
        strains: PointStrains,
        seeds: Seeds,
        is_transposed: bool,
        directions: &mut TensorBuffer,
    ) {
        let Some(dilatation) = &self.dilatation else {
            return self.kernels.differentiate(strains, seeds, is_transposed, directions);
        };
        let given = *directions;
        self.kernels.differentiate(strains, seeds, is_transposed, directions);
        dilatation.at(strains).add_changes(seeds, is_transposed, &given, directions);
    }
}
