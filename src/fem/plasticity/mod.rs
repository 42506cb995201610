//! Plastic flow rules and their return mappings.
//!
//! Von Mises flow is part of the forces, and so of each solve. The other rules act once a step has ended.

mod rules;
mod von_mises;

pub use rules::{Additive, Creep, Multiplicative};
pub use von_mises::VonMises;

use crate::math::{Mat3, Real, Svd, exp_m1, triple};

/// √(2/3), which makes the norm of a traceless strain its uniaxial equivalent.
const EQUIVALENT: f64 = 0.816_496_580_927_726;

/// A point with a stretch this small does not flow, and so nor does an inverted one.
const CRUSHED: f64 = 0.01;

/// A state within this fraction of its yield surface is on it. Round-off then does not pick the tangent after a step.
const ON_SURFACE: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub enum FlowRule {
    VonMises(VonMises),
    Additive(Additive),
    Creep(Creep),
    Multiplicative(Multiplicative),
}

/// The internal variables at a quadrature point.
#[derive(Clone, Copy)]
pub struct PlasticState<T> {
    /// The plastic strain; or, where F = F_e F_p, the tensor F_p⁻¹ − I.
    pub tensor: Mat3<T>,
    /// The equivalent plastic strain: the sum of √(2/3) times the norm of each flow.
    pub equivalent: T,
}

impl<T: Real> PlasticState<T> {
    /// After the plastic strain has grown by `flow`.
    #[inline(always)]
    pub fn added(&self, flow: Mat3<T>) -> Self {
        Self {
            tensor: self.tensor + flow,
            equivalent: self.equivalent + flow.norm_squared().sqrt() * EQUIVALENT,
        }
    }

    /// After F_p ← V exp(`flow`) Vᵀ F_p, with V the axes of the elastic stretch. Also returns the new F_e − I.
    #[inline(always)]
    pub fn stretched(&self, elastic: &Svd<T>, gradient: Mat3<T>, flow: [T; 3]) -> (Self, Mat3<T>) {
        let change = elastic.compose(
            elastic.axes.transpose(),
            triple(
                #[inline(always)]
                |i| exp_m1(-flow[i]),
            ),
        );
        let equivalent = self.equivalent + crate::math::dot(flow, flow).sqrt() * EQUIVALENT;
        (
            Self { tensor: self.tensor + change + self.tensor * change, equivalent },
            gradient + change + gradient * change,
        )
    }
}

#[inline(always)]
fn deviator<T: Real>(values: [T; 3]) -> [T; 3] {
    let mean = (values[0] + values[1] + values[2]) * (1.0 / 3.0);
    triple(
        #[inline(always)]
        |i| values[i] - mean,
    )
}

/// The principal logarithmic strains. They are zero for a crushed element.
#[inline(always)]
fn log_strains<T: Real>(elastic: &Svd<T>) -> [T; 3] {
    let (least, crushed) = (elastic.thinnest(), elastic.strains[0].constant(CRUSHED));
    triple(
        #[inline(always)]
        |i| crushed.if_less(least, elastic.strains[i], least.constant(0.0)).ln_1p(),
    )
}
