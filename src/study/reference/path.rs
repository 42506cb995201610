//! The motion of a run at some fixed times, whatever its steps are, in bounded memory.
//!
//! The times fall between the rows, so rows too far apart to show the motion count as an error of the run.

use super::interpolation::{Interpolated, Knot, interpolate};
use crate::math::{SortWith, dense};
use crate::model::{BlockKind, Model};
use crate::sim::Simulation;
use std::collections::VecDeque;
use std::iter::successors;

/// A path has this many numbers, so far as its number of even times stays within the range.
const NUMBERS: usize = 1 << 16;
const LEAST_TIMES: usize = 128;
const MOST_TIMES: usize = 256;

/// Of a larger model, nodes are taken at even intervals.
const MOST_NODES: usize = 2048;

/// A transient can die before the next even time. So the first events, which are the start and the keys, share some
/// more times. Those follow each in a geometric series, over this range of multiples of the even spacing.
const EVENTS: usize = 8;
const TIMES_AFTER_EVENTS: usize = 96;
const DELAYS: [f64; 2] = [1.0 / 256.0, 8.0];

/// The golden ratio's multiples never repeat, so no period can hide between times that they displace.
const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;

/// The terms of an interpolation. Its error is then of order 10, far above any scheme's.
const KNOTS: usize = 10;

/// Interpolation goes round so many of the first keys.
const MOST_KEYS: usize = 4096;

/// As fractions of a step: a row this near a key may hold the state of the key's time, which is sound only if it is on it.
const NEAR_KEY: f64 = 0.02;
const ON_KEY: f64 = 1e-9;

/// The times and the nodes at which paths are compared.
pub struct PathSampling {
    /// Rising. The last is the end of the run.
    times: Vec<f64>,
    pub nodes: Vec<u32>,
    /// The times at which the motion may have a kink.
    keys: Vec<f64>,
    has_velocity: bool,
}

impl PathSampling {
    pub fn new(model: &Model, duration: f64, has_velocity: bool) -> Self {
        // Points and angles may alternate, so each are thinned out apart.
        let (all, kinds) = (model.nodes.rest.len(), &model.nodes.kinds);
        let angles = (0..all).filter(|&node| matches!(kinds[node], BlockKind::Scalars(_)));
        let stride = all.div_ceil(MOST_NODES);
        let nodes = model.nodes.points().step_by(stride).chain(angles.step_by(stride));
        let nodes: Vec<u32> = nodes.map(|node| node as u32).collect();
        let count = (NUMBERS / (3 * nodes.len())).clamp(LEAST_TIMES, MOST_TIMES);
        let spacing = duration / count as f64;
        let events = successors(Some(0.0), |&time| Some(model.next_key(time)));
        let events: Vec<f64> = events.take_while(|&time| time < duration).take(1 + MOST_KEYS).collect();
        let mut times: Vec<f64> = (0..count)
            .map(|index| (index as f64 + (index as f64 * GOLDEN_FRACTION).fract()) * spacing)
            .collect();
        let (followed, [shortest, longest]) = (&events[..events.len().min(EVENTS)], DELAYS);
        let each = TIMES_AFTER_EVENTS / followed.len();
        for index in 0..each {
            let delay = spacing * shortest * (longest / shortest).powf(index as f64 / each as f64);
            times.extend(followed.iter().map(|event| event + delay));
        }
        times.retain(|&time| time > 0.0 && time < duration);
        times.sort_with(f64::total_cmp);
        times.push(duration);
        Self { times, nodes, keys: events[1..].to_vec(), has_velocity }
    }

    /// The keys on either side of `time`.
    fn smooth_span(&self, time: f64) -> [f64; 2] {
        let passed = self.keys.partition_point(|&key| key < time);
        let before = self.keys[..passed].last().copied().unwrap_or(f64::NEG_INFINITY);
        [before, self.keys.get(passed).copied().unwrap_or(f64::INFINITY)]
    }
}

struct MotionRow {
    time: f64,
    displacement: Vec<f64>,
    velocity: Vec<f64>,
}

