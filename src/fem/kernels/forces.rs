//! The energy and the forces of an element of one point, in one loop that is compiled for each law.
//!
//! Such an element does so little that passes over a buffer would slow it. One of several points goes in passes.

use super::group::ElementGroup;
use super::{LaneKernel, for_each_register};
use crate::fem::batch::{BatchRun, NodalRun};
use crate::fem::element::{Element, ElementKind, ElementTask};
use crate::fem::law::{Law, Strain};
use crate::math::Prefetcher;
use crate::model::Kinematics;
use pulp::Simd;
use std::marker::PhantomData;
use std::sync::Arc;

/// Adds the forces of some elements, and returns their energy or their dissipation potential.
pub type ForceKernel = dyn Fn(BatchRun, Kinematics, NodalRun) -> f64 + Send + Sync;

pub fn fused_force_kernel<L: Law>(kind: ElementKind, law: Arc<L>) -> Option<Arc<ForceKernel>> {
    struct Pairing<L>(Arc<L>);

    impl<L: Law> ElementTask for Pairing<L> {
        type Output = Option<Arc<ForceKernel>>;

        fn run<E: Element>(self) -> Self::Output {
            if const { E::POINTS > 1 } {
                return None;
            }
            Some(Arc::new(move |run, at, out| {
                let (law, prefetcher) = (&*self.0, Prefetcher::new());
                let kernel =
                    ForceLoop::<E, L> { law, run, at, out, prefetcher, potential: 0.0, element: PhantomData };
                for_each_register(run.arch, run.count, kernel).potential
            }))
        }
    }

    kind.dispatch(Pairing(law))
}

struct ForceLoop<'a, E, L> {
    law: &'a L,
    run: BatchRun<'a>,
    at: Kinematics<'a>,
    out: NodalRun<'a>,
    prefetcher: Prefetcher,
    potential: f64,
    element: PhantomData<E>,
}

impl<E: Element, L: Law> LaneKernel for ForceLoop<'_, E, L> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let group = ElementGroup::<E, S>::new(simd, self.run, batch, first_lane);
        group.prefetch(self.prefetcher);
        // An elastic law reads no rate, so none is gathered for it.
        let [displacements, velocities] = if L::DISSIPATIVE {
            [group.gather(self.at.displacement), group.gather(self.at.velocity)]
        } else {
            [group.gather_in_turn(self.at.displacement); 2]
        };
        let mut forces = [E::nodal(group.empty_sum()); 3];
        for point in 0..E::POINTS {
            let point = group.point(point);
            let gradient = point.displacement_gradient::<E>(&displacements);
            let rate = if L::DISSIPATIVE { point.gradient::<E>(&velocities) } else { gradient };
            let (density, stress) = self.law.respond(&Strain::new(gradient, rate, point.plastic()));
            self.potential += (density * point.volume).sum();
            point.add_forces::<E>(-point.reference_flux(stress), &mut forces);
        }
        group.scatter(&forces, &mut self.out);
    }
}
