//! The rotation of the tetrahedron between an element's corners, by which a kept factor turns with the body.

use super::group::ElementGroup;
use super::{LaneKernel, for_each_register};
use crate::fem::batch::{BatchRun, TensorBatch};
use crate::fem::element::LinearTetrahedron;
use crate::fem::material::Deformation;
use crate::math::{Lanes, Mat3, Prefetcher, WIDTH};
use pulp::Simd;

/// One for each linear element of `run`.
pub fn set_rotations(run: BatchRun, displacement: &[f64], out: &mut [Mat3<f64>]) {
    for_each_register(
        run.arch,
        run.count,
        Rotations { run, displacement, out, prefetcher: Prefetcher::new() },
    );
}

struct Rotations<'a> {
    prefetcher: Prefetcher,
    run: BatchRun<'a>,
    displacement: &'a [f64],
    out: &'a mut [Mat3<f64>],
}

impl LaneKernel for Rotations<'_> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let group = ElementGroup::<LinearTetrahedron, S>::new(simd, self.run, batch, first_lane);
        group.prefetch(self.prefetcher);
        let gradient = group.point(0).gradient::<LinearTetrahedron>(&group.gather(self.displacement));
        let mut rotations = TensorBatch::ZERO;
        rotations.store(0, Deformation::new(gradient).rotation());
        let own = self.out.iter_mut().skip(batch * WIDTH + first_lane).take(Lanes::<S>::COUNT);
        for (lane, rotation) in own.enumerate() {
            *rotation = rotations.lane(lane);
        }
    }
}
