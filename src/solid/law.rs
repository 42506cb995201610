//! Elasticity and viscosity in one form, so that they share their kernels.

use crate::material::{Deformation, Material, Moduli};
use crate::math::{Mat3, Real};

/// A first Piola stress as a function of the displacement gradient and its rate.
pub trait Law: Send + Sync + 'static {
    const DISSIPATIVE: bool;

    fn is_small_strain(&self) -> bool;

    /// The largest elastic modulus, or 0.
    fn stiffness(&self) -> f64;

    /// The energy or the dissipation potential for each unit of rest volume, and the stress.
    fn respond<T: Real>(&self, gradient: Mat3<T>, rate: Mat3<T>) -> (T, Mat3<T>);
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
    fn respond<T: Real>(&self, gradient: Mat3<T>, _: Mat3<T>) -> (T, Mat3<T>) {
        self.material.energy_and_stress(&Deformation::new(gradient))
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
    fn respond<T: Real>(&self, gradient: Mat3<T>, rate: Mat3<T>) -> (T, Mat3<T>) {
        if self.small_strain {
            return self.moduli.hooke(rate.symmetric_part());
        }
        let f = Deformation::new(gradient).gradient();
        let (dissipation, second_piola) = self.moduli.hooke((f.transpose() * rate).symmetric_part());
        (dissipation, f * second_piola)
    }
}
