//! Anderson acceleration of an iteration x ← x + d(x). Where d is linear, it is GMRES (Walker and Ni 2011).

use crate::math::dense;
use std::collections::VecDeque;

/// The most differences that are kept.
const MEMORY: usize = 10;

/// A difference of which less than this fraction is new is dependent on the others.
const LEAST_NEW: f64 = 1e-7;

/// An update that grows by this factor shows that the differences have misled.
const SETBACK: f64 = 2.0;

/// An update d and the point x + d that it leads to, or differences of those.
#[derive(Clone)]
struct Advance {
    update: Vec<f64>,
    image: Vec<f64>,
}

pub struct Anderson<'a> {
    /// Of the norm. They repeat along a longer vector.
    weights: &'a [f64],
    /// Their updates are orthonormal.
    differences: VecDeque<Advance>,
    latest: Option<Advance>,
}

impl<'a> Anderson<'a> {
    pub fn new(weights: &'a [f64]) -> Self {
        Self { weights, differences: VecDeque::new(), latest: None }
    }

    /// Takes `x` to the combination of x + `update` and the earlier such points whose own update should be least.
    pub fn advance(&mut self, x: &mut [f64], update: &[f64]) {
        dense::add_scaled(x, 1.0, update);
        if let Some(mut earlier) = self.latest.replace(Advance { update: update.to_vec(), image: x.to_vec() })
        {
            if self.norm(update) > SETBACK * self.norm(&earlier.update) {
                self.differences.clear();
            }
            dense::add_scaled(&mut earlier.update, -1.0, update);
            dense::add_scaled(&mut earlier.image, -1.0, x);
            self.remember(earlier);
        }
        for difference in &self.differences {
            dense::add_scaled(x, -self.dot(&difference.update, update), &difference.image);
        }
    }

    fn remember(&mut self, mut new: Advance) {
        if self.differences.len() == MEMORY {
            self.differences.pop_front();
        }
        let whole = self.norm(&new.update);
        for old in &self.differences {
            let overlap = self.dot(&old.update, &new.update);
            dense::add_scaled(&mut new.update, -overlap, &old.update);
            dense::add_scaled(&mut new.image, -overlap, &old.image);
        }
        let rest = self.norm(&new.update);
        if rest > LEAST_NEW * whole {
            dense::scale(&mut new.update, rest.recip());
            dense::scale(&mut new.image, rest.recip());
            self.differences.push_back(new);
        } else {
            self.differences.clear();
        }
    }

    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        let parts = a.chunks(self.weights.len()).zip(b.chunks(self.weights.len()));
        parts.map(|(a, b)| dense::sum_of([a, b, self.weights], |[a, b, weight]| a * b * weight)).sum()
    }

    fn norm(&self, x: &[f64]) -> f64 {
        self.dot(x, x).sqrt()
    }
}
