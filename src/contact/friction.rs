//! Coulomb's law as a dissipation in the sliding velocity y, with lagged normal forces λ and tangent planes
//! (Li et al. 2020).
//!
//! The force is −μλ y / φ(|y|). Above the sliding speed ε_v, φ = |y|; below it φ = ε_v / (2 − |y|/ε_v), so that the force
//! falls smoothly to zero.
//!
//! Alone, that law would let what sticks creep. So each pair has an anchor, as plasticity has a strain: y also counts
//! the slip s since it last stuck, as s / τ, where τ is the step or a least time. A pair at rest then bears its load
//! elastically, and slides once s reaches the stick distance ε_v τ, however slowly it is pulled.

use super::{CollisionMesh, Configuration, Contact, ContactSet, FrictionLag, PairKey, Proximity};
use crate::math::Vec3;
use crate::model::{Jacobian, Kinematics, State};
use nalgebra::Matrix3;

/// In s: the least τ. Shorter steps damp the spring of a pair that sticks, which would otherwise ring.
const STICK_TIME: f64 = 0.05;

/// The stick distance is at most this multiple of d̂, so that it shrinks with a gap that would show.
const STICK_BY_GAP: f64 = 4.0;

/// An update leaves the dual this fraction of its distance from the rim of the unit disc, as in an interior-point method.
/// On the rim nothing resists a slide, and a body whose normal forces have yet to build up would be thrown far.
const ROOM_KEPT: f64 = 0.2;
const LEAST_ROOM: f64 = 2e-3;

/// The friction of one pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrictionStencil {
    pub key: PairKey,
    /// The lagged closest points, and the normal of the tangent plane.
    pub weights: [f64; 4],
    pub normal: Vec3,
    pub lag: FrictionLag,
    /// μλ, in N.
    pub max_force: f64,
    /// ε_v, in the unit of y.
    pub epsilon_v: f64,
    /// What is taken from the relative motion of the nodes to give y: an obstacle's own motion, in an equilibrium
    /// that before the increment, and the anchor's part.
    pub offset: Vec3,
    /// s over the stick distance: when the step began, and once it has ended, then.
    pub anchor: Vec3,
    /// Whether y is a displacement in place of a velocity.
    pub is_static: bool,
    /// A solve's estimate of the final y / φ: the dual variable of Chan, Golub and Mulet (1999). With it Newton's method
    /// does not overshoot where sliding stops.
    pub dual: Option<Vec3>,
}

/// The displacements and the velocities of the nodes, or changes of them.
#[derive(Clone, Copy)]
pub struct NodalMotion<'a> {
    pub displacement: &'a [f64],
    pub velocity: &'a [f64],
}

impl<'a> From<Kinematics<'a>> for NodalMotion<'a> {
    fn from(Kinematics { displacement, velocity, .. }: Kinematics<'a>) -> Self {
        Self { displacement, velocity }
    }
}

/// The step, or the increment of an equilibrium, in which pairs slide.
#[derive(Clone, Copy)]
pub struct SlidingStep<'a> {
    pub began: &'a State,
    /// In s. An equilibrium has none.
    pub length: Option<f64>,
}

/// In m: how far a pair of `set` gives before it slides.
pub fn stick_distance(contact: &Contact, set: &ContactSet) -> f64 {
    (contact.law.epsilon_v * STICK_TIME).min(STICK_BY_GAP * set.activation.longest(contact))
}

impl FrictionStencil {
    /// With no force yet.
    pub(super) fn new(
        contact: &Contact,
        set: &ContactSet,
        (key, proximity): (PairKey, &Proximity),
        displacement: &[f64],
        step: SlidingStep,
    ) -> Self {
        let (mesh, closest, now) = (&contact.mesh, proximity.closest, set.configuration(displacement));
        let carried = match step.length {
            Some(_) => mesh
                .obstacle_velocity(proximity, |obstacle, place| now.placements[obstacle].velocity_at(place)),
            None => {
                closest.relative(&mesh.at_corners(displacement, proximity.points))
                    - mesh.relative_travel(proximity, [Configuration::of(step.began), now])
            }
        };
        let earlier = key.find_in(&ContactSet::of(step.began).friction, |stencil| stencil.key);
        let anchor = earlier.map_or(Vec3::zeros(), |earlier| earlier.anchor);
        let epsilon_v =
            stick_distance(contact, set) / step.length.map_or(1.0, |length| length.max(STICK_TIME));
        Self {
            key,
            weights: closest.weights,
            normal: closest.normal,
            lag: FrictionLag::FIRST,
            max_force: 0.0,
            epsilon_v,
            offset: carried - anchor * epsilon_v,
            anchor,
            is_static: step.length.is_none(),
            dual: None,
        }
    }

    pub(super) fn tangential(&self, vector: Vec3) -> Vec3 {
        vector - self.normal * self.normal.dot(&vector)
    }

