//! The forces that bodies and obstacles exchange: in all between each two of them, and the normal part at each node.

use super::{CollisionMesh, Contact, ContactSet, PairPotential, Proximity};
use crate::geometry::Corners;
use crate::model::{Constraint, State};
use crate::solver::{Exchange, Impulses};

impl CollisionMesh {
    /// Enters the `forces` on the corners of a pair, as what passes between their owners.
    fn add_between(&self, points: [u32; 4], forces: &Corners, exchange: &mut Exchange) {
        let owners = [points[0], points[3]].map(|point| self.owner(point));
        let [a, b] = [owners[0].min(owners[1]), owners[0].max(owners[1])];
        let own = (0..4).filter(|&corner| self.owner(points[corner]) == a);
        exchange.add_between([a, b], own.map(|corner| forces[corner]).sum());
    }

    fn add_normal(&self, points: [u32; 4], forces: &Corners, exchange: &mut Exchange) {
        for (corner, node) in self.moving_corners(points) {
            exchange.add_normal(node, forces[corner]);
        }
    }

    /// Enters the impulses that a pair has given `on_corners`.
    pub fn record_impulses(&self, proximity: &Proximity, on_corners: &Corners, exchange: &mut Exchange) {
        let (points, normal) = (proximity.points, proximity.closest.normal);
        self.add_between(points, on_corners, exchange);
        self.add_normal(points, &on_corners.map(|impulse| normal * normal.dot(&impulse)), exchange);
    }
}

/// In N, at the `state` that ends a step of `dt`, whose `impulses` count as their mean. Its parts are the bodies, then
/// the obstacles.
pub fn exchanged_forces(contact: &Contact, state: &State, impulses: &Impulses, dt: f64) -> Exchange {
    let (mesh, set) = (&contact.mesh, ContactSet::of(state));
    let mut exchange = impulses.exchange.divided_by(dt);
    if contact.has_forces() {
        for (_, potential) in PairPotential::all(contact, set, &state.displacement) {
            let (points, (_, forces)) = (potential.proximity.points, potential.energy_and_forces());
            mesh.add_between(points, &forces, &mut exchange);
            mesh.add_normal(points, &forces, &mut exchange);
        }
    }
    for stencil in &set.friction {
        let force = stencil.force(stencil.slip(mesh, state.kinematics().into()));
        mesh.add_between(
            mesh.points(stencil.key),
            &stencil.weights.map(|weight| force * weight),
            &mut exchange,
        );
    }
    exchange
}
