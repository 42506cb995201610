//! A step whose forces are discrete gradients, and so depend on both of its ends. Their Jacobian is not symmetric, and
//! there is no potential to search along.
//!
//! It is solved by Newton's method with GMRES, whose products are differences of the residual (Knoll and Keyes 2004), on the
//! kept factor of the trapezoidal rule. A straight update that turns a stiff body strains it, and the stiffness of that false
//! stress would hold back the next one. So the Jacobian takes the stresses that the last update predicted to first order
//! (Magisano, Leonetti and Garcea 2017), and updates are bent along the turn. Steel then needs about as many as rubber.

mod differences;
mod half_turn;
mod residual;
mod turning;

use super::convergence::{StallCounter, Tolerances};
use super::{Stage, StageSolver, StepConstraint, Weights};
use crate::error::SolveFailure;
use crate::linalg::{Arnoldi, Preconditioned};
use crate::math::dense;
use crate::model::{Forces, State};
use half_turn::HalfTurns;
use residual::{MeanStresses, complete_residual, set_mean_forces};
use turning::bend_update;

/// It is solved to this fraction of the tolerance, since the errors of energy add up over the steps.
const TIGHTENING: f64 = 0.01;

/// The most and the least of the decrement that a linear solve leaves. Differences can resolve no less.
const LOOSEST_SOLVE: f64 = 1e-4;
const TIGHTEST_SOLVE: f64 = 1e-14;
const MOST_KRYLOV_ITERATIONS: usize = 60;

/// A false stress does no harm while its stiffness is below this fraction of the inertia.
const HARMLESS_STIFFNESS: f64 = 0.1;

/// A prediction is given up if its decrement is over this multiple of a harmless one.
const POOR_GUESS: f64 = 100.0;

/// Round-off in a discrete gradient can act like a strain of ε^⅔.
const STRAIN_NOISE: f64 = 4e-11;

/// A solve is given up when so many updates in a row have not halved the residual.
const MOST_IDLE_UPDATES: usize = 10;
const MOST_HALVINGS: usize = 20;

/// Where a solve starts.
#[derive(Clone, Copy)]
pub enum FirstIterate<'a> {
    /// From the accelerations of earlier steps.
    Predicted,
    /// From the start of the step, or from the solution for a part of it.
    At(&'a State),
}

/// The equations of one step.
pub struct ConservingStep<'a> {
    /// Its base is u + h v and v, with the load factors of the middle of the step. Its weights are h²/2 and h/2, so its
    /// states hold the displacement at the end of the step and the mean velocity.
    pub stage: Stage<'a>,
    pub first_iterate: FirstIterate<'a>,
    /// The energy that is stored at the start.
    pub stored: f64,
}

/// One solve in stalls.
struct MixedNewton<'a> {
    solver: &'a mut StageSolver,
    constraint: &'a mut dyn StepConstraint,
    stage: &'a Stage<'a>,
    /// Those at `current`, those that its Jacobian takes, and those at `trial`.
    stresses: MeanStresses,
    assumed: MeanStresses,
    varied: MeanStresses,
    /// The residual at `current` with the `assumed` stresses, from which products are differenced.
    origin: Vec<f64>,
    turns: HalfTurns,
    middle: State,
}

impl StageSolver {
    /// The weights of the factor for a step with these `weights`. Its matrix is twice the step's own, where nothing turns.
    pub fn conserving_weights(weights: Weights) -> Weights {
        Weights { position: 0.5 * weights.position, ..weights }
    }

    /// Solves `step` to convergence, and returns its state with the mean forces.
    pub fn solve_conserving(
        &mut self,
        step: &ConservingStep,
        constraint: &mut dyn StepConstraint,
    ) -> Result<(&State, &Forces), SolveFailure> {
        let turns = HalfTurns::new(&self.model, &step.stage.start.displacement);
        let [stresses, assumed, varied] = Default::default();
        let (solver, stage, origin, middle) = (&mut *self, &step.stage, Vec::new(), State::default());
        MixedNewton { solver, constraint, stage, stresses, assumed, varied, origin, turns, middle }
            .converge(step)?;
        Ok((&self.current.state, &self.current.forces))
    }
}

