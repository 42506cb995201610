//! Follow-the-leader (Müller et al. 2012): its substeps, their share among threads, and what they report.

use super::equations::Equations;
use super::following::{Locks, Stride, Task};
use super::rules::Shares;
use super::{Leader, Preset, substep_ends};
use crate::constraint::Tuft;
use crate::contact::{Impulses, Walls};
use crate::integrate::System;
use crate::math::{WIDTH, at_node, dense};
use crate::model::{Forces, Model, State};
use pulp::Arch;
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
            if self.accelerations.is_empty() || !model.pins.iter().all(|pin| pin.motion.is_still()) {
                system.apply_pins(to);
            }
            if model.has_loads() || self.accelerations.is_empty() {
                self.loads.evaluate_some(&model, to.kinematics(), |_| false);
                self.accelerations =
                    self.loads.applied.iter().zip(&model.mass).map(|(force, mass)| force / mass).collect();
            }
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
                is_uniform: !model.has_loads(),
                is_fresh,
            };
            let most = WIDTH * PARTICLES_PER_TASK.div_ceil(WIDTH * tuft.particles);
            let full = (0..tuft.bundled()).step_by(most).map(|first| most.min(tuft.bundled() - first));
            let counts = full.chain([tuft.strands - tuft.bundled()]).filter(|&strands| strands > 0);
            tasks.extend(counts.map(|strands| Task {
                stride,
                strands,
                locks: left.split_off(strands * tuft.particles, strands),
            }));
        }
        let run = |task: Task| crate::math::dispatch_narrow(Arch::new(), task);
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
