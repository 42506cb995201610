//! A stage with the forces linearised about the start of the step.

use super::{SolveFailure, Stage, StageSolver};
use crate::math::dense;
use crate::model::{Forces, Jacobian, State};

impl StageSolver {
    /// One Newton step with the exact Jacobian from `stage.start`, where the `forces` are known.
    pub fn solve_linearized(&mut self, stage: &Stage, forces: &Forces) -> Result<&State, SolveFailure> {
        let at = stage.start.kinematics();
        self.log.begin(self.tangent.counts);
        self.tangent.begin_stage(stage.weights);
        self.tangent.follow(at)?;
        self.counts.newton_iterations += 1;
        self.guess_linearized(stage, forces);
        self.log.record(&self.model, &self.krylov.residual, self.tangent.counts);
        for _ in 0..self.settings.max_iterations {
            if self.tangent.renewal.is_due() && !self.tangent.renewal.was_renewed_in_stage() {
                self.tangent.renew(at)?;
            }
            let scales = self.rescale(stage);
            let decrement =
                self.krylov.iterate(&mut self.tangent, at, stage.weights, &mut self.current.shift)?;
            self.current.place(stage);
            self.log.record(&self.model, &self.krylov.residual, self.tangent.counts);
            let is_small = |decrement| {
                scales.is_settled(decrement, &self.krylov.update) || scales.is_negligible(decrement)
            };
            if decrement.is_some_and(is_small) && scales.is_balanced(&self.model, &self.krylov.residual) {
                return Ok(self.finish(stage).0);
            }
            self.tangent.renewal.count_iteration(1.0);
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Sets `current` to a first guess, and the Krylov residual to the force that it leaves unbalanced.
    fn guess_linearized(&mut self, stage: &Stage, forces: &Forces) {
        self.guess(stage);
        let (model, start, point, residual) =
            (&self.model, stage.start, &mut self.current, self.krylov.begin());

        point.aim_at_pins(model, stage);
        point.place(stage);
        point.forces.copy_from(forces);
        let inertia = stage.weights.inertia();
        let inputs =
            [&forces.elastic, &forces.viscous, &forces.applied, &model.mass, &point.shift].map(Vec::as_slice);
        dense::assign(residual, inputs, |[elastic, viscous, applied, mass, shift]| {
            elastic + viscous + applied - inertia * mass * shift
        });
        let changes = [
            (Jacobian::STIFFNESS, &point.state.displacement, &start.displacement),
            (Jacobian::DAMPING, &point.state.velocity, &start.velocity),
        ];
        for (jacobian, new, old) in
            changes.into_iter().take(if model.all_terms().any(|term| term.is_dissipative()) { 2 } else { 1 })
        {
            dense::assign(&mut self.direction, [new, old], |[new, old]| new - old);
            model.multiply(start.kinematics(), jacobian, &self.direction, &mut self.step);
            dense::update(residual, [&model.free, &self.step], |force, [free, change]| {
                free * (force - change)
            });
        }
    }
}
