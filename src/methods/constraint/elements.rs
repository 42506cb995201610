//! XPBD's hinges, volumes and tetrahedra.

use super::particles::{Particles, vector};
use super::sweeps::{ParticleSlice, Projectable};
use crate::bodies::measures::{Enclosure, Hinge};
use crate::fem::material::{Deformation, Material, Moduli, StableNeoHookean};
use crate::math::{Mat3, Vec3, triple};
use nalgebra::Matrix3;
use pulp::Simd;

/// The multiplier of one constraint, with its compliance 1 / (k h²).
struct Multiplier {
    compliance: f64,
    value: f64,
}

impl Multiplier {
    fn new(stiffness: f64, dt: f64) -> Self {
        Self { compliance: (stiffness * dt * dt).recip(), value: 0.0 }
    }

    /// Moves each node by w ∇C Δλ, for a constraint whose value C is `violation`.
    #[inline(always)]
    fn project(
        &mut self,
        violation: f64,
        gradients: impl Iterator<Item = (usize, Vec3)> + Clone,
        slice: &mut ParticleSlice,
    ) {
        self.value = if slice.is_first { 0.0 } else { self.value };
        let response: f64 = gradients.clone().map(|(node, gradient)| slice.response(node, gradient)).sum();
        let change = -(violation + self.compliance * self.value) / (response + self.compliance);
        // A triangle that has collapsed has no angle.
        if response.is_finite() {
            self.value += change;
            gradients.for_each(|(node, gradient)| slice.push(node, gradient * change));
        }
    }
}

pub struct HingeConstraint(Hinge, Multiplier);

impl HingeConstraint {
    pub fn new(hinge: &Hinge, dt: f64) -> Self {
        Self(hinge.clone(), Multiplier::new(hinge.stiffness, dt))
    }
}

impl Projectable for HingeConstraint {
    const LEAST_PER_TASK: usize = 128;

    fn nodes(&self) -> &[u32] {
        &self.0.nodes
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, _: S, slice: &mut ParticleSlice) {
        let Self(hinge, multiplier) = self;
        let arms = hinge.arms(|node| slice.displacement(node));
        let gradient = Hinge::gradient::<f64>(triple(|arm| arms[arm].into()));
        multiplier.project(
            hinge.angle(arms),
            (0..4).map(|corner| (hinge.nodes[corner] as usize, gradient[corner].into())),
            slice,
        );
    }
}

pub struct VolumeConstraint(Enclosure, Multiplier);

impl VolumeConstraint {
    pub fn new(enclosure: &Enclosure, stiffness: f64, dt: f64) -> Self {
        Self(enclosure.clone(), Multiplier::new(stiffness, dt))
    }

    pub fn project(&mut self, slice: &mut ParticleSlice) {
        let (volume, gradient) = self.0.measure(|node| slice.displacement(node));
        self.1.project(
            volume - self.0.rest_volume,
            self.0.nodes.clone().zip(gradient.iter().copied()),
            slice,
        );
    }
}

/// A stable neo-Hookean element, whose multipliers are the nine entries of its stress.
///
/// The two scalar constraints of Macklin and Müller (2021) pull against each other at rest, and their sweeps settle on
/// something other than backward Euler. These settle on it.
pub struct TetConstraint {
    corners: [u32; 4],
    /// Its rows are the gradients of the last three shape functions.
    shape_gradients: Matrix3<f64>,
    /// The volume times h².
    weight: f64,
    /// A change of the stress P changes F by −P times this.
    response: Matrix3<f64>,
    moduli: Moduli,
    stress: Matrix3<f64>,
}

impl TetConstraint {
    pub fn new(corners: [u32; 4], moduli: Moduli, particles: &Particles, dt: f64) -> Self {
        // From the particles' rounded positions, so that what is at rest stays so.
        let [a, b, c, d] = corners.map(|node| vector(particles.rest[node as usize]));
        let edges = Matrix3::from_columns(&[b - a, c - a, d - a]);
        let (shape_gradients, weight) =
            (edges.try_inverse().unwrap_or_default(), edges.determinant() / 6.0 * dt * dt);
        let gradients = [
            -shape_gradients.row_sum(),
            shape_gradients.row(0).into(),
            shape_gradients.row(1).into(),
            shape_gradients.row(2).into(),
        ];
        let responses = corners.iter().zip(gradients).map(|(&node, gradient)| {
            gradient.transpose() * gradient * vector(particles.inverse_mass[node as usize]).max()
        });
        Self {
            corners,
            shape_gradients,
            weight,
            response: responses.sum::<Matrix3<f64>>() * weight,
            moduli,
            stress: Matrix3::zeros(),
        }
    }
}

impl Projectable for TetConstraint {
    const LEAST_PER_TASK: usize = 64;

    fn nodes(&self) -> &[u32] {
        &self.corners
    }

    /// One Newton step toward the stress that the element has once that stress has moved its corners. The tangent is
    /// shear · I + bulk · c ⊗ c, with c the cofactor of F, and is never below the true tangent.
    #[inline(always)]
    fn project<S: Simd>(&mut self, _: S, slice: &mut ParticleSlice) {
        let [a, b, c, d] = self.corners.map(|node| node as usize);
        let base = slice.displacement(a);
        let gradient = Matrix3::from_columns(&[
            slice.displacement(b) - base,
            slice.displacement(c) - base,
            slice.displacement(d) - base,
        ]) * self.shape_gradients;
        let deformation = Deformation::new(Mat3::from_fn(|i, j| gradient[(i, j)]));
        let [stress, cofactor] = [
            StableNeoHookean(self.moduli).energy_and_stress(&deformation).1,
            deformation.gradient().cofactor(),
        ]
        .map(|matrix| Matrix3::from(matrix.transpose().0));
        self.stress = if slice.is_first { Matrix3::zeros() } else { self.stress };
        let (mu, bulk) = (self.moduli.mu, self.moduli.lambda + self.moduli.mu);
        let longest = (1.0 + 2.0 * deformation.green_strain().norm_squared().sqrt()).sqrt();
        let shear = mu + (bulk * deformation.volume_change() - mu).abs() * longest;
        let shear_inverse = (Matrix3::identity() + self.response * shear).try_inverse().unwrap_or_default();
        let (stress_residual, swelling) = ((stress - self.stress) * shear_inverse, cofactor * shear_inverse);
        let probe = cofactor * self.response * bulk;
        let change =
            stress_residual - swelling * (probe.dot(&stress_residual) / (1.0 + probe.dot(&swelling)));
        self.stress += change;
        let pulls = change * self.shape_gradients.transpose() * -self.weight;
        slice.push(a, -pulls.column_sum());
        for (node, pull) in [b, c, d].into_iter().zip(pulls.column_iter()) {
            slice.push(node, pull.into());
        }
    }
}
