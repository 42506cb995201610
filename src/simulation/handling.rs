//! What a user can do to a run between its steps: grab it, poke it, and carry it over to other settings.

use super::{Cracked, Ledger, Simulation};
use crate::contact::Method;
use crate::force::{Finger, Hand};
use crate::fracture::Cracks;
use crate::integrate::Integrator;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::{Side, State};
use crate::scene::{Pace, Scene, Schedule};
use std::sync::Arc;

/// The radii of the patches that are grabbed and poked, as shares of their body's size.
const GRABBED: f64 = 0.1;
const POKED: f64 = 0.25;

/// In rad/s: how briskly a free body follows the hand. In slow motion it is at least this share of a radian in each step.
const BRISKNESS: f64 = 20.0;
const LEAST_TURN: f64 = 0.01;

/// An integrator that has no hand in its matrix is stable with a spring of this ω h.
const SAFE_TURN: f64 = 0.5;

/// A poke gives the middle of its patch this share of the body's size in a radian of the hand's time.
const POKE: f64 = 0.3;

/// What a run hands on to one with other settings.
pub struct Carried {
    state: State,
    cracks: Option<Cracks>,
    release_time: f64,
    contact: Option<Method>,
}

impl Carried {
    pub fn time(&self) -> f64 {
        self.state.time
    }

    /// The barrier cannot take over from a method that lets bodies touch.
    pub fn suits(&self, scene: &Scene) -> bool {
        self.contact == method(scene) || method(scene) != Some(Method::Barrier)
    }
}

fn method(scene: &Scene) -> Option<Method> {
    scene.model.contact.as_ref().map(|contact| contact.law.method)
}

impl<'s> Simulation<'s> {
    pub fn carried(&self) -> Carried {
        Carried {
            state: self.state.clone(),
            cracks: self.cracked.as_ref().map(|cracked| cracked.cracks.clone()),
            release_time: self.system.model.release_time(),
            contact: method(self.whole),
        }
    }

    /// Goes on in a `scene` with the same nodes. Its ledger starts afresh.
    pub fn carrying_on(
        scene: &'s Scene,
        integrator: Box<dyn Integrator>,
        schedule: Schedule,
        carried: &Carried,
    ) -> Self {
        let mut run = Self::starting_at(scene, integrator, Pace::Fixed(schedule), scene.placed().clone());
        run.cracked = carried.cracks.clone().map(|cracks| Cracked { scene: scene.cracked(&cracks), cracks });
        run.replace_system(carried.release_time);
        run.state = State { memory: Vec::new(), unwarped: Vec::new(), ..carried.state.clone() };
        if carried.contact != method(scene) {
            run.state.touch = run.system.model.untouched();
            run.state.touch.time = carried.time();
            run.state.touch.placements = run.system.model.placements(carried.time(), Side::After);
            run.system.find_contacts(&mut run.state);
        }
        run.system.step_end = carried.time();
        run.system.set_load_factors(&mut run.state);
        let forces = run.system.forces(&run.state).1.clone();
        run.ledger = Ledger::new(run.scene(), &*run.integrator, &run.state, &forces);
        if let Some(rules) = run.integrator.rules() {
            run.ledger.allow_for_snapping(&run.system.model, &run.state, schedule.dt / rules.substeps as f64);
        }
        run
    }

    /// The nodes near `center`, both at rest and now, each with a weight that falls from 1 to 0. Also the size of its body.
    fn patch(&self, center: usize, radius: f64) -> (Vec<(usize, f64)>, f64) {
        let rest = &self.model().nodes.rest;
        let body = self
            .scene()
            .bodies
            .iter()
            .find(|body| body.nodes.contains(&center))
            .expect("every node is a body's");
        let (low, high) = crate::mesh::bounds(&rest[body.nodes.clone()]);
        let size = Some((high - low).norm()).filter(|&size| size > 0.0).unwrap_or(1.0);
        let weight = |node: usize| {
            let (apart, moved) = (
                rest[node] - rest[center],
                at_node(&self.state.displacement, node) - at_node(&self.state.displacement, center),
            );
            (node, 1.0 - apart.norm().max(0.5 * (apart + moved).norm()) / (radius * size))
        };
        (body.nodes.clone().map(weight).filter(|&(_, weight)| weight > 0.0).collect(), size)
    }

