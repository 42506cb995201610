//! The one solver behind every implicit scheme.
//!
//! A stage asks for the acceleration a with M a = f(u, v), where u and v are linear in a. Its solution
//! minimises an incremental potential, so each update goes through a line search.

mod approach;
mod contact;
mod convergence;
mod floating;
mod krylov;
mod line_search;
mod linearized;
mod log;
mod pool;
mod predictor;
mod renewal;
mod sensitivity;
mod stage;
mod start;
mod tangent;
mod untangle;
mod warp;

pub use log::Iterate;
pub use pool::{Pool, SavedPool};
pub use stage::{Stage, Weights};

use crate::linear::Lbfgs;
use crate::math::dense;
use crate::model::{Forces, Model, State};
use contact::Contacts;
use convergence::{Accuracy, Scales, Trend};
use krylov::Krylov;
use line_search::Step;
use log::Log;
use predictor::Predictor;
use serde::{Deserialize, Serialize};
use stage::Point;
use std::collections::BTreeMap;
use std::sync::Arc;
use tangent::Tangent;

/// How far an update's decrement is reduced with the exact Jacobian, and in how many iterations at most.
const KRYLOV_REDUCTION: f64 = 1e-4;
const MOST_KRYLOV_ITERATIONS: usize = 30;

/// The most updates that pins and obstacles wait for, when a barrier has held them up.
const LONGEST_PAUSE: usize = 20;

/// A larger factor takes longer to make than it saves, and in double precision over 2.4 GB. A larger model is not even analysed.
const MOST_FACTOR_ENTRIES: usize = 300_000_000;
const MOST_ANALYSED_NODES: usize = 1_000_000;

/// How the linear systems of a stage are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LinearMethod {
    /// L-BFGS on a Cholesky factor that is kept across steps and turned with the body.
    #[default]
    Auto,
    /// Newton's method, with a new Cholesky factor for each iteration.
    Cholesky,
    /// Newton's method, with preconditioned conjugate gradients.
    Cg,
    /// L-BFGS on the constant factor of projective dynamics. A fit converges that method's steps by it.
    #[serde(skip)]
    Projective,
    /// L-BFGS on rough multigrid solves with a matrix that is kept and turned. `Auto` becomes this in a large model.
    #[serde(skip)]
    Multigrid,
}

impl LinearMethod {
    fn settled_for(self, model: &Model) -> Self {
        let is_large = || {
            model.nodes.rest.len() > MOST_ANALYSED_NODES || model.analysis().entries() > MOST_FACTOR_ENTRIES
        };
        if self == Self::Auto && is_large() { Self::Multigrid } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub linear: LinearMethod,
    pub tolerance: f64,
    pub max_iterations: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { linear: LinearMethod::Auto, tolerance: 1e-4, max_iterations: 500 }
    }
}

/// The work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// Updates of the unknowns in implicit solves.
    pub newton_iterations: u64,
    /// Solves with a factor, and iterations of conjugate gradients.
    pub linear_iterations: u64,
    /// Numeric Cholesky factorisations, failed ones included.
    pub factorizations: u64,
    /// Symbolic factorisations that were made again, since bodies touched in new places.
    pub reanalyses: u64,
    /// Evaluations of all the forces.
    pub force_evaluations: u64,
    /// Steps that were taken again with a smaller size.
    pub rejected_steps: u64,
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
        }
    }
}

/// Why a step gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SolveFailure {
    /// `solver.max_iterations` were not enough.
    #[error("the solve did not converge within solver.max_iterations")]
    IterationLimit,
    /// No step along Newton's direction lowers the incremental potential.
    #[error("the line search found no step that lowers the incremental potential")]
    Stalled,
    /// The matrix cannot be factorised, even with its negative eigenvalues removed.
    #[error("the matrix is singular to working precision")]
    Singular,
    /// The forces or their Jacobian are not finite.
    #[error("the forces are not finite")]
    NotFinite,
    /// There is no equilibrium, since the loads do not balance on a body that the pins leave free.
    #[error("the loads push a body that no pin holds in that direction")]
    Unheld,
    /// Under the barrier, pins or obstacles could not get to their places, or a pin let go of nodes that are inside something.
    #[error("the pins or the obstacles leave a body no room")]
    NoRoom,
    /// No adaptive step was short enough for its tolerance.
    #[error("the adaptive step fell below 1e-12 of the duration")]
    StepVanished,
}

