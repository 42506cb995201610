//! A simulation between two steps, in two parts: the physical state, which is all that the equations need, and a cache
//! of what the solvers have learned. With both, a run goes on with the same bits. With the first alone, it goes on
//! within the solver's tolerance.

mod contacts;
mod cracks;
mod ledger;
mod numbering;
pub mod physical;
mod strain_peak;

pub use cracks::export_cracks;
pub use numbering::FileNumbering;

use super::Simulation;
use super::cracking::Cracked;
use super::publication::CallerState;
use crate::contact::{Contact, exchanged_forces};
use crate::error::{Error, Result};
use crate::integrate::StepControl;
use crate::model::State;
use crate::scene::Scene;
use crate::solver::SolverCache;
use physical::{Physical, StoredController, StoredCounts, StoredState};
use serde::{Deserialize, Serialize};
use std::fmt;
use strain_peak::{export_strain_peak, import_strain_peak};

/// A [`Simulation`] between two steps. Restoring it gives the same later steps, bit for bit.
#[derive(Clone)]
pub struct Snapshot {
    /// Only a snapshot that a caller has asked for has this.
    pub(super) of_caller: Option<CallerState>,
    pub(crate) physical: Physical,
    pub(crate) cache: Option<Cache>,
}

/// The solvers' internals, which any change to the source may change.
#[derive(Clone, Deserialize, Serialize)]
pub struct Cache {
    solvers: SolverCache,
    /// The state at which each solver's factor was made, if it has one.
    factorized_at: Vec<Option<StoredState>>,
    /// The work that the solvers have not counted.
    own_counts: StoredCounts,
}

/// A stored state has other nodes, elements or obstacles than the scene.
#[derive(Debug)]
pub struct Misfit;

impl fmt::Display for Misfit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("its state does not fit the nodes, elements and obstacles of this experiment")
    }
}

impl From<Misfit> for Error {
    fn from(misfit: Misfit) -> Self {
        Self::new("the snapshot", misfit)
    }
}

fn require(fits: bool) -> Result<(), Misfit> {
    if fits { Ok(()) } else { Err(Misfit) }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Snapshot")
            .field("steps", &self.steps())
            .field("time", &self.time())
            .finish_non_exhaustive()
    }
}

impl Snapshot {
    pub(crate) fn new(physical: Physical, cache: Option<Cache>) -> Self {
        Self { of_caller: None, physical, cache }
    }

    /// The steps that had been taken.
    pub fn steps(&self) -> u64 {
        self.physical.steps
    }

    /// The simulated time, in seconds.
    pub fn time(&self) -> f64 {
        self.physical.state.time
    }

    /// The scene as its cracks had left `whole`, if there were any, and the state on that scene's nodes.
    pub(crate) fn unpack(&self, whole: &Scene) -> Result<(Option<Scene>, State)> {
        let cracked = self.cracked(whole)?.map(|cracked| cracked.scene);
        let state = FileNumbering::new(whole, cracked.as_ref().unwrap_or(whole))
            .import_state(&self.physical.state)?;
        Ok((cracked, state))
    }

    fn cracked(&self, whole: &Scene) -> Result<Option<Cracked>, Misfit> {
        let Some(stored) = &self.physical.cracks else { return Ok(None) };
        let cracks = cracks::import_cracks(whole, stored)?;
        Ok(Some(Cracked { scene: whole.cracked(&cracks), cracks }))
    }
}

impl Cache {
    fn import_solvers(&self, numbering: &FileNumbering) -> Result<SolverCache, Misfit> {
        let mut solvers = self.solvers.clone();
        for (state, stored) in solvers.states_mut().zip(&self.factorized_at) {
            if let Some(stored) = stored {
                *state = numbering.import_state(stored)?;
            }
        }
        Ok(solvers)
    }
}

