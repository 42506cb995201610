//! The step of projective dynamics, PBD and XPBD: x′ = 2x − x_prev + h²a, then iterations on x′.

use super::collisions::SweepCollisions;
use super::constraints::Constraints;
use super::equations::EulerResidual;
use super::particles::{PaddedPoint, Particles, point, vector};
use super::projective::GlobalStep;
use super::sweeps::Sweeps;
use super::{Family, Rules, substep_ends};
use crate::contact::{Contact, ContactSet};
use crate::error::SolveFailure;
use crate::integrate::System;
use crate::math::{at_node, dense};
use crate::model::{Forces, Model, State};
use crate::solver::Iterate;
use std::time::{Duration, Instant};

enum PositionIteration {
    Global(GlobalStep),
    Sweep(Sweeps),
}

pub struct PositionStepper {
    rules: Rules,
    substep: f64,
    particles: Particles,
    iteration: PositionIteration,
    collisions: Option<SweepCollisions>,
    /// h² M⁻¹ f for the loads f: how far they move each node in a substep.
    load_increments: Vec<PaddedPoint>,
    /// How far contact has moved each node in this substep.
    contact_corrections: Vec<PaddedPoint>,
    /// 1 / (1 + α h) at each node, for Rayleigh's α.
    retention: Vec<f64>,
    loads: Forces,
    equations: EulerResidual,
    /// Whether every bond has a stiffness, so that there are equations to be scored by.
    is_scored: bool,
}

impl PositionStepper {
    pub fn new(system: &mut System, rules: Rules, substep: f64) -> Result<Self, SolveFailure> {
        let (model, constraints) = (&system.model, Constraints::of(&system.model));
        let count = model.nodes.rest.len();
        let retention: Vec<f64> =
            (0..count).map(|node| (1.0 + substep * constraints.drag(node)).recip()).collect();
        // Drag is implicit, so it makes a node heavier for every force alike.
        let inverse_mass: Vec<f64> =
            model.inverse_mass.iter().enumerate().map(|(dof, own)| own * retention[dof / 3]).collect();
        let particles = Particles::new(&model.nodes.rest, &inverse_mass);
        let iteration = match rules.family {
            Family::Projective(global) => {
                system.own_counts.factorizations += u64::from(global.solver.is_direct());
                PositionIteration::Global(GlobalStep::new(model, &constraints, global, substep)?)
            }
            _ => PositionIteration::Sweep(Sweeps::new(&constraints, &particles, rules, substep)),
        };
        Ok(Self {
            collisions: Contact::shared(model)
                .map(|contact| SweepCollisions::new(&contact, model, &particles, rules.substeps)),
            load_increments: Vec::new(),
            contact_corrections: vec![[0.0; 4]; count],
            retention,
            loads: Forces::new(model.dofs()),
            equations: EulerResidual::new(model),
            is_scored: constraints.has_forces(),
            rules,
            substep,
            particles,
            iteration,
        })
    }

    /// Any log of the iterations counts its time from when it `began`.
    pub fn step(&mut self, system: &mut System, from: &State, to: &mut State, began: Instant) {
        let (model, end) = (system.model.clone(), to.time);
        let mut watch = system.log.as_ref().is_some_and(Vec::is_empty).then_some(began);
        self.load(from);
        if let Some(collisions) = &mut self.collisions {
            collisions.begin_step(ContactSet::of(from));
        }
        for (substep, time) in (1..).zip(substep_ends(from.time, end, self.rules.substeps)) {
            to.time = time;
            let is_last = substep == self.rules.substeps;
            if self.collisions.is_some()
                || matches!(self.iteration, PositionIteration::Global(_))
                || (is_last && self.is_scored)
            {
                self.particles.remember_moves();
            }
            self.predict(system, to);
            if let (Some(collisions), Some(contact)) = (&mut self.collisions, Contact::of(&model)) {
                let placements = &mut ContactSet::of_mut(to).placements;
                let earlier = std::mem::replace(placements, contact.placements(time, system.side(time)));
                collisions.begin_substep(&self.particles, [&earlier, placements], substep == 1);
            }
            for iteration in 0..self.rules.iterations {
                if let Some(watch) = &mut watch {
                    self.log(system, to, watch);
                }
                self.iterate(system, to, iteration == 0);
            }
            if let PositionIteration::Global(global) = &self.iteration {
                global.add_pulls(&model, &self.equations.forces, self.substep, &mut self.particles);
            }
            if let Some(mut watch) = watch.take() {
                self.log(system, to, &mut watch);
            }
            if is_last && self.is_scored {
                self.evaluate(&model, to);
                system.account.residual = self.equations.mean_error(&model);
            }
            if !model.loads.is_steady_gravity() {
                let work = |node| at_node(&self.loads.applied, node).dot(&self.particles.travel(node));
                *system.account.work_of_loads.get_or_insert(0.0) +=
                    (0..self.retention.len()).map(work).sum::<f64>();
            }
            if let Some(collisions) = &mut self.collisions {
                collisions.end_substep(&mut self.particles, self.substep, &mut system.account.impulses);
            }
        }
        self.store(to);
        system.apply_pins(to);
        if let Some(collisions) = &self.collisions {
            let contacts = ContactSet::of_mut(to);
            contacts.time = end;
            collisions.end_step(&self.particles, contacts);
        }
        let scale = (self.substep * self.substep * self.rules.substeps as f64).recip();
        // The sweeps leave out the drag on the pinned nodes themselves.
        let rate = if let PositionIteration::Sweep(_) = self.iteration { self.substep.recip() } else { 0.0 };
        let pull = |&dof: &usize| {
            let drag =
                (self.retention[dof / 3].recip() - 1.0) * rate * model.mass.lumped()[dof] * to.velocity[dof];
            self.particles.pulls[dof / 3][dof % 3] * scale - drag
        };
        system.account.pulls.extend(model.pinned.iter().map(pull));
        for &dof in &model.pinned {
            self.particles.pulls[dof / 3] = [0.0; 4];
        }
    }

