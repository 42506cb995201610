//! A simulation between two steps, from which it goes on with the same bits.

use super::{Cracked, Ledger, Simulation};
use crate::fracture::Cracks;
use crate::model::{State, StoredState};
use crate::newton::{Counts, SavedPool};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Snapshot {
    pub steps: u64,
    #[serde(with = "StoredState")]
    pub state: State,
    pub cracks: Option<Cracks>,
    dt: f64,
    iterations: u64,
    residual: f64,
    ledger: Ledger,
    /// When the next pin lets go, which tells those that already have.
    release_time: f64,
    solvers: SavedPool,
    own_counts: Counts,
    /// Of adaptive steps: the next one, and the peaks so far.
    control: Option<(f64, [f64; 2])>,
}

impl Simulation<'_> {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            steps: self.steps,
            state: self.state.clone(),
            cracks: self.cracked.as_ref().map(|cracked| cracked.cracks.clone()),
            dt: self.dt,
            iterations: self.iterations,
            residual: self.residual,
            ledger: self.ledger.clone(),
            release_time: self.system.model.release_time(),
            solvers: self.system.solvers.save(),
            own_counts: self.system.own_counts,
            control: self.controller.as_ref().map(|controller| (controller.dt, controller.peaks)),
        }
    }

    /// `snapshot` must be of the same experiment.
    pub fn restore(&mut self, snapshot: Snapshot) {
        self.cracked = snapshot.cracks.map(|cracks| Cracked { scene: self.whole.cracked(&cracks), cracks });
        self.replace_system(snapshot.release_time);
        self.system.solvers.restore(snapshot.solvers);
        self.system.step_end = snapshot.state.time;
        self.system.forces(&snapshot.state);
        self.system.own_counts = snapshot.own_counts;
        if let Some((controller, control)) = self.controller.as_mut().zip(snapshot.control) {
            (controller.dt, controller.peaks) = control;
        }
        (self.steps, self.dt, self.iterations) = (snapshot.steps, snapshot.dt, snapshot.iterations);
        (self.state, self.ledger, self.residual) = (snapshot.state, snapshot.ledger, snapshot.residual);
    }
}
