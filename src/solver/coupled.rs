//! Stages of a Runge-Kutta method that depend on one another, solved on one real factor.
//!
//! Y = Y* + h A F(Y) is split as Peaceman and Rachford (1955) would. Each sweep solves Yᵢ = Xᵢ + γh F(Yᵢ) for every stage
//! alone, by Newton's method with its line search and constraint, and then moves X by 2 (I + A/γ)⁻¹ times the residual.
//! For an eigenvalue μ of A, a sweep cuts the error of any mode that does not grow by |γ − μ| / |γ + μ|, however stiff it is.
//! No iterate is strained by a straight step along a turn, since each is a solved stage. Anderson acceleration does the rest.
//!
//! The vectors here are lengths, with the stages one after another: z = (γh)² a, q = γh (v − v*), and p = u − u*, where u*
//! includes the travel at v*. With m = A/γ, the equations are q = m z and p = m q.

use super::convergence::{Accuracy, StallCounter, Tolerances};
use super::{Newton, OF_STAGES, Stage, StageSolver, StepConstraint, Weights};
use crate::error::SolveFailure;
use crate::linalg::Anderson;
use crate::math::dense;
use crate::model::State;
use nalgebra::DMatrix;

/// The residual must be within this fraction of the tolerance, which is about what Newton's last update leaves.
const TIGHTENING: f64 = 0.4;

/// Each stage is solved to this fraction of the last sweep's residual, or its own error would stall the sweeps, and never
/// more loosely than to this tolerance.
const FORCING: f64 = 0.07;
const LOOSEST_TOLERANCE: f64 = 0.01;

/// The sweeps are given up when so many in a row have not halved the residual.
const MOST_IDLE_SWEEPS: usize = 25;

/// The block A of a tableau, as the sweeps use it.
#[derive(Clone, Debug)]
pub struct StageCoupling {
    /// γ, the diagonal entry of the stages that are solved alone.
    pub shift: f64,
    /// m, m⁻¹ and 2 (I + m)⁻¹.
    matrix: DMatrix<f64>,
    inverse: DMatrix<f64>,
    relaxation: DMatrix<f64>,
}

impl StageCoupling {
    /// The eigenvalues of `block` must have positive real parts, and `shift` be about their size.
    pub fn new(block: DMatrix<f64>, shift: f64) -> Self {
        let matrix = block / shift;
        let invert = |matrix: DMatrix<f64>| matrix.try_inverse().expect("no eigenvalue is zero");
        let relaxation = invert(&matrix + DMatrix::identity(matrix.nrows(), matrix.ncols())) * 2.0;
        Self { shift, inverse: invert(matrix.clone()), relaxation, matrix }
    }

    /// Those of the stages that are solved alone, in a step of `dt`.
    pub fn weights(&self, dt: f64) -> Weights {
        let weight = self.shift * dt;
        Weights { position: weight * weight, velocity: weight }
    }
}

pub struct CoupledStages<'a> {
    /// The last accepted state.
    pub start: &'a State,
    pub coupling: &'a StageCoupling,
    pub dt: f64,
    /// They come in holding what the earlier stages make of u and v, with their times and load factors, and leave solved.
    pub states: &'a mut [State],
    /// The velocity of each pinned DOF at each stage.
    pub pin_rates: &'a [Vec<f64>],
    /// They leave holding the velocity and the acceleration at each stage, from the stages' equations.
    pub rates: &'a mut [[Vec<f64>; 2]],
}

/// (`matrix` ⊗ I) `x`.
fn mixed(matrix: &DMatrix<f64>, x: &[f64]) -> Vec<f64> {
    let (size, mut sums) = (x.len() / matrix.ncols(), vec![0.0; x.len()]);
    for (sum, row) in sums.chunks_mut(size).zip(matrix.row_iter()) {
        for (part, &weight) in x.chunks(size).zip(&row) {
            dense::add_scaled(sum, weight, part);
        }
    }
    sums
}

/// One solve in stalls.
struct SplitIteration<'a, 'b> {
    solver: &'a mut StageSolver,
    constraint: &'a mut dyn StepConstraint,
    stages: CoupledStages<'b>,
    /// The place of the first stage among the solves of the step.
    first_index: usize,
    weights: Weights,
    /// u* and v* of each stage.
    free_flight: Vec<State>,
    /// The two halves of X: p − q, and q − z.
    offsets: Vec<f64>,
    /// z, q and p.
    increments: Vec<f64>,
    speeds: Vec<f64>,
    moves: Vec<f64>,
}

