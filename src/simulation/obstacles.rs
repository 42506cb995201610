//! The forces of the obstacles, and their work.

use crate::contact::{Contact, Impulses, Wrench};
use crate::integrate::Transfer;
use crate::math::Vec3;
use crate::model::State;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Obstacles {
    /// At the end of the latest step: of each obstacle's normal forces, and of its friction.
    wrenches: [Vec<Wrench>; 2],
    /// On the bodies. Impulses count as their mean over the step.
    pub forces: Vec<Vec3>,
}

impl Obstacles {
    /// Returns what the step transferred, had the forces kept their first values, and had they had their last.
    pub fn record(
        &mut self,
        contact: &Contact,
        [from, to]: [&State; 2],
        impulses: &Impulses,
        dt: f64,
    ) -> [Transfer; 2] {
        let earlier =
            std::mem::replace(&mut self.wrenches, contact.wrenches(&to.touch, to.kinematics().motion()));
        let [normal, friction] = &self.wrenches;
        self.forces =
            normal.iter().zip(friction).map(|(normal, friction)| normal.force + friction.force).collect();
        self.forces
            .iter_mut()
            .zip(&impulses.from_obstacles)
            .for_each(|(force, impulse)| *force += impulse.force / dt);
        [&earlier, &self.wrenches].map(|wrenches| {
            let [normal, friction] = wrenches
                .each_ref()
                .map(|own| contact.work(own, &from.touch.placements, &to.touch.placements));
            // Friction dissipates over the sliding, which is the nodes' travel less the obstacle's.
            Transfer { pins: normal + friction, loads: 0.0, dissipated: friction }
        })
    }
}
