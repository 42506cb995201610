//! The energy ledger and the counts of work, to and from their stored forms.

use super::physical::{
    StoredCounts, StoredEnergies, StoredForces, StoredLedger, StoredRinging, StoredSubdivision, StoredWrench,
};
use super::{FileNumbering, Misfit, require};
use crate::contact::Wrench;
use crate::integrate::{Bisection, FINEST_LEVEL};
use crate::math::SortWith;
use crate::model::{Forces, Model};
use crate::sim::ringing::Ringing;
use crate::sim::{Baseline, DivisionCause, DivisionRecord, Energies, EnergyBudget, Ledger};
use crate::solver::Counts;

impl FileNumbering<'_> {
    pub(super) fn export_ledger(&self, ledger: &Ledger, model: &Model) -> StoredLedger {
        let EnergyBudget { supplied, settling, available, jolt, load_strength } = ledger.budget;
        let earlier = &ledger.quadrature.earlier;
        let wrench =
            |wrench: &Wrench| StoredWrench { force: wrench.force.into(), moment: wrench.moment.into() };
        StoredLedger {
            energies: ledger.energies.into(),
            first_potential: ledger.baseline.potential,
            first_total: ledger.baseline.total,
            first_plastic_work: ledger.baseline.plastic_work,
            supplied,
            settling,
            available,
            jolt,
            load_strength,
            reactions: self.export_reactions(model, &ledger.reactions.forces),
            wrenches: ledger.obstacles.wrenches.each_ref().map(|own| own.iter().map(wrench).collect()),
            obstacle_forces: ledger.obstacles.forces.iter().map(|&force| force.into()).collect(),
            forces: StoredForces {
                elastic: self.export_nodal(&earlier.elastic),
                viscous: self.export_nodal(&earlier.viscous),
                applied: self.export_nodal(&earlier.applied),
                contact: self.export_nodal(&earlier.constraint),
                elastic_energy: earlier.elastic_energy,
                contact_energy: earlier.constraint_energy,
            },
        }
    }

    /// `forces` has one entry for each of the pinned DOFs of `model`.
    pub fn export_reactions(&self, model: &Model, forces: &[f64]) -> Vec<(usize, f64)> {
        let mut reactions: Vec<_> =
            model.pinned.iter().zip(forces).map(|(&dof, &force)| (self.file_dof(dof), force)).collect();
        reactions.sort_with_key(|&(dof, _)| dof);
        reactions
    }

    /// The rules of accounting follow from the method, so they are taken from the `present` ledger.
    pub(super) fn import_ledger(
        &self,
        stored: &StoredLedger,
        release_time: f64,
        present: &Ledger,
    ) -> Result<Ledger, Misfit> {
        let &StoredLedger { supplied, settling, available, jolt, load_strength, .. } = stored;
        let model = &self.model_until(release_time);
        require(stored.forces.elastic.len() == model.dofs())?;
        let mut earlier = Forces::default();
        earlier.elastic = self.import_nodal(&stored.forces.elastic);
        earlier.viscous = self.import_nodal(&stored.forces.viscous);
        earlier.applied = self.import_nodal(&stored.forces.applied);
        earlier.constraint = self.import_nodal(&stored.forces.contact);
        earlier.elastic_energy = stored.forces.elastic_energy;
        earlier.constraint_energy = stored.forces.contact_energy;
        let reaction = |&dof: &usize| {
            let place = stored.reactions.binary_search_by_key(&self.file_dof(dof), |&(dof, _)| dof);
            place.map_or(0.0, |place| stored.reactions[place].1)
        };
        let wrench =
            |wrench: &StoredWrench| Wrench { force: wrench.force.into(), moment: wrench.moment.into() };

        let mut ledger = present.clone();
        ledger.energies = stored.energies.into();
        ledger.baseline = Baseline {
            potential: stored.first_potential,
            total: stored.first_total,
            plastic_work: stored.first_plastic_work,
        };
        ledger.budget = EnergyBudget { supplied, settling, available, jolt, load_strength };
        ledger.reactions.forces = model.pinned.iter().map(reaction).collect();
        ledger.obstacles.wrenches = stored.wrenches.each_ref().map(|own| own.iter().map(wrench).collect());
        ledger.obstacles.forces = stored.obstacle_forces.iter().map(|&force| force.into()).collect();
        ledger.quadrature.earlier = earlier;
        ledger.quadrature.travel.resize(model.dofs(), 0.0);
        Ok(ledger)
    }
}

