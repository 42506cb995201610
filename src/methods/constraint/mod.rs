//! The methods that project nodes onto constraints for a fixed number of iterations: projective dynamics, PBD, XPBD
//! and follow-the-leader.
//!
//! They do not converge, and do not claim to. Each reports how far it ends from backward Euler's equations. All of them
//! need a diagonal mass matrix, and apply the loads as explicit forces.

mod bonds;
mod collisions;
mod compatibility;
mod constraints;
mod elements;
mod equations;
mod follower_contact;
mod following;
mod keys;
mod leader;
mod link_contact;
mod matrix;
mod particle_collisions;
mod particles;
mod positions;
mod projective;
mod replicas;
mod rules;
mod sweeps;

pub(super) use equations::free_mass;
pub(super) use keys::{pbd, projective, require_few_passes, xpbd};
pub use replicas::{Replicas, SharedFactor};
pub use rules::{Family, Global, GlobalSolver, Leader, Preset, Rules};

use super::{Adjoint, FixedEffort, Method, MethodEntry, MethodInfo, SceneView};
use crate::bodies::forces::Springs;
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::model::{Model, State, Term};
use leader::LeaderStepper;
use positions::PositionStepper;
use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

/// The constraint method that some [`Rules`] describe.
pub struct Constrained {
    rules: Rules,
    prepared: Option<PreparedStepper>,
}

/// A stepper, with the model and the length of substep that it was made for.
struct PreparedStepper {
    stepper: ConstraintStepper,
    model: Arc<Model>,
    substep: f64,
}

enum ConstraintStepper {
    Positions(Box<PositionStepper>),
    Leader(Box<LeaderStepper>),
}

impl Constrained {
    pub fn new(rules: Rules) -> Self {
        Self { rules, prepared: None }
    }
}

impl Rules {
    /// The rules of `entry`, if it is a constraint method. This is for the studies of these methods themselves.
    pub fn of(entry: &MethodEntry) -> Option<Self> {
        let method: Box<dyn Any> = (entry.new)();
        method.downcast_ref::<Constrained>().map(|method| method.rules)
    }
}

impl PreparedStepper {
    fn new(system: &mut System, rules: Rules, substep: f64) -> Result<Self, SolveFailure> {
        let stepper = match rules.family {
            Family::Leader(leader) => ConstraintStepper::Leader(Box::new(LeaderStepper::new(
                &system.model,
                leader,
                rules.substeps,
                substep,
            ))),
            _ => ConstraintStepper::Positions(Box::new(PositionStepper::new(system, rules, substep)?)),
        };
        Ok(Self { stepper, model: system.model.clone(), substep })
    }
}

/// The time at which each substep of a step ends.
pub(super) fn substep_ends(start: f64, end: f64, substeps: u64) -> impl Iterator<Item = f64> {
    (1..=substeps).map(move |substep| {
        if substep == substeps { end } else { start + (end - start) * (substep as f64 / substeps as f64) }
    })
}

impl Integrator for Constrained {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let (rules, began) = (self.rules, Instant::now());
        let substep = dt / rules.substeps as f64;
        self.prepared.take_if(|own| !Arc::ptr_eq(&own.model, &system.model) || own.substep != substep);
        let prepared = match &mut self.prepared {
            Some(prepared) => prepared,
            empty => empty.insert(PreparedStepper::new(system, rules, substep)?),
        };
        match &mut prepared.stepper {
            // Only the first step of a run is timed with its factorisation and its colouring.
            ConstraintStepper::Positions(stepper) => {
                stepper.step(system, from, to, if from.time == 0.0 { began } else { Instant::now() })
            }
            ConstraintStepper::Leader(stepper) => stepper.step(system, from, to),
        }
        system.own_counts.newton_iterations += rules.iterations * rules.substeps;
        Ok(())
    }

    fn end_weight(&self) -> f64 {
        1.0
    }
}

fn is_springs(term: &dyn Term) -> bool {
    term.downcast::<Springs>().is_some()
}

impl Method for Constrained {
    fn info(&self) -> MethodInfo {
        let Rules { family, iterations, substeps } = self.rules;
        let iterations = if let Family::Leader(_) = family { None } else { Some(iterations) };
        let adjoint = match family {
            Family::Projective(Global { solver, bounds: None, .. }) => Adjoint::OnConstantFactor {
                factor: matrix::constant_factor,
                unused_keys: match solver {
                    GlobalSolver::Cholesky => &["iterations", "sweeps"],
                    _ => &["iterations", "sweeps", "solver"],
                },
            },
            _ => Adjoint::None,
        };
        MethodInfo {
            fixed_effort: Some(FixedEffort { substeps, iterations }),
            is_replaced: self.rules.replaces_bonds().then_some(is_springs),
            projects_contact: true,
            reads_duration: matches!(
                family,
                Family::Leader(Leader { preset: Preset::Fade | Preset::Combined, .. })
            ),
            is_opt_in: true,
            needs_linear_elements: family.material().is_some(),
            no_adaptive_steps: Some(
                "takes a fixed number of iterations, whose error no estimate of a step sees; give it a `dt`",
            ),
            no_spectrum: Some(
                "has no spectrum of its own: on a single spring projective and xpbd are backward-euler, and the other constraint methods have no stiffness",
            ),
            adjoint,
            no_solver: "on a constraint method, whose parameters go in a [scheme.NAME]",
            ..MethodInfo::default()
        }
    }

    fn refusal(&self, name: &str, scene: SceneView) -> Option<String> {
        compatibility::refusal(name, self.rules.family, scene)
    }

    fn caveats(&self, _name: &str, scene: SceneView) -> Vec<String> {
        compatibility::caveats(self.rules, scene)
    }
}
