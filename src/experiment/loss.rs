//! The loss of a fit, for an optimiser of the caller's own.

use super::Experiment;
use crate::analysis::fit::{FitProblem, FitRun, RunFailure};
use crate::config::Registry;
use crate::error::{Error, Result};
use crate::format::counted;
use crate::machine::WorkerPool;
use crate::study::{self, Job, Options};
use std::sync::Arc;

/// How far the run of a `fit` study is from its target, as a function of the fit's variables.
/// [`Experiment::loss`] makes one.
///
/// Each variable is 0 at the first guess, and a change of 1 is a large one: a modulus is searched by its logarithm,
/// Poisson's ratio by that of the bulk over the shear modulus, and any other key by its own size. The loss is the sum of
/// the squares of the residuals. It is 1 for a body that does not move.
///
/// The latest run is kept, so a derivative at the same variables makes no other.
pub struct Loss {
    problem: FitProblem<'static>,
    latest: Option<FitRun>,
    warnings: Vec<String>,
    pool: Arc<WorkerPool>,
}

impl Experiment {
    /// The loss of its `fit` study, at the steps that the study would start with. Nothing is written, so of `options`
    /// only `threads` and `interrupt` count.
    pub fn loss(&self, registry: &Registry, options: &Options) -> Result<Loss> {
        options.refuse_results()?;
        let pool = Arc::new(options.pool()?);
        pool.run(|| {
            let files = Arc::new(self.files());
            let registry = registry.with_module(&self.document, &files)?;
            let mut job = Job::new(self.document.clone(), &registry, &files, &self.name, options)?;
            let problem = study::fit_problem(&mut job, &files)?;
            Ok(Loss { problem, latest: None, warnings: job.warnings.into_vec(), pool: pool.clone() })
        })
    }
}

impl Loss {
    /// The dotted key of each variable.
    pub fn keys(&self) -> Vec<String> {
        self.problem.parameters.iter().map(|parameter| parameter.key.clone()).collect()
    }

    /// What the study would warn of before its first run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The value of each key at these `variables`.
    pub fn values(&self, variables: &[f64]) -> Result<Vec<f64>> {
        self.require_fitting(variables)?;
        Ok(self.problem.values(variables))
    }

    /// The run less the target, row by row and each row column by column, over the size of the target's motion.
    pub fn residuals(&mut self, variables: &[f64]) -> Result<Vec<f64>> {
        self.with_run(variables, |_, run| Ok(run.residuals.clone()))
    }

    /// The loss, and its gradient by the adjoint of the steps. The cost does not grow with the number of variables.
    pub fn value_and_gradient(&mut self, variables: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.with_run(variables, |problem, run| Ok((run.loss(), problem.gradient(run, &run.loss_slopes())?)))
    }

    /// For each variable, the derivative of every residual by it.
    pub fn jacobian(&mut self, variables: &[f64]) -> Result<Vec<Vec<f64>>> {
        self.with_run(variables, |problem, run| {
            Ok(problem.jacobian(run)?.column_iter().map(|column| column.iter().copied().collect()).collect())
        })
    }

    fn require_fitting(&self, variables: &[f64]) -> Result<()> {
        let parameters = &self.problem.parameters;
        let cause = if variables.len() != parameters.len() {
            format!("it has {}, and was given {}", counted(parameters.len(), "variable"), variables.len())
        } else if let Some(place) = variables.iter().position(|variable| !variable.is_finite()) {
            format!("the variable of {} is not finite", parameters[place].key)
        } else {
            return Ok(());
        };
        Err(Error::new("the loss", cause))
    }

    fn with_run<T: Send>(
        &mut self,
        variables: &[f64],
        read: impl FnOnce(&FitProblem, &mut FitRun) -> Result<T, RunFailure> + Send,
    ) -> Result<T> {
        self.require_fitting(variables)?;
        let (problem, kept) = (&self.problem, self.latest.take().filter(|run| run.variables == variables));
        let (run, found) = self.pool.run(|| {
            let fail = |failure| match failure {
                RunFailure::Refused(error) => error,
                failure => {
                    Error::new("the loss", format!("the run at these values failed: {failure}")).failed()
                }
            };
            let mut run = match kept {
                Some(run) => run,
                None => problem
                    .run(variables, problem.target.times.len(), problem.stepping.schedule)
                    .map_err(fail)?,
            };
            let found = read(problem, &mut run).map_err(fail)?;
            Ok((run, found))
        })?;
        self.latest = Some(run);
        Ok(found)
    }
}
