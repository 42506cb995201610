//! Limited-memory BFGS: corrects an approximate inverse by the curvature met in the latest steps.

use crate::math::dense;

const MEMORY: usize = 12;

/// A step s, the change y of the gradient over it, and sᵀy.
struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

pub struct Lbfgs {
    /// Oldest first. Those past `used` are spare storage.
    pairs: Vec<Pair>,
    used: usize,
    size: usize,
}

impl Lbfgs {
    pub fn new(size: usize) -> Self {
        Self { pairs: Vec::new(), used: 0, size }
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// Learns from a `step` that took the gradient from `before` to `after`, and returns sᵀy.
    /// A step that met no positive curvature is not kept.
    pub fn record(&mut self, step: &[f64], before: &[f64], after: &[f64]) -> f64 {
        let curvature = dense::sum_of([step, before, after], |[step, before, after]| step * (after - before));
        if curvature > 0.0 {
            if self.used == MEMORY {
                self.pairs.rotate_left(1);
                self.used -= 1;
            } else if self.used == self.pairs.len() {
                self.pairs.push(Pair { step: vec![0.0; self.size], change: vec![0.0; self.size], curvature });
            }
            let pair = &mut self.pairs[self.used];
            dense::copy(&mut pair.step, step);
            dense::assign(&mut pair.change, [before, after], |[before, after]| after - before);
            pair.curvature = curvature;
            self.used += 1;
        }
        curvature
    }

    /// The two-loop recursion, around `inverse`.
    pub fn apply<R>(&self, x: &mut [f64], inverse: impl FnOnce(&mut [f64]) -> R) -> R {
        let mut shares = [0.0; MEMORY];
        for (pair, share) in self.pairs[..self.used].iter().zip(&mut shares).rev() {
            *share = dense::dot(&pair.step, x) / pair.curvature;
            dense::add_scaled(x, -*share, &pair.change);
        }
        let result = inverse(x);
        for (pair, share) in self.pairs[..self.used].iter().zip(shares) {
            let correction = share - dense::dot(&pair.change, x) / pair.curvature;
            dense::add_scaled(x, correction, &pair.step);
        }
        result
    }
}
