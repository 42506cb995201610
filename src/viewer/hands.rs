//! What the mouse does to bodies: it holds a patch of nodes by a spring, or pokes one.

use crate::bodies::forces::{Finger, Hand};
use crate::math::{SortWith, Vec3, at_node};
use crate::mesh::bounds;
use crate::sim::{ExternalLoad, Simulation};
use std::sync::Arc;

/// The radii of the patches that are grabbed and poked, as fractions of their body's size.
const GRABBED_RADIUS: f64 = 0.1;
const POKED_RADIUS: f64 = 0.25;

/// In rad/s: the frequency ω of a free body on the hand's spring. With short steps h it rises, to keep ω h at `LEAST_OMEGA_DT`.
const HAND_OMEGA: f64 = 20.0;
const LEAST_OMEGA_DT: f64 = 0.01;

/// A method that does not have the hand in its matrix is stable with a spring of this ω h.
const SAFE_OMEGA_DT: f64 = 0.5;

/// A poke gives the middle of its patch a speed of this multiple of ω times the body's size.
const POKE_SPEED: f64 = 0.3;

fn hand_omega(dt: f64) -> f64 {
    HAND_OMEGA.max(LEAST_OMEGA_DT / dt)
}

/// The nodes of one body that are near a centre, both at rest and now.
struct Patch {
    /// Each node, with a weight that falls from 1 at the centre to 0 at the radius.
    weights: Vec<(usize, f64)>,
    /// In m: the diagonal of the body's bounds.
    body_size: f64,
}

impl Patch {
    /// `radius` is a fraction of the body's size.
    fn around(run: &Simulation, center: usize, radius: f64) -> Self {
        let (rest, displacement) = (&run.model().nodes.rest, &run.state.displacement);
        let bodies = &run.scene().bodies;
        let body = &bodies[bodies.index_at(center)];
        let (low, high) = bounds(&rest[body.nodes()]);
        let diagonal = (high - low).norm();
        let body_size = if diagonal > 0.0 { diagonal } else { 1.0 };
        let weighted = |node: usize| {
            let apart = rest[node] - rest[center];
            let moved = at_node(displacement, node) - at_node(displacement, center);
            (node, 1.0 - apart.norm().max(0.5 * (apart + moved).norm()) / (radius * body_size))
        };
        Self { weights: body.points().map(weighted).filter(|&(_, weight)| weight > 0.0).collect(), body_size }
    }
}

impl ExternalLoad for Hand {
    /// The first copy of each node stays in the hand.
    fn renumbered(&self, sources: &[u32]) -> Arc<dyn ExternalLoad> {
        let mut first_copies = vec![0; sources.len()];
        for (node, &source) in sources.iter().enumerate().rev() {
            first_copies[source as usize] = node;
        }
        let fingers = self.fingers.iter().map(|&finger| Finger { node: first_copies[finger.node], ..finger });
        Arc::new(Self::new(fingers.collect(), self.offset()))
    }
}

/// Holds the patch around `center`, with a spring that can lift all that is joined to it. The steps are `dt` long.
pub fn grab(run: &mut Simulation, center: usize, dt: f64) {
    let (model, patch) = (run.model(), Patch::around(run, center, GRABBED_RADIUS).weights);
    let mass = |node: usize| model.mass.lumped()[3 * node];
    let is_held = |component: &&Vec<u32>| {
        patch.iter().any(|&(node, _)| component.binary_search(&(node as u32)).is_ok())
    };
    let lifted: f64 = model
        .components()
        .iter()
        .filter(is_held)
        .flat_map(|nodes| model.nodes.points_among(nodes))
        .map(mass)
        .sum();
    let held: f64 = patch.iter().map(|&(node, weight)| weight * mass(node)).sum();
    let substep = dt / run.method().info().substeps() as f64;
    let is_implicit = run.method().is_implicit() || run.method().info().sweeps_forces;
    let safe = if is_implicit { f64::INFINITY } else { (SAFE_OMEGA_DT / substep).powi(2) };
    let stiffness_per_mass = (hand_omega(dt).powi(2) * lifted / held).min(safe);
    let finger = |&(node, weight): &(usize, f64)| Finger {
        node,
        stiffness: stiffness_per_mass * weight * mass(node),
        anchor: at_node(&run.state.displacement, node),
    };
    let mut fingers: Vec<Finger> = patch.iter().map(finger).collect();
    fingers.sort_with_key(|finger| finger.node != center);
    run.set_external_load(Some(Arc::new(Hand::new(fingers, Vec3::zeros()))));
}

/// The node that was grabbed.
pub fn held(run: &Simulation) -> Option<usize> {
    run.external_load::<Hand>().map(|hand| hand.fingers[0].node)
}

/// Moves the hand to this `offset` from where it grabbed.
pub fn drag(run: &mut Simulation, offset: Vec3) {
    if let Some(hand) = run.external_load::<Hand>() {
        hand.move_to(offset);
        run.reevaluate_external_load();
    }
}

pub fn release(run: &mut Simulation) {
    if held(run).is_some() {
        run.set_external_load(None);
    }
}

/// An impulse on the patch around `center`, along a unit `direction`.
pub fn poke(run: &mut Simulation, center: usize, direction: Vec3, dt: f64) {
    let Patch { weights, body_size } = Patch::around(run, center, POKED_RADIUS);
    let speed = POKE_SPEED * body_size * hand_omega(dt);
    let changes: Vec<_> =
        weights.into_iter().map(|(node, weight)| (node, direction * (speed * weight))).collect();
    run.add_velocities(&changes);
}
