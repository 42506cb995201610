//! Moving apart what starts in touch, since a barrier has infinite energy there.
//!
//! Drawing the touching nodes into their bodies by a hair shows whether they only touch, and which way is out.
//! Whole bodies are then moved instead where they have room, since that strains nothing.

use super::pair::Meeting;
use super::{Contact, Key, Kind, Layout, Overlap, Search, Touch};
use crate::math::{Vec3, add_at_node, at_node};
use std::collections::BTreeMap;

/// The first hair, as a share of the mean edge. Tenfold larger ones follow, up to a share of the law's distance.
const HAIR: f64 = 1e-6;
const THICKEST_HAIR: f64 = 0.25;

/// The gap that whole bodies are given, as a share of the law's distance.
const ROOM: f64 = 0.9;

const MOST_SWEEPS: usize = 2000;

/// The connected parts of the model, and 0 for each of its pinned unknowns.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub components: &'a [Vec<u32>],
    pub free: &'a [f64],
}

impl Contact {
    /// Makes a start fit for the method. Returns two things that were in touch and have been moved apart, or else two that overlap.
    pub fn part(
        &self,
        touch: &mut Touch,
        displacement: &mut Vec<f64>,
        parts: Parts,
    ) -> Result<Option<Overlap>, Overlap> {
        let (search, mut hair) = (
            &mut Search::new(self, parts.free),
            (HAIR * self.surface.mean_edge).min(0.01 * self.law.distance),
        );
        let conflict = self.conflict(search, touch, displacement, hair);
        if conflict.is_some() {
            let drawn = loop {
                let drawn = self.drawn_in(search, touch, displacement, parts.free, hair);
                match self.conflict(search, touch, &drawn, 0.01 * hair) {
                    None => break drawn,
                    Some(overlap) if 10.0 * hair > THICKEST_HAIR * self.law.distance => return Err(overlap),
                    Some(_) => hair *= 10.0,
                }
            };
            if self.is_barrier() {
                *displacement =
                    self.moved_apart(search, touch, [displacement, &drawn], parts, hair).unwrap_or(drawn);
            }
        }
        if self.is_barrier() {
            self.shorten_reaches(search, touch, &self.positions(touch.layout(displacement)));
        }
        Ok(conflict.filter(|_| self.is_barrier()))
    }

    fn nearer_than(
        &self,
        search: &mut Search,
        touch: &Touch,
        positions: &[Vec3],
        gap: f64,
    ) -> Vec<(Key, Meeting)> {
        let keys =
            search.along(self, positions, positions).iter().filter(|&&key| self.reach(touch, key).is_some());
        let meetings = keys.map(|&key| (key, self.meeting_at(key, None, |point| positions[point as usize])));
        meetings.filter(|(_, meeting)| meeting.gap < gap).collect()
    }

    /// Two things that overlap, or under the barrier are nearer than `gap`.
    fn conflict(
        &self,
        search: &mut Search,
        touch: &Touch,
        displacement: &[f64],
        gap: f64,
    ) -> Option<Overlap> {
        let positions = self.positions(touch.layout(displacement));
        let near = self.nearer_than(search, touch, &positions, gap).into_iter().find(|_| self.is_barrier());
        let touching =
            near.map(|(_, meeting)| [0, 3].map(|corner| self.surface.owner(meeting.points[corner])));
        touching.or_else(|| if touch.reaches.is_empty() { self.overlap(search, &positions) } else { None })
    }

