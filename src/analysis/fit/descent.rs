//! One local descent of a fit: Levenberg-Marquardt on forward sensitivities, or L-BFGS on the adjoint's gradient.

use super::{FitRun, FitSearch, ParameterScale, RunFailure};
use crate::linalg::{
    GaussNewtonModel, LeastSquares, Objective, StepReview, levenberg_marquardt, minimize_by_lbfgs,
};
use crate::math::{Random, dense};
use nalgebra::DVector;

/// No step changes a parameter on a log scale by more than this in its logarithm.
const LONGEST_STEP: f64 = 1.0;

/// Levenberg-Marquardt ends once a step promises less than this fraction of the loss.
const LEAST_GAIN: f64 = 1e-7;

/// Its least damping, which keeps the matrix definite where the data leave some parameters open.
const LEAST_DAMPING: f64 = 1e-14;

/// For L-BFGS: the gradients of random sums of the residuals that estimate the norm of each column of their Jacobian.
const SKETCHES: usize = 4;

#[derive(Clone, Copy)]
pub enum Optimizer {
    LevenbergMarquardt,
    Lbfgs,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Termination {
    Converged,
    IterationLimit,
    /// Every better guess that it tried had no result, for this reason.
    Blocked(String),
}

pub struct FitDescent<'s, 'a> {
    search: &'s mut FitSearch<'a>,
    best: FitRun,
    /// A step of like effect for each variable. Levenberg-Marquardt works in these units.
    scales: Vec<f64>,
    iterations_left: u64,
    is_cut_short: bool,
    /// Why the latest run or derivative had no result, if it had none.
    failure: Option<RunFailure>,
}

impl<'s, 'a> FitDescent<'s, 'a> {
    pub fn new(search: &'s mut FitSearch<'a>, start: FitRun, iterations: u64) -> Self {
        Self {
            search,
            best: start,
            scales: Vec::new(),
            iterations_left: iterations,
            is_cut_short: false,
            failure: None,
        }
    }

    /// Returns the best run that it found.
    pub fn run(mut self, optimizer: Optimizer) -> (FitRun, Termination) {
        let iterations = self.iterations_left;
        match optimizer {
            _ if iterations == 0 => self.is_cut_short = true,
            Optimizer::LevenbergMarquardt => levenberg_marquardt(&mut self),
            Optimizer::Lbfgs => {
                if let Some(effects) = self.sketch_effects() {
                    let scales = self.scales_for(&effects);
                    self.is_cut_short = !minimize_by_lbfgs(&mut self, &scales, iterations);
                }
            }
        }
        let termination = match self.failure {
            Some(failure) => Termination::Blocked(failure.to_string()),
            None if self.is_cut_short => Termination::IterationLimit,
            None => Termination::Converged,
        };
        (self.best, termination)
    }

    /// Keeps the failure of `result`, or forgets the last one.
    fn note<T>(&mut self, result: Result<T, RunFailure>) -> Option<T> {
        self.failure = None;
        result.map_err(|failure| self.failure = Some(failure)).ok()
    }

    /// The run at this `step` from the best.
    fn run_after(&mut self, step: &[f64]) -> Option<FitRun> {
        let variables: Vec<f64> =
            self.best.variables.iter().zip(step).map(|(variable, step)| variable + step).collect();
        let rows = self.best.residuals.len() / self.search.problem.target.channels.len();
        let run = self.search.run(&variables, rows, self.best.trajectory.schedule);
        self.note(run)
    }

    /// The gradient of `seeds` · residuals at the best run.
    fn adjoint_gradient(&mut self, seeds: &[f64]) -> Option<Vec<f64>> {
        let gradient = self.search.timed(|problem| problem.gradient(&mut self.best, seeds));
        self.note(gradient)
    }

    fn is_linear(&self, place: usize) -> bool {
        self.search.problem.parameters[place].scale == ParameterScale::Linear
    }

