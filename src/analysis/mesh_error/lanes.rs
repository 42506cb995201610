//! The elements of one material, side by side in vector lanes, and the passes over them.

use super::basis::{HierarchicalBasis, MOST_SHAPES};
use crate::fem::ScalarBatch;
use crate::fem::material::Moduli;
use crate::linalg::Slabs;
use crate::math::{Lanes, Mat3, Real, WIDTH, dispatch_narrow, dot, triple};
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

/// The rows and columns of the six entries of a symmetric tensor.
pub const SYMMETRIC: [[usize; 2]; 6] = [[0, 0], [1, 1], [2, 2], [0, 1], [1, 2], [0, 2]];

/// Fewer batches than this are not worth handing to another thread.
const LEAST_BATCHES_PER_SLAB: usize = 16;

/// Spare lanes repeat the last element, with no volume, mass or orientation.
#[derive(Clone, Default)]
pub struct EnrichedBatch {
    /// By shape, then lane.
    pub functions: [[u32; WIDTH]; MOST_SHAPES],
    /// By quadrature point, then lane: its place among the points of the part.
    pub points: [[u32; WIDTH]; 4],
    /// ∂ξ/∂x at the centre. The correction is solved for as if the element were straight.
    pub inverse_jacobians: [[ScalarBatch; 3]; 3],
    pub volumes: ScalarBatch,
    pub masses: ScalarBatch,
    pub orientations: ScalarBatch,
}

pub struct EnrichedPart {
    pub basis: &'static HierarchicalBasis,
    pub batches: Vec<EnrichedBatch>,
    /// The functions of its elements lie in this range.
    pub functions: Range<usize>,
    pub moduli: Moduli,
    /// λ for each moment of the strain.
    pub lambdas: Vec<f64>,
    /// Whether its stress acts on the rest shape.
    pub is_small_strain: bool,
    pub is_plastic: bool,
    pub slabs: Slabs,
}

/// The run of functions that `batches` use, and their parallel schedule.
pub fn schedule(batches: &[EnrichedBatch], shapes: usize) -> (Range<usize>, Slabs) {
    let spans = Slabs::spans(batches.iter().map(|batch| batch.functions[..shapes].as_flattened()));
    let end = spans.iter().map(|span| span.end).fold(0, usize::max);
    (spans[0].start..end, Slabs::new(&spans, LEAST_BATCHES_PER_SLAB))
}

/// `K` sums for each function from `first` on.
pub struct FunctionSums<'a, const K: usize> {
    first: usize,
    values: &'a mut [[f64; K]],
}

/// Work on each register's worth of elements. It adds `K` numbers to their functions, and keeps a `Kept` for each batch.
pub trait Pass<const K: usize>: Sync {
    /// Whether it is worth compiling for the widest registers.
    const IS_HOT: bool = false;

    type Kept: Clone + Default + Send;

    fn visit<S: Simd>(&self, group: LaneGroup<S>, sums: &mut FunctionSums<K>, kept: &mut Self::Kept);
}

struct PassLoop<'a, const K: usize, P: Pass<K>> {
    pass: &'a P,
    part: &'a EnrichedPart,
    batches: Range<usize>,
    sums: FunctionSums<'a, K>,
    kept: &'a mut [P::Kept],
}

impl<const K: usize, P: Pass<K>> WithSimd for PassLoop<'_, K, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for (index, kept) in self.batches.zip(self.kept) {
            for register in 0..WIDTH / Lanes::<S>::COUNT {
                let (batch, first_lane) = (&self.part.batches[index], register * Lanes::<S>::COUNT);
                self.pass.visit(
                    LaneGroup { simd, part: self.part, batch, index, first_lane },
                    &mut self.sums,
                    kept,
                );
            }
        }
    }
}

