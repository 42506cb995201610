//! The stress and the volume ratio at the corners of quadratic elements, extrapolated from their four points.

use crate::fem::batch::{BatchRun, TensorBatch};
use crate::fem::kernels::{CHUNK, LaneKernel, for_each_register, plastic_state};
use crate::fem::plasticity::{Additive, Creep, FlowRule, Multiplicative, VonMises};
use crate::fem::stress::PointStresses;
use crate::fem::{Observation, Solid, von_mises};
use crate::math::{Lanes, Mat3, Real, WIDTH, dot};
use pulp::Simd;

/// √5. Corner q lies on the line from the centroid through point q, this many times as far.
const EXTRAPOLATION: f64 = 2.236_067_977_499_79;

/// One batch of elements. Spare lanes are zero, but for their `stresses`.
#[derive(Clone, Copy)]
pub struct CornerBatch {
    /// The Cauchy stress at each corner, and its von Mises value.
    pub stresses: [TensorBatch; 4],
    pub von_mises: [[f64; WIDTH]; 4],
    /// 1 where J ≤ 0 at a point or a corner.
    pub is_inverted: [f64; WIDTH],
    /// In m³, as deformed.
    pub volumes: [f64; WIDTH],
}

impl CornerBatch {
    const ZERO: Self = Self {
        stresses: [TensorBatch::ZERO; 4],
        von_mises: [[0.0; WIDTH]; 4],
        is_inverted: [0.0; WIDTH],
        volumes: [0.0; WIDTH],
    };
}

impl Solid {
    pub(super) fn for_each_corner_batch(
        &self,
        run: BatchRun,
        observed: Observation,
        visit: &mut dyn FnMut(&CornerBatch),
    ) {
        let surface = self.flow_rule().map(|rule| yield_surface(rule, self.moduli().mu));
        let mut batches = [CornerBatch::ZERO; CHUNK / 4];
        // F is linear within a straight-sided element, but F_e is not.
        let mut total_gradients =
            (run.is_multiplicative && !run.history.is_empty()).then(|| vec![TensorBatch::ZERO; CHUNK]);
        self.for_each_chunk(run, observed, &mut |points| {
            let chunk = points.strains.run;
            if let Some(gradients) = &mut total_gradients {
                let unsplit = BatchRun { is_multiplicative: false, ..chunk };
                self.elements().kernels.gradients(unsplit, observed.at.displacement, gradients);
            }
            let gradients = total_gradients.as_deref().unwrap_or(points.strains.gradients);
            let pass = CornerPass { points, gradients, surface, out: &mut batches };
            for_each_register(run.arch, chunk.count, pass);
            batches[..chunk.count].iter().for_each(&mut *visit);
        });
    }
}

/// The rules that yield at a norm ε of the strain's deviator do so at a von Mises stress of √6 μ ε.
fn yield_surface(rule: FlowRule, mu: f64) -> VonMises {
    match rule {
        FlowRule::VonMises(surface) => surface,
        FlowRule::Additive(Additive { yield_strain, .. })
        | FlowRule::Creep(Creep { yield_strain, .. })
        | FlowRule::Multiplicative(Multiplicative { yield_strain, .. }) => {
            VonMises { yield_stress: 6.0_f64.sqrt() * mu * yield_strain, hardening: 0.0 }
        }
    }
}

struct CornerPass<'a> {
    points: PointStresses<'a>,
    /// F − I at each point.
    gradients: &'a [TensorBatch],
    surface: Option<VonMises>,
    out: &'a mut [CornerBatch],
}

impl LaneKernel for CornerPass<'_> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let (strains, out) = (self.points.strains, &mut self.out[batch]);
        let zero = Lanes::load(simd, &[0.0; WIDTH]);
        let is_used = zero.if_less(strains.volume(simd, 4 * batch, first_lane), zero + 1.0, zero);
        let mut stresses = [Mat3([[zero; 3]; 3]); 4];
        let mut mean_stress = stresses[0];
        let mut mean_gradient = stresses[0];
        let mut volume = zero;
        let mut is_inverted = zero;
        for (point, stored) in (4 * batch..).zip(&mut stresses) {
            let (stress, j) = self.points.cauchy(simd, point, first_lane);
            *stored = stress;
            mean_stress = mean_stress + stress.scaled(0.25);
            mean_gradient = mean_gradient + self.gradients[point].load(simd, first_lane).scaled(0.25);
            volume = volume + j * strains.volume(simd, point, first_lane);
            is_inverted = zero.if_less(j, is_inverted, is_used);
        }
        let mut factors = [zero + EXTRAPOLATION; 4];
        if let Some(surface) = self.surface {
            let mut plastic_strains = [zero; 4];
            for (point, strain) in (4 * batch..).zip(&mut plastic_strains) {
                *strain = plastic_state(simd, strains.run.history.get(point), first_lane).equivalent;
            }
            limit(surface, &stresses, mean_stress, plastic_strains, &mut factors);
        }
        for corner in 0..4 {
            let stress = mean_stress + (stresses[corner] - mean_stress) * factors[corner];
            out.stresses[corner].store(first_lane, stress);
            zero.if_less(is_used, von_mises(stress), zero).store(&mut out.von_mises[corner][first_lane..]);
            let offset = self.gradients[4 * batch + corner].load(simd, first_lane) - mean_gradient;
            let j = (mean_gradient + offset.scaled(EXTRAPOLATION)).plus_identity(zero + 1.0).determinant();
            is_inverted = zero.if_less(j, is_inverted, is_used);
        }
        volume.store(&mut out.volumes[first_lane..]);
        is_inverted.store(&mut out.is_inverted[first_lane..]);
    }
}

/// Shortens the `factors` of extrapolation, so that no corner passes the yield `surface`, or any point that lies beyond
/// it. Scaling the deviator instead would leave a traction on a free surface.
#[inline(always)]
fn limit<T: Real>(
    surface: VonMises,
    stresses: &[Mat3<T>; 4],
    mean: Mat3<T>,
    plastic_strains: [T; 4],
    factors: &mut [T; 4],
) {
    let zero = factors[0].constant(0.0);
    let mut largest_shear = zero;
    let mut mean_strain = zero;
    for (stress, strain) in stresses.iter().zip(plastic_strains) {
        largest_shear = larger(largest_shear, stress.deviator().norm_squared());
        mean_strain = mean_strain + strain * 0.25;
    }
    let center = mean.deviator();
    for corner in 0..4 {
        let strain = larger(zero, mean_strain + (plastic_strains[corner] - mean_strain) * EXTRAPOLATION);
        let yield_stress = strain * surface.hardening + surface.yield_stress;
        let radius_squared = larger(largest_shear, yield_stress * yield_stress * (2.0 / 3.0));
        // The positive root t of ‖center + t direction‖² = radius².
        let direction = stresses[corner].deviator() - center;
        let a = direction.norm_squared();
        let b = dot(center.0[0], direction.0[0])
            + dot(center.0[1], direction.0[1])
            + dot(center.0[2], direction.0[2]);
        let room = larger(zero, radius_squared - center.norm_squared());
        let root = ((b * b + a * room).sqrt() - b) / a;
        factors[corner] = root.if_less(factors[corner], larger(zero + 1.0, root), factors[corner]);
    }
}

#[inline(always)]
fn larger<T: Real>(a: T, b: T) -> T {
    a.if_less(b, b, a)
}
