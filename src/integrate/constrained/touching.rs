//! A follower that meets an obstacle. It must end both at its distance from its leader and outside.

use crate::contact::{Bead, Impulses, Walls, tangents};
use crate::math::Vec3;

/// The link and the obstacles first take turns, which shares the load between them and finds the friction.
const TURNS: usize = 4;

/// Then the link is swung out of whatever it is still in, by at most this angle at a time.
const MOST_SWINGS: usize = 16;
const WIDEST_SWING: f64 = 0.5;

/// A depth below this share of the link is round-off.
const NEGLIGIBLE: f64 = 1e-12;

/// But for `rest`, places are displacements of the follower.
#[derive(Clone, Copy)]
pub struct Link {
    pub rest: Vec3,
    pub start: Vec3,
    /// Where the leader is.
    pub anchor: Vec3,
    pub length: f64,
}

impl Link {
    fn direction(&self, place: Vec3) -> Vec3 {
        (place - self.anchor).try_normalize(0.0).unwrap_or(Vec3::y())
    }

    fn follow(&self, place: Vec3) -> Vec3 {
        self.anchor + self.direction(place) * self.length
    }
}

pub struct Toucher<'a> {
    walls: &'a Walls,
    radius: f64,
    mass: f64,
    dt: f64,
    holds: Vec<Vec3>,
    pub impulses: Impulses,
}

impl<'a> Toucher<'a> {
    pub fn new(walls: &'a Walls, radius: f64, mass: f64, dt: f64) -> Self {
        Self {
            walls,
            radius,
            mass,
            dt,
            holds: vec![Vec3::zeros(); walls.count()],
            impulses: Impulses::default(),
        }
    }

    /// If a follower that its link has moved to `place` by `correction` is in an obstacle: the same two with the
    /// obstacles, and how far those have moved it.
    #[inline(always)]
    pub fn touch(&mut self, link: Link, place: Vec3, correction: Vec3) -> Option<[Vec3; 3]> {
        let bead = Bead { start: link.rest + link.start, radius: self.radius, freedom: Vec3::repeat(1.0) };
        let is_in =
            (0..self.holds.len()).any(|wall| self.walls.escape(wall, bead, link.rest + place).is_some());
        is_in.then(|| self.settle(link, bead, place, correction))
    }

    #[inline(never)]
    fn settle(&mut self, link: Link, bead: Bead, mut place: Vec3, mut correction: Vec3) -> [Vec3; 3] {
        let free = correction.norm();
        self.holds.fill(Vec3::zeros());
        for _ in 0..TURNS {
            for (wall, hold) in self.holds.iter_mut().enumerate() {
                let unheld = place - *hold;
                *hold = self.walls.hold(wall, bead, link.rest + unheld);
                place = unheld + *hold;
            }
            let unlinked = place - correction;
            place = link.follow(unlinked);
            correction = place - unlinked;
        }
        for _ in 0..MOST_SWINGS {
            let escapes = (0..self.holds.len())
                .filter_map(|wall| Some((wall, self.walls.escape(wall, bead, link.rest + place)?)));
            let deepest = escapes.max_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()));
            let Some((wall, escape)) = deepest.filter(|(_, escape)| escape.norm() > NEGLIGIBLE * link.length)
            else {
                break;
            };
            let axis = link.direction(place);
            let across = escape - axis * axis.dot(&escape);
            let way = across.try_normalize(0.0).unwrap_or(tangents(axis)[0]);
            let swung = link.follow(
                place + way * (escape.norm_squared() / across.norm()).min(WIDEST_SWING * link.length),
            );
            self.holds[wall] += swung - std::mem::replace(&mut place, swung);
        }
        for (wall, hold) in self.holds.iter().enumerate() {
            self.walls.account(
                wall,
                hold * (self.mass / self.dt),
                [bead.start, place - link.start],
                self.dt,
                &mut self.impulses,
            );
        }
        // A link that is wedged against a wall bears more than it would in the open. Passing that on to the leader is unstable.
        [place, correction.cap_magnitude(free), self.holds.iter().sum()]
    }
}
