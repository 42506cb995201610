//! The thickness and the material of a shell, and the terms that they give it.

use super::curvature::CurvatureChange;
use super::elastic::ShellElasticity;
use super::law::{NeoHookeanMembrane, PlaneHooke, StretchLimit};
use super::stretching::MembraneStrain;
use super::viscous::ShellViscosity;
use crate::bodies::DataSheet;
use crate::model::Term;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct ShellSection {
    /// In m.
    pub thickness: f64,
    pub material: DataSheet,
    pub poisson: f64,
    /// The λ − 1 that no principal stretch may reach.
    pub max_stretch: Option<f64>,
    /// Rayleigh's β, in s.
    pub retardation: f64,
}

impl ShellSection {
    /// In kg/m².
    pub fn areal_density(&self) -> f64 {
        self.material.density * self.thickness
    }

    /// √(I / m) of an edge's angle, in a block of one triangle's mass m. The triangles at the edge have `areas` times that
    /// one's area. The rotary inertia is ρ t³ / 12 for each unit of area and each of two axes, which three sides share.
    pub fn lever(&self, areas: f64) -> f64 {
        self.thickness * (areas / 18.0).sqrt()
    }

    /// E t, in N/m.
    fn stretching_modulus(&self) -> f64 {
        self.material.young * self.thickness
    }

    /// E t³ / 12, in N·m.
    fn bending_modulus(&self) -> f64 {
        self.material.young * self.thickness.powi(3) / 12.0
    }

    pub fn membrane(&self) -> NeoHookeanMembrane {
        NeoHookeanMembrane::new(self.stretching_modulus(), self.poisson)
    }

    pub fn limit(&self) -> Option<StretchLimit> {
        self.max_stretch.map(|extension| StretchLimit::new(self.stretching_modulus(), extension))
    }

    pub fn bending(&self) -> PlaneHooke {
        PlaneHooke::new(self.bending_modulus(), self.poisson)
    }

    /// For the `body` of that name.
    pub fn terms(
        &self,
        body: &str,
        strain: &Arc<MembraneStrain>,
        curvature: &Arc<CurvatureChange>,
    ) -> Vec<Arc<dyn Term>> {
        let facets = &strain.surface.facets;
        let mut terms: Vec<Arc<dyn Term>> = vec![
            Arc::new(ShellElasticity {
                name: format!("{body}.membrane"),
                strain: strain.clone(),
                law: self.membrane(),
                energy_scale: self.stretching_modulus() * facets.iter().map(|facet| facet.area).sum::<f64>(),
                is_leading: true,
            }),
            Arc::new(ShellElasticity {
                name: format!("{body}.bending"),
                strain: curvature.clone(),
                law: self.bending(),
                energy_scale: self.bending_modulus() * facets.len() as f64,
                is_leading: true,
            }),
        ];
        if let Some(law) = self.limit() {
            let name = format!("{body}.max_stretch");
            terms.push(Arc::new(ShellElasticity {
                name,
                strain: strain.clone(),
                law,
                energy_scale: 0.0,
                is_leading: false,
            }));
        }
        if self.retardation > 0.0 {
            terms.push(Arc::new(ShellViscosity {
                name: format!("{body}.membrane_damping"),
                strain: strain.clone(),
                law: PlaneHooke::new(self.retardation * self.stretching_modulus(), self.poisson),
            }));
            terms.push(Arc::new(ShellViscosity {
                name: format!("{body}.bending_damping"),
                strain: curvature.clone(),
                law: PlaneHooke::new(self.retardation * self.bending_modulus(), self.poisson),
            }));
        }
        terms
    }
}
