//! The methods that move nodes onto constraints for a fixed number of iterations: projective dynamics, PBD, XPBD and
//! follow-the-leader.
//!
//! They do not converge, and do not claim to. Each reports how far it ends from backward Euler's equations.

mod bonds;
mod elements;
mod equations;
mod following;
mod leader;
mod positions;
mod projective;
mod replicas;
mod rules;
mod sweeps;
mod touching;

pub use replicas::{Replicas, SharedFactor};
pub use rules::{Family, Global, GlobalSolver, Leader, Preset, Rules};

use super::{Integrator, Nature, Sealed, System};
use crate::model::{Model, State};
use crate::newton::SolveFailure;
use leader::Followers;
use positions::Positions;
use std::sync::Arc;
use std::time::Instant;

enum Stepper {
    Positions(Box<Positions>),
    Leader(Box<Followers>),
}

pub struct Constrained {
    rules: Rules,
    /// With the model and the substep that it was made for.
    stepper: Option<(Stepper, Arc<Model>, f64)>,
}

impl Constrained {
    pub fn new(rules: Rules) -> Self {
        Self { rules, stepper: None }
    }
}

/// When each substep of the step between two times ends.
fn substep_ends(start: f64, end: f64, substeps: u64) -> impl Iterator<Item = f64> {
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
        let (rules, substep, began) = (self.rules, dt / self.rules.substeps as f64, Instant::now());
        self.stepper.take_if(|(_, model, own)| !Arc::ptr_eq(model, &system.model) || *own != substep);
        let (stepper, ..) = match &mut self.stepper {
            Some(stepper) => stepper,
            empty => {
                let stepper = match rules.family {
                    Family::Leader(leader) => Stepper::Leader(Box::new(Followers::new(
                        &system.model,
                        leader,
                        rules.substeps,
                        substep,
                    ))),
                    _ => Stepper::Positions(Box::new(Positions::new(system, rules, substep)?)),
                };
                empty.insert((stepper, system.model.clone(), substep))
            }
        };
        match stepper {
            // Only the first step of a run pays for the factor and the colours.
            Stepper::Positions(positions) => {
                positions.step(system, from, to, if from.time == 0.0 { began } else { Instant::now() })
            }
            Stepper::Leader(followers) => followers.step(system, from, to),
        }
        system.own_counts.newton_iterations += rules.iterations * rules.substeps;
        Ok(())
    }

    fn end_weight(&self) -> f64 {
        1.0
    }

    fn nature(&self, _: Sealed) -> Nature {
        Nature::Constrained(self.rules)
    }
}
