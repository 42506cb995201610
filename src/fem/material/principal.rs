//! The built-in energies as functions of the principal stretches σ, which inversion and yielding need.
//!
//! Each is a sum over the axes, plus a parabola of one measure of volume.

use super::{Corotated, Deformation, Material, Moduli, NeoHookean, StVenantKirchhoff, StableNeoHookean};
use crate::math::{Mat3, Real, triple};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PrincipalEnergy {
    Corotated,
    StVenantKirchhoff,
    NeoHookean,
    StableNeoHookean,
    /// μ tr E. With μ = 1 and λ = 0 it is the measure of volume of an invertible St. Venant-Kirchhoff material.
    GreenTrace,
}

#[derive(Clone, Copy, Debug)]
pub struct Principal {
    energy: PrincipalEnergy,
    pub moduli: Moduli,
    /// Below this σ − 1 the strain measure, Green's or ln σ, goes on along its tangent, so the energy goes on as a parabola.
    floor: f64,
}

/// An energy with its first and second derivatives by three variables.
#[derive(Clone, Copy)]
pub struct Jet<T> {
    pub energy: T,
    pub slopes: [T; 3],
    pub curvatures: Mat3<T>,
}

/// A function of one stretch: its value, slope and curvature.
type AxisJet<T> = [T; 3];

#[inline(always)]
fn green<T: Real>(strain: T) -> AxisJet<T> {
    [strain * (strain * 0.5 + 1.0), strain + 1.0, strain.constant(1.0)]
}

#[inline(always)]
fn logarithm<T: Real>(strain: T) -> AxisJet<T> {
    let inverse = (strain + 1.0).recip();
    [strain.ln_1p(), inverse, -(inverse * inverse)]
}

#[inline(always)]
fn squared<T: Real>([value, slope, curvature]: AxisJet<T>) -> AxisJet<T> {
    [value * value, value * slope * 2.0, (slope * slope + value * curvature) * 2.0]
}

impl Principal {
    pub fn new(energy: PrincipalEnergy, moduli: Moduli, is_invertible: bool) -> Self {
        let least_stretch = match energy {
            // Its stress peaks at 1/√3, and falls to zero as an element flattens.
            PrincipalEnergy::StVenantKirchhoff | PrincipalEnergy::GreenTrace if is_invertible => 0.6,
            // Any lower, and it is so hard to invert that a scrambled body stays knotted.
            PrincipalEnergy::NeoHookean if is_invertible => 0.5,
            _ => f64::NEG_INFINITY,
        };
        Self { energy, moduli, floor: least_stretch - 1.0 }
    }

    /// The least J at which no stretch need be below the floor. It is −∞ without one.
    pub fn least_volume_ratio(&self) -> f64 {
        (1.0 + self.floor).powi(3)
    }

    /// The energy and the stress without a decomposition. `None` if a stretch may be below the floor.
    #[inline(always)]
    pub fn shortcut<T: Real>(&self, deformation: &Deformation<T>) -> Option<(T, Mat3<T>)> {
        if self.floor.is_finite()
            && !(deformation.green_strain().norm_squared().all_below(green(self.floor)[0].powi(2))
                && (-deformation.volume_change()).all_below(1.0))
        {
            return None;
        }
        Some(match self.energy {
            PrincipalEnergy::Corotated => Corotated(self.moduli).energy_and_stress(deformation),
            PrincipalEnergy::StVenantKirchhoff => {
                StVenantKirchhoff(self.moduli).energy_and_stress(deformation)
            }
            PrincipalEnergy::NeoHookean => NeoHookean(self.moduli).energy_and_stress(deformation),
            PrincipalEnergy::StableNeoHookean => StableNeoHookean(self.moduli).energy_and_stress(deformation),
            PrincipalEnergy::GreenTrace => {
                (deformation.green_trace() * self.moduli.mu, deformation.gradient().scaled(self.moduli.mu))
            }
        })
    }

    /// One axis's energy over μ, and its strain measure.
    #[inline(always)]
    fn axis<T: Real>(&self, strain: T) -> [AxisJet<T>; 2] {
        let (floor, zero) = (strain.constant(self.floor), strain.constant(0.0));
        let clamped = strain.if_less(floor, floor, strain);
        let [value, slope, curvature] = match self.energy {
            PrincipalEnergy::Corotated => [clamped, zero + 1.0, zero],
            PrincipalEnergy::StVenantKirchhoff
            | PrincipalEnergy::StableNeoHookean
            | PrincipalEnergy::GreenTrace => green(clamped),
            PrincipalEnergy::NeoHookean => logarithm(clamped),
        };
        let measure =
            [slope.times_plus(strain - clamped, value), slope, strain.if_less(floor, zero, curvature)];
        let own = match self.energy {
            PrincipalEnergy::Corotated | PrincipalEnergy::StVenantKirchhoff => squared(measure),
            PrincipalEnergy::NeoHookean => triple(
                #[inline(always)]
                |order| green(strain)[order] - measure[order],
            ),
            PrincipalEnergy::StableNeoHookean | PrincipalEnergy::GreenTrace => measure,
        };
        [own, measure]
    }

    /// At the stretches 1 + `strains`.
    #[inline(always)]
    pub fn jet<T: Real>(&self, strains: [T; 3]) -> Jet<T> {
        let (Moduli { lambda, mu }, zero) = (self.moduli, strains[0].constant(0.0));
        let axes = triple(
            #[inline(always)]
            |i| self.axis(strains[i]),
        );
        let (volume, linear, quadratic) = if self.energy == PrincipalEnergy::StableNeoHookean {
            (swelling(strains), -mu, lambda + mu)
        } else {
            let sum = Jet {
                energy: axes[0][1][0] + axes[1][1][0] + axes[2][1][0],
                slopes: triple(
                    #[inline(always)]
                    |i| axes[i][1][1],
                ),
                curvatures: Mat3::from_fn(
                    #[inline(always)]
                    |i, j| if i == j { axes[i][1][2] } else { zero },
                ),
            };
            (sum, 0.0, lambda)
        };
        let pressure = volume.energy * quadratic + linear;
        Jet {
            energy: (axes[0][0][0] + axes[1][0][0] + axes[2][0][0]) * mu
                + volume.energy * (pressure + linear) * 0.5,
            slopes: triple(
                #[inline(always)]
                |i| axes[i][0][1] * mu + pressure * volume.slopes[i],
            ),
            curvatures: Mat3::from_fn(
                #[inline(always)]
                |i, j| {
                    let coupling = volume.slopes[i] * volume.slopes[j] * quadratic
                        + pressure * volume.curvatures.0[i][j];
                    if i == j { axes[i][0][2] * mu + coupling } else { coupling }
                },
            ),
        }
    }
}

/// J − 1.
#[inline(always)]
fn swelling<T: Real>(strains: [T; 3]) -> Jet<T> {
    let ([a, b, c], stretches) = (
        strains,
        triple(
            #[inline(always)]
            |i| strains[i] + 1.0,
        ),
    );
    Jet {
        energy: a + (b + c * stretches[1]) * stretches[0],
        slopes: triple(
            #[inline(always)]
            |i| stretches[(i + 1) % 3] * stretches[(i + 2) % 3],
        ),
        curvatures: Mat3::from_fn(
            #[inline(always)]
            |i, j| if i == j { a.constant(0.0) } else { stretches[3 - i - j] },
        ),
    }
}