impl StageSolver {
    /// Solves `stages` to convergence. The first has this index among the solves of the step.
    pub fn solve_coupled(
        &mut self,
        stages: CoupledStages,
        first_index: usize,
        constraint: &mut dyn StepConstraint,
    ) -> Result<(), SolveFailure> {
        let weights = stages.coupling.weights(stages.dt);
        let mut free_flight = stages.states.to_vec();
        for (state, row) in free_flight.iter_mut().zip(stages.coupling.matrix.row_iter()) {
            for (other, weight) in stages.states.iter().zip(&row) {
                dense::add_scaled(&mut state.displacement, weights.velocity * weight, &other.velocity);
            }
        }
        let [offsets, increments, speeds, moves] = Default::default();
        SplitIteration {
            solver: self,
            constraint,
            stages,
            first_index,
            weights,
            free_flight,
            offsets,
            increments,
            speeds,
            moves,
        }
        .converge()
    }
}

impl SplitIteration<'_, '_> {
    fn converge(mut self) -> Result<(), SolveFailure> {
        let (model, coupling) = (self.solver.model.clone(), self.stages.coupling);
        let (mut anderson, mut stalls) = (Anderson::new(model.mass.lumped()), StallCounter::default());
        self.predict();
        let mut slack = 1.0;
        for sweep in 0..self.solver.settings.max_iterations.saturating_mul(self.free_flight.len() as u64) {
            let tolerances = self.sweep(sweep == 0, slack)?;
            let residuals = self.residuals();
            // With M in place of the stage's matrix, this bounds the Newton decrement of the coupled equations.
            let squares = residuals.iter().flat_map(|own| own.chunks(model.dofs())).map(|residual| {
                dense::sum_of([residual, model.mass.lumped()], |[residual, mass]| mass * residual * residual)
            });
            let decrement = self.weights.inertia() * squares.sum::<f64>();
            let idle = stalls.record(decrement);
            let accuracy = tolerances.judge(decrement, &residuals.concat());
            let is_over = accuracy.is_enough() || (accuracy == Accuracy::RoundOff && idle > 2);
            if is_over && slack <= 1.0 {
                self.finish();
                return Ok(());
            } else if idle >= MOST_IDLE_SWEEPS {
                return Err(SolveFailure::NoProgress);
            }
            slack = if is_over { 1.0 } else { self.slack_at(tolerances.excess(decrement)) };
            anderson
                .advance(&mut self.offsets, &residuals.map(|own| mixed(&coupling.relaxation, &own)).concat());
        }
        Err(SolveFailure::IterationLimit)
    }

    /// The multiple of the tolerance to which stages are solved, after a sweep that ended at this `excess` over its own.
    fn slack_at(&self, excess: f64) -> f64 {
        let most = (LOOSEST_TOLERANCE / self.solver.settings.tolerance).max(1.0);
        (FORCING * TIGHTENING * excess.max(1.0)).min(most)
    }

    /// Starts from the accelerations of earlier steps. Those of the pins are known, and so is their part of X.
    fn predict(&mut self) {
        let (CoupledStages { start, coupling, pin_rates, .. }, weights) = (&self.stages, self.weights);
        let model = self.solver.model.clone();
        // A prediction sets the free fall of the parts that this finds.
        self.solver.preconditioner.null_space.begin_stage(false);
        let mut pin_speeds = Vec::new();
        for (index, (base, rates)) in self.free_flight.iter().zip(*pin_rates).enumerate() {
            self.solver.predict(&Stage {
                start,
                base,
                targets: &[],
                weights,
                index: self.first_index + index,
            });
            self.increments.extend_from_slice(&self.solver.current.increment);
            let changes = model.pinned.iter().zip(rates).map(|(&dof, rate)| rate - base.velocity[dof]);
            pin_speeds.extend(changes.map(|change| weights.velocity * change));
        }
        if !pin_speeds.is_empty() {
            let of_pins = mixed(&coupling.inverse, &pin_speeds);
            for (all, own) in self.increments.chunks_mut(model.dofs()).zip(of_pins.chunks(model.pinned.len()))
            {
                model.pinned.iter().zip(own).for_each(|(&dof, &increment)| all[dof] = increment);
            }
        }
        self.speeds = mixed(&coupling.matrix, &self.increments);
        self.moves = mixed(&coupling.matrix, &self.speeds);
        self.offsets = [&self.moves[..], &self.speeds].concat();
        dense::add_scaled(&mut self.offsets, -1.0, &[&self.speeds[..], &self.increments].concat());
    }

