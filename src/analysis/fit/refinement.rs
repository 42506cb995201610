//! Whether the fitted values are the body's or the step's: how far they move at half the step, and the way to a step at
//! which they hold.

use super::{FitProblem, FitRun, FitSearch, Identifiability, ParameterScale, RunFailure, Termination};
use crate::integrate::Schedule;
use nalgebra::{DMatrix, DVector};

/// A fit halves its step at most this often.
pub const MOST_HALVINGS: u32 = 4;

/// A search keeps its best run while it tries another.
pub const RUNS_OF_A_SEARCH: f64 = 2.0;

/// The run of a fit takes this much of the memory of one at half its step.
const KEPT_RUN: f64 = 0.5;

/// Exact data leave no standard error to judge a shift by. So a value also holds if it moves by less than this fraction
/// of itself, or by what changes the path by less than the other fraction of the motion.
const LEAST_RELATIVE_ERROR: f64 = 1e-3;
const LEAST_PATH_ERROR: f64 = 1e-4;

/// A poor fit may be the fault of its step, if halving that changes the path by this fraction of the motion.
const UNRESOLVED: f64 = 0.01;

/// Where a search has ended.
pub struct FitOutcome {
    pub run: FitRun,
    pub termination: Termination,
    /// The Jacobian of the residuals there, and what follows from it. `None` if its solves failed.
    pub known: Option<(DMatrix<f64>, Identifiability)>,
}

/// How the values of a fit move at half its step.
pub struct HalfStep {
    /// In each key's own unit. `None` for one that the data do not determine.
    pub shifts: Vec<Option<f64>>,
    /// The parameters that move by more than their errors.
    pub moved: Vec<usize>,
}

/// What a fit may do about its step.
pub struct Refinement<'a> {
    /// How often it may still halve the step and go on. `None` if it must keep the run as it is written.
    pub halvings: Option<u32>,
    pub iterations: u64,
    /// Whether there is memory for so many runs on a schedule.
    pub has_room: &'a dyn Fn(f64, Schedule) -> bool,
}

impl FitOutcome {
    pub fn new(problem: &FitProblem, (mut run, termination): (FitRun, Termination)) -> Self {
        let known = problem.jacobian(&mut run).ok().map(|jacobian| {
            let identifiability =
                Identifiability::new(&problem.parameters, &run.variables, &jacobian, &run.residuals);
            (jacobian, identifiability)
        });
        Self { run, termination, known }
    }

    fn has_run_off(&self, place: usize) -> bool {
        self.known.as_ref().is_some_and(|(_, identifiability)| identifiability.has_run_off(place))
    }

    /// In its key's own unit: how far a value may move and still hold. It is infinite where the data leave it open.
    fn error(&self, problem: &FitProblem, place: usize) -> f64 {
        let Some((_, identifiability)) = self.known.as_ref().filter(|_| !self.has_run_off(place)) else {
            return f64::INFINITY;
        };
        let (parameter, variable) = (&problem.parameters[place], self.run.variables[place]);
        let size = match parameter.scale {
            ParameterScale::Log => parameter.value(variable),
            _ => parameter.value(variable).abs().max(parameter.initial.abs()),
        };
        // With no more residuals than parameters there is no standard error, though the values are determined.
        let standard = Some(identifiability.errors[place]).filter(|error| error.is_finite());
        let of_path = LEAST_PATH_ERROR * identifiability.leverages[place];
        (parameter.slope(variable) * of_path.max(standard.unwrap_or(0.0))).max(LEAST_RELATIVE_ERROR * size)
    }

    /// By one step of Gauss-Newton, on the `change` of the residuals from a run of the same values at half the step.
    fn predict_shifts(&self, problem: &FitProblem, change: &DVector<f64>) -> Option<HalfStep> {
        let (jacobian, identifiability) = self.known.as_ref()?;
        let step = identifiability.gauss_newton_step(jacobian, change);
        Some(HalfStep::new(problem, |place| {
            let slope = problem.parameters[place].slope(self.run.variables[place]);
            (slope * step[place], self.error(problem, place))
        }))
    }

    fn shifts_to(&self, problem: &FitProblem, finer: &Self) -> HalfStep {
        let [own, other] = [self, finer].map(|fit| problem.values(&fit.run.variables));
        HalfStep::new(problem, |place| {
            // What is left of a value that the step has swallowed has no error, so that of the other fit stands in.
            let judge = if self.has_run_off(place) { finer } else { self };
            (other[place] - own[place], judge.error(problem, place))
        })
    }
}