    fn drawn_in(
        &self,
        search: &mut Search,
        touch: &Touch,
        displacement: &[f64],
        free: &[f64],
        hair: f64,
    ) -> Vec<f64> {
        let (positions, mut ways) = (self.positions(touch.layout(displacement)), BTreeMap::new());
        for (key, Meeting { points, nearest, .. }) in self.nearer_than(search, touch, &positions, 3.0 * hair)
        {
            for (corner, node) in self.moving_corners(points) {
                let way = match -self.surface.outward(points[corner], &positions) {
                    inward if inward != Vec3::zeros() => inward,
                    _ if key.kind == Kind::Face && corner == 0 && !self.surface.is_thin(points[1]) => {
                        self.surface.area_vector(key.second, &positions).normalize()
                    }
                    // What is thin has no inside to go to, so it moves off the other thing.
                    _ => {
                        let is_first = corner < key.kind.ends()[0];
                        let away = self.surface.outward(points[if is_first { 3 } else { 0 }], &positions);
                        away.try_normalize(0.0).unwrap_or(if is_first {
                            nearest.normal
                        } else {
                            -nearest.normal
                        })
                    }
                };
                *ways.entry(node).or_insert(Vec3::zeros()) += way.component_mul(&at_node(free, node));
            }
        }
        let mut drawn = displacement.to_vec();
        ways.into_iter().for_each(|(node, way)| {
            add_at_node(&mut drawn, node, way.try_normalize(0.0).unwrap_or_default() * hair)
        });
        drawn
    }

    /// `None` if the bodies have no room, as between the plates of a press.
    fn moved_apart(
        &self,
        search: &mut Search,
        touch: &Touch,
        [placed, drawn]: [&[f64]; 2],
        parts: Parts,
        hair: f64,
    ) -> Option<Vec<f64>> {
        let (count, mut part_of) = (parts.components.len(), vec![0; placed.len() / 3]);
        // Obstacles come after the parts, and cannot move.
        let mut freedoms = vec![Vec3::zeros(); count + self.surface.bodies + self.obstacles.len()];
        for (part, nodes) in parts.components.iter().enumerate() {
            nodes.iter().for_each(|&node| part_of[node as usize] = part);
            freedoms[part] = nodes
                .iter()
                .fold(Vec3::repeat(1.0), |freedom, &node| freedom.inf(&at_node(parts.free, node as usize)));
        }
        let mut normals: BTreeMap<[usize; 2], Vec3> = BTreeMap::new();
        for (_, Meeting { points, nearest, gap, .. }) in
            self.nearer_than(search, touch, &self.positions(touch.layout(drawn)), 10.0 * hair)
        {
            let [a, b] = [points[0], points[3]].map(|point| {
                self.surface.node(point).map_or(count + self.surface.owner(point), |node| part_of[node])
            });
            *normals.entry([a.min(b), a.max(b)]).or_default() +=
                nearest.normal * (if a < b { 1.0 } else { -1.0 } / gap);
        }
        normals.retain(|&[a, b], normal| {
            a != b
                && normal.try_normalize_mut(0.0).is_some()
                && normal.component_mul(&(freedoms[a] + freedoms[b])).norm() > 0.1
        });
        let moves = translations(&normals, &freedoms, ROOM * self.law.distance)?;
        let [placed, moved] = [placed, drawn].map(|displacement| {
            let mut moved = displacement.to_vec();
            part_of.iter().enumerate().for_each(|(node, &part)| add_at_node(&mut moved, node, moves[part]));
            moved
        });
        let [from, to]: [Layout; 2] = [drawn, &moved].map(|displacement| touch.layout(displacement));
        let is_free = self.passage(search, touch, from, to).share == 1.0;
        is_free.then(|| if self.conflict(search, touch, &placed, hair).is_none() { placed } else { moved })
    }
}

/// Moves that take each two parts `room` apart along their normal, by projecting onto each demand in turn.
fn translations(normals: &BTreeMap<[usize; 2], Vec3>, freedoms: &[Vec3], room: f64) -> Option<Vec<Vec3>> {
    let mut moves = vec![Vec3::zeros(); freedoms.len()];
    for _ in 0..MOST_SWEEPS {
        let mut worst: f64 = 0.0;
        for (&[a, b], normal) in normals {
            let (lack, ways) = (
                (room - normal.dot(&(moves[a] - moves[b]))).max(0.0),
                [a, b].map(|part| normal.component_mul(&freedoms[part])),
            );
            let share = lack / normal.dot(&(ways[0] + ways[1]));
            moves[a] += ways[0] * share;
            moves[b] -= ways[1] * share;
            worst = worst.max(lack);
        }
        if worst < 1e-2 * room {
            return Some(moves);
        }
    }
    None
}
