//! The energy U(θ̄) of the part of λ that the quadrature points leave out, for each unit of rest volume.

use crate::fem::batch::{BatchRun, ScalarBatch, TensorBatch};
use crate::fem::kernels::{CHUNK, LaneKernel, LawKernels, PointStrains, ScalarBuffer, for_each_register};
use crate::fem::law::{Seeds, VolumeMeasure};
use crate::math::{Lanes, Real, WIDTH};
use pulp::Simd;
use std::sync::Arc;

#[derive(Clone)]
pub enum VolumetricEnergy {
    /// `modulus` θ̄² / 2.
    Quadratic { modulus: f64 },
    /// `modulus` ln² J̄ / 2. Below `least_ratio` the logarithm goes on along its tangent.
    Logarithmic { modulus: f64, least_ratio: f64 },
    /// What a material's energy loses to the cap under the uniform swelling whose `measure` is θ̄.
    Difference { full: Arc<dyn LawKernels>, capped: Arc<dyn LawKernels>, measure: VolumeMeasure },
}

/// U, U′ and U″ for each batch of elements.
#[derive(Default)]
pub struct VolumetricJets {
    pub energies: ScalarBuffer,
    /// The mean stress, positive in tension.
    pub pressures: ScalarBuffer,
    pub stiffnesses: ScalarBuffer,
}

impl VolumetricEnergy {
    /// At the `means` θ̄ of the batches of `run`.
    pub fn jets(&self, run: BatchRun, means: &[ScalarBatch]) -> VolumetricJets {
        let mut jets = VolumetricJets::default();
        match *self {
            Self::Quadratic { modulus } => {
                for (batch, means) in means.iter().enumerate() {
                    jets.energies[batch] = means.map(|mean| 0.5 * modulus * mean * mean);
                    jets.pressures[batch] = means.map(|mean| modulus * mean);
                    jets.stiffnesses[batch] = [modulus; WIDTH];
                }
            }
            Self::Logarithmic { modulus, least_ratio } => {
                for_each_register(
                    run.arch,
                    run.count,
                    LogarithmPass { modulus, least_ratio, means, jets: &mut jets },
                );
            }
            Self::Difference { ref full, ref capped, measure } => {
                jets.add_uniform(&**full, 1.0, measure, run, means);
                jets.add_uniform(&**capped, -1.0, measure, run, means);
            }
        }
        jets
    }
}

impl VolumetricJets {
    /// Adds `sign` times the energy of `law` at F = (1 + e(θ̄)) I, by the chain rule.
    fn add_uniform(
        &mut self,
        law: &dyn LawKernels,
        sign: f64,
        measure: VolumeMeasure,
        run: BatchRun,
        means: &[ScalarBatch],
    ) {
        let uniform: Vec<[[f64; 3]; WIDTH]> =
            means.iter().map(|means| means.map(|mean| measure.uniform_strain(mean))).collect();
        let [mut gradients, mut stresses, mut changes] = [[TensorBatch::ZERO; CHUNK]; 3];
        for (batch, jets) in uniform.iter().enumerate() {
            for axis in 0..3 {
                gradients[batch].0[axis][axis] = jets.map(|[strain, ..]| strain);
                changes[batch].0[axis][axis] = [1.0; WIDTH];
            }
        }
        let one_point_each = BatchRun { points: &run.points[..run.count], history: &[], ..run };
        let strains = PointStrains { run: one_point_each, gradients: &gradients, rates: &gradients };
        let mut densities = ScalarBuffer::default();
        law.respond(strains, Some(&mut densities), &mut stresses);
        law.differentiate(strains, Seeds::elastic(1.0), false, &mut changes);
        for (batch, jets) in uniform.iter().enumerate() {
            for (lane, [_, slope, curvature]) in jets.iter().enumerate() {
                let (stress, stiffness) =
                    (stresses[batch].lane(lane).trace(), changes[batch].lane(lane).trace());
                self.energies[batch][lane] += sign * densities[batch][lane];
                self.pressures[batch][lane] += sign * stress * slope;
                self.stiffnesses[batch][lane] += sign * (stiffness * slope * slope + stress * curvature);
            }
        }
    }
}

struct LogarithmPass<'a> {
    modulus: f64,
    least_ratio: f64,
    means: &'a [ScalarBatch],
    jets: &'a mut VolumetricJets,
}

impl LaneKernel for LogarithmPass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let mean = Lanes::load(simd, &self.means[batch][first_lane..]);
        let floor = mean.constant(self.least_ratio - 1.0);
        let clamped = mean.if_less(floor, floor, mean);
        let slope = (clamped + 1.0).recip();
        let log = clamped.ln_1p() + slope * (mean - clamped);
        let softening = mean.if_less(floor, mean.constant(0.0), log);
        (log * log * (0.5 * self.modulus)).store(&mut self.jets.energies[batch][first_lane..]);
        (log * slope * self.modulus).store(&mut self.jets.pressures[batch][first_lane..]);
        ((-softening + 1.0) * slope * slope * self.modulus)
            .store(&mut self.jets.stiffnesses[batch][first_lane..]);
    }
}
