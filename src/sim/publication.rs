//! What a simulation has only once a caller outside the crate holds it, and how that caller's work is run.

use super::detour::Detour;
use super::{ExternalLoad, GainLimit, Simulation, Snapshot, StepReport, Stop};
use crate::error::{ErrorKind, Result};
use crate::machine::WorkerPool;
use crate::methods::MethodEntry;
use crate::model::ExternalForce;
use std::sync::Arc;

pub struct Publication {
    /// Anything that may be parallel runs here, since the kernels need these threads' stacks.
    pub pool: Arc<WorkerPool>,
    /// A hash of all that its numbers depend on.
    pub experiment: u64,
    pub integrator: MethodEntry,
    pub warnings: Vec<String>,
}

/// The part of a snapshot that no checkpoint has: what the caller has done to the run.
#[derive(Clone)]
pub struct CallerState {
    /// See [`Publication::experiment`].
    pub experiment: u64,
    /// On the nodes that the model then had.
    external_force: Option<Vec<f64>>,
    peak_external_force: f64,
    detour: Option<Detour>,
    /// Whether the external force has just changed.
    restarts: bool,
}

impl CallerState {
    pub(super) fn of(run: &Simulation) -> Self {
        Self {
            experiment: run.publication().experiment,
            external_force: run.external_load::<ExternalForce>().map(|forces| forces.get().clone()),
            peak_external_force: run.peak_external_force,
            detour: run.stepper.detour,
            restarts: run.system.restarts(&run.state),
        }
    }

    /// Takes `run` to `snapshot`, of which this is a part. If it fails, nothing has changed.
    pub(super) fn resume(&self, run: &mut Simulation, snapshot: &Snapshot) -> Result<()> {
        let load = |forces| Arc::new(ExternalForce::new(forces)) as Arc<dyn ExternalLoad>;
        let earlier = std::mem::replace(&mut run.external_load, self.external_force.clone().map(load));
        run.resume(snapshot).inspect_err(|_| run.external_load = earlier)?;
        run.peak_external_force = self.peak_external_force;
        run.stepper.detour = self.detour;
        run.system.restart_at = self.restarts.then_some(run.state.time);
        Ok(())
    }
}

impl Simulation {
    /// Readies it for a caller outside the crate.
    pub(crate) fn published(self, publication: Publication) -> Self {
        Self { publication: Some(publication), ..self }
    }

    pub(crate) fn publication(&self) -> &Publication {
        self.publication.as_ref().expect("only a published simulation leaves the crate")
    }

    /// Does some `work` that steps it. An interruption leaves the last state that was accepted, and solvers that were
    /// cut off halfway, so those are made anew.
    pub(crate) fn interruptibly<T: Send>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T> + Send,
    ) -> Result<T> {
        let pool = self.publication().pool.clone();
        let outcome = pool.run(|| work(self));
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {
            pool.install(|| {
                let restart_at = self.system.restart_at;
                self.replace_system(self.system.model.release_time());
                self.system.restart_at = restart_at;
                self.system.step_end = self.state.time;
                self.follow_loads();
            });
        }
        outcome
    }

    /// Takes `count` steps as a single run would, and reports the last.
    pub(crate) fn advance_by(&mut self, count: u64) -> Result<StepReport, Stop> {
        let (limit, mut nodes) = (GainLimit::of(&self.whole), 0);
        for _ in 0..count {
            nodes = self.points();
            self.advance(limit)?;
        }
        Ok(StepReport {
            step: self.steps,
            time: self.state.time,
            dt: self.dt,
            iterations: self.iterations,
            rejected: self.rejected().len(),
            new_nodes: self.points() - nodes,
        })
    }
}
