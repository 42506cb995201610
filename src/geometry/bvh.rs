//! Bounding volume hierarchies (BVH) of axis-aligned boxes, around facets that move along straight lines.
//!
//! Each box is kept for both ends of the move. Things that travel together then stay apart however far they go,
//! which a box around the whole sweep would not show.

use crate::math::{Vec3, parallel};
use std::ops::Range;
use wide::f64x4;

/// Two branches with at most this many facets between them are one task. A surface with fewer needs no threads.
const FACETS_PER_TASK: usize = 512;

/// Each component of the diagonal axis. It is a little under 1/√3, so that round-off never lengthens the axis.
const DIAGONAL: f64 = 0.577;

/// A triangle or a lone point, with those of its points and edges that it looks after.
#[derive(Clone, Copy)]
pub struct Facet {
    pub corners: [u32; 3],
    pub triangle: Option<u32>,
    pub points: [Option<u32>; 3],
    pub edges: [Option<u32>; 3],
}

impl Facet {
    pub fn of_point(point: u32) -> Self {
        Self { corners: [point; 3], triangle: None, points: [Some(point), None, None], edges: [None; 3] }
    }
}

/// Orders facets so that each half of them, and each half of that, is compact.
pub fn split_at_medians(facets: &mut [Facet], rest: &[Vec3]) {
    if facets.len() > 2 {
        let center = |facet: &Facet| facet.corners.iter().map(|&point| rest[point as usize]).sum::<Vec3>();
        let (low, high) = crate::mesh::bounds(&facets.iter().map(center).collect::<Vec<_>>());
        let (axis, half) = ((high - low).imax(), facets.len() / 2);
        facets.select_nth_unstable_by(half, |a, b| center(a)[axis].total_cmp(&center(b)[axis]));
        let (first, second) = facets.split_at_mut(half);
        split_at_medians(first, rest);
        split_at_medians(second, rest);
    }
}

/// The bounds along x, y, z and their diagonal, at the start of a move and then at its end.
#[derive(Clone, Copy, Default)]
pub struct Aabb {
    low: [f64x4; 2],
    high: [f64x4; 2],
}

impl Aabb {
    #[inline(always)]
    pub fn around(from: Vec3, to: Vec3, radius: f64) -> Self {
        let heights = |place: Vec3| f64x4::from_array([place.x, place.y, place.z, DIAGONAL * place.sum()]);
        let (from, to) = (heights(from), heights(to));
        Self { low: [from - radius, to - radius], high: [from + radius, to + radius] }
    }

    #[inline(always)]
    pub fn with(&self, other: &Self) -> Self {
        Self {
            low: [self.low[0].fast_min(other.low[0]), self.low[1].fast_min(other.low[1])],
            high: [self.high[0].fast_max(other.high[0]), self.high[1].fast_max(other.high[1])],
        }
    }

    /// False if one is on the same side of the other at both ends of the move.
    #[inline(always)]
    pub fn may_meet(&self, other: &Self) -> bool {
        let is_beyond = |a: &Self, b: &Self| a.low[0].simd_gt(b.high[0]) & a.low[1].simd_gt(b.high[1]);
        (is_beyond(self, other) | is_beyond(other, self)).none()
    }
}

/// A run of facets. Its bounds are followed by those of its first half's branches, then its second's.
#[derive(Clone, Copy, PartialEq)]
struct BvhNode {
    index: usize,
    first: usize,
    count: usize,
}

impl BvhNode {
    fn halves(self) -> [Self; 2] {
        let half = self.count / 2;
        [
            Self { index: self.index + 1, first: self.first, count: half },
            Self { index: self.index + 2 * half, first: self.first + half, count: self.count - half },
        ]
    }
}

/// A facet with its bounds.
pub type Leaf<'a> = (&'a Facet, &'a Aabb);

/// A branch: its run of the layout's facets, and their bounds.
pub struct Cluster<'a> {
    pub facets: Range<usize>,
    pub bounds: &'a Aabb,
}

/// The shape of the trees, which the rest shape decides: one balanced tree for each connected piece.
#[derive(Default)]
pub struct BvhLayout {
    /// The leaves, with those of each piece together and ordered by [`split_at_medians`].
    pub facets: Vec<Facet>,
    pub pieces: Vec<Range<usize>>,
}

/// The boxes of a [`BvhLayout`], refitted for one move.
pub struct Bvh {
    pub points: Vec<Aabb>,
    branches: Vec<Aabb>,
    roots: Vec<BvhNode>,
}

impl Bvh {
    /// For finding what comes within `margin`. Each point is a ball with one of the `radii`.
    pub fn new(layout: &BvhLayout, radii: &[f64], [from, to]: [&[Vec3]; 2], margin: f64) -> Self {
        let points =
            (0..from.len()).map(|point| Aabb::around(from[point], to[point], radii[point] + 0.5 * margin));
        let roots = layout.pieces.iter().map(|piece| BvhNode {
            index: 2 * piece.start,
            first: piece.start,
            count: piece.len(),
        });
        let branches = vec![Aabb::default(); 2 * layout.facets.len()];
        let mut bvh = Self { points: points.collect(), branches, roots: roots.collect() };
        (0..bvh.roots.len()).for_each(|piece| bvh.refit(layout, bvh.roots[piece]));
        bvh
    }

    fn refit(&mut self, layout: &BvhLayout, branch: BvhNode) {
        self.branches[branch.index] = if branch.count == 1 {
            let [a, b, c] = layout.facets[branch.first].corners.map(|point| &self.points[point as usize]);
            a.with(b).with(c)
        } else {
            let [first, second] = branch.halves();
            self.refit(layout, first);
            self.refit(layout, second);
            self.branches[first.index].with(&self.branches[second.index])
        };
    }

