//! The corners of what is given by keys: the times at which a ramp or a motion jumps or changes its slope.

use super::Schedule;
use super::loading::has_jump;
use crate::math::SortWith;
use crate::model::{Keyframe, Model, Ramp, Side};

/// Slopes that differ by less than this fraction are one, so keys along a straight line cost nothing.
const STRAIGHT: f64 = 1e-9;

/// Two corners are the ends of a steep flank if their neighbours are this many times as far away.
const STEEP_FLANK: f64 = 100.0;

/// A jump within this fraction of a step from a row is at that row.
const ON_ROW: f64 = 1e-9;

/// What has a corner: one of [`Model::motions`] or of the loads, by its index, or a pin that lets go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CornerOf {
    Motion(usize),
    Ramp(usize),
    Release,
}

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub time: f64,
    pub of: CornerOf,
    /// In s: the distance to the nearest other corner of the same keys. The two ends of a steep flank count as one.
    pub gap: f64,
    /// In s: the distance to the next of them.
    pub ahead: f64,
    pub is_jump: bool,
    /// Whether the value stops or turns back here.
    pub is_extreme: bool,
    /// In 1/s: the change of slope, over the largest value of the keys.
    pub bend: f64,
}

/// All the corners of a model from time 0 on, in order of time.
pub struct KeyCorners {
    all: Vec<Corner>,
    /// Those of each ramp, at any time.
    of_ramps: Vec<Vec<Corner>>,
}

impl Corner {
    fn alone(time: f64, of: CornerOf) -> Self {
        Self {
            time,
            of,
            gap: f64::INFINITY,
            ahead: f64::INFINITY,
            is_jump: false,
            is_extreme: false,
            bend: 0.0,
        }
    }
}

impl KeyCorners {
    pub fn new(model: &Model) -> Self {
        let of_ramp = |(index, ramp): (usize, &Ramp)| {
            let keys: Vec<_> = ramp.keys().iter().map(|&[time, factor]| (time, [factor])).collect();
            find(&keys, CornerOf::Ramp(index))
        };
        let of_ramps: Vec<Vec<Corner>> = model.loads.ramps().enumerate().map(of_ramp).collect();
        let mut all = of_ramps.concat();
        for (index, motion) in model.motions().enumerate() {
            let (of, until) =
                (CornerOf::Motion(index), model.pins.get(index).map_or(f64::INFINITY, |pin| pin.until));
            let keys: Vec<_> = motion.keys().iter().map(|key| (key.time, coordinates(key))).collect();
            all.extend(find(&keys, of).into_iter().filter(|corner| corner.time < until));
            // A body starts with its own velocity, whatever that of its pins.
            if motion.pose(0.0, Side::After).is_moving() {
                all.push(Corner::alone(0.0, of));
            }
            if until.is_finite() {
                all.push(Corner::alone(until, CornerOf::Release));
            }
        }
        all.retain(|corner| corner.time >= 0.0);
        all.sort_with(|a, b| a.time.total_cmp(&b.time));
        Self { all, of_ramps }
    }

    /// Adds the jumps that the formulas of ramps make between the rows of `schedule`.
    pub fn add_jumps_of_formulas(&mut self, model: &Model, schedule: Schedule) {
        for (index, ramp) in model.loads.ramps().enumerate() {
            let Some(formula) = ramp.formula() else { continue };
            let mut times = formula.landmarks(schedule.end);
            times.retain(|&time| has_jump(formula, time));
            times.sort_with(f64::total_cmp);
            let jump = |time| Corner {
                is_jump: true,
                is_extreme: true,
                ..Corner::alone(time, CornerOf::Ramp(index))
            };
            // A load that acts from the start has jumped there, so a blow that ends at once keeps its length.
            let mut jumps: Vec<Corner> = [0.0].into_iter().chain(times).map(jump).collect();
            measure_gaps(&mut jumps);
            jumps.retain(|corner| schedule.distance_to_row(corner.time) > ON_ROW * schedule.dt);
            self.all.extend(jumps);
        }
        self.all.sort_with(|a, b| a.time.total_cmp(&b.time));
    }

    pub fn all(&self) -> &[Corner] {
        &self.all
    }

    /// Those at or after `start`, and before `end`. A time that differs from either only by rounding is that time.
    pub fn between(&self, start: f64, end: f64) -> &[Corner] {
        let passed = |time| Side::Before.keys_passed(&self.all, |corner| corner.time, time);
        &self.all[passed(start)..passed(end).max(passed(start))]
    }

