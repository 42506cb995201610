//! A quantity against time, in bounded memory.

use super::panel::extremes_by_bucket;
use serde::{Deserialize, Serialize};

const CAPACITY: usize = 16_384;
const BUCKETS: f64 = 2048.0;

/// Pairs of time and value. A full trace keeps only the extremes of each span of time, so nothing is aliased.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Trace {
    pub points: Vec<[f64; 2]>,
}

impl Trace {
    pub fn push(&mut self, time: f64, value: f64) {
        if self.points.len() == CAPACITY {
            self.points = extremes_by_bucket(&self.points, time / BUCKETS);
        }
        self.points.push([time, value]);
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().map(|point| point[1])
    }

    /// The largest magnitude.
    pub fn peak(&self) -> f64 {
        self.values().map(f64::abs).fold(0.0, f64::max)
    }
}
