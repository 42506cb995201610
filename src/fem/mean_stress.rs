//! A solid's stress over a whole step: a discrete gradient of each element's energy W by Green's strain E = (FᵀF − I)/2.
//!
//! S̄ = (S₀ + S₁)/2 + α ΔE at each point, where the second Piola stresses S = F⁻¹P are those at the ends, and one α for the
//! element makes Σ w S̄ : ΔE = ΔW (Gonzalez 2000). The forces are those of P̄ = F̄ S̄, with F̄ = (F₀ + F₁)/2. For `stvk` α is 0,
//! and this is the stress of Simo and Tarnow (1992). W includes the mean dilatation, and what yielding dissipates.
//! Under a small-strain law, I stands for each F.

use super::batch::{BATCHES_PER_TASK, BatchRun, NodalRun, TensorBatch};
use super::kernels::{CHUNK, LaneKernel, PointStrains, ScalarBuffer, TensorBuffer, for_each_register};
use super::solid::{Solid, StrainBuffer};
use crate::math::{Lanes, Mat3, Real, WIDTH, parallel};
use crate::model::{DiscreteGradient, StepEnds, work_correction};
use pulp::Simd;

/// An energy is uncertain by this fraction of itself, and of μ V (‖H‖ + ‖H‖²), where H = F − I.
const NOISE: f64 = 4.0 * f64::EPSILON;

/// A point with a smaller |det F| is flat, and has no second Piola stress.
const FLAT: f64 = 1e-12;

/// A [`TensorBatch`] as a flat vector holds it, with no alignment.
type StoredTensor = [[[f64; WIDTH]; 3]; 3];

impl DiscreteGradient for Solid {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let all = self.run(ends[1]);
        stresses.resize(all.points.len() * 9 * WIDTH, 0.0);
        let stresses: &mut [StoredTensor] = bytemuck::cast_slice_mut(stresses);
        let points = self.elements().points_per_element();
        parallel::for_each(stresses.chunks_mut(BATCHES_PER_TASK * points).enumerate(), |(task, stresses)| {
            let first = task * BATCHES_PER_TASK;
            self.set_mean_stresses(all.part(first..first + stresses.len() / points), ends, stresses);
        });
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        let (all, elements) = (self.run(ends[1]), self.elements());
        let stresses: &[StoredTensor] = bytemuck::cast_slice(stresses);
        elements.slabs.accumulate(forces, &|node| 3 * node, &|batches, skipped, values| {
            let mut out = NodalRun { first: skipped / 3, values: values.as_chunks_mut().0 };
            let mut stored = stresses[batches.start * elements.points_per_element()..].iter();
            let (mut buffers, mut stresses) = ([StrainBuffer::EMPTY; 2], [TensorBatch::ZERO; CHUNK]);
            for chunk in all.part(batches).chunks(CHUNK) {
                for (stress, stored) in stresses[..chunk.points.len()].iter_mut().zip(&mut stored) {
                    stress.0 = *stored;
                }
                if !self.is_small_strain() {
                    let strains = self.strains_at_ends(chunk, ends, &mut buffers);
                    let pass = FirstPiolaPass { strains, stresses: &mut stresses };
                    for_each_register(chunk.arch, chunk.points.len(), pass);
                }
                elements.kernels.add_divergences(chunk, -1.0, &stresses, &mut out);
            }
            0.0
        });
    }
}

impl Solid {
    fn strains_at_ends<'a>(
        &self,
        chunk: BatchRun<'a>,
        [from, to]: StepEnds,
        [first, last]: &'a mut [StrainBuffer; 2],
    ) -> [PointStrains<'a>; 2] {
        [self.strains(chunk, from, first), self.strains(chunk, to, last)]
    }

    fn set_mean_stresses(&self, run: BatchRun, ends: StepEnds, out: &mut [StoredTensor]) {
        let (mut buffers, mut stresses) = ([StrainBuffer::EMPTY; 2], [[TensorBatch::ZERO; CHUNK]; 2]);
        let mut out = out.iter_mut();
        for chunk in run.chunks(CHUNK) {
            let strains = self.strains_at_ends(chunk, ends, &mut buffers);
            let energies = [0, 1].map(|end| self.law.element_energies(strains[end], &mut stresses[end]));
            let pass = MeanStressPass {
                strains,
                energies: &energies,
                stresses: &mut stresses,
                shear_modulus: self.moduli().mu,
                is_small_strain: self.is_small_strain(),
            };
            for_each_register(chunk.arch, chunk.count, pass);
            for (stress, stored) in stresses[0][..chunk.points.len()].iter().zip(&mut out) {
                *stored = stress.0;
            }
        }
    }
}

