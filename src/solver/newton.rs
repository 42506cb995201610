//! The iteration: choose a direction, search along it, and test for convergence.

use super::convergence::{Accuracy, Tolerances, Trend};
use super::line_search::AcceptedStep;
use super::{Candidate, Stage, StageSolver, StepConstraint};
use crate::error::SolveFailure;
use crate::math::{dense, parallel};
use crate::model::{ActiveSet, History};

/// How far an update's decrement is reduced with the exact Jacobian, and in how many iterations at most.
const KRYLOV_REDUCTION: f64 = 1e-4;
const MOST_KRYLOV_ITERATIONS: usize = 30;

/// The most updates that pins and boundaries wait for, when the constraint has held them up.
const LONGEST_PAUSE: usize = 20;

/// An equilibrium that is neutral for so many updates in a row is found. Any that is unique converges sooner.
const NEUTRAL_UPDATES: u32 = 20;

/// A sharper law of the constraint is given up after so many iterations.
const MOST_AFTER_SHARPENING: u64 = 200;

/// A point that a solve can return to.
pub(super) struct SavedIterate {
    increment: Vec<f64>,
    active_set: ActiveSet,
    history: History,
}

impl SavedIterate {
    pub fn of(Candidate { increment, state, .. }: &Candidate) -> Self {
        Self {
            increment: increment.clone(),
            active_set: state.active_set.clone(),
            history: state.history.clone(),
        }
    }
}

/// One solve in progress.
pub struct Newton<'a> {
    pub solver: &'a mut StageSolver,
    pub stage: &'a Stage<'a>,
    pub constraint: &'a mut dyn StepConstraint,
    /// The multiple of the tolerance that it solves to.
    pub slack: f64,
}

