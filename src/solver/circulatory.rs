//! Equilibria under a circulatory load, such as a moment that keeps its direction.
//!
//! Such a load has no potential, and its equilibrium need not be a minimum of anything. Descent then circles it, or
//! leaves it. So descent takes turns with Newton's method on the exact, unsymmetric Jacobian, with no line search.

use super::newton::SavedIterate;
use super::{Newton, StageSolver};
use crate::error::SolveFailure;
use crate::math::{Random, dense};
use crate::model::Jacobian;

/// The iterations of each turn of descent, and of each turn of Newton's method.
const DESCENTS: u64 = 24;
const FULL_UPDATES: u64 = 10;

/// Below this [circulation](Newton::circulation), descent is left to finish. Only it shuns an unstable equilibrium.
const SLIGHT_CIRCULATION: f64 = 0.3;
const POWER_ITERATIONS: usize = 4;

/// How far GMRES reduces the decrement, and in how many iterations at most.
const REDUCTION: f64 = 1e-10;
const MOST_KRYLOV_ITERATIONS: usize = 40;

impl Newton<'_> {
    /// Whether this is such an equilibrium. Under a constraint, only descent keeps the path feasible.
    pub fn is_circulatory(&self) -> bool {
        let model = &self.solver.model;
        self.stage.weights.is_static()
            && model.constraint_with_forces().is_none()
            && model.loads.terms().any(|load| load.info().is_circulatory)
    }

    /// Takes `current` to the solution.
    pub fn iterate_in_turns(&mut self, most_iterations: u64) -> Result<(), SolveFailure> {
        let start = SavedIterate::of(&self.solver.current);
        let mut left = most_iterations;
        loop {
            let is_first_turn = left == most_iterations;
            let descents = left.min(DESCENTS);
            left -= descents;
            let failure = match self.iterate(descents) {
                Err(failure @ (SolveFailure::IterationLimit | SolveFailure::Stalled)) => failure,
                outcome => return outcome,
            };
            let descended = SavedIterate::of(&self.solver.current);
            if is_first_turn && self.circulation(&start)? < SLIGHT_CIRCULATION {
                self.return_to(&descended);
                return self.iterate(left);
            }
            for guess in is_first_turn.then_some(&start).into_iter().chain([&descended]) {
                let updates = left.min(FULL_UPDATES);
                left -= updates;
                self.return_to(guess);
                if self.converges_by_full_updates(updates).unwrap_or(false) {
                    return Ok(());
                }
            }
            if left == 0 || failure == SolveFailure::Stalled || self.solver.is_divisible {
                return Err(failure);
            }
            self.return_to(&descended);
        }
    }

    /// The spectral radius of H⁻¹A at this `point`, where H is the factorised matrix and A the skew part of the
    /// loads' stiffness. For a cantilever it is of the order of M L / EI.
    fn circulation(&mut self, point: &SavedIterate) -> Result<f64, SolveFailure> {
        self.return_to(point);
        let StageSolver { model, preconditioner, current, .. } = &mut *self.solver;
        let at = current.state.kinematics();
        preconditioner.refactorize(at)?;
        let mut forces = Random::new(0).vector(model.dofs());
        let mut sizes = [0.0; 2];
        for _ in 0..POWER_ITERATIONS {
            dense::update(&mut forces, [&model.free], |force, [free]| force * free);
            let mut response = forces.clone();
            preconditioner.solve(at, &mut response)?;
            sizes = [sizes[1], dense::dot(&response, &forces).sqrt()];
            forces.fill(0.0);
            for load in model.loads.terms() {
                load.add_product(at, Jacobian { stiffness: 0.5, damping: 0.0 }, &response, &mut forces);
                load.add_transposed_product(
                    at,
                    Jacobian { stiffness: -0.5, damping: 0.0 },
                    &response,
                    &mut forces,
                );
            }
        }
        Ok(if sizes[0] > 0.0 { sizes[1] / sizes[0] } else { 0.0 })
    }

    fn converges_by_full_updates(&mut self, updates: u64) -> Result<bool, SolveFailure> {
        for _ in 0..updates {
            self.carry_frames();
            self.solver.preconditioner.refactorize(self.solver.current.state.kinematics())?;
            let tolerances = self.solver.scaled_tolerances(self.stage.weights, self.slack);
            let decrement = self.solve_exactly()?;
            let StageSolver { model, current, direction, counts, extent, .. } = &mut *self.solver;
            counts.newton_iterations += 1;
            let accuracy = tolerances.judge(decrement, direction);
            if (accuracy.is_enough() || accuracy.is_at_round_off())
                && tolerances.is_balanced(model, &current.gradient)
            {
                return Ok(true);
            }
            dense::add_scaled(&mut current.increment, 1.0, direction);
            if dense::max_abs(direction) > *extent || !self.evaluate_current() {
                break;
            }
        }
        Ok(false)
    }

    /// Sets `direction` to Newton's update, by GMRES. Returns the decrement by the factor, which unlike its own is positive.
    fn solve_exactly(&mut self) -> Result<f64, SolveFailure> {
        let StageSolver { preconditioner, current, direction, krylov, .. } = &mut *self.solver;
        dense::assign(krylov.begin(), [&current.gradient], |[gradient]| -gradient);
        direction.fill(0.0);
        let mut first = None;
        for _ in 0..MOST_KRYLOV_ITERATIONS {
            let left =
                krylov.iterate(preconditioner, current.state.kinematics(), self.stage.weights, direction)?;
            let left = left.ok_or(SolveFailure::Stalled)?;
            if left <= REDUCTION * *first.get_or_insert(left) {
                break;
            }
        }
        Ok(first.expect("there is an iteration"))
    }

    /// Brings `current` up to date with its increment, and says whether it is finite.
    fn evaluate_current(&mut self) -> bool {
        let StageSolver { model, current, counts, .. } = &mut *self.solver;
        let frames = current.state.history.clone();
        current.place(self.stage);
        current.state.history = frames;
        counts.force_evaluations += 1;
        current.evaluate(model, self.stage)
    }
}
