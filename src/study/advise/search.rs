//! The fewest steps in which an integrator reaches an error.

use crate::error::Result;
use serde::{Deserialize, Serialize};

/// The number of steps is found to this ratio, in at most so many runs.
const PRECISION: f64 = 1.04;
const MOST_REFINEMENTS: usize = 5;

/// Below this error, a method's order predicts how many more steps it needs.
const ASYMPTOTIC_ERROR: f64 = 0.1;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Attempt {
    pub steps: u64,
    pub error: f64,
    pub seconds: f64,
}

pub struct StepSearch {
    pub target: f64,
    pub order: u32,
    pub least_steps: u64,
    pub most_steps: u64,
}

impl StepSearch {
    /// Doubles the steps until the target is met, then narrows the gap. An error at one instant can be small by
    /// luck, so it must have fallen at the method's order, or else hold at twice the steps too.
    /// `None` if that would take more than `most_steps`.
    pub fn run(&self, mut attempt: impl FnMut(u64) -> Result<Attempt>) -> Result<Option<Attempt>> {
        let (mut steps, mut too_few) = (self.least_steps, self.least_steps);
        let (mut candidate, mut last_error): (Option<Attempt>, f64) = (None, f64::INFINITY);
        let (mut enough, is_settled) = loop {
            if candidate.is_none() && steps > self.most_steps {
                return Ok(None);
            }
            let tried = attempt(steps)?;
            let is_settled = tried.error < ASYMPTOTIC_ERROR
                && ((last_error / tried.error).log2() - f64::from(self.order)).abs() < 0.25;
            match candidate {
                _ if tried.error > self.target || tried.error.is_nan() => {
                    candidate = None;
                    too_few = steps;
                }
                Some(confirmed) => break (confirmed, is_settled),
                None if is_settled => break (tried, true),
                None => candidate = Some(tried),
            }
            if is_settled && self.needed(tried) > 2.0 * self.most_steps as f64 {
                return Ok(None);
            }
            steps *= 2;
            last_error = tried.error;
        };
        for round in 0..MOST_REFINEMENTS {
            let fewest = if is_settled { self.needed(enough).max(too_few as f64) } else { too_few as f64 };
            let guess = if is_settled && round == 0 {
                fewest * PRECISION.sqrt()
            } else {
                (fewest * enough.steps as f64).sqrt()
            };
            let middle = guess.round() as u64;
            if fewest * PRECISION < enough.steps as f64 && middle > too_few && middle < enough.steps {
                let tried = attempt(middle)?;
                if tried.error <= self.target { enough = tried } else { too_few = middle }
            }
        }
        Ok(Some(enough))
    }

    /// The steps at which the error meets the target, if it follows the method's order from `known`.
    fn needed(&self, known: Attempt) -> f64 {
        known.steps as f64 * (known.error / self.target).powf(f64::from(self.order).recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fewest(most_steps: u64, error: impl Fn(f64) -> f64) -> Option<u64> {
        let search = StepSearch { target: 1e-4, order: 2, least_steps: 1, most_steps };
        search
            .run(|steps| Ok(Attempt { steps, error: error(steps as f64), seconds: 0.0 }))
            .unwrap()
            .map(|found| found.steps)
    }

    #[test]
    fn it_finds_the_threshold_past_a_lucky_step_and_keeps_its_budget() {
        let lucky = |steps: f64| if steps == 8.0 { 0.0 } else { steps.powi(-2) };
        assert!((100..=104).contains(&fewest(1000, lucky).unwrap()));
        assert_eq!(fewest(50, lucky), None);
    }
}
