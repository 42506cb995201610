//! Runs at given values of the parameters, with their residuals and the derivatives of those.

use super::partials::{Constants, Partials, term_without_gradient};
use super::trajectory::{FitStepping, Trajectory};
use super::{FitParameter, Target};
use crate::error::{Error, Result, SolveFailure};
use crate::integrate::{KeyCorners, Schedule};
use crate::linalg::colours;
use crate::math::{Random, dense, parallel};
use crate::model::{Model, Side};
use crate::scene::Scene;
use nalgebra::DMatrix;
use std::sync::Arc;

/// Partials are read off scenes this far to either side, in the parameters' variables.
const NUDGE: f64 = 1e-5;

/// What a parameter changes is found up to this far from the first guess, where no factor is zero by chance.
const JITTER: f64 = 1e-3;

/// Above this loss a run may be in a wrong minimum, even if its residuals look like noise.
pub(super) const LARGE_LOSS: f64 = 0.04;

/// With residuals above this fraction of the motion, a fit has found nothing.
const FAILED: f64 = 0.8;

/// What each vector of a tape costs beside its entries, in entries.
const VECTOR_OVERHEAD: usize = 30;

/// The scene with these values of the parameters.
pub type SceneFactory<'a> = dyn Fn(&[f64]) -> Result<Scene> + Send + Sync + 'a;

/// Why a run has no result.
#[derive(Debug, thiserror::Error)]
pub enum RunFailure {
    #[error("{0}")]
    Refused(#[from] Error),
    #[error("a force has vanished")]
    Vanished,
    #[error("a force that has no gradient has appeared")]
    Appeared,
    #[error("{0}")]
    Unsolved(#[from] SolveFailure),
}

/// Why a parameter cannot be fitted.
pub struct Unfittable {
    /// Its place among the parameters.
    pub place: usize,
    pub cause: String,
}

pub struct FitProblem<'a> {
    pub parameters: Vec<FitParameter>,
    pub target: Target,
    build: Box<SceneFactory<'a>>,
    /// The scene at the first guess, and its [`Constants::starts`].
    first: Arc<Scene>,
    layout: Vec<usize>,
    pub stepping: FitStepping,
    /// Parameters that change no constant in common, each with the places of those that it does change.
    groups: Vec<Vec<(usize, Vec<u32>)>>,
    changes_mass: bool,
}

/// One run, at these values of the variables.
pub struct FitRun {
    pub variables: Vec<f64>,
    pub trajectory: Trajectory,
    pub residuals: Vec<f64>,
    /// For each parameter. They are found when a derivative is first asked for.
    partials: Vec<Partials>,
}

impl FitRun {
    pub fn loss(&self) -> f64 {
        dense::dot(&self.residuals, &self.residuals)
    }

    /// Whether it misses the `target` by much, and not as noise would.
    pub fn is_poor(&self, target: &Target) -> bool {
        self.has_failed() || (self.loss() > LARGE_LOSS && !target.is_noise(&self.residuals))
    }

    /// Whether it explains next to nothing of the target.
    pub fn has_failed(&self) -> bool {
        self.loss().sqrt() > FAILED
    }

    /// The slope of the loss by each residual.
    pub fn loss_slopes(&self) -> Vec<f64> {
        self.residuals.iter().map(|residual| 2.0 * residual).collect()
    }
}

fn require_gradients(model: &Model) -> Result<(), String> {
    match term_without_gradient(model) {
        Some(name) => Err(format!("it could change `{name}`, which has no gradient yet")),
        None => Ok(()),
    }
}

impl<'a> FitProblem<'a> {
    /// `first` is the scene that `build` gives at the first guess.
    pub fn new(
        parameters: Vec<FitParameter>,
        target: Target,
        build: Box<SceneFactory<'a>>,
        first: Arc<Scene>,
        stepping: FitStepping,
    ) -> Result<Self, Unfittable> {
        require_gradients(&first.model).map_err(|cause| Unfittable { place: 0, cause })?;
        let layout = Constants::of(&first).starts;
        let mut problem = Self {
            parameters,
            target,
            build,
            first,
            layout,
            stepping,
            groups: Vec::new(),
            changes_mass: false,
        };
        let noise = Random::new(0).vector(problem.parameters.len());
        let jitter: Vec<f64> = noise.iter().map(|own| JITTER * (0.75 + 0.25 * own)).collect();
        let jittered = problem.sibling(&jitter).map_err(|cause| problem.culprit(&jitter, cause))?;
        let constants = Constants::of(&jittered);
        let changes = parallel::map(0..jitter.len(), |place| {
            let mut variables = jitter.clone();
            variables[place] *= 0.5;
            let scene = problem.sibling(&variables).map_err(|cause| Unfittable { place, cause })?;
            let places = constants.changes(&Constants::of(&scene));
            if places.is_empty() {
                let cause =
                    "it changes no force, mass or velocity, so the run does not depend on it".to_owned();
                return Err(Unfittable { place, cause });
            }
            Ok((place, places))
        });
        let changes = changes.into_iter().collect::<Result<Vec<_>, _>>()?;
        problem.changes_mass =
            changes.iter().flat_map(|(_, places)| places).any(|&place| constants.is_mass(place));
        problem.groups = colours(changes, |(_, places)| places);
        Ok(problem)
    }

