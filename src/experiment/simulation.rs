//! An experiment as a [`Simulation`] that the caller steps.

use super::Experiment;
use crate::config::Registry;
use crate::error::Result;
use crate::input::{Document, Files};
use crate::io::hash;
use crate::sim::Simulation;
use crate::study::{self, Job, Options};
use std::sync::Arc;

impl Experiment {
    /// Its bodies at time 0, to step, read and change. Nothing is written.
    ///
    /// Under a `static` study each step is an equilibrium. Any other study is left out, with a
    /// [warning](Simulation::warnings), though a sweep of equilibria keeps its `steps`. It fails on bad input, as
    /// [`Self::run`] does, and if the run starts from an equilibrium that is not found.
    ///
    /// The simulation has threads of its own: one for each core, or as many as `RAYON_NUM_THREADS` says.
    pub fn simulation(&self, registry: &Registry) -> Result<Simulation> {
        let pool = Arc::new(Options::default().pool()?);
        pool.install(|| {
            let (mut document, files, options) =
                (self.document.clone(), Files::new(self.folder.clone()), Options::default());
            let (spec, study) = study::read(&document)?;
            if !spec.linkage.is_empty() {
                return Err(document
                    .error("linkage", "a linkage takes no steps in time; `Experiment::linkage` gives it"));
            }
            let mut omission = None;
            if study.is_some_and(|study| !study.is_static_study()) {
                omission = Some(leave_study_out(&mut document, spec.demands.is_static)?);
            }
            let mut job = Job::new(document, registry, &files, &self.name, &options)?;
            if let Some(warning) = omission {
                job.warn(warning.to_owned());
            }
            let stepping = study::TimeStepping::of(&mut job)?;
            if let Some(warning) = stepping.warning(&job.scene) {
                job.warn(warning);
            }
            job.report_review();
            let simulation = Simulation::new(&job.scene, (stepping.integrator.new)(), stepping.step_control)
                .map_err(|failure| {
                    job.document.error("", format!("the equilibrium at time 0 was not found: {failure}"))
                })?;
            let identity = hash(job.identity(job.spec.clone()).as_bytes());
            Ok(simulation.published(pool.clone(), identity, job.warnings.into_vec()))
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