pub struct StageSolver {
    model: Arc<Model>,
    settings: Settings,
    tangent: Tangent,
    lbfgs: Lbfgs,
    krylov: Krylov,
    contacts: Option<Contacts>,
    /// One for each stage of a step.
    predictors: BTreeMap<usize, Predictor>,
    /// The elastic energy of the latest solution.
    last_energy: f64,
    /// The diagonal of the box around the rest shape.
    extent: f64,
    pub log: Log,
    current: Point,
    trial: Point,
    direction: Vec<f64>,
    scratch: Vec<f64>,
    step: Vec<f64>,
    counts: Counts,
}

impl StageSolver {
    pub fn new(model: &Arc<Model>, settings: Settings) -> Self {
        let (size, (low, high)) = (model.unknowns(), crate::mesh::bounds(&model.nodes.rest));
        Self {
            tangent: Tangent::new(model, settings.linear),
            lbfgs: Lbfgs::new(size),
            krylov: Krylov::new(model),
            contacts: Contacts::new(model),
            predictors: BTreeMap::new(),
            last_energy: 0.0,
            extent: (high - low).norm().max(model.element_size),
            log: Log::default(),
            current: Point::new(size),
            trial: Point::new(size),
            direction: vec![0.0; size],
            scratch: vec![0.0; size],
            step: vec![0.0; size],
            counts: Counts::default(),
            model: model.clone(),
            settings,
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts + self.tangent.counts
    }

    /// Solves `stage` to convergence, and returns its state with the forces there.
    pub fn solve(&mut self, stage: &Stage) -> Result<(&State, &Forces), SolveFailure> {
        match self.converge(stage).err() {
            None => Ok((&self.current.state, &self.current.forces)),
            Some(failure) => Err(if self.is_held_up() { SolveFailure::NoRoom } else { failure }),
        }
    }

    fn converge(&mut self, stage: &Stage) -> Result<(&State, &Forces), SolveFailure> {
        self.log.begin(self.tangent.counts);
        self.tangent.begin_stage(stage.weights);
        self.start(stage)?;
        self.log.record(&self.model, &self.current.gradient, self.tangent.counts);
        self.lbfgs.clear();
        let (mut trend, mut pause) = (Trend::default(), 0);
        for _ in 0..self.settings.max_iterations {
            let has_arrived = pause == 0 && self.approach(stage)?;
            let scales = self.rescale(stage);
            let (decrement, accuracy) = self.choose_direction(&scales)?;
            if decrement == 0.0 && has_arrived {
                return self.finish_at_round_off(stage, &scales);
            } else if decrement == 0.0 {
                pause = 0;
                continue;
            }
            self.counts.newton_iterations += 1;
            trend.record(decrement);
            let slope =
                if accuracy.is_at_round_off() { decrement } else { self.make_exact(stage, decrement)? };
            let step = self.search(stage, slope, accuracy)?;
            if step.is_some() {
                self.follow_contacts(stage);
            }
            self.log.record(&self.model, &self.current.gradient, self.tangent.counts);
            if !has_arrived {
                // Pushing on before the bodies have given way would only crush the gaps.
                let has_given_way = step.is_none_or(|step| step.length >= 1.0) || pause == LONGEST_PAUSE;
                (trend, pause) = (Trend::default(), if has_given_way { 0 } else { pause + 1 });
                self.tangent.renewal.count_iteration(step.map_or(0.0, |step| step.length));
                continue;
            }
            let is_settled =
                |step: Step| scales.is_settled(trend.remaining_error(step.softness), &self.direction);
            let converged = accuracy.is_enough()
                && step.is_some_and(is_settled)
                && scales.is_balanced(&self.model, &self.current.gradient);
            if converged {
                return Ok(self.finish(stage));
            }
            if accuracy.is_at_round_off() && (step.is_none() || trend.is_stagnant()) {
                return self.finish_at_round_off(stage, &scales);
            }
            match step {
                None if self.tangent.renewal.is_fresh() && self.lbfgs.is_empty() => {
                    return Err(SolveFailure::Stalled);
                }
                None => self.tangent.renewal.expire(),
                Some(step) => self.tangent.renewal.count_iteration(step.length),
            }
        }
        Err(SolveFailure::IterationLimit)
    }

    /// Takes the scales of `current`, and holds the linear solver to them.
    fn rescale(&mut self, stage: &Stage) -> Scales {
        let scales = Scales::new(
            &self.model,
            self.settings.tolerance,
            stage.weights,
            self.tangent.diagonal_norms(),
            &self.current,
        );
        self.tangent.residual_goal = scales.linear_residual;
        scales
    }

    /// Sets `direction` to the update d = −H⁻¹g, and returns the decrement gᵀH⁻¹g.
    fn choose_direction(&mut self, scales: &Scales) -> Result<(f64, Accuracy), SolveFailure> {
        // A factor that is due for renewal can still show that the solve is over.
        if !self.tangent.renewal.is_due()
            || (self.tangent.is_worth_a_last_solve() && !self.tangent.renewal.is_expired())
        {
            let (decrement, accuracy) = self.propose(scales)?;
            if !self.tangent.renewal.is_due() || accuracy.is_enough() {
                return Ok((decrement, accuracy));
            }
        }
        self.tangent.renew(self.current.state.kinematics())?;
        self.lbfgs.clear();
        self.propose(scales)
    }

    fn propose(&mut self, scales: &Scales) -> Result<(f64, Accuracy), SolveFailure> {
        dense::assign(&mut self.direction, [&self.current.gradient], |[gradient]| -gradient);
        let at = self.current.state.kinematics();
        let solved = self.lbfgs.apply(&mut self.direction, |x| self.tangent.solve(at, x))?;
        let decrement = -dense::dot(&self.direction, &self.current.gradient);
        if !decrement.is_finite() {
            return Err(SolveFailure::NotFinite);
        }
        Ok((decrement, if solved { scales.judge(decrement, &self.direction) } else { Accuracy::Unknown }))
    }

    /// With viscosity or pressure even a fresh tangent lacks the unsymmetric part of the Jacobian, and Newton's method
    /// would crawl where a body turns fast. In a stage hard enough to need a new tangent, this puts that part
    /// into `direction`, if it then still leads downhill, and returns the `decrement` along it.
    fn make_exact(&mut self, stage: &Stage, decrement: f64) -> Result<f64, SolveFailure> {
        let is_viscous = self.model.has_viscous_bodies() && !stage.weights.is_static();
        // The tangent of contact is inexact on purpose.
        let is_unsymmetric = (is_viscous || self.model.has_followers()) && self.current.state.touch.is_idle();
        if !is_unsymmetric || !self.tangent.renewal.was_renewed_in_stage() {
            return Ok(decrement);
        }
        dense::assign(self.krylov.begin(), [&self.current.gradient], |[gradient]| -gradient);
        self.scratch.fill(0.0);
        for _ in 0..MOST_KRYLOV_ITERATIONS {
            let left = self.krylov.iterate(
                &mut self.tangent,
                self.current.state.kinematics(),
                stage.weights,
                &mut self.scratch,
            )?;
            if left.is_none_or(|left| left < KRYLOV_REDUCTION * decrement) {
                break;
            }
        }
        let exact = -dense::dot(&self.scratch, &self.current.gradient);
        if exact < 0.5 * decrement {
            return Ok(decrement);
        }
        std::mem::swap(&mut self.direction, &mut self.scratch);
        Ok(exact)
    }

    /// Updates can shrink no further. In an equilibrium that may be because a force has nothing to push against.
    fn finish_at_round_off(
        &mut self,
        stage: &Stage,
        scales: &Scales,
    ) -> Result<(&State, &Forces), SolveFailure> {
        if stage.weights.is_static() && !scales.is_balanced(&self.model, &self.current.gradient) {
            return Err(if self.tangent.floating.is_empty() {
                SolveFailure::Stalled
            } else {
                SolveFailure::Unheld
            });
        }
        Ok(self.finish(stage))
    }

    fn finish(&mut self, stage: &Stage) -> (&State, &Forces) {
        self.tangent.renewal.end_stage(stage.index);
        self.last_energy = self.current.forces.elastic_energy;
        if let Some(predictor) = self.predictors.get_mut(&stage.index) {
            predictor.record(&self.current.shift, &self.model.mass);
        }
        (&self.current.state, &self.current.forces)
    }
}
