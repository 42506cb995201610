//! Hooke's law of a strain less its plastic part, and stiffness warping.

use super::{Law, Strain};
use crate::fem::material::{Deformation, Moduli};
use crate::fem::plasticity::{FlowRule, PlasticState, VonMises};
use crate::math::{Mat3, Real};

#[derive(Clone, Copy, PartialEq)]
pub enum StrainMeasure {
    /// sym F − I.
    Small,
    Green,
    /// RᵀF − I.
    Corotated,
    /// The same, but its Jacobian holds R fixed.
    Warped,
}

pub struct Hookean {
    pub moduli: Moduli,
    pub measure: StrainMeasure,
    pub von_mises: Option<VonMises>,
}

impl StrainMeasure {
    #[inline(always)]
    fn frozen_if_warped<T: Real>(self, matrix: Mat3<T>) -> Mat3<T> {
        if self == Self::Warped {
            Mat3::from_fn(
                #[inline(always)]
                |i, j| matrix.0[i][j].frozen(),
            )
        } else {
            matrix
        }
    }

    /// The strain, and what takes its stress to the first Piola stress: nothing, F or R.
    #[inline(always)]
    pub(super) fn strain<T: Real>(self, gradient: Mat3<T>) -> (Mat3<T>, Option<Mat3<T>>) {
        let deformation = Deformation::new(gradient);
        match self {
            Self::Small => (gradient.symmetric_part(), None),
            Self::Green => (deformation.green_strain(), Some(deformation.gradient())),
            Self::Corotated | Self::Warped => {
                let rotation = self.frozen_if_warped(deformation.rotation());
                let unturned = gradient - rotation.plus_identity(gradient.0[0][0].constant(-1.0));
                ((rotation.transpose() * unturned).symmetric_part(), Some(rotation))
            }
        }
    }
}

impl Law for Hookean {
    const IS_ADDITIVE: bool = true;

    fn is_small_strain(&self) -> bool {
        self.measure == StrainMeasure::Small
    }

    #[inline(always)]
    fn is_approximate(&self) -> bool {
        self.measure == StrainMeasure::Warped
    }

    fn moduli(&self) -> Moduli {
        self.moduli
    }

    #[inline(always)]
    fn respond<T: Real>(&self, Strain { gradient, plastic, .. }: &Strain<T>) -> (T, Mat3<T>) {
        let (total, carrier) = self.measure.strain(*gradient);
        let (mut elastic, mut work) = (total - plastic.tensor, plastic.equivalent.constant(0.0));
        if let Some(rule) = self.von_mises {
            let (flow, dissipated) = rule.radial_return(self.moduli.mu, elastic, plastic.equivalent);
            elastic = elastic - flow;
            work = dissipated;
        }
        let (energy, mut stress) = self.moduli.hooke(elastic);
        if matches!(self.measure, StrainMeasure::Corotated | StrainMeasure::Warped) {
            // A plastic strain gives the stress other axes than the stretch. R then does work as it turns, and
            // without this part the forces would have a net moment.
            let compliance = total.plus_identity(work.constant(1.0)).twist_compliance();
            stress = stress
                - self.measure.frozen_if_warped(Mat3::crossing(compliance.apply((stress * total).axial())));
        }
        (energy + work, if let Some(carrier) = carrier { carrier * stress } else { stress })
    }

    #[inline(always)]
    fn return_map<T: Real>(
        &self,
        rule: FlowRule,
        Strain { gradient, plastic, .. }: &Strain<T>,
        dt: f64,
    ) -> Option<(PlasticState<T>, T)> {
        let elastic = self.measure.strain(*gradient).0 - plastic.tensor;
        let flow = match rule {
            FlowRule::VonMises(rule) => {
                let (flow, work) = rule.radial_return(self.moduli.mu, elastic, plastic.equivalent);
                return Some((plastic.added(flow), work));
            }
            FlowRule::Additive(rule) => rule.flow(elastic, plastic.tensor),
            FlowRule::Creep(rule) => rule.flow(elastic, plastic.tensor, dt),
            FlowRule::Multiplicative(_) => return None,
        };
        // The fall of the energy is the mean stress times the flow. An inverted element does not flow.
        let (work, zero) = (
            (self.moduli.hooke(elastic - flow.scaled(0.5)).1 * flow).trace(),
            plastic.equivalent.constant(0.0),
        );
        let volume_ratio = Deformation::new(*gradient).volume_change() + 1.0;
        Some((plastic.added(flow), zero.if_less(volume_ratio, work, zero)))
    }
}
