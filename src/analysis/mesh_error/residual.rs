//! The forces that the mesh's stress leaves unbalanced on the functions that the mesh lacks.

use super::basis::{MOST_MOMENTS, MOST_POINTS, MOST_SHAPES};
use super::body_force::{EnrichingBodyForces, specific_body_forces};
use super::enriched::EnrichedSolid;
use super::lanes::{FunctionSums, LaneGroup, Pass, symmetric_entries, weighted_sum};
use super::space::SortedCell;
use crate::fem::ScalarBatch;
use crate::math::{Lanes, Mat3, Vec3, dense};
use crate::mesh::FACE_QUADRATURE;
use crate::scene::FaceTraction;
use pulp::Simd;

/// What a batch keeps of the mesh's stress σ.
#[derive(Clone, Default)]
pub struct StressMoments {
    /// Those past the last are zero.
    pub moments: Vec<[ScalarBatch; 6]>,
    /// ∫ σ : C⁻¹ σ dV over the batch.
    pub energy_norm: f64,
}

impl StressMoments {
    #[inline(always)]
    pub fn load<S: Simd>(&self, group: LaneGroup<S>, moment: usize) -> [Lanes<S>; 6] {
        let mut entries = [group.zero(); 6];
        for (entry, kept) in entries.iter_mut().zip(&self.moments[moment]) {
            *entry = group.load(kept);
        }
        entries
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, group: LaneGroup<S>, moment: usize, entries: [Lanes<S>; 6]) {
        for (entry, kept) in entries.into_iter().zip(&mut self.moments[moment]) {
            group.store(entry, kept);
        }
    }
}

pub struct Imbalance {
    /// For each part, and each of its batches.
    pub stresses: Vec<Vec<StressMoments>>,
    /// ∫ σ : ∇v dV, for each function v.
    pub internal: Vec<[f64; 3]>,
    pub residual: Vec<[f64; 3]>,
    /// In J: the work that the body force does on the lumped mass, beyond that on the true mass.
    pub lumping_work: f64,
}

impl Imbalance {
    /// `stresses` holds the Cauchy stress at each quadrature point of each part.
    pub fn new(solid: &EnrichedSolid, stresses: &[Vec<Mat3<f64>>], tractions: &[FaceTraction]) -> Self {
        let space = &solid.space;
        let mut internal = vec![[0.0; 3]; space.functions.len()];
        let parts = solid.parts.iter().zip(stresses);
        let stresses: Vec<Vec<StressMoments>> = parts
            .map(|(part, stresses)| part.add(&InternalForces { solid, stresses }, &mut internal))
            .collect();

        let mut residual = surface_forces(solid, tractions);
        dense::add_scaled(residual.as_flattened_mut(), -1.0, internal.as_flattened());
        let accelerations = specific_body_forces(solid, &residual);
        for (force, &function) in residual.iter_mut().zip(&space.functions) {
            if space.is_own(function) {
                *force = [0.0; 3];
            }
        }
        let mut lumping_work = 0.0;
        for (part, stresses) in solid.parts.iter().zip(&stresses) {
            let works = part
                .add(&EnrichingBodyForces { solid, accelerations: &accelerations, stresses }, &mut residual);
            // Plastic flow adds to the displacement and not to the energy, so there the work says nothing of it.
            if !part.is_plastic {
                lumping_work += works.iter().sum::<f64>();
            }
        }
        Self { stresses, internal, residual, lumping_work }
    }
}

struct InternalForces<'a> {
    solid: &'a EnrichedSolid,
    stresses: &'a [Mat3<f64>],
}

