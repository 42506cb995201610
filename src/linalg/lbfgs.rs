//! Limited-memory BFGS: corrects an approximate inverse by the curvature met in the latest steps.
//!
//! The stage solver wraps an [`Lbfgs`] around its factor. [`minimize_by_lbfgs`] is the whole method, for any [`Objective`].

use crate::math::dense;

const MEMORY: usize = 12;

/// A search ends once this many iterations together have gained less than this fraction of the objective.
const STALL_ITERATIONS: usize = 10;
const LEAST_GAIN: f64 = 1e-4;

/// Armijo's c₁: the fraction of the decrease predicted by the slope that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// A step s, the change y of the gradient over it, and sᵀy.
struct CurvaturePair {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

pub struct Lbfgs {
    /// Oldest first. The pairs past `used` are spare storage.
    pairs: Vec<CurvaturePair>,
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
                self.pairs.push(CurvaturePair {
                    step: vec![0.0; self.size],
                    change: vec![0.0; self.size],
                    curvature,
                });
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
        let mut alphas = [0.0; MEMORY];
        for (pair, alpha) in self.pairs[..self.used].iter().zip(&mut alphas).rev() {
            *alpha = dense::dot(&pair.step, x) / pair.curvature;
            dense::add_scaled(x, -*alpha, &pair.change);
        }
        let result = inverse(x);
        for (pair, alpha) in self.pairs[..self.used].iter().zip(alphas) {
            let correction = alpha - dense::dot(&pair.change, x) / pair.curvature;
            dense::add_scaled(x, correction, &pair.step);
        }
        result
    }
}

/// A function f ≥ 0 to minimise, which keeps its own current point.
pub trait Objective {
    fn value(&self) -> f64;

    /// ∇f at the current point. `None` ends the search.
    fn gradient(&mut self) -> Option<Vec<f64>>;

    /// A change of f that the error of its evaluation could make.
    fn noise(&self) -> f64;

    /// The length of `step` over the longest that is allowed.
    fn relative_length(&self, step: &[f64]) -> f64;

    /// Returns f after `step`, or infinity if it has none there. It moves there if that is at most `goal`.
    fn try_step(&mut self, step: &[f64], goal: f64) -> f64;
}

/// Takes up to so many `iterations`, and returns whether it ended for lack of progress. The first inverse Hessian is
/// γ diag(`scales`)², with γ = sᵀy / yᵀy in the scaled variables.
pub fn minimize_by_lbfgs(objective: &mut dyn Objective, scales: &[f64], iterations: u64) -> bool {
    let Some(mut gradient) = objective.gradient() else { return false };
    let norm_squared =
        |vector: &[f64]| dense::sum_of([vector, scales], |[entry, scale]| (entry * scale).powi(2));
    let mut memory = Lbfgs::new(scales.len());
    // The first step would halve an f that fell as its slope says.
    let mut gamma = 0.5 * objective.value() / norm_squared(&gradient);
    let mut values = vec![objective.value()];
    for _ in 0..iterations {
        let mut step: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        memory.apply(&mut step, |step| {
            dense::update(step, [scales], |step, [scale]| gamma * scale * scale * step)
        });
        let excess = objective.relative_length(&step).max(1.0);
        dense::scale(&mut step, excess.recip());
        if !backtrack(objective, &gradient, &mut step) {
            return true;
        }
        let Some(after) = objective.gradient() else { return false };
        let curvature = memory.record(&step, &gradient, &after);
        let change: Vec<f64> = after.iter().zip(&gradient).map(|(after, before)| after - before).collect();
        gamma = if curvature > 0.0 { curvature / norm_squared(&change) } else { 4.0 * gamma };
        gradient = after;
        let value = objective.value();
        values.push(value);
        if values
            .iter()
            .nth_back(STALL_ITERATIONS)
            .is_some_and(|earlier| earlier - value <= LEAST_GAIN * value)
        {
            return true;
        }
    }
    false
}

/// The line search: shortens `step` until it meets Armijo's condition, and takes it. It gives up, and returns false,
/// once the predicted decrease is noise.
fn backtrack(objective: &mut dyn Objective, gradient: &[f64], step: &mut [f64]) -> bool {
    let start = objective.value();
    let mut predicted = -dense::dot(gradient, step);
    while predicted > objective.noise() {
        let goal = start - SUFFICIENT_DECREASE * predicted;
        let value = objective.try_step(step, goal);
        if value <= goal {
            return true;
        }
        // To the lowest point of the parabola through both values and the slope.
        let alpha = (0.5 * predicted / (value - start + predicted)).clamp(0.1, 0.5);
        dense::scale(step, alpha);
        predicted *= alpha;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Σ (k x_k)², which has no value where x₁ < −1.
    struct Bowl(Vec<f64>);

    impl Objective for Bowl {
        fn value(&self) -> f64 {
            (1..).zip(&self.0).map(|(k, x)| (f64::from(k) * x).powi(2)).sum()
        }

        fn gradient(&mut self) -> Option<Vec<f64>> {
            Some((1..).zip(&self.0).map(|(k, x)| 2.0 * f64::from(k * k) * x).collect())
        }

        fn noise(&self) -> f64 {
            1e-20
        }

        fn relative_length(&self, step: &[f64]) -> f64 {
            dense::max_abs(step)
        }

        fn try_step(&mut self, step: &[f64], goal: f64) -> f64 {
            assert!(dense::max_abs(step) <= 1.0 + 1e-12);
            let moved = Self(self.0.iter().zip(step).map(|(x, step)| x + step).collect());
            let value = if moved.0[0] < -1.0 { f64::INFINITY } else { moved.value() };
            if value <= goal {
                *self = moved;
            }
            value
        }
    }

    #[test]
    fn it_finds_the_bottom_of_a_bowl_in_bounded_steps_or_says_that_it_ran_out() {
        let mut bowl = Bowl(vec![3.0; 10]);
        assert!(!minimize_by_lbfgs(&mut bowl, &[1.0; 10], 2));
        assert!(minimize_by_lbfgs(&mut bowl, &[1.0; 10], 100) && dense::max_abs(&bowl.0) < 1e-8);
    }
}
