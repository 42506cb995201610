//! Elements packed side by side, and the loop that runs a vector kernel over them.

use crate::math::{Lanes, Mat3, WIDTH};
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

    pub fn span(&self) -> Range<usize> {
        let nodes = self.corners.as_flattened().iter().map(|&node| node as usize);
        nodes.clone().fold(usize::MAX, usize::min)..nodes.fold(0, usize::max) + 1
    }

    /// As many of the elements as fit in a register, from place `first`.
    #[inline(always)]
    pub fn group<S: Simd>(&self, simd: S, first: usize) -> Group<'_, S> {
        Group {
            simd,
            corners: &self.corners[first..first + Lanes::<S>::COUNT],
            shape_gradients: Mat3::from_fn(
                #[inline(always)]
                |a, j| Lanes::load(simd, &self.shape_gradients[a][j][first..]),
            ),
            volume: Lanes::load(simd, &self.volumes[first..]),
        }
    }
}

/// One register's worth of elements.
pub struct Group<'a, S: Simd> {
    pub simd: S,
    pub corners: &'a [[u32; 4]],
    pub shape_gradients: Mat3<Lanes<S>>,
    pub volume: Lanes<S>,
}

impl<S: Simd> Group<'_, S> {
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
    fn visit<S: Simd>(&mut self, group: &Group<S>);
}

/// Runs `kernel` over `batches`, compiled for the instruction set `arch`.
pub fn run<K: Kernel>(arch: Arch, batches: &[Batch], kernel: K) -> K {
    struct Sweep<'a, K>(&'a [Batch], K);

    impl<K: Kernel> WithSimd for Sweep<'_, K> {
        type Output = K;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> K {
            let Sweep(batches, mut kernel) = self;
            for batch in batches {
                for part in 0..WIDTH / Lanes::<S>::COUNT {
                    kernel.visit(&batch.group(simd, part * Lanes::<S>::COUNT));
                }
            }
            kernel
        }
    }

    arch.dispatch(Sweep(batches, kernel))
}

/// Merges what `measure` finds in runs of `batches`, in parallel and in a fixed order.
pub fn reduce<T: Send>(
    batches: &[Batch],
    measure: &(impl Fn(&[Batch]) -> T + Sync),
    merge: fn(T, T) -> T,
) -> T {
    if batches.len() <= BATCHES_PER_TASK {
        return measure(batches);
    }
    let (low, high) = batches.split_at(batches.len() / 2);
    let (low, high) = rayon::join(|| reduce(low, measure, merge), || reduce(high, measure, merge));
    merge(low, high)
}