impl Pass<3> for InternalForces<'_> {
    type Kept = StressMoments;

    /// The flux σ cof(∂x/∂ξ) is taken at the element's own points, so that its own functions get the solver's forces.
    #[inline(always)]
    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<3>, kept: &mut StressMoments) {
        let (basis, zero) = (group.part.basis, group.zero());
        let positions = group.gather_field(self.solid.positions_of(group.part), 0..basis.own);
        let none = [Mat3([[zero; 3]; 3]); MOST_POINTS];
        let (mut jacobians, mut fluxes, mut stresses) = (none, none, none);
        for (moment, jacobian) in jacobians[..basis.points()].iter_mut().enumerate() {
            *jacobian = group.reference_gradient(moment, &positions[..basis.own]);
        }
        let weight = (basis.points() as f64).recip();
        for (values, places) in basis.at_points.iter().zip(&group.batch.points) {
            let jacobian = value_at(values, &jacobians);
            let stress = Mat3::from_fn(
                #[inline(always)]
                |i, j| {
                    Lanes::from_fn(group.simd, |lane| {
                        self.stresses[places[group.first_lane + lane] as usize].0[i][j]
                    })
                },
            );
            let flux = stress * jacobian.cofactor() * (group.load(&group.batch.orientations) * (1.0 / 6.0));
            for (moment, &value) in values.iter().enumerate() {
                fluxes[moment] = fluxes[moment] + flux.scaled(weight * value);
                stresses[moment] = stresses[moment] + stress.scaled(weight * value);
            }
        }
        let is_curved = basis.points() > 1;
        kept.moments.resize(if is_curved { basis.moments() } else { 1 }, Default::default());
        if is_curved {
            keep_quadratic_moments(group, &stresses, &jacobians, kept);
        }
        let mut forces = [[zero; 3]; MOST_SHAPES];
        for moment in 0..basis.points() {
            group.add_divergence(moment, fluxes[moment], &mut forces);
            let stress = stresses[moment].symmetric_part();
            kept.energy_norm += group.energy_norm(stress, group.part.bulk_modulus(moment)).sum();
            kept.store(group, moment, symmetric_entries(stress));
        }
        group.scatter_field(&forces, sums);
    }
}

/// The linear tensor field with these `moments`, where the polynomials of the moments have these `values`.
#[inline(always)]
fn value_at<S: Simd>(values: &[f64], moments: &[Mat3<Lanes<S>>; MOST_POINTS]) -> Mat3<Lanes<S>> {
    let mut sum = moments[0];
    for (moment, &value) in moments.iter().zip(values).skip(1) {
        sum = sum + moment.scaled(value);
    }
    sum
}

/// The residual takes the flux to be linear, so on a curved element the stress is not. Its quadratic part undoes that
/// of σ cof(∂x/∂ξ) for a linear σ. Without it, the correction would seem to leave jumps that it does not.
#[inline(always)]
fn keep_quadratic_moments<S: Simd>(
    group: LaneGroup<S>,
    stresses: &[Mat3<Lanes<S>>; MOST_POINTS],
    jacobians: &[Mat3<Lanes<S>>; MOST_POINTS],
    kept: &mut StressMoments,
) {
    let (basis, to_stress) = (group.part.basis, -group.inverse_jacobian().cofactor());
    let mut products = [[group.zero(); 6]; MOST_MOMENTS];
    for (product, values) in products.iter_mut().zip(&basis.to_nodes) {
        let flux = value_at(values, stresses) * value_at(values, jacobians).cofactor();
        *product = symmetric_entries((flux * to_stress).symmetric_part());
    }
    for moment in basis.points()..basis.moments() {
        kept.store(group, moment, weighted_sum(&basis.from_nodes[moment], &products));
    }
}

/// ∫ t v dA, for each function v.
fn surface_forces(solid: &EnrichedSolid, tractions: &[FaceTraction]) -> Vec<[f64; 3]> {
    let space = &solid.space;
    let mut sums = vec![[0.0; 3]; space.functions.len()];
    let places = FACE_QUADRATURE.each_ref().map(|point| {
        let [a, b, c, ab, bc, ca] = point.values;
        [a + 0.5 * (ab + ca), b + 0.5 * (ab + bc), c + 0.5 * (bc + ca), 0.0]
    });
    for FaceTraction { face, forces } in tractions {
        let [a, b, c] = face.corners;
        let mid_edge_nodes =
            [[0, 1], [1, 2], [2, 0]].into_iter().zip(face.mid_edge_nodes.into_iter().flatten());
        let cell = SortedCell::new([a, b, c, u32::MAX], mid_edge_nodes);
        let places = places.map(|place| cell.order.map(|corner| place[usize::from(corner)]));
        for &shape in space.basis.shapes.iter().filter(|shape| shape.corners[2] < 3) {
            if let Some(function) = space.number_of(cell.function(shape)) {
                let force: Vec3 =
                    forces.iter().zip(places).map(|(force, place)| force * shape.value(place)).sum();
                sums[function] = (Vec3::from(sums[function]) + force).into();
            }
        }
    }
    sums
}
