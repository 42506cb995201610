//! Follow-the-leader (Müller et al. 2012): its substeps, their division among threads, and what they report.

use super::constraints::Constraints;
use super::equations::EulerResidual;
use super::following::{StrandSlices, StrandTask, TuftSubstep};
use super::link_contact::LinkContact;
use super::rules::CorrectionWeights;
use super::{Leader, Preset, substep_ends};
use crate::bodies::measures::Tuft;
use crate::contact::{Contact, ContactSet, ParticleObstacles};
use crate::integrate::System;
use crate::math::{WIDTH, at_node, dense, parallel};
use crate::model::{Forces, Model, State};
use crate::solver::Impulses;
use pulp::Arch;

/// Fewer particles than this are not worth another thread.
const PARTICLES_PER_TASK: usize = 8192;

#[derive(Clone, Copy)]
pub struct PinnedTuft {
    pub tuft: Tuft,
    /// The number of pinned particles at the start of each strand.
    pub held: usize,
    /// Rayleigh's α, in 1/s.
    drag: f64,
}

pub struct LeaderStepper {
    leader: Leader,
    substeps: u64,
    substep: f64,
    tufts: Vec<PinnedTuft>,
    /// For each pinned DOF, its Rayleigh's α, and its index among the strands' pulls if it bears one.
    anchors: Vec<(f64, Option<usize>)>,
    obstacles: Option<ParticleObstacles>,
    links: Option<LinkContact>,
    loads: Forces,
    /// M⁻¹ times the loads. It is empty until the first step.
    accelerations: Vec<f64>,
    /// Present if every bond has a stiffness. During a substep its `residual` holds minus the starting velocities.
    equations: Option<EulerResidual>,
}

