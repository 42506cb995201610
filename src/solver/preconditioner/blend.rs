//! How far the matrix of a body that wrinkles goes from the exact one towards its semidefinite projection.
//!
//! A compressed sheet buckles, so its exact matrix is seldom definite. The projection drops all that compression
//! softens, and Newton's method then crawls along each wrinkle. So the matrix goes only as far as it must to be
//! factorised, and further after an update that overshot, as a trust region would.

use serde::{Deserialize, Serialize};

/// The weight changes by this factor, and is zero below the least.
const FACTOR: f64 = 4.0;
const LEAST: f64 = 0.01;

/// The weight to try once the exact matrix has failed.
const FIRST: f64 = 0.25;

/// After a failed trial, so many more factors keep the weight that served. The next would most likely fail too.
const HELD_FACTORS: u32 = 3;

/// An update that is cut below this fraction of itself has overshot.
const OVERSHOT: f64 = 0.3;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct ProjectionBlend {
    /// The weight of the projection: in the factor, and to be tried first in the next.
    pub weight: f64,
    pub next: f64,
    /// The factors that are yet to keep this weight, since a lower one has failed.
    #[serde(default)]
    held: u32,
}

impl ProjectionBlend {
    /// The weights to try, in order. The last is 1.
    pub fn trials(self) -> impl Iterator<Item = f64> {
        std::iter::successors(Some(self.next), |&weight| (weight < 1.0).then(|| raised(weight)))
    }

    /// Once this `weight` of its trials has been factorised.
    pub fn settled_at(self, weight: f64) -> Self {
        let held = if weight > self.next { HELD_FACTORS } else { self.held.saturating_sub(1) };
        Self { weight, next: weight, held }
    }

    /// The blend that makes the same factor again.
    pub fn repeated(self) -> Self {
        Self { next: self.weight, ..self }
    }

    /// After an update that the line search cut to this `fraction` of what was feasible.
    pub fn adapt(&mut self, fraction: f64) {
        let lowered = Some(self.weight / FACTOR).filter(|&weight| weight >= LEAST).unwrap_or(0.0);
        self.next = if fraction < OVERSHOT {
            raised(self.weight)
        } else if self.held > 0 {
            self.weight
        } else {
            lowered
        };
    }
}

fn raised(weight: f64) -> f64 {
    if weight == 0.0 { FIRST } else { (FACTOR * weight).min(1.0) }
}
