//! Coulomb's law as a dissipation in the sliding velocity y, with normal forces and tangent planes frozen.
//!
//! The force is −μ λ y / φ(|y|). Above the creep speed ε, φ = |y|; below it φ = ε / (2 − |y|/ε), so that it falls smoothly to zero.

use super::pair::{Meeting, find};
use super::{Contact, Key, Layout, Touch};
use crate::math::Vec3;
use crate::sparse::BlockMatrix;
use nalgebra::Matrix3;
use serde::{Deserialize, Serialize};

/// An increment of an equilibrium counts as a slide of this many seconds.
const STATIC_DURATION: f64 = 1e-3;

/// On the way to a solution a pair may be pressed far harder than it will end up. It grips with at most this multiple of that.
const MOST_OVERLOAD: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Grip {
    pub key: Key,
    pub(super) weights: [f64; 4],
    pub(super) normal: Vec3,
    /// μ λ, and ε.
    pub(super) bound: f64,
    pub(super) creep: f64,
    /// What is taken from the relative motion of the nodes: an obstacle's own, and in an equilibrium that before the increment.
    pub(super) offset: Vec3,
    /// Whether it reads displacements in place of velocities.
    pub(super) is_static: bool,
    /// A solve's estimate of the final y / φ. With it Newton's method does not overshoot where sliding stops (Chan, Golub and Mulet 1999).
    pub(super) heading: Option<Vec3>,
}

/// The displacements and the velocities, or changes of them.
pub type Motion<'a> = [&'a [f64]; 2];

impl Grip {
    fn tangential(&self, vector: Vec3) -> Vec3 {
        vector - self.normal * self.normal.dot(&vector)
    }

    /// φ and its slope.
    fn divisor(&self, slip: Vec3) -> [f64; 2] {
        let share = slip.norm() / self.creep;
        if share < 1.0 { [self.creep / (2.0 - share), (2.0 - share).powi(-2)] } else { [slip.norm(), 1.0] }
    }

    fn dissipation(&self, slip: Vec3) -> f64 {
        let share = slip.norm() / self.creep;
        self.bound
            * self.creep
            * if share < 1.0 { share * share * (1.0 - share / 3.0) } else { share - 1.0 / 3.0 }
    }

    /// On the first primitive.
    pub(super) fn force(&self, slip: Vec3) -> Vec3 {
        slip * (-self.bound / self.divisor(slip)[0])
    }

    /// How fast the force falls with the slip. It is exact where there is no `heading`.
    pub(super) fn resistance(&self, slip: Vec3, heading: Option<Vec3>) -> Matrix3<f64> {
        let [divisor, slope] = self.divisor(slip);
        let along =
            heading.unwrap_or(slip / divisor) * slip.try_normalize(0.0).unwrap_or_default().transpose();
        (Matrix3::identity()
            - self.normal * self.normal.transpose()
            - (along + along.transpose()) * (0.5 * slope))
            * (self.bound / divisor)
    }

    /// The heading that the linearised law predicts once the slip has changed.
    fn heading_after(&self, slip: Vec3, change: Vec3) -> Vec3 {
        let [divisor, slope] = self.divisor(slip);
        let growth = slope * slip.try_normalize(0.0).unwrap_or_default().dot(&change);
        ((slip + change - self.heading.unwrap_or(slip / divisor) * growth) / divisor).cap_magnitude(1.0)
    }
}

impl Contact {
    fn relative_motion(&self, grip: &Grip, motion: Motion) -> Vec3 {
        let values = self.at_corners(motion[usize::from(!grip.is_static)], self.points(grip.key));
        grip.tangential((0..4).map(|corner| values[corner] * grip.weights[corner]).sum())
    }

    pub(super) fn slip(&self, grip: &Grip, motion: Motion) -> Vec3 {
        self.relative_motion(grip, motion) - grip.tangential(grip.offset)
    }

    pub(super) fn coefficient(&self, points: [u32; 4]) -> f64 {
        self.obstacle_of(points).map_or(self.law.friction, |obstacle| self.obstacles[obstacle].friction)
    }

    /// The sum of the nodes' weights, which is ±1 at an obstacle, and the place of the body's nearest point.
    pub(super) fn footing(&self, Meeting { points, corners, nearest, .. }: &Meeting) -> (f64, Vec3) {
        let own = self.moving_corners(*points).map(|(corner, _)| corner);
        let sign: f64 = own.clone().map(|corner| nearest.weights[corner]).sum();
        (sign, own.map(|corner| corners[corner] * (nearest.weights[corner] * sign)).sum())
    }

