//! Thin bodies whose nodes are so crowded that the pairs among them would grow as the square of their number.
//!
//! These checks use a grid, so they answer before any pair is listed.

use super::overlap::Overlap;
use super::{BroadPhase, Contact};
use crate::format::short;
use crate::geometry::neighbouring_pairs;
use crate::math::Vec3;
use crate::model::Model;
use std::collections::HashMap;

/// The pairs of nodes that may share a cell of the grid: so many in any scene, and so many more for each node.
const MOST_PAIRS: f64 = 2e6;
const MOST_PAIRS_PER_NODE: f64 = 100.0;

impl Contact {
    /// The points of its cloths and strands that can meet one another.
    fn thin_points(&self) -> Vec<u32> {
        let thin_bodies = self.mesh.profiles.iter().filter(|profile| !profile.is_solid).count();
        let can_meet = self.law.is_self_colliding || thin_bodies > 1;
        self.mesh.body_points().filter(|&point| can_meet && self.mesh.is_thin(point)).collect()
    }

    /// Why it cannot be stepped, if the points within `reach` of each other at these `positions` are too many.
    pub fn crowding(&self, positions: &[Vec3], reach: f64) -> Option<String> {
        let points = self.thin_points();
        let mut in_cell: HashMap<[i64; 3], f64> = HashMap::new();
        let mut of_body: HashMap<([i64; 3], usize), f64> = HashMap::new();
        let mut pairs = 0.0;
        for &point in &points {
            let cell = (positions[point as usize] / reach).map(|along| along.floor() as i64).into();
            let earlier = in_cell.entry(cell).or_default();
            pairs += *earlier;
            *earlier += 1.0;
            if !self.law.is_self_colliding {
                let own = of_body.entry((cell, self.mesh.owner(point))).or_default();
                pairs -= *own;
                *own += 1.0;
            }
        }
        let most = MOST_PAIRS + MOST_PAIRS_PER_NODE * points.len() as f64;
        (pairs > most).then(|| {
            format!(
                "{} pairs of nodes are within about {} m of each other, and the limit here is {}; spread the strands out, lower `thickness`, or set contact.self = false",
                short(pairs),
                short(reach),
                short(most)
            )
        })
    }

    /// Two thick parts whose nodes are deeper in each other than parting them at the start could undo. It lists the
    /// points within a thickness, so [`Self::crowding`] comes first.
    pub(super) fn deep_overlap(&self, model: &Model, positions: &[Vec3]) -> Option<Overlap> {
        let (mesh, mut points) = (&self.mesh, self.thin_points());
        points.retain(|&point| mesh.radii[point as usize] > 0.0);
        let thinnest = points.iter().map(|&point| 2.0 * mesh.radii[point as usize]).reduce(f64::min)?;
        if !self.law.is_self_colliding || thinnest <= self.law.distance {
            return None;
        }
        let mut part_of = vec![0; model.nodes.rest.len()];
        for (part, nodes) in model.components().iter().enumerate() {
            for &node in nodes {
                part_of[node as usize] = part;
            }
        }
        let places: Vec<Vec3> = points.iter().map(|&point| positions[point as usize]).collect();
        let (broad_phase, mut found) = (BroadPhase::new(mesh, &model.free), None);
        neighbouring_pairs(&places, thinnest, |[a, b]| {
            let pair = [points[a], points[b]];
            let [first, second] = pair.map(|point| part_of[mesh.nodes[point as usize] as usize]);
            let is_deep = (places[a] - places[b]).norm() < thinnest - self.law.distance;
            if is_deep && first != second && !broad_phase.are_held(&pair) {
                found.get_or_insert(pair.map(|point| mesh.owner(point)));
            }
        });
        found
    }
}
