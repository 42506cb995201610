//! One substep of follow-the-leader, with neighbouring strands in vector lanes.
//!
//! From the root to the tip, each particle is predicted at p and then put at its distance from its leader, which
//! corrects it by d. [`CorrectionWeights`] says how the leader makes up for that.

use super::follower_contact::{FollowerContact, FollowerLink};
use super::rules::CorrectionWeights;
use super::{Leader, Preset};
use crate::bodies::measures::Tuft;
use crate::contact::ParticleObstacles;
use crate::math::{Pack, Vec3, WIDTH, at_node};
use crate::solver::Impulses;
use pulp::{Simd, WithSimd};
use std::array::from_fn;

/// What is common to all the strands of a tuft in a substep.
#[derive(Clone, Copy)]
pub struct TuftSubstep<'a> {
    pub tuft: Tuft,
    /// The number of pinned particles at the start of each strand.
    pub held: usize,
    pub dt: f64,
    /// 1 / (1 + α h), for Rayleigh's α.
    pub retention: f64,
    pub mass: f64,
    pub weights: CorrectionWeights,
    pub leader: Leader,
    pub obstacles: Option<(&'a ParticleObstacles, f64)>,
    /// Whether gravity is the only load.
    pub is_uniform: bool,
    /// Whether the energies are still to be taken.
    pub is_fresh: bool,
}

/// The DOFs of some whole bundles. A slice that the preset has no use for is empty.
#[derive(Default)]
pub struct StrandSlices<'a> {
    pub rest: &'a [Vec3],
    pub accelerations: &'a [f64],
    pub displacement: &'a mut [f64],
    pub velocity: &'a mut [f64],
    /// d / h².
    pub corrections: &'a mut [f64],
    /// At its root, the energy that each strand began with.
    pub energies: &'a mut [f64],
    /// Loses the velocity that contact adds.
    pub touched: &'a mut [f64],
    /// Gains, at each root, the force of its strand on the last pinned particle.
    pub pulls: &'a mut [f64],
}

impl<'a> StrandSlices<'a> {
    /// Takes the first `nodes`, which make this many `strands`.
    pub fn split_off(&mut self, nodes: usize, strands: usize) -> Self {
        let take =
            |values: &mut &'a mut [f64], count: usize| values.split_off_mut(..3 * count).unwrap_or_default();
        Self {
            rest: self.rest.split_off(..nodes).unwrap_or_default(),
            accelerations: self.accelerations.split_off(..3 * nodes).unwrap_or_default(),
            displacement: take(&mut self.displacement, nodes),
            velocity: take(&mut self.velocity, nodes),
            corrections: take(&mut self.corrections, nodes),
            energies: take(&mut self.energies, nodes),
            touched: take(&mut self.touched, nodes),
            pulls: take(&mut self.pulls, strands),
        }
    }
}

pub struct StrandTask<'a> {
    pub substep: TuftSubstep<'a>,
    pub strands: usize,
    pub slices: StrandSlices<'a>,
}

