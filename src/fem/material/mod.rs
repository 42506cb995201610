//! Hyperelastic materials: energies of the deformation gradient.

mod builtin;
mod deformation;
mod principal;

pub use builtin::{Arap, Corotated, Linear, NeoHookean, StVenantKirchhoff, StableNeoHookean};
pub use deformation::Deformation;
pub use principal::{Jet, Principal, PrincipalEnergy};

use crate::math::{Dual, Mat3, Real};

/// Lamé's parameters, in pascals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moduli {
    /// The first parameter, λ.
    pub lambda: f64,
    /// The shear modulus, μ.
    pub mu: f64,
}

impl Moduli {
    /// From Young's modulus and Poisson's ratio.
    pub fn from_young(young: f64, poisson: f64) -> Self {
        Self {
            lambda: young * poisson / ((1.0 + poisson) * (1.0 - 2.0 * poisson)),
            mu: young / (2.0 * (1.0 + poisson)),
        }
    }

    /// The moduli with which `material` really answers small strains.
    pub(crate) fn measure(material: &impl Material) -> Self {
        let slope = |i, j| {
            let direction = Mat3::from_fn(|row, column| f64::from((row, column) == (i, j)));
            material.energy_and_stress(&Deformation::new(Mat3::varying(&Mat3::ZERO, &[direction]))).1.slope(0)
        };
        Self { lambda: slope(1, 1).0[0][0], mu: slope(0, 1).0[0][1] }
    }

    pub(crate) fn poisson(self) -> f64 {
        self.lambda / (2.0 * (self.lambda + self.mu))
    }

    /// Hooke's law: the energy μ ε:ε + λ/2 tr²ε and the stress 2μ ε + λ tr ε I.
    #[inline(always)]
    pub(crate) fn hooke<T: Real>(self, strain: Mat3<T>) -> (T, Mat3<T>) {
        let pressure = strain.trace() * self.lambda;
        (
            strain.norm_squared() * self.mu + pressure * strain.trace() * 0.5,
            strain.scaled(2.0 * self.mu).plus_identity(pressure),
        )
    }
}

/// A hyperelastic material. Only [`Material::energy`] is required: the solver differentiates it.
///
/// Mark the methods `#[inline(always)]`, or they will not use the processor's vector instructions.
///
/// ```
/// use stiffstep::{Deformation, Material, Moduli, Real, Registry};
///
/// struct Rubber(Moduli);
///
/// impl Material for Rubber {
///     #[inline(always)]
///     fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T {
///         let change = deformation.volume_change();
///         (deformation.green_trace() - change.ln_1p()) * self.0.mu + change * change * (0.5 * self.0.lambda)
///     }
/// }
///
/// Registry::default().add_material("rubber", "quadratic in the change of volume", Rubber);
/// ```
pub trait Material: Send + Sync + 'static {
    /// Whether this is a small-strain law. Its stress then does not turn with the body, and its
    /// viscosity acts on the rate of the small strain.
    const SMALL_STRAIN: bool = false;

    /// The energy for each unit of rest volume. It is NaN or infinite where the material cannot go.
    fn energy<T: Real>(&self, deformation: &Deformation<T>) -> T;

    /// The energy, and its derivative by F: the first Piola stress. Override this for speed.
    #[inline(always)]
    fn energy_and_stress<T: Real>(&self, deformation: &Deformation<T>) -> (T, Mat3<T>) {
        stress_from_energy(self, deformation)
    }
}

#[inline(always)]
fn stress_from_energy<T: Real>(
    material: &(impl Material + ?Sized),
    deformation: &Deformation<T>,
) -> (T, Mat3<T>) {
    let gradient = deformation.displacement_gradient();
    let (mut energy, mut stress) = (gradient.0[0][0], gradient);
    for row in 0..3 {
        let varied = Mat3::from_fn(
            #[inline(always)]
            |i, j| {
                let mut entry = Dual::<T, 3>::fixed(gradient.0[i][j]);
                entry.slopes[j] = entry.value.constant(f64::from(i == row));
                entry
            },
        );
        Dual { value: energy, slopes: stress.0[row] } = material.energy(&Deformation::new(varied));
    }
    (energy, stress)
}

#[cfg(test)]
mod tests;
