//! How much too stiff and too soft one solid is under a given stress.
//!
//! Let A = ∫ σ : C⁻¹ σ dV for the mesh's stress σ, η = r · w for the correction w, and s = ∫ σ : ∇w dV. The best
//! combination of the mesh's displacement and w has an energy that differs by the fraction η / (A + η − s² / η). That
//! holds whether forces or pins drive the solid, and scaling the displacement gives most of what a locked mesh lacks.

use super::correction::CorrectionSystem;
use super::enriched::EnrichedSolid;
use super::remainder::element_errors;
use super::residual::Imbalance;
use crate::fem::ElementKind;
use crate::math::{Mat3, dense};
use crate::scene::FaceTraction;

/// The jumps that the correction leaves are about this many times less than the error that it leaves. It is measured
/// on the problems of `benches/mesh_error.py`.
const JUMP_WEIGHT: f64 = 2.5;

/// Further iterations change the estimate by a few percent.
const LEAST_ITERATIONS: usize = 6;

/// A locked linear element needs about √(λ/μ) more, until the correction keeps its volume. This serves to ν = 0.49999.
const MOST_ITERATIONS: usize = 250;

pub struct StiffnessExcess {
    /// A, which is twice the stored energy at small strains.
    pub energy_norm: f64,
    /// As fractions of the energy: what the element's few shapes add to the stiffness, and what the cap on λ takes.
    pub stiff: f64,
    pub soft: f64,
    /// The same for lumping the body force. It is positive where that softens.
    pub lumping: f64,
    /// For each element: its part of A (`stiff` + `soft`).
    pub elements: Vec<f64>,
}

fn iterations(solid: &EnrichedSolid) -> usize {
    let ratios = solid.parts.iter().map(|part| part.moduli.lambda / part.moduli.mu);
    match solid.element() {
        ElementKind::Linear => ((4.0 + 1.25 * ratios.fold(0.0, f64::max).sqrt()) as usize)
            .clamp(LEAST_ITERATIONS, MOST_ITERATIONS),
        ElementKind::Quadratic => LEAST_ITERATIONS,
    }
}

impl StiffnessExcess {
    /// `stresses` holds the Cauchy stress at each quadrature point of each part. It is `None` where A is at most `noise`.
    pub fn new(
        solid: &EnrichedSolid,
        stresses: &[Vec<Mat3<f64>>],
        tractions: &[FaceTraction],
        noise: f64,
    ) -> Option<Self> {
        let imbalance = Imbalance::new(solid, stresses, tractions);
        let energy_norm: f64 = imbalance.stresses.iter().flatten().map(|batch| batch.energy_norm).sum();
        if energy_norm <= noise {
            return None;
        }
        let system = CorrectionSystem { parts: &solid.parts, preconditioner: &solid.preconditioner };
        let correction = system.solve(&imbalance.residual, iterations(solid));
        let relative_work =
            |forces: &[[f64; 3]]| dense::dot(forces.as_flattened(), correction.as_flattened()) / energy_norm;
        let (released, overlap) = (relative_work(&imbalance.residual), relative_work(&imbalance.internal));
        let found = if released > 0.0 {
            released / (1.0 + released - (overlap * overlap / released).min(released).min(1.0))
        } else {
            0.0
        };

        let (mut jumps, mut cap, mut elements) = (0.0, 0.0, Vec::new());
        for ((part, stresses), own) in
            solid.parts.iter().zip(&imbalance.stresses).zip(solid.body().solid_parts())
        {
            let end = elements.len() + own.solid.elements().count;
            for batch in element_errors(part, stresses, &correction) {
                jumps += batch.jumps.iter().sum::<f64>();
                cap += batch.cap.iter().sum::<f64>();
                let lanes = 0..batch.cap.len();
                elements.extend(lanes.map(|lane| {
                    batch.correction[lane] + JUMP_WEIGHT * batch.jumps[lane] + batch.cap[lane].max(0.0)
                }));
            }
            elements.truncate(end);
        }
        // The two parts add where they are small, and together never pass 1.
        let (left, remainder) = (1.0 - found, JUMP_WEIGHT * jumps / energy_norm);
        let stiff = if left > 0.0 { found - left * (-remainder / left).exp_m1() } else { 1.0 };
        Some(Self {
            energy_norm,
            stiff,
            soft: (cap / energy_norm).max(0.0),
            lumping: 2.0 * imbalance.lumping_work / energy_norm,
            elements,
        })
    }
}