    /// Solves each stage alone, to `slack` times the tolerance, and returns the loosest of their tolerances.
    fn sweep(&mut self, is_first: bool, slack: f64) -> Result<Tolerances, SolveFailure> {
        let Self { solver, weights, .. } = self;
        let (size, weights) = (solver.model.dofs(), *weights);
        let [mut guess, mut targets] = [vec![0.0; size], vec![0.0; size]];
        let mut loosest: Option<Tolerances> = None;
        for (index, (state, flight)) in self.stages.states.iter_mut().zip(&self.free_flight).enumerate() {
            let own = index * size..(index + 1) * size;
            let [lead, boost] = [0, self.moves.len()].map(|half| &self.offsets[half..][own.clone()]);
            let (moves, speeds) = (&mut self.moves[own.clone()], &mut self.speeds[own.clone()]);
            state.copy_motion_from(flight);
            dense::update(&mut state.displacement, [lead, boost], |u, [lead, boost]| u + (lead + boost));
            dense::add_scaled(&mut state.velocity, weights.velocity.recip(), boost);
            dense::assign(&mut guess, [moves, lead, boost], |[moved, lead, boost]| moved - (lead + boost));
            dense::assign(&mut targets, [&flight.displacement, moves], |[u, moved]| u + moved);

            let index = self.first_index + index;
            let stage = &Stage { start: self.stages.start, base: state, targets: &targets, weights, index };
            // Later sweeps start where the stage was, which is free of false strain.
            Newton { solver, stage, constraint: self.constraint, slack }
                .converge_from((!is_first).then_some(&guess))?;
            solver.log.is_wanted = false;
            if is_first {
                solver.preconditioner.policy.end_stage(index);
                solver.last_energy = solver.current.forces.elastic_energy;
            }

            let increment = &solver.current.increment;
            dense::copy(&mut self.increments[own], increment);
            dense::assign(speeds, [boost, increment], |[boost, increment]| boost + increment);
            dense::assign(moves, [lead, speeds], |[lead, speed]| lead + speed);
            state.copy_motion_from(&solver.current.state);
            let tolerances = solver.scaled_tolerances(weights, TIGHTENING);
            loosest = Some(loosest.map_or(tolerances, |others| others.or_looser(tolerances)));
        }
        Ok(loosest.expect("a block has stages"))
    }

    /// m q − p and m z − q, on the free DOFs.
    fn residuals(&self) -> [Vec<f64>; 2] {
        let free = &self.solver.model.free;
        [(&self.speeds, &self.moves), (&self.increments, &self.speeds)].map(|(rates, found)| {
            let mut residual = mixed(&self.stages.coupling.matrix, rates);
            for (residual, found) in residual.chunks_mut(free.len()).zip(found.chunks(free.len())) {
                dense::update(residual, [found, free], |wanted, [found, free]| free * (wanted - found));
            }
            residual
        })
    }

    /// Sets the rates, and lets the predictors learn.
    fn finish(self) {
        let (model, Weights { position, velocity: weight }) = (&self.solver.model, self.weights);
        let [speeds, increments] =
            [&self.moves, &self.speeds].map(|own| mixed(&self.stages.coupling.inverse, own));
        for (index, [velocity, acceleration]) in self.stages.rates.iter_mut().enumerate() {
            let own = index * model.dofs()..(index + 1) * model.dofs();
            velocity.clone_from(&self.free_flight[index].velocity);
            dense::add_scaled(velocity, weight.recip(), &speeds[own.clone()]);
            increments[own.clone()].clone_into(acceleration);
            dense::scale(acceleration, position.recip());
        }
        if let Some(predictor) = self.solver.predictors.get_mut(&OF_STAGES) {
            predictor.record(self.first_index, increments.chunks(model.dofs()), model.mass.lumped());
        }
    }
}
