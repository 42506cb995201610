//! How far the matrix of a bonded body goes from the exact one towards its projection.
//!
//! A compressed sheet buckles, so its exact matrix is seldom definite. The projection drops all that compression
//! softens, and Newton's method then crawls along each wrinkle. So the matrix goes only as far as it must to be
//! factorised, and further after an update that overshot, as a trust region would.

use serde::{Deserialize, Serialize};

/// The share changes by this factor, and is zero below the least.
const FACTOR: f64 = 4.0;
const LEAST: f64 = 0.01;

/// The share to try once the exact matrix has failed.
const FIRST: f64 = 0.25;

/// An update that is cut below this part of itself has overshot.
const OVERSHOT: f64 = 0.3;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Blend {
    /// Of the projection: in the factor, and to be tried first in the next.
    pub share: f64,
    pub next: f64,
}

impl Blend {
    /// The shares to try, in order. The last is 1.
    pub fn trials(self) -> impl Iterator<Item = f64> {
        std::iter::successors(Some(self.next), |&share| (share < 1.0).then(|| raised(share)))
    }

    /// After an update that the energy cut to this `part` of what was free.
    pub fn heed(&mut self, part: f64) {
        let lowered = Some(self.share / FACTOR).filter(|&share| share >= LEAST).unwrap_or(0.0);
        self.next = if part < OVERSHOT { raised(self.share) } else { lowered };
    }
}

fn raised(share: f64) -> f64 {
    if share == 0.0 { FIRST } else { (FACTOR * share).min(1.0) }
}