/// Samples a run as it goes, from a window of its latest rows.
pub struct PathRecorder<'a> {
    sampling: &'a PathSampling,
    rows: VecDeque<MotionRow>,
    /// The number of times that have been sampled.
    taken: usize,
    displacement: Vec<f64>,
    velocity: Vec<f64>,
}

impl<'a> PathRecorder<'a> {
    pub fn new(sampling: &'a PathSampling) -> Self {
        Self { sampling, rows: VecDeque::new(), taken: 0, displacement: Vec::new(), velocity: Vec::new() }
    }

    /// Call it at the start, and after each step.
    pub fn record(&mut self, simulation: &Simulation) {
        let state = &simulation.state;
        let [displacement, velocity] = [&state.displacement, &state.velocity]
            .map(|values| dense::gather_nodes(&simulation.at_first_nodes(values), &self.sampling.nodes));
        if self.rows.len() == 2 * KNOTS {
            self.rows.pop_front();
        }
        self.rows.push_back(MotionRow { time: state.time, displacement, velocity });
        if self.rows.len() > KNOTS {
            self.sample_until(self.rows[self.rows.len() - KNOTS].time);
        }
    }

    /// The displacements and the velocities of a run that has reached its end, one time after another.
    pub fn finish(mut self) -> [Vec<f64>; 2] {
        self.sample_until(f64::INFINITY);
        [self.displacement, self.velocity]
    }

    fn sample_until(&mut self, end: f64) {
        let sampling = self.sampling;
        for &time in sampling.times[self.taken..].iter().take_while(|&&time| time <= end) {
            let stencils = stencils(&self.rows, time, sampling.smooth_span(time));
            // Slopes make a series far more accurate, unless a stiff body's velocities ring.
            let displacements = stencils.iter().flat_map(|rows| {
                let knots = rows.iter().map(|row| row.displacement_knot());
                let doubled: Vec<Knot> = knots.clone().flat_map(|knot| [knot; 2]).take(KNOTS).collect();
                [interpolate(&Vec::from_iter(knots), time), interpolate(&doubled, time)]
            });
            self.displacement.extend(surest(displacements));
            if sampling.has_velocity {
                let velocities = stencils.iter().map(|rows| {
                    interpolate(&Vec::from_iter(rows.iter().map(|row| row.velocity_knot())), time)
                });
                self.velocity.extend(surest(velocities));
            }
            self.taken += 1;
        }
    }
}

impl MotionRow {
    fn displacement_knot(&self) -> Knot<'_> {
        Knot { time: self.time, value: &self.displacement, slope: &self.velocity }
    }

    fn velocity_knot(&self) -> Knot<'_> {
        Knot { time: self.time, value: &self.velocity, slope: &[] }
    }
}

/// The rows nearest to `time`. Where they reach past a key, a kink there would cost the series its order, so the nearest
/// rows between the keys follow, if there are enough of those.
fn stencils(rows: &VecDeque<MotionRow>, time: f64, [start, end]: [f64; 2]) -> Vec<Vec<&MotionRow>> {
    let mut nearest: Vec<&MotionRow> = rows.iter().collect();
    nearest.sort_with(|a, b| (a.time - time).abs().total_cmp(&(b.time - time).abs()));
    let step = (nearest[0].time - nearest[1].time).abs();
    let is_between = |row: &&MotionRow| {
        let clearance = (row.time - start).min(end - row.time) / step;
        clearance > NEAR_KEY || clearance.abs() < ON_KEY
    };
    let between: Vec<&MotionRow> = nearest.iter().copied().filter(is_between).take(KNOTS).collect();
    nearest.truncate(KNOTS);
    if nearest.iter().all(is_between) || between.len() < KNOTS / 2 {
        vec![nearest]
    } else {
        vec![nearest, between]
    }
}

fn surest(candidates: impl Iterator<Item = Interpolated>) -> Vec<f64> {
    candidates.min_by(|a, b| a.remainder.total_cmp(&b.remainder)).expect("there is a stencil").value
}
