//! The built-in materials. Each is arranged so that no large terms cancel at small strains.

use super::{Deformation, Material, Moduli};
use crate::math::{Mat3, Real};

/// μ ε:ε + λ/2 tr²ε, with ε = sym F − I.
pub struct Linear(pub Moduli);

/// The same energy of Green's strain.
pub struct StVenantKirchhoff(pub Moduli);

/// μ ‖F − R‖² + λ/2 tr²(RᵀF − I).
pub struct Corotated(pub Moduli);

/// μ ‖F − R‖².
pub struct Arap(pub Moduli);

/// μ/2 (I₁ − 3) − μ ln J + λ/2 ln²J.
pub struct NeoHookean(pub Moduli);

/// μ/2 (I₁ − 3) − μ (J − 1) + (λ + μ)/2 (J − 1)².
pub struct StableNeoHookean(pub Moduli);

/// Energy and stress share most of their work, and the compiler drops what goes unused.
macro_rules! energy_from_energy_and_stress {
    () => {
        #[inline(always)]
        fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
            self.energy_and_stress(deformation).0
        }
    };
}

impl Material for Linear {
    const SMALL_STRAIN: bool = true;

    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        self.0.hooke(deformation.displacement_gradient().symmetric_part())
    }
}

impl Material for StVenantKirchhoff {
    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let (energy, second_piola) = self.0.hooke(deformation.green_strain());
        (energy, deformation.gradient() * second_piola)
    }
}

/// R and F − R.
#[inline(always)]
fn rotation_and_rest<T: Real>(deformation: &Deformation<T>) -> (Mat3<T>, Mat3<T>) {
    let rotation = deformation.rotation();
    (rotation, deformation.displacement_gradient() - rotation.plus_identity(rotation.0[0][0].constant(-1.0)))
}

impl Material for Corotated {
    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let Moduli { lambda, mu } = self.0;
        let (rotation, rest) = rotation_and_rest(deformation);
        let dilation = (rotation.transpose() * rest).trace();
        (
            rest.norm_squared() * mu + dilation * dilation * (0.5 * lambda),
            rest.scaled(2.0 * mu) + rotation * (dilation * lambda),
        )
    }
}

impl Material for Arap {
    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let (_, rest) = rotation_and_rest(deformation);
        (rest.norm_squared() * self.0.mu, rest.scaled(2.0 * self.0.mu))
    }
}

/// μ F + (p − μ) cof F, from H and C = cof F − I, as μ (H − C) + p (I + C).
#[inline(always)]
fn shear_and_pressure<T: Real>(deformation: &Deformation<T>, mu: f64, pressure: T) -> Mat3<T> {
    (deformation.displacement_gradient().scaled(mu) + deformation.cofactor_change() * (pressure - mu))
        .plus_identity(pressure)
}

impl Material for NeoHookean {
    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let Moduli { lambda, mu } = self.0;
        let swelling = deformation.volume_change();
        let log = swelling.ln_1p();
        let energy = (deformation.green_trace() - log) * mu + log * log * (0.5 * lambda);
        (
            energy,
            shear_and_pressure(deformation, mu, (log * lambda + swelling * mu) * (swelling + 1.0).recip()),
        )
    }
}

impl Material for StableNeoHookean {
    energy_from_energy_and_stress!();

    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        let Moduli { lambda, mu } = self.0;
        let swelling = deformation.volume_change();
        let pressure = swelling * (lambda + mu);
        let energy = (deformation.green_trace() - swelling) * mu + pressure * swelling * 0.5;
        (energy, shear_and_pressure(deformation, mu, pressure))
    }
}
