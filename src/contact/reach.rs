//! Where contact starts for each pair, and what is settled at the end of a step.
//!
//! Surfaces that begin closer than the law's distance get a shorter reach, which grows as they part. So the barrier never
//! throws them apart. The faces of a new crack have none: they pass through each other until they first come clear.

use super::{Contact, Key, Search, Touch};
use crate::math::Vec3;

/// The entries of a point's reaches.
const OWN: usize = 0;
const FOREIGN: usize = 1;

/// A reach is at most this share of the gap. Parts of one body may be near at rest, and must still be free to strain.
const SHARES: [f64; 2] = [0.5, 1.0];

/// As shares of the law's distance: the gap at which a crack has come clear, and at which a node has left a wall.
const CLEAR: f64 = 1e-2;
const LEFT: f64 = 1e-3;

impl Contact {
    /// `None` across a crack that has not yet come clear.
    pub(super) fn reach(&self, touch: &Touch, key: Key) -> Option<f64> {
        if touch.reaches.is_empty() {
            return Some(self.law.distance);
        }
        let (points, split) = (self.points(key), key.kind.ends()[0]);
        let reaches = points.map(|point| {
            touch.reaches.get(point as usize).map_or(self.law.distance, |own| own[self.entry(points)])
        });
        let is_fresh = reaches[..split].contains(&0.0) && reaches[split..].contains(&0.0);
        (!is_fresh)
            .then(|| reaches.into_iter().filter(|&reach| reach > 0.0).fold(self.law.distance, f64::min))
    }

    fn entry(&self, points: [u32; 4]) -> usize {
        if self.is_within_one_body(points) { OWN } else { FOREIGN }
    }

    /// The longest reaches at which nothing would push.
    fn free_reaches(&self, search: &mut Search, positions: &[Vec3]) -> Vec<[f64; 2]> {
        let mut reaches = vec![[self.law.distance; 2]; self.surface.nodes.len()];
        for &key in search.along(self, positions, positions) {
            let (points, gap) = (self.points(key), self.gap(key, positions));
            let entry = self.entry(points);
            for point in points {
                reaches
                    .get_mut(point as usize)
                    .into_iter()
                    .for_each(|own| own[entry] = own[entry].min(SHARES[entry] * gap));
            }
        }
        reaches
    }

    /// Shortens reaches until nothing pushes that does not already.
    pub(super) fn shorten_reaches(&self, search: &mut Search, touch: &mut Touch, positions: &[Vec3]) {
        let mut free = self.free_reaches(search, positions);
        for point in touch.pairs.iter().flat_map(|pair| self.points(pair.key)) {
            free.get_mut(point as usize).into_iter().for_each(|own| *own = [self.law.distance; 2]);
        }
        touch.reaches.resize(free.len(), [self.law.distance; 2]);
        for (reach, free) in touch.reaches.as_flattened_mut().iter_mut().zip(free.as_flattened()) {
            *reach = reach.min(free.max(0.0));
        }
    }

    fn lengthen_reaches(&self, search: &mut Search, touch: &mut Touch, positions: &[Vec3]) {
        let mut free = self.free_reaches(search, positions);
        if touch.reaches.iter().any(|reaches| reaches[OWN] == 0.0) {
            for point in self.intersections(search, positions).into_iter().flatten() {
                free.get_mut(point as usize).into_iter().for_each(|own| own[OWN] = 0.0);
            }
        }
        for (reach, &free) in touch.reaches.as_flattened_mut().iter_mut().zip(free.as_flattened()) {
            if *reach > 0.0 || free > CLEAR * self.law.distance {
                *reach = reach.max(free);
            }
        }
        if touch.reaches.iter().all(|&reaches| reaches == [self.law.distance; 2]) {
            touch.reaches.clear();
        }
    }

    /// Adapts the law to the state that a step starts from. `inertia` is a node's mass over the step squared.
    /// Returns whether the forces have changed.
    pub fn begin_step(
        &self,
        search: &mut Search,
        touch: &mut Touch,
        displacement: &[f64],
        inertia: f64,
    ) -> bool {
        if !touch.reaches.is_empty() {
            self.lengthen_reaches(search, touch, &self.positions(touch.layout(displacement)));
        }
        self.is_barrier() && self.stiffen(touch, displacement, inertia)
    }

    /// Drops the pairs that have parted, and measures the smallest gap.
    pub fn end_step(&self, search: &mut Search, touch: &mut Touch, displacement: &[f64]) {
        let positions = self.positions(touch.layout(displacement));
        let mut pairs = std::mem::take(&mut touch.pairs);
        let gap =
            |pair: &super::Pair| self.meeting_at(pair.key, pair.side, |point| positions[point as usize]).gap;
        pairs.retain(|pair| gap(pair) < pair.reach.max(LEFT * self.law.distance));
        pairs.iter_mut().for_each(|pair| pair.expected = None);
        let near = search
            .along(self, &positions, &positions)
            .iter()
            .filter(|&&key| self.reach(touch, key).is_some());
        touch.min_gap = near
            .filter_map(|&key| self.gap_below(key, &positions, self.law.distance))
            .chain(pairs.iter().map(gap))
            .fold(self.law.distance, f64::min);
        touch.pairs = pairs;
        touch.grips.retain(|grip| grip.bound > 0.0);
    }

    /// The `touch` of an `earlier` surface, once cracks have made this one. Each node is a copy of its entry in `sources`.
    pub fn after_cracks(&self, earlier: &Self, touch: &Touch, sources: &[u32]) -> Touch {
        let mut copies = vec![0; sources.len()];
        sources.iter().for_each(|&source| copies[source as usize] += 1);
        let reaches = self.surface.nodes.iter().map(|&node| {
            let source = sources[node as usize];
            let known =
                earlier.surface.nodes.binary_search(&source).ok().and_then(|point| touch.reaches.get(point));
            let [own, foreign] = known.copied().unwrap_or([self.law.distance; 2]);
            [if copies[source as usize] > 1 { 0.0 } else { own }, foreign]
        });
        Touch {
            pairs: self.inherited_pairs(earlier, &touch.pairs, sources),
            grips: Vec::new(),
            reaches: reaches.collect(),
            ..touch.clone()
        }
    }
}
