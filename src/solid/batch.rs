//! Elements packed side by side, and the loop that runs a vector kernel over them.

use crate::math::{Lanes, Mat3, Prefetcher, WIDTH, dispatch_narrow};
use crate::plasticity::Permanent;
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

/// Work that writes to no shared node is handed out in runs of this many batches.
pub const BATCHES_PER_TASK: usize = 128;

/// One element's geometry at rest.
#[derive(Clone, Copy)]
pub struct Element {
    pub corners: [u32; 4],
    pub shape_gradients: nalgebra::Matrix3<f64>,
    pub volume: f64,
}

impl Element {
    pub fn least_altitude(&self) -> f64 {
        let steepest = self
            .shape_gradients
            .row_iter()
            .map(|row| row.norm())
            .fold(self.shape_gradients.row_sum().norm(), f64::max);
        steepest.recip()
    }
}

/// [`WIDTH`] elements side by side. Spare places repeat an element with no volume.
#[repr(align(64))]
pub struct Batch {
    /// Row a holds the gradient of the shape function of corner a + 1.
    shape_gradients: [[[f64; WIDTH]; 3]; 3],
    pub volumes: [f64; WIDTH],
    pub corners: [[u32; 4]; WIDTH],
}

/// The [`Permanent`] state of a batch: its tensor by rows, then its equivalent strain.
pub type PlasticBatch = [[f64; WIDTH]; 10];

/// A run of batches, with what they remember.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub arch: Arch,
    pub batches: &'a [Batch],
    /// Empty until something has yielded.
    pub plastic: &'a [PlasticBatch],
    /// Whether F = F_e F_p. Kernels then see F_e, as if the element's rest shape were its plastic one.
    pub is_multiplicative: bool,
}

impl<'a> Span<'a> {
    pub fn elastic(arch: Arch, batches: &'a [Batch]) -> Self {
        Self { arch, batches, plastic: &[], is_multiplicative: false }
    }

    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            batches: &self.batches[range.clone()],
            plastic: self.plastic.get(range).unwrap_or_default(),
            ..self
        }
    }

    /// As many elements of batch `index` as fit in a register, from place `first`.
    #[inline(always)]
    pub fn group<S: Simd>(self, simd: S, index: usize, first: usize) -> Group<'a, S> {
        let (batch, plastic) = (&self.batches[index], self.plastic.get(index));
        let mut group = Group {
            simd,
            corners: &batch.corners[first..first + Lanes::<S>::COUNT],
            shape_gradients: Mat3::from_fn(
                #[inline(always)]
                |a, j| Lanes::load(simd, &batch.shape_gradients[a][j][first..]),
            ),
            volume: Lanes::load(simd, &batch.volumes[first..]),
            first,
            plastic,
            is_reshaped: self.is_multiplicative && plastic.is_some(),
        };
        if group.is_reshaped {
            group.shape_gradients = group.shape_gradients + group.shape_gradients * group.permanent().tensor;
        }
        group
    }

    /// Runs `kernel` over it, compiled for its instruction set.
    pub fn run<K: Kernel>(self, kernel: K) -> K {
        struct Sweep<'a, K>(Span<'a>, K);

        impl<K: Kernel> WithSimd for Sweep<'_, K> {
            type Output = K;

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) -> K {
                let Sweep(span, mut kernel) = self;
                let prefetcher = Prefetcher::new();
                for (index, batch) in span.batches.iter().enumerate() {
                    // A solve between two sweeps has pushed the batches out of the cache.
                    for offset in (0..size_of::<Batch>()).step_by(align_of::<Batch>()) {
                        prefetcher.fetch(batch, (2 * size_of::<Batch>() + offset) as isize);
                    }
                    for part in 0..WIDTH / Lanes::<S>::COUNT {
                        kernel.visit(&span.group(simd, index, part * Lanes::<S>::COUNT));
                    }
                }
                kernel
            }
        }

        if K::IS_HOT {
            self.arch.dispatch(Sweep(self, kernel))
        } else {
            dispatch_narrow(self.arch, Sweep(self, kernel))
        }
    }

    /// Merges what `measure` finds in its parts, in parallel and in order.
    pub fn reduce<T: Send>(self, measure: &(impl Fn(Span) -> T + Sync), merge: fn(T, T) -> T) -> T {
        let count = self.batches.len();
        if count <= BATCHES_PER_TASK {
            return measure(self);
        }
        let (low, high) = (self.part(0..count / 2), self.part(count / 2..count));
        let (low, high) = rayon::join(|| low.reduce(measure, merge), || high.reduce(measure, merge));
        merge(low, high)
    }
}

