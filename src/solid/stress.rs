//! Stresses and volumes, for the history.

use super::batch::{Batch, Group, Kernel, run};
use crate::material::{Deformation, Material};
use crate::math::{Mat3, Real, WIDTH};
use pulp::{Arch, Simd};

/// Totals over a set of elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// Elements with J ≤ 0.
    pub inverted: usize,
    /// The largest von Mises stress.
    pub max_stress: f64,
    pub volume: f64,
}

impl Survey {
    pub fn merge(self, other: Self) -> Self {
        Self {
            inverted: self.inverted + other.inverted,
            max_stress: self.max_stress.max(other.max_stress),
            volume: self.volume + other.volume,
        }
    }
}

#[inline(always)]
fn von_mises_squared<T: Real>(cauchy: Mat3<T>) -> T {
    cauchy.plus_identity(cauchy.trace() * (-1.0 / 3.0)).norm_squared() * 1.5
}

pub fn von_mises(cauchy: Mat3<f64>) -> f64 {
    von_mises_squared(cauchy).sqrt()
}

/// The Cauchy stress P Fᵀ / J, which for a small-strain law is P itself, and J.
#[inline(always)]
fn cauchy<M: Material, T: Real>(material: &M, gradient: Mat3<T>) -> (Mat3<T>, T) {
    let deformation = Deformation::new(gradient);
    let (stress, j) = (material.energy_and_stress(&deformation).1, deformation.volume_change() + 1.0);
    (if M::SMALL_STRAIN { stress } else { stress * deformation.gradient().transpose() * j.recip() }, j)
}

struct Surveyor<'a, M> {
    material: &'a M,
    displacement: &'a [f64],
    inverted: usize,
    peaks: [f64; WIDTH],
    volume: f64,
}

impl<M: Material> Kernel for Surveyor<'_, M> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (stress, j) = cauchy(self.material, group.gradient(self.displacement));
        self.volume += (j * group.volume).sum();
        let (squares, ratios, volumes) =
            (von_mises_squared(stress).to_array(), j.to_array(), group.volume.to_array());
        for lane in 0..group.corners.len() {
            self.peaks[lane] =
                if squares[lane] > self.peaks[lane] { squares[lane] } else { self.peaks[lane] };
            self.inverted += usize::from((ratios[lane] <= 0.0) & (volumes[lane] > 0.0));
        }
    }
}

pub fn survey(material: &impl Material, arch: Arch, batches: &[Batch], displacement: &[f64]) -> Survey {
    let Surveyor { inverted, peaks, volume, .. } = run(
        arch,
        batches,
        Surveyor { material, displacement, inverted: 0, peaks: [0.0; WIDTH], volume: 0.0 },
    );
    Survey { inverted, max_stress: peaks.into_iter().fold(0.0, f64::max).sqrt(), volume }
}

struct Lister<'a, M> {
    material: &'a M,
    displacement: &'a [f64],
    fields: Vec<[f64; 2]>,
}

impl<M: Material> Kernel for Lister<'_, M> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, group: &Group<S>) {
        let (stress, j) = cauchy(self.material, group.gradient(self.displacement));
        let (squares, ratios) = (von_mises_squared(stress).to_array(), j.to_array());
        self.fields.extend((0..group.corners.len()).map(|lane| [squares[lane].sqrt(), ratios[lane]]));
    }
}

/// The von Mises stress and J of every lane.
pub fn fields(
    material: &impl Material,
    arch: Arch,
    batches: &[Batch],
    displacement: &[f64],
) -> Vec<[f64; 2]> {
    run(arch, batches, Lister { material, displacement, fields: Vec::new() }).fields
}

pub fn integral(
    material: &impl Material,
    batches: &[Batch],
    displacement: &[f64],
    elements: &[usize],
) -> (Mat3<f64>, f64) {
    let (mut total, mut volume) = (Mat3::ZERO, 0.0);
    for element in elements {
        let group = batches[element / WIDTH].group(pulp::Scalar::new(), element % WIDTH);
        let weighted = cauchy(material, group.gradient(displacement)).0 * group.volume;
        total = total + Mat3::from_fn(|i, j| weighted.0[i][j].sum());
        volume += group.volume.sum();
    }
    (total, volume)
}
