//! How implicit stages are solved, and the `[solver]` table that sets it.

use super::Weights;
use crate::input::{Count, Fraction};
use crate::linalg::{Indefinite, LinearSolver};
use crate::model::Model;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the linear systems of a stage are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LinearMethod {
    /// L-BFGS on a Cholesky factor that is kept across steps and turned with the body.
    #[default]
    Auto,
    /// Newton's method, with a new Cholesky factor by faer for each iteration, on one thread.
    Cholesky,
    /// Newton's method, with preconditioned conjugate gradients.
    Cg,
    /// L-BFGS on rough multigrid solves with a matrix that is kept and turned. `Auto` becomes this in a large model.
    #[serde(skip)]
    Multigrid,
}

/// A larger factor takes longer to make than it saves, and in double precision over 2.4 GB. A larger model is not even analysed.
const MOST_FACTOR_ENTRIES: usize = 300_000_000;
const MOST_ANALYSED_NODES: usize = 1_000_000;

impl LinearMethod {
    /// What it becomes in a model with these `nodes`, whose factor has these `entries`.
    pub fn in_model_of(self, nodes: usize, entries: impl FnOnce() -> usize) -> Self {
        let is_large = || nodes > MOST_ANALYSED_NODES || entries() > MOST_FACTOR_ENTRIES;
        if self == Self::Auto && is_large() { Self::Multigrid } else { self }
    }
}

/// Makes a solver for a matrix that stands in for the stage's own, and does not depend on the motion.
pub type ConstantFactor = fn(&Model, Weights) -> Result<Box<dyn LinearSolver>, Indefinite>;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub linear: LinearMethod,
    /// With one, the solver is L-BFGS on that factor, in place of `linear`.
    pub constant_factor: Option<ConstantFactor>,
    pub tolerance: f64,
    pub max_iterations: u64,
}

impl Default for Settings {
    fn default() -> Self {
        SolverTable::default().settings()
    }
}

/// How implicit steps are solved.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table [solver]")]
pub struct SolverTable {
    linear: LinearMethod,
    /// The largest last update of a solve, relative to the motion that its forces cause.
    tolerance: Fraction,
    /// For one solve.
    max_iterations: Count,
}

impl Default for SolverTable {
    fn default() -> Self {
        Self { linear: LinearMethod::Auto, tolerance: Fraction(1e-4), max_iterations: Count(500) }
    }
}

impl SolverTable {
    pub fn with_tolerance(&self, tolerance: f64) -> Self {
        Self { tolerance: Fraction(tolerance), ..self.clone() }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            linear: self.linear,
            constant_factor: None,
            tolerance: self.tolerance.0,
            max_iterations: self.max_iterations.0,
        }
    }
}
