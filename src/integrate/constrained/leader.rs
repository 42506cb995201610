//! Follow-the-leader (Müller et al. 2012), with neighbouring strands in vector lanes.
//!
//! From the root to the tip, each particle is predicted at p and then put at its distance from its leader, which
//! corrects it by d. [`Shares`] says what its leader gives up for that.

use super::equations::Equations;
use super::rules::Shares;
use super::touching::{Link, Toucher};
use super::{Leader, Preset, substep_ends};
use crate::constraint::Tuft;
use crate::contact::{Impulses, Walls};
use crate::integrate::System;
use crate::math::{Vec3, WIDTH, at_node, dense};
use crate::model::{Forces, Model, State};
use rayon::prelude::*;

/// Fewer particles than this are not worth another thread.
const PARTICLES_PER_TASK: usize = 8192;

pub struct Followers {
    leader: Leader,
    substeps: u64,
    substep: f64,
    /// Each with the particles that are pinned from its roots on, and its Rayleigh's α.
    tufts: Vec<(Tuft, usize, f64)>,
    /// For each pinned unknown, its Rayleigh's α, and its place among the strands' pulls if it bears one.
    anchors: Vec<(f64, Option<usize>)>,
    walls: Option<Walls>,
    loads: Forces,
    /// Of the loads. It is empty until the first step.
    accelerations: Vec<f64>,
    /// With the velocities that the last substep began with, where every bond has a stiffness.
    equations: Option<Equations>,
}

/// What all the strands of a tuft share in a substep.
#[derive(Clone, Copy)]
struct Stride<'a> {
    tuft: Tuft,
    held: usize,
    dt: f64,
    /// The share of the motion that drag leaves.
    kept: f64,
    mass: f64,
    shares: Shares,
    leader: Leader,
    walls: Option<(&'a Walls, f64)>,
    /// Whether the energies are still to be taken.
    is_fresh: bool,
}

/// The unknowns of some whole bundles. Those vectors that are not needed are empty.
#[derive(Default)]
struct Locks<'a> {
    rest: &'a [Vec3],
    accelerations: &'a [f64],
    displacement: &'a mut [f64],
    velocity: &'a mut [f64],
    /// d / h².
    corrections: &'a mut [f64],
    /// At its root, the energy that each strand began with.
    energies: &'a mut [f64],
    /// Loses the velocity that contact adds.
    touched: &'a mut [f64],
    /// Gains, at each root, the force of its strand on the last pinned particle.
    pulls: &'a mut [f64],
}

