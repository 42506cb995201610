//! Contacts that have not happened: for the derivative check, and for predicting the stable step.

use super::distance::{Corners, Nearest};
use super::{Contact, Key, Kind, Method, Pair, Touch};
use crate::math::{Random, Vec3};
use nalgebra::Matrix3;
use std::collections::BTreeMap;

const DRAWS: usize = 40_000;
const SAMPLES_OF_A_SORT: usize = 4;

/// Second derivatives jump where the nearest points reach an edge or a corner. A sample must not, when nudged a few
/// times by this share of the mean edge.
const INNER: f64 = 0.002;
const NUDGES: usize = 4;

/// Two nodes that meet head on are each caught by a triangle of the other, and both move.
const HEAD_ON: f64 = 4.0;

impl Contact {
    fn draw(&self, kind: Kind, random: &mut Random) -> Option<Key> {
        let surface = &self.surface;
        let mut index = |count: usize| {
            (count > 0).then(|| ((0.5 * (random.signed() + 1.0) * count as f64) as usize).min(count - 1))
        };
        let is_barrier = self.is_barrier();
        let (first, second) = match kind {
            Kind::Plane => (index(surface.nodes.len())? as u32, surface.planes[index(surface.planes.len())?]),
            Kind::Ball => {
                (index(surface.nodes.len())? as u32, surface.spheres[index(surface.spheres.len())?])
            }
            Kind::Face => {
                let [first, second] = [index(surface.facets.len())?, index(surface.facets.len())?]
                    .map(|facet| surface.facets[facet]);
                (
                    Some(first.corners[index(3)?])
                        .filter(|&point| is_barrier || surface.node(point).is_some())?,
                    second.triangle?,
                )
            }
            Kind::Edges => (
                index(surface.edges.len()).filter(|_| is_barrier)? as u32,
                index(surface.edges.len())? as u32,
            ),
        };
        let (key, split) = (Key { kind, first, second }, kind.ends()[0]);
        let points = self.points(key);
        let is_apart = !points[..split].iter().any(|point| points[split..].contains(point));
        (is_apart && self.nodes(key).next().is_some()).then_some(key)
    }

    /// Gives `touch` pairs of every kind and feature, each with a reach that makes it push, and with grips that stick and that slide.
    pub fn sample(&self, touch: &mut Touch, [displacement, velocity]: [&[f64]; 2], random: &mut Random) {
        let (positions, mut sorts) =
            (self.positions(touch.layout(displacement)), BTreeMap::<_, Vec<Pair>>::new());
        let nudges = [(); NUDGES]
            .map(|()| [(); 4].map(|()| Vec3::from_vec(random.vector(3)) * (INNER * self.surface.mean_edge)));
        for kind in [Kind::Plane, Kind::Ball, Kind::Face, Kind::Edges].into_iter().cycle().take(4 * DRAWS) {
            let Some(key) = self.draw(kind, random) else { continue };
            let side = (!self.is_barrier() && kind == Kind::Face).then_some(1.0);
            let meeting = self.meeting_at(key, side, |point| positions[point as usize]);
            let pair = Pair { key, reach: meeting.gap + meeting.gap.abs(), side, expected: None };
            let feature = |nearest: Nearest| nearest.weights.map(|weight| weight == 0.0);
            let is_same = |nudge: &Corners, sense: f64| {
                feature(kind.nearest(&[0, 1, 2, 3].map(|i| meeting.corners[i] + nudge[i] * sense)))
                    == feature(meeting.nearest)
            };
            let is_inner = || {
                side.is_some()
                    || kind == Kind::Plane
                    || nudges.iter().all(|nudge| is_same(nudge, 1.0) && is_same(nudge, -1.0))
            };
            let is_finite = !self.is_barrier() || meeting.gap > 0.0;
            if is_finite && meeting.gap.abs() > 10.0 * INNER * self.surface.mean_edge {
                let is_faded = self.push(touch, &pair, touch.layout(displacement)).is_faded();
                let sort = sorts
                    .entry((kind, meeting.nearest.freedom(), is_faded, self.obstacle_of(meeting.points)))
                    .or_default();
                sort.extend((sort.len() < SAMPLES_OF_A_SORT && is_inner()).then_some(pair));
            }
        }
        touch.pairs = sorts.into_values().flatten().collect();
        touch.pairs.sort_unstable_by_key(|pair| pair.key);
        touch.pairs.dedup_by_key(|pair| pair.key);
        self.grip(touch, displacement, None);
        for index in 0..touch.grips.len() {
            let speed = self.slip(&touch.grips[index], [displacement, velocity]).norm();
            touch.grips[index].creep =
                if speed > 0.0 { speed * [0.5, 2.0][index % 2] } else { self.surface.mean_edge };
        }
    }

    /// The stiffness that penalty springs can add at each node. Any node may touch any obstacle, and another body if there is
    /// one. A body that has nothing else to touch may touch itself.
    pub fn possible_springs(&self, touch: &Touch, displacement: &[f64]) -> Vec<(usize, Matrix3<f64>)> {
        let (surface, positions) = (&self.surface, self.positions(touch.layout(displacement)));
        let along = |normal: Vec3| {
            if normal == Vec3::zeros() { Matrix3::identity() } else { normal * normal.transpose() }
        };
        let planes: Matrix3<f64> = surface
            .planes
            .iter()
            .map(|&plane| along(surface.area_vector(plane, &positions).normalize()))
            .sum();
        let meets_bodies = surface.bodies > 1
            || (self.law.is_self_colliding && (self.obstacles.is_empty() || surface.body_pieces() > 1));
        let others =
            if meets_bodies { HEAD_ON } else { f64::from(self.obstacles.len() > surface.planes.len()) };
        let spring =
            |point: u32| (planes + along(surface.outward(point, &positions)) * others) * self.law.stiffness;
        let points = surface.body_points().filter(|_| self.law.method == Method::Penalty);
        points.map(|point| (surface.nodes[point as usize] as usize, spring(point))).collect()
    }
}
