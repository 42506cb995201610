//! Projecting bonds, one at a time and in vector lanes.
//!
//! XPBD (Macklin et al. 2016) moves the ends by w ∇C Δλ, where Δλ = −(C + α λ) / (Σ w ‖∇C‖² + α) and α = 1 / (k h²).
//! With damping c, k becomes k + c / h, and C becomes (1 − β) C + β ΔC, where ΔC is its change over the
//! substep and β = c / (k h + c).

use super::particles::{PaddedPoint, Particles, vector};
use super::sweeps::{ParticleSlice, Projectable};
use crate::bodies::measures::Bond;
use crate::math::Pack;
use pulp::Simd;
use std::array::from_fn;

#[derive(Clone, Copy)]
pub struct DistanceConstraint {
    ends: [u32; 2],
    length: f64,
    compliance: f64,
    /// β, the weight of the damping.
    viscous: f64,
    /// PBD's stiffness, which scales each move.
    relaxation: f64,
    /// The compliance α times the multiplier λ.
    alpha_lambda: f64,
}

impl DistanceConstraint {
    /// With a `relaxation` it is PBD's constraint, and otherwise XPBD's. `None` for a bond with no stiffness or damping.
    pub fn new(bond: &Bond, particles: &Particles, relaxation: Option<f64>, dt: f64) -> Option<Self> {
        let [a, b] = bond.ends.map(|end| vector(particles.rest[end as usize]));
        let stiffness = if relaxation.is_some() { f64::INFINITY } else { bond.stiffness + bond.damping / dt };
        (stiffness > 0.0).then(|| Self {
            ends: bond.ends,
            // From the rounded positions, so that what is at rest stays so.
            length: (b - a).norm(),
            compliance: (stiffness * dt * dt).recip(),
            viscous: bond.damping / dt / stiffness,
            relaxation: relaxation.unwrap_or(1.0),
            alpha_lambda: 0.0,
        })
    }
}

impl Projectable for DistanceConstraint {
    fn nodes(&self) -> &[u32] {
        &self.ends
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, _: S, slice: &mut ParticleSlice) {
        let [a, b] = self.ends.map(|end| end as usize);
        let span = slice.position(b) - slice.position(a);
        let length = span.norm();
        let direction = span / length;
        let inverse_mass = slice.response(a, direction) + slice.response(b, direction) + self.compliance;
        self.alpha_lambda = if slice.is_first { 0.0 } else { self.alpha_lambda };
        if inverse_mass > 0.0 {
            let growth = direction.dot(&(span - (vector(slice.starts[b]) - vector(slice.starts[a]))));
            let violation =
                (1.0 - self.viscous) * (length - self.length) + self.viscous * growth + self.alpha_lambda;
            let pull = self.relaxation * violation / inverse_mass;
            self.alpha_lambda -= self.compliance * pull;
            slice.push(a, direction * pull);
            slice.push(b, direction * -pull);
        }
    }
}

/// The constraints in a [`DistanceBatch`].
pub const LANES: usize = 4;

/// Distance constraints that have no node in common, and none pinned. A rigid, undamped batch has no `softness` to load.
pub struct DistanceBatch {
    ends: [[u32; LANES]; 2],
    lengths: [f64; LANES],
    /// The fraction of C by which each end moves along the bond. The remainder goes into α λ.
    fractions: [[f64; LANES]; 2],
    softness: Option<Box<Softness>>,
}

struct Softness {
    viscous: Option<[f64; LANES]>,
    alpha_lambda: [f64; LANES],
}

impl DistanceBatch {
    /// The multipliers are kept only if the sweep `is_repeated` within a substep.
    pub fn new(links: &[DistanceConstraint; LANES], particles: &Particles, is_repeated: bool) -> Self {
        let fraction = |link: &DistanceConstraint, end: usize| {
            let weights = link.ends.map(|node| particles.inverse_mass[node as usize][0]);
            [link.relaxation, -link.relaxation][end] * weights[end]
                / (weights[0] + weights[1] + link.compliance)
        };
        let viscous = links.iter().any(|link| link.viscous > 0.0).then(|| links.map(|link| link.viscous));
        let has_slack = is_repeated && links.iter().any(|link| link.compliance > 0.0);
        Self {
            ends: from_fn(|end| links.map(|link| link.ends[end])),
            lengths: links.map(|link| link.length),
            fractions: from_fn(|end| links.map(|link| fraction(&link, end))),
            softness: (has_slack || viscous.is_some())
                .then(|| Box::new(Softness { viscous, alpha_lambda: [0.0; LANES] })),
        }
    }
}

/// The vector from the first of the `ends` to the second. `positions` starts at node `first`.
#[inline(always)]
fn spans<S: Simd>(
    simd: S,
    ends: &[[u32; LANES]; 2],
    positions: &[PaddedPoint],
    first: usize,
) -> [PaddedPoint; LANES] {
    let mut spans = [[0.0; 4]; LANES];
    for (lane, span) in spans.iter_mut().enumerate() {
        let (a, b) = (ends[0][lane] as usize - first, ends[1][lane] as usize - first);
        *span = (Pack(simd, positions[b]) - Pack(simd, positions[a])).1;
    }
    spans
}

impl Projectable for DistanceBatch {
    const LEAST_PER_TASK: usize = 1024;

    fn nodes(&self) -> &[u32] {
        self.ends.as_flattened()
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, slice: &mut ParticleSlice) {
        let (ends, fractions) = (self.ends, [Pack(simd, self.fractions[0]), Pack(simd, self.fractions[1])]);
        let now = spans(simd, &ends, slice.positions, slice.first);
        let [x, y, z] = Pack::axes(simd, now);
        let length = (x * x + y * y + (z * z + f64::MIN_POSITIVE)).sqrt();
        let mut violation = length - Pack(simd, self.lengths);
        if let Some(Softness { viscous, alpha_lambda }) = self.softness.as_deref_mut() {
            if let Some(viscous) = *viscous {
                let [p, q, r] = Pack::axes(simd, spans(simd, &ends, slice.starts, 0));
                let growth = (x * (x - p) + y * (y - q) + z * (z - r)) / length;
                violation = violation + Pack(simd, viscous) * (growth - violation);
            }
            let earlier = Pack(simd, if slice.is_first { [0.0; LANES] } else { *alpha_lambda });
            violation = violation + earlier;
            *alpha_lambda =
                (earlier - violation * (Pack(simd, [1.0; LANES]) - fractions[0] + fractions[1])).1;
        }
        let strain = violation / length;
        let moves = [(strain * fractions[0]).1, (strain * fractions[1]).1];
        for (lane, span) in now.into_iter().enumerate() {
            for end in 0..2 {
                let position = &mut slice.positions[ends[end][lane] as usize - slice.first];
                *position = Pack(simd, *position).plus_scaled(moves[end][lane], Pack(simd, span)).1;
            }
        }
    }
}
