//! A rod's round cross-section, with its material.

use crate::fem::von_mises;
use crate::math::{Mat3, Vec3, tangents};
use nalgebra::Matrix3;
use std::f64::consts::PI;

/// In m, Pa and kg/m³.
#[derive(Clone, Copy)]
pub struct RoundSection {
    pub radius: f64,
    pub young: f64,
    pub poisson: f64,
    pub density: f64,
}

/// What a cross-section bears: the pull and the moment of the rod ahead of it, along `tangent`, on the rod behind.
#[derive(Clone, Copy)]
pub struct SectionLoad {
    pub tangent: Vec3,
    pub tension: f64,
    pub moment: Vec3,
}

impl RoundSection {
    pub fn area(&self) -> f64 {
        PI * self.radius.powi(2)
    }

    /// I, about a diameter. The polar moment J is twice that.
    pub fn second_moment(&self) -> f64 {
        0.25 * PI * self.radius.powi(4)
    }

    /// The moment that turns one end of a straight piece against the other, for each radian: EI / l across its
    /// `tangent`, and GJ / l along it.
    pub fn rotational_stiffness(&self, tangent: Vec3, length: f64) -> Matrix3<f64> {
        let along = tangent * tangent.transpose();
        let shape = Matrix3::identity() - along + along / (1.0 + self.poisson);
        shape * (self.young * self.second_moment() / length)
    }

    /// At the outer fibre where bending adds to the tension or the compression: σ = N/A ± M r/I and τ = T r/J.
    pub fn outer_stress(&self, load: SectionLoad) -> Mat3<f64> {
        let SectionLoad { tangent, tension, moment } = load;
        let (bending, modulus) = (tangent.cross(&moment), self.second_moment() / self.radius);
        let side = if tension < 0.0 { -1.0 } else { 1.0 };
        let fibre = bending.try_normalize(0.0).unwrap_or_else(|| tangents(tangent)[0]) * side;
        let normal = tension / self.area() + side * bending.norm() / modulus;
        let shear = tangent.cross(&fibre) * (0.5 * moment.dot(&tangent) / modulus);
        Mat3::from_fn(|i, j| normal * tangent[i] * tangent[j] + tangent[i] * shear[j] + shear[i] * tangent[j])
    }

    /// √(σ² + 3τ²) of that stress.
    pub fn outer_von_mises(&self, load: SectionLoad) -> f64 {
        von_mises(self.outer_stress(load))
    }
}