impl EnrichedPart {
    /// `sums` has an entry for each of [`Self::functions`], or none if the pass adds to none.
    pub fn run<const K: usize, P: Pass<K>>(&self, pass: &P, sums: &mut [[f64; K]]) -> Vec<P::Kept> {
        let mut kept = vec![P::Kept::default(); self.batches.len()];
        let (start, stride) = (self.functions.start, if sums.is_empty() { 0 } else { K });
        let start_of = |function: usize| stride * (function - start);
        self.slabs.update(
            &mut kept,
            sums.as_flattened_mut(),
            &start_of,
            &|batches, kept, skipped, values| {
                let sums = FunctionSums { first: start + skipped / K, values: values.as_chunks_mut().0 };
                let work = PassLoop { pass, part: self, batches, sums, kept };
                if P::IS_HOT {
                    Arch::new().dispatch(work)
                } else {
                    dispatch_narrow(Arch::new(), work)
                }
                0.0
            },
        );
        kept
    }

    /// The same, where `sums` has an entry for each function of the solid.
    pub fn add<const K: usize, P: Pass<K>>(&self, pass: &P, sums: &mut [[f64; K]]) -> Vec<P::Kept> {
        self.run(pass, &mut sums[self.functions.clone()])
    }

    /// In Pa: the bulk modulus that this `moment` of the strain meets.
    #[inline(always)]
    pub fn bulk_modulus(&self, moment: usize) -> f64 {
        self.lambdas[moment] + 2.0 / 3.0 * self.moduli.mu
    }
}

/// A vector for each shape of each element of a register.
pub type ShapeVectors<S> = [[Lanes<S>; 3]; MOST_SHAPES];

/// The elements of one batch that fit in a register.
#[derive(Clone, Copy)]
pub struct LaneGroup<'a, S> {
    pub simd: S,
    pub part: &'a EnrichedPart,
    pub batch: &'a EnrichedBatch,
    /// The place of the batch in the part.
    pub index: usize,
    pub first_lane: usize,
}

