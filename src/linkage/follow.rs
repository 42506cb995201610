//! Predictor-corrector continuation along one branch of a mechanism as its drive turns, or its lengths or its angles change.
//!
//! Two branches meet only where the Jacobian is singular. So a step from J to J′ is cut until J⁺(J′ − J) has no
//! eigenvalue near 1 in size, and then no matrix between them is. At a true crossing the steps shrink to a floor and go
//! straight on, so that a parallelogram stays one. At a dead end they fail, and the mechanism has locked.

use super::{Assembly, Joint, LinkPoses};
use crate::math::{Random, dense};

/// The bound on those eigenvalues, and on the turn of any link in a step, in radians.
const LARGEST_CHANGE: f64 = 0.5;
pub(super) const LARGEST_TURN: f64 = 0.3;

/// A step that moves less than this may cross a singular pose. Branches that miss each other by less count as crossing.
const FLOOR: f64 = 1e-4;

/// The shortest step, in radians of the drive, or as a fraction of any other change.
const SHORTEST_STEP: f64 = 1e-10;

const POWER_ITERATIONS: usize = 3;

/// How far a change got, as a fraction of itself.
#[derive(Clone, Copy, Debug)]
pub struct Locked(pub f64);

/// What one step hands on to the next.
#[derive(Clone, Default)]
pub struct Continuation {
    /// Whether the joints and the drive leave some motion free.
    pub is_free: bool,
    /// The next step to try, or 0 for a fresh start.
    step_size: f64,
    /// The last step, for each unit of its size. It is empty at a fresh start.
    velocity: Vec<f64>,
    /// The motion in which the Jacobian last changed most.
    weakest: Vec<f64>,
}

impl Continuation {
    pub(super) fn start_afresh(&mut self) {
        self.step_size = 0.0;
        self.velocity.clear();
    }
}

impl Assembly {
    /// Turns the drive to this many `degrees` from the drawing. If it locks, it stays where it got to.
    pub fn turn_to(&mut self, degrees: f64) -> Result<(), Locked> {
        while self.turned != degrees {
            // A turn at a time, and from within one, so that angles keep their digits.
            let (from, left) = (self.turned, degrees - self.turned);
            let (start, way) = ((from % 360.0).to_radians(), left.clamp(-360.0, 360.0));
            let ended = self.follow(way.to_radians(), |assembly, fraction| {
                if let Some(Joint::Angle(.., turn)) = assembly.joints.last_mut() {
                    *turn = start + fraction * way.to_radians();
                }
            });
            self.turned = match ended {
                Ok(()) if way == left => degrees,
                Ok(()) => from + way,
                Err(Locked(fraction)) => from + fraction * way,
            };
            ended?;
        }
        Ok(())
    }

    /// Changes the lengths to these, with the drive held.
    pub fn resize(&mut self, lengths: &[f64]) -> Result<(), Locked> {
        let from = self.pose.lengths.clone();
        self.follow_once(|assembly, fraction| {
            let between = from.iter().zip(lengths).map(|(from, to)| to + (1.0 - fraction) * (from - to));
            assembly.pose.reshape(&assembly.mechanism.links, &between.collect::<Vec<_>>());
        })
    }

    /// Brings a drawing's fixed angles to those that it asks for, with the drive held.
    pub fn align(&mut self) -> Result<(), Locked> {
        let turns: Vec<f64> = self.mechanism.misalignments().collect();
        if turns.iter().all(|&turn| turn == 0.0) {
            return Ok(());
        }
        self.follow_once(|assembly, fraction| {
            for (joint, whole) in assembly.joints.iter_mut().zip(&turns) {
                if let Joint::Angle(.., turn) = joint {
                    *turn = fraction * whole;
                }
            }
        })
    }

    /// Follows a change that has nothing to do with the one before or after.
    fn follow_once(&mut self, set: impl Fn(&mut Self, f64)) -> Result<(), Locked> {
        self.continuation =
            Continuation { step_size: 1.0, velocity: Vec::new(), ..self.continuation.clone() };
        let ended = self.follow(1.0, set);
        self.continuation.start_afresh();
        ended
    }

