//! The cap on λ, which keeps an element of several points from locking.
//!
//! Each quadrature point at which λ is large is one more constraint on the volume, and a mesh has too few DOFs to meet
//! four in each element. So the points get λ₀ = min(λ, 1.5 μ), and the rest acts on the element's mean dilatation θ̄:
//!
//! E = Σ w Ψ(F; μ, λ₀) + V U(θ̄), with θ̄ = Σ w θ(F) / V.
//!
//! With λ₀ = 0 this is the mean dilatation method of Nagtegaal, Parks and Rice (1974), which is too soft in bending and
//! has spurious modes. Viscosity's φ is capped in the same way, with θ = ∂θ/∂F : Ḟ.

mod energy;

pub use energy::VolumetricEnergy;

use super::batch::{BatchRun, ScalarBatch, TensorBatch};
use super::element::ElementKind;
use super::kernels::{
    CHUNK, LawKernels, PointStrains, RankOne, ScalarBuffer, ShapeGradients, TangentBatch, TensorBuffer,
};
use super::law::Seeds;
use super::material::Moduli;
use crate::math::WIDTH;
use crate::math::dense::vectorized;
use energy::VolumetricJets;
use std::sync::Arc;

/// The largest λ / μ at the points. It is that of ν = 0.3, so steel gets the plain element.
const CAP: f64 = 1.5;

/// `moduli` as the quadrature points of this `kind` of element get them, if that is not in full.
pub fn capped(moduli: Moduli, kind: ElementKind) -> Option<Moduli> {
    let lambda = CAP * moduli.mu;
    let is_past_round_off = moduli.lambda > lambda * (1.0 + 1e-12);
    (kind.quadrature().len() > 1 && is_past_round_off).then_some(Moduli { lambda, ..moduli })
}

#[derive(Clone)]
pub struct MeanDilatation {
    /// A law whose energy is θ, and whose stress is G = ∂θ/∂F.
    pub measure: Arc<dyn LawKernels>,
    pub energy: VolumetricEnergy,
    /// Whether it acts on the rate of θ, so that its energy is a dissipation potential.
    pub is_dissipative: bool,
}

/// The mean dilatation of the elements of one chunk.
pub struct Dilated<'a> {
    of: &'a MeanDilatation,
    strains: PointStrains<'a>,
    /// G at each point.
    slopes: TensorBuffer,
    /// One over the volume of each element, and zero in spare lanes.
    inverse_volumes: ScalarBuffer,
    volumes: ScalarBuffer,
    jets: VolumetricJets,
}

/// Σ w f over the points of each element of `run`.
#[inline(always)]
pub fn element_integrals(run: BatchRun, values: impl Fn(usize) -> ScalarBatch) -> ScalarBuffer {
    let mut sums = ScalarBuffer::default();
    let per_element = run.points_per_element();
    for (batch, sums) in sums[..run.count].iter_mut().enumerate() {
        for point in batch * per_element..(batch + 1) * per_element {
            let weighted = products(&run.points[point].volumes, &values(point));
            (0..WIDTH).for_each(|lane| sums[lane] += weighted[lane]);
        }
    }
    sums
}

#[inline(always)]
fn products(a: &ScalarBatch, b: &ScalarBatch) -> ScalarBatch {
    let mut products = *a;
    products.iter_mut().zip(b).for_each(|(a, b)| *a *= b);
    products
}

impl MeanDilatation {
    pub fn at<'a>(&'a self, strains: PointStrains<'a>) -> Dilated<'a> {
        let run = strains.run;
        let (mut dilatations, mut slopes) = (ScalarBuffer::default(), [TensorBatch::ZERO; CHUNK]);
        self.measure.respond(strains, Some(&mut dilatations), &mut slopes);
        let [mut volumes, mut inverse_volumes, mut means] = [ScalarBuffer::default(); 3];
        vectorized(
            #[inline(always)]
            || {
                if self.is_dissipative {
                    for point in 0..run.points.len() {
                        dilatations[point] = slopes[point].contract(&strains.rates[point]);
                    }
                }
                volumes = element_integrals(run, |_| [1.0; WIDTH]);
                means = element_integrals(run, |point| dilatations[point]);
                for batch in 0..run.count {
                    for (inverse, volume) in inverse_volumes[batch].iter_mut().zip(volumes[batch]) {
                        *inverse = if volume > 0.0 { volume.recip() } else { 0.0 };
                    }
                    means[batch] = products(&means[batch], &inverse_volumes[batch]);
                }
            },
        );
        let jets = self.energy.jets(run, &means[..run.count]);
        Dilated { of: self, strains, slopes, inverse_volumes, volumes, jets }
    }
}

