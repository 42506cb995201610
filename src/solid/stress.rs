//! Stresses and volumes, for the history, the frames and fracture.

use super::batch::{Group, Kernel, Span};
use super::kernels::strain;
use super::law::Law;
use crate::material::Deformation;
use crate::math::{Lanes, Mat3, Real, WIDTH};
use crate::model::Kinematics;
use pulp::Simd;

/// An element with a smaller |J| has no Cauchy stress, and reports none.
const FLAT: f64 = 1e-12;

/// Totals over a set of elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// Elements with J ≤ 0.
    pub inverted: usize,
    /// The largest von Mises stress.
    pub max_stress: f64,
    /// No principal stress is larger.
    pub tension_bound: f64,
    pub volume: f64,
}

impl Survey {
    pub fn merge(self, other: Self) -> Self {
        Self {
            inverted: self.inverted + other.inverted,
            max_stress: self.max_stress.max(other.max_stress),
            tension_bound: self.tension_bound.max(other.tension_bound),
            volume: self.volume + other.volume,
        }
    }
}

/// The state of one element.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Cauchy's.
    pub stress: Mat3<f64>,
    /// J.
    pub volume_ratio: f64,
    /// The equivalent one.
    pub plastic_strain: f64,
}

#[inline(always)]
pub fn von_mises<T: Real>(cauchy: Mat3<T>) -> T {
    (cauchy.deviator().norm_squared() * 1.5).sqrt()
}

/// The Cauchy stress P Fᵀ / J, which for a small-strain law is P itself, and J.
#[inline(always)]
fn cauchy<L: Law, S: Simd>(law: &L, group: &Group<S>, at: Kinematics) -> (Mat3<Lanes<S>>, Lanes<S>) {
    let strain = strain::<L, S>(group, at);
    let deformation = Deformation::new(strain.gradient);
    let j = deformation.volume_change() + 1.0;
    if !at.unwarped.is_empty() {
        return (law.moduli().hooke(group.gradient(at.unwarped).symmetric_part()).1, j);
    }
    let stress = law.respond(&strain).1;
    if law.is_small_strain() {
        return (stress, j);
    }
    (
        stress
            * deformation.gradient().transpose()
            * j.abs().if_less(j.constant(FLAT), j.constant(0.0), j.recip()),
        j,
    )
}

/// It keeps a total for each lane.
struct Surveyor<'a, L> {
    law: &'a L,
    at: Kinematics<'a>,
    peaks: [[f64; WIDTH]; 2],
    sums: [[f64; WIDTH]; 2],
}

impl<L: Law> Kernel for Surveyor<'_, L> {
    const IS_HOT: bool = !L::DISSIPATIVE;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (stress, j) = cauchy(self.law, group, self.at);
        // The spare places of a batch do not flow with the element that they repeat.
        let (zero, equivalent) = (j.constant(0.0), von_mises(stress));
        for (peaks, value) in
            self.peaks.iter_mut().zip([equivalent, (stress.trace() + equivalent * 2.0) * (1.0 / 3.0)])
        {
            let (peak, value) = (Lanes::load(group.simd, peaks), zero.if_less(group.volume, value, zero));
            *peaks = peak.if_less(value, value, peak).to_array();
        }
        let inverted = zero.if_less(j, zero, zero.if_less(group.volume, zero + 1.0, zero));
        for (sums, value) in self.sums.iter_mut().zip([inverted, j * group.volume]) {
            *sums = (Lanes::load(group.simd, sums) + value).to_array();
        }
    }
}

pub fn survey(law: &impl Law, span: Span, at: Kinematics) -> Survey {
    let zeros = [[0.0; WIDTH]; 2];
    let Surveyor { peaks, sums, .. } = span.run(Surveyor { law, at, peaks: zeros, sums: zeros });
    let [max_stress, tension_bound] = peaks.map(|peaks| peaks.into_iter().fold(0.0, f64::max));
    let [inverted, volume] = sums.map(|sums| sums.into_iter().sum::<f64>());
    Survey { inverted: inverted as usize, max_stress, tension_bound, volume }
}

struct Lister<'a, L> {
    law: &'a L,
    at: Kinematics<'a>,
    readings: Vec<Reading>,
}

impl<L: Law> Kernel for Lister<'_, L> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (stress, j) = cauchy(self.law, group, self.at);
        let Mat3(stress) = Mat3::from_fn(
            #[inline(always)]
            |i, j| stress.0[i][j].to_array(),
        );
        let (ratios, strains) = (j.to_array(), group.permanent().equivalent.to_array());
        self.readings.extend((0..group.corners.len()).map(|lane| Reading {
            stress: Mat3::from_fn(|i, j| stress[i][j][lane]),
            volume_ratio: ratios[lane],
            plastic_strain: strains[lane],
        }));
    }
}

/// Of every lane.
pub fn readings(law: &impl Law, span: Span, at: Kinematics) -> Vec<Reading> {
    span.run(Lister { law, at, readings: Vec::with_capacity(WIDTH * span.batches.len()) }).readings
}

pub fn integral(law: &impl Law, span: Span, at: Kinematics, elements: &[usize]) -> (Mat3<f64>, f64) {
    let (mut total, mut volume) = (Mat3::ZERO, 0.0);
    for element in elements {
        let group = span.group(pulp::Scalar::new(), element / WIDTH, element % WIDTH);
        let weighted = cauchy(law, &group, at).0 * group.volume;
        total = total + Mat3::from_fn(|i, j| weighted.0[i][j].sum());
        volume += group.volume.sum();
    }
    (total, volume)
}