    /// The parameter whose own move is refused, where these `variables` together were for this `cause`.
    fn culprit(&self, variables: &[f64], cause: String) -> Unfittable {
        let alone = |place: usize| {
            let mut own = vec![0.0; variables.len()];
            own[place] = variables[place];
            self.sibling(&own).err().map(|cause| Unfittable { place, cause })
        };
        (0..variables.len()).find_map(alone).unwrap_or(Unfittable { place: 0, cause })
    }

    /// The scene at `variables`, if it differs from the first in its constants alone.
    fn sibling(&self, variables: &[f64]) -> Result<Scene, String> {
        let scene = (self.build)(&self.values(variables))
            .map_err(|error| format!("it cannot be varied smoothly: {error}"))?;
        require_gradients(&scene.model)?;
        let (own, first) = (&scene.model, &self.first.model);
        // A blow that lies between two steps shows only at its keys.
        let keys = [own, first].map(|model| KeyCorners::new(model));
        let times = || {
            (0..=self.stepping.schedule.steps)
                .step_by(self.stepping.schedule.steps.div_ceil(1000) as usize)
                .map(|step| self.stepping.schedule.step(step).0)
                .chain(keys.iter().flat_map(KeyCorners::all).map(|corner| corner.time))
        };
        let moves_alike = |time: f64| {
            let mut pairs = own.pins.iter().zip(&first.pins);
            pairs.all(|(own, first)| {
                let [a, b] = [own, first]
                    .map(|pin| pin.motion.pose(time, Side::Before).carry(pin.center.add_scalar(1.0)));
                (a, &own.held, own.until) == (b, &first.held, first.until)
            })
        };
        let changed = if own.nodes.rest != first.nodes.rest {
            "the rest shape"
        } else if !times().all(moves_alike) {
            "a pin"
        } else if !times().all(|time| {
            own.loads
                .factors(time, Side::Before)
                .zip(first.loads.factors(time, Side::Before))
                .all(|(own, first)| own == first)
        }) {
            "a ramp"
        } else if Constants::of(&scene).starts != self.layout {
            return Err("at its first guess a force is left out; give it one that is not zero".to_owned());
        } else {
            return Ok(scene);
        };
        Err(format!("it changes {changed}, which has no gradient yet"))
    }

    pub fn values(&self, variables: &[f64]) -> Vec<f64> {
        self.parameters
            .iter()
            .zip(variables)
            .map(|(parameter, &variable)| parameter.value(variable))
            .collect()
    }

    /// Roughly, the memory that a run on `schedule` keeps.
    pub fn bytes_of_run(&self, schedule: Schedule) -> f64 {
        let (model, times) = (&self.first.model, &self.target.times);
        let entries =
            self.stepping.vectors_of_step(model, self.changes_mass) * (model.dofs() + VECTOR_OVERHEAD);
        8.0 * entries as f64 * (times[times.len() - 1] / schedule.dt).ceil()
    }

    /// A run as far as the first `rows` of the target.
    pub fn run(&self, variables: &[f64], rows: usize, schedule: Schedule) -> Result<FitRun, RunFailure> {
        let scene = Arc::new((self.build)(&self.values(variables))?);
        scene.model.reuse_sparsity(&self.first.model);
        let trajectory =
            Trajectory::new(&scene, &self.stepping, schedule, &self.target.times[..rows], self.changes_mass)?;
        let residuals = trajectory.residuals(&self.target, rows);
        Ok(FitRun { variables: variables.to_vec(), trajectory, residuals, partials: Vec::new() })
    }

    fn find_partials(&self, run: &mut FitRun) -> Result<(), RunFailure> {
        if !run.partials.is_empty() {
            return Ok(());
        }
        let mut partials: Vec<Partials> = self.parameters.iter().map(|_| Partials::default()).collect();
        for group in &self.groups {
            let nudged = |nudge: f64| {
                let mut variables = run.variables.clone();
                for (place, _) in group {
                    variables[*place] += nudge;
                }
                (self.build)(&self.values(&variables))
            };
            let (behind, ahead) = parallel::join(|| nudged(-NUDGE), || nudged(NUDGE));
            let scenes = [behind?, ahead?];
            if scenes.iter().any(|scene| term_without_gradient(&scene.model).is_some()) {
                return Err(RunFailure::Appeared);
            }
            let sides = scenes.each_ref().map(Constants::of);
            if sides.iter().any(|side| side.starts != self.layout) {
                return Err(RunFailure::Vanished);
            }
            for (place, changed) in group {
                partials[*place] = Partials::between(&sides, 2.0 * NUDGE, changed);
            }
        }
        run.partials = partials;
        Ok(())
    }

    /// The gradient of `seeds` · residuals, by the variables.
    pub fn gradient(&self, run: &mut FitRun, seeds: &[f64]) -> Result<Vec<f64>, RunFailure> {
        self.find_partials(run)?;
        Ok(run.trajectory.gradient(&self.target, seeds, &run.partials)?)
    }

    /// The Jacobian of the residuals, by the variables.
    pub fn jacobian(&self, run: &mut FitRun) -> Result<DMatrix<f64>, RunFailure> {
        self.find_partials(run)?;
        Ok(run.trajectory.jacobian(&self.target, run.residuals.len(), &run.partials)?)
    }
}
