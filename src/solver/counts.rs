//! Counts of work, which unlike times are the same on every run.

use serde::{Deserialize, Serialize};

/// The work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// Updates of the DOFs in implicit solves.
    pub newton_iterations: u64,
    /// Solves with a factor, and iterations of conjugate gradients.
    pub linear_iterations: u64,
    /// Numeric Cholesky factorisations, failed ones included.
    pub factorizations: u64,
    /// Symbolic factorisations that were made again, since the sparsity pattern grew.
    pub reanalyses: u64,
    /// Evaluations of all the forces.
    pub force_evaluations: u64,
    /// Steps that were taken again with a smaller size.
    pub rejected_steps: u64,
    /// Steps that backward Euler took again, since the constraint would have added energy or the solve had failed.
    pub retaken_steps: u64,
    /// Steps that `auto` divided.
    pub divided_steps: u64,
    /// The parts in which it took those.
    pub parts: u64,
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            newton_iterations: self.newton_iterations + other.newton_iterations,
            linear_iterations: self.linear_iterations + other.linear_iterations,
            factorizations: self.factorizations + other.factorizations,
            reanalyses: self.reanalyses + other.reanalyses,
            force_evaluations: self.force_evaluations + other.force_evaluations,
            rejected_steps: self.rejected_steps + other.rejected_steps,
            retaken_steps: self.retaken_steps + other.retaken_steps,
            divided_steps: self.divided_steps + other.divided_steps,
            parts: self.parts + other.parts,
        }
    }
}
