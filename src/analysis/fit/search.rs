//! The search for the least loss: a descent from the first guess, and if need be a second by continuation in time.

use super::descent::FitDescent;
use super::problem::LARGE_LOSS;
use super::{FitProblem, FitRun, Optimizer, RunFailure, Termination};
use crate::integrate::Schedule;
use crate::solver::Counts;
use std::time::Instant;

/// Below this loss there is no better minimum to look for.
const SMALL_LOSS: f64 = 1e-6;

/// A second attempt fits the first sixteenth of the target, then twice as much, and so on.
const DOUBLINGS: u32 = 4;
const ITERATIONS_ON_A_PART: u64 = 10;

/// One run of the search.
pub struct Evaluation {
    pub values: Vec<f64>,
    /// How many rows of the target it was for.
    pub rows: usize,
    pub dt: f64,
    /// `None` if the run failed.
    pub loss: Option<f64>,
    pub seconds: f64,
    pub derivative_seconds: f64,
}

pub struct FitSearch<'a> {
    pub(super) problem: &'a FitProblem<'a>,
    optimizer: Optimizer,
    on_run: &'a dyn Fn(),
    pub evaluations: Vec<Evaluation>,
    pub steps: u64,
    pub counts: Counts,
}

impl<'a> FitSearch<'a> {
    pub fn new(problem: &'a FitProblem<'a>, optimizer: Optimizer, on_run: &'a dyn Fn()) -> Self {
        Self { problem, optimizer, on_run, evaluations: Vec::new(), steps: 0, counts: Counts::default() }
    }

    /// Searches from the `first` guess. A vibration of the wrong frequency is a local minimum, but it is not one over a short
    /// time. So where the first attempt ends poorly, a second takes on the target a part at a time.
    pub fn minimize(&mut self, first: FitRun, iterations: u64) -> (FitRun, Termination) {
        let (start, target) = (first.variables.clone(), &self.problem.target);
        let schedule = first.trajectory.schedule;
        let (direct, termination) = self.descend(first, iterations);
        let is_good =
            direct.loss() < SMALL_LOSS || (direct.loss() < LARGE_LOSS && target.is_noise(&direct.residuals));
        // In a poor minimum a search can crawl until its limit.
        let is_cut_short = termination == Termination::IterationLimit
            && (direct.loss() < LARGE_LOSS || iterations <= ITERATIONS_ON_A_PART);
        if is_good || is_cut_short {
            return (direct, termination);
        }
        let (rows, mut variables) = (target.times.len(), start);
        let is_enough =
            |part: &usize| part * target.channels.len() > 2 * self.problem.parameters.len() && *part > 2;
        let parts: Vec<usize> =
            (1..=DOUBLINGS).rev().map(|halvings| rows >> halvings).filter(is_enough).collect();
        if parts.is_empty() {
            return (direct, termination);
        }
        for part in parts {
            if let Ok(run) = self.run(&variables, part, schedule) {
                variables = self.descend(run, iterations.min(ITERATIONS_ON_A_PART)).0.variables;
            }
        }
        let second = self.run(&variables, rows, schedule).ok().map(|run| self.descend(run, iterations));
        second.filter(|(run, _)| run.loss() < 0.999 * direct.loss()).unwrap_or((direct, termination))
    }

    pub(super) fn descend(&mut self, start: FitRun, iterations: u64) -> (FitRun, Termination) {
        let optimizer = self.optimizer;
        FitDescent::new(self, start, iterations).run(optimizer)
    }

    /// Makes and records a run as far as the first `rows` of the target.
    pub fn run(&mut self, variables: &[f64], rows: usize, schedule: Schedule) -> Result<FitRun, RunFailure> {
        let began = Instant::now();
        let run = self.problem.run(variables, rows, schedule);
        self.evaluations.push(Evaluation {
            seconds: began.elapsed().as_secs_f64(),
            derivative_seconds: 0.0,
            loss: run.as_ref().ok().map(FitRun::loss),
            values: self.problem.values(variables),
            rows,
            dt: schedule.dt,
        });
        (self.on_run)();
        if let Ok(run) = &run {
            self.steps += run.trajectory.tape.steps.len() as u64;
            self.counts = self.counts + run.trajectory.counts;
        }
        run
    }

    /// Takes a derivative of the latest run.
    pub(super) fn timed<T>(&mut self, derivative: impl FnOnce(&FitProblem) -> T) -> T {
        let began = Instant::now();
        let found = derivative(self.problem);
        if let Some(latest) = self.evaluations.last_mut() {
            latest.derivative_seconds += began.elapsed().as_secs_f64();
        }
        found
    }
}
