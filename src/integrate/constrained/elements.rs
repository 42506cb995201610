//! XPBD's hinges, volumes and tetrahedra.

use super::sweeps::{Element, Run};
use crate::constraint::{Enclosure, Hinge, Particles, vector};
use crate::material::{Deformation, Material, Moduli, StableNeoHookean};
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

    /// Moves some nodes against this `excess` of the constraint, along its `gradients` there.
    #[inline(always)]
    fn project(
        &mut self,
        excess: f64,
        gradients: impl Iterator<Item = (usize, Vec3)> + Clone,
        run: &mut Run,
    ) {
        self.value = if run.is_first { 0.0 } else { self.value };
        let response: f64 = gradients.clone().map(|(node, gradient)| run.response(node, gradient)).sum();
        let change = -(excess + self.compliance * self.value) / (response + self.compliance);
        // A triangle that has collapsed has no angle.
        if response.is_finite() {
            self.value += change;
            gradients.for_each(|(node, gradient)| run.push(node, gradient * change));
        }
    }
}

pub struct Fold(Hinge, Multiplier);

impl Fold {
    pub fn new(hinge: &Hinge, dt: f64) -> Self {
        Self(hinge.clone(), Multiplier::new(hinge.stiffness, dt))
    }
}

impl Element for Fold {
    const LEAST_PER_TASK: usize = 128;

    fn nodes(&self) -> &[u32] {
        &self.0.nodes
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, _: S, run: &mut Run) {
        let Self(hinge, multiplier) = self;
        let arms = hinge.arms(|node| run.displacement(node));
        let gradient = Hinge::gradient::<f64>(triple(|arm| arms[arm].into()));
        multiplier.project(
            hinge.angle(arms),
            (0..4).map(|corner| (hinge.nodes[corner] as usize, gradient[corner].into())),
            run,
        );
    }
}

pub struct Volume(Enclosure, Multiplier);

impl Volume {
    pub fn new(enclosure: &Enclosure, stiffness: f64, dt: f64) -> Self {
        Self(enclosure.clone(), Multiplier::new(stiffness, dt))
    }

    pub fn project(&mut self, run: &mut Run) {
        let (volume, gradient) = self.0.measure(|node| run.displacement(node));
        self.1.project(volume - self.0.rest_volume, self.0.nodes.clone().zip(gradient.iter().copied()), run);
    }
}

/// A stable neo-Hookean element, whose multipliers are the nine entries of its stress.
///
/// The two scalar constraints of Macklin and Müller (2021) pull against each other at rest, and their sweeps settle on
/// something other than backward Euler. These settle on it.
pub struct Tet {
    corners: [u32; 4],
    /// Its rows are the gradients of the last three shape functions.
    slopes: Matrix3<f64>,
    /// The volume times h².
    weight: f64,
    /// A change of the stress P changes F by −P times this.
    response: Matrix3<f64>,
    moduli: Moduli,
    stress: Matrix3<f64>,
}

impl Tet {
    pub fn new(corners: [u32; 4], [lambda, mu]: [f64; 2], particles: &Particles, dt: f64) -> Self {
        let [a, b, c, d] = corners.map(|node| vector(particles.rest[node as usize]));
        let edges = Matrix3::from_columns(&[b - a, c - a, d - a]);
        let (slopes, weight) = (edges.try_inverse().unwrap_or_default(), edges.determinant() / 6.0 * dt * dt);
        let gradients = [-slopes.row_sum(), slopes.row(0).into(), slopes.row(1).into(), slopes.row(2).into()];
        let responses = corners.iter().zip(gradients).map(|(&node, gradient)| {
            gradient.transpose() * gradient * vector(particles.mobility[node as usize]).max()
        });
        Self {
            corners,
            slopes,
            weight,
            response: responses.sum::<Matrix3<f64>>() * weight,
            moduli: Moduli { lambda, mu },
            stress: Matrix3::zeros(),
        }
    }
}

impl Element for Tet {
    const LEAST_PER_TASK: usize = 64;

    fn nodes(&self) -> &[u32] {
        &self.corners
    }

    /// One Newton step toward the stress that the element has once that stress has moved its corners. The tangent is
    /// shear · I + bulk · c ⊗ c, with c the cofactor of F, which is never below the true one.
    #[inline(always)]
    fn project<S: Simd>(&mut self, _: S, run: &mut Run) {
        let [a, b, c, d] = self.corners.map(|node| node as usize);
        let base = run.displacement(a);
        let gradient = Matrix3::from_columns(&[
            run.displacement(b) - base,
            run.displacement(c) - base,
            run.displacement(d) - base,
        ]) * self.slopes;
        let deformation = Deformation::new(Mat3::from_fn(|i, j| gradient[(i, j)]));
        let [stress, cofactor] = [
            StableNeoHookean(self.moduli).energy_and_stress(&deformation).1,
            deformation.gradient().cofactor(),
        ]
        .map(|matrix| Matrix3::from(matrix.transpose().0));
        self.stress = if run.is_first { Matrix3::zeros() } else { self.stress };
        let (mu, bulk) = (self.moduli.mu, self.moduli.lambda + self.moduli.mu);
        let longest = (1.0 + 2.0 * deformation.green_strain().norm_squared().sqrt()).sqrt();
        let shear = mu + (bulk * deformation.volume_change() - mu).abs() * longest;
        let yielding = (Matrix3::identity() + self.response * shear).try_inverse().unwrap_or_default();
        let (lack, swelling) = ((stress - self.stress) * yielding, cofactor * yielding);
        let probe = cofactor * self.response * bulk;
        let change = lack - swelling * (probe.dot(&lack) / (1.0 + probe.dot(&swelling)));
        self.stress += change;
        let pulls = change * self.slopes.transpose() * -self.weight;
        run.push(a, -pulls.column_sum());
        [b, c, d].into_iter().zip(pulls.column_iter()).for_each(|(node, pull)| run.push(node, pull.into()));
    }
}
