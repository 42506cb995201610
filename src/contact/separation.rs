//! Moving apart what touches at the start, since a barrier has infinite energy there.
//!
//! Drawing the touching nodes into their bodies by a tiny inset shows whether they only touch, and which way is out.
//! Whole bodies are then moved instead where they have room, since that strains nothing.

use super::ccd::CcdResult;
use super::overlap::{Overlap, find_overlap};
use super::{BroadPhase, CollisionMesh, Contact, ContactSet, PairKey, Proximity};
use crate::geometry::PairKind;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::Model;
use std::collections::BTreeMap;

/// The first inset, as a fraction of the mean edge. Tenfold larger ones follow, up to a fraction of d̂.
const INSET: f64 = 1e-6;
const LARGEST_INSET: f64 = 0.25;

/// The gap that whole bodies are given, as a fraction of d̂.
const ROOM: f64 = 0.9;

const MOST_SWEEPS: usize = 2000;

pub struct Separation<'a> {
    contact: &'a Contact,
    mesh: &'a CollisionMesh,
    model: &'a Model,
    broad_phase: BroadPhase,
}

impl<'a> Separation<'a> {
    pub fn new(contact: &'a Contact, model: &'a Model) -> Self {
        Self { contact, mesh: &contact.mesh, model, broad_phase: BroadPhase::new(&contact.mesh, &model.free) }
    }

    /// Makes a start fit for the method. Returns two things that touched and have been moved apart, or else two that overlap.
    pub fn separate(
        mut self,
        set: &mut ContactSet,
        displacement: &mut Vec<f64>,
    ) -> Result<Option<Overlap>, Overlap> {
        let mut inset = (INSET * self.mesh.mean_edge).min(0.01 * self.contact.law.distance);
        let conflict = self.conflict(set, displacement, inset);
        if conflict.is_some() {
            let drawn = loop {
                let drawn = self.drawn_in(set, displacement, inset);
                match self.conflict(set, &drawn, 0.01 * inset) {
                    None => break drawn,
                    Some(overlap) if 10.0 * inset > LARGEST_INSET * self.contact.law.distance => {
                        return Err(overlap);
                    }
                    Some(_) => inset *= 10.0,
                }
            };
            if self.contact.is_barrier() {
                *displacement = self.moved_apart(set, [displacement, &drawn], inset).unwrap_or(drawn);
            }
        }
        if self.contact.is_barrier() {
            let positions = self.mesh.positions(set.configuration(displacement));
            set.activation.shorten(self.contact, &mut self.broad_phase, &set.pairs, &positions);
        }
        Ok(conflict.filter(|_| self.contact.is_barrier()))
    }

    fn nearer_than(&mut self, set: &ContactSet, positions: &[Vec3], gap: f64) -> Vec<(PairKey, Proximity)> {
        let keys = self
            .broad_phase
            .candidates(self.contact, positions, positions)
            .iter()
            .filter(|&&key| set.activation.of(self.contact, key).is_some());
        let proximities =
            keys.map(|&key| (key, self.mesh.proximity_at(key, None, |point| positions[point as usize])));
        proximities.filter(|(_, proximity)| proximity.gap < gap).collect()
    }

    /// Two things that overlap, or under the barrier are nearer than `gap`.
    fn conflict(&mut self, set: &ContactSet, displacement: &[f64], gap: f64) -> Option<Overlap> {
        let positions = self.mesh.positions(set.configuration(displacement));
        let near = self.nearer_than(set, &positions, gap).into_iter().find(|_| self.contact.is_barrier());
        let touching =
            near.map(|(_, proximity)| [0, 3].map(|corner| self.mesh.owner(proximity.points[corner])));
        touching.or_else(|| {
            if set.activation.is_uniform() {
                find_overlap(self.contact, &self.broad_phase, &positions)
            } else {
                None
            }
        })
    }

