//! The forces of the obstacles, and their work.

use super::StepRecord;
use crate::contact::{Contact, Wrench, obstacle_work, obstacle_wrenches};
use crate::integrate::Transfer;
use crate::math::Vec3;

#[derive(Clone, Default)]
pub struct ObstacleForces {
    /// At the end of the latest step: of each obstacle's normal forces, and of its friction.
    pub wrenches: [Vec<Wrench>; 2],
    /// In N, of each obstacle on the bodies. Impulses count as their mean over the step.
    pub forces: Vec<Vec3>,
}

impl ObstacleForces {
    /// Returns what the step transferred, had the forces kept their first values, and had they had their last.
    pub(super) fn record(&mut self, step: StepRecord) -> [Transfer; 2] {
        let StepRecord { model, from, to, dt, account, .. } = step;
        let Some(contact) = Contact::of(model) else { return Default::default() };
        let earlier = std::mem::replace(&mut self.wrenches, obstacle_wrenches(contact, to));
        let [normal, friction] = &self.wrenches;
        self.forces =
            normal.iter().zip(friction).map(|(normal, friction)| normal.force + friction.force).collect();
        for (force, impulse) in self.forces.iter_mut().zip(&account.impulses.from_boundaries) {
            *force += impulse / dt;
        }
        [&earlier, &self.wrenches].map(|wrenches| {
            let [normal, friction] = wrenches.each_ref().map(|own| obstacle_work(contact, own, from, to));
            // Friction dissipates over the sliding, which is the nodes' travel less the obstacle's.
            Transfer { pins: normal + friction, loads: 0.0, dissipated: friction }
        })
    }
}
