//! Work and dissipation over a step, ∫ f · du, from the forces at its two ends.

use super::{Energies, LedgerRules, StepRecord};
use crate::integrate::Transfer;
use crate::math::dense;
use crate::model::Forces;

#[derive(Clone)]
pub struct WorkQuadrature {
    /// The forces at the start of the step.
    pub earlier: Forces,
    /// Scratch space, for the part of the step's displacement that the integrator has not accounted for.
    pub travel: Vec<f64>,
}

impl WorkQuadrature {
    pub fn new(forces: &Forces) -> Self {
        Self { earlier: forces.clone(), travel: vec![0.0; forces.elastic.len()] }
    }

    pub(super) fn restart(&mut self, forces: &Forces) {
        self.earlier.clone_from(forces);
        self.travel.resize(forces.elastic.len(), 0.0);
    }

    /// Adds the step's work and dissipation to `energies`, whose other parts are already those after it.
    /// `by_obstacles` is what those transferred with their first forces, and with their last.
    pub(super) fn record(
        &mut self,
        step: StepRecord,
        rules: LedgerRules,
        by_obstacles: [Transfer; 2],
        before: &Energies,
        energies: &mut Energies,
    ) {
        let StepRecord { model, from, to, forces, account, .. } = step;
        dense::assign(&mut self.travel, [&to.displacement, &from.displacement], |[to, from]| to - from);
        if !account.travel.is_empty() {
            dense::add_scaled(&mut self.travel, -1.0, &account.travel);
        }
        let transfer_by = |forces: &Forces, by_obstacles: Transfer| {
            let mut transfer = account.transfer;
            transfer.pins += by_obstacles.pins;
            transfer.dissipated += by_obstacles.dissipated;
            transfer.add(model, forces, 1.0, &self.travel);
            Transfer { loads: account.work_of_loads.unwrap_or(transfer.loads), ..transfer }
        };
        let first = transfer_by(&self.earlier, by_obstacles[0]);
        let last = transfer_by(forces, by_obstacles[1]);

        // What gravity does is counted as potential, not as work.
        let gravity =
            if model.loads.is_steady_gravity() { 0.0 } else { energies.potential - before.potential };
        let common = inertial_work_of_pins(step) + gravity;
        let work_with =
            |end_weight| common + blend(first.pins + first.loads, last.pins + last.loads, end_weight);
        let work = work_with(rules.end_weight);
        let trapezoidal_work = work_with(if rules.is_position_based { 1.0 } else { 0.5 });
        let dissipated = blend(first.dissipated, last.dissipated, rules.end_weight);
        let dissipated = if dissipated < 0.0 { 0.0 } else { dissipated };

        // Backward Euler pushes with the final force for the whole step. That misstates the work of a slow,
        // steady motion, and the scheme's own loss makes up for it. So far as the two cancel, neither counts.
        let lost = work - (energies.total() - before.total()) - dissipated - step.plastic_work();
        let excess = work - trapezoidal_work;
        energies.work += work - lost.max(excess.min(0.0)).min(excess.max(0.0));
        energies.dissipated += dissipated;
        self.earlier.copy_from(forces);
    }
}

fn blend(first: f64, last: f64, end_weight: f64) -> f64 {
    first + end_weight * (last - first)
}

/// Σ v̄ᵢ (M Δv)ᵢ over the pinned DOFs i, where v̄ is the mean velocity of the step.
fn inertial_work_of_pins(StepRecord { model, from, to, .. }: StepRecord) -> f64 {
    let (first, last) = (&from.velocity, &to.velocity);
    let work_on = |&dof: &usize| {
        if model.mass.is_diagonal() {
            return 0.5 * model.mass.lumped()[dof] * (last[dof].powi(2) - first[dof].powi(2));
        }
        let impulse =
            |(node, mass): (usize, f64)| mass * (last[3 * node + dof % 3] - first[3 * node + dof % 3]);
        0.5 * (first[dof] + last[dof]) * model.mass.row(dof / 3).map(impulse).sum::<f64>()
    };
    model.pinned.iter().map(work_on).sum()
}