    /// `displacement`, with each node that touches moved into its body by `inset`.
    fn drawn_in(&mut self, set: &ContactSet, displacement: &[f64], inset: f64) -> Vec<f64> {
        let (positions, mut directions) =
            (self.mesh.positions(set.configuration(displacement)), BTreeMap::new());
        for (key, Proximity { points, closest, .. }) in self.nearer_than(set, &positions, 3.0 * inset) {
            for (corner, node) in self.mesh.moving_corners(points) {
                let direction = match -self.mesh.outward(points[corner], &positions) {
                    inward if inward != Vec3::zeros() => inward,
                    _ if key.kind == PairKind::Face && corner == 0 && !self.mesh.is_thin(points[1]) => {
                        self.mesh.area_vector(key.second, &positions).normalize()
                    }
                    // What is thin has no inside to go to, so it moves off the other thing.
                    _ => {
                        let is_first = corner < key.kind.ends()[0];
                        let away = self.mesh.outward(points[if is_first { 3 } else { 0 }], &positions);
                        away.try_normalize(0.0).unwrap_or(if is_first {
                            closest.normal
                        } else {
                            -closest.normal
                        })
                    }
                };
                *directions.entry(node).or_insert(Vec3::zeros()) +=
                    direction.component_mul(&at_node(&self.model.free, node));
            }
        }
        let mut drawn = displacement.to_vec();
        for (node, direction) in directions {
            add_at_node(&mut drawn, node, direction.try_normalize(0.0).unwrap_or_default() * inset);
        }
        drawn
    }

    /// The displacement with whole components translated apart. `None` if they have no room, as between the plates of a press.
    fn moved_apart(
        &mut self,
        set: &ContactSet,
        [placed, drawn]: [&[f64]; 2],

        inset: f64,
    ) -> Option<Vec<f64>> {
        let (count, mut part_of) = (self.model.components().len(), vec![0; placed.len() / 3]);
        // Obstacles come after the parts, and cannot move.
        let mut freedoms = vec![Vec3::zeros(); count + self.mesh.bodies + self.contact.obstacles.len()];
        for (part, nodes) in self.model.components().iter().enumerate() {
            for &node in nodes {
                part_of[node as usize] = part;
            }
            let points = self.model.nodes.points_among(nodes);
            freedoms[part] =
                points.fold(Vec3::repeat(1.0), |freedom, node| freedom.inf(&at_node(&self.model.free, node)));
        }
        let mut normals: BTreeMap<[usize; 2], Vec3> = BTreeMap::new();
        for (_, Proximity { points, closest, gap, .. }) in
            self.nearer_than(set, &self.mesh.positions(set.configuration(drawn)), 10.0 * inset)
        {
            let [a, b] = [points[0], points[3]].map(|point| {
                self.mesh.node(point).map_or(count + self.mesh.owner(point), |node| part_of[node])
            });
            *normals.entry([a.min(b), a.max(b)]).or_default() +=
                closest.normal * (if a < b { 1.0 } else { -1.0 } / gap);
        }
        normals.retain(|&[a, b], normal| {
            a != b
                && normal.try_normalize_mut(0.0).is_some()
                && normal.component_mul(&(freedoms[a] + freedoms[b])).norm() > 0.1
        });
        let moves = translations(&normals, &freedoms, ROOM * self.contact.law.distance)?;
        let [placed, moved] = [placed, drawn].map(|displacement| {
            let mut moved = displacement.to_vec();
            for node in self.model.nodes.points() {
                add_at_node(&mut moved, node, moves[part_of[node]]);
            }
            moved
        });
        let ends = [drawn, &moved].map(|displacement| set.configuration(displacement));
        let is_free = CcdResult::new(self.contact, &mut self.broad_phase, set, ends).max_step == 1.0;
        is_free.then(|| if self.conflict(set, &placed, inset).is_none() { placed } else { moved })
    }
}

/// Moves that take each two parts `room` apart along their normal, by projecting onto each demand in turn.
fn translations(normals: &BTreeMap<[usize; 2], Vec3>, freedoms: &[Vec3], room: f64) -> Option<Vec<Vec3>> {
    let mut moves = vec![Vec3::zeros(); freedoms.len()];
    for _ in 0..MOST_SWEEPS {
        let mut worst: f64 = 0.0;
        for (&[a, b], normal) in normals {
            let (lack, directions) = (
                (room - normal.dot(&(moves[a] - moves[b]))).max(0.0),
                [a, b].map(|part| normal.component_mul(&freedoms[part])),
            );
            let multiplier = lack / normal.dot(&(directions[0] + directions[1]));
            moves[a] += directions[0] * multiplier;
            moves[b] -= directions[1] * multiplier;
            worst = worst.max(lack);
        }
        if worst < 1e-2 * room {
            return Some(moves);
        }
    }
    None
}
