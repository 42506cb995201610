//! Newton's method and its quasi-Newton variants: the one solver behind every implicit scheme.
//!
//! A stage asks for the acceleration a with M a = f(u, v), where u and v are linear in a. Its solution
//! minimises an incremental potential, so each update goes through a line search.

mod circulatory;
mod conserving;
mod constraint;
mod convergence;
mod counts;
mod coupled;
mod driving;
mod exchange;
mod first_guess;
mod krylov;
mod line_search;
mod linearized;
mod log;
mod newton;
mod pool;
mod preconditioner;
mod predictor;
mod sensitivity;
mod settings;
mod shifted;
mod stage;
mod untangle;

pub use conserving::{ConservingStep, FirstIterate};
pub use constraint::{Impulses, StepConstraint, Unconstrained};
pub use counts::Counts;
pub use coupled::{CoupledStages, StageCoupling};
pub use exchange::Exchange;
pub use log::Iterate;
pub use pool::{SolverCache, SolverPool};
pub use sensitivity::LinearizedStage;
pub use settings::{ConstantFactor, LinearMethod, Settings, SolverTable};
pub use shifted::ShiftedInverse;
pub use stage::{Stage, Weights};

use crate::error::SolveFailure;
use crate::linalg::Lbfgs;
use crate::model::{Forces, Model, State};
use krylov::Krylov;
use log::SolveLog;
use newton::Newton;
use preconditioner::Preconditioner;
use predictor::Predictor;
use stage::Candidate;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The key of the predictor that the stages share.
const OF_STAGES: usize = 0;

/// What is kept from one stage to the next: the factor, the predictors and scratch space.
pub struct StageSolver {
    model: Arc<Model>,
    settings: Settings,
    preconditioner: Preconditioner,
    lbfgs: Lbfgs,
    krylov: Krylov,
    /// One for all the stages, and one for each series of linear solves.
    predictors: BTreeMap<usize, Predictor>,
    /// The elastic energy of the latest solution.
    last_energy: f64,
    /// If `current` holds a solution: the time at which its step began, and its stage's index.
    solved: Option<(f64, usize)>,
    /// The diagonal of the box around the rest shape.
    extent: f64,
    pub log: SolveLog,
    /// Whether a stage that fails is tried again in shorter increments, which may be cheaper than going on with it.
    pub is_divisible: bool,
    current: Candidate,
    trial: Candidate,
    direction: Vec<f64>,
    scratch: Vec<f64>,
    step: Vec<f64>,
    counts: Counts,
}

impl StageSolver {
    pub fn new(model: &Arc<Model>, settings: &Settings) -> Self {
        let size = model.dofs();
        let (low, high) = crate::mesh::bounds(&model.nodes.rest);
        Self {
            preconditioner: Preconditioner::new(model, settings),
            lbfgs: Lbfgs::new(size),
            krylov: Krylov::new(model),
            predictors: BTreeMap::new(),
            last_energy: 0.0,
            solved: None,
            extent: (high - low).norm().max(model.element_size),
            log: SolveLog::default(),
            is_divisible: false,
            current: Candidate::new(size),
            trial: Candidate::new(size),
            direction: vec![0.0; size],
            scratch: vec![0.0; size],
            step: vec![0.0; size],
            counts: Counts::default(),
            model: model.clone(),
            settings: settings.clone(),
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts + self.preconditioner.counts()
    }

    /// Solves `stage` to convergence, and returns its state with the forces there.
    pub fn solve(
        &mut self,
        stage: &Stage,
        constraint: &mut dyn StepConstraint,
    ) -> Result<(&State, &Forces), SolveFailure> {
        Newton { solver: self, stage, constraint, slack: 1.0 }.converge_from(None)?;
        self.finish(stage);
        self.solved = Some((stage.start.time, stage.index));
        Ok((&self.current.state, &self.current.forces))
    }

    /// Takes the scales of `current`, and holds the linear solver to them.
    fn tolerances(&mut self, weights: Weights) -> convergence::Tolerances {
        self.scaled_tolerances(weights, 1.0)
    }

    /// The same for this `multiple` of the tolerance.
    fn scaled_tolerances(&mut self, weights: Weights, multiple: f64) -> convergence::Tolerances {
        let diagonal = self.preconditioner.matrix().diagonal_norms;
        let tolerances = convergence::Tolerances::new(
            &self.model,
            multiple * self.settings.tolerance,
            weights,
            diagonal,
            &self.current,
        );
        self.preconditioner.set_residual_goal(tolerances.linear_residual);
        tolerances
    }

    /// Learns from the solution that `current` now holds.
    fn finish(&mut self, stage: &Stage) {
        self.preconditioner.policy.end_stage(stage.index);
        self.last_energy = self.current.forces.elastic_energy;
        self.record_for_prediction(stage);
    }
}
