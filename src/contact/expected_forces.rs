//! The normal forces that the barrier's pairs are expected to end a solve with.
//!
//! CCD cuts a move short at the first pair in its way. So that each new contact does not cost an iteration of its own,
//! every pair that was in the way is expected to end up with some force, and the next Newton step allows for them all.

use super::ccd::CcdResult;
use super::{Contact, ContactPair, ContactSet, PairKey, PairPotential};
use crate::math::at_node;

/// Times of impact within this fraction of each other count as one.
const SIMULTANEOUS: f64 = 1e-3;

/// A force λ in N for each of some pairs, in order of their keys.
#[derive(Default)]
pub struct NormalForces(Vec<(PairKey, f64)>);

impl NormalForces {
    /// The forces that the pairs have now, or had before the barrier was stiffened.
    pub fn present(contact: &Contact, set: &ContactSet, displacement: &[f64]) -> Self {
        let potentials = PairPotential::all(contact, set, displacement);
        Self(
            potentials
                .map(|(pair, potential)| (pair.key, pair.expected_force.unwrap_or(potential.force())))
                .collect(),
        )
    }

    /// The forces that a Newton step predicts, had `ccd` not cut it short. `inverse_diagonal` is that of its matrix.
    pub fn predicted(
        contact: &Contact,
        set: &ContactSet,
        displacement: &[f64],
        ccd: &CcdResult,
        inverse_diagonal: &[f64],
    ) -> Self {
        let mesh = &contact.mesh;
        let linearized = |(pair, potential): (&ContactPair, PairPotential)| {
            (pair.key, potential.force() + potential.secant(pair) * ccd.closing(&potential.proximity))
        };
        let mut forces: Vec<_> = PairPotential::all(contact, set, displacement).map(linearized).collect();
        // Only the first pair in each node's way counts. Those behind it would never be reached.
        let mut earliest = vec![1.0_f64; mesh.nodes.len()];
        let body_points = |key: PairKey| {
            mesh.points(key).into_iter().map(|point| point as usize).filter(|&point| point < mesh.nodes.len())
        };
        for &(key, time) in &ccd.impacts {
            for point in body_points(key) {
                earliest[point] = earliest[point].min(time);
            }
        }
        for &(key, time) in &ccd.impacts {
            let is_first = body_points(key).any(|point| time <= earliest[point] * (1.0 + SIMULTANEOUS));
            if !is_first || key.find_in(&set.pairs, |pair| pair.key).is_some() {
                continue;
            }
            let Some(activation) = set.activation.of(contact, key) else { continue };
            let proximity = mesh.proximity(key, None, set.configuration(displacement));
            let closest = proximity.closest;
            // The nodes' own stiffness overstates the force. That errs on the safe side, and the next step corrects it.
            let compliance = mesh.moving_corners(proximity.points).map(|(corner, node)| {
                closest.weights[corner].powi(2)
                    * at_node(inverse_diagonal, node).dot(&closest.normal.component_mul(&closest.normal))
            });
            let force = (ccd.closing(&proximity) - proximity.gap + activation) / compliance.sum::<f64>();
            if force > 0.0 && force.is_finite() {
                forces.push((key, force));
            }
        }
        forces.sort_unstable_by_key(|&(key, _)| key);
        Self(forces)
    }

    pub fn on(&self, key: PairKey) -> Option<f64> {
        key.find_in(&self.0, |&(key, _)| key).map(|&(_, force)| force)
    }

    pub fn iter(&self) -> impl Iterator<Item = (PairKey, f64)> {
        self.0.iter().copied()
    }
}