    /// Estimates the effects, where [`Self::scales_for`] has a use for them.
    fn sketch_effects(&mut self) -> Option<Vec<f64>> {
        let mut effects = vec![0.0; self.best.variables.len()];
        if !(0..effects.len()).any(|place| self.is_linear(place)) {
            return Some(effects);
        }
        let mut random = Random::new(0);
        for _ in 0..SKETCHES {
            let signs: Vec<f64> = self.best.residuals.iter().map(|_| random.signed().signum()).collect();
            let sketch = self.adjoint_gradient(&signs)?;
            dense::update(&mut effects, [&sketch], |effect, [own]| {
                effect.hypot(own / (SKETCHES as f64).sqrt())
            });
        }
        Some(effects)
    }

    /// A variable's *effect* is the norm of its column of the Jacobian. A linear variable has no size of its own, so
    /// its scale is the step that changes the residuals as much as a unit of the others does.
    fn scales_for(&self, effects: &[f64]) -> Vec<f64> {
        let places = 0..effects.len();
        let typical = places
            .clone()
            .filter(|&place| !self.is_linear(place))
            .map(|place| effects[place])
            .fold(0.1, f64::max);
        let largest = effects.iter().copied().fold(0.0, f64::max);
        let is_scaled = |place: usize| self.is_linear(place) && effects[place] > 1e-9 * largest;
        places.map(|place| if is_scaled(place) { typical / effects[place] } else { 1.0 }).collect()
    }

    /// A step of Levenberg-Marquardt, in the variables' own units.
    fn unscaled(&self, step: &DVector<f64>) -> Vec<f64> {
        step.iter().zip(&self.scales).map(|(step, scale)| step * scale).collect()
    }
}

impl Objective for FitDescent<'_, '_> {
    fn value(&self) -> f64 {
        self.best.loss()
    }

    fn gradient(&mut self) -> Option<Vec<f64>> {
        self.adjoint_gradient(&self.best.loss_slopes())
    }

    fn noise(&self) -> f64 {
        let tolerance = self.search.problem.stepping.settings.tolerance;
        tolerance * (tolerance + 0.1 * self.best.loss().sqrt())
    }

    fn relative_length(&self, step: &[f64]) -> f64 {
        let bounded = (0..step.len()).filter(|&place| !self.is_linear(place));
        bounded.map(|place| step[place].abs()).fold(0.0, f64::max) / LONGEST_STEP
    }

    fn try_step(&mut self, step: &[f64], goal: f64) -> f64 {
        let Some(run) = self.run_after(step) else { return f64::INFINITY };
        let loss = run.loss();
        if loss <= goal {
            self.best = run;
        }
        loss
    }
}

impl LeastSquares for FitDescent<'_, '_> {
    fn linearize(&mut self) -> Option<GaussNewtonModel> {
        let jacobian = self.search.timed(|problem| problem.jacobian(&mut self.best));
        let mut jacobian = self.note(jacobian)?;
        self.scales =
            self.scales_for(&jacobian.column_iter().map(|column| column.norm()).collect::<Vec<_>>());
        for (mut column, &scale) in jacobian.column_iter_mut().zip(&self.scales) {
            column *= scale;
        }
        let mut model = GaussNewtonModel::new(&jacobian, &DVector::from_column_slice(&self.best.residuals));
        model.least_damping = LEAST_DAMPING;
        Some(model)
    }

    fn review(&mut self, model: &GaussNewtonModel, step: &DVector<f64>) -> StepReview {
        let predicted = model.predicted_decrease(step);
        if predicted.is_nan() || predicted <= LEAST_GAIN * self.best.loss() + self.noise() {
            StepReview::Negligible
        } else if self.iterations_left == 0 {
            self.is_cut_short = true;
            StepReview::Stop
        } else if self.relative_length(&self.unscaled(step)) > 1.0 {
            StepReview::TooLong
        } else {
            StepReview::Try(predicted)
        }
    }

    fn try_step(&mut self, step: &DVector<f64>) -> Option<f64> {
        let run = self.run_after(&self.unscaled(step)).filter(|run| run.loss() < self.best.loss())?;
        let decrease = self.best.loss() - run.loss();
        self.best = run;
        self.iterations_left -= 1;
        Some(decrease)
    }
}
