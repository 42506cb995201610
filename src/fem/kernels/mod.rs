//! Vector kernels over batches of elements.
//!
//! Only the linear element's forces, and the work of viscosity, are compiled for a pairing of an element with a law. All else runs in passes over a small buffer:
//! the element gathers gradients at its quadrature points, the law acts on those, and the element scatters the result.
//! So a new element or law adds little to the build.

mod element;
mod forces;
mod group;
mod law;
mod rotations;
mod work;

pub use element::{ElementKernels, KernelsOf, PointTangents, RankOne};
pub use forces::{ForceKernel, fused_force_kernel};
pub use group::plastic_state;
pub use law::{Commits, LawKernels, PointStrains};
pub use rotations::set_rotations;
pub use work::ViscousWork;

use super::batch::{ScalarBatch, TensorBatch};
use crate::math::{Lanes, WIDTH, dispatch_narrow};
use pulp::{Arch, Simd, WithSimd};

/// The point batches of one pass. A few such buffers stay in the first cache.
pub const CHUNK: usize = 8;

pub type ScalarBuffer = [ScalarBatch; CHUNK];
pub type TensorBuffer = [TensorBatch; CHUNK];

/// ∂P/∂F at one quadrature point of each element of a batch. Entry `[3k + l]` is the change of P with Fₖₗ.
pub type TangentBatch = [TensorBatch; 9];

/// ∇N of one node of each element of a batch, at one quadrature point.
pub type ShapeGradients = [ScalarBatch; 3];

/// Work on each register's worth of lanes in turn.
pub trait LaneKernel {
    /// Whether it runs so often that it is worth compiling for the widest registers.
    const IS_HOT: bool = false;

    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize);
}

/// Runs `kernel` over this many `batches`, compiled for the instruction set `arch`.
pub fn for_each_register<K: LaneKernel>(arch: Arch, batches: usize, kernel: K) -> K {
    struct Loop<K>(usize, K);

    impl<K: LaneKernel> WithSimd for Loop<K> {
        type Output = K;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> K {
            let Loop(batches, mut kernel) = self;
            for batch in 0..batches {
                for part in 0..WIDTH / Lanes::<S>::COUNT {
                    kernel.visit(simd, batch, part * Lanes::<S>::COUNT);
                }
            }
            kernel
        }
    }

    if K::IS_HOT {
        arch.dispatch(Loop(batches, kernel))
    } else {
        dispatch_narrow(arch, Loop(batches, kernel))
    }
}
