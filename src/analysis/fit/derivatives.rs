//! Derivatives of a trajectory: backward by its discrete adjoint, or by forward sensitivities.
//!
//! A step solves M (v′ − v) / h = f(u′, v′) with u′ = u + h v′. So to first order
//! (M/h² + D/h + K) δu′ = (M/h² + D/h) δu + M δv / h + δf − δM a, and δv′ = (δu′ − δu) / h.

use super::partials::Partials;
use super::trajectory::Trajectory;
use super::{Channel, Target};
use crate::error::SolveFailure;
use crate::math::{dense, parallel};
use crate::model::{Jacobian, Model, State};
use crate::solver::{SolverPool, Weights};
use nalgebra::DMatrix;

/// In a smaller model, the parameters are not worth dividing between threads.
const LEAST_PARALLEL_DOFS: usize = 3000;

/// A vector in phase space: a sensitivity (δu, δv), or the adjoint (∂L/∂u, ∂L/∂v).
struct PhaseVector {
    displacement: Vec<f64>,
    velocity: Vec<f64>,
}

impl PhaseVector {
    fn zeros(dofs: usize) -> Self {
        Self { displacement: vec![0.0; dofs], velocity: vec![0.0; dofs] }
    }

    /// The sensitivity of the start to one parameter.
    fn at_start(dofs: usize, partials: &Partials) -> Self {
        let mut vector = Self::zeros(dofs);
        for &(dof, change) in &partials.displacement {
            vector.displacement[dof] = change;
        }
        for &(dof, change) in &partials.velocity {
            vector.velocity[dof] = change;
        }
        vector
    }

    fn read(&self, channel: &Channel) -> f64 {
        channel.point.read(if channel.is_velocity { &self.velocity } else { &self.displacement })
            [channel.axis]
    }

    /// The transpose of [`Self::read`].
    fn add(&mut self, channel: &Channel, amount: f64) {
        let field = if channel.is_velocity { &mut self.velocity } else { &mut self.displacement };
        for &(node, shape_value) in &channel.point.shape_values {
            field[3 * node + channel.axis] += shape_value * amount;
        }
    }
}

/// The step that led to one state of a trajectory, or the equilibrium that it starts from.
struct RecordedStep<'a> {
    model: &'a Model,
    state: &'a State,
    acceleration: Vec<f64>,
    weights: Weights,
    /// 1/h, or 0.
    rate: f64,
    solvers: &'a mut SolverPool,
}

impl RecordedStep<'_> {
    /// Sets `out` to (M/h² + D/h) x. That matrix is symmetric.
    fn carry(&self, x: &[f64], out: &mut [f64]) {
        self.model.mass.apply(self.rate * self.rate, x, out);
        let jacobian = Jacobian { stiffness: 0.0, damping: self.rate };
        for term in self.model.all_terms().filter(|term| term.info().is_dissipative()) {
            term.add_product(self.state.kinematics(), jacobian, x, out);
        }
    }
}

