//! The convergence history of one solve, for those who ask.

use super::Counts;
use super::convergence::imbalance;
use crate::model::Model;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// Where a solve stood after some iterations. Work and time count from its start.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Iterate {
    /// The root of Σ r²/m.
    pub residual: f64,
    pub seconds: f64,
    pub linear_iterations: u64,
    pub factorizations: u64,
}

#[derive(Default)]
pub struct SolveLog {
    /// Whether the next solve is to be recorded.
    pub is_wanted: bool,
    pub iterates: Vec<Iterate>,
    began: Option<(Instant, Counts)>,
}

impl SolveLog {
    pub fn begin(&mut self, counts: Counts) {
        self.began = self.is_wanted.then(|| (Instant::now(), counts));
    }

    pub fn record(&mut self, model: &Model, residual: &[f64], counts: Counts) {
        let Some((began, before)) = self.began else { return };
        // A factor made for the first guess serves the first iteration, and is charged to that.
        let (seconds, counts) =
            if self.iterates.is_empty() { (0.0, before) } else { (began.elapsed().as_secs_f64(), counts) };
        self.iterates.push(Iterate {
            residual: imbalance(model, residual).sqrt(),
            seconds,
            linear_iterations: counts.linear_iterations - before.linear_iterations,
            factorizations: counts.factorizations - before.factorizations,
        });
    }
}
