//! Elements packed side by side, [`WIDTH`] to a batch, so that each takes one lane of a vector register.

use super::element::Element;
use crate::math::{Lanes, Mat3, Vec3, WIDTH, parallel};
use pulp::{Arch, Simd};
use std::ops::Range;

/// Work that writes to no common node is handed out in runs of this many batches.
pub const BATCHES_PER_TASK: usize = 128;

/// A number for each element of a batch.
pub type ScalarBatch = [f64; WIDTH];

/// A 3 × 3 tensor at one quadrature point of each element of a batch.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct TensorBatch(pub [[[f64; WIDTH]; 3]; 3]);

impl TensorBatch {
    pub const ZERO: Self = Self([[[0.0; WIDTH]; 3]; 3]);

    /// As many lanes as fit in a register, from lane `first`.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, first: usize) -> Mat3<Lanes<S>> {
        Mat3::from_fn(
            #[inline(always)]
            |i, j| Lanes::load(simd, &self.0[i][j][first..]),
        )
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, first: usize, tensor: Mat3<Lanes<S>>) {
        for (entry, value) in self.0.as_flattened_mut().iter_mut().zip(tensor.0.as_flattened()) {
            value.store(&mut entry[first..]);
        }
    }

    /// self += `scales` · `other`, lane by lane.
    #[inline(always)]
    pub fn add_scaled(&mut self, scales: &ScalarBatch, other: &Self) {
        for (sums, entries) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            for lane in 0..WIDTH {
                sums[lane] += scales[lane] * entries[lane];
            }
        }
    }

    /// self : `other`, lane by lane.
    #[inline(always)]
    pub fn contract(&self, other: &Self) -> ScalarBatch {
        let mut sums = [0.0; WIDTH];
        for (own, others) in self.0.as_flattened().iter().zip(other.0.as_flattened()) {
            for lane in 0..WIDTH {
                sums[lane] += own[lane] * others[lane];
            }
        }
        sums
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Mat3<f64> {
        Mat3::from_fn(|i, j| self.0[i][j][lane])
    }
}

/// The rest geometry at one quadrature point of each element of a batch.
#[derive(Clone, Copy)]
pub struct PointBatch {
    /// ∂ξ/∂X.
    pub inverse_jacobians: TensorBatch,
    /// In m³: the quadrature weight times the Jacobian.
    pub volumes: [f64; WIDTH],
}

/// The plastic state at one quadrature point of each element of a batch: its tensor by rows, then its equivalent strain.
pub type HistoryBatch = [[f64; WIDTH]; 10];

/// Some elements of one kind. Spare lanes of the last batch repeat its first element, with no volume.
#[derive(Default)]
pub struct Batches {
    pub count: usize,
    /// The quadrature points of each batch in turn.
    pub points: Vec<PointBatch>,
    /// The nodes of each lane of each batch in turn, by the model's numbers.
    pub nodes: Vec<u32>,
}

impl Batches {
    /// `connectivity` holds the nodes of each element, by their places in `positions`. The first of those is node
    /// `first_node` of the model.
    pub fn new<E: Element>(positions: &[Vec3], connectivity: &[u32], first_node: u32) -> Self {
        let count = connectivity.len().div_ceil(WIDTH * E::NODES);
        let blank = PointBatch { inverse_jacobians: TensorBatch::ZERO, volumes: [0.0; WIDTH] };
        let mut points = vec![blank; count * E::POINTS];
        let mut nodes = Vec::with_capacity(count * WIDTH * E::NODES);
        for (elements, points) in connectivity.chunks(WIDTH * E::NODES).zip(points.chunks_mut(E::POINTS)) {
            for lane in 0..WIDTH {
                let own = elements.chunks(E::NODES).nth(lane);
                let element = own.unwrap_or(&elements[..E::NODES]);
                nodes.extend(element.iter().map(|node| node + first_node));
                for (point, batch) in points.iter_mut().enumerate() {
                    let jacobian = jacobian::<E>(positions, element, point);
                    let inverse = jacobian.try_inverse().expect("a clean mesh has no flat element");
                    for (index, entry) in batch.inverse_jacobians.0.as_flattened_mut().iter_mut().enumerate()
                    {
                        entry[lane] = inverse[(index / 3, index % 3)];
                    }
                    if own.is_some() {
                        batch.volumes[lane] = E::QUADRATURE[point].weight * (jacobian.determinant() / 6.0);
                    }
                }
            }
        }
        Self { count, points, nodes }
    }

