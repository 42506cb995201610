//! Constitutive laws in one form, so that they share their kernels.

mod hookean;
mod spectral;
mod volume;

pub use hookean::{Hookean, StrainMeasure};
pub use spectral::Spectral;
pub use volume::VolumeMeasure;

use crate::fem::material::{Deformation, Material, Moduli};
use crate::fem::plasticity::{FlowRule, Multiplicative, PlasticState};
use crate::math::{Dual, Mat3, Real, Svd};
use crate::model::{Jacobian, Structure};

/// How the material at a quadrature point is deformed and deforming.
#[derive(Clone, Copy)]
pub struct Strain<T> {
    /// The displacement gradient, and its rate.
    pub gradient: Mat3<T>,
    pub rate: Mat3<T>,
    /// The gradient again, as it enters the strain rate. Holding it fixed there makes the Jacobian
    /// symmetric, and keeps the part of it that turns the stress with the body.
    pub gradient_in_rate: Mat3<T>,
    pub plastic: PlasticState<T>,
}

impl<T: Real> Strain<T> {
    #[inline(always)]
    pub fn new(gradient: Mat3<T>, rate: Mat3<T>, plastic: PlasticState<T>) -> Self {
        Self { gradient, rate, gradient_in_rate: gradient, plastic }
    }
}

/// How strongly a variation enters each part of a [`Strain`].
#[derive(Clone, Copy)]
pub struct Seeds {
    pub gradient: f64,
    pub rate: f64,
    pub gradient_in_rate: f64,
}

impl Seeds {
    /// For `scale` times the stiffness of an elastic law.
    pub fn elastic(scale: f64) -> Self {
        Self { gradient: scale, rate: 0.0, gradient_in_rate: 0.0 }
    }

    pub fn new(
        Jacobian { stiffness, damping }: Jacobian,
        structure: Structure,
        is_dissipative: bool,
    ) -> Self {
        let (gradient, gradient_in_rate) = match structure {
            Structure::Exact => (stiffness, stiffness),
            Structure::Semidefinite if is_dissipative => (0.0, 0.0),
            Structure::Symmetric | Structure::Semidefinite => (stiffness, 0.0),
        };
        Self { gradient, rate: damping, gradient_in_rate }
    }
}

/// A first Piola stress as a function of the displacement gradient and its rate.
pub trait Law: Sized + Send + Sync + 'static {
    const DISSIPATIVE: bool = false;

    /// Whether its plastic state is a strain that it subtracts, and not a factor of F.
    const IS_ADDITIVE: bool = false;

    fn is_small_strain(&self) -> bool;

    fn is_approximate(&self) -> bool {
        false
    }

    /// The moduli with which it answers small strains, or their rates.
    fn moduli(&self) -> Moduli;

    /// The energy or the dissipation potential for each unit of rest volume, and the stress.
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>);

    #[inline(always)]
    fn linearize<T: Real>(&self, strain: Strain<T>, seeds: Seeds) -> impl Linearization<T> {
        ByDuals { law: self, strain, seeds }
    }

    /// The transpose of the part of a dissipative law's stiffness that is not symmetric, times `direction`.
    #[inline(always)]
    fn transposed_rest<T: Real>(&self, _strain: &Strain<T>, direction: Mat3<T>) -> Mat3<T> {
        direction.scaled(0.0)
    }

    /// The return mapping: the plastic state after a step of length `dt` that ends at `strain`, and the energy dissipated for each unit of
    /// rest volume. It may be `None` if nothing flows. Any energy of F can follow the multiplicative rule.
    #[inline(always)]
    fn return_map<T: Real>(
        &self,
        rule: FlowRule,
        strain: &Strain<T>,
        dt: f64,
    ) -> Option<(PlasticState<T>, T)> {
        if let FlowRule::Multiplicative(rule) = rule { relax(self, rule, strain, dt) } else { None }
    }
}

/// The return mapping of the multiplicative rule.
#[inline(always)]
pub fn relax<T: Real>(
    law: &impl Law,
    rule: Multiplicative,
    strain: &Strain<T>,
    dt: f64,
) -> Option<(PlasticState<T>, T)> {
    if rule.is_far_from_yield(&Deformation::new(strain.gradient)) {
        return None;
    }
    let elastic = Svd::new(strain.gradient);
    let (plastic, gradient) = strain.plastic.stretched(&elastic, strain.gradient, rule.flow(&elastic, dt));
    Some((plastic, law.respond(strain).0 - law.respond(&Strain { gradient, ..*strain }).0))
}

