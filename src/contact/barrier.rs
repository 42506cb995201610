//! The pairs of the barrier (Li et al. 2020), and the moves that keep them apart.
//!
//! A move is cut short by the first pair in its way. So that each new contact does not cost an iteration of its own, every
//! pair that was in the way is expected to end up with some force, and the next Newton step allows for them all.

use super::advance::first_approach;
use super::normal::Push;
use super::pair::{find, gather};
use super::{Contact, Key, Kind, Layout, Pair, Search, Touch};
use crate::math::{Vec3, at_node};

/// One move may close a gap to this share of itself, or of the reach if that is less.
const LEAST_REMAINDER: f64 = 0.1;
const LANDING: f64 = 0.5;

/// The stiffness is doubled after a step that leaves a gap below this share of its reach, this many times at most.
/// A doubling is undone after a step that leaves all gaps above the second share.
const TIGHT: f64 = 0.03;
const LOOSE: f64 = 0.7;
const MOST_DOUBLINGS_AT_ONCE: i32 = 3;
const MOST_DOUBLINGS: i32 = 40;

/// It is doubled within a solve at this share.
const CRUSHED: f64 = 0.01;

/// A step resolves a barrier that is softer than this multiple of a node's inertia.
const RESOLVED: f64 = 30.0;

/// As shares of the mean edge: the gap within which a pair gets room in the matrix, and within which it keeps that.
const PADDING: f64 = 0.25;
const KEPT: f64 = 0.6;

/// The normal force that each pair is expected to end a solve with, in order of their keys.
pub type Expectation = Vec<(Key, f64)>;

/// What a move runs into.
pub struct Passage {
    /// The share of it that is free.
    pub share: f64,
    /// Each pair in the way, with the share at which it is met.
    hits: Vec<(Key, f64)>,
    ends: [Vec<Vec3>; 2],
}

impl Push {
    /// The gap as a share of the reach, where `inertia` is a node's mass over the step squared. A barrier that the
    /// step resolves never counts as tight: it gives back all its energy, so stiffening it would add some.
    fn tightness(&self, pair: &Pair, inertia: f64) -> f64 {
        let (share, [.., stiffness]) = (self.meeting.gap / pair.reach, self.spring.at(self.meeting.gap));
        if stiffness < RESOLVED * inertia { share.max(TIGHT) } else { share }
    }
}

impl Contact {
    /// Lists the pairs that push, and those that are `expected` to.
    pub fn find_pairs(
        &self,
        search: &mut Search,
        touch: &mut Touch,
        displacement: &[f64],
        expected: &[(Key, f64)],
    ) {
        let positions = self.positions(touch.layout(displacement));
        let mut near: Vec<(Pair, f64)> = Vec::new();
        for &key in search.along(self, &positions, &positions) {
            let Some(reach) = self.reach(touch, key) else { continue };
            if let Some(gap) = self.gap_below(key, &positions, reach) {
                near.push((Pair { key, reach, side: None, expected: None }, gap));
            }
        }
        // A flat side of an obstacle pushes a point once, so that the point does not bump over its seams.
        let patch = |key: Key| {
            (key.kind == Kind::Face).then(|| (key.first, self.surface.patches[key.second as usize]))
        };
        touch.pairs.clear();
        for of_point in near.chunk_by(|(a, _), (b, _)| (a.key.kind, a.key.first) == (b.key.kind, b.key.first))
        {
            for &(pair, gap) in of_point {
                let is_better = |&(other, other_gap): &(Pair, f64)| {
                    patch(other.key) == patch(pair.key) && (other_gap, other.key) < (gap, pair.key)
                };
                if patch(pair.key).is_none() || !of_point.iter().any(is_better) {
                    touch.pairs.push(Pair {
                        expected: find(expected, pair.key, |item| item.0).map(|item| item.1),
                        ..pair
                    });
                }
            }
        }
        for &(key, force) in expected
            .iter()
            .filter(|&&(key, force)| force > 0.0 && find(&near, key, |item| item.0.key).is_none())
        {
            touch.pairs.extend(self.reach(touch, key).map(|reach| Pair {
                key,
                reach,
                side: None,
                expected: Some(force),
            }));
        }
        touch.pairs.sort_unstable_by_key(|pair| pair.key);
    }
    /// The forces that the pairs have now, or had before the barrier was stiffened.
    pub fn present_forces(&self, touch: &Touch, displacement: &[f64]) -> Expectation {
        self.pushes(touch, displacement)
            .map(|(pair, push)| (pair.key, pair.expected.unwrap_or(push.force())))
            .collect()
    }

    /// How far everything can move in straight lines from one layout toward another.
    pub fn passage(&self, search: &mut Search, touch: &Touch, from: Layout, to: Layout) -> Passage {
        let ends = [from, to].map(|layout| self.positions(layout));
        let hit = |&key: &Key| {
            let (points, reach) = (self.points(key), self.reach(touch, key)?);
            let [from, to] = [gather(&ends[0], points), gather(&ends[1], points)];
            let travel = (1..4)
                .map(|corner| (to[corner] - from[corner] - to[0] + from[0]).norm_squared())
                .fold(0.0, f64::max)
                .sqrt();
            if key.kind != Kind::Plane
                && key.kind.is_beyond(&from, reach + 2.0 * travel + self.thickness(points))
            {
                return None;
            }
            let floor = (LEAST_REMAINDER * self.gap(key, &ends[0])).min(LANDING * reach);

            Some((
                key,
                first_approach(key.kind, &from, &to, floor + self.standoff(key.kind, points), 0.5 * floor)?,
            ))
        };
        let hits: Vec<(Key, f64)> = search.along(self, &ends[0], &ends[1]).iter().filter_map(hit).collect();
        Passage { share: hits.iter().map(|hit| hit.1).fold(1.0, f64::min), hits, ends }
    }

