//! A stage with the forces linearised about the start of the step.

use super::{Stage, StageSolver};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::{Forces, Jacobian, State};

impl StageSolver {
    /// One Newton step with the exact Jacobian from `stage.start`, where the `forces` are known.
    pub fn solve_linearized(&mut self, stage: &Stage, forces: &Forces) -> Result<&State, SolveFailure> {
        let at = stage.start.kinematics();
        self.log.begin(self.preconditioner.counts());
        self.preconditioner.begin_stage(stage.weights);
        self.preconditioner.prepare(at)?;
        self.counts.newton_iterations += 1;
        self.guess_linearized(stage, forces);
        self.log.record(&self.model, &self.krylov.residual, self.preconditioner.counts());
        for _ in 0..self.settings.max_iterations {
            if self.preconditioner.policy.is_due() && !self.preconditioner.policy.was_refactorized_in_stage()
            {
                self.preconditioner.refactorize(at)?;
            }
            let tolerances = self.tolerances(stage.weights);
            let decrement = self.krylov.iterate(
                &mut self.preconditioner,
                at,
                stage.weights,
                &mut self.current.increment,
            )?;
            self.current.place(stage);
            self.log.record(&self.model, &self.krylov.residual, self.preconditioner.counts());
            let is_small = |decrement| {
                tolerances.accepts(decrement, &self.krylov.update) || tolerances.is_negligible(decrement)
            };
            if decrement.is_some_and(is_small) && tolerances.is_balanced(&self.model, &self.krylov.residual) {
                self.finish(stage);
                return Ok(&self.current.state);
            }
            self.preconditioner.policy.count_iteration(1.0);
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Sets `current` to a first guess, and the Krylov residual to the force that it leaves unbalanced.
    fn guess_linearized(&mut self, stage: &Stage, forces: &Forces) {
        self.predict(stage);
        let (model, start, point, residual) =
            (&self.model, stage.start, &mut self.current, self.krylov.begin());

        point.aim_at_pins(model, stage);
        point.place(stage);
        point.forces.copy_from(forces);
        model.mass.apply(stage.weights.inertia(), &point.increment, residual);
        let Forces { elastic, viscous, applied, .. } = forces;
        dense::update(residual, [elastic, viscous, applied], |inertial, [elastic, viscous, applied]| {
            elastic + viscous + applied - inertial
        });
        let changes = [
            (Jacobian::STIFFNESS, &point.state.displacement, &start.displacement),
            (Jacobian::DAMPING, &point.state.velocity, &start.velocity),
        ];
        for (jacobian, new, old) in changes
            .into_iter()
            .take(if model.all_terms().any(|term| term.info().is_dissipative()) { 2 } else { 1 })
        {
            dense::assign(&mut self.direction, [new, old], |[new, old]| new - old);
            model.multiply(start.kinematics(), jacobian, &self.direction, &mut self.step);
            dense::update(residual, [&model.free, &self.step], |force, [free, change]| {
                free * (force - change)
            });
        }
    }
}