impl<'a> Locks<'a> {
    /// Takes the first `nodes`, which make this many `strands`.
    fn split_off(&mut self, nodes: usize, strands: usize) -> Self {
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

impl Followers {
    pub fn new(model: &Model, leader: Leader, substeps: u64, substep: f64) -> Self {
        let constraints = model.constraints();
        let held = |tuft: &Tuft| {
            (0..tuft.particles).take_while(|&particle| model.free[3 * tuft.node(0, particle)] == 0.0).count()
        };
        let tufts: Vec<_> = constraints
            .tufts
            .iter()
            .map(|tuft| (*tuft, held(tuft), constraints.drag(tuft.first_node)))
            .collect();
        let anchor = |&unknown: &usize| {
            let place = tufts.partition_point(|(tuft, ..)| tuft.first_node <= unknown / 3) - 1;
            let (tuft, held, drag) = tufts[place];
            let (strand, particle) = tuft.locate(unknown / 3);
            let strand = strand + tufts[..place].iter().map(|(tuft, ..)| tuft.strands).sum::<usize>();
            (drag, (particle + 1 == held).then_some(3 * strand + unknown % 3))
        };
        Self {
            anchors: model.pinned.iter().map(anchor).collect(),
            tufts,
            walls: model.contact.as_ref().map(|contact| Walls::new(contact, substeps)),
            loads: Forces::new(model.unknowns()),
            accelerations: Vec::new(),
            equations: constraints
                .bonds
                .iter()
                .all(|bond| bond.stiffness.is_finite())
                .then(|| Equations::new(model)),
            leader,
            substeps,
            substep,
        }
    }

    pub fn step(&mut self, system: &mut System, from: &State, to: &mut State) {
        let (model, mut start) = (system.model.clone(), from.time);
        let vectors = match self.leader.preset {
            Preset::Plain | Preset::Dynamic | Preset::Fade => 0,
            Preset::Memory | Preset::Combined | Preset::Carry => 1,
            Preset::Switch => 2,
        };
        let mut pulls = vec![0.0; 3 * self.tufts.iter().map(|(tuft, ..)| tuft.strands).sum::<usize>()];
        for time in substep_ends(from.time, to.time, self.substeps) {
            let is_fresh = to.memory.is_empty();
            to.memory.resize_with(vectors, || vec![0.0; model.unknowns()]);
            to.time = time;
            system.set_load_factors(to);
            if model.has_loads() || self.accelerations.is_empty() {
                self.loads.follow_ramps(&model, to.kinematics());
                self.accelerations =
                    self.loads.applied.iter().zip(&model.mass).map(|(force, mass)| force / mass).collect();
            }
            system.apply_pins(to);
            if let Some(walls) = &mut self.walls {
                let earlier =
                    std::mem::replace(&mut to.touch.placements, model.placements(time, system.side(time)));
                walls.place(&earlier, &to.touch.placements);
            }
            self.equations.iter_mut().for_each(|equations| {
                dense::assign(&mut equations.residual, [&to.velocity], |[velocity]| -velocity)
            });
            let shares = self.leader.shares(std::mem::replace(&mut start, time) / system.horizon);
            system.account.impulses.add(&self.advance(&model, to, &mut pulls, shares, is_fresh));
        }
        self.report(system, to, &pulls);
    }

    /// One substep.
    fn advance(
        &mut self,
        model: &Model,
        state: &mut State,
        pulls: &mut [f64],
        shares: Shares,
        is_fresh: bool,
    ) -> Impulses {
        let mut memory = state.memory.iter_mut().map(|values| &mut values[..]);
        let mut left = Locks {
            rest: &model.nodes.rest,
            accelerations: &self.accelerations,
            displacement: &mut state.displacement,
            velocity: &mut state.velocity,
            corrections: memory.next().unwrap_or_default(),
            energies: memory.next().unwrap_or_default(),
            touched: self.equations.as_mut().map_or(&mut [], |equations| &mut equations.residual),
            pulls,
        };
        let mut tasks = Vec::new();
        for &(tuft, held, drag) in &self.tufts {
            let walls = self.walls.as_ref().map(|walls| (walls, walls.radius(tuft.first_node)));
            let (dt, mass) = (self.substep, model.nodes.masses[tuft.first_node]);
            let stride = Stride {
                tuft,
                held,
                dt,
                kept: (1.0 + dt * drag).recip(),
                mass,
                shares,
                leader: self.leader,
                walls,
                is_fresh,
            };
            let most = WIDTH * PARTICLES_PER_TASK.div_ceil(WIDTH * tuft.particles);
            let full = (0..tuft.bundled()).step_by(most).map(|first| most.min(tuft.bundled() - first));
            let counts = full.chain([tuft.strands - tuft.bundled()]).filter(|&strands| strands > 0);
            tasks.extend(
                counts.map(|strands| (stride, strands, left.split_off(strands * tuft.particles, strands))),
            );
        }
        let run = |(stride, strands, locks): (Stride, usize, Locks)| {
            dense::vectorized(
                #[inline(always)]
                || {
                    if strands >= WIDTH {
                        stride.follow_all::<WIDTH, { 3 * WIDTH }>(locks)
                    } else {
                        stride.follow_all::<1, 3>(locks)
                    }
                },
            )
        };
        let done: Vec<Impulses> = if model.nodes.rest.len() < 2 * PARTICLES_PER_TASK {
            tasks.into_iter().map(run).collect()
        } else {
            tasks.into_par_iter().map(run).collect()
        };
        done.iter().fold(Impulses::default(), |mut sum, own| {
            sum.add(own);
            sum
        })
    }

    /// The forces on the pins, the gap, and the residual of the last substep.
    fn report(&mut self, system: &mut System, state: &mut State, pulls: &[f64]) {
        let model = &system.model;
        let share = (self.substeps as f64).recip();
        let pull = |(&unknown, &(drag, own)): (&usize, &(f64, Option<usize>))| {
            let dragged = if drag > 0.0 { drag * model.mass[unknown] * state.velocity[unknown] } else { 0.0 };
            own.map_or(0.0, |own| pulls[own] * share) - dragged
        };
        system.account.pulls.extend(model.pinned.iter().zip(&self.anchors).map(pull));
        if let Some((walls, contact)) = self.walls.as_ref().zip(model.contact.as_ref()) {
            let gaps = self.tufts.iter().flat_map(|&(tuft, ..)| {
                let (radius, nodes) = (
                    walls.radius(tuft.first_node),
                    tuft.first_node..tuft.first_node + tuft.strands * tuft.particles,
                );
                let displacement = &state.displacement;
                nodes
                    .filter(|node| model.free[3 * node] != 0.0)
                    .map(move |node| walls.gap(model.nodes.rest[node] + at_node(displacement, node), radius))
            });
            (state.touch.time, state.touch.min_gap) = (state.time, gaps.fold(contact.law.distance, f64::min));
        }
        if let Some(equations) = &mut self.equations {
            dense::update(&mut equations.residual, [&state.velocity], |earlier, [velocity]| {
                (velocity + earlier) / self.substep
            });
            equations.evaluate(model, state);
            system.account.residual = equations.mean_error(model);
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "one index over many arrays is what the compiler vectorises")]
impl Stride<'_> {
    /// Bundles of `L` strands. A row of them has `N` = 3 `L` unknowns.
    #[inline(always)]
    fn follow_all<const L: usize, const N: usize>(&self, mut locks: Locks) -> Impulses {
        let mut toucher =
            self.walls.map(|(walls, radius)| Toucher::new(walls, radius, self.mass / self.kept, self.dt));
        while !locks.rest.is_empty() {
            let mut bundle = locks.split_off(L * self.tuft.particles, L);
            if self.leader.preset == Preset::Switch && self.is_fresh {
                for lane in 0..L {
                    bundle.energies[3 * lane] = self.energy::<L>(&bundle, lane, 0.0);
                }
            }
            self.follow::<L, N>(&mut bundle, toucher.as_mut());
            if self.leader.preset == Preset::Switch {
                (0..L).for_each(|lane| self.switch::<L>(&mut bundle, lane));
            }
        }
        toucher.map(|toucher| toucher.impulses).unwrap_or_default()
    }

    #[inline(always)]
    fn follow<const L: usize, const N: usize>(&self, bundle: &mut Locks, mut toucher: Option<&mut Toucher>) {
        let (Self { dt, kept, shares, held, .. }, length) = (*self, self.tuft.span.norm());
        let (rows, velocities) =
            (bundle.displacement.as_chunks_mut::<N>().0, bundle.velocity.as_chunks_mut::<N>().0);
        let (accelerations, corrections) =
            (bundle.accelerations.as_chunks::<N>().0, bundle.corrections.as_chunks_mut::<N>().0);
        let (mut span, mut given, mut leader, rate) = ([0.0; N], [0.0; N], rows[held - 1], dt.recip());
        (0..N).for_each(|k| span[k] = self.tuft.span[k % 3]);
        for row in held..rows.len() {
            let (start, mut place, mut link, mut correction) = (rows[row], [0.0; N], [0.0; N], [0.0; N]);
            for k in 0..N {
                place[k] = start[k] + kept * dt * (velocities[row][k] + dt * accelerations[row][k]);
            }
            for (share, earlier) in shares.earlier.iter().zip(corrections.iter().skip(row)) {
                for k in 0..N {
                    place[k] -= share * dt * dt * earlier[k];
                    given[k] -= share * dt * dt * earlier[k];
                }
            }
            let (mut squares, mut scales) = ([0.0; N], [0.0; L]);
            for k in 0..N {
                link[k] = span[k] + (place[k] - leader[k]);
                squares[k] = link[k] * link[k];
            }
            for lane in 0..L {
                scales[lane] = squares[3 * lane] + squares[3 * lane + 1] + squares[3 * lane + 2];
            }
            for lane in 0..L {
                scales[lane] = length / (scales[lane] + f64::MIN_POSITIVE).sqrt() - 1.0;
            }
            for k in 0..N {
                correction[k] = link[k] * scales[k / 3];
                place[k] += correction[k];
            }
            if let Some(toucher) = &mut toucher {
                let mut touched = [place, correction];
                for lane in 0..L {
                    let [start, leader, place, correction] =
                        [&start, &leader, &place, &correction].map(|values| at_node(values, lane));
                    let link = Link {
                        rest: bundle.rest[row * L + lane],
                        start,
                        anchor: leader - self.tuft.span,
                        length,
                    };
                    if let Some([place, correction, hold]) = toucher.touch(link, place, correction) {
                        (touched[0].as_chunks_mut().0[lane], touched[1].as_chunks_mut().0[lane]) =
                            (place.into(), correction.into());
                        if let Some(own) = bundle.touched.as_chunks_mut::<3>().0.get_mut(row * L + lane) {
                            *own = (Vec3::from(*own) - hold * rate).into();
                        }
                    }
                }
                [place, correction] = touched;
            }
            let share = if row > held { shares.velocity } else { 0.0 };
            for k in 0..N {
                velocities[row - 1][k] -= share * rate * correction[k];
                given[k] += (1.0 - share) * correction[k];
            }
            for k in 0..N {
                velocities[row][k] = (place[k] - start[k]) * rate;
            }
            if let Some(own) = corrections.get_mut(row) {
                (0..N).for_each(|k| own[k] = correction[k] * (rate * rate));
            }
            (rows[row], leader) = (place, place);
        }
        for k in 0..N {
            bundle.pulls[k] -= self.mass * rate * rate * given[k] / kept;
        }
    }

    /// Of one strand, if this `share` of the corrections were taken from the velocities.
    fn energy<const L: usize>(&self, bundle: &Locks, lane: usize, share: f64) -> f64 {
        let energies = (self.held..self.tuft.particles).map(|particle| particle * L + lane).map(|node| {
            let next =
                bundle.corrections.as_chunks::<3>().0.get(node + L).map_or(Vec3::zeros(), |&own| own.into());
            let velocity = at_node(bundle.velocity, node) - next * (share * self.dt);
            0.5 * velocity.norm_squared()
                - at_node(bundle.accelerations, node).dot(&at_node(bundle.displacement, node))
        });
        self.mass * energies.sum::<f64>()
    }

    /// Corrects the velocities of one strand, if that keeps its energy within the band.
    fn switch<const L: usize>(&self, bundle: &mut Locks, lane: usize) {
        let Leader { s_damping, energy_band, .. } = self.leader;
        if (self.energy::<L>(bundle, lane, s_damping) - bundle.energies[3 * lane]).abs() < energy_band {
            for unknown in (self.held..self.tuft.particles - 1)
                .flat_map(|particle| [0, 1, 2].map(|axis| 3 * (particle * L + lane) + axis))
            {
                let taken = s_damping * bundle.corrections[unknown + 3 * L];
                bundle.velocity[unknown] -= taken * self.dt;
                bundle.pulls[3 * lane + unknown % 3] += taken * self.mass;
            }
        }
    }
}
