//! Cauchy stresses and volumes at the quadrature points, and their means over each element.

use super::batch::{BatchRun, TensorBatch};
use super::element::empty_sum;
use super::kernels::{CHUNK, LaneKernel, PointStrains, for_each_register, plastic_state};
use super::material::{Deformation, Moduli};
use super::recovery::StressPeak;
use super::solid::{Solid, StrainBuffer};
use crate::math::{Lanes, Mat3, Real, WIDTH};
use crate::model::Kinematics;
use pulp::Simd;

/// A point with a smaller |J| has no Cauchy stress, and reports none.
const FLAT: f64 = 1e-12;

/// A state whose stress is to be reported.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub at: Kinematics<'a>,
    /// For a method that solves a linear problem and warps the result: its linear displacement, whose small strain
    /// gives the stress by Hooke's law.
    pub linear: Option<&'a [f64]>,
}

impl<'a> From<Kinematics<'a>> for Observation<'a> {
    fn from(at: Kinematics<'a>) -> Self {
        Self { at, linear: None }
    }
}

/// Totals over the quadrature points of a set of elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct StressSummary {
    /// Elements with J ≤ 0 at a quadrature point.
    pub inverted: usize,
    /// The largest von Mises stress, and its element.
    pub peak: StressPeak,
    /// No principal stress is larger.
    pub tension_bound: f64,
    pub volume: f64,
}

impl StressSummary {
    pub fn merge(self, other: Self) -> Self {
        Self {
            inverted: self.inverted + other.inverted,
            peak: self.peak.max(other.peak),
            tension_bound: self.tension_bound.max(other.tension_bound),
            volume: self.volume + other.volume,
        }
    }
}

/// The means over one element, by rest volume.
#[derive(Clone, Copy)]
pub struct ElementStress {
    /// The Cauchy stress σ.
    pub stress: Mat3<f64>,
    /// J = det F.
    pub volume_ratio: f64,
    /// The equivalent plastic strain.
    pub plastic_strain: f64,
}

#[inline(always)]
pub fn von_mises<T: Real>(cauchy: Mat3<T>) -> T {
    (cauchy.deviator().norm_squared() * 1.5).sqrt()
}

impl Solid {
    pub fn summary(&self, observed: Observation) -> StressSummary {
        let summarize = |run: BatchRun| {
            let mut totals = LaneTotals::default();
            self.for_each_chunk(run, observed, &mut |points| {
                for_each_register(
                    run.arch,
                    points.strains.run.count,
                    SummaryPass { points, totals: &mut totals },
                );
                totals.earlier_batches += points.strains.run.count;
            });
            StressSummary {
                inverted: totals.inverted.iter().sum::<f64>() as usize,
                peak: totals.peak(run),
                tension_bound: totals.tension_bound.into_iter().fold(0.0, f64::max),
                volume: totals.volume.iter().sum(),
            }
        };
        self.run(observed.at).reduce(&summarize, StressSummary::merge)
    }

    /// One for each element.
    pub fn stresses(&self, observed: Observation) -> Vec<ElementStress> {
        let list = |run: BatchRun| self.stresses_in(run, observed);
        let mut stresses = self.run(observed.at).reduce(&list, |low, high| [low, high].concat());
        stresses.truncate(self.elements().count);
        stresses
    }

    /// The Cauchy stress at each quadrature point of each element in turn.
    pub fn point_stresses(&self, observed: Observation) -> Vec<Mat3<f64>> {
        self.list_point_stresses(observed, f64::NEG_INFINITY)
    }

    /// The same, but zero at the points that are inverted.
    pub fn uninverted_point_stresses(&self, observed: Observation) -> Vec<Mat3<f64>> {
        self.list_point_stresses(observed, 0.0)
    }

    /// The stress is zero wherever J ≤ `least_volume_ratio`.
    fn list_point_stresses(&self, observed: Observation, least_volume_ratio: f64) -> Vec<Mat3<f64>> {
        let per_element = self.elements().points_per_element();
        let list = |run: BatchRun| {
            let mut stresses = Vec::with_capacity(WIDTH * run.points.len());
            let mut tensors = [TensorBatch::ZERO; CHUNK];
            self.for_each_chunk(run, observed, &mut |points| {
                let count = points.strains.run.points.len();
                for_each_register(
                    run.arch,
                    count,
                    CauchyPass { points, least_volume_ratio, out: &mut tensors },
                );
                for batch in tensors[..count].chunks(per_element) {
                    for lane in 0..WIDTH {
                        stresses.extend(batch.iter().map(|point| point.lane(lane)));
                    }
                }
            });
            stresses
        };
        let mut stresses = self.run(observed.at).reduce(&list, |low, high| [low, high].concat());
        stresses.truncate(per_element * self.elements().count);
        stresses
    }