impl From<Energies> for StoredEnergies {
    fn from(other: Energies) -> Self {
        let Energies { kinetic, elastic, contact, potential, work, dissipated, plastic_work } = other;
        Self { kinetic, elastic, contact, potential, work, dissipated, plastic_work }
    }
}

impl From<StoredEnergies> for Energies {
    fn from(other: StoredEnergies) -> Self {
        let StoredEnergies { kinetic, elastic, contact, potential, work, dissipated, plastic_work } = other;
        Self { kinetic, elastic, contact, potential, work, dissipated, plastic_work }
    }
}

impl From<Ringing> for StoredRinging {
    fn from(other: Ringing) -> Self {
        let Ringing { force, change, reversals, amplitude, peak } = other;
        Self { force: force.into(), change: change.into(), reversals, amplitude, peak }
    }
}

impl From<StoredRinging> for Ringing {
    fn from(other: StoredRinging) -> Self {
        let StoredRinging { force, change, reversals, amplitude, peak } = other;
        Self { force: force.into(), change: change.into(), reversals, amplitude, peak }
    }
}

impl From<Counts> for StoredCounts {
    fn from(other: Counts) -> Self {
        let Counts {
            newton_iterations,
            linear_iterations,
            factorizations,
            reanalyses,
            force_evaluations,
            rejected_steps,
            retaken_steps,
            divided_steps,
            parts,
        } = other;
        Self {
            newton_iterations,
            linear_iterations,
            factorizations,
            reanalyses,
            force_evaluations,
            rejected_steps,
            retaken_steps,
            divided_steps,
            parts,
        }
    }
}

impl From<StoredCounts> for Counts {
    fn from(other: StoredCounts) -> Self {
        let StoredCounts {
            newton_iterations,
            linear_iterations,
            factorizations,
            reanalyses,
            force_evaluations,
            rejected_steps,
            retaken_steps,
            divided_steps,
            parts,
        } = other;
        Self {
            newton_iterations,
            linear_iterations,
            factorizations,
            reanalyses,
            force_evaluations,
            rejected_steps,
            retaken_steps,
            divided_steps,
            parts,
        }
    }
}

impl From<DivisionRecord> for StoredSubdivision {
    fn from(other: DivisionRecord) -> Self {
        let DivisionRecord {
            bisection,
            cause,
            impact_until,
            internal_energy,
            steps,
            period,
            ringing_loss,
            unresolved_loss,
        } = other;
        let Bisection { level, calm, patience, is_on_trial } = bisection;
        let cause = cause as usize;
        Self {
            level,
            calm,
            patience,
            is_on_trial,
            impact_until,
            internal_energy,
            cause,
            steps,
            period,
            ringing_loss,
            unresolved_loss,
        }
    }
}

impl TryFrom<StoredSubdivision> for DivisionRecord {
    type Error = Misfit;

    fn try_from(stored: StoredSubdivision) -> Result<Self, Misfit> {
        let StoredSubdivision { level, calm, patience, is_on_trial, steps, period, .. } = stored;
        require(level <= FINEST_LEVEL)?;
        Ok(Self {
            bisection: Bisection { level, calm, patience, is_on_trial },
            cause: *DivisionCause::ALL.get(stored.cause).ok_or(Misfit)?,
            steps,
            period,
            impact_until: stored.impact_until,
            internal_energy: stored.internal_energy,
            ringing_loss: stored.ringing_loss,
            unresolved_loss: stored.unresolved_loss,
        })
    }
}