impl HalfStep {
    fn new(problem: &FitProblem, shift_and_error: impl Fn(usize) -> (f64, f64)) -> Self {
        let mut found = Self { shifts: Vec::new(), moved: Vec::new() };
        for place in 0..problem.parameters.len() {
            let (shift, error) = shift_and_error(place);
            found.shifts.push(error.is_finite().then_some(shift));
            if shift.abs() > error {
                found.moved.push(place);
            }
        }
        found
    }
}

impl Refinement<'_> {
    /// The run at the first guess. Where it may, it halves a step at which that is not solved.
    pub fn first_run(&mut self, search: &mut FitSearch) -> Result<FitRun, RunFailure> {
        let problem = search.problem;
        let (guess, mut schedule) = (vec![0.0; problem.parameters.len()], problem.stepping.schedule);
        loop {
            match (search.run(&guess, problem.target.times.len(), schedule), self.halvings, schedule.halved())
            {
                (Err(RunFailure::Unsolved(_)), Some(halvings @ 1..), Ok(half))
                    if (self.has_room)(RUNS_OF_A_SEARCH, half) =>
                {
                    self.halvings = Some(halvings - 1);
                    schedule = half;
                }
                (run, ..) => return run,
            }
        }
    }

    /// Leaves in `fit` the first of its refinements whose values hold, or else the last that it could make. Returns how
    /// those values move at half that step, or why that is not known.
    pub fn settle(mut self, search: &mut FitSearch, fit: &mut FitOutcome) -> Result<HalfStep, String> {
        let problem = search.problem;
        loop {
            let half = fit.run.trajectory.schedule.halved()?;
            if !(self.has_room)(KEPT_RUN + 1.0, half) {
                return Err("a run at half the step would not fit in memory".to_owned());
            }
            let rerun = search
                .run(&fit.run.variables, problem.target.times.len(), half)
                .map_err(|failure| format!("the run at half the step failed: {failure}"))?;
            let change =
                DVector::from_column_slice(&rerun.residuals) - DVector::from_column_slice(&fit.run.residuals);
            let predicted =
                fit.predict_shifts(problem, &change).ok_or("the solves for its derivatives failed")?;
            // No tangent shows the way back from zero or infinity, or out of a wrong minimum.
            let is_in_doubt = (0..problem.parameters.len()).any(|place| fit.has_run_off(place))
                || (self.halvings.is_some()
                    && fit.run.is_poor(&problem.target)
                    && change.norm() > UNRESOLVED);
            let may_search = self.halvings != Some(0) && (self.has_room)(KEPT_RUN + RUNS_OF_A_SEARCH, half);
            if !may_search || (predicted.moved.is_empty() && !is_in_doubt) {
                return Ok(predicted);
            }
            let finer = self.search_again(search, fit, rerun);
            if finer.termination != Termination::Converged || finer.run.has_failed() {
                return Ok(predicted);
            }
            let found = fit.shifts_to(problem, &finer);
            let Some(halvings) = self.halvings.filter(|_| !found.moved.is_empty() || fit.run.has_failed())
            else {
                return Ok(found);
            };
            self.halvings = Some(halvings - 1);
            *fit = finer;
        }
    }

    /// The fit on the schedule of `rerun`, which has the values of `fit`.
    fn search_again(&self, search: &mut FitSearch, fit: &FitOutcome, mut rerun: FitRun) -> FitOutcome {
        let problem = search.problem;
        let (rows, schedule) = (problem.target.times.len(), rerun.trajectory.schedule);
        let revived = |(place, &variable): (usize, &f64)| if fit.has_run_off(place) { 0.0 } else { variable };
        let start: Vec<f64> = fit.run.variables.iter().enumerate().map(revived).collect();
        if start != rerun.variables {
            rerun = search.run(&start, rows, schedule).unwrap_or(rerun);
        }
        let mut best = search.descend(rerun, self.iterations);
        // A step that was far too long may have led the first search astray.
        if self.halvings.is_some()
            && best.0.is_poor(&problem.target)
            && let Ok(first) = search.run(&vec![0.0; start.len()], rows, schedule)
        {
            let afresh = search.minimize(first, self.iterations);
            if afresh.0.loss() < 0.5 * best.0.loss() {
                best = afresh;
            }
        }
        FitOutcome::new(problem, best)
    }
}
