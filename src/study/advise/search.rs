//! The fewest steps in which an integrator reaches an error.

use crate::error::Result;
use serde::{Deserialize, Serialize};

/// The count is found to 2^(1/16), or 4%.
const BISECTIONS: usize = 4;

/// Below this error, a method's order predicts how many more steps it needs.
const ASYMPTOTIC_ERROR: f64 = 0.1;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Attempt {
    pub steps: u64,
    pub error: f64,
    pub seconds: f64,
}

pub struct Search {
    pub target: f64,
    pub order: u32,
    pub least_steps: u64,
    pub most_steps: u64,
}

impl Search {
    /// Doubles the steps until the target is met twice running, since an error at one instant can be small by
    /// luck, then bisects. `None` if that would take more than `most_steps`.
    pub fn run(&self, mut attempt: impl FnMut(u64) -> Result<Attempt>) -> Result<Option<Attempt>> {
        let (mut steps, mut too_few) = (self.least_steps, self.least_steps);
        let (mut candidate, mut last_error): (Option<Attempt>, f64) = (None, f64::INFINITY);
        let mut enough = loop {
            if candidate.is_none() && steps > self.most_steps {
                return Ok(None);
            }
            let tried = attempt(steps)?;
            if tried.error <= self.target {
                match candidate {
                    Some(confirmed) => break confirmed,
                    None => candidate = Some(tried),
                }
            } else if self.is_hopeless(last_error, tried) {
                return Ok(None);
            } else {
                (candidate, too_few) = (None, steps);
            }
            (steps, last_error) = (2 * steps, tried.error);
        };
        for _ in 0..BISECTIONS {
            let middle = (too_few as f64 * enough.steps as f64).sqrt().round() as u64;
            if middle > too_few && middle < enough.steps {
                let tried = attempt(middle)?;
                if tried.error <= self.target { enough = tried } else { too_few = middle }
            }
        }
        Ok(Some(enough))
    }

    /// Whether the error has settled to its order, and at that rate needs far too many steps.
    fn is_hopeless(&self, last_error: f64, tried: Attempt) -> bool {
        let order = f64::from(self.order);
        let is_settled =
            tried.error < ASYMPTOTIC_ERROR && ((last_error / tried.error).log2() - order).abs() < 0.25;
        is_settled
            && tried.steps as f64 * (tried.error / self.target).powf(order.recip())
                > 4.0 * self.most_steps as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fewest(most_steps: u64, error: impl Fn(f64) -> f64) -> Option<u64> {
        let search = Search { target: 1e-4, order: 2, least_steps: 1, most_steps };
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
