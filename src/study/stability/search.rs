//! The critical step, by bisection below the first failure of a scan.

use super::trial::{Criterion, StabilityTrial, TrialOutcome};
use crate::error::Result;

/// The bracket is narrowed to this fraction of the step.
const PRECISION: f64 = 1e-3;

/// Where the scan's smallest step fails, the search goes on down by this factor, this many times, while
/// a trial stays within this many steps.
const DESCENT: f64 = 4.0;
const MOST_DESCENTS: usize = 15;
const MOST_STEPS: u64 = 200_000;

pub struct CriticalStep {
    /// The largest step found stable below the first failure: infinite if none failed, 0 if all did.
    pub dt: f64,
    /// How the step just above it failed.
    pub limited_by: Option<TrialOutcome>,
    /// The further trials that this took.
    pub trials: Vec<StabilityTrial>,
}

/// Stability need not be monotone in the step, so the bracket comes from the whole `scan`.
pub fn critical_step(
    scan: &[StabilityTrial],
    rule: &Criterion,
    attempt: impl Fn(f64) -> Result<StabilityTrial>,
) -> Result<CriticalStep> {
    let failures = scan.iter().filter(|trial| trial.outcome != TrialOutcome::Stable);
    let Some(first_failure) = failures.min_by(|a, b| a.dt.total_cmp(&b.dt)) else {
        return Ok(CriticalStep { dt: f64::INFINITY, limited_by: None, trials: Vec::new() });
    };
    let mut failed = first_failure.dt;
    let stable = scan.iter().map(|trial| trial.dt).filter(|&dt| dt < failed).fold(0.0, f64::max);
    let mut critical =
        CriticalStep { dt: stable, limited_by: Some(first_failure.outcome), trials: Vec::new() };
    let is_affordable =
        |dt| rule.schedule(dt).is_ok_and(|schedule| schedule.steps <= MOST_STEPS.max(rule.min_steps));
    while failed > critical.dt * (1.0 + PRECISION) {
        let dt = if critical.dt > 0.0 { (critical.dt * failed).sqrt() } else { failed / DESCENT };
        if critical.dt == 0.0 && (critical.trials.len() == MOST_DESCENTS || !is_affordable(dt)) {
            break;
        }
        let trial = attempt(dt)?;
        match trial.outcome {
            TrialOutcome::Stable => critical.dt = dt,
            failure => {
                failed = dt;
                critical.limited_by = Some(failure);
            }
        }
        critical.trials.push(trial);
    }
    Ok(critical)
}
