//! The passes of a constitutive law over quadrature points. They are the same for every element.

use super::{LaneKernel, ScalarBuffer, ShapeGradients, TangentBatch, for_each_register, plastic_state};
use crate::fem::batch::{BatchRun, TensorBatch};
use crate::fem::law::{Law, Linearization, Seeds, Strain};
use crate::fem::plasticity::FlowRule;
use crate::math::{Lanes, Mat3, Real, WIDTH, triple};
use pulp::Simd;

/// The displacement gradient and its rate at each of the points of `run`. An elastic law reads no rate.
#[derive(Clone, Copy)]
pub struct PointStrains<'a> {
    pub run: BatchRun<'a>,
    pub gradients: &'a [TensorBatch],
    pub rates: &'a [TensorBatch],
}

impl PointStrains<'_> {
    #[inline(always)]
    fn load<L: Law, S: Simd>(&self, simd: S, point: usize, first_lane: usize) -> Strain<Lanes<S>> {
        let gradient = self.gradients[point].load(simd, first_lane);
        let rate = if L::DISSIPATIVE { self.rates[point].load(simd, first_lane) } else { gradient };
        Strain::new(gradient, rate, plastic_state(simd, self.run.history.get(point), first_lane))
    }

    #[inline(always)]
    pub fn volume<S: Simd>(&self, simd: S, point: usize, first_lane: usize) -> Lanes<S> {
        Lanes::load(simd, &self.run.points[point].volumes[first_lane..])
    }

    fn visit<K: LaneKernel>(&self, kernel: K) -> K {
        for_each_register(self.run.arch, self.run.points.len(), kernel)
    }
}

/// The plastic states that a step has changed, in a run of quadrature points.
#[derive(Default)]
pub struct Commits {
    /// How many lanes the run has.
    pub visited: usize,
    /// Each point that flowed, by its lane in the run, with its column of a `HistoryBatch`.
    pub changes: Vec<(usize, [f64; 10])>,
    /// In J: the plastic work.
    pub work: f64,
}

impl Commits {
    pub fn merge(mut self, later: Self) -> Self {
        self.changes.extend(later.changes.into_iter().map(|(place, values)| (self.visited + place, values)));
        Self { visited: self.visited + later.visited, work: self.work + later.work, ..self }
    }
}

pub trait LawKernels: Send + Sync {
    /// The energy or the dissipation potential for each unit of rest volume, and the first Piola stress P.
    fn respond(
        &self,
        strains: PointStrains,
        densities: Option<&mut ScalarBuffer>,
        stresses: &mut [TensorBatch],
    );

    /// Turns each of `directions`, a change of F, into the change of P.
    fn differentiate(
        &self,
        strains: PointStrains,
        seeds: Seeds,
        is_transposed: bool,
        directions: &mut [TensorBatch],
    );

    fn tangents(&self, strains: PointStrains, seeds: Seeds, out: &mut [TangentBatch]);

    /// The acoustic tensor Aᵢₖ = gⱼ ∂Pᵢⱼ/∂Fₖₗ gₗ, for the g of each point in `gradients`.
    fn acoustic_tensors(
        &self,
        strains: PointStrains,
        seeds: Seeds,
        gradients: &[ShapeGradients],
        out: &mut [TensorBatch],
    );

    /// Applies the return mapping of `rule`, at the end of a step of length `dt`.
    fn commit(&self, strains: PointStrains, rule: FlowRule, dt: f64, commits: &mut Commits);
}

impl<L: Law> LawKernels for L {
    fn respond(
        &self,
        strains: PointStrains,
        densities: Option<&mut ScalarBuffer>,
        stresses: &mut [TensorBatch],
    ) {
        strains.visit(StressPass { law: self, strains, densities, stresses });
    }

    fn differentiate(
        &self,
        strains: PointStrains,
        seeds: Seeds,
        is_transposed: bool,
        directions: &mut [TensorBatch],
    ) {
        strains.visit(DerivativePass { law: self, strains, seeds, is_transposed, directions });
    }

    fn tangents(&self, strains: PointStrains, seeds: Seeds, out: &mut [TangentBatch]) {
        strains.visit(TangentPass { law: self, strains, seeds, out });
    }

    fn acoustic_tensors(
        &self,
        strains: PointStrains,
        seeds: Seeds,
        gradients: &[ShapeGradients],
        out: &mut [TensorBatch],
    ) {
        strains.visit(AcousticPass { law: self, strains, seeds, gradients, out });
    }

