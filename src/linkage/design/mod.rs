//! Finding the lengths with which a point traces a target: the least Σ ‖P_k − target_k‖² over one turn of the drive.

mod descent;

use super::follow::Locked;
use super::{Assembly, Mechanism, Vec2};
use crate::math::{Random, SortWith, parallel};
use crate::solver::Counts;
use nalgebra::{DMatrix, DVector};
use std::sync::Arc;

/// Restarts run this many at a time. It is a constant, so that the result does not depend on the threads.
const BATCH: u64 = 4;

/// A restart draws up to this many designs to find one that can turn.
const MOST_DRAWS: usize = 50;

/// Each restart draws from a range that is this much wider than the last, and so does each draw after one that locks.
const RESTART_WIDENING: f64 = 1.25;
const DRAW_WIDENING: f64 = 1.03;

/// Bounds that leave out the drawing are drawn in from it in this many stages.
const TIGHTENINGS: u32 = 8;

/// A restart must beat the search from the drawing by this fraction, or lengths that do not matter would come back at random.
const MARGIN: f64 = 1e-6;

/// A length that may change.
#[derive(Clone, Copy)]
pub struct DesignVariable {
    pub length: usize,
    pub bounds: [f64; 2],
    /// Whether the user gave the bounds.
    pub is_bounded: bool,
    /// Where random designs are drawn from.
    pub range: [f64; 2],
}

#[derive(Clone)]
pub struct DesignProblem<'a> {
    pub start: Assembly,
    pub point: usize,
    /// Where the point is to be, at even angles over one turn.
    pub target: &'a [Vec2],
    pub variables: Vec<DesignVariable>,
    pub seed: u32,
}

/// One design that was tried.
#[derive(Clone)]
pub struct Design {
    /// 0 for the search from the drawing, and then the number of the restart.
    pub start: u64,
    /// The root mean square distance to the target. It is infinite for a design that cannot complete a turn.
    pub error: f64,
    pub is_in_bounds: bool,
    pub counts: Counts,
    values: Vec<f64>,
    /// Where its points are, at the drawn angle of the drive.
    points: Vec<Vec2>,
}

impl Design {
    /// Its error, if it could be returned.
    pub fn score(&self) -> f64 {
        if self.is_in_bounds { self.error } else { f64::INFINITY }
    }
}

/// P_k − target_k along x and y, and the Jacobian of those residuals by the variables.
struct TracingErrors {
    residuals: DVector<f64>,
    jacobian: DMatrix<f64>,
    /// The design, at the drawn angle.
    assembly: Assembly,
}

