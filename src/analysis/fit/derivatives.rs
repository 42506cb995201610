//! Derivatives of a trajectory: backward by its discrete adjoint, or by forward sensitivities.
//!
//! Both walk the tape, and know a scheme only by the [`StepForm`] of each step. Their registers are those of that form,
//! of which the first two are δu and δv, or ∂L/∂u and ∂L/∂v.

use super::Target;
use super::partials::Partials;
use super::recoil::Recoil;
use super::stage_tangent::StageTangent;
use super::trajectory::Trajectory;
use crate::error::SolveFailure;
use crate::integrate::{MOST_REGISTERS, StepForm, TapedStage};
use crate::math::{dense, parallel};
use crate::model::{Model, State};
use crate::solver::SolverPool;
use nalgebra::DMatrix;

/// In a smaller model, the parameters are not worth dividing between threads.
const LEAST_PARALLEL_DOFS: usize = 3000;

/// The step that led to one state of a trajectory, or the equilibrium that it starts from.
struct RecordedStep<'a> {
    model: &'a Model,
    from: &'a State,
    to: &'a State,
    form: &'a StepForm,
    stages: &'a [TapedStage],
    solvers: &'a mut SolverPool,
}

/// The vectors that a pass works in.
struct PassScratch {
    /// u* and v*.
    base: [Vec<f64>; 2],
    forces: Vec<f64>,
    registers: Vec<Vec<f64>>,
    /// Zeros, for each thread that evaluates partials.
    zeros: Vec<Vec<f64>>,
}

impl RecordedStep<'_> {
    /// Takes the `sensitivities` of each parameter from the start of the step to its end.
    fn push_forward(
        self,
        partials: &[Partials],
        sensitivities: &mut [Vec<Vec<f64>>],
        PassScratch { base, forces, registers: outputs, zeros }: &mut PassScratch,
    ) -> Result<(), SolveFailure> {
        let Self { model, from, to, form, stages, solvers } = self;
        let recoil = Recoil::new(model, from, partials);
        for (own, registers) in partials.iter().zip(&mut *sensitivities) {
            recoil.add(1.0, own, registers);
        }
        for (index, (stage, taped)) in form.stages.iter().zip(stages).enumerate() {
            let (state, register) = (taped.state.as_ref().unwrap_or(to), form.inputs + index);
            let recoil = Recoil::new(model, state, partials);
            let mut tangent = StageTangent::new(model, state.kinematics(), stage.weights, solvers, false)?;
            for (column, (own, registers)) in (1..).zip(partials.iter().zip(&mut *sensitivities)) {
                for (combination, field) in stage.base.iter().zip(&mut *base) {
                    combination.evaluate(registers, field);
                }
                recoil.add(-1.0, own, base);
                dense::clear(forces);
                own.add_forces(state.kinematics(), &taped.acceleration, &mut zeros[0], forces);
                tangent.push_forward(
                    column * MOST_REGISTERS + index,
                    base,
                    forces,
                    &mut registers[register],
                )?;
            }
        }
        let recoil = Recoil::new(model, to, partials);
        for (own, registers) in partials.iter().zip(sensitivities) {
            for (combination, output) in form.outputs.iter().zip(&mut *outputs) {
                combination.evaluate(registers, output);
            }
            std::mem::swap(registers, outputs);
            recoil.add(-1.0, own, registers);
        }
        Ok(())
    }

    /// Takes the `adjoint` from the end of the step to its start, and adds the step's part to the `gradient`.
    fn pull_back(
        self,
        partials: &[Partials],
        adjoint: &mut Vec<Vec<f64>>,
        gradient: &mut [f64],
        PassScratch { base, forces: multiplier, registers, zeros }: &mut PassScratch,
    ) -> Result<(), SolveFailure> {
        let Self { model, from, to, form, stages, solvers } = self;
        Recoil::new(model, to, partials).add_to_gradient(-1.0, partials, adjoint, gradient);
        registers.iter_mut().for_each(|register| dense::clear(register));
        for (combination, output) in form.outputs.iter().zip(&*adjoint) {
            combination.distribute(output, registers);
        }
        let chunk = partials.len().div_ceil(zeros.len()).max(1);
        for (index, (stage, taped)) in form.stages.iter().zip(stages).enumerate().rev() {
            let state = taped.state.as_ref().unwrap_or(to);
            let (at, acceleration) = (state.kinematics(), &mut registers[form.inputs + index]);
            StageTangent::new(model, at, stage.weights, solvers, true)?.pull_back(
                index,
                acceleration,
                base,
                multiplier,
            )?;
            // To the step before, this register is memory that was forgotten, if it is anything.
            dense::clear(acceleration);
            let tasks = gradient.chunks_mut(chunk).zip(partials.chunks(chunk)).zip(&mut *zeros);
            parallel::for_each(tasks, |((slopes, partials), zeros)| {
                for (slope, own) in slopes.iter_mut().zip(partials) {
                    *slope += own.work(at, &taped.acceleration, zeros, multiplier);
                }
            });
            Recoil::new(model, state, partials).add_to_gradient(-1.0, partials, base, gradient);
            for (combination, field) in stage.base.iter().zip(&*base) {
                combination.distribute(field, registers);
            }
        }
        std::mem::swap(adjoint, registers);
        Recoil::new(model, from, partials).add_to_gradient(1.0, partials, adjoint, gradient);
        Ok(())
    }
}

