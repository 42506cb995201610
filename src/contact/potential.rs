//! The potential of one contact pair, with its gradient and its Hessian.
//!
//! The barrier is b(d) = κ (d̂ − d)² ln(d̂/d), as in Li et al. (2020). A penalty spring stores ½ k d² for d < 0.
//!
//! The spring of a corner of six-node faces is soft down to a depth of d̂.
//! So it takes little of an even pressure, and yet a body that stands on one corner does not sink in.

use super::mollifier::EdgeEdgeMollifier;
use super::{CollisionMesh, Contact, ContactPair, ContactSet, PairKey, Proximity};
use crate::geometry::{Corners, PairKind, gather};

/// The fraction of its stiffness that the penalty spring of a corner starts with.
const CORNER_FRACTION: f64 = 0.01;

/// The relative error of a force that is of no account in a secant.
const ROUGH: f64 = 1e-3;

/// The barrier or the penalty, as a function b of the gap d.
#[derive(Clone, Copy)]
pub struct GapPotential {
    is_barrier: bool,
    /// κ or k, in N/m.
    stiffness: f64,
    activation_distance: f64,
    /// In m: the depth down to which a penalty spring has only [`CORNER_FRACTION`] of its stiffness.
    soft_depth: Option<f64>,
}

/// b, −b′ and b″.
#[derive(Clone, Copy)]
pub struct GapResponse {
    pub energy: f64,
    pub force: f64,
    pub stiffness: f64,
}

impl GapPotential {
    pub fn at(self, gap: f64) -> GapResponse {
        let depth = self.activation_distance - gap;
        let (energy, force, stiffness) = match self.is_barrier {
            _ if depth <= 0.0 => return GapResponse { energy: 0.0, force: 0.0, stiffness: 0.0 },
            false if let Some(soft_depth) = self.soft_depth => {
                let (soft, firm) = (CORNER_FRACTION, 1.0 - CORNER_FRACTION);
                let beyond = (depth - soft_depth).max(0.0);
                let energy = 0.5 * (soft * depth * depth + firm * beyond * beyond);
                (energy, soft * depth + firm * beyond, if beyond > 0.0 { 1.0 } else { soft })
            }
            false => (0.5 * depth * depth, depth, 1.0),
            true if gap <= 0.0 => (f64::INFINITY, f64::INFINITY, f64::INFINITY),
            true => {
                let (log, ratio) = ((depth / gap).ln_1p(), depth / gap);
                (depth * depth * log, depth * (2.0 * log + ratio), 2.0 * log + ratio * (4.0 + ratio))
            }
        };
        let scale = self.stiffness;
        GapResponse { energy: energy * scale, force: force * scale, stiffness: stiffness * scale }
    }

    /// In N: κ d̂, about the force of a barrier that is pressed half way.
    pub fn force_scale(self) -> f64 {
        self.stiffness * self.activation_distance
    }

    /// The gap at which a barrier has this force.
    fn gap_for(self, force: f64) -> f64 {
        let activation = self.activation_distance;
        // With q = (d̂ − d) / d, the force over κ d̂ is 3q² for small q, and q for large.
        let scaled = force / (self.stiffness * activation);
        let mut ratio = (scaled / 3.0).sqrt().max(0.5 * scaled);
        for _ in 0..4 {
            let gap = activation / (1.0 + ratio);
            let GapResponse { force: found, stiffness, .. } = self.at(gap);
            if (found - force).abs() < ROUGH * force {
                break;
            } else if found > 0.0 {
                ratio *= (force / found).powf(found * activation / (stiffness * gap * gap * ratio));
            }
        }
        activation / (1.0 + ratio)
    }

    /// The slope from the force at `gap` to the `expected` one. A Newton step with it lands there at once,
    /// where the tangent would overshoot into the barrier, or creep out of it.
    fn secant(self, gap: f64, expected: Option<f64>) -> f64 {
        let GapResponse { force, stiffness: tangent, .. } = self.at(gap);
        let is_far = |expected: &f64| (expected - force).abs() > 30.0 * ROUGH * force;
        let Some(expected) = expected.filter(is_far).filter(|_| self.is_barrier && self.stiffness > 0.0)
        else {
            return tangent;
        };
        let closing = gap - self.gap_for(expected.max(0.0));
        if closing.abs() > 1e-3 * gap.min((self.activation_distance - gap).abs()) {
            ((expected.max(0.0) - force) / closing).max(0.0)
        } else {
            tangent
        }
    }
}

/// The potential of a pair, at its closest points.
pub struct PairPotential {
    pub proximity: Proximity,
    /// It includes the factor m of any mollifier.
    pub of_gap: GapPotential,
    /// With the potential that it multiplies.
    mollifier: Option<(EdgeEdgeMollifier, GapPotential)>,
}

fn product(a: &Corners, b: &Corners) -> f64 {
    (0..4).map(|corner| a[corner].dot(&b[corner])).sum()
}

/// A pair's quadrature weight: its area over that of a mean point. Between bodies each side has pairs of its own, so
/// they count half.
fn area_weight(mesh: &CollisionMesh, key: PairKey, points: [u32; 4]) -> f64 {
    let weight = match key.kind {
        PairKind::Edges => 0.5 * (mesh.edge_areas[key.first as usize] + mesh.edge_areas[key.second as usize]),
        _ if mesh.node(key.first).is_some() => mesh.point_areas[key.first as usize],
        _ if mesh.is_bond(key.second) => 1.0,
        _ => mesh.area_vector(key.second, &mesh.rest).norm() / (6.0 * mesh.mean_area),
    };
    if mesh.obstacle_of(points).is_some() { weight } else { 0.5 * weight }
}

