//! One descent by Levenberg-Marquardt. A design that locks counts as a step that failed.

use super::{Assembly, Design, DesignProblem, TracingErrors};
use crate::linalg::{GaussNewtonModel, LeastSquares, StepReview, levenberg_marquardt};
use nalgebra::DVector;

const MOST_TRIALS: usize = 300;

/// A descent ends once a step promises less than this fraction of the squared error, or changes no length by more than
/// this fraction of the size.
const LEAST_GAIN: f64 = 1e-9;
const LEAST_STEP: f64 = 1e-14;

/// The error that round-off leaves, as a fraction of the size.
const NOISE: f64 = 2e-15;

struct DesignDescent<'a> {
    problem: &'a DesignProblem<'a>,
    best: Design,
    errors: TracingErrors,
    /// Every design so far, and how many there may be.
    trials: &'a mut Vec<Design>,
    most_trials: usize,
}

impl DesignProblem<'_> {
    /// Descends from these `values`, on the branch of the design that they are changed `from`. It adds to the `trials`,
    /// and returns where it ends, unless it locks at once.
    pub(super) fn descend(
        &self,
        from: &Assembly,
        values: Vec<f64>,
        trials: &mut Vec<Design>,
    ) -> Option<Assembly> {
        let most_trials = trials.len() + MOST_TRIALS;
        let (best, errors) = self.evaluate(from, values, true);
        trials.push(best.clone());
        let mut descent = DesignDescent { problem: self, best, errors: errors?, trials, most_trials };
        levenberg_marquardt(&mut descent);
        Some(descent.errors.assembly)
    }
}

impl LeastSquares for DesignDescent<'_> {
    fn linearize(&mut self) -> Option<GaussNewtonModel> {
        let mut model = GaussNewtonModel::new(&self.errors.jacobian, &self.errors.residuals);
        let variables = self.problem.variables.iter().zip(&self.best.values);
        model.step_bounds =
            variables.map(|(variable, value)| variable.bounds.map(|bound| bound - value)).collect();
        (self.best.error > NOISE * self.problem.start.mechanism.size).then_some(model)
    }

    fn review(&mut self, _: &GaussNewtonModel, step: &DVector<f64>) -> StepReview {
        let TracingErrors { residuals, jacobian, .. } = &self.errors;
        let squares = residuals.norm_squared();
        let predicted = squares - (residuals + jacobian * step).norm_squared();
        let is_slight = step.amax() <= LEAST_STEP * self.problem.start.mechanism.size;
        if self.trials.len() >= self.most_trials || is_slight || predicted.abs() <= LEAST_GAIN * squares {
            return StepReview::Stop;
        }
        StepReview::Try(predicted)
    }

    fn try_step(&mut self, step: &DVector<f64>) -> Option<f64> {
        let moved = self.problem.variables.iter().zip(&self.best.values).zip(step);
        let values = moved
            .map(|((variable, value), step)| (value + step).clamp(variable.bounds[0], variable.bounds[1]));
        let (design, errors) = self.problem.evaluate(&self.errors.assembly, values.collect(), true);
        self.trials.push(design.clone());
        let errors = errors.filter(|_| design.error < self.best.error)?;
        let decrease = self.errors.residuals.norm_squared() - errors.residuals.norm_squared();
        self.best = design;
        self.errors = errors;
        Some(decrease)
    }
}
