//! The forces that the mesh's stress leaves unbalanced on the functions that the mesh lacks.
//!
//! Tractions are known from the loads. The body force is whatever else balances the stress at the nodes: gravity,
//! inertia and drag together. So the residual needs no acceleration, and is the same for every method and for a mode.

use super::basis::{MOST_POINTS, MOST_SHAPES, ShapeKind};
use super::enriched::EnrichedSolid;
use super::lanes::{FunctionSums, LaneGroup, Pass, Wide, symmetric_entries, weighted_sum};
use super::space::SortedCell;
use crate::math::{Lanes, Mat3, Real, Vec3, dense, dot};
use crate::mesh::FACE_QUADRATURE;
use crate::scene::FaceTraction;
use pulp::Simd;

/// What a batch keeps of the mesh's stress σ.
#[derive(Clone, Default)]
pub struct StressMoments {
    pub moments: [[Wide; 6]; MOST_POINTS],
    /// ∫ σ : C⁻¹ σ dV over the batch.
    pub energy_norm: f64,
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
        let stresses = parts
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
        for part in &solid.parts {
            let works = part.add(&BodyForces { solid, accelerations: &accelerations }, &mut residual);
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
            let mut jacobian = none[0];
            for (moment, &value) in jacobians.iter().zip(values) {
                jacobian = jacobian + moment.scaled(value);
            }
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
        let mut forces = [[zero; 3]; MOST_SHAPES];
        for moment in 0..basis.points() {
            group.add_divergence(moment, fluxes[moment], &mut forces);
            let stress = stresses[moment].symmetric_part();
            kept.energy_norm += group.energy_norm(stress, group.part.bulk_modulus(moment)).sum();
            for (entry, kept) in symmetric_entries(stress).into_iter().zip(&mut kept.moments[moment]) {
                group.store(entry, kept);
            }
        }
        group.scatter_field(&forces, sums);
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

/// In N/kg, at each carrier: the body force that balances its `unbalanced` force. Where a pin or a contact adds a
/// reaction to that, it is the mean of the other carriers nearby.
fn specific_body_forces(solid: &EnrichedSolid, unbalanced: &[[f64; 3]]) -> Vec<[f64; 3]> {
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
/// out of it. Each batch keeps its part of [`Imbalance::lumping_work`].
struct BodyForces<'a> {
    solid: &'a EnrichedSolid,
    accelerations: &'a [[f64; 3]],
}

impl Pass<3> for BodyForces<'_> {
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
        // Lumping integrates linear functions exactly, so only the edges of a quadratic element lack anything.
        if !self.solid.is_lumped() || basis.shapes[basis.carriers.start].kind != ShapeKind::Edge {
            return;
        }
        let excess: f64 = basis.lumping_excess[basis.carriers.start][..4].iter().sum();
        let lacking = weighted_sum(&[-excess / 6.0; 6], forces);
        let (rest, moved) = (
            group.gather_field(&self.solid.rest, 0..basis.own),
            group.gather_field(&self.solid.displacement, 0..basis.own),
        );
        let jacobian = group.reference_gradient(0, &rest[..basis.own]);
        let gradient = group.reference_gradient(0, &moved[..basis.own])
            * jacobian.cofactor().transpose()
            * jacobian.determinant().recip();
        for edge in basis.carriers.clone() {
            group.scatter(&lacking, edge, sums);
            // A curved edge turns with its element, and that is no strain.
            *work += (dot(lacking, gradient.apply(rest[edge])) - dot(lacking, moved[edge])).sum();
        }
    }
}