    fn load(&mut self, state: &State) {
        let Particles { rest, positions, starts, .. } = &mut self.particles;
        for (node, (position, start)) in positions.iter_mut().zip(starts).enumerate() {
            *position = point(vector(rest[node]) + at_node(&state.displacement, node));
            *start = point(vector(*position) - at_node(&state.velocity, node) * self.substep);
        }
    }

    fn store(&self, state: &mut State) {
        let motions =
            state.displacement.as_chunks_mut::<3>().0.iter_mut().zip(state.velocity.as_chunks_mut::<3>().0);
        let rate = self.substep.recip();
        for (node, (displacement, velocity)) in motions.enumerate() {
            *displacement = self.particles.displacement(node).into();
            *velocity = (self.particles.travel(node) * rate).into();
        }
    }

    /// Predicts the positions at the time of `stage`, with the loads of that time at the present positions.
    fn predict(&mut self, system: &System, stage: &mut State) {
        let model = &system.model;
        system.set_load_factors(stage);
        if model.loads.has_followers() {
            self.store(stage);
        }
        if !model.loads.is_steady_gravity() || self.load_increments.is_empty() {
            self.loads.evaluate_loads(model, stage.kinematics());
            let increment = |node| {
                at_node(&self.loads.applied, node).component_mul(&at_node(&model.inverse_mass, node))
                    * (self.substep * self.substep)
            };
            self.load_increments.clear();
            self.load_increments.extend((0..self.retention.len()).map(increment).map(point));
        }
        let Particles { positions, starts, rest, .. } = &mut self.particles;
        std::mem::swap(positions, starts);
        dense::vectorized(
            #[inline(always)]
            || {
                for ((position, &now), (increment, retention)) in
                    positions.iter_mut().zip(&*starts).zip(self.load_increments.iter().zip(&self.retention))
                {
                    let (before, increment) = (*position, *increment);
                    let predicted =
                        |axis: usize| now[axis] + (now[axis] - before[axis] + increment[axis]) * retention;
                    *position = [predicted(0), predicted(1), predicted(2), predicted(3)];
                }
            },
        );
        system.apply_pins(stage);
        for &dof in &model.pinned {
            positions[dof / 3][dof % 3] = rest[dof / 3][dof % 3] + stage.displacement[dof];
        }
    }

    fn iterate(&mut self, system: &mut System, stage: &mut State, is_first: bool) {
        if let PositionIteration::Global(_) = self.iteration {
            self.evaluate_freely(&system.model, stage);
        }
        match &mut self.iteration {
            PositionIteration::Sweep(sweeps) => sweeps.sweep(&mut self.particles, is_first),
            PositionIteration::Global(global) => {
                system.own_counts.force_evaluations += 1;
                system.own_counts.linear_iterations +=
                    global.step(&self.equations.residual, &mut self.particles);
            }
        }
        if let Some(collisions) = &mut self.collisions {
            collisions.resolve(&mut self.particles);
        }
    }

    /// Brings `stage` and the residual up to date with the particles.
    fn evaluate_freely(&mut self, model: &Model, stage: &mut State) {
        self.store(stage);
        if let Some(collisions) = &self.collisions {
            collisions.corrections(&self.particles, &mut self.contact_corrections);
        }
        let scale = (self.substep * self.substep).recip();
        for (node, acceleration) in self.equations.residual.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            *acceleration = ((self.particles.travel(node)
                - vector(self.particles.moves[node])
                - vector(self.contact_corrections[node]) / self.retention[node])
                * scale)
                .into();
        }
        self.equations.evaluate(model, stage);
    }

    /// As [`Self::evaluate_freely`], less the reactions of any bounds.
    fn evaluate(&mut self, model: &Model, stage: &mut State) {
        self.evaluate_freely(model, stage);
        if let PositionIteration::Global(global) = &self.iteration {
            global.discount_bounds(&self.particles, &mut self.equations.residual);
        }
    }

    /// Logs the residual of an iterate. The clock stands still meanwhile, since a run does none of this.
    fn log(&mut self, system: &mut System, stage: &mut State, began: &mut Instant) {
        let (elapsed, paused) = (began.elapsed(), Instant::now());
        self.evaluate(&system.model, stage);
        let log = system.log.get_or_insert_default();
        log.push(Iterate {
            residual: self.equations.imbalance(&system.model),
            seconds: if log.is_empty() { Duration::ZERO } else { elapsed }.as_secs_f64(),
            linear_iterations: system.own_counts.linear_iterations,
            factorizations: if log.is_empty() { 0 } else { system.own_counts.factorizations },
        });
        *began += paused.elapsed();
    }
}
