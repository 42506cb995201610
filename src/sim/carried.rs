//! Carrying a run's motion over to a scene with the same nodes, and other settings.

use super::{Cracked, Simulation};
use crate::bodies::fracture::Cracks;
use crate::contact::{Contact, ContactMethod};
use crate::integrate::{Schedule, StepControl};
use crate::methods::Method;
use crate::model::State;
use crate::scene::Scene;
use std::sync::Arc;

/// What a run hands on. Unlike a snapshot, it has nothing that depends on the method or the steps.
pub struct Carried {
    state: State,
    cracks: Option<Cracks>,
    /// When the next pin lets go, which tells those that already have.
    release_time: f64,
    contact: Option<ContactMethod>,
}

impl Carried {
    pub fn time(&self) -> f64 {
        self.state.time
    }

    /// The barrier cannot take over from a method that lets bodies touch.
    pub fn suits(&self, scene: &Scene) -> bool {
        self.contact == contact_method(scene) || contact_method(scene) != Some(ContactMethod::Barrier)
    }
}

fn contact_method(scene: &Scene) -> Option<ContactMethod> {
    Contact::of(&scene.model).map(|contact| contact.law.method)
}

impl Simulation {
    pub(crate) fn carried(&self) -> Carried {
        Carried {
            state: State { memory: Vec::new(), ..self.state.clone() },
            cracks: self.cracks().cloned(),
            release_time: self.system.model.release_time(),
            contact: contact_method(&self.whole),
        }
    }

    /// Goes on from `carried`, with a new ledger.
    pub(crate) fn carrying_on(
        scene: &Arc<Scene>,
        method: Box<dyn Method>,
        schedule: Schedule,
        carried: &Carried,
    ) -> Self {
        let mut run = Self::starting_at(scene, method, StepControl::Fixed(schedule), scene.placed().clone());
        run.cracked = carried.cracks.clone().map(|cracks| Cracked::new(scene, cracks));
        run.replace_system(carried.release_time);
        run.state = carried.state.clone();
        if carried.contact != contact_method(scene) {
            let constraint = run.system.model.constraint.as_ref();
            run.state.active_set = constraint.map(|own| own.empty_set(carried.time())).unwrap_or_default();
            run.find_contacts();
        }
        run.system.step_end = carried.time();
        run.reopen_ledger();
        run
    }
}
