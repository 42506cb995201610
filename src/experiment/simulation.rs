//! An experiment as a [`Simulation`] that the caller steps.

use super::Experiment;
use crate::config::Registry;
use crate::error::{Error, Result};
use crate::input::Files;
use crate::io::hash;
use crate::math::parallel::thread_pool;
use crate::sim::Simulation;
use crate::study::{self, Job, Options};
use std::sync::Arc;

impl Experiment {
    /// Its bodies at time 0, to step, read and change. Nothing is written.
    ///
    /// Under a `static` study each step is an equilibrium. Any other study is left out, with a
    /// [warning](Simulation::warnings). It fails on bad input, as [`Self::run`] does, and if the run starts from an
    /// equilibrium that is not found.
    ///
    /// The simulation has threads of its own: one for each core, or as many as `RAYON_NUM_THREADS` says.
    pub fn simulation(&self, registry: &Registry) -> Result<Simulation> {
        let pool = Arc::new(thread_pool(0).map_err(|error| Error::new("the simulation's threads", error))?);
        pool.install(|| {
            let (mut document, files, options) =
                (self.document.clone(), Files::new(self.folder.clone()), Options::default());
            let spec = study::read_spec(&document)?;
            if !spec.linkage.is_empty() {
                return Err(document
                    .error("linkage", "a linkage takes no steps in time; `Experiment::linkage` gives it"));
            }
            let leaves_study_out = spec.study.is_some() && !spec.demands.is_static;
            if leaves_study_out {
                document.remove("study");
            }
            let mut job = Job::new(document, registry, &files, &self.name, &options)?;
            if leaves_study_out {
                job.warn("study: no effect, since this is one simulation".to_owned());
            }
            let stepping = study::TimeStepping::of(&mut job)?;
            if let Some(warning) = stepping.warning(&job.scene) {
                job.warn(warning);
            }
            let simulation = Simulation::new(&job.scene, (stepping.integrator.new)(), stepping.step_control)
                .map_err(|failure| {
                    job.document.error("", format!("the equilibrium at time 0 was not found: {failure}"))
                })?;
            let identity = hash(job.identity(job.spec.clone()).as_bytes());
            Ok(simulation.published(pool.clone(), identity, job.warnings.into_vec()))
        })
    }
}
