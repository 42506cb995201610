//! A follower that meets an obstacle. It must end both at its distance from its leader and outside.

use crate::contact::{Particle, ParticleObstacles};
use crate::math::{Vec3, tangents};
use crate::solver::Impulses;

/// The link and the obstacles first take turns, which divides the load between them and finds the friction.
const TURNS: usize = 4;

/// Then the link is swung out of whatever it is still in, by at most this angle at a time.
const MOST_SWINGS: usize = 16;
const WIDEST_SWING: f64 = 0.5;

/// A depth below this fraction of the link is round-off.
const NEGLIGIBLE: f64 = 1e-12;

/// The link from a leader to its follower. `start`, `anchor` and each `position` are measured from the follower's `rest`.
#[derive(Clone, Copy)]
pub struct FollowerLink {
    pub rest: Vec3,
    pub start: Vec3,
    /// Where the leader is.
    pub anchor: Vec3,
    pub length: f64,
}

impl FollowerLink {
    fn direction(&self, position: Vec3) -> Vec3 {
        (position - self.anchor).try_normalize(0.0).unwrap_or(Vec3::y())
    }

    pub fn follow(&self, position: Vec3) -> Vec3 {
        self.anchor + self.direction(position) * self.length
    }
}

pub struct ResolvedFollower {
    pub position: Vec3,
    /// How far the link has moved it.
    pub correction: Vec3,
    /// How far the obstacles have moved it.
    pub push: Vec3,
}

pub struct FollowerContact<'a> {
    obstacles: &'a ParticleObstacles,
    radius: f64,
    mass: f64,
    dt: f64,
    pushes: Vec<Vec3>,
    pub impulses: Impulses,
}

impl<'a> FollowerContact<'a> {
    pub fn new(obstacles: &'a ParticleObstacles, radius: f64, mass: f64, dt: f64) -> Self {
        Self {
            obstacles,
            radius,
            mass,
            dt,
            pushes: vec![Vec3::zeros(); obstacles.count()],
            impulses: Impulses::default(),
        }
    }

    /// Resolves a follower that its link has moved to `position` by `correction`, if it is in an obstacle there.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        link: FollowerLink,
        position: Vec3,
        correction: Vec3,
    ) -> Option<ResolvedFollower> {
        let particle =
            Particle { start: link.rest + link.start, radius: self.radius, freedom: Vec3::repeat(1.0) };
        let is_in = (0..self.pushes.len())
            .any(|obstacle| self.obstacles.escape(obstacle, particle, link.rest + position).is_some());
        is_in.then(|| self.settle(link, particle, position, correction))
    }

    #[inline(never)]
    fn settle(
        &mut self,
        link: FollowerLink,
        particle: Particle,
        mut position: Vec3,
        mut correction: Vec3,
    ) -> ResolvedFollower {
        let free = correction.norm();
        self.pushes.fill(Vec3::zeros());
        for _ in 0..TURNS {
            for (obstacle, push) in self.pushes.iter_mut().enumerate() {
                let uncorrected = position - *push;
                *push = self.obstacles.hold(obstacle, particle, link.rest + uncorrected);
                position = uncorrected + *push;
            }
            let unlinked = position - correction;
            position = link.follow(unlinked);
            correction = position - unlinked;
        }
        for _ in 0..MOST_SWINGS {
            let escapes = (0..self.pushes.len()).filter_map(|obstacle| {
                Some((obstacle, self.obstacles.escape(obstacle, particle, link.rest + position)?))
            });
            let deepest = escapes.max_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()));
            let Some((obstacle, escape)) =
                deepest.filter(|(_, escape)| escape.norm() > NEGLIGIBLE * link.length)
            else {
                break;
            };
            let axis = link.direction(position);
            let across = escape - axis * axis.dot(&escape);
            let way = across.try_normalize(0.0).unwrap_or(tangents(axis)[0]);
            let swung = link.follow(
                position + way * (escape.norm_squared() / across.norm()).min(WIDEST_SWING * link.length),
            );
            self.pushes[obstacle] += swung - std::mem::replace(&mut position, swung);
        }
        for (obstacle, push) in self.pushes.iter().enumerate() {
            self.obstacles.account(
                obstacle,
                push * (self.mass / self.dt),
                [particle.start, position - link.start],
                self.dt,
                &mut self.impulses,
            );
        }
        // A link that is wedged against an obstacle bears more than it would in the open. Passing that on to the leader is unstable.
        ResolvedFollower {
            position,
            correction: correction.cap_magnitude(free),
            push: self.pushes.iter().sum(),
        }
    }
}
