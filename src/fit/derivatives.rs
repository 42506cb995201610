//! Derivatives of a path, backward by its adjoint or forward.
//!
//! A step solves M (v′ − v) / h = f(u′, v′) with u′ = u + h v′. So to first order
//! (M/h² + D/h + K) δu′ = (M/h² + D/h) δu + M δv / h + δf − δM a, and δv′ = (δu′ − δu) / h.

use super::Target;
use super::influence::{Influence, Instant};
use super::path::Path;
use crate::math::dense;
use crate::model::{Jacobian, Model, State};
use crate::newton::{Pool, SolveFailure, Weights};
use nalgebra::DMatrix;
use rayon::prelude::*;

/// In a smaller model, the parameters are not worth sharing between threads.
const LEAST_SHARED_UNKNOWNS: usize = 3000;

/// The step that led to one state of a path, or the equilibrium that it starts from.
struct Step<'a> {
    model: &'a Model,
    state: &'a State,
    acceleration: Vec<f64>,
    weights: Weights,
    /// 1/h, or 0.
    rate: f64,
    solvers: &'a mut Pool,
}

impl Step<'_> {
    /// Sets `out` to (M/h² + D/h) x. That matrix is symmetric.
    fn carry(&self, x: &[f64], out: &mut [f64]) {
        let inertia = self.rate * self.rate;
        dense::assign(out, [&self.model.mass, x], |[mass, x]| inertia * mass * x);
        let jacobian = Jacobian { stiffness: 0.0, damping: self.rate };
        let dissipative = self.model.all_terms().filter(|term| term.is_dissipative());
        dissipative.for_each(|term| term.add_product(self.state.kinematics(), jacobian, x, out));
    }
}

impl Path {
    /// `None` at a start that was not solved for.
    fn step(&mut self, place: usize) -> Option<Step<'_>> {
        let (model, state) = &self.states[place];
        let mut acceleration = vec![0.0; model.unknowns()];
        let Some(before) = place.checked_sub(1) else {
            let solvers = self.equilibrium.as_mut()?;
            return Some(Step { model, state, acceleration, weights: Weights::STATIC, rate: 0.0, solvers });
        };
        if !self.solvers.serves(model) {
            self.solvers = Pool::new(model, self.settings);
        }
        let dt = state.last_dt;
        dense::assign(
            &mut acceleration,
            [&state.velocity, &self.states[before].1.velocity],
            |[now, before]| (now - before) / dt,
        );
        let weights = Weights { position: dt * dt, velocity: dt };
        Some(Step { model, state, acceleration, weights, rate: dt.recip(), solvers: &mut self.solvers })
    }

    /// The gradient of `seeds` · misses, for one solve a step however many `influences` there are.
    pub fn gradient(
        &mut self,
        target: &Target,
        seeds: &[f64],
        influences: &[Influence],
    ) -> Result<Vec<f64>, SolveFailure> {
        let zeros = || vec![0.0; self.states[0].0.unknowns()];
        // What a change of the displacements, and of the velocities, is worth to the rest of the path.
        let (mut worths, mut rhs, mut adjoint) = ([zeros(), zeros()], zeros(), zeros());
        let shares = if rhs.len() < LEAST_SHARED_UNKNOWNS { 1 } else { rayon::current_num_threads() };
        let (size, mut scratches) = (influences.len().div_ceil(shares).max(1), vec![zeros(); shares]);
        let mut gradient = vec![0.0; influences.len()];
        for place in (0..self.states.len()).rev() {
            self.visit(target, place, |miss, channel, weight| {
                worths[usize::from(channel.is_velocity)][channel.unknown] += weight * seeds[miss]
            });
            let Some(step) = self.step(place) else { break };
            let ([of_displacement, of_velocity], at, rate) =
                (&mut worths, step.state.kinematics(), step.rate);
            dense::assign(&mut rhs, [&step.model.free, of_displacement, of_velocity], |[free, u, v]| {
                free * (u + rate * v)
            });
            step.solvers.linearize(at, step.weights, true)?.solve(0, &rhs, &mut adjoint)?;
            let instant = Instant { at, acceleration: &step.acceleration };
            let tasks = gradient.par_chunks_mut(size).zip(influences.par_chunks(size)).zip(&mut scratches);
            tasks.for_each(|((slopes, influences), scratch)| {
                slopes
                    .iter_mut()
                    .zip(influences)
                    .for_each(|(slope, own)| *slope += own.work(instant, scratch, &adjoint));
            });
            if place > 0 {
                step.carry(&adjoint, of_displacement);
                dense::add_scaled(of_displacement, -rate, of_velocity);
                dense::assign(of_velocity, [&step.model.mass, &adjoint], |[mass, adjoint]| {
                    rate * mass * adjoint
                });
            }
        }
        for (slope, influence) in gradient.iter_mut().zip(influences) {
            for (entries, worth) in influence.start.iter().zip(&worths) {
                *slope += entries.iter().map(|&(unknown, change)| change * worth[unknown]).sum::<f64>();
            }
        }
        Ok(gradient)
    }

    /// The derivative of each of the first `count` misses by each parameter, for one solve a step for each.
    pub fn jacobian(
        &mut self,
        target: &Target,
        count: usize,
        influences: &[Influence],
    ) -> Result<DMatrix<f64>, SolveFailure> {
        let size = self.states[0].0.unknowns();
        let spread = |entries: &Vec<(usize, f64)>| {
            let mut vector = vec![0.0; size];
            entries.iter().for_each(|&(unknown, change)| vector[unknown] = change);
            vector
        };
        let mut changes: Vec<[Vec<f64>; 2]> =
            influences.iter().map(|own| own.start.each_ref().map(spread)).collect();
        let (mut jacobian, mut rhs, mut scratch) = (
            DMatrix::zeros(count, influences.len()),
            vec![vec![0.0; size]; influences.len()],
            vec![0.0; size],
        );
        for place in 0..self.states.len() {
            if let Some(step) = self.step(place) {
                let (model, at, rate) = (step.model, step.state.kinematics(), step.rate);
                for ((rhs, [displacement, velocity]), influence) in
                    rhs.iter_mut().zip(&changes).zip(influences)
                {
                    step.carry(displacement, rhs);
                    influence.add_forces(Instant { at, acceleration: &step.acceleration }, &mut scratch, rhs);
                    dense::update(
                        rhs,
                        [&model.free, &model.mass, velocity],
                        |rhs, [free, mass, velocity]| free * (rhs + rate * mass * velocity),
                    );
                }
                let mut matrix = step.solvers.linearize(at, step.weights, false)?;
                for (series, (rhs, [displacement, velocity])) in (1..).zip(rhs.iter().zip(&mut changes)) {
                    if place > 0 {
                        velocity.copy_from_slice(displacement);
                    }
                    matrix.solve(series, rhs, displacement)?;
                    if place > 0 {
                        dense::update(velocity, [displacement], |before, [now]| rate * (now - before));
                    }
                }
            }
            self.visit(target, place, |miss, channel, weight| {
                for (column, change) in changes.iter().enumerate() {
                    jacobian[(miss, column)] +=
                        weight * change[usize::from(channel.is_velocity)][channel.unknown];
                }
            });
        }
        Ok(jacobian)
    }
}
