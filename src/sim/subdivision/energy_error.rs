//! What the ledger makes of a part of a step, and how much of that is tolerated.

use super::rigid_motion::energy_of_flight;
use crate::error::SolveFailure;
use crate::model::Side;
use crate::sim::kinks::velocity_off_center;
use crate::sim::{Ledger, Simulation};

/// A part may gain or lose this fraction of the energy in play. TR-BDF2 loses that of a vibration at 15 steps a period.
const TOLERANCE: f64 = 2.5e-4;

/// The same in contact. An impact sets off vibrations of every period, and parts in contact are dear.
pub const TOLERANCE_IN_CONTACT: f64 = 2e-3;

/// It may also miss this fraction of the energy that it brings into play. A motion that starts from nothing has no scale
/// yet, and its first steps lose about as much at any length.
const TOLERANCE_OF_RISE: f64 = 0.03;

/// And this fraction of its work or its dissipation, whose quadrature has errors of its own.
const TOLERANCE_OF_WORK: f64 = 5e-3;

/// See [`Simulation::growth_ahead`].
const PARTS_AHEAD: f64 = 16.0;

/// Free flight is integrated exactly, so only this fraction of its energy is in play, for its round-off.
const TRACE_OF_FLIGHT: f64 = 1e-4;

/// In J.
pub struct EnergyError {
    /// Added by the scheme; negative where it damps.
    pub change: f64,
    /// Added by the constraint's law just before the part. No shorter part would lessen that.
    pub jump: f64,
    pub tolerance: f64,
    /// [`DivisionRecord::internal_energy`](super::DivisionRecord::internal_energy) after the part.
    pub internal_energy: f64,
    /// Whether it has made energy. In free motion that is only so once the run has more than it was given, since a part
    /// may give back what the one before it took.
    pub has_gained: bool,
    /// Whether a body has yielded, if the change is over the tolerance.
    pub has_flowed: bool,
}

impl EnergyError {
    pub fn excess(&self) -> f64 {
        if self.change == 0.0 { 0.0 } else { self.change.abs() / self.tolerance }
    }

    pub fn loss(&self) -> f64 {
        -self.change - self.jump
    }
}

impl Simulation {
    /// In J: the most that a stiffer law of the constraint may add to the energy that it holds, under a method that divides
    /// its steps. A part can end in the middle of an impact, which would give all that back as speed.
    pub(in crate::sim) fn energy_for_stiffening(&self) -> f64 {
        let ledger = &self.ledger;
        let is_from_motion = 2.0 * ledger.available() >= ledger.energies.contact;
        if self.method.info().divides_steps && is_from_motion {
            TOLERANCE * ledger.energy_in_play() + ledger.budget.settling
        } else {
            f64::INFINITY
        }
    }

    /// Readies the constraint for a part, and returns [`EnergyError::jump`].
    pub(in crate::sim) fn ready_constraint(&mut self) -> f64 {
        let held = if self.state.active_set.is_empty() {
            0.0
        } else {
            self.system.evaluated(&self.state).1.constraint_energy
        };
        let factor = if held > 0.0 { 1.0 + self.energy_for_stiffening() / held } else { f64::INFINITY };
        self.system.constraint.limit_stiffening(factor);
        held - self.ledger.energies.contact
    }

    /// The most that a load or the speed of a pin will have grown by, some parts of this `length` after `next`. One that sets
    /// in smoothly has large errors at first, beside an energy that is nothing to what follows.
    fn growth_ahead(&self, length: f64) -> f64 {
        let model = self.model();
        let sizes = |time: f64| {
            let speeds = model.pins.iter().map(move |pin| velocity_off_center(pin, time).norm());
            model.loads.factors(time, Side::Before).map(f64::abs).chain(speeds)
        };
        let pairs = sizes(self.next.time).zip(sizes(self.next.time + PARTS_AHEAD * length));
        pairs.filter(|&(now, _)| now > 0.0).map(|(now, later)| later / now).fold(1.0, f64::max)
    }

    /// For the part of this `length` that leads to `next`.
    pub(super) fn energy_error(&mut self, length: f64, jump: f64) -> Result<EnergyError, SolveFailure> {
        let trial = self.trial_ledger(length).ok_or(SolveFailure::NotFinite)?;
        let change = trial.numerical_change() - self.ledger.numerical_change() - jump;
        let internal = |ledger: &Ledger, state| {
            ledger.energies.kinetic + ledger.energies.elastic - energy_of_flight(self.model(), state)
        };
        let internal_before = match self.subdivision.internal_energy {
            0.0 => internal(&self.ledger, &self.state),
            known => known,
        };
        let internal_energy = internal_before.max(internal(&trial, &self.next));
        let has_acted = self.system.constraint.has_acted();
        let in_play = |ledger: &Ledger, internal: f64| {
            let all = ledger.energy_in_play();
            if has_acted { all } else { all.min(internal + TRACE_OF_FLIGHT * all) }
        };
        let (before, after) = (in_play(&self.ledger, internal_before), in_play(&trial, internal_energy));
        let (earlier, later) = (self.ledger.energies, trial.energies);
        let exchanged = (later.work - earlier.work).abs().max(later.dissipated - earlier.dissipated);
        let fraction = if has_acted { TOLERANCE_IN_CONTACT } else { TOLERANCE };
        let of_work = (TOLERANCE * self.growth_ahead(length).powi(2)).clamp(TOLERANCE_OF_WORK, 1.0);
        let tolerance = fraction * after + TOLERANCE_OF_RISE * (after - before) + of_work * exchanged;
        let has_flowed = change.abs() > tolerance
            && self.model().has_history()
            && self.model().commit(&mut self.next.clone()) > 0.0;
        let has_gained =
            self.has_gained(&trial) && (has_acted || (change > tolerance && trial.spare_energy() < 0.0));
        Ok(EnergyError { change, jump, tolerance, internal_energy, has_gained, has_flowed })
    }
}
