//! Runs at given values of the parameters, with their misses and the derivatives of those.

use super::influence::{Constants, Influence};
use super::path::Path;
use super::{Parameter, Target};
use crate::error::{Error, Result};
use crate::math::{Random, dense};
use crate::model::Side;
use crate::newton::{Settings, SolveFailure};
use crate::scene::{Scene, Schedule};
use crate::sparse::colours;
use nalgebra::DMatrix;
use rayon::prelude::*;

/// Influences are read off scenes this far to either side, in the parameters' variables.
const NUDGE: f64 = 1e-5;

/// What a parameter changes is found up to this far from the first guess, where no factor is zero by chance.
const JITTER: f64 = 1e-3;

/// The scene with these values of the parameters.
pub type Build<'a> = dyn Fn(&[f64]) -> Result<Scene> + Sync + 'a;

/// Why a run has no result.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Refused(#[from] Error),
    #[error("a force has vanished")]
    Vanished,
    #[error("{0}")]
    Unsolved(#[from] SolveFailure),
}

/// Why the parameter at this place cannot be fitted.
pub struct Unfit(pub usize, pub String);

pub struct Problem<'a> {
    pub parameters: Vec<Parameter>,
    pub target: Target,
    build: &'a Build<'a>,
    /// At the first guess.
    first: &'a Scene,
    layout: Vec<usize>,
    pub settings: Settings,
    schedule: Schedule,
    /// Parameters that change no constant in common, each with the places of those that it does change.
    groups: Vec<Vec<(usize, Vec<u32>)>>,
}

/// One run.
pub struct Trial {
    pub variables: Vec<f64>,
    pub path: Path,
    pub misses: Vec<f64>,
    influences: Vec<Influence>,
}

impl Trial {
    pub fn loss(&self) -> f64 {
        dense::dot(&self.misses, &self.misses)
    }

    /// The slope of the loss by each miss.
    pub fn loss_slopes(&self) -> Vec<f64> {
        self.misses.iter().map(|miss| 2.0 * miss).collect()
    }
}

impl<'a> Problem<'a> {
    pub fn new(
        parameters: Vec<Parameter>,
        target: Target,
        (build, first): (&'a Build<'a>, &'a Scene),
        (settings, schedule): (Settings, Schedule),
    ) -> Result<Self, Unfit> {
        let layout = Constants::of(first).starts;
        let mut problem =
            Self { parameters, target, build, first, layout, settings, schedule, groups: Vec::new() };
        let mut jitter = Random::new(0).vector(problem.parameters.len());
        jitter.iter_mut().for_each(|own| *own = JITTER * (0.75 + 0.25 * *own));
        let jittered = problem.sibling(&jitter).map_err(|cause| problem.culprit(&jitter, cause))?;
        let constants = Constants::of(&jittered);
        let changes = |place: usize| {
            let mut variables = jitter.clone();
            variables[place] *= 0.5;
            match problem.sibling(&variables).map(|scene| constants.changes(&Constants::of(&scene))) {
                Ok(places) if places.is_empty() => Err(Unfit(
                    place,
                    "it changes no force, mass or velocity, so the run does not depend on it".to_owned(),
                )),
                Ok(places) => Ok((place, places)),
                Err(cause) => Err(Unfit(place, cause)),
            }
        };
        let changes: Vec<_> = (0..jitter.len()).into_par_iter().map(changes).collect();
        problem.groups = colours(changes.into_iter().collect::<Result<Vec<_>, _>>()?, |(_, places)| places);
        Ok(problem)
    }

    /// The parameter whose own move is refused, where these `variables` together were for this `cause`.
    fn culprit(&self, variables: &[f64], cause: String) -> Unfit {
        let alone = |place: usize| {
            let mut own = vec![0.0; variables.len()];
            own[place] = variables[place];
            self.sibling(&own).err().map(|cause| Unfit(place, cause))
        };
        (0..variables.len()).find_map(alone).unwrap_or(Unfit(0, cause))
    }

    /// The scene at `variables`, if it differs from the first in its constants alone.
    fn sibling(&self, variables: &[f64]) -> Result<Scene, String> {
        let scene = (self.build)(&self.values(variables))
            .map_err(|error| format!("it cannot be varied smoothly: {error}"))?;
        let (own, first) = (&scene.model, &self.first.model);
        let times = || {
            (0..=self.schedule.steps)
                .step_by(self.schedule.steps.div_ceil(1000) as usize)
                .map(|step| self.schedule.step(step).0)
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
            own.load_factors(time, Side::Before)
                .zip(first.load_factors(time, Side::Before))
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

    /// A run as far as the first `rows` of the target.
    pub fn run(&self, variables: &[f64], rows: usize) -> Result<Trial, Failure> {
        let mut scene = (self.build)(&self.values(variables))?;
        scene.model.share_analysis(&self.first.model);
        let path = Path::new(&mut scene, self.settings, self.schedule, &self.target.times[..rows])?;
        Ok(Trial {
            variables: variables.to_vec(),
            misses: path.misses(&self.target, rows),
            path,
            influences: Vec::new(),
        })
    }

    fn find_influences(&self, trial: &mut Trial) -> Result<(), Failure> {
        if !trial.influences.is_empty() {
            return Ok(());
        }
        let mut influences: Vec<Influence> = self.parameters.iter().map(|_| Influence::default()).collect();
        for group in &self.groups {
            let nudged = |nudge: f64| {
                let mut variables = trial.variables.clone();
                group.iter().for_each(|(place, _)| variables[*place] += nudge);
                (self.build)(&self.values(&variables))
            };
            let (behind, ahead) = rayon::join(|| nudged(-NUDGE), || nudged(NUDGE));
            let scenes = [behind?, ahead?];
            let sides = scenes.each_ref().map(Constants::of);
            if sides.iter().any(|side| side.starts != self.layout) {
                return Err(Failure::Vanished);
            }
            group.iter().for_each(|(place, changed)| {
                influences[*place] = Influence::between(&sides, 2.0 * NUDGE, changed)
            });
        }
        trial.influences = influences;
        Ok(())
    }

    /// Of `seeds` · misses, by the variables.
    pub fn gradient(&self, trial: &mut Trial, seeds: &[f64]) -> Result<Vec<f64>, Failure> {
        self.find_influences(trial)?;
        Ok(trial.path.gradient(&self.target, seeds, &trial.influences)?)
    }

    /// Of the misses, by the variables.
    pub fn jacobian(&self, trial: &mut Trial) -> Result<DMatrix<f64>, Failure> {
        self.find_influences(trial)?;
        Ok(trial.path.jacobian(&self.target, trial.misses.len(), &trial.influences)?)
    }
}
