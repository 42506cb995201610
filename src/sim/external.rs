//! What a caller can do to a run between its steps: load it with a force of its own, or give it an impulse.

use super::Simulation;
use crate::math::{Vec3, add_at_node, at_node, dense};
use crate::model::{ExternalForce, Term};
use std::sync::Arc;

/// An external force that changes by this fraction of its peak so far has jumped.
const JUMP: f64 = 0.1;

/// A load that is not in the scene, and that couples no nodes. Like any other, it is in the implicit solve and the ledger.
pub trait ExternalLoad: Term {
    /// The same load after a crack, where `sources` are the nodes' numbers before it.
    fn renumbered(&self, sources: &[u32]) -> Arc<dyn ExternalLoad>;
}

/// The copies of a node share its force equally.
impl ExternalLoad for ExternalForce {
    fn renumbered(&self, sources: &[u32]) -> Arc<dyn ExternalLoad> {
        let mut forces = self.get().clone();
        let mut copies = vec![0.0; forces.len() / 3];
        for &source in sources {
            copies[source as usize] += 1.0;
        }
        for (dof, force) in forces.iter_mut().enumerate() {
            *force /= copies[dof / 3];
        }
        Arc::new(Self::new(dense::gather_nodes(&forces, sources)))
    }
}

impl Simulation {
    /// Has these `forces` act from now on. A large change is a jump of a load, so its impulse is exact. A small one is a
    /// sample of a smooth signal: to restart at each of those would leave a multistep scheme nothing but its starter.
    pub(super) fn apply_external_force(&mut self, forces: Vec<f64>) {
        self.peak_external_force = self.peak_external_force.max(dense::max_abs(&forces));
        let changes = |present: &ExternalForce| {
            present
                .get()
                .iter()
                .zip(&forces)
                .any(|(old, new)| (new - old).abs() > JUMP * self.peak_external_force)
        };
        let is_jump = self.external_load::<ExternalForce>().is_none_or(changes);
        match self.external_load::<ExternalForce>() {
            Some(present) => {
                present.set(forces);
                self.reevaluate_external_load();
            }
            None => self.set_external_load(Some(Arc::new(ExternalForce::new(forces)))),
        }
        // Before the first step it is one more of the loads that a run starts with.
        if is_jump && self.state.time > 0.0 {
            self.restart();
        }
    }

    /// The external load, if there is one and it is a `T`.
    pub(crate) fn external_load<T: ExternalLoad>(&self) -> Option<&T> {
        let load: &dyn Term = self.external_load.as_deref()?;
        load.downcast()
    }

    pub(crate) fn set_external_load(&mut self, load: Option<Arc<dyn ExternalLoad>>) {
        self.external_load = load;
        self.replace_system(self.system.model.release_time());
        self.system.set_load_factors(&mut self.state);
        self.record_external_jump();
    }

    /// For when the external load has changed its forces in place. The solvers keep their factors.
    pub(crate) fn reevaluate_external_load(&mut self) {
        self.system.forget_forces();
        self.record_external_jump();
    }

    /// A remembered acceleration would bring in the new force late, and steps would be divided for that error of its work.
    fn record_external_jump(&mut self) {
        if self.method.info().divides_steps {
            self.forget_earlier_steps();
        }
        self.record_jump();
    }

    /// Adds to the velocity of each of these nodes, along the axes that are free.
    pub(crate) fn add_velocities(&mut self, changes: &[(usize, Vec3)]) {
        let model = &self.system.model;
        for (node, change) in changes {
            add_at_node(&mut self.state.velocity, *node, change.component_mul(&at_node(&model.free, *node)));
        }
        self.ledger.record_impulse(model, &self.state);
        self.forget_earlier_steps();
        self.record_jump();
    }
}