impl DesignProblem<'_> {
    /// The values of the variables in an `assembly`, so far as the bounds allow.
    fn values(&self, assembly: &Assembly) -> Vec<f64> {
        let value =
            |own: &DesignVariable| assembly.pose.lengths[own.length].clamp(own.bounds[0], own.bounds[1]);
        self.variables.iter().map(value).collect()
    }

    fn random(&self, number: u64) -> Random {
        Random::new(Random::new(u64::from(self.seed) << 32 | number).signed().to_bits())
    }

    /// Random values, from ranges that are this many times as wide, within the bounds.
    fn draw(&self, random: &mut Random, widening: f64) -> Vec<f64> {
        let value = |&DesignVariable { range: [low, high], bounds, .. }: &DesignVariable| {
            let more = 0.5 * (widening - 1.0) * (high - low);
            let [low, high] = [(low - more).max(bounds[0]), (high + more).min(bounds[1])];
            (low + (high - low) * 0.5 * (1.0 + random.signed())).clamp(low, high)
        };
        self.variables.iter().map(value).collect()
    }

    /// Takes a design through a whole turn, on the branch of the one that it is changed `from`.
    fn evaluate(
        &self,
        from: &Assembly,
        values: Vec<f64>,
        with_jacobian: bool,
    ) -> (Design, Option<TracingErrors>) {
        let mut assembly = from.clone();
        let mut lengths = from.pose.lengths.clone();
        for (variable, &value) in self.variables.iter().zip(&values) {
            lengths[variable.length] = value;
        }
        let errors = assembly.resize(&lengths).and_then(|()| self.trace(&mut assembly, with_jacobian)).ok();
        let (error, points) = match &errors {
            Some(errors) => {
                (errors.residuals.norm() / (self.target.len() as f64).sqrt(), errors.assembly.points())
            }
            None => (f64::INFINITY, Vec::new()),
        };
        (Design { start: 0, error, is_in_bounds: true, counts: assembly.counts, values, points }, errors)
    }

    /// Turns `assembly` once, through the angles of the target.
    fn trace(&self, assembly: &mut Assembly, with_jacobian: bool) -> Result<TracingErrors, Locked> {
        let count = self.target.len();
        let varied: Vec<usize> = self.variables.iter().map(|variable| variable.length).collect();
        let mut errors = TracingErrors {
            residuals: DVector::zeros(2 * count),
            jacobian: DMatrix::zeros(2 * count, if with_jacobian { varied.len() } else { 0 }),
            assembly: assembly.clone(),
        };
        for (index, goal) in self.target.iter().enumerate() {
            assembly.turn_to(360.0 * index as f64 / count as f64)?;
            errors.residuals.fixed_rows_mut::<2>(2 * index).copy_from(&(assembly.point(self.point) - goal));
            if with_jacobian {
                for (column, slope) in assembly.sensitivities(self.point, &varied).iter().enumerate() {
                    errors.jacobian.fixed_view_mut::<2, 1>(2 * index, column).copy_from(slope);
                }
            }
        }
        assembly.turn_to(360.0)?;
        Ok(errors)
    }

    /// Tries the drawing, and then random designs, up to this many `samples` in all.
    pub fn search_at_random(&self, samples: u64, on_trial: &(dyn Fn() + Sync)) -> Vec<Design> {
        let trial = |number: u64| {
            let values =
                if number == 0 { self.values(&self.start) } else { self.draw(&mut self.random(number), 1.0) };
            let (design, _) = self.evaluate(&self.start, values, false);
            on_trial();
            design
        };
        parallel::map(0..samples, trial)
    }

    /// Descends from the drawing, and then from up to so many random designs, until the error is down to `tolerance`.
    pub fn descend_with_restarts(
        &self,
        restarts: u64,
        tolerance: f64,
        on_start: &(dyn Fn() + Sync),
    ) -> Vec<Design> {
        let problem = self.loosened();
        let restart = |start: u64| {
            let (mut random, mut trials) = (self.random(start), Vec::new());
            while trials.len() < MOST_DRAWS && trials.iter().all(|trial: &Design| trial.error.is_infinite()) {
                let widening =
                    RESTART_WIDENING.powi((start as i32 - 1) % 16) * DRAW_WIDENING.powi(trials.len() as i32);
                problem.descend(&problem.start, problem.draw(&mut random, widening), &mut trials);
            }
            on_start();
            for trial in &mut trials {
                trial.start = start;
            }
            trials
        };
        let mut trials = problem.descend_into_bounds();
        for first in (1..=restarts).step_by(BATCH as usize) {
            if trials.iter().any(|trial| trial.score() <= tolerance) {
                break;
            }
            trials.extend(
                parallel::map(first..(first + BATCH).min(restarts + 1), restart).into_iter().flatten(),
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
            let longest = pair[0].bounds[1].max(pair[1].bounds[1]);
            let spread = 0.5 * (pair[0].range[1] - pair[0].range[0]);
            for (variable, &value) in pair.iter_mut().zip(&coordinates) {
                variable.bounds = [-longest, longest];
                variable.range = [value - spread, value + spread];
                problem.start.pose.lengths[variable.length] = value;
            }
        }
        problem.start.mechanism = Arc::new(mechanism);
        problem
    }

    /// Descends from the drawing. If that is out of bounds, putting it within them at once would most likely lock it, so they close in by stages.
    fn descend_into_bounds(&self) -> Vec<Design> {
        let mut trials = Vec::new();
        let mut stage = self.clone();
        let mut latest = self.start.clone();
        let is_within = |values: &[f64]| {
            self.variables
                .iter()
                .zip(values)
                .all(|(own, value)| (own.bounds[0]..=own.bounds[1]).contains(value))
        };
        for tightenings in 0..=TIGHTENINGS {
            let fraction = f64::from(TIGHTENINGS - tightenings) / f64::from(TIGHTENINGS);
            for (relaxed, &DesignVariable { length, bounds: [low, high], .. }) in
                stage.variables.iter_mut().zip(&self.variables)
            {
                let drawn = self.start.pose.lengths[length];
                relaxed.bounds =
                    [low + fraction * (drawn - low).min(0.0), high + fraction * (drawn - high).max(0.0)];
            }
            let Some(found) = stage.descend(&latest, stage.values(&latest), &mut trials) else { break };
            latest = found;
            if is_within(&stage.values(&latest)) {
                break;
            }
        }
        for trial in &mut trials {
            trial.is_in_bounds = is_within(&trial.values);
        }
        trials
    }

    /// The place of the best of the `trials` that still turns once it is drawn afresh, as its own experiment will draw it. One on the very edge
    /// of locking may not.
    pub fn best(&self, trials: &[Design]) -> Option<(usize, Assembly)> {
        let mut ranked: Vec<usize> =
            (0..trials.len()).filter(|&place| trials[place].score().is_finite()).collect();
        let rank =
            |&place: &usize| trials[place].error * if trials[place].start > 0 { 1.0 + MARGIN } else { 1.0 };
        ranked.sort_with(|a, b| rank(a).total_cmp(&rank(b)));
        ranked.into_iter().find_map(|place| {
            let mut drawing = self.start.mechanism.drawing.clone();
            for ((_, own), &fitted) in drawing.points.iter_mut().zip(&trials[place].points) {
                *own = fitted;
            }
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
        for &DesignVariable { length, bounds: [low, high], .. } in &self.variables {
            let found = (fitted.point(spans[length][1]) - fitted.point(spans[length][0])).norm();
            let is_same = |known: &f64| (known - found).abs() < 1e-13 * mechanism.size;
            lengths[length] = [low, high, lengths[length]].into_iter().find(is_same).unwrap_or(found);
        }
        lengths
    }
}