    /// What an obstacle's velocity takes from the relative velocity of the nodes.
    pub(super) fn obstacle_velocity(&self, meeting: &Meeting, layout: Layout) -> Vec3 {
        self.obstacle_of(meeting.points).map_or(Vec3::zeros(), |obstacle| {
            let (sign, place) = self.footing(meeting);
            layout.placements[obstacle].velocity_at(place) * sign
        })
    }

    /// Freezes the pairs as they are now, and keeps their headings. An equilibrium slides from where its increment `began`.
    pub fn grip(&self, touch: &mut Touch, displacement: &[f64], began: Option<Layout>) {
        let grips = self.pushes(touch, displacement).filter_map(|(pair, push)| {
            let force =
                push.force().min(pair.expected.map_or(f64::INFINITY, |expected| MOST_OVERLOAD * expected));
            let Meeting { points, nearest, corners, .. } = push.meeting;
            let bound = Some(force * self.coefficient(points)).filter(|&bound| bound > 0.0)?;
            let offset = began.map_or_else(
                || self.obstacle_velocity(&push.meeting, touch.layout(displacement)),
                |began| {
                    let travel =
                        [0, 1, 2, 3].map(|corner| corners[corner] - self.position(began, points[corner]));
                    nearest.relative(&self.at_corners(displacement, points)) - nearest.relative(&travel)
                },
            );
            let creep = self.law.creep_speed * if began.is_some() { STATIC_DURATION } else { 1.0 };
            let (weights, normal) = (nearest.weights, nearest.normal);
            let grip = Grip {
                key: pair.key,
                weights,
                normal,
                bound,
                creep,
                offset,
                is_static: began.is_some(),
                heading: None,
            };
            let heading = find(&touch.grips, pair.key, |grip| grip.key).and_then(|earlier| earlier.heading);
            Some(Grip { heading: heading.map(|heading| grip.tangential(heading)), ..grip })
        });
        touch.grips = grips.collect();
    }

    /// Updates the headings for a `change` of the `motion`.
    pub fn steer_grips(&self, touch: &mut Touch, motion: Motion, change: Motion) {
        for grip in &mut touch.grips {
            grip.heading =
                Some(grip.heading_after(self.slip(grip, motion), self.relative_motion(grip, change)));
        }
    }

    /// Returns the dissipation.
    pub fn add_friction_forces(&self, touch: &Touch, motion: Motion, forces: &mut [f64]) -> f64 {
        let dissipations = touch.grips.iter().map(|grip| {
            let slip = self.slip(grip, motion);
            self.scatter(
                self.points(grip.key),
                &grip.weights.map(|weight| grip.force(slip) * weight),
                1.0,
                forces,
            );
            grip.dissipation(slip)
        });
        dissipations.sum()
    }

    /// The work against friction between two points of one stage, where velocities are linear in displacements.
    pub fn friction_work(&self, touch: &Touch, from: Motion, to: Motion) -> f64 {
        let works = touch.grips.iter().map(|grip| {
            let [before, after] = [from, to].map(|motion| self.slip(grip, motion));
            let travel = self.relative_motion(grip, [to[0]; 2]) - self.relative_motion(grip, [from[0]; 2]);
            match (after - before).norm() {
                change if change < 1e-4 * grip.divisor(before)[0] => {
                    -grip.force(0.5 * (before + after)).dot(&travel)
                }
                change => (grip.dissipation(after) - grip.dissipation(before)) * travel.norm() / change,
            }
        });
        works.sum()
    }

    /// `scales` are those on the derivatives by displacement and by velocity.
    pub fn add_friction_product(
        &self,
        touch: &Touch,
        motion: Motion,
        scales: [f64; 2],
        direction: &[f64],
        out: &mut [f64],
    ) {
        for grip in &touch.grips {
            let force =
                grip.resistance(self.slip(grip, motion), None) * self.relative_motion(grip, [direction; 2]);
            self.scatter(
                self.points(grip.key),
                &grip.weights.map(|weight| force * weight),
                scales[usize::from(!grip.is_static)],
                out,
            );
        }
    }

    pub fn add_friction_matrix(
        &self,
        touch: &Touch,
        motion: Motion,
        scales: [f64; 2],
        is_exact: bool,
        matrix: &mut BlockMatrix,
    ) {
        for grip in &touch.grips {
            let block = grip.resistance(self.slip(grip, motion), grip.heading.filter(|_| !is_exact));
            self.add_blocks(
                self.points(grip.key),
                grip.weights,
                block * scales[usize::from(!grip.is_static)],
                matrix,
            );
        }
    }
}
