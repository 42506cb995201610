//! Formulas that are written once, for one triangle or for a vector register of them.

use crate::math::{Lanes, Mat3, Real, Vec3, WIDTH, dispatch_narrow, triple};
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

/// Some consecutive triangles, each in a lane of a `Number`.
pub trait FacetRun: Copy {
    type Number: Real;

    fn facets(self) -> Range<usize>;

    /// What `of_facet` gives for each triangle.
    fn matrix(self, of_facet: impl Fn(usize) -> Mat3<f64>) -> Mat3<Self::Number>;

    #[inline(always)]
    fn vector(self, of_facet: impl Fn(usize) -> Vec3) -> [Self::Number; 3] {
        self.matrix(
            #[inline(always)]
            |facet| Mat3([of_facet(facet).into(); 3]),
        )
        .0[0]
    }

    #[inline(always)]
    fn number(self, of_facet: impl Fn(usize) -> f64) -> Self::Number {
        self.vector(
            #[inline(always)]
            |facet| Vec3::repeat(of_facet(facet)),
        )[0]
    }
}

/// One triangle, by its number.
impl FacetRun for usize {
    type Number = f64;

    #[inline(always)]
    fn facets(self) -> Range<usize> {
        self..self + 1
    }

    #[inline(always)]
    fn matrix(self, of_facet: impl Fn(usize) -> Mat3<f64>) -> Mat3<f64> {
        of_facet(self)
    }
}

/// Any lanes past the `last` triangle repeat it.
#[derive(Clone, Copy)]
pub struct FacetRegister<S> {
    simd: S,
    first: usize,
    last: usize,
}

impl<S: Simd> FacetRun for FacetRegister<S> {
    type Number = Lanes<S>;

    #[inline(always)]
    fn facets(self) -> Range<usize> {
        self.first..self.last + 1
    }

    /// Written out, so that the lanes never pass through memory.
    #[inline(always)]
    fn matrix(self, of_facet: impl Fn(usize) -> Mat3<f64>) -> Mat3<Lanes<S>> {
        macro_rules! lanes {
            ($($lane:literal)*) => {
                [$(if $lane < Lanes::<S>::COUNT { of_facet((self.first + $lane).min(self.last)) } else { Mat3::ZERO }),*]
            };
        }
        let own: [Mat3<f64>; WIDTH] = lanes!(0 1 2 3 4 5 6 7);
        Mat3::from_fn(
            #[inline(always)]
            |i, j| {
                Lanes::from_fn(
                    self.simd,
                    #[inline(always)]
                    |lane| own[lane].0[i][j],
                )
            },
        )
    }
}

impl<S: Simd> FacetRegister<S> {
    /// The part of `vector` that belongs to one of its triangles.
    #[inline(always)]
    pub fn of(self, facet: usize, vector: &[Lanes<S>; 3]) -> Vec3 {
        triple(
            #[inline(always)]
            |axis| vector[axis].lane(facet - self.first),
        )
        .into()
    }

    /// The sum of `number` over its triangles.
    #[inline(always)]
    pub fn sum(self, number: Lanes<S>) -> f64 {
        number.to_array()[..=self.last - self.first].iter().sum()
    }
}

/// Work on each register's worth of triangles in turn.
pub trait FacetKernel {
    /// Returns their part of some total.
    fn visit<S: Simd>(&mut self, run: FacetRegister<S>) -> f64;
}

/// Runs `kernel` over `facets`, and sums what it returns.
pub fn sum_in_lanes(facets: Range<usize>, kernel: impl FacetKernel) -> f64 {
    struct FacetLoop<K>(Range<usize>, K);

    impl<K: FacetKernel> WithSimd for FacetLoop<K> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let (FacetLoop(Range { start: mut first, end }, mut kernel), mut sum) = (self, 0.0);
            while first < end {
                let next = (first + Lanes::<S>::COUNT).min(end);
                sum += kernel.visit(FacetRegister { simd, first, last: next - 1 });
                first = next;
            }
            sum
        }
    }

    dispatch_narrow(Arch::new(), FacetLoop(facets, kernel))
}

#[inline(always)]
pub fn plus<T: Real>(a: [T; 3], b: [T; 3]) -> [T; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

#[inline(always)]
pub fn times<T: Real>([x, y, z]: [T; 3], factor: T) -> [T; 3] {
    [x * factor, y * factor, z * factor]
}
