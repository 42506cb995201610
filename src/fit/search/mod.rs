//! The search for the least loss.

mod gauss_newton;
mod lbfgs;

use super::{Failure, Problem, Scale, Trial};
use crate::newton::Counts;
use crate::scene::SearchMethod;
use std::time::Instant;

/// No step changes a parameter on a log scale by more than this in its logarithm.
const LONGEST_STEP: f64 = 1.0;

/// Below this loss there is no better minimum to look for. Above the other, there may be one even if the misses look like noise.
const SMALL_LOSS: f64 = 1e-6;
const LARGE_LOSS: f64 = 0.04;

/// A second attempt fits the first sixteenth of the target, then twice as much, and so on.
const DOUBLINGS: u32 = 4;
const ITERATIONS_ON_A_PART: u64 = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Converged,
    IterationLimit,
    /// Every better guess that it tried had no result, for this reason.
    Blocked(String),
}

/// One run of the search.
pub struct Evaluation {
    pub values: Vec<f64>,
    /// How many of the target's it was for.
    pub rows: usize,
    /// `None` if the run failed.
    pub loss: Option<f64>,
    /// For the run, and for any derivatives that were taken of it.
    pub seconds: [f64; 2],
}

pub struct Search<'a> {
    problem: &'a Problem<'a>,
    method: SearchMethod,
    on_run: &'a dyn Fn(),
    pub evaluations: Vec<Evaluation>,
    pub steps: u64,
    pub counts: Counts,
}

impl<'a> Search<'a> {
    pub fn new(problem: &'a Problem<'a>, method: SearchMethod, on_run: &'a dyn Fn()) -> Self {
        Self { problem, method, on_run, evaluations: Vec::new(), steps: 0, counts: Counts::default() }
    }

    /// From the `first` guess. A vibration of the wrong frequency is a local minimum, but it is not one over a short
    /// time. So where the first attempt ends poorly, a second takes on the target a part at a time.
    pub fn minimize(&mut self, first: Trial, iterations: u64) -> (Trial, Ending) {
        let (start, target) = (first.variables.clone(), &self.problem.target);
        let (direct, ending) = self.descend(first, iterations);
        let is_good =
            direct.loss() < SMALL_LOSS || (direct.loss() < LARGE_LOSS && target.is_noise(&direct.misses));
        // In a poor minimum a search can crawl until its limit.
        let is_cut_short = ending == Ending::IterationLimit
            && (direct.loss() < LARGE_LOSS || iterations <= ITERATIONS_ON_A_PART);
        if is_good || is_cut_short {
            return (direct, ending);
        }
        let (rows, mut variables) = (target.times.len(), start);
        let is_enough =
            |part: &usize| part * target.channels.len() > 2 * self.problem.parameters.len() && *part > 2;
        let parts: Vec<usize> =
            (1..=DOUBLINGS).rev().map(|halvings| rows >> halvings).filter(is_enough).collect();
        for &part in &parts {
            if let Ok(trial) = self.run(&variables, part) {
                variables = self.descend(trial, iterations.min(ITERATIONS_ON_A_PART)).0.variables;
            }
        }
        let second = (!parts.is_empty()).then(|| self.run(&variables, rows).ok()).flatten();
        let second = second.map(|trial| self.descend(trial, iterations));
        second.filter(|(trial, _)| trial.loss() < 0.999 * direct.loss()).unwrap_or((direct, ending))
    }

    fn descend(&mut self, mut best: Trial, iterations: u64) -> (Trial, Ending) {
        let ending = match self.method {
            _ if iterations == 0 => Ok(Ending::IterationLimit),
            SearchMethod::Lbfgs => self.descend_by_lbfgs(&mut best, iterations),
            _ => self.descend_by_gauss_newton(&mut best, iterations),
        };
        (best, ending.unwrap_or_else(|failure| Ending::Blocked(failure.to_string())))
    }

    pub fn run(&mut self, variables: &[f64], rows: usize) -> Result<Trial, Failure> {
        let began = Instant::now();
        let trial = self.problem.run(variables, rows);
        let (loss, seconds) = (trial.as_ref().ok().map(Trial::loss), [began.elapsed().as_secs_f64(), 0.0]);
        self.evaluations.push(Evaluation { values: self.problem.values(variables), rows, loss, seconds });
        (self.on_run)();
        trial.inspect(|trial| {
            (self.steps, self.counts) =
                (self.steps + trial.path.states.len() as u64 - 1, self.counts + trial.path.counts);
        })
    }

    /// A run at this `step` from another.
    fn run_after(&mut self, from: &Trial, step: &[f64]) -> Result<Trial, Failure> {
        let variables: Vec<f64> =
            from.variables.iter().zip(step).map(|(variable, step)| variable + step).collect();
        self.run(&variables, from.misses.len() / self.problem.target.channels.len())
    }

    /// Takes a derivative of the latest run.
    fn timed<T>(&mut self, derivative: impl FnOnce(&Problem) -> T) -> T {
        let began = Instant::now();
        let found = derivative(self.problem);
        self.evaluations
            .last_mut()
            .into_iter()
            .for_each(|latest| latest.seconds[1] += began.elapsed().as_secs_f64());
        found
    }

    /// A change of the `loss` that the solver's own error could make.
    fn noise(&self, loss: f64) -> f64 {
        let noise = self.problem.settings.tolerance;
        noise * (noise + 0.1 * loss.sqrt())
    }

    /// A like step for each variable. A linear one has no size of its own, so it gets the step that changes the misses
    /// as much as the others' do. `effects` are the norms of those changes.
    fn units(&self, effects: &[f64]) -> Vec<f64> {
        let effects = || {
            self.problem
                .parameters
                .iter()
                .zip(effects)
                .map(|(parameter, &effect)| (parameter.scale == Scale::Linear, effect))
        };
        let typical =
            effects().filter(|(is_linear, _)| !is_linear).map(|(_, effect)| effect).fold(0.1, f64::max);
        let largest = effects().map(|(_, effect)| effect).fold(0.0, f64::max);
        effects()
            .map(
                |(is_linear, effect)| {
                    if is_linear && effect > 1e-9 * largest { typical / effect } else { 1.0 }
                },
            )
            .collect()
    }

    /// As a share of the longest that is allowed.
    fn reach(&self, step: &[f64]) -> f64 {
        let bounded = self
            .problem
            .parameters
            .iter()
            .zip(step)
            .filter(|(parameter, _)| parameter.scale != Scale::Linear);
        bounded.map(|(_, step)| step.abs()).fold(0.0, f64::max) / LONGEST_STEP
    }
}