    /// `set` makes a fraction of a change that goes this signed `way`.
    fn follow(&mut self, way: f64, set: impl Fn(&mut Self, f64)) -> Result<(), Locked> {
        let mut done = 0.0;
        if self.continuation.step_size < SHORTEST_STEP {
            self.continuation.step_size = 0.5 * LARGEST_TURN;
        }
        while done < 1.0 {
            // Equal steps to the end, since a sliver of one would spoil the velocity.
            let steps = ((1.0 - done) * way.abs() / self.continuation.step_size).ceil();
            let next = if steps > 1.0 { done + (1.0 - done) / steps } else { 1.0 };
            let (start, step_size) = (self.pose.clone(), (next - done) * way);
            set(self, next);
            if let Some(change) = self.step(&start, step_size) {
                let growth = (0.7 * LARGEST_CHANGE / change).clamp(1.0, 2.0);
                self.continuation.step_size = self.continuation.step_size.max(growth * step_size.abs());
                self.continuation.velocity = self.pose.since(&self.mechanism.links, &start);
                dense::scale(&mut self.continuation.velocity, step_size.recip());
                done = next;
                continue;
            }
            set(self, done);
            self.pose = start;
            self.refresh();
            self.counts.rejected_steps += 1;
            self.continuation.step_size = 0.5 * step_size.abs();
            if self.continuation.step_size < SHORTEST_STEP {
                return Err(Locked(done));
            }
        }
        Ok(())
    }

    /// Predicts by the last step and the last factor, and then closes the joints.
    fn step(&mut self, start: &LinkPoses, step_size: f64) -> Option<f64> {
        let (mechanism, velocity) = (self.mechanism.clone(), &self.continuation.velocity);
        // Free motions would coast on it for ever, so with those it serves only to cross a singular pose.
        if !velocity.is_empty()
            && (!self.continuation.is_free || self.extent(velocity) * step_size.abs() < 10.0 * FLOOR)
        {
            self.pose.displace(&mechanism.links, step_size, velocity);
        }
        let update = self.response(self.rows().iter().map(|rows| -rows.residual));
        if self.extent(&update) > 2.0 * LARGEST_TURN {
            return None;
        }
        self.pose.displace(&mechanism.links, 1.0, &update);
        self.settle(start)
    }

    /// Closes the joints from a prediction, if that is sure to stay on the branch of `start`, where the factor was made.
    /// Returns how much the Jacobian changed.
    pub(super) fn settle(&mut self, start: &LinkPoses) -> Option<f64> {
        let (mechanism, predicted) = (self.mechanism.clone(), self.pose.clone());
        let moved = self.extent(&predicted.since(&mechanism.links, start));
        if !self.pose.is_finite() || moved > LARGEST_TURN {
            return None;
        }
        let change = if moved > FLOOR { self.change_of_jacobian() } else { 0.0 };
        let is_sound = change <= LARGEST_CHANGE
            && self.close()
            && self.extent(&self.pose.since(&mechanism.links, &predicted)) <= (0.5 * moved).max(FLOOR);
        is_sound.then(|| change.max(LARGEST_CHANGE * moved / LARGEST_TURN))
    }

    /// The most that a `change` of the unknowns turns a link, or moves it as a fraction of the size.
    pub(super) fn extent(&self, change: &[f64]) -> f64 {
        let parts = self.mechanism.links.iter().zip(change.as_chunks::<3>().0);
        parts
            .map(|(link, &[x, y, arc])| {
                (x.abs().max(y.abs()) / self.mechanism.size).max(arc.abs() / link.radius)
            })
            .fold(0.0, f64::max)
    }

    /// The spectral radius of J⁺(J′ − J), by power iteration. Some noise lets another motion take the lead.
    fn change_of_jacobian(&mut self) -> f64 {
        let (rows, count) = (self.rows(), self.pose.unknowns.len());
        let mut motion = Random::new(0).vector(count);
        dense::scale(&mut motion, (count as f64).sqrt().recip());
        for (noise, weakest) in motion.iter_mut().zip(&self.continuation.weakest) {
            *noise += weakest;
        }
        let mut growths = [0.0; POWER_ITERATIONS];
        for growth in &mut growths {
            let changes: Vec<_> = rows
                .iter()
                .zip(&self.factorized)
                .map(|(now, then)| now.times(&motion) - then.times(&motion))
                .collect();
            motion = self.response(changes.into_iter());
            *growth = dense::norm(&motion);
            dense::scale(&mut motion, (*growth + f64::MIN_POSITIVE).recip());
        }
        self.continuation.weakest = motion;
        // The mean of two, since a pair of opposite eigenvalues makes the growth alternate.
        (growths[POWER_ITERATIONS - 2] * growths[POWER_ITERATIONS - 1]).sqrt()
    }
}