impl PairPotential {
    /// With the barrier of `set`, and its obstacles.
    pub fn new(contact: &Contact, pair: &ContactPair, set: &ContactSet, displacement: &[f64]) -> Self {
        let (mesh, is_barrier) = (&contact.mesh, contact.is_barrier());
        let proximity = mesh.proximity(pair.key, pair.side, set.configuration(displacement));
        // A barrier with a short d̂ is as much stiffer as keeps its energy.
        let factor = || {
            area_weight(mesh, pair.key, proximity.points)
                * (set.activation.longest(contact) / pair.activation_distance).powi(2)
                * 2f64.powi(set.doublings)
        };
        let stiffness =
            contact.law.stiffness * if is_barrier { factor() } else { mesh.spring_share(pair.key) };
        let soft_depth = (!is_barrier && mesh.is_of_corner(pair.key)).then_some(contact.law.distance);
        let whole =
            GapPotential { is_barrier, stiffness, activation_distance: pair.activation_distance, soft_depth };
        if pair.key.kind == PairKind::Edges
            && let Some(mollifier) =
                EdgeEdgeMollifier::new(&proximity.corners, &gather(&mesh.rest, proximity.points))
        {
            let of_gap = GapPotential { stiffness: stiffness * mollifier.value, ..whole };
            return Self { proximity, of_gap, mollifier: Some((mollifier, whole)) };
        }
        Self { proximity, of_gap: whole, mollifier: None }
    }

    /// Each pair of `set`, with its potential.
    pub fn all<'a>(
        contact: &'a Contact,
        set: &'a ContactSet,
        displacement: &'a [f64],
    ) -> impl Iterator<Item = (&'a ContactPair, Self)> {
        set.pairs.iter().map(move |pair| (pair, Self::new(contact, pair, set, displacement)))
    }

    /// The normal force λ, in N.
    pub fn force(&self) -> f64 {
        self.of_gap.at(self.proximity.gap).force
    }

    /// λ, but no more than is expected: on the way to a solution, a pair may be pressed far harder than it will end up.
    pub fn capped_force(&self, pair: &ContactPair) -> f64 {
        self.force().min(pair.expected_force.unwrap_or(f64::INFINITY))
    }

    /// In N/m: the normal stiffness that takes `pair` to its expected force.
    pub fn secant(&self, pair: &ContactPair) -> f64 {
        self.of_gap.secant(self.proximity.gap, pair.expected_force)
    }

    pub fn is_mollified(&self) -> bool {
        self.mollifier.is_some()
    }

    pub fn gap_gradient(&self) -> Corners {
        self.proximity.closest.weights.map(|weight| self.proximity.closest.normal * weight)
    }

    pub fn energy_and_forces(&self) -> (f64, Corners) {
        let GapResponse { energy, force, .. } = self.of_gap.at(self.proximity.gap);
        let mut forces = self.gap_gradient().map(|gradient| gradient * force);
        if let Some((mollifier, whole)) = &self.mollifier {
            let slope = whole.at(self.proximity.gap).energy * mollifier.slope;
            for (force, gradient) in forces.iter_mut().zip(mollifier.gradient()) {
                *force -= gradient * slope;
            }
            if !slope.is_finite() {
                return (f64::INFINITY, forces);
            }
        }
        (energy, forces)
    }

    /// The product of the energy's Hessian with a move.
    pub fn exact_product(&self, moves: &Corners) -> Corners {
        let GapResponse { force, stiffness, .. } = self.of_gap.at(self.proximity.gap);
        let normal = self.gap_gradient();
        let (opening, curvature) = (product(&normal, moves), self.proximity.closest.curvature(moves));
        let mut sum = [0, 1, 2, 3].map(|i| normal[i] * (stiffness * opening) - curvature[i] * force);
        if let Some((mollifier, whole)) = &self.mollifier {
            let GapResponse { energy, force, .. } = whole.at(self.proximity.gap);
            let EdgeEdgeMollifier { slope, second_derivative, .. } = *mollifier;
            let (gradient, [convex, rest]) = (mollifier.gradient(), mollifier.curvature(moves));
            let turning = product(&gradient, moves);
            for i in 0..4 {
                sum[i] += (gradient[i] * (second_derivative * turning) + (convex[i] + rest[i]) * slope)
                    * energy
                    - (gradient[i] * opening + normal[i] * turning) * (slope * force);
            }
        }
        sum
    }

    /// The same for a semidefinite matrix with this normal `stiffness`. What it leaves out is of the order of the strain.
    pub fn convex_product(&self, stiffness: f64, moves: &Corners) -> Corners {
        let normal = self.gap_gradient();
        let force = stiffness * product(&normal, moves);
        let Some((mollifier, whole)) = &self.mollifier else {
            return normal.map(|gradient| gradient * force);
        };
        let slope = whole.at(self.proximity.gap).energy * mollifier.slope;
        let [convex, _] = mollifier.curvature(moves);
        [0, 1, 2, 3].map(|i| normal[i] * force + convex[i] * slope)
    }
}