    pub fn run(&self, arch: Arch) -> BatchRun<'_> {
        BatchRun {
            arch,
            count: self.count,
            points: &self.points,
            nodes: &self.nodes,
            history: &[],
            is_multiplicative: false,
        }
    }
}

/// ∂X/∂ξ at a quadrature point.
fn jacobian<E: Element>(positions: &[Vec3], element: &[u32], point: usize) -> nalgebra::Matrix3<f64> {
    let rows = [0, 1, 2].map(|axis| {
        let mut offsets = E::nodal(0.0);
        for (index, &node) in element.iter().enumerate() {
            offsets[index] = positions[node as usize][axis] - positions[element[0] as usize][axis];
        }
        E::reference_gradient(point, &offsets)
    });
    nalgebra::Matrix3::from_fn(|i, a| rows[i][a])
}

/// Consecutive batches, with their history.
#[derive(Clone, Copy)]
pub struct BatchRun<'a> {
    pub arch: Arch,
    pub count: usize,
    pub points: &'a [PointBatch],
    pub nodes: &'a [u32],
    /// One for each of `points`, or none until something has yielded.
    pub history: &'a [HistoryBatch],
    /// Whether F = F_e F_p. Kernels then see F_e, as if the element's rest shape were its plastic one.
    pub is_multiplicative: bool,
}

impl BatchRun<'_> {
    pub fn points_per_element(&self) -> usize {
        self.points.len() / self.count
    }

    /// Σ V f over its points.
    #[inline(always)]
    pub fn integrate(&self, densities: &[ScalarBatch]) -> f64 {
        let mut sums = [0.0; WIDTH];
        for (point, densities) in self.points.iter().zip(densities) {
            for lane in 0..WIDTH {
                sums[lane] += point.volumes[lane] * densities[lane];
            }
        }
        sums.iter().sum()
    }

    pub fn part(self, batches: Range<usize>) -> Self {
        let of_batches = |each: usize| batches.start * each..batches.end * each;
        let points = of_batches(self.points_per_element());
        Self {
            count: batches.len(),
            points: &self.points[points.clone()],
            nodes: &self.nodes[of_batches(self.nodes.len() / self.count)],
            history: self.history.get(points).unwrap_or_default(),
            ..self
        }
    }

    /// Its parts in order, each with up to `points` point batches, or one element batch.
    pub fn chunks(self, points: usize) -> impl Iterator<Item = Self> {
        let length = (points / self.points_per_element()).max(1);
        (0..self.count).step_by(length).map(move |start| self.part(start..self.count.min(start + length)))
    }

    /// Merges what `measure` finds in its parts, in parallel and in order.
    pub fn reduce<T: Send>(self, measure: &(dyn Fn(BatchRun) -> T + Sync), merge: fn(T, T) -> T) -> T {
        if self.count <= BATCHES_PER_TASK {
            return measure(self);
        }
        let (low, high) = (self.part(0..self.count / 2), self.part(self.count / 2..self.count));
        let (low, high) = parallel::join(|| low.reduce(measure, merge), || high.reduce(measure, merge));
        merge(low, high)
    }
}

/// Part of a nodal vector, from node `first` on.
pub struct NodalRun<'a> {
    pub first: usize,
    pub values: &'a mut [[f64; 3]],
}