    /// One for each of the points of `run`.
    pub(super) fn cauchy_batches(&self, run: BatchRun, observed: Observation) -> Vec<TensorBatch> {
        let mut tensors = vec![TensorBatch::ZERO; run.points.len()];
        let mut done = 0;
        self.for_each_chunk(run, observed, &mut |points| {
            let count = points.strains.run.points.len();
            let pass =
                CauchyPass { points, least_volume_ratio: f64::NEG_INFINITY, out: &mut tensors[done..] };
            for_each_register(run.arch, count, pass);
            done += count;
        });
        tensors
    }

    /// One for each lane.
    fn stresses_in(&self, run: BatchRun, observed: Observation) -> Vec<ElementStress> {
        let mut stresses = Vec::with_capacity(WIDTH * run.count);
        self.for_each_chunk(run, observed, &mut |points| {
            for_each_register(
                run.arch,
                points.strains.run.count,
                MeanPass { points, stresses: &mut stresses },
            );
        });
        stresses
    }

    pub(super) fn for_each_chunk(
        &self,
        run: BatchRun,
        observed: Observation,
        visit: &mut dyn FnMut(PointStresses),
    ) {
        let (mut buffer, mut tensors) = (StrainBuffer::EMPTY, [TensorBatch::ZERO; CHUNK]);
        for chunk in run.chunks(CHUNK) {
            let strains = self.strains(chunk, observed.at, &mut buffer);
            let form = if let Some(linear) = observed.linear {
                self.elements().kernels.gradients(chunk, linear, &mut tensors);
                TensorForm::LinearGradient(self.moduli())
            } else {
                self.law.stresses(strains, &mut tensors);
                if self.law.is_small_strain { TensorForm::Cauchy } else { TensorForm::FirstPiola }
            };
            visit(PointStresses {
                strains,
                per_element: chunk.points_per_element(),
                tensors: &tensors,
                form,
            });
        }
    }
}

#[derive(Clone, Copy)]
enum TensorForm {
    Cauchy,
    FirstPiola,
    /// The gradient of a linear displacement, in a material of these moduli.
    LinearGradient(Moduli),
}

/// What gives the Cauchy stress at each quadrature point of a chunk.
#[derive(Clone, Copy)]
pub(super) struct PointStresses<'a> {
    pub strains: PointStrains<'a>,
    per_element: usize,
    tensors: &'a [TensorBatch],
    form: TensorForm,
}

impl PointStresses<'_> {
    /// σ = P Fᵀ / J, and J.
    #[inline(always)]
    pub fn cauchy<S: Simd>(&self, simd: S, point: usize, first_lane: usize) -> (Mat3<Lanes<S>>, Lanes<S>) {
        let deformation = Deformation::new(self.strains.gradients[point].load(simd, first_lane));
        let (tensor, j) = (self.tensors[point].load(simd, first_lane), deformation.volume_change() + 1.0);
        let stress = match self.form {
            TensorForm::Cauchy => tensor,
            TensorForm::LinearGradient(moduli) => moduli.hooke(tensor.symmetric_part()).1,
            TensorForm::FirstPiola => {
                tensor
                    * deformation.gradient().transpose()
                    * j.abs().if_less(j.constant(FLAT), j.constant(0.0), j.recip())
            }
        };
        (stress, j)
    }

    #[inline(always)]
    fn of_batch(&self, batch: usize) -> std::ops::Range<usize> {
        batch * self.per_element..(batch + 1) * self.per_element
    }
}

/// A [`StressSummary`] for each lane of a register.
#[derive(Default)]
#[repr(C, align(64))]
struct LaneTotals {
    inverted: [f64; WIDTH],
    max_stress: [f64; WIDTH],
    /// The batch of the run that has `max_stress`.
    peak_batch: [f64; WIDTH],
    tension_bound: [f64; WIDTH],
    volume: [f64; WIDTH],
    /// The batches of the run before the present chunk.
    earlier_batches: usize,
}