    /// The tangential part of the nodal `values` on the first primitive, less those on the second.
    pub(super) fn relative(&self, mesh: &CollisionMesh, values: &[f64]) -> Vec3 {
        let values = mesh.at_corners(values, mesh.points(self.key));
        self.tangential((0..4).map(|corner| values[corner] * self.weights[corner]).sum())
    }

    fn relative_motion(&self, mesh: &CollisionMesh, motion: NodalMotion) -> Vec3 {
        self.relative(mesh, if self.is_static { motion.displacement } else { motion.velocity })
    }

    /// y.
    pub(super) fn slip(&self, mesh: &CollisionMesh, motion: NodalMotion) -> Vec3 {
        self.relative_motion(mesh, motion) - self.tangential(self.offset)
    }

    /// The factor in `jacobian` on the derivative by y.
    pub(super) fn scale_in(&self, jacobian: Jacobian) -> f64 {
        if self.is_static { jacobian.stiffness } else { jacobian.damping }
    }

    /// φ and φ′.
    fn divisor(&self, slip: Vec3) -> (f64, f64) {
        let ratio = slip.norm() / self.epsilon_v;
        if ratio < 1.0 {
            (self.epsilon_v / (2.0 - ratio), (2.0 - ratio).powi(-2))
        } else {
            (slip.norm(), 1.0)
        }
    }

    /// The dissipation potential R(y).
    pub(super) fn dissipation(&self, slip: Vec3) -> f64 {
        let ratio = slip.norm() / self.epsilon_v;
        self.max_force
            * self.epsilon_v
            * if ratio < 1.0 { ratio * ratio * (1.0 - ratio / 3.0) } else { ratio - 1.0 / 3.0 }
    }

    /// The force on the first primitive.
    pub(super) fn force(&self, slip: Vec3) -> Vec3 {
        slip * (-self.max_force / self.divisor(slip).0)
    }

    /// −∂f/∂y. It is exact where there is no `dual`.
    pub(super) fn hessian(&self, slip: Vec3, dual: Option<Vec3>) -> Matrix3<f64> {
        let (divisor, slope) = self.divisor(slip);
        let along = dual.unwrap_or(slip / divisor) * slip.try_normalize(0.0).unwrap_or_default().transpose();
        (Matrix3::identity()
            - self.normal * self.normal.transpose()
            - (along + along.transpose()) * (0.5 * slope))
            * (self.max_force / divisor)
    }

    /// The work against it between two points of one stage, where velocities are linear in displacements.
    pub(super) fn work(&self, mesh: &CollisionMesh, from: NodalMotion, to: NodalMotion) -> f64 {
        let [before, after] = [from, to].map(|motion| self.slip(mesh, motion));
        let travel = self.relative(mesh, to.displacement) - self.relative(mesh, from.displacement);
        let change = (after - before).norm();
        if change < 1e-4 * self.divisor(before).0 {
            -self.force(0.5 * (before + after)).dot(&travel)
        } else {
            (self.dissipation(after) - self.dissipation(before)) * travel.norm() / change
        }
    }

    /// Sets `dual` to what the linearised law predicts for a `change` of the `motion`.
    pub(super) fn update_dual(&mut self, mesh: &CollisionMesh, motion: NodalMotion, change: NodalMotion) {
        let (slip, change) = (self.slip(mesh, motion), self.relative_motion(mesh, change));
        let (divisor, slope) = self.divisor(slip);
        let growth = slope * slip.try_normalize(0.0).unwrap_or_default().dot(&change);
        let dual = (slip + change - self.dual.unwrap_or(slip / divisor) * growth) / divisor;
        let room = 1.0 - self.dual.unwrap_or(slip / divisor).norm();
        self.dual = Some(dual.cap_magnitude(1.0 - (ROOM_KEPT * room).max(LEAST_ROOM)));
    }

    /// Widens ε_v over the present slip, and keeps the force. A step that only takes the tangent then cannot overshoot.
    pub(super) fn smooth_over_slip(&mut self, mesh: &CollisionMesh, motion: NodalMotion) {
        let speed = self.slip(mesh, motion).norm();
        if 2.0 * speed > self.epsilon_v {
            // At ε_v / 2, the force is three quarters of μλ.
            let force = self.max_force * speed / self.divisor(Vec3::x() * speed).0;
            self.epsilon_v = 2.0 * speed;
            self.max_force = force / 0.75;
        }
    }
}

/// Adds to each anchor the slip of the step that `began` elsewhere and has ended at `displacement`. A pair that has
/// slid drags its anchor behind it.
pub fn move_anchors(contact: &Contact, set: &mut ContactSet, displacement: &[f64], began: Configuration) {
    let (mesh, stick_distance) = (&contact.mesh, stick_distance(contact, set));
    let now = Configuration { displacement, placements: &set.placements };
    for stencil in &mut set.friction {
        let mut proximity = mesh.proximity(stencil.key, None, now);
        proximity.closest.weights = stencil.weights;
        let slip = mesh.relative_travel(&proximity, [began, now]);
        stencil.anchor = stencil.tangential(stencil.anchor + slip / stick_distance).cap_magnitude(1.0);
    }
}
