//! Projecting bonds, one at a time and in vector lanes.
//!
//! XPBD (Macklin et al. 2016) moves the ends by w ∇C Δλ, where Δλ = −(C + α λ) / (Σ w ‖∇C‖² + α) and α = 1 / (k h²).
//! With damping c, k becomes k + c / h, and C is blended with its own change over the substep by their shares.

use super::sweeps::{Element, Run};
use crate::constraint::{Bond, Particles, Point, vector};
use crate::math::WIDTH;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct Link {
    ends: [u32; 2],
    length: f64,
    compliance: f64,
    /// The share of the damping in the blend.
    viscous: f64,
    /// PBD's stiffness, which scales each move.
    share: f64,
    /// α λ.
    slack: f64,
}

impl Link {
    /// With a `share`, it is PBD's. `None` for a bond that can do nothing.
    pub fn new(bond: &Bond, particles: &Particles, share: Option<f64>, dt: f64) -> Option<Self> {
        let [a, b] = bond.ends.map(|end| vector(particles.rest[end as usize]));
        let stiffness = if share.is_some() { f64::INFINITY } else { bond.stiffness + bond.damping / dt };
        (stiffness > 0.0).then(|| Self {
            ends: bond.ends,
            // From the rounded positions, so that what is at rest stays so.
            length: (b - a).norm(),
            compliance: (stiffness * dt * dt).recip(),
            viscous: bond.damping / dt / stiffness,
            share: share.unwrap_or(1.0),
            slack: 0.0,
        })
    }
}

impl Element for Link {
    fn nodes(&self) -> &[u32] {
        &self.ends
    }

    #[inline(always)]
    fn project(&mut self, run: &mut Run) {
        let [a, b] = self.ends.map(|end| end as usize);
        let span = run.place(b) - run.place(a);
        let length = span.norm();
        let direction = span / length;
        let response = run.response(a, direction) + run.response(b, direction) + self.compliance;
        self.slack = if run.is_first { 0.0 } else { self.slack };
        if response > 0.0 {
            let growth = direction.dot(&(span - (vector(run.starts[b]) - vector(run.starts[a]))));
            let excess = (1.0 - self.viscous) * (length - self.length) + self.viscous * growth + self.slack;
            let pull = self.share * excess / response;
            self.slack -= self.compliance * pull;
            run.push(a, direction * pull);
            run.push(b, direction * -pull);
        }
    }
}

/// Links that share no node and touch no pin. What a simple one does not need comes last, and is never read.
#[repr(C, align(64))]
pub struct Batch {
    ends: [[u32; WIDTH]; 2],
    lengths: [f64; WIDTH],
    /// The share of the excess by which each end moves. The rest of it goes into the slack.
    shares: [[f64; WIDTH]; 2],
    is_damped: bool,
    has_slack: bool,
    viscous: [f64; WIDTH],
    slack: [f64; WIDTH],
}

impl Batch {
    /// It need not keep its slack unless it `is_repeated` within a substep.
    pub fn new(links: &[Link; WIDTH], particles: &Particles, is_repeated: bool) -> Self {
        let share = |link: &Link, end: usize| {
            let weights = link.ends.map(|node| particles.mobility[node as usize][0]);
            link.share * weights[end] / (weights[0] + weights[1] + link.compliance)
        };
        Self {
            ends: from_fn(|end| links.map(|link| link.ends[end])),
            lengths: links.map(|link| link.length),
            shares: from_fn(|end| links.map(|link| share(&link, end))),
            is_damped: links.iter().any(|link| link.viscous > 0.0),
            has_slack: is_repeated && links.iter().any(|link| link.compliance > 0.0),
            viscous: links.map(|link| link.viscous),
            slack: [0.0; WIDTH],
        }
    }
}

#[inline(always)]
fn difference(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]]
}

#[inline(always)]
fn plus_scaled(a: Point, scale: f64, b: Point) -> Point {
    [a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2], a[3] + scale * b[3]]
}

#[inline(always)]
fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Element for Batch {
    const LEAST_PER_TASK: usize = 256;

    fn nodes(&self) -> &[u32] {
        self.ends.as_flattened()
    }

    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "one index over many arrays is what the compiler vectorises"
    )]
    fn project(&mut self, run: &mut Run) {
        let ([firsts, seconds], first) = (self.ends, run.first);
        let (mut spans, mut lengths, mut excess) = ([[0.0; 4]; WIDTH], [0.0; WIDTH], [0.0; WIDTH]);
        for lane in 0..WIDTH {
            spans[lane] = difference(
                run.places[seconds[lane] as usize - first],
                run.places[firsts[lane] as usize - first],
            );
            lengths[lane] = dot(spans[lane], spans[lane]);
        }
        for lane in 0..WIDTH {
            lengths[lane] = lengths[lane].sqrt();
            excess[lane] = lengths[lane] - self.lengths[lane];
            lengths[lane] = (lengths[lane] + f64::MIN_POSITIVE.sqrt()).recip();
        }
        if self.is_damped {
            for lane in 0..WIDTH {
                let before =
                    difference(run.starts[seconds[lane] as usize], run.starts[firsts[lane] as usize]);
                let growth = dot(spans[lane], difference(spans[lane], before)) * lengths[lane];
                excess[lane] += self.viscous[lane] * (growth - excess[lane]);
            }
        }
        if self.has_slack {
            for lane in 0..WIDTH {
                let slack = if run.is_first { 0.0 } else { self.slack[lane] };
                excess[lane] += slack;
                self.slack[lane] = slack - excess[lane] * (1.0 - self.shares[0][lane] - self.shares[1][lane]);
            }
        }
        let mut moves = [[0.0; WIDTH]; 2];
        for lane in 0..WIDTH {
            let strain = excess[lane] * lengths[lane];
            (moves[0][lane], moves[1][lane]) =
                (strain * self.shares[0][lane], -strain * self.shares[1][lane]);
        }
        for lane in 0..WIDTH {
            let (a, b) = (firsts[lane] as usize - first, seconds[lane] as usize - first);
            run.places[a] = plus_scaled(run.places[a], moves[0][lane], spans[lane]);
            run.places[b] = plus_scaled(run.places[b], moves[1][lane], spans[lane]);
        }
    }
}
