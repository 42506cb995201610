//! Finding the lengths with which a point traces a target: the least Σ ‖P_k − target_k‖² over one turn of the drive.

mod marquardt;

use super::{Assembly, Mechanism, Vec2};
use crate::math::Random;
use crate::newton::Counts;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use std::sync::Arc;

/// Restarts run this many at a time. It is a constant, so that the result does not depend on the threads.
const BATCH: u64 = 4;

/// A restart draws up to this many designs to find one that can turn.
const MOST_DRAWS: usize = 50;

/// A length that may change.
#[derive(Clone, Copy)]
pub struct Variable {
    pub length: usize,
    pub bounds: [f64; 2],
    /// Where random designs are drawn from.
    pub range: [f64; 2],
}

pub struct Problem<'a> {
    pub start: &'a Assembly,
    pub point: usize,
    /// At even angles over one turn.
    pub target: &'a [Vec2],
    pub variables: Vec<Variable>,
    pub seed: u32,
}

/// One design that was tried.
#[derive(Clone)]
pub struct Trial {
    /// 0 for the search from the drawing, and then the number of the restart.
    pub start: u64,
    pub values: Vec<f64>,
    /// The root mean square distance to the target. It is infinite for a design that cannot complete a turn.
    pub error: f64,
    pub counts: Counts,
}

/// The misses along x and y of each point of the target, and their slopes by the variables.
struct Misses {
    values: DVector<f64>,
    slopes: DMatrix<f64>,
}

impl Problem<'_> {
    /// The drawing's own values, so far as the bounds allow.
    fn drawn(&self) -> Vec<f64> {
        let value = |variable: &Variable| {
            self.start.pose.lengths[variable.length].clamp(variable.bounds[0], variable.bounds[1])
        };
        self.variables.iter().map(value).collect()
    }

    fn random(&self, number: u64) -> Random {
        Random::new(Random::new(u64::from(self.seed) << 32 | number).signed().to_bits())
    }

    fn draw(&self, random: &mut Random) -> Vec<f64> {
        let value = |&Variable { range: [low, high], .. }: &Variable| {
            (low + (high - low) * 0.5 * (1.0 + random.signed())).clamp(low, high)
        };
        self.variables.iter().map(value).collect()
    }

    pub fn lengths(&self, values: &[f64]) -> Vec<f64> {
        let mut lengths = self.start.pose.lengths.clone();
        self.variables.iter().zip(values).for_each(|(variable, &value)| lengths[variable.length] = value);
        lengths
    }

    /// A design with the branch of the drawing, through a whole turn. Its slopes are left out unless it `is_sloped`.
    fn evaluate(&self, start: u64, values: Vec<f64>, is_sloped: bool) -> (Trial, Option<Misses>) {
        let (mut assembly, count) = (self.start.clone(), self.target.len());
        let lengths: Vec<usize> =
            self.variables.iter().filter(|_| is_sloped).map(|variable| variable.length).collect();
        let mut misses =
            Misses { values: DVector::zeros(2 * count), slopes: DMatrix::zeros(2 * count, lengths.len()) };
        let mut turn = || {
            assembly.resize(&self.lengths(&values))?;
            for (index, goal) in self.target.iter().enumerate() {
                assembly.turn_to(360.0 * index as f64 / count as f64)?;
                misses.values.fixed_rows_mut::<2>(2 * index).copy_from(&(assembly.point(self.point) - goal));
                if is_sloped {
                    for (column, slope) in assembly.sensitivities(self.point, &lengths).iter().enumerate() {
                        misses.slopes.fixed_view_mut::<2, 1>(2 * index, column).copy_from(slope);
                    }
                }
            }
            assembly.turn_to(360.0)
        };
        let misses = turn().is_ok().then_some(misses);
        let error =
            misses.as_ref().map_or(f64::INFINITY, |misses| misses.values.norm() / (count as f64).sqrt());
        (Trial { start, values, error, counts: assembly.counts }, misses)
    }

    /// The drawing, and then random designs, up to this many `samples` in all.
    pub fn search_at_random(&self, samples: u64, on_trial: &(dyn Fn() + Sync)) -> Vec<Trial> {
        let trial = |number: u64| {
            let values = if number == 0 { self.drawn() } else { self.draw(&mut self.random(number)) };
            self.evaluate(0, values, false).0
        };
        (0..samples).into_par_iter().map(trial).inspect(|_| on_trial()).collect()
    }

    /// From the drawing, and then from up to so many random designs, until the error is down to `tolerance`.
    pub fn descend_with_restarts(
        &self,
        restarts: u64,
        tolerance: f64,
        on_start: &(dyn Fn() + Sync),
    ) -> Vec<Trial> {
        let restart = |number: u64| {
            let (mut random, mut trials) = (self.random(number), Vec::new());
            while trials.len() < MOST_DRAWS && trials.iter().all(|trial: &Trial| trial.error.is_infinite()) {
                trials.extend(self.descend(number, self.draw(&mut random)));
            }
            on_start();
            trials
        };
        let mut trials = self.descend(0, self.drawn());
        for first in (1..=restarts).step_by(BATCH as usize) {
            if trials.iter().any(|trial| trial.error <= tolerance) {
                break;
            }
            trials.par_extend(
                (first..(first + BATCH).min(restarts + 1)).into_par_iter().flat_map_iter(restart),
            );
        }
        trials
    }

    /// The best of the `trials` that still turns once it is drawn afresh, as its own experiment will draw it. One on the very edge
    /// of locking may not.
    pub fn best<'t>(&self, trials: &'t [Trial]) -> Option<(&'t Trial, Assembly)> {
        let mut ranked: Vec<&Trial> = trials.iter().filter(|trial| trial.error.is_finite()).collect();
        ranked.sort_by(|a, b| a.error.total_cmp(&b.error));
        ranked.into_iter().find_map(|trial| {
            let (mut assembly, mut drawing) = (self.start.clone(), self.start.mechanism.drawing.clone());
            assembly.resize(&self.lengths(&trial.values)).ok()?;
            drawing.points.iter_mut().zip(assembly.points()).for_each(|((_, place), fitted)| *place = fitted);
            let mut fitted = Assembly::drawn(Arc::new(Mechanism::new(drawing)));
            fitted.align().ok()?;
            let turns_in = |steps: usize| {
                let mut turning = fitted.clone();
                (1..=steps).all(|step| turning.turn_to(360.0 * step as f64 / steps as f64).is_ok())
            };
            [1, 360, self.target.len()].into_iter().all(turns_in).then_some((trial, fitted))
        })
    }
}