impl LaneTotals {
    fn peak(&self, run: BatchRun) -> StressPeak {
        let nodes_per_element = run.nodes.len() / (WIDTH * run.count);
        let of_lane = |lane: usize| {
            let nodes = &run.nodes[(WIDTH * self.peak_batch[lane] as usize + lane) * nodes_per_element..];
            StressPeak { von_mises: self.max_stress[lane], nodes: [nodes[0], nodes[1], nodes[2], nodes[3]] }
        };
        (0..WIDTH).map(of_lane).fold(StressPeak::default(), StressPeak::max)
    }
}

struct SummaryPass<'a> {
    points: PointStresses<'a>,
    totals: &'a mut LaneTotals,
}

impl LaneKernel for SummaryPass<'_> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let totals = &mut *self.totals;
        let zero = Lanes::load(simd, &[0.0; WIDTH]);
        let number = zero.constant((totals.earlier_batches + batch) as f64);
        let mut is_inverted = zero;
        for point in self.points.of_batch(batch) {
            let (stress, j) = self.points.cauchy(simd, point, first_lane);
            let volume = self.points.strains.volume(simd, point, first_lane);
            // Spare lanes do not flow with the element that they repeat, so they are left out.
            let equivalent = zero.if_less(volume, von_mises(stress), zero);
            let tension = zero.if_less(volume, (stress.trace() + equivalent * 2.0) * (1.0 / 3.0), zero);
            let peak = Lanes::load(simd, &totals.max_stress[first_lane..]);
            let peak_batch = Lanes::load(simd, &totals.peak_batch[first_lane..]);
            peak.if_less(equivalent, number, peak_batch).store(&mut totals.peak_batch[first_lane..]);
            peak.if_less(equivalent, equivalent, peak).store(&mut totals.max_stress[first_lane..]);
            let bound = Lanes::load(simd, &totals.tension_bound);
            bound.if_less(tension, tension, bound).store(&mut totals.tension_bound);
            is_inverted = zero.if_less(j, is_inverted, zero.if_less(volume, zero + 1.0, zero));
            (Lanes::load(simd, &totals.volume) + j * volume).store(&mut totals.volume);
        }
        (Lanes::load(simd, &totals.inverted) + is_inverted).store(&mut totals.inverted);
    }
}

struct CauchyPass<'a> {
    points: PointStresses<'a>,
    least_volume_ratio: f64,
    out: &'a mut [TensorBatch],
}

impl LaneKernel for CauchyPass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let (mut stress, j) = self.points.cauchy(simd, point, first_lane);
        let least = j.constant(self.least_volume_ratio);
        for entry in stress.0.as_flattened_mut() {
            *entry = least.if_less(j, *entry, j.constant(0.0));
        }
        self.out[point].store(first_lane, stress);
    }
}

struct MeanPass<'a> {
    points: PointStresses<'a>,
    stresses: &'a mut Vec<ElementStress>,
}

impl LaneKernel for MeanPass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let (strains, zero) = (self.points.strains, empty_sum(Lanes::load(simd, &[0.0; WIDTH])));
        let mut total_volume = zero;
        for point in self.points.of_batch(batch) {
            total_volume = total_volume + strains.volume(simd, point, first_lane);
        }
        let (mut stress, mut volume_ratio, mut plastic_strain) = (Mat3([[zero; 3]; 3]), zero, zero);
        for point in self.points.of_batch(batch) {
            let weight = strains.volume(simd, point, first_lane) / total_volume;
            let (cauchy, j) = self.points.cauchy(simd, point, first_lane);
            let plastic = plastic_state(simd, strains.run.history.get(point), first_lane);
            stress = stress + cauchy * weight;
            volume_ratio = volume_ratio + j * weight;
            plastic_strain = plastic_strain + plastic.equivalent * weight;
        }
        let mut tensors = TensorBatch::ZERO;
        tensors.store(0, stress);
        for lane in 0..Lanes::<S>::COUNT {
            self.stresses.push(ElementStress {
                stress: tensors.lane(lane),
                volume_ratio: volume_ratio.lane(lane),
                plastic_strain: plastic_strain.lane(lane),
            });
        }
    }
}
