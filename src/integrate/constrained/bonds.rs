//! Projecting bonds, one at a time and in vector lanes.
//!
//! XPBD (Macklin et al. 2016) moves the ends by w ∇C Δλ, where Δλ = −(C + α λ) / (Σ w ‖∇C‖² + α) and α = 1 / (k h²).
//! With damping c, k becomes k + c / h, and C is blended with its own change over the substep by their shares.

use super::sweeps::{Element, Run};
use crate::constraint::{Bond, Particles, Point, vector};
use crate::math::Pack;
use pulp::Simd;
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
    fn project<S: Simd>(&mut self, _: S, run: &mut Run) {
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

/// The links in a [`Batch`].
pub const LANES: usize = 4;

/// Links that share no node and touch no pin. What a simple one does not need is apart, and is never read.
pub struct Batch {
    ends: [[u32; LANES]; 2],
    lengths: [f64; LANES],
    /// The share of the excess by which each end moves towards the second. The rest of it goes into the slack.
    shares: [[f64; LANES]; 2],
    softness: Option<Box<Softness>>,
}

struct Softness {
    viscous: Option<[f64; LANES]>,
    slack: [f64; LANES],
}

impl Batch {
    /// It need not keep its slack unless it `is_repeated` within a substep.
    pub fn new(links: &[Link; LANES], particles: &Particles, is_repeated: bool) -> Self {
        let share = |link: &Link, end: usize| {
            let weights = link.ends.map(|node| particles.mobility[node as usize][0]);
            [link.share, -link.share][end] * weights[end] / (weights[0] + weights[1] + link.compliance)
        };
        let viscous = links.iter().any(|link| link.viscous > 0.0).then(|| links.map(|link| link.viscous));
        let has_slack = is_repeated && links.iter().any(|link| link.compliance > 0.0);
        Self {
            ends: from_fn(|end| links.map(|link| link.ends[end])),
            lengths: links.map(|link| link.length),
            shares: from_fn(|end| links.map(|link| share(&link, end))),
            softness: (has_slack || viscous.is_some())
                .then(|| Box::new(Softness { viscous, slack: [0.0; LANES] })),
        }
    }
}

/// From the first `ends` to the second. The `places` are those from node `first` on.
#[inline(always)]
fn spans<S: Simd>(simd: S, ends: &[[u32; LANES]; 2], places: &[Point], first: usize) -> [Point; LANES] {
    let mut spans = [[0.0; 4]; LANES];
    for (lane, span) in spans.iter_mut().enumerate() {
        let (a, b) = (ends[0][lane] as usize - first, ends[1][lane] as usize - first);
        *span = (Pack(simd, places[b]) - Pack(simd, places[a])).1;
    }
    spans
}

impl Element for Batch {
    const LEAST_PER_TASK: usize = 1024;

    fn nodes(&self) -> &[u32] {
        self.ends.as_flattened()
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, run: &mut Run) {
        let (ends, shares) = (self.ends, [Pack(simd, self.shares[0]), Pack(simd, self.shares[1])]);
        let now = spans(simd, &ends, run.places, run.first);
        let [x, y, z] = Pack::axes(simd, now);
        let length = (x * x + y * y + (z * z + f64::MIN_POSITIVE)).sqrt();
        let mut excess = length - Pack(simd, self.lengths);
        if let Some(Softness { viscous, slack }) = self.softness.as_deref_mut() {
            if let Some(viscous) = *viscous {
                let [p, q, r] = Pack::axes(simd, spans(simd, &ends, run.starts, 0));
                let growth = (x * (x - p) + y * (y - q) + z * (z - r)) / length;
                excess = excess + Pack(simd, viscous) * (growth - excess);
            }
            let earlier = Pack(simd, if run.is_first { [0.0; LANES] } else { *slack });
            excess = excess + earlier;
            *slack = (earlier - excess * (Pack(simd, [1.0; LANES]) - shares[0] + shares[1])).1;
        }
        let strain = excess / length;
        let moves = [(strain * shares[0]).1, (strain * shares[1]).1];
        for (lane, span) in now.into_iter().enumerate() {
            for end in 0..2 {
                let place = &mut run.places[ends[end][lane] as usize - run.first];
                *place = Pack(simd, *place).plus_scaled(moves[end][lane], Pack(simd, span)).1;
            }
        }
    }
}