    /// The forces that a Newton step predicts, had it not been cut short. `compliances` are the reciprocals of the matrix's diagonal.
    pub fn expect(
        &self,
        touch: &Touch,
        displacement: &[f64],
        passage: &Passage,
        compliances: &[f64],
    ) -> Expectation {
        let closing = |push: &Push| {
            let [from, to] = passage.ends.each_ref().map(|positions| gather(positions, push.meeting.points));
            push.meeting
                .nearest
                .normal
                .dot(&push.meeting.nearest.relative(&[0, 1, 2, 3].map(|i| from[i] - to[i])))
        };
        let predicted = |(pair, push): (&Pair, Push)| {
            (pair.key, push.force() + push.spring.secant(push.meeting.gap, pair.expected) * closing(&push))
        };
        let mut expected: Expectation = self.pushes(touch, displacement).map(predicted).collect();
        // Only the first pair in each node's way counts. Those behind it would never be reached.
        let mut earliest = vec![1.0_f64; self.surface.nodes.len()];
        let own_points = |key: Key| {
            self.points(key)
                .into_iter()
                .map(|point| point as usize)
                .filter(|&point| point < self.surface.nodes.len())
        };
        for &(key, share) in &passage.hits {
            own_points(key).for_each(|point| earliest[point] = earliest[point].min(share));
        }
        let is_first = |&&(key, share): &&(Key, f64)| {
            own_points(key).any(|point| share <= earliest[point] * (1.0 + 1e-3))
        };
        for &(key, _) in passage
            .hits
            .iter()
            .filter(is_first)
            .filter(|(key, _)| find(&touch.pairs, *key, |pair| pair.key).is_none())
        {
            let Some(reach) = self.reach(touch, key) else { continue };
            let push = self.push(
                touch,
                &Pair { key, reach, side: None, expected: None },
                touch.layout(displacement),
            );
            let nearest = push.meeting.nearest;
            // The nodes' own stiffness overstates the force. That errs on the safe side, and the next step corrects it.
            let compliance = self.moving_corners(push.meeting.points).map(|(corner, node)| {
                nearest.weights[corner].powi(2)
                    * at_node(compliances, node).dot(&nearest.normal.component_mul(&nearest.normal))
            });
            let force = (closing(&push) - push.meeting.gap + reach) / compliance.sum::<f64>();
            expected.extend((force > 0.0 && force.is_finite()).then_some((key, force)));
        }
        expected.sort_unstable_by_key(|item| item.0);
        expected
    }

    /// Stiffens the barrier if gaps have become tiny, and softens it again later. Returns whether it changed.
    pub(super) fn stiffen(&self, touch: &mut Touch, displacement: &[f64], inertia: f64) -> bool {
        let tightest = self
            .pushes(touch, displacement)
            .map(|(pair, push)| push.tightness(pair, inertia))
            .fold(1.0, f64::min);
        let wanted = match tightest {
            LOOSE.. => -touch.doublings.min(1),
            _ => ((TIGHT / tightest).log2().ceil() as i32)
                .clamp(0, MOST_DOUBLINGS_AT_ONCE)
                .min(MOST_DOUBLINGS - touch.doublings),
        };
        let forces = self.present_forces(touch, displacement);
        touch
            .pairs
            .iter_mut()
            .zip(forces)
            .filter(|_| wanted != 0)
            .for_each(|(pair, (_, force))| pair.expected = Some(force));
        touch.doublings += wanted;
        wanted != 0
    }

    /// The same within a solve, where both the gap and the force that is expected say so.
    pub fn stiffen_at_once(&self, touch: &mut Touch, displacement: &[f64], inertia: f64) {
        let is_crushed = |(pair, push): (&Pair, Push)| {
            push.tightness(pair, inertia) < CRUSHED
                && !push.is_faded()
                && pair.expected > Some(push.spring.at(CRUSHED * pair.reach)[1])
        };
        if touch.doublings < MOST_DOUBLINGS && self.pushes(touch, displacement).any(is_crushed) {
            touch.doublings += 1;
        }
    }

    /// Adds the change of the normal forces as the obstacles move to their places in `target`.
    pub fn add_obstacle_push(&self, touch: &Touch, displacement: &[f64], target: Layout, out: &mut [f64]) {
        for (pair, push) in self.pushes(touch, displacement) {
            let super::pair::Meeting { points, corners, nearest, gap } = push.meeting;
            let moves = [0, 1, 2, 3].map(|corner| {
                self.position(Layout { displacement, ..target }, points[corner]) - corners[corner]
            });
            let force =
                -push.spring.secant(gap, pair.expected) * nearest.normal.dot(&nearest.relative(&moves));
            self.scatter(points, &push.gap_gradient(), force, out);
        }
    }

    /// The pairs between bodies that a matrix may soon have to couple: all that are near, those of `touch`, and
    /// those of the `earlier` ones that have not gone far.
    pub fn pairs_to_couple(
        &self,
        free: &[f64],
        touch: &Touch,
        displacement: &[f64],
        earlier: &[Key],
    ) -> Vec<Key> {
        let (positions, edge) = (self.positions(touch.layout(displacement)), self.surface.mean_edge);
        let mut keys = Search::new(self, free).within(
            self,
            [&positions, &positions],
            PADDING * edge + self.law.distance,
        );
        keys.extend(
            touch
                .keys()
                .chain(earlier.iter().copied().filter(|&key| self.gap(key, &positions) < KEPT * edge)),
        );
        keys.retain(|&key| self.obstacle_of(self.points(key)).is_none());
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
