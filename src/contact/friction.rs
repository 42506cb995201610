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

/// The pace of a bound changes by the first factor while that keeps its way, and by the second when it turns round.
const PACE_FACTORS: [f64; 2] = [1.3, 0.5];
const SLOWEST_PACE: f64 = 0.15;

/// After this many freezings in one solve a bound slows down further, which ends any cycle.
const PATIENCE: f64 = 50.0;

/// A pair's tangent plane and nearest points are taken afresh once they have changed by this much, and twice as much
/// each further time. Near an edge they swing with the least move, and following them exactly would never end.
const FIRST_SLACK: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Grip {
    pub key: Key,
    pub(super) weights: [f64; 4],
    pub(super) normal: Vec3,
    slack: f64,
    /// The share of its way to the present μ λ that the bound goes at each freezing, and which way it last went.
    pace: f64,
    trend: f64,
    freezings: u32,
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

    fn followed_by(self, fresh: Self) -> Self {
        let slides = self.weights.iter().zip(fresh.weights).map(|(earlier, weight)| (weight - earlier).abs());
        if slides.fold((fresh.normal - self.normal).norm(), f64::max) < self.slack {
            return self;
        }
        let (Self { pace, trend, freezings, bound, .. }, heading) =
            (self, self.heading.map(|heading| fresh.tangential(heading)));
        Self { slack: fresh.slack.max(2.0 * self.slack), pace, trend, freezings, bound, heading, ..fresh }
    }

    /// Friction changes the normal forces that bound it, so the bound slows down where it swings to and fro.
    fn bearing(self, bound: f64) -> Self {
        let trend = bound - self.bound;
        let pace = (self.pace * PACE_FACTORS[usize::from(trend * self.trend < 0.0)]).clamp(SLOWEST_PACE, 1.0);
        let weariness = (f64::from(self.freezings) / PATIENCE).powi(2).max(1.0);
        Self {
            bound: bound - (1.0 - pace.min(weariness.recip())) * trend,
            pace,
            trend,
            freezings: self.freezings + 1,
            ..self
        }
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

impl Touch {
    /// Has the next freezing start afresh but for the headings, as it must once the obstacles have moved.
    pub fn loosen_grips(&mut self) {
        self.grips
            .iter_mut()
            .for_each(|grip| (grip.slack, grip.pace, grip.trend, grip.freezings) = (0.0, 1.0, 0.0, 0));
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

    /// Freezes the pairs as they are now. An equilibrium slides from where its increment `began`. A pair that has let go
    /// keeps an empty grip, in case it comes back.
    pub fn grip(&self, touch: &mut Touch, displacement: &[f64], began: Option<Layout>) {
        let mut grips: Vec<Grip> = Vec::new();
        for (pair, push) in self.pushes(touch, displacement) {
            // On the way to a solution a pair may be pressed far harder than it will end up.
            let force = push.force().min(pair.expected.unwrap_or(f64::INFINITY));
            let bound = force * self.coefficient(push.meeting.points);
            if bound > 0.0 {
                let fresh = self.fresh_grip(pair.key, &push.meeting, touch.layout(displacement), began);
                let earlier = find(&touch.grips, pair.key, |grip| grip.key);
                grips
                    .push(earlier.map_or(Grip { bound, ..fresh }, |earlier| {
                        earlier.bearing(bound).followed_by(fresh)
                    }));
            }
        }
        let empty = touch.grips.iter().filter(|earlier| find(&grips, earlier.key, |grip| grip.key).is_none());
        touch.grips = empty.map(|earlier| earlier.bearing(0.0)).chain(grips.iter().copied()).collect();
        touch.grips.sort_unstable_by_key(|grip| grip.key);
    }

    fn fresh_grip(&self, key: Key, meeting: &Meeting, now: Layout, began: Option<Layout>) -> Grip {
        let Meeting { points, nearest, corners, .. } = *meeting;
        let offset = began.map_or_else(
            || self.obstacle_velocity(meeting, now),
            |began| {
                let travel =
                    [0, 1, 2, 3].map(|corner| corners[corner] - self.position(began, points[corner]));
                nearest.relative(&self.at_corners(now.displacement, points)) - nearest.relative(&travel)
            },
        );
        let creep = self.law.creep_speed * if began.is_some() { STATIC_DURATION } else { 1.0 };
        let (weights, normal, is_static) = (nearest.weights, nearest.normal, began.is_some());
        Grip {
            key,
            weights,
            normal,
            slack: FIRST_SLACK,
            pace: 1.0,
            trend: 0.0,
            freezings: 0,
            bound: 0.0,
            creep,
            offset,
            is_static,
            heading: None,
        }
    }

    /// Smooths each grip over its present slip, keeping its force. A step that only takes the tangent then cannot overshoot.
    pub fn soften_grips(&self, touch: &mut Touch, motion: Motion) {
        for grip in &mut touch.grips {
            let speed = self.slip(grip, motion).norm();
            if 2.0 * speed > grip.creep {
                // At half the creep speed, the force is three quarters of the bound.
                let force = grip.bound * speed / grip.divisor(Vec3::x() * speed)[0];
                (grip.creep, grip.bound) = (2.0 * speed, force / 0.75);
            }
        }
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