impl MixedNewton<'_> {
    fn converge(mut self, step: &ConservingStep) -> Result<(), SolveFailure> {
        let model = self.solver.model.clone();
        self.solver.log.begin(self.solver.preconditioner.counts());
        self.start(step.first_iterate)?;
        let (mut stalls, mut was_solved) = (StallCounter::default(), false);
        for update in 0..=self.solver.settings.max_iterations {
            self.prepare_factor(update == 0)?;
            let StageSolver { log, current, preconditioner, .. } = &mut *self.solver;
            log.record(&model, &current.gradient, preconditioner.counts());
            current.forces.elastic_energy = step.stored;
            let tolerances = self.solver.scaled_tolerances(self.stage.weights, TIGHTENING);
            let has_arrived = !self.aim_at_pins();
            let (rhs, is_measured) = self.right_hand_side(has_arrived)?;
            let decrement = rhs.squared_norm();
            let idle = if has_arrived { stalls.record(decrement) } else { 0 };
            let is_within = tolerances.accepts(decrement, &rhs.solved)
                && tolerances.is_balanced(&model, &self.solver.current.gradient);
            let is_noise = was_solved && idle > 1 && self.may_be_noise(&tolerances, &rhs);
            let is_prediction = update == 0 && matches!(step.first_iterate, FirstIterate::Predicted);
            if has_arrived && is_measured && (is_within || is_noise) {
                self.solver.record_for_prediction(self.stage);
                return Ok(());
            } else if idle == MOST_IDLE_UPDATES || !decrement.is_finite() {
                return Err(SolveFailure::NoProgress);
            } else if is_prediction && decrement > POOR_GUESS * self.harmless_decrement() {
                // The start of the step is the better guess, since it has no false stress.
                return Err(SolveFailure::NoProgress);
            } else if update < self.solver.settings.max_iterations {
                self.solver.counts.newton_iterations += 1;
                was_solved = self.solve_linear(rhs, has_arrived, update as usize)?;
                self.update(has_arrived)?;
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Sets `current`, and the stresses to assume there.
    fn start(&mut self, first_iterate: FirstIterate) -> Result<(), SolveFailure> {
        let (solver, stage) = (&mut *self.solver, self.stage);
        solver.preconditioner.begin_stage(StageSolver::conserving_weights(stage.weights));
        solver.predict(stage);
        match first_iterate {
            FirstIterate::Predicted => solver.current.aim_at_pins(&solver.model, stage),
            FirstIterate::At(state) => {
                let ends = [&state.displacement[..], &stage.base.displacement];
                dense::assign(&mut solver.current.increment, ends, |[at, base]| at - base);
                solver.set_free_fall(stage);
            }
        }
        solver.current.place(stage);
        self.constraint.begin_stage(stage, &mut solver.current.state, true);
        self.stresses.evaluate(&solver.model, stage.start, &solver.current.state);
        if !self.evaluate_current() {
            return Err(SolveFailure::NotFinite);
        }
        self.assumed.clone_from(&self.stresses);
        // A guess is falsely strained, and the stress at an instant may be all vibration that the step averages out.
        if !matches!(first_iterate, FirstIterate::At(state) if state.time > stage.start.time) {
            self.assumed.clear();
        }
        Ok(())
    }

    /// Brings the forces and the residual of `current` up to date with `stresses`, and says whether they are finite.
    fn evaluate_current(&mut self) -> bool {
        let StageSolver { model, current, counts, .. } = &mut *self.solver;
        counts.force_evaluations += 1;
        set_mean_forces(model, self.stage.start, &self.stresses, &mut self.middle, current);
        complete_residual(model, self.stage, current)
    }

    /// Turns the factor to `current`. A new one is made at the start of the step while the iterate is a mere guess.
    fn prepare_factor(&mut self, is_guess: bool) -> Result<(), SolveFailure> {
        let StageSolver { model, preconditioner, current, .. } = &mut *self.solver;
        preconditioner.policy.begin_stage();
        if is_guess && preconditioner.policy.is_due() && current.state.active_set.is_empty() {
            preconditioner.refactorize(self.stage.start.kinematics())?;
        }
        self.turns.follow(model, &current.state.displacement);
        preconditioner.prepare(current.state.kinematics())
    }

    /// Sets `step` to the move that the pins have yet to make. Returns whether there is any.
    fn aim_at_pins(&mut self) -> bool {
        let StageSolver { model, current, step, .. } = &mut *self.solver;
        step.fill(0.0);
        for &dof in &model.pinned {
            step[dof] =
                (self.stage.targets[dof] - self.stage.base.displacement[dof]) - current.increment[dof];
        }
        dense::max_abs(step) > 0.0
    }

    /// The force that an update must make up, with that of the pins' move. Also says whether its solve converged.
    fn right_hand_side(&mut self, has_arrived: bool) -> Result<(Preconditioned, bool), SolveFailure> {
        let mut rhs = self.solver.current.gradient.clone();
        if !has_arrived {
            self.set_origin();
            dense::add_scaled(&mut rhs, 1.0, &self.product(&self.solver.step.clone()));
        }
        dense::scale(&mut rhs, -1.0);
        self.turns.apply(&mut rhs);
        self.solver.precondition_conserving(rhs)
    }

    fn may_be_noise(&self, tolerances: &Tolerances, rhs: &Preconditioned) -> bool {
        let (decrement, scale) = (rhs.squared_norm(), self.solver.model.energy_scale());
        tolerances.judge(decrement, &rhs.solved).is_at_round_off()
            || decrement <= STRAIN_NOISE.powi(2) * scale
    }

    /// The decrement of a false strain e that does no harm. It stores e² times the scale of energy, and has e times that
    /// as its stiffness.
    fn harmless_decrement(&self) -> f64 {
        let model = &self.solver.model;
        let inertia = self.stage.weights.inertia() * model.mass.total() * model.element_size.powi(2);
        (HARMLESS_STIFFNESS * inertia).powi(2) / model.energy_scale()
    }

    /// Adds Newton's update of the free DOFs to `step`, and says whether GMRES reached its goal.
    fn solve_linear(
        &mut self,
        rhs: Preconditioned,
        has_arrived: bool,
        update: usize,
    ) -> Result<bool, SolveFailure> {
        let (decrement, harmless) = (rhs.squared_norm(), self.harmless_decrement());
        if has_arrived {
            if decrement <= harmless {
                self.assumed.clone_from(&self.stresses);
            }
            self.set_origin();
        }
        let goal = harmless.min(LOOSEST_SOLVE * decrement).max(TIGHTEST_SOLVE * decrement);
        let mut arnoldi = Arnoldi::new(rhs);
        for _ in 0..MOST_KRYLOV_ITERATIONS {
            if arnoldi.squared_residual() <= goal || !arnoldi.squared_residual().is_finite() {
                break;
            }
            let mut product = self.product(arnoldi.direction());
            self.turns.apply(&mut product);
            arnoldi.advance(product, |x| self.solver.precondition_conserving(x).map(|(both, _)| both))?;
            self.solver.preconditioner.policy.count_iteration(1.0);
        }
        let is_solved = arnoldi.squared_residual() <= LOOSEST_SOLVE * decrement;
        let StageSolver { preconditioner, direction, step, .. } = &mut *self.solver;
        preconditioner.policy.end_stage(update);
        arnoldi.solution(direction);
        dense::add_scaled(step, 1.0, direction);
        Ok(is_solved)
    }

    /// Moves `current` by `step`, halved until its forces are finite.
    fn update(&mut self, has_arrived: bool) -> Result<(), SolveFailure> {
        let (mut step, model) = (self.solver.step.clone(), self.solver.model.clone());
        // A wilder step would crumple a body, and the constraint's search would take all pairs.
        if model.constraint_with_forces().is_some() && dense::max_abs(&step) > self.solver.extent {
            dense::scale(&mut step, self.solver.extent / dense::max_abs(&self.solver.step));
        }
        for _ in 0..MOST_HALVINGS {
            let length = self.difference_length(&step);
            self.vary(length, &step);
            self.varied.extrapolate(&self.stresses, length.recip(), &self.stresses);
            std::mem::swap(&mut self.assumed, &mut self.varied);
            if has_arrived {
                bend_update(&model, &self.solver.current.state.displacement, &mut step);
            }
            self.vary(1.0, &step);
            if self.varied.is_finite() {
                let StageSolver { current, trial, step: whole, .. } = &mut *self.solver;
                if step == *whole {
                    // The sum may have missed them by round-off.
                    trial.aim_at_pins(&model, self.stage);
                }
                std::mem::swap(current, trial);
                std::mem::swap(&mut self.stresses, &mut self.varied);
                self.constraint.update(self.stage, &trial.state, &mut current.state, &step);
                return if self.evaluate_current() { Ok(()) } else { Err(SolveFailure::NotFinite) };
            }
            dense::scale(&mut step, 0.5);
        }
        Err(SolveFailure::NotFinite)
    }
}

impl StageSolver {
    /// `forces`, with the update that the factor finds for them, and whether that solve converged.
    fn precondition_conserving(
        &mut self,
        mut forces: Vec<f64>,
    ) -> Result<(Preconditioned, bool), SolveFailure> {
        self.preconditioner.null_space.balance(&mut forces);
        let mut solved = forces.clone();
        let is_converged = self.preconditioner.solve(self.current.state.kinematics(), &mut solved)?;
        dense::scale(&mut solved, 2.0);
        Ok((Preconditioned { vector: forces, solved }, is_converged))
    }
}
