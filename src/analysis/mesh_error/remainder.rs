//! What the correction leaves: the jumps of the corrected stress σ + σ(w) between elements.
//!
//! They are measured as by Zienkiewicz and Zhu, against the continuous field of its nodal means, within each material.
//! They hold the error that the richer space has too, as at a clamp, and that which the iteration has not reached, as
//! in flat elements.

use super::basis::MOST_MOMENTS;
use super::lanes::{
    EnrichedPart, FunctionSums, LaneGroup, Pass, symmetric_entries, symmetric_tensor, weighted_sum,
};
use super::residual::StressMoments;
use crate::fem::ScalarBatch;
use crate::math::Lanes;
use pulp::Simd;

/// Each is an energy norm ∫ σ : C⁻¹ σ dV, for each element of a batch.
#[derive(Clone, Default)]
pub struct ElementErrors {
    /// Of the stress of the correction.
    pub correction: ScalarBatch,
    /// Of the difference between the corrected stress and its continuous field.
    pub jumps: ScalarBatch,
    /// ∫ p′ (2 p′* − p′) (1/K₀ − 1/K) dV: the compliance that the cap on λ adds. p′ is the part of the mesh's pressure
    /// that varies within the element, and so meets the bulk modulus K₀ in place of K. p′* is that of the continuous
    /// field, which stands for the true pressure.
    pub cap: ScalarBatch,
}

#[derive(Clone, Copy)]
struct CorrectedStress<'a> {
    stresses: &'a [StressMoments],
    correction: &'a [[f64; 3]],
}

impl CorrectedStress<'_> {
    /// Its moments, and the energy norm of the correction's part of them.
    #[inline(always)]
    fn moments<S: Simd>(self, group: LaneGroup<S>) -> ([[Lanes<S>; 6]; MOST_MOMENTS], Lanes<S>) {
        let basis = group.part.basis;
        let vectors = group.gather_field(self.correction, 0..basis.shapes.len());
        let (mut moments, mut norm) = ([[group.zero(); 6]; MOST_MOMENTS], group.zero());
        for (moment, entries) in moments[..basis.moments()].iter_mut().enumerate() {
            let stress = group.stress(moment, &vectors);
            norm = norm + group.energy_norm(stress, group.part.bulk_modulus(moment));
            *entries = symmetric_entries(stress);
        }
        for (entries, own) in moments.iter_mut().zip(&self.stresses[group.index].moments) {
            for (entry, own) in entries.iter_mut().zip(own) {
                *entry = *entry + group.load(own);
            }
        }
        (moments, norm)
    }
}

/// At each node: Σ V σ over its elements, then Σ V.
impl Pass<7> for CorrectedStress<'_> {
    type Kept = ();

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<7>, (): &mut ()) {
        let (moments, _) = self.moments(group);
        for (node, weights) in group.part.basis.to_nodes.iter().enumerate() {
            let mut weighted = [group.load(&group.batch.volumes); 7];
            for (entry, stress) in weighted.iter_mut().zip(weighted_sum(weights, &moments)) {
                *entry = *entry * stress;
            }
            group.scatter(&weighted, node, sums);
        }
    }
}

struct FieldComparison<'a> {
    corrected: CorrectedStress<'a>,
    nodal_sums: &'a [[f64; 7]],
}

impl Pass<1> for FieldComparison<'_> {
    type Kept = ElementErrors;

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, _: &mut FunctionSums<1>, errors: &mut ElementErrors) {
        let (part, zero) = (group.part, group.zero());
        let (moments, correction) = self.corrected.moments(group);
        let mut means = [[zero; 6]; MOST_MOMENTS];
        for (node, mean) in means[..part.basis.moments()].iter_mut().enumerate() {
            let sums = group.gather(self.nodal_sums, part.functions.start, node);
            let weight = (zero + 1.0) / sums[6];
            for (entry, sum) in mean.iter_mut().zip(sums) {
                *entry = sum * weight;
            }
        }
        let (bulk, mut jumps, mut cap) = (part.bulk_modulus(0), zero, zero);
        for (moment, weights) in part.basis.from_nodes.iter().enumerate() {
            let continuous = symmetric_tensor(weighted_sum(weights, &means));
            jumps = jumps + group.energy_norm(continuous - symmetric_tensor(moments[moment]), bulk);
            if moment < part.basis.points() {
                let own = symmetric_tensor(self.corrected.stresses[group.index].load(group, moment)).trace();
                let compliance = (part.bulk_modulus(moment).recip() - bulk.recip()) / 9.0;
                cap = cap + own * (continuous.trace() * 2.0 - own) * compliance;
            }
        }
        group.store(correction, &mut errors.correction);
        group.store(jumps, &mut errors.jumps);
        group.store(cap * group.load(&group.batch.volumes), &mut errors.cap);
    }
}

/// One for each batch of `part`.
pub fn element_errors(
    part: &EnrichedPart,
    stresses: &[StressMoments],
    correction: &[[f64; 3]],
) -> Vec<ElementErrors> {
    let corrected = CorrectedStress { stresses, correction };
    let mut nodal_sums = vec![[0.0; 7]; part.functions.len()];
    part.run(&corrected, &mut nodal_sums);
    part.run(&FieldComparison { corrected, nodal_sums: &nodal_sums }, &mut [])
}