    /// What `meet` finds for each two facets whose bounds may meet, in the pieces that `are_wanted`.
    pub fn overlaps<T: Send>(
        &self,
        layout: &BvhLayout,
        are_wanted: impl Fn(usize, usize) -> bool,
        meet: impl Fn(Leaf, Leaf, &mut Vec<T>) + Sync,
    ) -> Vec<T> {
        self.overlapping_clusters(2, are_wanted, |a, b, found| {
            if a.facets != b.facets {
                let [a, b] = [a, b].map(|leaf| (&layout.facets[leaf.facets.start], leaf.bounds));
                meet(a, b, found);
            }
        })
    }

    /// The same for each two clusters of at most `size` facets between them, and for each such cluster with itself.
    pub fn overlapping_clusters<T: Send>(
        &self,
        size: usize,
        are_wanted: impl Fn(usize, usize) -> bool,
        meet: impl Fn(Cluster, Cluster, &mut Vec<T>) + Sync,
    ) -> Vec<T> {
        let mut tasks = Vec::new();
        for [first, second] in self.meeting_pieces() {
            if are_wanted(first, second) {
                self.descend(self.roots[first], self.roots[second], FACETS_PER_TASK, &mut |a, b| {
                    tasks.push((a, b))
                });
            }
        }
        let cluster = |branch: BvhNode| Cluster {
            facets: branch.first..branch.first + branch.count,
            bounds: &self.branches[branch.index],
        };
        let run = |&(a, b): &(BvhNode, BvhNode)| {
            let mut found = Vec::new();
            self.descend(a, b, size, &mut |a, b| meet(cluster(a), cluster(b), &mut found));
            found
        };
        if self.branches.len() < 2 * FACETS_PER_TASK {
            tasks.iter().flat_map(run).collect()
        } else {
            parallel::map(&tasks, run).into_iter().flatten().collect()
        }
    }

    /// Each two pieces whose bounds may meet, and each piece with itself, in order. They are found by a tree of their
    /// own, in which each piece is a point.
    fn meeting_pieces(&self) -> Vec<[usize; 2]> {
        let (count, mut pairs) = (self.roots.len(), Vec::new());
        if count == 0 {
            return pairs;
        }
        let points: Vec<Aabb> = self.roots.iter().map(|root| self.branches[root.index]).collect();
        let corners: Vec<Vec3> =
            points.iter().map(|bounds| Vec3::from_column_slice(&bounds.low[0].to_array()[..3])).collect();
        let mut layout =
            BvhLayout { facets: (0..count as u32).map(Facet::of_point).collect(), pieces: Vec::new() };
        split_at_medians(&mut layout.facets, &corners);
        let mut tree = Self { points, branches: vec![Aabb::default(); 2 * count], roots: Vec::new() };
        let root = BvhNode { index: 0, first: 0, count };
        tree.refit(&layout, root);
        tree.descend(root, root, 2, &mut |a, b| {
            let [a, b] = [a, b].map(|leaf| layout.facets[leaf.first].corners[0] as usize);
            pairs.push([a.min(b), a.max(b)]);
        });
        pairs.sort_unstable();
        pairs
    }

    /// Visits the place of each facet of `piece` whose bounds may meet `bounds`.
    pub fn visit(&self, piece: usize, bounds: &Aabb, visit: &mut impl FnMut(usize)) {
        self.visit_branch(self.roots[piece], bounds, visit);
    }

    fn visit_branch(&self, branch: BvhNode, bounds: &Aabb, visit: &mut impl FnMut(usize)) {
        match branch.count {
            _ if !self.branches[branch.index].may_meet(bounds) => {}
            1 => visit(branch.first),
            _ => branch.halves().into_iter().for_each(|half| self.visit_branch(half, bounds, visit)),
        }
    }

    /// Visits the pairs of branches that may meet, once they have at most `size` facets between them.
    fn descend(&self, a: BvhNode, b: BvhNode, size: usize, visit: &mut impl FnMut(BvhNode, BvhNode)) {
        if !self.branches[a.index].may_meet(&self.branches[b.index]) {
            return;
        }
        if a.count + b.count <= size {
            visit(a, b);
        } else if a == b {
            let [first, second] = a.halves();
            self.descend(first, first, size, visit);
            self.descend(first, second, size, visit);
            self.descend(second, second, size, visit);
        } else {
            let (larger, smaller) = if a.count > b.count { (a, b) } else { (b, a) };
            larger.halves().into_iter().for_each(|half| self.descend(half, smaller, size, visit));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn the_tree_of_pieces_finds_the_pairs_that_trying_all_does() {
        let (count, mut random) = (200, Random::new(1));
        let [from, to] = [(); 2]
            .map(|()| random.vector(3 * count).chunks(3).map(Vec3::from_column_slice).collect::<Vec<_>>());
        let layout = BvhLayout {
            facets: (0..count as u32).map(Facet::of_point).collect(),
            pieces: (0..count).map(|piece| piece..piece + 1).collect(),
        };
        let bvh = Bvh::new(&layout, &vec![0.05; count], [&from, &to], 0.0);
        let all = (0..count).flat_map(|a| (a..count).map(move |b| [a, b]));
        let meeting: Vec<_> = all.filter(|&[a, b]| bvh.points[a].may_meet(&bvh.points[b])).collect();
        assert!((2 * count..count * count / 4).contains(&meeting.len()));
        assert_eq!(bvh.meeting_pieces(), meeting);
    }
}
