//! The body force: whatever balances the mesh's stress at the nodes, besides the tractions.
//!
//! That is gravity, inertia and drag together. So it needs no acceleration, and is found in the same way for every
//! method and for a mode.

use super::basis::ShapeKind;
use super::enriched::EnrichedSolid;
use super::lanes::{FunctionSums, LaneGroup, Pass, symmetric_tensor, weighted_sum};
use super::residual::StressMoments;
use crate::math::{Lanes, Real, dot};
use pulp::Simd;

/// In N/kg, at each carrier: the body force that balances its `unbalanced` force. Where a pin or a contact adds a
/// reaction to that, it is the mean of the other carriers nearby.
pub fn specific_body_forces(solid: &EnrichedSolid, unbalanced: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let (space, mut values) = (&solid.space, vec![[0.0; 3]; unbalanced.len()]);
    for (number, &function) in space.functions.iter().enumerate().filter(|(_, own)| space.is_carrier(**own)) {
        let mass = solid.nodal_mass(function.nodes[2]);
        for axis in (0..3).filter(|&axis| !solid.has_reaction[number][axis] && mass > 0.0) {
            values[number][axis] = -unbalanced[number][axis] / mass;
        }
    }
    let mut counts = vec![[0.0_f32; 3]; values.len()];
    for batch in solid.parts.iter().flat_map(|part| &part.batches) {
        for lane in (0..batch.masses.len()).filter(|&lane| batch.masses[lane] > 0.0) {
            let carriers = batch.functions[space.basis.carriers.clone()].iter().map(|own| own[lane] as usize);
            for unknown in carriers.clone().filter(|&own| solid.has_reaction[own] != [false; 3]) {
                for axis in (0..3).filter(|&axis| solid.has_reaction[unknown][axis]) {
                    for known in carriers.clone().filter(|&own| !solid.has_reaction[own][axis]) {
                        counts[unknown][axis] += 1.0;
                        values[unknown][axis] +=
                            (values[known][axis] - values[unknown][axis]) / f64::from(counts[unknown][axis]);
                    }
                }
            }
        }
    }
    values
}

/// The body force on the enriching functions. With a lumped mass, the mesh's own functions get what lumping has left
/// out of it. Each batch keeps the work that it does on the lumped mass, beyond that on the true one.
pub struct EnrichingBodyForces<'a> {
    pub solid: &'a EnrichedSolid,
    pub accelerations: &'a [[f64; 3]],
    pub stresses: &'a [StressMoments],
}

impl Pass<3> for EnrichingBodyForces<'_> {
    type Kept = f64;

    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<3>, work: &mut f64) {
        let (basis, mass) = (group.part.basis, group.load(&group.batch.masses));
        let mut forces = group.gather_field(self.accelerations, basis.carriers.clone());
        let forces = &mut forces[basis.carriers.clone()];
        for entry in forces.as_flattened_mut() {
            *entry = *entry * mass;
        }
        for shape in basis.own..basis.shapes.len() {
            group.scatter(&weighted_sum(&basis.body_loads[shape], forces), shape, sums);
        }
        if !self.solid.is_lumped() {
            return;
        }
        *work += self.work_on_mean_strain(group, forces);
        if basis.shapes[basis.carriers.start].kind == ShapeKind::Edge {
            let excess: f64 = basis.lumping_excess[basis.carriers.start][..4].iter().sum();
            let lacking = weighted_sum(&[-excess / 6.0; 6], forces);
            for edge in basis.carriers.clone() {
                group.scatter(&lacking, edge, sums);
            }
            *work -= self.work_on_edges(group, lacking);
        }
    }
}

impl EnrichingBodyForces<'_> {
    /// Lumping moves mass outward, so a force that varies across an element, as a spin's does, strains it too much.
    #[inline(always)]
    fn work_on_mean_strain<S: Simd>(&self, group: LaneGroup<S>, forces: &[[Lanes<S>; 3]]) -> f64 {
        let (part, mut work) = (group.part, group.zero());
        let stress = symmetric_tensor(self.stresses[group.index].load(group, 0));
        let strain = stress
            .deviator()
            .scaled(0.5 / part.moduli.mu)
            .plus_identity(stress.trace() * (9.0 * part.bulk_modulus(0)).recip());
        for (corner, weights) in part.basis.excess_loads.iter().enumerate() {
            let position = group.gather(self.solid.positions_of(part), 0, corner);
            work = work + dot(weighted_sum(weights, forces), strain.apply(position));
        }
        work.sum()
    }

    /// That of a `force` on each edge's function. A curved edge turns with its element, and that is left out.
    #[inline(always)]
    fn work_on_edges<S: Simd>(&self, group: LaneGroup<S>, force: [Lanes<S>; 3]) -> f64 {
        let (basis, mut work) = (group.part.basis, group.zero());
        let rest = group.gather_field(&self.solid.rest, 0..basis.own);
        let moved = group.gather_field(&self.solid.displacement, 0..basis.own);
        let jacobian = group.reference_gradient(0, &rest[..basis.own]);
        let inverse = jacobian.cofactor().transpose() * jacobian.determinant().recip();
        let gradient = group.reference_gradient(0, &moved[..basis.own]) * inverse;
        for edge in basis.carriers.clone() {
            work = work + dot(force, moved[edge]) - dot(force, gradient.apply(rest[edge]));
        }
        work.sum()
    }
}
