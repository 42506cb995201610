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

/// Each restart draws from a range that is this much wider, and so does each draw after one that locks.
const WIDENINGS: [f64; 2] = [1.25, 1.03];

/// Bounds that leave out the drawing are drawn in from it in this many stages.
const TIGHTENINGS: u32 = 8;

/// A restart must beat the search from the drawing by this share, or lengths that do not matter would come back at random.
const MARGIN: f64 = 1e-6;

/// A length that may change.
#[derive(Clone, Copy)]
pub struct Variable {
    pub length: usize,
    pub bounds: [f64; 2],
    /// Whether the user gave those.
    pub is_bounded: bool,
    /// Where random designs are drawn from.
    pub range: [f64; 2],
}

#[derive(Clone)]
pub struct Problem<'a> {
    pub start: Assembly,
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
    /// The root mean square distance to the target. It is infinite for a design that cannot complete a turn.
    pub error: f64,
    pub is_in_bounds: bool,
    pub counts: Counts,
    values: Vec<f64>,
    /// At the drawn angle.
    points: Vec<Vec2>,
}

impl Trial {
    /// Its error, if it could be returned.
    pub fn score(&self) -> f64 {
        if self.is_in_bounds { self.error } else { f64::INFINITY }
    }
}

/// The misses along x and y of each point of the target, and their slopes by the variables.
struct Misses {
    values: DVector<f64>,
    slopes: DMatrix<f64>,
    /// The design, at the drawn angle.
    assembly: Assembly,
}