impl<S: Simd> LaneGroup<'_, S> {
    #[inline(always)]
    pub fn zero(self) -> Lanes<S> {
        Lanes::load(self.simd, &[0.0; WIDTH])
    }

    #[inline(always)]
    pub fn load(self, values: &ScalarBatch) -> Lanes<S> {
        Lanes::load(self.simd, &values[self.first_lane..])
    }

    #[inline(always)]
    pub fn store(self, value: Lanes<S>, values: &mut ScalarBatch) {
        value.store(&mut values[self.first_lane..]);
    }

    #[inline(always)]
    pub fn inverse_jacobian(self) -> Mat3<Lanes<S>> {
        Mat3::from_fn(
            #[inline(always)]
            |i, j| self.load(&self.batch.inverse_jacobians[i][j]),
        )
    }

    /// The entries of one `shape`, from `values` that start at function `first`.
    #[inline(always)]
    pub fn gather<const K: usize>(self, values: &[[f64; K]], first: usize, shape: usize) -> [Lanes<S>; K] {
        let functions = &self.batch.functions[shape][self.first_lane..][..Lanes::<S>::COUNT];
        let mut rows = [&[0.0; K]; WIDTH];
        for (row, &function) in rows.iter_mut().zip(functions) {
            *row = &values[function as usize - first];
        }
        let mut gathered = [self.zero(); K];
        for (entry, lanes) in gathered.iter_mut().enumerate() {
            *lanes = Lanes::from_fn(
                self.simd,
                #[inline(always)]
                |lane| rows[lane][entry],
            );
        }
        gathered
    }

    /// The vectors of `field` for these `shapes`, and zero for the others.
    #[inline(always)]
    pub fn gather_field(self, field: &[[f64; 3]], shapes: Range<usize>) -> ShapeVectors<S> {
        let mut vectors = [[self.zero(); 3]; MOST_SHAPES];
        for shape in shapes {
            vectors[shape] = self.gather(field, 0, shape);
        }
        vectors
    }

    #[inline(always)]
    pub fn scatter<const K: usize>(self, values: &[Lanes<S>; K], shape: usize, sums: &mut FunctionSums<K>) {
        let functions = &self.batch.functions[shape][self.first_lane..][..Lanes::<S>::COUNT];
        for (lane, &function) in functions.iter().enumerate() {
            for (sum, value) in sums.values[function as usize - sums.first].iter_mut().zip(values) {
                *sum += value.lane(lane);
            }
        }
    }

    #[inline(always)]
    pub fn scatter_field(self, vectors: &ShapeVectors<S>, sums: &mut FunctionSums<3>) {
        for (shape, vector) in vectors[..self.part.basis.shapes.len()].iter().enumerate() {
            self.scatter(vector, shape, sums);
        }
    }

    /// A `moment` of ∂v/∂ξ, for the field v that has these `vectors` for its first shapes.
    #[inline(always)]
    pub fn reference_gradient(self, moment: usize, vectors: &[[Lanes<S>; 3]]) -> Mat3<Lanes<S>> {
        let (first, zero) = (HierarchicalBasis::first_with(moment), self.zero());
        let mut gradient = [[zero; 3]; 3];
        for (vector, slope) in vectors[first..].iter().zip(&self.part.basis.slopes[moment][first..]) {
            for (row, entry) in gradient.iter_mut().zip(vector) {
                for (sum, &slope) in row.iter_mut().zip(slope) {
                    *sum = entry.times_plus(zero.constant(slope), *sum);
                }
            }
        }
        Mat3(gradient)
    }

    /// The transpose of [`Self::reference_gradient`], for all the shapes.
    #[inline(always)]
    pub fn add_divergence(self, moment: usize, flux: Mat3<Lanes<S>>, sums: &mut ShapeVectors<S>) {
        let (first, zero) = (HierarchicalBasis::first_with(moment), self.zero());
        for (sum, slope) in sums[first..].iter_mut().zip(&self.part.basis.slopes[moment][first..]) {
            let slope = triple(
                #[inline(always)]
                |axis| zero.constant(slope[axis]),
            );
            for (sum, row) in sum.iter_mut().zip(flux.0) {
                *sum = *sum + dot(row, slope);
            }
        }
    }

    /// A `moment` of the stress, by Hooke's law, of the displacement that has these `vectors`.
    #[inline(always)]
    pub fn stress(self, moment: usize, vectors: &ShapeVectors<S>) -> Mat3<Lanes<S>> {
        let gradient = self.reference_gradient(moment, &vectors[..self.part.basis.shapes.len()])
            * self.inverse_jacobian();
        gradient
            .symmetric_part()
            .scaled(2.0 * self.part.moduli.mu)
            .plus_identity(gradient.trace() * self.part.lambdas[moment])
    }

    /// ∫ σ : C⁻¹ σ dV for one moment of a stress σ, which is twice its energy, in a material of this `bulk` modulus.
    #[inline(always)]
    pub fn energy_norm(self, stress: Mat3<Lanes<S>>, bulk: f64) -> Lanes<S> {
        let mean = stress.trace() * (1.0 / 3.0);
        (stress.deviator().norm_squared() * (0.5 / self.part.moduli.mu) + mean * mean * bulk.recip())
            * self.load(&self.batch.volumes)
    }
}

#[inline(always)]
pub fn symmetric_entries<S: Simd>(tensor: Mat3<Lanes<S>>) -> [Lanes<S>; 6] {
    let mut entries = [tensor.0[0][0]; 6];
    for (entry, [i, j]) in entries.iter_mut().zip(SYMMETRIC) {
        *entry = tensor.0[i][j];
    }
    entries
}

#[inline(always)]
pub fn symmetric_tensor<T: Copy>([xx, yy, zz, xy, yz, xz]: [T; 6]) -> Mat3<T> {
    Mat3([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
}

/// Σ `weights` · `values`.
#[inline(always)]
pub fn weighted_sum<S: Simd, const K: usize>(weights: &[f64], values: &[[Lanes<S>; K]]) -> [Lanes<S>; K] {
    let zero = values[0][0].constant(0.0);
    let mut sums = [zero; K];
    for (&weight, value) in weights.iter().zip(values) {
        for (sum, entry) in sums.iter_mut().zip(value) {
            *sum = entry.times_plus(zero.constant(weight), *sum);
        }
    }
    sums
}
