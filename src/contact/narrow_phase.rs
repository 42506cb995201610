//! The narrow phase: which of the broad phase's candidates are in contact.

use super::broad_phase::PAIRS_PER_TASK;
use super::expected_forces::NormalForces;
use super::tracking::NodeTracker;
use super::{BroadPhase, Configuration, Contact, ContactPair, ContactSet, PairKey};
use crate::geometry::PairKind;
use crate::math::parallel;

/// At a gap of this fraction of d̂, a node has left the wall that it was in.
pub const LEFT: f64 = 1e-3;

pub struct NarrowPhase<'a> {
    pub contact: &'a Contact,
    pub broad_phase: &'a mut BroadPhase,
}

impl NarrowPhase<'_> {
    /// Lists the pairs that push at `displacement`, in a step that `began` elsewhere.
    pub fn update(&mut self, set: &mut ContactSet, began: Configuration, displacement: &[f64]) {
        if self.contact.is_barrier() {
            self.find_barrier_pairs(set, displacement, &NormalForces::default());
        } else {
            NodeTracker::new(self.contact).track(self.broad_phase, set, began, displacement, true);
        }
    }

    /// Lists the pairs of a state that no step has led to, and measures its smallest gap.
    pub fn find_afresh(&mut self, set: &mut ContactSet, displacement: &[f64]) {
        let placements = set.placements.clone();
        self.update(set, Configuration { displacement, placements: &placements }, displacement);
        self.end_step(set, displacement);
    }

    /// Lists the pairs that are within their d̂, and those that are `expected` to push. Returns the least d / d̂.
    pub fn find_barrier_pairs(
        &mut self,
        set: &mut ContactSet,
        displacement: &[f64],
        expected: &NormalForces,
    ) -> f64 {
        let (contact, mesh) = (self.contact, &self.contact.mesh);
        let positions = mesh.positions(set.configuration(displacement));
        let candidates = self.broad_phase.candidates(contact, &positions, &positions);
        let near = parallel::filter_map(candidates, PAIRS_PER_TASK, |&key| {
            let activation = set.activation.of(contact, key)?;
            Some((ContactPair::new(key, activation), mesh.gap_below(key, &positions, activation)?))
        });
        // A flat side of an obstacle pushes a point once, so that the point does not bump over its seams.
        let patch = |key: PairKey| {
            (key.kind == PairKind::Face).then(|| (key.first, mesh.patches[key.second as usize]))
        };
        set.pairs.clear();
        for of_point in near.chunk_by(|(a, _), (b, _)| (a.key.kind, a.key.first) == (b.key.kind, b.key.first))
        {
            for &(pair, gap) in of_point {
                let is_better = |&(other, other_gap): &(ContactPair, f64)| {
                    patch(other.key) == patch(pair.key) && (other_gap, other.key) < (gap, pair.key)
                };
                if patch(pair.key).is_none() || !of_point.iter().any(is_better) {
                    set.pairs.push(ContactPair { expected_force: expected.on(pair.key), ..pair });
                }
            }
        }
        for (key, force) in expected.iter() {
            if force > 0.0
                && key.find_in(&near, |(pair, _)| pair.key).is_none()
                && let Some(activation) = set.activation.of(contact, key)
            {
                set.pairs
                    .push(ContactPair { expected_force: Some(force), ..ContactPair::new(key, activation) });
            }
        }
        set.pairs.sort_unstable_by_key(|pair| pair.key);
        near.iter().map(|(pair, gap)| gap / pair.activation_distance).fold(1.0, f64::min)
    }

    /// Drops the pairs that have parted, and measures the smallest gap.
    pub fn end_step(&mut self, set: &mut ContactSet, displacement: &[f64]) {
        let (contact, mesh, distance) = (self.contact, &self.contact.mesh, self.contact.law.distance);
        let positions = mesh.positions(set.configuration(displacement));
        let gap = |pair: &ContactPair| {
            mesh.proximity_at(pair.key, pair.side, |point| positions[point as usize]).gap
        };
        set.pairs.retain(|pair| gap(pair) < pair.activation_distance.max(LEFT * distance));
        for pair in &mut set.pairs {
            pair.expected_force = None;
        }
        let candidates = self.broad_phase.candidates(contact, &positions, &positions).iter();
        set.min_gap = candidates
            .filter(|&&key| set.activation.of(contact, key).is_some())
            .filter_map(|&key| mesh.gap_below(key, &positions, distance))
            .chain(set.pairs.iter().map(gap))
            .fold(distance, f64::min);
        set.friction.retain(|stencil| stencil.max_force > 0.0);
    }
}
