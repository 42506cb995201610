//! The loads that turn a pressure on the flat triangles of six-node faces into one on the faces themselves.
//!
//! Where two bodies meet, each must bear on the other's triangles, wherever its own nodes are. An even pressure then puts
//! 1/12 of a face on each corner and 1/4 on each mid-edge node, where the face's own shape functions give 0 and 1/3. So a
//! mid-edge node takes a third of its force more, and each end of its edge a sixth of it less. That passes the patch test
//! on any two meshes.
//!
//! These loads are lagged, as friction's are. They derive from no energy, so they act only while the bodies are at rest.

use super::{CollisionMesh, Contact, ContactSet, PairPotential};
use crate::math::Vec3;
use crate::model::{Forces, Model, State};
use std::collections::BTreeMap;

/// On the mid-edge node, then on the ends of its edge.
const SHARES: [f64; 4] = [1.0 / 3.0, -1.0 / 6.0, -1.0 / 6.0, 0.0];

/// A load takes a third of itself off the contact force behind it, so this part of each change is the whole way.
const RELAXATION: f64 = 0.75;

/// Bodies are at rest while their kinetic energy is under this fraction of their elastic one.
const RESTING: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MidEdgeLoad {
    pub point: u32,
    /// In N: the normal forces of other bodies on it.
    pub force: Vec3,
    /// In m: the [`SHARES`] of the displacements when that was taken, from which its work counts.
    pub bulge: Vec3,
}

fn points_around(mesh: &CollisionMesh, point: u32) -> [u32; 4] {
    let [a, b] = mesh.edge_ends(point).unwrap_or([point; 2]);
    [point, a, b, b]
}

fn bulge(mesh: &CollisionMesh, point: u32, displacement: &[f64]) -> Vec3 {
    mesh.at_corners(displacement, points_around(mesh, point))
        .iter()
        .zip(SHARES)
        .map(|(own, share)| own * share)
        .sum()
}

impl MidEdgeLoad {
    /// Returns the work done against it since it was taken.
    pub(super) fn add_forces(&self, mesh: &CollisionMesh, displacement: &[f64], forces: &mut [f64]) -> f64 {
        mesh.scatter(points_around(mesh, self.point), &SHARES.map(|share| self.force * share), 1.0, forces);
        self.force.dot(&(self.bulge - bulge(mesh, self.point, displacement)))
    }
}

/// The loads that the pairs of `set` call for, relaxed from those that it has.
pub fn following(contact: &Contact, set: &ContactSet, displacement: &[f64]) -> Vec<MidEdgeLoad> {
    let mesh = &contact.mesh;
    let mut forces: BTreeMap<u32, Vec3> =
        set.mid_edge_loads.iter().map(|load| (load.point, load.force * (1.0 - RELAXATION))).collect();
    for (pair, potential) in PairPotential::all(contact, set, displacement) {
        let (points, force) = (potential.proximity.points, RELAXATION * potential.capped_force(pair));
        if force > 0.0 && mesh.obstacle_of(points).is_none() {
            for (point, gradient) in points.into_iter().zip(potential.gap_gradient()) {
                if mesh.edge_ends(point).is_some() {
                    *forces.entry(point).or_default() += gradient * force;
                }
            }
        }
    }
    forces
        .into_iter()
        .map(|(point, force)| MidEdgeLoad { point, force, bulge: bulge(mesh, point, displacement) })
        .collect()
}

/// Has any loads of `set` follow its pairs.
pub fn update(contact: &Contact, set: &mut ContactSet, displacement: &[f64]) {
    if !set.mid_edge_loads.is_empty() {
        set.mid_edge_loads = following(contact, set, displacement);
    }
}

/// Gives the solution `state`, which has these `forces`, its loads if it has come to rest, or takes them away if it has
/// begun to move. Returns whether it did either.
pub fn switch(contact: &Contact, model: &Model, state: &mut State, forces: &Forces) -> bool {
    let had_loads = !ContactSet::of(state).mid_edge_loads.is_empty();
    let kinetic = 0.5 * model.mass.norm_squared(&state.velocity);
    let is_resting = kinetic <= RESTING * (forces.elastic_energy - forces.constraint_energy);
    if is_resting == had_loads {
        return false;
    }
    let loads =
        if is_resting { following(contact, ContactSet::of(state), &state.displacement) } else { Vec::new() };
    let has_changed = had_loads || !loads.is_empty();
    if has_changed {
        ContactSet::of_mut(state).mid_edge_loads = loads;
    }
    has_changed
}