/// Part of a nodal vector, from node `first` on.
pub struct NodalRun<'a> {
    pub first: usize,
    pub values: &'a mut [[f64; 3]],
}

impl Batch {
    pub fn new(elements: impl Iterator<Item = Element>) -> Self {
        let mut elements: Vec<Element> = elements.collect();
        elements.resize(WIDTH, Element { volume: 0.0, ..elements[0] });
        Self {
            shape_gradients: Mat3::from_fn(|a, j| {
                std::array::from_fn(|lane| elements[lane].shape_gradients[(a, j)])
            })
            .0,
            volumes: std::array::from_fn(|lane| elements[lane].volume),
            corners: std::array::from_fn(|lane| elements[lane].corners),
        }
    }

    pub fn nodes(&self) -> Range<usize> {
        let nodes = self.corners.as_flattened().iter().map(|&node| node as usize);
        nodes.clone().fold(usize::MAX, usize::min)..nodes.fold(0, usize::max) + 1
    }
}

/// One register's worth of elements.
pub struct Group<'a, S: Simd> {
    pub simd: S,
    pub corners: &'a [[u32; 4]],
    pub shape_gradients: Mat3<Lanes<S>>,
    pub volume: Lanes<S>,
    /// Its place in its batch.
    first: usize,
    plastic: Option<&'a PlasticBatch>,
    /// Whether `shape_gradients` are those of the plastic shape.
    is_reshaped: bool,
}

impl<S: Simd> Group<'_, S> {
    #[inline(always)]
    pub fn permanent(&self) -> Permanent<Lanes<S>> {
        let values = self.plastic.unwrap_or(&[[0.0; WIDTH]; 10]);
        Permanent {
            tensor: Mat3::from_fn(
                #[inline(always)]
                |i, j| Lanes::load(self.simd, &values[3 * i + j][self.first..]),
            ),
            equivalent: Lanes::load(self.simd, &values[9][self.first..]),
        }
    }

    /// F − I, or F_e − I.
    #[inline(always)]
    pub fn displacement_gradient(&self, displacement: &[f64]) -> Mat3<Lanes<S>> {
        let gradient = self.gradient(displacement);
        if self.is_reshaped { gradient + self.permanent().tensor } else { gradient }
    }

    /// The gradient of a nodal field within each element.
    #[inline(always)]
    pub fn gradient(&self, field: &[f64]) -> Mat3<Lanes<S>> {
        let field = field.as_chunks::<3>().0;
        let mut values = [[[0.0; WIDTH]; 3]; 4];
        for (lane, corners) in self.corners.iter().enumerate() {
            for (values, &node) in values.iter_mut().zip(corners) {
                [values[0][lane], values[1][lane], values[2][lane]] = field[node as usize];
            }
        }
        let edges = Mat3::from_fn(
            #[inline(always)]
            |i, a| Lanes::load(self.simd, &values[a + 1][i]) - Lanes::load(self.simd, &values[0][i]),
        );
        edges * self.shape_gradients
    }

    /// Row a holds the force on corner a + 1 that balances `stress`. Corner 0 takes minus their sum.
    #[inline(always)]
    pub fn corner_loads(&self, stress: Mat3<Lanes<S>>) -> Mat3<Lanes<S>> {
        self.shape_gradients * (stress * self.volume).transpose()
    }

    /// Adds `loads`, as [`Self::corner_loads`] gives them, to the corners.
    #[inline(always)]
    pub fn add_loads(&self, loads: Mat3<Lanes<S>>, out: &mut NodalRun) {
        let Mat3(rows) = Mat3::from_fn(
            #[inline(always)]
            |a, i| loads.0[a][i].to_array(),
        );
        for (lane, corners) in self.corners.iter().enumerate() {
            let mut total = [0.0; 3];
            for (row, &node) in rows.iter().zip(&corners[1..]) {
                let value = &mut out.values[node as usize - out.first];
                for i in 0..3 {
                    value[i] += row[i][lane];
                    total[i] += row[i][lane];
                }
            }
            let value = &mut out.values[corners[0] as usize - out.first];
            for i in 0..3 {
                value[i] -= total[i];
            }
        }
    }
}

/// Work on each group of elements in turn.
pub trait Kernel {
    /// Whether it runs so often that it is worth compiling for the widest registers.
    const IS_HOT: bool = false;

    fn visit<S: Simd>(&mut self, group: &Group<S>);
}