impl Dilated<'_> {
    /// Each point of the chunk, with the batch of its element.
    #[inline(always)]
    fn points(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let per_element = self.strains.run.points_per_element();
        (0..self.strains.run.count).flat_map(move |batch| {
            (batch * per_element..(batch + 1) * per_element).map(move |point| (point, batch))
        })
    }

    /// Σ V U.
    pub fn energy(&self) -> f64 {
        let batches = self.volumes.iter().zip(&self.jets.energies).take(self.strains.run.count);
        batches.map(|(volumes, energies)| products(volumes, energies).iter().sum::<f64>()).sum()
    }

    /// Adds V U to the energy of each element.
    pub fn add_energies(&self, energies: &mut ScalarBuffer) {
        for (batch, sums) in energies[..self.strains.run.count].iter_mut().enumerate() {
            let own = products(&self.volumes[batch], &self.jets.energies[batch]);
            (0..WIDTH).for_each(|lane| sums[lane] += own[lane]);
        }
    }

    /// Adds U′ G to the first Piola stress at each point.
    pub fn add_stresses(&self, stresses: &mut [TensorBatch]) {
        self.add_pressure_times(&self.slopes, stresses);
    }

    fn add_pressure_times(&self, tensors: &[TensorBatch], sums: &mut [TensorBatch]) {
        vectorized(
            #[inline(always)]
            || {
                for (point, batch) in self.points() {
                    sums[point].add_scaled(&self.jets.pressures[batch], &tensors[point]);
                }
            },
        );
    }

    /// Adds the change of those stresses along `directions`, which are changes of F.
    pub fn add_changes(
        &self,
        seeds: Seeds,
        is_transposed: bool,
        directions: &TensorBuffer,
        changes: &mut [TensorBatch],
    ) {
        let mut turned = *directions;
        self.of.measure.differentiate(self.strains, Seeds::elastic(seeds.gradient), false, &mut turned);
        self.add_pressure_times(&turned, changes);
        let seeds = if is_transposed { Seeds { gradient_in_rate: seeds.gradient, ..seeds } } else { seeds };
        let RankOne { left, right } = &self.coupling(seeds, false);
        let (left, right) = if is_transposed { (right, left) } else { (left, right) };
        let amounts = element_integrals(self.strains.run, |point| right[point].contract(&directions[point]));
        for (point, batch) in self.points() {
            changes[point].add_scaled(&amounts[batch], &left[point]);
        }
    }

    /// Adds U′ ∂G/∂F to the tangent at each point. `scratch` is as long as `tangents`.
    pub fn add_tangents(&self, seeds: Seeds, scratch: &mut [TangentBatch], tangents: &mut [TangentBatch]) {
        self.of.measure.tangents(self.strains, Seeds::elastic(seeds.gradient), scratch);
        vectorized(
            #[inline(always)]
            || {
                for (point, batch) in self.points() {
                    for (sum, row) in tangents[point].iter_mut().zip(&scratch[point]) {
                        sum.add_scaled(&self.jets.pressures[batch], row);
                    }
                }
            },
        );
    }

    /// The same for the acoustic tensors along these `gradients`.
    pub fn add_acoustic_tensors(
        &self,
        seeds: Seeds,
        gradients: &[ShapeGradients],
        tensors: &mut [TensorBatch],
    ) {
        let mut own = [TensorBatch::ZERO; CHUNK];
        self.of.measure.acoustic_tensors(self.strains, Seeds::elastic(seeds.gradient), gradients, &mut own);
        self.add_pressure_times(&own, tensors);
    }

    /// The rest of the matrix: the change of U′ itself, which couples the points. With `project`, a negative U″ is dropped.
    pub fn coupling(&self, seeds: Seeds, project: bool) -> RankOne {
        let mut coupling = RankOne { left: [TensorBatch::ZERO; CHUNK], right: [TensorBatch::ZERO; CHUNK] };
        if self.of.is_dissipative && seeds.gradient_in_rate != 0.0 {
            coupling.right.copy_from_slice(self.strains.rates);
            self.of.measure.differentiate(
                self.strains,
                Seeds::elastic(seeds.gradient_in_rate),
                false,
                &mut coupling.right,
            );
        }
        let seed = if self.of.is_dissipative { seeds.rate } else { seeds.gradient };
        for (point, batch) in self.points() {
            let stiffnesses =
                self.jets.stiffnesses[batch].map(|own| if project { own.max(0.0) } else { own });
            coupling.left[point]
                .add_scaled(&products(&stiffnesses, &self.inverse_volumes[batch]), &self.slopes[point]);
            coupling.right[point].add_scaled(&[seed; WIDTH], &self.slopes[point]);
        }
        coupling
    }
}

#[cfg(test)]
mod tests;