/// The derivative of a stress.
pub trait Linearization<T> {
    /// The change of the stress along each of `directions`.
    fn along<const N: usize>(&self, directions: [Mat3<T>; N]) -> [Mat3<T>; N];
}

struct ByDuals<'a, L, T> {
    law: &'a L,
    strain: Strain<T>,
    seeds: Seeds,
}

#[inline(always)]
fn varying<T: Real, const N: usize>(
    value: &Mat3<T>,
    seed: f64,
    mut directions: [Mat3<T>; N],
) -> Mat3<Dual<T, N>> {
    for direction in &mut directions {
        *direction = direction.scaled(seed);
    }
    Mat3::varying(value, &directions)
}

impl<L: Law, T: Real> Linearization<T> for ByDuals<'_, L, T> {
    #[inline(always)]
    fn along<const N: usize>(&self, mut directions: [Mat3<T>; N]) -> [Mat3<T>; N] {
        let Self { law, strain, seeds } = self;
        let varied = Strain {
            gradient: varying(&strain.gradient, seeds.gradient, directions),
            rate: varying(&strain.rate, seeds.rate, directions),
            gradient_in_rate: varying(&strain.gradient_in_rate, seeds.gradient_in_rate, directions),
            plastic: PlasticState {
                tensor: Mat3::from_fn(
                    #[inline(always)]
                    |i, j| Dual::fixed(strain.plastic.tensor.0[i][j]),
                ),
                equivalent: Dual::fixed(strain.plastic.equivalent),
            },
        };
        let stress = law.respond(&varied).1;
        for (index, change) in directions.iter_mut().enumerate() {
            *change = stress.slope(index);
        }
        directions
    }
}

pub struct Elastic<M> {
    pub material: M,
    pub moduli: Moduli,
}

impl<M: Material> Law for Elastic<M> {
    fn is_small_strain(&self) -> bool {
        M::SMALL_STRAIN
    }

    fn moduli(&self) -> Moduli {
        self.moduli
    }

    #[inline(always)]
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>) {
        self.material.energy_and_stress(&Deformation::new(strain.gradient))
    }
}

/// The second Piola stress φ tr(Ė) I + 2ψ Ė: Hooke's law of the strain rate, with φ and ψ as its moduli.
#[derive(Clone, Copy)]
pub struct Viscous {
    pub moduli: Moduli,
    pub small_strain: bool,
}

impl Law for Viscous {
    const DISSIPATIVE: bool = true;

    fn is_small_strain(&self) -> bool {
        self.small_strain
    }

    fn moduli(&self) -> Moduli {
        self.moduli
    }

    #[inline(always)]
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>) {
        let (dissipation, stress) =
            self.moduli.hooke(self.strain_change(strain.gradient_in_rate, strain.rate));
        (
            dissipation,
            if self.small_strain { stress } else { Deformation::new(strain.gradient).gradient() * stress },
        )
    }

    #[inline(always)]
    fn transposed_rest<T: Real>(&self, strain: &Strain<T>, direction: Mat3<T>) -> Mat3<T> {
        let stress = self.moduli.hooke(self.strain_change(strain.gradient, direction)).1;
        (strain.rate * stress).scaled(f64::from(!self.small_strain))
    }
}

impl Viscous {
    /// Between two strains: the sum of their strain rates, and the change of strain. The work for each unit of rest volume
    /// is the mean stress times that change. Unlike force times distance, this is zero for a turn.
    #[inline(always)]
    pub fn rates_and_change<T: Real>(&self, from: &Strain<T>, to: &Strain<T>) -> [Mat3<T>; 2] {
        [
            self.strain_change(from.gradient, from.rate) + self.strain_change(to.gradient, to.rate),
            self.strain_change((from.gradient + to.gradient).scaled(0.5), to.gradient - from.gradient),
        ]
    }

    /// The change of the strain with a small `change` of the displacement gradient.
    #[inline(always)]
    fn strain_change<T: Real>(&self, gradient: Mat3<T>, change: Mat3<T>) -> Mat3<T> {
        if self.small_strain { change } else { Deformation::new(gradient).gradient().transpose() * change }
            .symmetric_part()
    }
}
