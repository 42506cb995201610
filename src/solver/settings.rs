//! How implicit stages are solved, and the `[solver]` table that sets it.

use super::Weights;
use crate::input::{Count, Fraction, canonical};
use crate::linalg::{Indefinite, LinearSolver, NewSparseSolver};
use crate::model::Model;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// How the linear systems of a stage are solved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinearMethod {
    /// L-BFGS on a Cholesky factor that is kept across steps and turned with the body.
    Auto,
    /// Newton's method, with a new Cholesky factor by faer for each iteration, on one thread.
    Cholesky,
    /// Newton's method, with preconditioned conjugate gradients.
    Cg,
    /// L-BFGS on rough multigrid solves with a matrix that is kept and turned. `Auto` becomes this in a large model.
    Multigrid,
    /// Newton's method, with [`Settings::added_solver`].
    Added,
}

/// A larger factor takes longer to make than it saves, and in double precision over 2.4 GB. A larger model is not even analysed.
const MOST_FACTOR_ENTRIES: usize = 300_000_000;
const MOST_ANALYSED_NODES: usize = 1_000_000;

impl LinearMethod {
    /// The built-in values of `solver.linear`.
    pub const NAMED: [(&str, Self); 3] =
        [("auto", Self::Auto), ("cholesky", Self::Cholesky), ("cg", Self::Cg)];

    /// Any other `name` stands for an added solver.
    pub fn named(name: &str) -> Self {
        Self::NAMED.iter().find(|(own, _)| *own == name).map_or(Self::Added, |&(_, method)| method)
    }

    /// What it becomes in a model with these `nodes`, whose factor has these `entries`.
    pub fn in_model_of(self, nodes: usize, entries: impl FnOnce() -> usize) -> Self {
        let is_large = || nodes > MOST_ANALYSED_NODES || entries() > MOST_FACTOR_ENTRIES;
        if self == Self::Auto && is_large() { Self::Multigrid } else { self }
    }
}

/// Makes a solver for a matrix that stands in for the stage's own, and does not depend on the motion.
pub type ConstantFactor = fn(&Model, Weights) -> Result<Box<dyn LinearSolver>, Indefinite>;

#[derive(Clone)]
pub struct Settings {
    pub linear: LinearMethod,
    /// What [`LinearMethod::Added`] solves with.
    pub added_solver: Option<NewSparseSolver>,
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
    /// `auto` keeps a Cholesky factor, and turns it with the body. `cholesky`, `cg` and a solver of your own are for Newton's method.
    #[serde(deserialize_with = "canonical_name")]
    #[schemars(extend("examples" = ["auto", "cholesky", "cg"]))]
    pub linear: String,
    /// The largest last update of a solve, relative to the motion that its forces cause.
    tolerance: Fraction,
    /// For one solve.
    max_iterations: Count,
}

fn canonical_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map(|name| canonical(&name))
}

impl Default for SolverTable {
    fn default() -> Self {
        Self { linear: "auto".to_owned(), tolerance: Fraction(1e-4), max_iterations: Count(500) }
    }
}

impl SolverTable {
    pub fn with_tolerance(&self, tolerance: f64) -> Self {
        Self { tolerance: Fraction(tolerance), ..self.clone() }
    }

    /// Without any added solver, which only the registry knows.
    pub fn settings(&self) -> Settings {
        Settings {
            linear: LinearMethod::named(&self.linear),
            added_solver: None,
            constant_factor: None,
            tolerance: self.tolerance.0,
            max_iterations: self.max_iterations.0,
        }
    }
}