/// F, from the displacement gradient.
#[inline(always)]
fn deformation<T: Real>(gradient: Mat3<T>) -> Mat3<T> {
    gradient.plus_identity(gradient.0[0][0].constant(1.0))
}

/// S = F⁻¹P.
#[inline(always)]
fn second_piola<T: Real>(gradient: Mat3<T>, first_piola: Mat3<T>) -> Mat3<T> {
    let deformation = deformation(gradient);
    let ratio = deformation.determinant();
    let inverse = ratio.abs().if_less(ratio.constant(FLAT), ratio.constant(0.0), ratio.recip());
    deformation.cofactor().transpose() * first_piola * inverse
}

/// Takes P at the two ends in `stresses`, and leaves S̄ in the first and ΔE in the second.
struct MeanStressPass<'a> {
    strains: [PointStrains<'a>; 2],
    /// W, for each batch of elements.
    energies: &'a [ScalarBuffer; 2],
    stresses: &'a mut [TensorBuffer; 2],
    shear_modulus: f64,
    is_small_strain: bool,
}

impl LaneKernel for MeanStressPass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let ([from, to], [means, changes]) = (&self.strains, &mut *self.stresses);
        let count = to.run.points_per_element();
        let points = batch * count..(batch + 1) * count;
        let first_energy = Lanes::load(simd, &self.energies[0][batch][first_lane..]);
        let last_energy = Lanes::load(simd, &self.energies[1][batch][first_lane..]);
        let mut defect = last_energy - first_energy;
        let mut scale = first_energy.abs() + last_energy.abs();
        let mut squared_change = defect.constant(0.0);
        for point in points.clone() {
            let first = from.gradients[point].load(simd, first_lane);
            let last = to.gradients[point].load(simd, first_lane);
            let first_stress = means[point].load(simd, first_lane);
            let last_stress = changes[point].load(simd, first_lane);
            let (sum, change) = if self.is_small_strain {
                (first_stress + last_stress, last - first)
            } else {
                (
                    second_piola(first, first_stress) + second_piola(last, last_stress),
                    deformation((first + last).scaled(0.5)).transpose() * (last - first),
                )
            };
            let (mean, change) = (sum.symmetric_part().scaled(0.5), change.symmetric_part());
            let (volume, size) =
                (to.volume(simd, point, first_lane), first.norm_squared() + last.norm_squared());
            defect = defect - (mean * change).trace() * volume;
            scale = scale + (size.sqrt() + size) * volume * self.shear_modulus;
            squared_change = squared_change + change.norm_squared() * volume;
            means[point].store(first_lane, mean);
            changes[point].store(first_lane, change);
        }
        let noise = scale * NOISE;
        let correction = work_correction(defect, noise, squared_change, noise * self.shear_modulus.recip());
        for point in points {
            let mean =
                means[point].load(simd, first_lane) + changes[point].load(simd, first_lane) * correction;
            means[point].store(first_lane, mean);
        }
    }
}

/// Turns each S̄ of `stresses` into F̄ S̄.
struct FirstPiolaPass<'a> {
    strains: [PointStrains<'a>; 2],
    stresses: &'a mut TensorBuffer,
}

impl LaneKernel for FirstPiolaPass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let [from, to] = &self.strains;
        let sum = from.gradients[point].load(simd, first_lane) + to.gradients[point].load(simd, first_lane);
        let stress = deformation(sum.scaled(0.5)) * self.stresses[point].load(simd, first_lane);
        self.stresses[point].store(first_lane, stress);
    }
}