    /// Holds the patch around `node`, with a spring that can lift all that is joined to it. The steps are `dt` long.
    pub fn grab(&mut self, node: usize, dt: f64) {
        let (model, (patch, _)) = (self.model(), self.patch(node, GRABBED));
        let masses = &model.nodes.masses;
        let joined = model
            .components()
            .iter()
            .filter(|part| patch.iter().any(|&(node, _)| part.binary_search(&(node as u32)).is_ok()));
        let lifted: f64 = joined.flatten().map(|&node| masses[node as usize]).sum();
        let held: f64 = patch.iter().map(|&(node, weight)| weight * masses[node]).sum();
        let substep = dt / self.integrator.rules().map_or(1.0, |rules| rules.substeps as f64);
        let safe = if self.integrator.is_implicit() { f64::INFINITY } else { (SAFE_TURN / substep).powi(2) };
        let rate = (briskness(dt).powi(2) * lifted / held).min(safe);
        let finger = |&(node, weight): &(usize, f64)| Finger {
            node,
            stiffness: rate * weight * masses[node],
            anchor: at_node(&self.state.displacement, node),
        };
        let mut fingers: Vec<Finger> = patch.iter().map(finger).collect();
        fingers.sort_by_key(|finger| finger.node != node);
        self.change_hand(Some(Hand::new(fingers, Vec3::zeros())));
    }

    /// The node that was grabbed.
    pub fn held(&self) -> Option<usize> {
        self.hand.as_ref().map(|hand| hand.fingers[0].node)
    }

    /// Moves the hand to this `offset` from where it grabbed.
    pub fn drag(&mut self, offset: Vec3) {
        if let Some(hand) = &self.hand {
            hand.move_to(offset);
            self.system.forget_forces();
            self.restart_ledger();
        }
    }

    pub fn release(&mut self) {
        if self.hand.is_some() {
            self.change_hand(None);
        }
    }

    fn change_hand(&mut self, hand: Option<Hand>) {
        self.hand = hand.map(Arc::new);
        self.replace_system(self.system.model.release_time());
        self.system.set_load_factors(&mut self.state);
        self.restart_ledger();
    }

    /// After a crack, the first copy of each node stays in the hand. `sources` are the nodes' numbers before it.
    pub(super) fn renumber_hand(&mut self, sources: &[u32]) {
        let Some(hand) = &self.hand else { return };
        let mut heirs = vec![0; sources.len()];
        sources.iter().enumerate().rev().for_each(|(node, &source)| heirs[source as usize] = node);
        let fingers = hand.fingers.iter().map(|&finger| Finger { node: heirs[finger.node], ..finger });
        self.hand = Some(Arc::new(Hand::new(fingers.collect(), hand.offset())));
    }

    /// A blow on the patch around `node`, along a unit `direction`.
    pub fn poke(&mut self, node: usize, direction: Vec3, dt: f64) {
        let ((patch, size), model) = (self.patch(node, POKED), self.system.model.clone());
        for (node, weight) in patch {
            let speed = POKE * size * briskness(dt) * weight;
            add_at_node(
                &mut self.state.velocity,
                node,
                direction.component_mul(&at_node(&model.free, node)) * speed,
            );
        }
        self.forget_earlier_steps();
        self.ledger.record_blow(&model, &self.state);
        self.restart_ledger();
    }
}

fn briskness(dt: f64) -> f64 {
    BRISKNESS.max(LEAST_TURN / dt)
}
