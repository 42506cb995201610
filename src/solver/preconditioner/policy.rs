//! The refactorisation policy: when to factorise again. Decisions rest on counts of work, never on a clock, so runs repeat exactly.

use crate::linalg::SymbolicFactor;
use serde::{Deserialize, Serialize};

/// A line search that cuts an update below this fraction shows that the factor no longer fits.
const SHORTEST_TRUSTED_STEP: f64 = 0.2;

/// A factor that is due may still finish a solve that seems to be over, within this many iterations.
const GRACE: usize = 8;

/// A factor that is condensed costs this many times as much, for the columns of its inverse.
const CONDENSED_COST: usize = 2;

/// A factorisation costs at least this many iterations, and hardly more in a body that is as narrow as a chain.
const LEAST_COST: usize = 8;

/// Once a turned factor has not fitted such a body, it has a new one in every iteration of so many stages.
const EAGER_STAGES: usize = 24;

const STAGES_TOLD_APART: usize = 8;

#[derive(Clone, Deserialize, Serialize)]
pub struct RefactorizationPolicy {
    /// What a factorisation costs, in iterations.
    cost: usize,
    /// The iterations that the factor is allowed in this stage. It halves with each refactorisation, so that a
    /// hard stage ends up in full Newton.
    allowance: usize,
    /// Iterations with this factor in this stage.
    iterations: usize,
    /// The fewest iterations that each stage of a step has taken on this factor, and the sum of their later excess.
    fewest: [usize; STAGES_TOLD_APART],
    excess: usize,
    refactorized_in_stage: bool,
    expired: bool,
    /// The stages that are yet to be solved by full Newton.
    #[serde(default)]
    eager_stages: usize,
}

impl RefactorizationPolicy {
    /// For every iteration: Newton's method.
    pub fn always() -> Self {
        Self::at_cost(1)
    }

    /// For a factor that does not depend on the motion.
    pub fn never() -> Self {
        Self::at_cost(usize::MAX / 4)
    }

    pub fn when_it_pays(symbolic: &SymbolicFactor) -> Self {
        // A factorisation does about eight multiply-adds in the time that a solve does one.
        let (factorization, solve) = symbolic.operations();
        Self::at_cost(LEAST_COST + (factorization / (8.0 * solve)) as usize)
    }

    /// Making the levels takes about as long as this many rough solves with them.
    pub fn for_multigrid() -> Self {
        Self::at_cost(10)
    }

    fn at_cost(cost: usize) -> Self {
        Self {
            cost,
            allowance: cost,
            iterations: 0,
            fewest: [usize::MAX; STAGES_TOLD_APART],
            excess: 0,
            refactorized_in_stage: false,
            expired: true,
            eager_stages: 0,
        }
    }

    pub fn begin_stage(&mut self) {
        self.allowance = self.cost;
        self.iterations = 0;
        self.refactorized_in_stage = false;
        if self.eager_stages > 0 {
            self.eager_stages -= 1;
            self.allowance = 1;
            self.expired = true;
        }
    }

    pub fn count_iteration(&mut self, step_length: f64) {
        self.iterations += 1;
        self.expired |= step_length < SHORTEST_TRUSTED_STEP || self.iterations > self.allowance + GRACE;
    }

    /// Once staleness has cost as many iterations as a new factor would, it is time for one.
    pub fn end_stage(&mut self, index: usize) {
        let fewest = &mut self.fewest[index % STAGES_TOLD_APART];
        *fewest = self.iterations.min(*fewest);
        self.excess += self.iterations - *fewest;
        self.expired |= self.excess > self.cost || self.cost == 1;
    }

    /// A factor for other weights costs an iteration or so in every stage, which no comparison of stages shows.
    pub fn count_misfit(&mut self) {
        self.excess += 1;
    }

    pub fn expire(&mut self) {
        self.expired = true;
    }

    /// For a factor that did not fit, however it was turned. In the next steps the same would spoil a good first guess.
    pub fn expire_as_unfit(&mut self, is_static: bool) {
        self.expired = true;
        if !is_static && self.cost == LEAST_COST {
            self.eager_stages = EAGER_STAGES;
        }
    }

    /// A factor that `is_condensed` leaves out what makes a stage hard, so it is not made ever more often.
    pub fn record_refactorization(&mut self, is_condensed: bool) {
        let allowance = match self.refactorized_in_stage {
            _ if is_condensed => CONDENSED_COST * self.cost,
            true => self.allowance.div_ceil(2),
            false => self.allowance,
        };
        let eager_stages = self.eager_stages;
        *self = Self {
            allowance,
            refactorized_in_stage: true,
            expired: false,
            eager_stages,
            ..Self::at_cost(self.cost)
        };
    }

    /// For an update that overshot under a condensed factor, which L-BFGS does not make up for. It counts as several.
    pub fn count_overshoot(&mut self) {
        self.iterations += self.cost / 2;
    }

    /// For a factor that had to be projected, and so is a poor one.
    pub fn shorten_allowance(&mut self) {
        self.allowance = self.allowance.div_ceil(4);
    }

    pub fn cost(&self) -> usize {
        self.cost
    }

    pub fn is_expired(&self) -> bool {
        self.expired
    }

    /// Whether it will be due, once the iteration at hand has been counted.
    pub fn is_spent(&self) -> bool {
        self.expired || self.iterations + 1 >= self.allowance
    }

    pub fn is_due(&self) -> bool {
        self.expired || self.iterations >= self.allowance
    }

    pub fn was_refactorized_in_stage(&self) -> bool {
        self.refactorized_in_stage
    }

    /// Whether the factor was made at the present point.
    pub fn is_fresh(&self) -> bool {
        self.refactorized_in_stage && self.iterations == 0 && !self.expired
    }
}