    /// The latest corner of a ramp at or before `time`.
    pub fn latest_of_ramp(&self, ramp: usize, time: f64) -> Option<&Corner> {
        let corners = &self.of_ramps[ramp];
        corners[..Side::After.keys_passed(corners, |corner| corner.time, time)].last()
    }
}

fn coordinates(key: &Keyframe) -> [f64; 9] {
    let parts = [key.offset, key.turn, key.center];
    std::array::from_fn(|index| parts[index / 3][index % 3])
}

/// The corners among `keys`, which are times with their values, in order of time.
fn find<const N: usize>(keys: &[(f64, [f64; N])], of: CornerOf) -> Vec<Corner> {
    let size = |values: [f64; N]| values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let largest = keys.iter().map(|key| size(key.1)).fold(0.0, f64::max);
    let instants: Vec<&[(f64, [f64; N])]> = keys.chunk_by(|a, b| a.0 == b.0).collect();
    let mut corners = Vec::new();
    let mut before = [0.0; N];
    for (index, instant) in instants.iter().enumerate() {
        let ((time, first), (_, last)) = (instant[0], instant[instant.len() - 1]);
        let after: [f64; N] = match instants.get(index + 1) {
            Some([(next_time, next), ..]) => {
                std::array::from_fn(|k| (next[k] - last[k]) / (next_time - time))
            }
            _ => [0.0; N],
        };
        let bend = size(std::array::from_fn(|k| after[k] - before[k]));
        let is_jump = first != last;
        if is_jump || bend > STRAIGHT * size(after).max(size(before)) {
            let is_extreme = is_jump || before.iter().zip(after).map(|(a, b)| a * b).sum::<f64>() <= 0.0;
            corners.push(Corner { is_jump, is_extreme, bend: bend / largest, ..Corner::alone(time, of) });
        }
        before = after;
    }
    measure_gaps(&mut corners);
    corners
}

fn measure_gaps(corners: &mut [Corner]) {
    let inner = corners.windows(2).map(|pair| pair[1].time - pair[0].time);
    let spans: Vec<f64> = [f64::INFINITY].into_iter().chain(inner).chain([f64::INFINITY]).collect();
    for (corner, spans) in corners.iter_mut().zip(spans.windows(2)) {
        corner.gap = spans[0].min(spans[1]);
        corner.ahead = spans[1];
    }
    // A jump is often typed as two keys that are a hair apart.
    for (first, spans) in spans.windows(3).enumerate() {
        let (flank, outside) = (&mut corners[first..first + 2], spans[0].min(spans[2]));
        if outside >= STEEP_FLANK * spans[1] && !flank.iter().any(|corner| corner.is_jump) {
            flank.iter_mut().for_each(|corner| corner.gap = outside);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_ramp(keys: &[[f64; 2]]) -> Vec<Corner> {
        let keys: Vec<_> = keys.iter().map(|&[time, factor]| (time, [factor])).collect();
        find(&keys, CornerOf::Ramp(0))
    }

    #[test]
    fn keys_along_a_line_are_no_corners() {
        let corners =
            of_ramp(&[[0.0, 0.0], [1.0, 0.0], [2.0, 1.0], [3.0, 2.0], [4.0, 5.0], [4.0, 0.0], [9.0, 0.0]]);
        let found: Vec<_> =
            corners.iter().map(|own| (own.time, own.gap, own.is_jump, own.is_extreme)).collect();
        assert_eq!(found, [(1.0, 2.0, false, true), (3.0, 1.0, false, false), (4.0, 1.0, true, true)]);
    }

    #[test]
    fn a_steep_flank_is_one_corner_and_a_blow_is_not() {
        let gaps = |keys: &[[f64; 2]]| of_ramp(keys).iter().map(|corner| corner.gap).collect::<Vec<_>>();
        let hair = 1.0 / 1024.0;
        assert_eq!(gaps(&[[1.0, 0.0], [1.0 + hair, 1.0]]), [f64::INFINITY; 2]);
        assert_eq!(gaps(&[[1.0, 0.0], [1.0 + hair, 1.0], [1.0 + 2.0 * hair, 0.0]]), [hair; 3]);
        assert_eq!(gaps(&[[1.0, 0.0], [1.0, 1.0], [1.0 + hair, 1.0], [1.0 + hair, 0.0]]), [hair; 2]);
    }
}
