//! Dragging a point as near to a target as the joints allow. The drive lets go meanwhile.
//!
//! A weak residual to the target gives each move its direction. The joints are then closed without it, so they never stretch.

use super::assembly::{CLOSED, DAMPING, ROUND_OFF};
use super::follow::LARGEST_TURN;
use super::joint::{LinkPoint, wrapped};
use super::{Assembly, Joint, Vec2};
use crate::math::{Random, dense};

/// The weight of the target's residual, beside those of the joints.
const WEAK: f64 = 1e-3;

/// The range of Levenberg's damping, beside that weight squared.
const LEAST_DAMPING: f64 = DAMPING / (WEAK * WEAK);
const MOST_DAMPING: f64 = 1e6;

const MOST_MOVES: usize = 2000;

/// A straight arm that is pushed along itself has no way to go. So this many nudges are tried, each of this many radians.
const NUDGES: u64 = 3;
const NUDGE: f64 = 0.05;

/// A point, and where it is to go.
#[derive(Clone, Copy)]
pub struct ReachGoal {
    pub point: usize,
    pub target: Vec2,
}

impl Assembly {
    /// Returns the distance that is left.
    pub fn drag(&mut self, point: usize, target: Vec2) -> f64 {
        let mechanism = self.mechanism.clone();
        let Some(&seat) = mechanism.seats[point].first().filter(|_| !mechanism.is_fixed(point)) else {
            return (self.point(point) - target).norm();
        };
        let drive = mechanism.drawing.drive;
        if drive.is_some() {
            self.joints.pop();
        }
        let (goal, mut distance) = (target - mechanism.origin, f64::INFINITY);
        for nudge in 0..=NUDGES {
            let (start, turned) = (self.pose.clone(), self.turned);
            let reached = (nudge == 0 || self.nudge(nudge)).then(|| self.pull(seat, goal));
            match reached.filter(|reached| reached + CLOSED * mechanism.size < distance) {
                Some(reached) => distance = reached,
                None => {
                    self.pose = start;
                    self.turned = turned;
                }
            }
            if distance <= CLOSED * mechanism.size {
                break;
            }
        }
        if let Some(link) = drive {
            self.joints.push(Joint::Angle(link, None, self.pose.turn(&mechanism.links, link)));
        }
        self.continuation.start_afresh();
        self.refresh();
        distance
    }

    /// Moves `seat` towards `goal` by damped Gauss-Newton steps on the sparse factor, and returns the distance left.
    fn pull(&mut self, seat: LinkPoint, goal: Vec2) -> f64 {
        let (mechanism, mut damping) = (self.mechanism.clone(), 1e-2);
        let mut distance = (self.pose.place(seat) - goal).norm();
        for _ in 0..MOST_MOVES {
            if distance <= ROUND_OFF * mechanism.size || damping > MOST_DAMPING {
                break;
            }
            let mut rows = self.rows();
            let mut tether = Joint::Fixed(seat, goal).rows(&mechanism.links, &self.pose);
            tether.residual = tether.residual.cap_magnitude(mechanism.size);
            rows.push(tether.scaled(WEAK));
            let pulls: Vec<Vec2> = rows.iter().map(|rows| -rows.residual).collect();
            self.factorize(rows, damping * WEAK * WEAK);
            let change = self.response(pulls.into_iter());
            let (start, turned) = (self.pose.clone(), self.turned);
            let has_moved = self.glide(&change, (0.5 * LARGEST_TURN / self.extent(&change)).min(1.0));
            let nearer = (self.pose.place(seat) - goal).norm();
            if has_moved && nearer < distance {
                distance = nearer;
                damping = (0.25 * damping).max(LEAST_DAMPING);
            } else {
                self.pose = start;
                self.turned = turned;
                damping *= 8.0;
            }
        }
        distance
    }

    /// Moves in a random direction of the Jacobian's null space, and says whether it could.
    fn nudge(&mut self, seed: u64) -> bool {
        self.refresh();
        let mut change = Random::new(seed).vector(self.pose.unknowns.len());
        dense::scale(&mut change, DAMPING);
        self.solve(&mut change);
        dense::norm(&change) > WEAK && self.glide(&change, NUDGE / self.extent(&change))
    }

    /// Moves by `scale` times `change` and closes the joints, if that keeps to the branch.
    fn glide(&mut self, change: &[f64], scale: f64) -> bool {
        let (mechanism, start) = (self.mechanism.clone(), self.pose.clone());
        self.refresh();
        self.pose.displace(&mechanism.links, scale, change);
        let has_moved = self.settle(&start).is_some();
        if let Some(link) = mechanism.drawing.drive {
            self.turned +=
                wrapped(self.pose.turn(&mechanism.links, link) - start.turn(&mechanism.links, link))
                    .to_degrees();
        }
        has_moved
    }
}