impl Trajectory {
    /// The step to the state at `place`. `None` at a start that was not solved for.
    fn step(&mut self, place: usize) -> Option<RecordedStep<'_>> {
        let (model, state) = &self.states[place];
        let mut acceleration = vec![0.0; model.dofs()];
        let Some(before) = place.checked_sub(1) else {
            let solvers = self.equilibrium.as_mut()?;
            return Some(RecordedStep {
                model,
                state,
                acceleration,
                weights: Weights::STATIC,
                rate: 0.0,
                solvers,
            });
        };
        if !self.solvers.serves(model) {
            self.solvers = SolverPool::new(model, self.settings);
        }
        let dt = state.last_dt;
        dense::assign(
            &mut acceleration,
            [&state.velocity, &self.states[before].1.velocity],
            |[now, before]| (now - before) / dt,
        );
        let weights = Weights { position: dt * dt, velocity: dt };
        Some(RecordedStep {
            model,
            state,
            acceleration,
            weights,
            rate: dt.recip(),
            solvers: &mut self.solvers,
        })
    }

    /// The gradient of L = `seeds` · residuals, for one solve a step however many parameters there are.
    pub fn gradient(
        &mut self,
        target: &Target,
        seeds: &[f64],
        partials: &[Partials],
    ) -> Result<Vec<f64>, SolveFailure> {
        let dofs = self.states[0].0.dofs();
        let mut adjoint = PhaseVector::zeros(dofs);
        let mut rhs = vec![0.0; dofs];
        // λ, the Lagrange multiplier of one step's equations.
        let mut multiplier = vec![0.0; dofs];
        let threads = if dofs < LEAST_PARALLEL_DOFS { 1 } else { rayon::current_num_threads() };
        let chunk = partials.len().div_ceil(threads).max(1);
        let mut scratches = vec![vec![0.0; dofs]; threads];
        let mut gradient = vec![0.0; partials.len()];
        for place in (0..self.states.len()).rev() {
            self.visit(target, place, |index, channel, slope| adjoint.add(channel, slope * seeds[index]));
            let Some(step) = self.step(place) else { break };
            let (at, rate) = (step.state.kinematics(), step.rate);
            let PhaseVector { displacement, velocity } = &mut adjoint;
            dense::assign(&mut rhs, [&step.model.free, displacement, velocity], |[free, u, v]| {
                free * (u + rate * v)
            });
            step.solvers.linearize(at, step.weights, true)?.solve(0, &rhs, &mut multiplier)?;
            let tasks = gradient.chunks_mut(chunk).zip(partials.chunks(chunk)).zip(&mut scratches);
            parallel::for_each(tasks, |((slopes, partials), scratch)| {
                for (slope, own) in slopes.iter_mut().zip(partials) {
                    *slope += own.work(at, &step.acceleration, scratch, &multiplier);
                }
            });
            if place > 0 {
                step.carry(&multiplier, displacement);
                dense::add_scaled(displacement, -rate, velocity);
                step.model.mass.apply(rate, &multiplier, velocity);
            }
        }
        for (slope, own) in gradient.iter_mut().zip(partials) {
            *slope +=
                own.displacement.iter().map(|&(dof, change)| change * adjoint.displacement[dof]).sum::<f64>();
            *slope += own.velocity.iter().map(|&(dof, change)| change * adjoint.velocity[dof]).sum::<f64>();
        }
        Ok(gradient)
    }

    /// The derivative of each of the first `count` residuals by each parameter, for one solve a step for each.
    pub fn jacobian(
        &mut self,
        target: &Target,
        count: usize,
        partials: &[Partials],
    ) -> Result<DMatrix<f64>, SolveFailure> {
        let dofs = self.states[0].0.dofs();
        let mut sensitivities: Vec<PhaseVector> =
            partials.iter().map(|own| PhaseVector::at_start(dofs, own)).collect();
        let mut jacobian = DMatrix::zeros(count, partials.len());
        let mut rhs = vec![vec![0.0; dofs]; partials.len()];
        let mut scratch = vec![0.0; dofs];
        for place in 0..self.states.len() {
            if let Some(step) = self.step(place) {
                let (model, at, rate) = (step.model, step.state.kinematics(), step.rate);
                for ((rhs, sensitivity), own) in rhs.iter_mut().zip(&sensitivities).zip(partials) {
                    step.carry(&sensitivity.displacement, rhs);
                    own.add_forces(at, &step.acceleration, &mut scratch, rhs);
                    model.mass.add_product(rate, &sensitivity.velocity, rhs);
                    dense::update(rhs, [&model.free], |rhs, [free]| free * rhs);
                }
                let mut matrix = step.solvers.linearize(at, step.weights, false)?;
                for (series, (rhs, sensitivity)) in (1..).zip(rhs.iter().zip(&mut sensitivities)) {
                    let PhaseVector { displacement, velocity } = sensitivity;
                    if place > 0 {
                        velocity.copy_from_slice(displacement);
                    }
                    matrix.solve(series, rhs, displacement)?;
                    if place > 0 {
                        dense::update(velocity, [displacement], |before, [now]| rate * (now - before));
                    }
                }
            }
            self.visit(target, place, |index, channel, slope| {
                for (column, sensitivity) in sensitivities.iter().enumerate() {
                    jacobian[(index, column)] += slope * sensitivity.read(channel);
                }
            });
        }
        Ok(jacobian)
    }
}
