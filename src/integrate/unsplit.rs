//! The solves that are not one symmetric stage: coupled stages, and a step by discrete gradients.

use super::System;
use super::system::collect_log;
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::State;
use crate::solver::{ConservingStep, CoupledStages, FirstIterate, Stage, StageSolver, Weights};

impl System {
    /// Solves `stages` together, to convergence.
    pub(crate) fn solve_coupled_stages(&mut self, stages: CoupledStages) -> Result<(), SolveFailure> {
        let weights = stages.coupling.weights(stages.dt);
        for state in stages.states.iter_mut() {
            self.set_load_factors(state);
            let side = self.side(state.time);
            self.constraint.aim(stages.start, state, weights, side);
        }
        let indices: Vec<usize> = stages.states.iter().map(|_| self.next_solve()).collect();
        let solver = self.solvers.solver_for(weights);
        solver.log.is_wanted = self.log.as_ref().is_some_and(Vec::is_empty);
        let solved = solver.solve_coupled(stages, indices[0], &mut *self.constraint);
        collect_log(solver, &mut self.log);
        solved
    }

    /// Solves M Δv = h f̄ and Δu = h v̄ for a step of `dt` from `from`, where f̄ are the mean forces, and v̄ is the mean velocity.
    ///
    /// `end` comes in holding the time at which the step ends. It leaves with the displacement then, and with v̄. If that is
    /// the end of the whole step, the work of f̄ is entered in the account.
    pub(crate) fn solve_conserving_step(
        &mut self,
        from: &State,
        end: &mut State,
        dt: f64,
        first_iterate: FirstIterate,
    ) -> Result<(), SolveFailure> {
        let stored = self.evaluated(from).1.elastic_energy;
        let weights = Weights { position: 0.5 * dt * dt, velocity: 0.5 * dt };
        let mut guide = State { time: end.time, ..State::at_rest(self.model.dofs()) };
        self.aim_guide(&mut guide);
        end.copy_motion_from(from);
        dense::add_scaled(&mut end.displacement, dt, &from.velocity);
        end.time = from.time + 0.5 * dt;
        self.set_load_factors(end);
        end.time = guide.time;
        let side = self.side(end.time);
        self.constraint.aim(from, end, weights, side);

        // The solves for parts of the step have a predictor of their own.
        let is_whole = end.time == self.step_end;
        let stage = Stage {
            start: from,
            base: end,
            targets: &guide.displacement,
            weights,
            index: usize::from(!is_whole),
        };
        let solver = self.solvers.solver_for(StageSolver::conserving_weights(weights));
        solver.log.is_wanted = self.log.as_ref().is_some_and(Vec::is_empty);
        let solved =
            solver.solve_conserving(&ConservingStep { stage, first_iterate, stored }, &mut *self.constraint);
        let solved = solved.map(|(solution, forces)| {
            end.copy_motion_from(solution);
            if is_whole && self.model.exchanges_energy() {
                self.account.add(&self.model, forces, dt, &solution.velocity);
            }
        });
        collect_log(solver, &mut self.log);
        solved
    }
}
