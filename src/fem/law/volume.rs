//! Measures of the change of volume. Each is cast as a law, so that the laws' kernels differentiate it.

use super::{Law, Strain, StrainMeasure};
use crate::fem::material::{Deformation, Material, Moduli};
use crate::fem::plasticity::PlasticState;
use crate::math::{Mat3, Real};

/// The dilatation θ through which λ enters an energy. As a law, its energy is θ and its stress is ∂θ/∂F.
#[derive(Clone, Copy, PartialEq)]
pub enum VolumeMeasure {
    /// J − 1.
    Determinant,
    /// The trace of a strain, less that of the plastic strain.
    Trace(StrainMeasure),
}

/// A displacement gradient with swelling, shear and a turn, at which no two measures agree.
const TRIAL_GRADIENT: Mat3<f64> =
    Mat3([[0.031, 0.047, -0.013], [-0.022, -0.018, 0.029], [0.036, 0.011, 0.024]]);

impl VolumeMeasure {
    /// The measure through which λ enters a material, found from the same material with `other` λ. With none, the
    /// energy cannot be split without changing how the material answers a uniform strain.
    pub fn of<M: Material>(material: &M, other: &M) -> Option<Self> {
        let difference = |gradient| {
            let deformation = Deformation::new(gradient);
            material.energy(&deformation) - other.energy(&deformation)
        };
        let trial =
            Strain::new(TRIAL_GRADIENT, Mat3::ZERO, PlasticState { tensor: Mat3::ZERO, equivalent: 0.0 });
        let expected = difference(TRIAL_GRADIENT);
        let traces = [StrainMeasure::Small, StrainMeasure::Green, StrainMeasure::Corotated].map(Self::Trace);
        [Self::Determinant].into_iter().chain(traces).find(|measure| {
            let [strain, ..] = measure.uniform_strain(measure.respond(&trial).0);
            (difference(Mat3::IDENTITY.scaled(strain)) - expected).abs() < 1e-6 * expected.abs()
        })
    }

    /// The e for which F = (1 + e) I has this `dilatation`, with its first two derivatives.
    pub fn uniform_strain(self, dilatation: f64) -> [f64; 3] {
        match self {
            Self::Determinant => {
                let stretch = (1.0 + dilatation).cbrt();
                let slope = (3.0 * stretch * stretch).recip();
                [dilatation / (stretch * stretch + stretch + 1.0), slope, -2.0 * slope * slope / stretch]
            }
            Self::Trace(StrainMeasure::Green) => {
                let stretch = (1.0 + 2.0 * dilatation / 3.0).sqrt();
                let slope = (3.0 * stretch).recip();
                [2.0 * dilatation / (3.0 * (stretch + 1.0)), slope, -slope * slope / stretch]
            }
            Self::Trace(_) => [dilatation / 3.0, 1.0 / 3.0, 0.0],
        }
    }
}

impl Law for VolumeMeasure {
    fn is_small_strain(&self) -> bool {
        *self == Self::Trace(StrainMeasure::Small)
    }

    fn moduli(&self) -> Moduli {
        Moduli { lambda: 0.0, mu: 0.0 }
    }

    #[inline(always)]
    fn respond<T: Real>(&self, Strain { gradient, plastic, .. }: &Strain<T>) -> (T, Mat3<T>) {
        let (zero, one) = (plastic.equivalent.constant(0.0), plastic.equivalent.constant(1.0));
        match self {
            Self::Determinant => {
                let deformation = Deformation::new(*gradient);
                (deformation.volume_change(), deformation.cofactor_change().plus_identity(one))
            }
            Self::Trace(measure) => {
                let (strain, carrier) = measure.strain(*gradient);
                (
                    strain.trace() - plastic.tensor.trace(),
                    carrier.unwrap_or(Mat3([[zero; 3]; 3]).plus_identity(one)),
                )
            }
        }
    }
}
