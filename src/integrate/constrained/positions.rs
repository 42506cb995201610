//! The step that projective dynamics, PBD and XPBD share: x′ = 2x − x_prev + h²a, then iterations on x′.

use super::equations::Equations;
use super::projective::GlobalStep;
use super::sweeps::Sweeps;
use super::{Family, Rules, substep_ends};
use crate::constraint::{Particles, Point, point, vector};
use crate::contact::Collisions;
use crate::integrate::System;
use crate::math::{at_node, dense};
use crate::model::{Forces, Model, State};
use crate::newton::{Iterate, SolveFailure};
use std::time::{Duration, Instant};

enum Iteration {
    Global(GlobalStep),
    Sweep(Sweeps),
}

pub struct Positions {
    rules: Rules,
    substep: f64,
    particles: Particles,
    iteration: Iteration,
    collisions: Option<Collisions>,
    /// How far the loads, and contact, move each node in a substep.
    falls: Vec<Point>,
    held: Vec<Point>,
    /// The share of its motion that drag leaves each node.
    kept: Vec<f64>,
    loads: Forces,
    equations: Equations,
    /// Whether every bond has a stiffness, so that there are equations to be scored by.
    is_scored: bool,
}

impl Positions {
    pub fn new(system: &mut System, rules: Rules, substep: f64) -> Result<Self, SolveFailure> {
        let (model, constraints) = (&system.model, system.model.constraints());
        let count = model.nodes.rest.len();
        let kept: Vec<f64> =
            (0..count).map(|node| (1.0 + substep * constraints.drag(node)).recip()).collect();
        // Drag is implicit, so it makes a node heavier for every force alike.
        let mobility: Vec<f64> =
            model.mobility.iter().enumerate().map(|(unknown, own)| own * kept[unknown / 3]).collect();
        let particles = Particles::new(&model.nodes.rest, &mobility);
        let iteration = match rules.family {
            Family::Projective(global) => {
                system.own_counts.factorizations += u64::from(global.solver.is_direct());
                Iteration::Global(GlobalStep::new(model, &constraints, global, substep)?)
            }
            _ => Iteration::Sweep(Sweeps::new(&constraints, &particles, rules, substep)),
        };
        Ok(Self {
            collisions: model
                .contact
                .as_ref()
                .map(|contact| Collisions::new(contact, model.graph(), &particles, rules.substeps)),
            falls: Vec::new(),
            held: vec![[0.0; 4]; count],
            kept,
            loads: Forces::new(model.unknowns()),
            equations: Equations::new(model),
            is_scored: constraints.bonds.iter().all(|bond| bond.stiffness.is_finite()),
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
        for (substep, time) in (1..).zip(substep_ends(from.time, end, self.rules.substeps)) {
            to.time = time;
            let is_last = substep == self.rules.substeps;
            if self.collisions.is_some()
                || matches!(self.iteration, Iteration::Global(_))
                || (is_last && self.is_scored)
            {
                self.particles.remember_moves();
            }
            self.predict(system, to);
            if let Some(collisions) = &mut self.collisions {
                let earlier =
                    std::mem::replace(&mut to.touch.placements, model.placements(time, system.side(time)));
                collisions.begin_substep(&self.particles, [&earlier, &to.touch.placements], substep == 1);
            }
            for iteration in 0..self.rules.iterations {
                watch.iter_mut().for_each(|watch| self.log(system, to, watch));
                self.iterate(system, to, iteration == 0);
            }
            if let Iteration::Global(global) = &self.iteration {
                global.add_pulls(&model, &self.equations.forces, self.substep, &mut self.particles);
            }
            watch.take().iter_mut().for_each(|watch| self.log(system, to, watch));
            if is_last && self.is_scored {
                self.evaluate(&model, to);
                system.account.residual = self.equations.mean_error(&model);
            }
            if model.has_loads() {
                let work = |node| at_node(&self.loads.applied, node).dot(&self.particles.travel(node));
                *system.account.work_of_loads.get_or_insert(0.0) +=
                    (0..self.kept.len()).map(work).sum::<f64>();
            }
            if let Some(collisions) = &self.collisions {
                collisions.end_substep(&mut self.particles, self.substep, &mut system.account.impulses);
            }
        }
        self.store(to);
        system.apply_pins(to);
        if let Some(collisions) = &self.collisions {
            (to.touch.time, to.touch.min_gap) = (end, collisions.min_gap(&self.particles));
        }
        let scale = (self.substep * self.substep * self.rules.substeps as f64).recip();
        // The sweeps leave out the drag on the pinned nodes themselves.
        let rate = if let Iteration::Sweep(_) = self.iteration { self.substep.recip() } else { 0.0 };
        let pull = |&unknown: &usize| {
            let drag =
                (self.kept[unknown / 3].recip() - 1.0) * rate * model.mass[unknown] * to.velocity[unknown];
            self.particles.pulls[unknown / 3][unknown % 3] * scale - drag
        };
        system.account.pulls.extend(model.pinned.iter().map(pull));
        model.pinned.iter().for_each(|&unknown| self.particles.pulls[unknown / 3] = [0.0; 4]);
    }

    fn load(&mut self, state: &State) {
        let Particles { rest, places, starts, .. } = &mut self.particles;
        for (node, (place, start)) in places.iter_mut().zip(starts).enumerate() {
            *place = point(vector(rest[node]) + at_node(&state.displacement, node));
            *start = point(vector(*place) - at_node(&state.velocity, node) * self.substep);
        }
    }

    fn store(&self, state: &mut State) {
        let motions =
            state.displacement.as_chunks_mut::<3>().0.iter_mut().zip(state.velocity.as_chunks_mut::<3>().0);
        let rate = self.substep.recip();
        for (node, (displacement, velocity)) in motions.enumerate() {
            (*displacement, *velocity) =
                (self.particles.displacement(node).into(), (self.particles.travel(node) * rate).into());
        }
    }

    /// Lets the nodes coast to the time of `stage`, under the loads of that time where they now are.
    fn predict(&mut self, system: &System, stage: &mut State) {
        let model = &system.model;
        system.set_load_factors(stage);
        if model.has_followers() {
            self.store(stage);
        }
        if model.has_loads() || self.falls.is_empty() {
            self.loads.evaluate_some(model, stage.kinematics(), |_| false);
            let fall = |node| {
                at_node(&self.loads.applied, node).component_mul(&at_node(&model.mobility, node))
                    * (self.substep * self.substep)
            };
            self.falls.clear();
            self.falls.extend((0..self.kept.len()).map(fall).map(point));
        }
        let Particles { places, starts, rest, .. } = &mut self.particles;
        std::mem::swap(places, starts);
        dense::vectorized(
            #[inline(always)]
            || {
                for ((place, &now), (fall, kept)) in
                    places.iter_mut().zip(&*starts).zip(self.falls.iter().zip(&self.kept))
                {
                    let (before, fall) = (*place, *fall);
                    let coast = |axis: usize| now[axis] + (now[axis] - before[axis] + fall[axis]) * kept;
                    *place = [coast(0), coast(1), coast(2), coast(3)];
                }
            },
        );
        system.apply_pins(stage);
        for &unknown in &model.pinned {
            places[unknown / 3][unknown % 3] = rest[unknown / 3][unknown % 3] + stage.displacement[unknown];
        }
    }

    fn iterate(&mut self, system: &mut System, stage: &mut State, is_first: bool) {
        if let Iteration::Global(_) = self.iteration {
            self.evaluate_freely(&system.model, stage);
        }
        match &mut self.iteration {
            Iteration::Sweep(sweeps) => sweeps.sweep(&mut self.particles, is_first),
            Iteration::Global(global) => {
                system.own_counts.force_evaluations += 1;
                system.own_counts.linear_iterations +=
                    global.step(&self.equations.residual, &mut self.particles);
            }
        }
        self.collisions.iter_mut().for_each(|collisions| collisions.resolve(&mut self.particles));
    }

    /// Brings `stage` and the residual up to date with the particles.
    fn evaluate_freely(&mut self, model: &Model, stage: &mut State) {
        self.store(stage);
        self.collisions.iter().for_each(|collisions| collisions.holds(&self.particles, &mut self.held));
        let scale = (self.substep * self.substep).recip();
        for (node, acceleration) in self.equations.residual.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            *acceleration = ((self.particles.travel(node)
                - vector(self.particles.moves[node])
                - vector(self.held[node]) / self.kept[node])
                * scale)
                .into();
        }
        self.equations.evaluate(model, stage);
    }

    /// The same, without what any bounds bear.
    fn evaluate(&mut self, model: &Model, stage: &mut State) {
        self.evaluate_freely(model, stage);
        if let Iteration::Global(global) = &self.iteration {
            global.discount_bounds(&self.particles, &mut self.equations.residual);
        }
    }

    /// For the first step of this method in its run. The clock stands still meanwhile, since a run does none of this.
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