impl Trajectory {
    /// The step to the state at `place`. `None` at a start that was not solved for.
    fn step(&mut self, place: usize) -> Option<RecordedStep<'_>> {
        let (model, to) = &self.tape.states[place];
        let Some(before) = place.checked_sub(1) else {
            let start = self.static_start.as_mut()?;
            let (form, stages, solvers) = (&start.form, &start.stages[..], &mut start.solvers);
            return Some(RecordedStep { model, from: to, to, form, stages, solvers });
        };
        if !self.solvers.serves(model) {
            self.solvers = SolverPool::new(model, &self.settings);
        }
        Some(RecordedStep {
            model,
            from: &self.tape.states[before].1,
            to,
            form: &self.forms[before],
            stages: &self.tape.steps[before].stages,
            solvers: &mut self.solvers,
        })
    }

    fn scratch(&self) -> PassScratch {
        let zeros = vec![0.0; self.scene.model.dofs()];
        let registers = self.forms.iter().map(|form| form.registers()).fold(0, usize::max);
        let threads = if zeros.len() < LEAST_PARALLEL_DOFS { 1 } else { rayon::current_num_threads() };
        PassScratch {
            base: [zeros.clone(), zeros.clone()],
            forces: zeros.clone(),
            registers: vec![zeros.clone(); registers],
            zeros: vec![zeros; threads],
        }
    }

    /// The gradient of L = `seeds` · residuals, for one solve a stage however many parameters there are.
    pub fn gradient(
        &mut self,
        target: &Target,
        seeds: &[f64],
        partials: &[Partials],
    ) -> Result<Vec<f64>, SolveFailure> {
        let mut scratch = self.scratch();
        let mut adjoint = scratch.registers.clone();
        let mut gradient = vec![0.0; partials.len()];
        for place in (0..self.tape.states.len()).rev() {
            self.visit(target, place, |index, channel, slope| {
                channel.add(slope * seeds[index], &mut adjoint[usize::from(channel.is_velocity)])
            });
            if let Some(step) = self.step(place) {
                step.pull_back(partials, &mut adjoint, &mut gradient, &mut scratch)?;
            }
        }
        for (slope, own) in gradient.iter_mut().zip(partials) {
            for (changes, field) in [&own.displacement, &own.velocity].into_iter().zip(&adjoint) {
                *slope += changes.iter().map(|&(dof, change)| change * field[dof]).sum::<f64>();
            }
        }
        Ok(gradient)
    }

    /// The derivative of each of the first `count` residuals by each parameter, for one solve a stage for each.
    pub fn jacobian(
        &mut self,
        target: &Target,
        count: usize,
        partials: &[Partials],
    ) -> Result<DMatrix<f64>, SolveFailure> {
        let mut scratch = self.scratch();
        let mut sensitivities = vec![scratch.registers.clone(); partials.len()];
        for (own, registers) in partials.iter().zip(&mut sensitivities) {
            for (changes, field) in [&own.displacement, &own.velocity].into_iter().zip(registers) {
                changes.iter().for_each(|&(dof, change)| field[dof] = change);
            }
        }
        let mut jacobian = DMatrix::zeros(count, partials.len());
        for place in 0..self.tape.states.len() {
            if let Some(step) = self.step(place) {
                step.push_forward(partials, &mut sensitivities, &mut scratch)?;
            }
            self.visit(target, place, |index, channel, slope| {
                for (column, registers) in sensitivities.iter().enumerate() {
                    let field = &registers[usize::from(channel.is_velocity)];
                    jacobian[(index, column)] += slope * channel.read_field(field);
                }
            });
        }
        Ok(jacobian)
    }
}