impl LeaderStepper {
    pub fn new(model: &Model, leader: Leader, substeps: u64, substep: f64) -> Self {
        let constraints = Constraints::of(model);
        let held = |tuft: &Tuft| {
            (0..tuft.particles).take_while(|&particle| model.free[3 * tuft.node(0, particle)] == 0.0).count()
        };
        let tufts: Vec<_> = constraints
            .tufts
            .iter()
            .map(|tuft| PinnedTuft { tuft: *tuft, held: held(tuft), drag: constraints.drag(tuft.first_node) })
            .collect();
        let anchor = |&dof: &usize| {
            let index = tufts.partition_point(|own| own.tuft.first_node <= dof / 3) - 1;
            let PinnedTuft { tuft, held, drag } = tufts[index];
            let (strand, particle) = tuft.locate(dof / 3);
            let strand = strand + tufts[..index].iter().map(|own| own.tuft.strands).sum::<usize>();
            (drag, (particle + 1 == held).then_some(3 * strand + dof % 3))
        };
        Self {
            anchors: model.pinned.iter().map(anchor).collect(),
            tufts,
            obstacles: Contact::shared(model).map(|contact| ParticleObstacles::new(&contact, substeps)),
            links: LinkContact::new(model, substeps, substep),
            loads: Forces::new(model.dofs()),
            accelerations: Vec::new(),
            equations: constraints.has_forces().then(|| EulerResidual::new(model)),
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
        let mut pulls = vec![0.0; 3 * self.tufts.iter().map(|own| own.tuft.strands).sum::<usize>()];
        if let Some(links) = &mut self.links {
            links.surfaces.begin_step(ContactSet::of(from));
        }
        for time in substep_ends(from.time, to.time, self.substeps) {
            if let (Some(links), Some(contact)) = (&mut self.links, Contact::of(&model)) {
                links.begin_substep(&model, to, &contact.placements(time, system.side(time)));
            }
            let is_fresh = to.memory.is_empty();
            to.memory.resize_with(vectors, || vec![0.0; model.dofs()]);
            to.time = time;
            system.set_load_factors(to);
            if self.accelerations.is_empty() || !model.pins.iter().all(|pin| pin.motion.is_still()) {
                system.apply_pins(to);
            }
            if !model.loads.is_steady_gravity() || self.accelerations.is_empty() {
                self.loads.evaluate_loads(&model, to.kinematics());
                self.accelerations = self
                    .loads
                    .applied
                    .iter()
                    .zip(model.mass.lumped())
                    .map(|(force, mass)| force / mass)
                    .collect();
            }
            if let (Some(obstacles), Some(contact)) = (&mut self.obstacles, Contact::of(&model)) {
                let placements = &mut ContactSet::of_mut(to).placements;
                let earlier = std::mem::replace(placements, contact.placements(time, system.side(time)));
                obstacles.place(&earlier, placements);
            }
            if let Some(equations) = &mut self.equations {
                dense::assign(&mut equations.residual, [&to.velocity], |[velocity]| -velocity);
            }
            let weights = self.leader.weights(std::mem::replace(&mut start, time) / system.horizon);
            system.account.impulses.add(&self.advance(&model, to, &mut pulls, weights, is_fresh));
            if let (Some(links), Some(obstacles)) = (&mut self.links, &self.obstacles) {
                let touched =
                    self.equations.as_mut().map_or(&mut [][..], |equations| &mut equations.residual);
                system.account.impulses.add(&links.resolve(&model, &self.tufts, obstacles, to, touched));
            }
        }
        self.report(system, to, &pulls);
    }

    /// One substep.
    fn advance(
        &mut self,
        model: &Model,
        state: &mut State,
        pulls: &mut [f64],
        weights: CorrectionWeights,
        is_fresh: bool,
    ) -> Impulses {
        let mut memory = state.memory.iter_mut().map(|values| &mut values[..]);
        let mut left = StrandSlices {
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
        for &PinnedTuft { tuft, held, drag } in &self.tufts {
            let obstacles =
                self.obstacles.as_ref().map(|obstacles| (obstacles, obstacles.radius(tuft.first_node)));
            let (dt, mass) = (self.substep, model.mass.lumped()[3 * tuft.first_node]);
            let substep = TuftSubstep {
                tuft,
                held,
                dt,
                retention: (1.0 + dt * drag).recip(),
                mass,
                weights,
                leader: self.leader,
                obstacles,
                is_uniform: model.loads.is_steady_gravity(),
                is_fresh,
            };
            let most = WIDTH * PARTICLES_PER_TASK.div_ceil(WIDTH * tuft.particles);
            let full = (0..tuft.bundled()).step_by(most).map(|first| most.min(tuft.bundled() - first));
            let counts = full.chain([tuft.strands - tuft.bundled()]).filter(|&strands| strands > 0);
            tasks.extend(counts.map(|strands| StrandTask {
                substep,
                strands,
                slices: left.split_off(strands * tuft.particles, strands),
            }));
        }
        let run = |task: StrandTask| {
            let TuftSubstep { tuft, obstacles, .. } = task.substep;
            let mut impulses = crate::math::dispatch_narrow(Arch::new(), task);
            if let Some((obstacles, _)) = obstacles {
                obstacles.attribute(tuft.first_node, &mut impulses);
            }
            impulses
        };
        let done: Vec<Impulses> = if model.nodes.rest.len() < 2 * PARTICLES_PER_TASK {
            tasks.into_iter().map(run).collect()
        } else {
            parallel::map(tasks, run)
        };
        done.iter().fold(Impulses::default(), |mut sum, own| {
            sum.add(own);
            sum
        })
    }

    /// The forces on the pins, the gap, and the residual of the last substep.
    fn report(&mut self, system: &mut System, state: &mut State, pulls: &[f64]) {
        let model = &system.model;
        let per_substep = (self.substeps as f64).recip();
        let pull = |(&dof, &(drag, own)): (&usize, &(f64, Option<usize>))| {
            let dragged =
                if drag > 0.0 { drag * model.mass.lumped()[dof] * state.velocity[dof] } else { 0.0 };
            own.map_or(0.0, |own| pulls[own] * per_substep) - dragged
        };
        system.account.pulls.extend(model.pinned.iter().zip(&self.anchors).map(pull));
        if let Some((obstacles, contact)) = self.obstacles.as_ref().zip(Contact::of(model)) {
            let gaps = self.tufts.iter().flat_map(|&PinnedTuft { tuft, .. }| {
                let (radius, nodes) = (
                    obstacles.radius(tuft.first_node),
                    tuft.first_node..tuft.first_node + tuft.strands * tuft.particles,
                );
                let displacement = &state.displacement;
                nodes.filter(|node| model.free[3 * node] != 0.0).map(move |node| {
                    obstacles.gap(model.nodes.rest[node] + at_node(displacement, node), radius)
                })
            });
            let min_gap = gaps.fold(contact.law.distance, f64::min);
            let time = state.time;
            let contacts = ContactSet::of_mut(state);
            contacts.time = time;
            contacts.min_gap = min_gap;
            if let Some(links) = &self.links {
                links.surfaces.end_step(contacts);
            }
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
