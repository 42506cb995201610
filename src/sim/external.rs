//! What a caller can do to a run between its steps: load it with a force of its own, or give it an impulse.

use super::Simulation;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::Term;
use std::sync::Arc;

/// A load that is not in the scene, and that couples no nodes. Like any other, it is in the implicit solve and the ledger.
pub trait ExternalLoad: Term {
    /// The same load after a crack, where `sources` are the nodes' numbers before it.
    fn renumbered(&self, sources: &[u32]) -> Arc<dyn ExternalLoad>;
}

impl Simulation {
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