impl Newton<'_> {
    /// Leaves the solution in the solver's `current`. Without a `guess` at its increment, one is predicted.
    pub fn converge_from(mut self, guess: Option<&[f64]>) -> Result<(), SolveFailure> {
        match self.converge(guess) {
            Err(_) if self.constraint.is_jammed(&self.solver.current.state) => Err(SolveFailure::NoRoom),
            outcome => outcome,
        }
    }

    fn converge(&mut self, guess: Option<&[f64]>) -> Result<(), SolveFailure> {
        self.solver.log.begin(self.solver.preconditioner.counts());
        self.solver.preconditioner.begin_stage(self.stage.weights);
        match guess {
            Some(guess) => self.start_at(guess)?,
            None => self.start_after_last_stage()?,
        }
        let StageSolver { preconditioner, current, .. } = &mut *self.solver;
        preconditioner.null_space.select_rotations(self.stage.weights.inertia(), &current.forces.applied);
        self.log_iterate();
        if self.is_circulatory() {
            return self.iterate_in_turns(self.solver.settings.max_iterations);
        }
        self.iterate(self.solver.settings.max_iterations)?;
        while let Some(solution) = self.sharpen_constraint() {
            // The solution under the last law still stands, if none is found under this one.
            if self.iterate(self.solver.settings.max_iterations.min(MOST_AFTER_SHARPENING)).is_err() {
                self.return_to(&solution);
                break;
            }
        }
        Ok(())
    }

    pub(super) fn return_to(&mut self, saved: &SavedIterate) {
        let StageSolver { model, preconditioner, current, .. } = &mut *self.solver;
        current.increment.clone_from(&saved.increment);
        current.place(self.stage);
        current.state.active_set.clone_from(&saved.active_set);
        current.state.history.clone_from(&saved.history);
        current.evaluate(model, self.stage);
        preconditioner.policy.expire();
    }

    /// If the constraint sharpens its law at the solution in `current`, this returns that solution.
    fn sharpen_constraint(&mut self) -> Option<SavedIterate> {
        let StageSolver { model, preconditioner, current, .. } = &mut *self.solver;
        let active_set = current.state.active_set.clone();
        if !self.constraint.sharpen(self.stage, &mut current.state, &current.forces) {
            return None;
        }
        current.reevaluate_constraint(model, self.stage);
        preconditioner.follow_constraint(current.state.kinematics());
        Some(SavedIterate { active_set, ..SavedIterate::of(current) })
    }

    /// Takes `current` to the solution under the constraint's present law.
    pub fn iterate(&mut self, most_iterations: u64) -> Result<(), SolveFailure> {
        let mut neutral_updates = 0;
        self.solver.lbfgs.clear();
        let (mut trend, mut pause) = (Trend::default(), 0);
        for _ in 0..most_iterations {
            self.turn_free_parts()?;
            self.carry_frames();
            let has_arrived = pause == 0 && self.travel_leg()?;
            let tolerances = self.solver.scaled_tolerances(self.stage.weights, self.slack);
            let (decrement, accuracy) = self.choose_direction(&tolerances, &trend)?;
            if decrement == 0.0 && has_arrived {
                return self.finish_at_round_off(&tolerances);
            } else if decrement == 0.0 {
                pause = 0;
                continue;
            }
            self.solver.counts.newton_iterations += 1;
            trend.record(decrement);
            let slope = if accuracy.is_at_round_off() { decrement } else { self.make_exact(decrement)? };
            let step = self.line_search(slope, accuracy)?;
            if step.is_some() {
                self.update_constraint();
            }
            self.log_iterate();
            let StageSolver { model, preconditioner, current, direction, lbfgs, .. } = &mut *self.solver;
            if !has_arrived {
                // Pushing on before the bodies have given way would only crush the gaps.
                let has_given_way = step.is_none_or(|step| step.length >= 1.0) || pause == LONGEST_PAUSE;
                trend = Trend::default();
                pause = if has_given_way { 0 } else { pause + 1 };
                let (length, feasible) = step.map_or((0.0, 1.0), |step| (step.length, step.feasible));
                preconditioner.count_iteration(length, feasible);
                continue;
            }
            let is_small =
                |step: AcceptedStep| tolerances.accepts(trend.remaining_error(step.softness), direction);
            if accuracy.is_enough()
                && step.is_some_and(is_small)
                && tolerances.is_balanced(model, &current.gradient)
            {
                return Ok(());
            }
            let is_neutral =
                accuracy != Accuracy::Unknown && tolerances.is_neutral(model, decrement, &current.gradient);
            neutral_updates = if is_neutral { neutral_updates + 1 } else { 0 };
            if neutral_updates == NEUTRAL_UPDATES {
                return Ok(());
            }
            if accuracy.is_at_round_off() && (step.is_none() || trend.is_stagnant()) {
                return self.finish_at_round_off(&tolerances);
            }
            match step {
                None if preconditioner.policy.is_fresh() && lbfgs.is_empty() => {
                    if current.state.active_set.is_empty() || !preconditioner.use_double_precision() {
                        return Err(SolveFailure::Stalled);
                    }
                }
                None => preconditioner.policy.expire(),
                Some(step) => preconditioner.count_iteration(step.length, step.feasible),
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    fn log_iterate(&mut self) {
        let StageSolver { model, log, current, preconditioner, .. } = &mut *self.solver;
        log.record(model, &current.gradient, preconditioner.counts());
    }

    /// Sets `direction` to the update d = −H⁻¹g, and returns the Newton decrement gᵀH⁻¹g.
    fn choose_direction(
        &mut self,
        tolerances: &Tolerances,
        trend: &Trend,
    ) -> Result<(f64, Accuracy), SolveFailure> {
        let preconditioner = &self.solver.preconditioner;
        let is_due = preconditioner.policy.is_due();
        // A factor that is due to be made again can still show that the solve is over.
        let may_be_over =
            self.solver.current.state.active_set.is_empty() || trend.is_nearly_within(tolerances);
        if !is_due
            || (may_be_over && preconditioner.is_worth_a_last_solve() && !preconditioner.policy.is_expired())
        {
            let (decrement, accuracy) = self.propose(tolerances)?;
            if !self.solver.preconditioner.policy.is_due() || accuracy.is_enough() {
                return Ok((decrement, accuracy));
            }
        }
        self.solver.preconditioner.refactorize(self.solver.current.state.kinematics())?;
        self.solver.lbfgs.clear();
        self.propose(tolerances)
    }

    fn propose(&mut self, tolerances: &Tolerances) -> Result<(f64, Accuracy), SolveFailure> {
        let StageSolver { preconditioner, current, direction, lbfgs, .. } = &mut *self.solver;
        dense::assign(direction, [&current.gradient], |[gradient]| -gradient);
        let solved = lbfgs.apply(direction, |x| preconditioner.solve(current.state.kinematics(), x))?;
        let decrement = -dense::dot(direction, &current.gradient);
        if !decrement.is_finite() {
            return Err(SolveFailure::NotFinite);
        }
        Ok((decrement, if solved { tolerances.judge(decrement, direction) } else { Accuracy::Unknown }))
    }

    /// With viscosity or pressure even a fresh factor lacks the unsymmetric part of the Jacobian, and Newton's method
    /// would crawl where a body turns fast. In a stage hard enough to need a new factor, this puts that part
    /// into `direction` by GMRES, if it then still leads downhill, and returns the `decrement` along it.
    fn make_exact(&mut self, decrement: f64) -> Result<f64, SolveFailure> {
        let StageSolver { model, preconditioner, current, direction, krylov, scratch, .. } =
            &mut *self.solver;
        let weights = self.stage.weights;
        let is_viscous = model.is_viscous && !weights.is_static();
        // The constraint's part of the matrix is inexact on purpose.
        let is_unsymmetric =
            (is_viscous || model.loads.has_followers()) && current.state.active_set.is_empty();
        if !is_unsymmetric || !preconditioner.policy.was_refactorized_in_stage() {
            return Ok(decrement);
        }
        dense::assign(krylov.begin(), [&current.gradient], |[gradient]| -gradient);
        scratch.fill(0.0);
        for _ in 0..MOST_KRYLOV_ITERATIONS {
            let left = krylov.iterate(preconditioner, current.state.kinematics(), weights, scratch)?;
            if left.is_none_or(|left| left < KRYLOV_REDUCTION * decrement) {
                break;
            }
        }
        let exact = -dense::dot(scratch, &current.gradient);
        if exact < 0.5 * decrement {
            return Ok(decrement);
        }
        std::mem::swap(direction, scratch);
        Ok(exact)
    }

    /// Evaluates `trial` at its increment, and says whether it is finite. Any `progress` is that along the next leg.
    pub fn evaluate_trial(&mut self, progress: Option<f64>) -> bool {
        let StageSolver { model, current, trial, counts, .. } = &mut *self.solver;
        trial.place(self.stage);
        if self.stage.weights.is_static() {
            // It has the frames that were carried within this solve.
            trial.state.history.clone_from(&current.state.history);
        }
        self.constraint.prepare_trial(&current.state, &mut trial.state, progress);
        counts.force_evaluations += 1;
        trial.evaluate(model, self.stage)
    }

    /// Has the active set follow `current`, which has just moved by `step` from where `trial` is.
    pub fn update_constraint(&mut self) {
        let StageSolver { model, preconditioner, current, trial, step, lbfgs, .. } = &mut *self.solver;
        if model.constraint_with_forces().is_none() {
            return;
        }
        let was_empty = current.state.active_set.is_empty();
        self.constraint.update(self.stage, &trial.state, &mut current.state, step);
        let is_empty = current.state.active_set.is_empty();
        if was_empty && is_empty {
            return preconditioner.follow_constraint(current.state.kinematics());
        }
        let (at, forces) = (current.state.kinematics(), &mut current.forces);
        let reevaluate = || forces.reevaluate_constraint(model, at);
        parallel::join(reevaluate, || {
            preconditioner.follow_constraint(at);
            if !is_empty && !preconditioner.policy.is_spent() {
                preconditioner.rotate_to(at.displacement);
            }
        });
        current.sum_residual(model, self.stage);
        lbfgs.clear();
    }

    /// Updates can shrink no further. In an equilibrium that may be because a force has nothing to push against.
    fn finish_at_round_off(&self, tolerances: &Tolerances) -> Result<(), SolveFailure> {
        let StageSolver { model, preconditioner, current, .. } = &*self.solver;
        if self.stage.weights.is_static() && !tolerances.is_balanced(model, &current.gradient) {
            return Err(if preconditioner.null_space.is_empty() {
                SolveFailure::Stalled
            } else {
                SolveFailure::Unheld
            });
        }
        Ok(())
    }
}