    fn commit(&self, strains: PointStrains, rule: FlowRule, dt: f64, commits: &mut Commits) {
        // The test spares the build a kernel that a dissipative law never runs.
        if !L::DISSIPATIVE {
            strains.visit(CommitPass { law: self, strains, rule, dt, commits });
            commits.visited += WIDTH * strains.run.points.len();
        }
    }
}

struct StressPass<'a, L> {
    law: &'a L,
    strains: PointStrains<'a>,
    densities: Option<&'a mut ScalarBuffer>,
    stresses: &'a mut [TensorBatch],
}

impl<L: Law> LaneKernel for StressPass<'_, L> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let (density, stress) = self.law.respond(&self.strains.load::<L, S>(simd, point, first_lane));
        if let Some(densities) = &mut self.densities {
            density.store(&mut densities[point][first_lane..]);
        }
        self.stresses[point].store(first_lane, stress);
    }
}

struct DerivativePass<'a, L> {
    law: &'a L,
    strains: PointStrains<'a>,
    seeds: Seeds,
    is_transposed: bool,
    directions: &'a mut [TensorBatch],
}

impl<L: Law> LaneKernel for DerivativePass<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let strain = self.strains.load::<L, S>(simd, point, first_lane);
        let direction = self.directions[point].load(simd, first_lane);
        let [mut change] = self.law.linearize(strain, self.seeds).along([direction]);
        if L::DISSIPATIVE && self.is_transposed {
            change = change + self.law.transposed_rest(&strain, direction).scaled(self.seeds.gradient);
        }
        self.directions[point].store(first_lane, change);
    }
}

struct TangentPass<'a, L> {
    law: &'a L,
    strains: PointStrains<'a>,
    seeds: Seeds,
    out: &'a mut [TangentBatch],
}

impl<L: Law> LaneKernel for TangentPass<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let strain = self.strains.load::<L, S>(simd, point, first_lane);
        let linearized = self.law.linearize(strain, self.seeds);
        for (k, rows) in self.out[point].as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let mut directions = [strain.gradient; 3];
            for (l, direction) in directions.iter_mut().enumerate() {
                *direction = Mat3::from_fn(
                    #[inline(always)]
                    |i, j| strain.plastic.equivalent.constant(f64::from((i, j) == (k, l))),
                );
            }
            for (row, change) in rows.iter_mut().zip(&linearized.along(directions)) {
                row.store(first_lane, *change);
            }
        }
    }
}

struct AcousticPass<'a, L> {
    law: &'a L,
    strains: PointStrains<'a>,
    seeds: Seeds,
    gradients: &'a [ShapeGradients],
    out: &'a mut [TensorBatch],
}

impl<L: Law> LaneKernel for AcousticPass<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let strain = self.strains.load::<L, S>(simd, point, first_lane);
        let gradient = triple(
            #[inline(always)]
            |j| Lanes::load(simd, &self.gradients[point][j][first_lane..]),
        );
        let mut directions = [Mat3([[gradient[0].constant(0.0); 3]; 3]); 3];
        for (k, direction) in directions.iter_mut().enumerate() {
            direction.0[k] = gradient;
        }
        let [x, y, z] = self.law.linearize(strain, self.seeds).along(directions);
        let columns = Mat3([x.apply(gradient), y.apply(gradient), z.apply(gradient)]);
        self.out[point].store(first_lane, columns.transpose());
    }
}

struct CommitPass<'a, L> {
    law: &'a L,
    strains: PointStrains<'a>,
    rule: FlowRule,
    dt: f64,
    commits: &'a mut Commits,
}

impl<L: Law> LaneKernel for CommitPass<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, point: usize, first_lane: usize) {
        let strain = self.strains.load::<L, S>(simd, point, first_lane);
        let Some((plastic, work)) = self.law.return_map(self.rule, &strain, self.dt) else { return };
        let mut tensors = TensorBatch::ZERO;
        tensors.store(0, plastic.tensor);
        let works = (work * self.strains.volume(simd, point, first_lane)).to_array();
        let growths = (plastic.equivalent - strain.plastic.equivalent).to_array();
        let equivalents = plastic.equivalent.to_array();
        // A flow that would store more energy than it found does not happen.
        for lane in (0..Lanes::<S>::COUNT).filter(|&lane| works[lane] > 0.0 && growths[lane] > 0.0) {
            let values =
                std::array::from_fn(|row| tensors.0.as_flattened().get(row).unwrap_or(&equivalents)[lane]);
            self.commits.changes.push((self.commits.visited + WIDTH * point + first_lane + lane, values));
            self.commits.work += works[lane];
        }
    }
}