impl Simulation {
    pub(crate) fn capture(&self) -> Snapshot {
        let numbering = FileNumbering::new(&self.whole, self.scene());
        let controller = match self.stepper.control {
            StepControl::Static(_) => Some((self.statics.control.next, self.statics.control.peaks)),
            _ => self.stepper.controller().map(|own| (own.dt, own.peaks)),
        };
        let physical = Physical {
            steps: self.steps,
            dt: self.dt,
            iterations: self.iterations,
            residual: self.residual,
            release_time: self.system.model.release_time(),
            state: numbering.export_state(&self.state),
            cracks: self.cracked.as_ref().map(|cracked| export_cracks(&self.whole, &cracked.cracks)),
            ledger: numbering.export_ledger(&self.ledger, &self.system.model),
            indicators: self.indicators.clone(),
            controller: controller.map(|(next_dt, peaks)| StoredController { next_dt, peaks }),
            counts: self.counts().into(),
            strain_peak: self
                .strain_peak
                .as_ref()
                .map(|peak| export_strain_peak(&self.whole, self.scene(), peak)),
            ringing: self.ringing.iter().map(|&own| own.into()).collect(),
            turns: self.turns.clone(),
            subdivision: self.method.info().divides_steps.then(|| self.subdivision.into()),
        };
        let mut solvers = self.system.solvers.save();
        let states = solvers.states_mut().map(std::mem::take);
        let factorized_at = states
            .map(|state| (!state.displacement.is_empty()).then(|| numbering.export_state(&state)))
            .collect();
        let cache = Cache { solvers, factorized_at, own_counts: self.system.own_counts.into() };
        Snapshot::new(physical, Some(cache))
    }

    /// Goes forwards or back to `snapshot`, which must be of the same experiment. If it fails, nothing has changed.
    pub(crate) fn resume(&mut self, snapshot: &Snapshot) -> Result<()> {
        let physical = &snapshot.physical;
        let cracked = snapshot.cracked(&self.whole)?;
        let numbering =
            FileNumbering::new(&self.whole, cracked.as_ref().map_or(&self.whole, |cracked| &cracked.scene));
        let state = numbering.import_state(&physical.state)?;
        let ledger = numbering.import_ledger(&physical.ledger, physical.release_time, &self.ledger)?;
        let solvers = snapshot.cache.as_ref().map(|cache| cache.import_solvers(&numbering)).transpose()?;
        let tracked = physical.strain_peak.as_ref().filter(|_| self.strain_peak.is_some());
        let strain_peak = tracked.map(|stored| import_strain_peak(&self.whole, stored)).transpose()?;
        let subdivision = physical.subdivision.unwrap_or_default().try_into()?;

        self.subdivision = subdivision;
        self.cracked = cracked;
        self.replace_system(physical.release_time);
        if let Some(solvers) = solvers {
            self.system.solvers.restore(solvers);
        }
        self.system.step_end = state.time;
        // An unbroken run has these forces already, so their evaluation is not counted.
        self.system.evaluated(&state);
        self.system.own_counts =
            snapshot.cache.as_ref().map_or(physical.counts, |cache| cache.own_counts).into();
        if let Some((controller, stored)) = self.stepper.controller_mut().zip(physical.controller) {
            controller.dt = stored.next_dt;
            controller.peaks = stored.peaks;
            controller.rejected.clear();
        }
        if let Some(stored) = physical.controller.filter(|_| self.stepper.control.is_static()) {
            self.statics.control.next = stored.next_dt;
            self.statics.control.peaks = stored.peaks;
        }
        self.state = state;
        self.ledger = ledger;
        if let Some(contact) = Contact::of(&self.system.model) {
            self.ledger.exchange = exchanged_forces(contact, &self.state, &Default::default(), physical.dt);
        }
        self.steps = physical.steps;
        self.dt = physical.dt;
        self.iterations = physical.iterations;
        self.residual = physical.residual;
        self.indicators.clone_from(&physical.indicators);
        self.ringing = physical.ringing.iter().map(|&own| own.into()).collect();
        self.turns.clone_from(&physical.turns);
        match strain_peak {
            Some(peak) => self.strain_peak = Some(peak),
            None if self.strain_peak.is_some() => self.track_strain_peak(),
            None => {}
        }
        Ok(())
    }
}
