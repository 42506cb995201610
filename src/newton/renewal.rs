//! When to factorise again. Decisions rest on counts of work, never on a clock, so runs repeat exactly.

use crate::model::Model;
use serde::{Deserialize, Serialize};

/// A line search that cuts an update below this share shows that the factor no longer fits.
const SHORTEST_TRUSTED_STEP: f64 = 0.2;

/// A factor that is due may still finish a solve that seems to be over, within this many iterations.
const GRACE: usize = 8;

const STAGES_TOLD_APART: usize = 8;

#[derive(Clone, Deserialize, Serialize)]
pub struct Renewal {
    /// What a factorisation costs, in iterations.
    price: usize,
    /// The iterations that the factor is allowed in this stage. It halves with each renewal, so that a
    /// hard stage ends up in full Newton.
    patience: usize,
    /// Iterations with this factor in this stage.
    iterations: usize,
    /// The fewest iterations that each stage of a step has taken on this factor, and the sum of their later excess.
    fewest: [usize; STAGES_TOLD_APART],
    excess: usize,
    renewed_in_stage: bool,
    expired: bool,
}

impl Renewal {
    /// For every iteration: Newton's method.
    pub fn always() -> Self {
        Self::at_price(1)
    }

    /// For a factor that does not depend on the motion.
    pub fn never() -> Self {
        Self::at_price(usize::MAX / 4)
    }

    pub fn when_it_pays(model: &Model) -> Self {
        // A factorisation does about eight multiply-adds in the time that a solve does one.
        let (factorization, solve) = model.analysis().operations();
        Self::at_price(8 + (factorization / (8.0 * solve)) as usize)
    }

    /// Making the levels takes about as long as this many rough solves with them.
    pub fn for_multigrid() -> Self {
        Self::at_price(10)
    }

    fn at_price(price: usize) -> Self {
        Self {
            price,
            patience: price,
            iterations: 0,
            fewest: [usize::MAX; STAGES_TOLD_APART],
            excess: 0,
            renewed_in_stage: false,
            expired: true,
        }
    }

    pub fn begin_stage(&mut self) {
        (self.patience, self.iterations, self.renewed_in_stage) = (self.price, 0, false);
    }

    pub fn count_iteration(&mut self, step_length: f64) {
        self.iterations += 1;
        self.expired |= step_length < SHORTEST_TRUSTED_STEP || self.iterations > self.patience + GRACE;
    }

    /// Once staleness has cost as many iterations as a new factor would, it is time for one.
    pub fn end_stage(&mut self, index: usize) {
        let fewest = &mut self.fewest[index % STAGES_TOLD_APART];
        *fewest = self.iterations.min(*fewest);
        self.excess += self.iterations - *fewest;
        self.expired |= self.excess > self.price || self.price == 1;
    }

    /// A factor for other weights costs an iteration or so in every stage, which no comparison of stages shows.
    pub fn count_misfit(&mut self) {
        self.excess += 1;
    }

    pub fn expire(&mut self) {
        self.expired = true;
    }

    pub fn renewed(&mut self) {
        let patience = if self.renewed_in_stage { self.patience.div_ceil(2) } else { self.patience };
        *self = Self { patience, renewed_in_stage: true, expired: false, ..Self::at_price(self.price) };
    }

    pub fn price(&self) -> usize {
        self.price
    }

    pub fn is_expired(&self) -> bool {
        self.expired
    }

    pub fn is_due(&self) -> bool {
        self.expired || self.iterations >= self.patience
    }

    pub fn was_renewed_in_stage(&self) -> bool {
        self.renewed_in_stage
    }

    /// Whether the factor was made at the present point.
    pub fn is_fresh(&self) -> bool {
        self.renewed_in_stage && self.iterations == 0 && !self.expired
    }
}
