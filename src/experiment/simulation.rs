//! An experiment as a [`Simulation`] that the caller steps.

use super::Experiment;
use crate::config::Registry;
use crate::error::{Error, Result};
use crate::input::Document;
use crate::io::hash;
use crate::sim::{Publication, Simulation, StepReport};
use crate::study::{self, Job, Options, TimeStepping};
use std::sync::Arc;

impl Experiment {
    /// Its bodies at time 0, to step, read and change. Nothing is written.
    ///
    /// Under a `static` study each step is an equilibrium. Any other study is left out, with a
    /// [warning](Simulation::warnings), though a sweep of equilibria keeps its `steps`. It fails on bad input, as
    /// [`Self::run`] does, and if the run starts from an equilibrium that is not found.
    ///
    /// The simulation has threads of its own: one for each core, or as many as `RAYON_NUM_THREADS` says.
    ///
    /// An experiment with neither `steps` nor `duration` has no end, and without `dt` its steps are of 0.01 s.
    pub fn simulation(&self, registry: &Registry) -> Result<Simulation> {
        self.simulation_with(registry, &Options::default())
    }

    /// The same with these `options`. Nothing is written, so only their `threads` and `interrupt` count.
    pub fn simulation_with(&self, registry: &Registry, options: &Options) -> Result<Simulation> {
        options.refuse_results()?;
        let pool = Arc::new(options.pool()?);
        pool.run(|| {
            let (mut document, files) = (self.document.clone(), self.files());
            let registry = registry.with_module(&document, &files)?;
            let (spec, study) = study::read(&document)?;
            if !spec.linkage.is_empty() {
                return Err(document.error(
                    "linkage",
                    "a linkage takes no steps in time; run it, or in Rust use `Experiment::linkage`",
                ));
            }
            let mut omission = None;
            if study.is_some_and(|study| !study.is_static_study()) {
                omission = Some(leave_study_out(&mut document, spec.demands.is_static)?);
            }
            let mut job = Job::new(document, &registry, &files, &self.name, options)?;
            if let Some(warning) = omission {
                job.warn(warning.to_owned());
            }
            let stepping = TimeStepping::for_caller(&mut job)?;
            if let Some(warning) = stepping.warning(&job.scene) {
                job.warn(warning);
            }
            job.report_review();
            let simulation = Simulation::new(&job.scene, (stepping.integrator.new)(), stepping.step_control)
                .map_err(|failure| {
                    job.document
                        .error("", format!("the equilibrium at time 0 was not found: {failure}"))
                        .failed()
                })?;
            Ok(simulation.published(Publication {
                pool: pool.clone(),
                experiment: hash(job.identity(job.spec.clone()).as_bytes()),
                integrator: stepping.integrator,
                warnings: job.warnings.into_vec(),
            }))
        })
    }
}

impl Simulation {
    /// Takes `count` steps, and reports the last. They are `dt` seconds long, or else as [`Self::step`] takes them. After
    /// steps of another length, the experiment's own go on from the time that was reached.
    ///
    /// A [`Stop`](crate::Stop) is an error of the kind [`Failed`](crate::ErrorKind::Failed), which says what
    /// `stiffstep run` would. The steps before it stay taken.
    pub fn take_steps(&mut self, count: u64, dt: Option<f64>) -> Result<StepReport> {
        let is_static = self.step_control().is_static();
        match dt {
            _ if count == 0 => return Err(Error::new("count", "must be at least 1")),
            Some(_) if is_static => {
                return Err(Error::new(
                    "dt",
                    "the steps of a static study are equilibria; study.steps sets them",
                ));
            }
            Some(dt)
                if !((self.time() + dt).is_finite()
                    && self.time() + dt > self.time()
                    && (dt * dt).is_normal()) =>
            {
                let cause =
                    format!("must be finite, positive, and long enough to advance the time; found {dt:e}");
                return Err(Error::new("dt", cause));
            }
            _ => {}
        }
        self.choose_dt(dt);
        self.interruptibly(|run| {
            run.advance_by(count).map_err(|stop| {
                let integrator = run.publication().integrator.clone();
                let stepping = TimeStepping { integrator, step_control: run.step_control(), is_static };
                Error::saying(study::explain_stop(run, &stepping, stop).join(" ")).failed()
            })
        })
    }
}

/// Removes the study, and returns the warning of that. A study whose runs are equilibria gives way to a `static`
/// study with the same `steps`.
fn leave_study_out(document: &mut Document, is_static: bool) -> Result<&'static str> {
    let steps = document.get("study.steps").cloned();
    let place = document.place("study");
    document.remove("study");
    if !is_static {
        return Ok("study: no effect, since this is one simulation");
    }
    let mut table = toml::Table::new();
    table.insert("kind".to_owned(), "static".into());
    if let Some(steps) = steps {
        table.insert("steps".to_owned(), steps);
    }
    document.set("study", table.into(), place)?;
    Ok("study: the sweep is left out, since this is one series of equilibria; study.steps still applies")
}
