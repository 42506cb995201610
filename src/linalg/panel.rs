//! Substitution within one supernode's dense columns, three at a time.
//!
//! The kernels work in whole registers. Instead of finishing with a scalar loop, they overrun a column
//! into the next one, and a front into padding of its own.

use crate::math::dispatch_narrow;
use bytemuck::Pod;
use pulp::{Arch, Simd, WithSimd};
use std::ops::{Add, Div, Mul, Sub};

/// The entries that must follow a factor and each front: one register of the widest kind.
pub const PADDING: usize = 16;

/// The precision of a factor.
pub trait FactorScalar:
    faer::traits::RealField
    + Pod
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Into<f64>
{
    type Register<S: Simd>: Pod;

    fn narrow(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
    /// a b + c.
    fn fused<S: Simd>(
        simd: S,
        a: Self::Register<S>,
        b: Self::Register<S>,
        c: Self::Register<S>,
    ) -> Self::Register<S>;
    fn total<S: Simd>(simd: S, register: Self::Register<S>) -> Self;
}

macro_rules! scalar {
    ($type:ty, $register:ident, $splat:ident, $fused:ident, $total:ident) => {
        impl FactorScalar for $type {
            type Register<S: Simd> = S::$register;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }

            #[inline(always)]
            fn fused<S: Simd>(simd: S, a: S::$register, b: S::$register, c: S::$register) -> S::$register {
                simd.$fused(a, b, c)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, register: S::$register) -> Self {
                simd.$total(register)
            }
        }
    };
}

scalar!(f32, f32s, splat_f32s, mul_add_e_f32s, reduce_sum_f32s);
scalar!(f64, f64s, splat_f64s, mul_add_e_f64s, reduce_sum_f64s);

/// Columns of a factor, with the reciprocals of its diagonal in place of the diagonal.
#[derive(Clone, Copy)]
pub struct FactorPanel<'a, T> {
    pub values: &'a [T],
    pub rows: usize,
    /// A third of the columns.
    pub nodes: usize,
}

/// One node's three columns, and the part of the front that they meet.
struct Strip<'a, T: FactorScalar, S: Simd> {
    /// The diagonal block, by columns.
    block: [&'a [T]; 3],
    columns: [&'a [T::Register<S>]; 3],
    own: &'a mut [T],
    below: &'a mut [T::Register<S>],
}

impl<'a, T: FactorScalar> FactorPanel<'a, T> {
    /// Solves for the panel's own DOFs with L, and subtracts their effect from the rows below.
    pub fn eliminate(self, front: &mut [T]) {
        dispatch_narrow(Arch::new(), Eliminate(self, front));
    }

    /// Solves for the panel's own DOFs with Lᵀ. The front's padding must be zero.
    pub fn substitute(self, front: &mut [T]) {
        dispatch_narrow(Arch::new(), Substitute(self, front));
    }

    #[inline(always)]
    fn strip<S: Simd>(self, node: usize, front: &'a mut [T]) -> Strip<'a, T, S> {
        let first = 3 * node;
        let length =
            3 + (self.rows - first - 3).next_multiple_of(size_of::<T::Register<S>>() / size_of::<T>());
        let from_diagonal = &self.values[first * self.rows + first..];
        let a = from_diagonal[..length].split_at(3);
        let b = from_diagonal[self.rows..][..length].split_at(3);
        let c = from_diagonal[2 * self.rows..][..length].split_at(3);
        let (own, below) = front[first..][..length].split_at_mut(3);
        let columns = [bytemuck::cast_slice(a.1), bytemuck::cast_slice(b.1), bytemuck::cast_slice(c.1)];
        Strip { block: [a.0, b.0, c.0], columns, own, below: bytemuck::cast_slice_mut(below) }
    }
}

/// Overwrites `own` with its solution by a diagonal block, and returns that.
#[inline(always)]
pub fn eliminate_block<T: FactorScalar>(block: [&[T]; 3], own: &mut [T]) -> [T; 3] {
    let x = own[0] * block[0][0];
    let y = (own[1] - block[0][1] * x) * block[1][1];
    let z = (own[2] - block[0][2] * x - block[1][2] * y) * block[2][2];
    own.copy_from_slice(&[x, y, z]);
    [x, y, z]
}

/// Overwrites `own`, less the effect of the rows `below`, with its solution by a transposed diagonal block.
#[inline(always)]
pub fn substitute_block<T: FactorScalar>(block: [&[T]; 3], below: [T; 3], own: &mut [T]) {
    let z = (own[2] - below[2]) * block[2][2];
    let y = (own[1] - below[1] - block[1][2] * z) * block[1][1];
    let x = (own[0] - below[0] - block[0][1] * y - block[0][2] * z) * block[0][0];
    own.copy_from_slice(&[x, y, z]);
}

struct Eliminate<'a, T>(FactorPanel<'a, T>, &'a mut [T]);

impl<T: FactorScalar> WithSimd for Eliminate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(panel, front) = self;
        for node in 0..panel.nodes {
            let Strip::<T, S> { block, columns: [a, b, c], own, below } = panel.strip(node, front);
            let [x, y, z] = eliminate_block(block, own);
            let zero = T::default();
            let (x, y, z) = (T::splat(simd, zero - x), T::splat(simd, zero - y), T::splat(simd, zero - z));
            for (((below, &a), &b), &c) in below.iter_mut().zip(a).zip(b).zip(c) {
                *below = T::fused(simd, c, z, T::fused(simd, b, y, T::fused(simd, a, x, *below)));
            }
        }
    }
}

struct Substitute<'a, T>(FactorPanel<'a, T>, &'a mut [T]);

impl<T: FactorScalar> WithSimd for Substitute<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(panel, front) = self;
        for node in (0..panel.nodes).rev() {
            let Strip::<T, S> { block, columns: [a, b, c], own, below } = panel.strip(node, front);
            let [mut x, mut y, mut z] = [T::splat(simd, T::default()); 3];
            // From the bottom up: memory is then read in one direction throughout, and the DOFs that
            // were just solved are needed last.
            for (((&below, &a), &b), &c) in below.iter().zip(a).zip(b).zip(c).rev() {
                x = T::fused(simd, a, below, x);
                y = T::fused(simd, b, below, y);
                z = T::fused(simd, c, below, z);
            }
            substitute_block(block, [T::total(simd, x), T::total(simd, y), T::total(simd, z)], own);
        }
    }
}
