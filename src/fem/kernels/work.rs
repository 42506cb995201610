//! The work done against viscosity, which every line search asks for. There is one such law, so the loop is fused.

use super::group::ElementGroup;
use super::{LaneKernel, for_each_register};
use crate::fem::batch::BatchRun;
use crate::fem::element::{Element, ElementKind, ElementTask};
use crate::fem::law::{Strain, Viscous};
use crate::math::Prefetcher;
use crate::model::Kinematics;
use pulp::Simd;
use std::marker::PhantomData;

/// The work in a `run` of elements, on the way between two points.
pub struct ViscousWork<'a> {
    pub law: Viscous,
    /// In Pa·s: the part of φ that acts on each element's mean rate of dilatation.
    pub mean_viscosity: f64,
    pub run: BatchRun<'a>,
    pub ends: [Kinematics<'a>; 2],
}

impl ViscousWork<'_> {
    pub fn total(self, kind: ElementKind) -> f64 {
        kind.dispatch(self)
    }
}

impl ElementTask for ViscousWork<'_> {
    type Output = f64;

    fn run<E: Element>(self) -> f64 {
        let run = self.run;
        let kernel =
            WorkLoop::<E> { work: self, prefetcher: Prefetcher::new(), total: 0.0, element: PhantomData };
        for_each_register(run.arch, run.count, kernel).total
    }
}

struct WorkLoop<'a, E> {
    work: ViscousWork<'a>,
    prefetcher: Prefetcher,
    total: f64,
    element: PhantomData<E>,
}

impl<E: Element> LaneKernel for WorkLoop<'_, E> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let ViscousWork { law, mean_viscosity, run, ends: [from, to] } = &self.work;
        let group = ElementGroup::<E, S>::new(simd, *run, batch, first_lane);
        group.prefetch(self.prefetcher);
        let before = [group.gather(from.displacement), group.gather(from.velocity)];
        let after = [group.gather(to.displacement), group.gather(to.velocity)];
        let [mut volume, mut swelling_rates, mut swelling] = [group.empty_sum(); 3];
        for point in 0..E::POINTS {
            let point = group.point(point);
            let from = Strain::new(
                point.gradient::<E>(&before[0]),
                point.gradient::<E>(&before[1]),
                point.plastic(),
            );
            let to =
                Strain::new(point.gradient::<E>(&after[0]), point.gradient::<E>(&after[1]), point.plastic());
            let [rates, change] = law.rates_and_change(&from, &to);
            self.total += ((law.moduli.hooke(rates).1 * change).trace() * 0.5 * point.volume).sum();
            volume = volume + point.volume;
            swelling_rates = swelling_rates + rates.trace() * point.volume;
            swelling = swelling + change.trace() * point.volume;
        }
        if E::POINTS > 1 {
            // A spare lane has no volume.
            self.total +=
                0.5 * mean_viscosity * (swelling_rates * swelling / (volume + f64::MIN_POSITIVE)).sum();
        }
    }
}
