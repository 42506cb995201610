//! The properties of a method that runs and studies branch on.

use crate::model::Term;
use crate::solver::ConstantFactor;

/// The default is that of a scheme that steps by the forces alone.
#[derive(Clone, Copy)]
pub struct MethodInfo {
    /// For a method that stops at a fixed count, converged or not. It reports its residual in backward Euler's equations.
    pub fixed_effort: Option<FixedEffort>,
    /// Picks the terms that it enforces in its own way, whatever their stiffness. They have no forces and no energy.
    pub is_replaced: Option<fn(&dyn Term) -> bool>,
    /// Whether it resolves contact within its own iterations, so that it carries only `projection`.
    pub projects_contact: bool,
    /// Whether a step that fails, or that gains or loses energy, is divided. It then needs no `dt`.
    pub divides_steps: bool,
    /// Whether its fixed effort goes into sweeps that take every force implicitly, those of loads and contact too.
    pub sweeps_forces: bool,
    /// Whether it is implicit, and yet solves no stage.
    pub solves_no_stage: bool,
    /// For a method whose step on one oscillator depends on the others: the most that its spectrum may be measured on at once.
    pub most_oscillators: Option<usize>,
    /// Whether `State::memory` is part of the motion, and so survives a jump of a load or the release of a pin.
    pub keeps_memory: bool,
    /// Whether its steps depend on when the run ends.
    pub reads_duration: bool,
    /// Whether a study of every integrator leaves it out, unless a scheme names it.
    pub is_opt_in: bool,
    /// Whether it is defined on linear tetrahedra alone, which are then the default.
    pub needs_linear_elements: bool,
    /// Why it takes no adaptive steps. The text follows its name.
    pub no_adaptive_steps: Option<&'static str>,
    /// Why it has no amplification matrix, and so no predicted stability limit. The text follows its name.
    pub no_spectrum: Option<&'static str>,
    pub adjoint: Adjoint,
    /// Unless it is implicit: what follows "no effect", for a key of `[solver]`.
    pub no_solver: &'static str,
    /// Unless it iterates: why it has no solve to study. The text follows its name.
    pub no_iterations: &'static str,
    /// Unless it iterates: the work of one step, as the viewer shows it.
    pub step_work: &'static str,
}

impl Default for MethodInfo {
    fn default() -> Self {
        Self {
            fixed_effort: None,
            is_replaced: None,
            projects_contact: false,
            divides_steps: false,
            sweeps_forces: false,
            solves_no_stage: false,
            most_oscillators: None,
            keeps_memory: false,
            reads_duration: false,
            is_opt_in: false,
            needs_linear_elements: false,
            no_adaptive_steps: None,
            no_spectrum: None,
            adjoint: Adjoint::None,
            no_solver: "on an explicit integrator",
            no_iterations: "is explicit",
            step_work: "explicit",
        }
    }
}

impl MethodInfo {
    /// Whether it projects positions onto constraints, so that the stretch which it leaves is compliance.
    pub fn is_position_based(&self) -> bool {
        self.fixed_effort.is_some() && !self.sweeps_forces
    }

    /// The number of substeps in each step.
    pub fn substeps(&self) -> u64 {
        self.fixed_effort.map_or(1, |effort| effort.substeps)
    }
}

#[derive(Clone, Copy)]
pub struct FixedEffort {
    /// In each step.
    pub substeps: u64,
    /// In each substep. `None` for a method that makes one pass by design.
    pub iterations: Option<u64>,
}

/// How a fit differentiates the steps of a method.
#[derive(Clone, Copy)]
pub enum Adjoint {
    /// It has no gradient.
    None,
    /// Stage by stage, as a [general linear method](crate::integrate::schemes::is_general_linear).
    OfStages,
    /// The same, if a run shows it to be one.
    IfGeneralLinear,
    /// Each substep converges to backward Euler on this `factor`, so the `unused_keys` of its scheme have no effect.
    OnConstantFactor { factor: ConstantFactor, unused_keys: &'static [&'static str] },
}
