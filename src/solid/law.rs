//! Elasticity and viscosity in one form, so that they share their kernels.

use crate::material::{Deformation, Material, Moduli};
use crate::math::{Mat3, Real};

/// How an element is deformed and deforming.
#[derive(Clone, Copy)]
pub struct Strain<T> {
    /// The displacement gradient, and its rate.
    pub gradient: Mat3<T>,
    pub rate: Mat3<T>,
    /// The gradient again, as it enters the strain rate. Holding it fixed there makes the Jacobian
    /// symmetric, and keeps the part of it that turns the stress with the body.
    pub gradient_in_rate: Mat3<T>,
}

/// A first Piola stress as a function of the displacement gradient and its rate.
pub trait Law: Send + Sync + 'static {
    const DISSIPATIVE: bool;

    fn is_small_strain(&self) -> bool;

    /// The largest elastic modulus, or 0.
    fn stiffness(&self) -> f64;

    /// The energy or the dissipation potential for each unit of rest volume, and the stress.
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>);

    /// The work done against a dissipative stress between two strains, for each unit of rest volume.
    #[inline(always)]
    fn work<T: Real>(&self, from: &Strain<T>, _to: &Strain<T>) -> T {
        from.rate.trace().constant(0.0)
    }
}

pub struct Elastic<M> {
    pub material: M,
    pub moduli: Moduli,
}

impl<M: Material> Law for Elastic<M> {
    const DISSIPATIVE: bool = false;

    fn is_small_strain(&self) -> bool {
        M::SMALL_STRAIN
    }

    fn stiffness(&self) -> f64 {
        self.moduli.lambda.abs() + 2.0 * self.moduli.mu
    }

    #[inline(always)]
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>) {
        self.material.energy_and_stress(&Deformation::new(strain.gradient))
    }
}

/// The second Piola stress φ tr(Ė) I + 2ψ Ė: Hooke's law of the strain rate, with φ and ψ as its moduli.
pub struct Viscous {
    pub moduli: Moduli,
    pub small_strain: bool,
}

impl Law for Viscous {
    const DISSIPATIVE: bool = true;

    fn is_small_strain(&self) -> bool {
        self.small_strain
    }

    fn stiffness(&self) -> f64 {
        0.0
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

    /// The mean stress times the change of strain. Unlike force times distance, this is zero for a turn.
    #[inline(always)]
    fn work<T: Real>(&self, from: &Strain<T>, to: &Strain<T>) -> T {
        let rates = self.strain_change(from.gradient, from.rate) + self.strain_change(to.gradient, to.rate);
        let change =
            self.strain_change((from.gradient + to.gradient).scaled(0.5), to.gradient - from.gradient);
        (self.moduli.hooke(rates).1 * change).trace() * 0.5
    }
}

impl Viscous {
    /// The change of the strain with a small `change` of the displacement gradient.
    #[inline(always)]
    fn strain_change<T: Real>(&self, gradient: Mat3<T>, change: Mat3<T>) -> Mat3<T> {
        if self.small_strain { change } else { Deformation::new(gradient).gradient().transpose() * change }
            .symmetric_part()
    }
}