impl Problem<'_> {
    /// Those of an `assembly`, so far as the bounds allow.
    fn values(&self, assembly: &Assembly) -> Vec<f64> {
        let value = |own: &Variable| assembly.pose.lengths[own.length].clamp(own.bounds[0], own.bounds[1]);
        self.variables.iter().map(value).collect()
    }

    fn random(&self, number: u64) -> Random {
        Random::new(Random::new(u64::from(self.seed) << 32 | number).signed().to_bits())
    }

    /// From ranges that are this many times as wide, within the bounds.
    fn draw(&self, random: &mut Random, widening: f64) -> Vec<f64> {
        let value = |&Variable { range: [low, high], bounds, .. }: &Variable| {
            let more = 0.5 * (widening - 1.0) * (high - low);
            let [low, high] = [(low - more).max(bounds[0]), (high + more).min(bounds[1])];
            (low + (high - low) * 0.5 * (1.0 + random.signed())).clamp(low, high)
        };
        self.variables.iter().map(value).collect()
    }

    /// A design on the branch of the one that it is changed `from`, through a whole turn. Its slopes are left out unless it `is_sloped`.
    fn evaluate(&self, from: &Assembly, values: Vec<f64>, is_sloped: bool) -> (Trial, Option<Misses>) {
        let (mut assembly, mut lengths, count) = (from.clone(), from.pose.lengths.clone(), self.target.len());
        self.variables.iter().zip(&values).for_each(|(variable, &value)| lengths[variable.length] = value);
        let varied: Vec<usize> =
            self.variables.iter().filter(|_| is_sloped).map(|variable| variable.length).collect();
        let mut turn = || {
            assembly.resize(&lengths)?;
            let (values, slopes) = (DVector::zeros(2 * count), DMatrix::zeros(2 * count, varied.len()));
            let mut misses = Misses { values, slopes, assembly: assembly.clone() };
            for (index, goal) in self.target.iter().enumerate() {
                assembly.turn_to(360.0 * index as f64 / count as f64)?;
                misses.values.fixed_rows_mut::<2>(2 * index).copy_from(&(assembly.point(self.point) - goal));
                if is_sloped {
                    for (column, slope) in assembly.sensitivities(self.point, &varied).iter().enumerate() {
                        misses.slopes.fixed_view_mut::<2, 1>(2 * index, column).copy_from(slope);
                    }
                }
            }
            assembly.turn_to(360.0).map(|()| misses)
        };
        let misses = turn().ok();
        let error =
            misses.as_ref().map_or(f64::INFINITY, |misses| misses.values.norm() / (count as f64).sqrt());
        let points = misses.as_ref().map(|misses| misses.assembly.points()).unwrap_or_default();
        (Trial { start: 0, error, is_in_bounds: true, counts: assembly.counts, values, points }, misses)
    }

    /// The drawing, and then random designs, up to this many `samples` in all.
    pub fn search_at_random(&self, samples: u64, on_trial: &(dyn Fn() + Sync)) -> Vec<Trial> {
        let trial = |number: u64| {
            let values =
                if number == 0 { self.values(&self.start) } else { self.draw(&mut self.random(number), 1.0) };
            self.evaluate(&self.start, values, false).0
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
        let problem = self.loosened();
        let restart = |start: u64| {
            let (mut random, mut trials) = (self.random(start), Vec::new());
            while trials.len() < MOST_DRAWS && trials.iter().all(|trial: &Trial| trial.error.is_infinite()) {
                let widening =
                    WIDENINGS[0].powi((start as i32 - 1) % 16) * WIDENINGS[1].powi(trials.len() as i32);
                problem.descend(&problem.start, problem.draw(&mut random, widening), &mut trials);
            }
            on_start();
            trials.into_iter().map(move |trial| Trial { start, ..trial })
        };
        let mut trials = problem.descend_into_bounds();
        for first in (1..=restarts).step_by(BATCH as usize) {
            if trials.iter().any(|trial| trial.score() <= tolerance) {
                break;
            }
            trials.par_extend(
                (first..(first + BATCH).min(restarts + 1)).into_par_iter().flat_map_iter(restart),
            );
        }
        trials
    }

    /// The same problem, with coordinates for the lengths of each point that the user has left free. Those are smooth where a triangle is flat.
    fn loosened(&self) -> Self {
        let (mut problem, mut mechanism) = (self.clone(), Mechanism::clone(&self.start.mechanism));
        let place =
            |length: usize| self.variables.binary_search_by_key(&length, |variable| variable.length).ok();
        let is_free = |length: usize| place(length).is_some_and(|place| !self.variables[place].is_bounded);
        for (first, coordinates) in
            mechanism.links.iter_mut().flat_map(|link| link.loosen(&mechanism.drawn, is_free))
        {
            let pair = &mut problem.variables[place(first).expect("it is free")..][..2];
            let (reach, spread) =
                (pair[0].bounds[1].max(pair[1].bounds[1]), 0.5 * (pair[0].range[1] - pair[0].range[0]));
            for (variable, &value) in pair.iter_mut().zip(&coordinates) {
                (variable.bounds, variable.range) = ([-reach, reach], [value - spread, value + spread]);
                problem.start.pose.lengths[variable.length] = value;
            }
        }
        problem.start.mechanism = Arc::new(mechanism);
        problem
    }

    /// From the drawing. If that is out of bounds, putting it within them at once would most likely lock it, so they close in by stages.
    fn descend_into_bounds(&self) -> Vec<Trial> {
        let (mut trials, mut stage, mut latest) = (Vec::new(), self.clone(), self.start.clone());
        let is_within = |values: &[f64]| {
            self.variables
                .iter()
                .zip(values)
                .all(|(own, value)| (own.bounds[0]..=own.bounds[1]).contains(value))
        };
        for tightenings in 0..=TIGHTENINGS {
            let share = f64::from(TIGHTENINGS - tightenings) / f64::from(TIGHTENINGS);
            for (relaxed, &Variable { length, bounds: [low, high], .. }) in
                stage.variables.iter_mut().zip(&self.variables)
            {
                let drawn = self.start.pose.lengths[length];
                relaxed.bounds =
                    [low + share * (drawn - low).min(0.0), high + share * (drawn - high).max(0.0)];
            }
            let Some(found) = stage.descend(&latest, stage.values(&latest), &mut trials) else { break };
            latest = found;
            if is_within(&stage.values(&latest)) {
                break;
            }
        }
        trials.iter_mut().for_each(|trial| trial.is_in_bounds = is_within(&trial.values));
        trials
    }

    /// The place of the best of the `trials` that still turns once it is drawn afresh, as its own experiment will draw it. One on the very edge
    /// of locking may not.
    pub fn best(&self, trials: &[Trial]) -> Option<(usize, Assembly)> {
        let mut ranked: Vec<usize> =
            (0..trials.len()).filter(|&place| trials[place].score().is_finite()).collect();
        let rank =
            |&place: &usize| trials[place].error * if trials[place].start > 0 { 1.0 + MARGIN } else { 1.0 };
        ranked.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        ranked.into_iter().find_map(|place| {
            let mut drawing = self.start.mechanism.drawing.clone();
            drawing
                .points
                .iter_mut()
                .zip(&trials[place].points)
                .for_each(|((_, own), &fitted)| *own = fitted);
            let mut fitted = Assembly::drawn(Arc::new(Mechanism::new(drawing)));
            fitted.align().ok()?;
            let turns_in = |steps: usize| {
                let mut turning = fitted.clone();
                (1..=steps).all(|step| turning.turn_to(360.0 * step as f64 / steps as f64).is_ok())
            };
            [1, 360, self.target.len()].into_iter().all(turns_in).then_some((place, fitted))
        })
    }

    /// All the lengths of a `fitted` design. What differs only by round-off from the drawn length, or from a bound, is that.
    pub fn lengths(&self, fitted: &Assembly) -> Vec<f64> {
        let (mechanism, mut lengths) = (&self.start.mechanism, self.start.pose.lengths.clone());
        let spans: Vec<[usize; 2]> = mechanism.spans().map(|(_, ends)| ends).collect();
        for &Variable { length, bounds: [low, high], .. } in &self.variables {
            let found = (fitted.point(spans[length][1]) - fitted.point(spans[length][0])).norm();
            let is_same = |known: &f64| (known - found).abs() < 1e-13 * mechanism.size;
            lengths[length] = [low, high, lengths[length]].into_iter().find(is_same).unwrap_or(found);
        }
        lengths
    }
}