impl WithSimd for StrandTask<'_> {
    type Output = Impulses;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Impulses {
        if self.strands >= WIDTH {
            self.substep.follow_all::<S, WIDTH, { 3 * WIDTH }>(simd, self.slices)
        } else {
            self.substep.follow_all::<S, 1, 3>(simd, self.slices)
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "one index over many arrays is what the compiler vectorises")]
impl TuftSubstep<'_> {
    /// Bundles of `L` strands. A row of them has `N` = 3 `L` DOFs.
    #[inline(always)]
    fn follow_all<S: Simd, const L: usize, const N: usize>(
        &self,
        simd: S,
        mut slices: StrandSlices,
    ) -> Impulses {
        let mut contact = self.obstacles.map(|(obstacles, radius)| {
            FollowerContact::new(obstacles, radius, self.mass / self.retention, self.dt)
        });
        let first = &slices.accelerations[..N * self.tuft.particles];
        while !slices.rest.is_empty() {
            let mut bundle = slices.split_off(L * self.tuft.particles, L);
            // Memory sets the pace, and these are in the cache.
            bundle.accelerations = if self.is_uniform { first } else { bundle.accelerations };
            if self.leader.preset == Preset::Switch && self.is_fresh {
                for lane in 0..L {
                    bundle.energies[3 * lane] = self.energy::<L>(&bundle, lane, 0.0);
                }
            }
            // Two copies, so that the one for the open keeps its rows in registers.
            match &mut contact {
                Some(contact) => self.follow::<S, L, N>(simd, &mut bundle, Some(contact)),
                None => self.follow::<S, L, N>(simd, &mut bundle, None),
            }
            if self.leader.preset == Preset::Switch {
                (0..L).for_each(|lane| self.switch::<L>(&mut bundle, lane));
            }
        }
        contact.map(|contact| contact.impulses).unwrap_or_default()
    }

    #[inline(always)]
    fn follow<S: Simd, const L: usize, const N: usize>(
        &self,
        simd: S,
        bundle: &mut StrandSlices,
        mut contact: Option<&mut FollowerContact>,
    ) {
        let (Self { dt, retention, weights, held, .. }, length) = (*self, self.tuft.span.norm());
        let (rows, velocities) =
            (bundle.displacement.as_chunks_mut::<N>().0, bundle.velocity.as_chunks_mut::<N>().0);
        let (accelerations, corrections) =
            (bundle.accelerations.as_chunks::<N>().0, bundle.corrections.as_chunks_mut::<N>().0);
        let (span, rate) = (Pack(simd, from_fn(|k| self.tuft.span[k % 3])), dt.recip());
        let (mut given, mut leader) = (Pack(simd, [0.0; N]), Pack(simd, rows[held - 1]));
        for row in held..rows.len() {
            let start = Pack(simd, rows[row]);
            let mut position = start
                + (Pack(simd, velocities[row]) + Pack(simd, accelerations[row]) * dt) * (retention * dt);
            for (weight, &earlier) in weights.earlier.iter().zip(corrections.iter().skip(row)) {
                let taken = Pack(simd, earlier) * (weight * dt * dt);
                position = position - taken;
                given = given - taken;
            }
            let link = span + (position - leader);
            let mut correction = link * Self::shortfall::<S, L, N>(link, length);
            position = position + correction;
            if let Some(contact) = &mut contact {
                for lane in 0..L {
                    let [start, leader, own, moved] =
                        [&start, &leader, &position, &correction].map(|values| at_node(&values.1, lane));
                    let link = FollowerLink {
                        rest: bundle.rest[row * L + lane],
                        start,
                        anchor: leader - self.tuft.span,
                        length,
                    };
                    if let Some(resolved) = contact.resolve(link, own, moved) {
                        position.1.as_chunks_mut().0[lane] = resolved.position.into();
                        correction.1.as_chunks_mut().0[lane] = resolved.correction.into();
                        if let Some(own) = bundle.touched.as_chunks_mut::<3>().0.get_mut(row * L + lane) {
                            *own = (Vec3::from(*own) - resolved.push * rate).into();
                        }
                    }
                }
            }
            let weight = if row > held { weights.velocity } else { 0.0 };
            velocities[row - 1] = (Pack(simd, velocities[row - 1]) - correction * (weight * rate)).1;
            velocities[row] = ((position - start) * rate).1;
            given = given + correction * (1.0 - weight);
            if let Some(own) = corrections.get_mut(row) {
                *own = (correction * (rate * rate)).1;
            }
            rows[row] = position.1;
            leader = position;
        }
        let pulls = &mut bundle.pulls.as_chunks_mut::<N>().0[0];
        *pulls = (Pack(simd, *pulls) - given * (self.mass * rate * rate / retention)).1;
    }

    /// For each DOF of `L` links, the relative change that gives its link this `length`.
    #[inline(always)]
    fn shortfall<S: Simd, const L: usize, const N: usize>(links: Pack<S, N>, length: f64) -> Pack<S, N> {
        let (Pack(simd, squares), mut sums, mut spread) = (links * links, [0.0; L], [0.0; N]);
        for lane in 0..L {
            sums[lane] = squares[3 * lane] + squares[3 * lane + 1] + squares[3 * lane + 2];
        }
        let ratios = Pack(simd, [length; L]) / (Pack(simd, sums) + f64::MIN_POSITIVE).sqrt() - 1.0;
        for k in 0..N {
            spread[k] = ratios.1[k / 3];
        }
        Pack(simd, spread)
    }

    /// The energy of one strand, if its velocities were corrected with this `weight`.
    fn energy<const L: usize>(&self, bundle: &StrandSlices, lane: usize, weight: f64) -> f64 {
        let energies = (self.held..self.tuft.particles).map(|particle| particle * L + lane).map(|node| {
            let next =
                bundle.corrections.as_chunks::<3>().0.get(node + L).map_or(Vec3::zeros(), |&own| own.into());
            let velocity = at_node(bundle.velocity, node) - next * (weight * self.dt);
            0.5 * velocity.norm_squared()
                - at_node(bundle.accelerations, node).dot(&at_node(bundle.displacement, node))
        });
        self.mass * energies.sum::<f64>()
    }

    /// Corrects the velocities of one strand, if that keeps its energy within the band.
    fn switch<const L: usize>(&self, bundle: &mut StrandSlices, lane: usize) {
        let Leader { s_damping, energy_band, .. } = self.leader;
        if (self.energy::<L>(bundle, lane, s_damping) - bundle.energies[3 * lane]).abs() < energy_band {
            for dof in (self.held..self.tuft.particles - 1)
                .flat_map(|particle| [0, 1, 2].map(|axis| 3 * (particle * L + lane) + axis))
            {
                let taken = s_damping * bundle.corrections[dof + 3 * L];
                bundle.velocity[dof] -= taken * self.dt;
                bundle.pulls[3 * lane + dof % 3] += taken * self.mass;
            }
        }
    }
}
