//! The search of the BVH for the pairs that come near during a move.
//!
//! Most of what it meets are neighbours on one surface. So it goes down only to small clusters of facets, and tries
//! their points, edges and triangles against one another, which takes few branches that a processor could mispredict.

use super::broad_phase::can_collide;
use super::{BroadPhase, CollisionMesh, Contact, PairKey};
use crate::geometry::bvh::{Aabb, Bvh, Cluster, Facet};
use crate::geometry::ccd::{stay_apart, time_of_impact};
use crate::geometry::{PairKind, gather};
use crate::math::Vec3;

/// Two clusters have at most this many facets between them, and so at most three times as many points or edges.
const CLUSTERS: usize = 20;

/// A point, an edge or a triangle. The first two repeat their last corner.
struct BoundedPrimitive {
    bounds: Aabb,
    number: u32,
    corners: [u32; 3],
}

/// The primitives of one kind, facet by facet.
struct PrimitiveList {
    primitives: Vec<BoundedPrimitive>,
    /// Where those of each facet start, and where the last one's end.
    starts: Vec<usize>,
}

impl PrimitiveList {
    /// `of_facet` gives the number and the corners of each.
    fn new<I: Iterator<Item = (u32, [u32; 3])>>(
        mesh: &CollisionMesh,
        bvh: &Bvh,
        of_facet: impl Fn(&Facet) -> I,
    ) -> Self {
        let facets = &mesh.bvh_layout.facets;
        let mut list = Self { primitives: Vec::with_capacity(2 * facets.len()), starts: vec![0] };
        for facet in facets {
            for (number, corners @ [a, b, c]) in of_facet(facet) {
                let bounds =
                    bvh.points[a as usize].with(&bvh.points[b as usize]).with(&bvh.points[c as usize]);
                list.primitives.push(BoundedPrimitive { bounds, number, corners });
            }
            list.starts.push(list.primitives.len());
        }
        list
    }

    fn of(&self, cluster: &Cluster) -> &[BoundedPrimitive] {
        &self.primitives[self.starts[cluster.facets.start]..self.starts[cluster.facets.end]]
    }
}

/// One bit for each of some `primitives`, which is set if it may meet these `bounds`.
#[inline(always)]
fn meeting(primitives: &[BoundedPrimitive], bounds: &Aabb) -> u64 {
    primitives.iter().rev().fold(0, |bits, own| bits << 1 | u64::from(own.bounds.may_meet(bounds)))
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// Visits each of `firsts` with each of `seconds` that it may meet and shares no corner with. `around_seconds` bounds
/// those. A list that is paired with itself gives each pair once.
#[inline(always)]
fn for_each_pair(
    firsts: &[BoundedPrimitive],
    seconds: &[BoundedPrimitive],
    around_seconds: &Aabb,
    mut visit: impl FnMut(u32, u32),
) {
    for place in set_bits(meeting(firsts, around_seconds)) {
        let (first, seconds) =
            (&firsts[place], if std::ptr::eq(firsts, seconds) { &seconds[..place] } else { seconds });
        let [a, b, _] = first.corners;
        let is_foreign = |corner: u32| (corner != a) & (corner != b);
        let partners = seconds.iter().rev().fold(0, |bits, BoundedPrimitive { bounds, corners, .. }| {
            let is_apart = is_foreign(corners[0]) & is_foreign(corners[1]) & is_foreign(corners[2]);
            bits << 1 | u64::from(is_apart & bounds.may_meet(&first.bounds))
        });
        for partner in set_bits(partners) {
            visit(first.number, seconds[partner].number);
        }
    }
}

impl BroadPhase {
    /// The pairs whose gaps come within `margin` on the way, and a few that nearly do, in no order. It looks only
    /// between pieces that `are_wanted`.
    pub fn search(
        &self,
        contact: &Contact,
        [from, to]: [&[Vec3]; 2],
        margin: f64,
        are_wanted: &dyn Fn([usize; 2]) -> bool,
    ) -> Vec<PairKey> {
        let (mesh, is_barrier) = (&contact.mesh, contact.is_barrier());
        // A runaway point would meet everything, and the run is about to be given up.
        if !are_finite(to) {
            return Vec::new();
        }
        let offer = |key: PairKey, found: &mut Vec<PairKey>| {
            let points = mesh.points(key);
            let (start, end, floor) =
                (gather(from, points), gather(to, points), margin + mesh.thickness(points));
            if !stay_apart(key.kind, &start, &end, floor)
                && !self.are_held(&points)
                && contact.can_meet(key)
                && time_of_impact(key.kind, &start, &end, floor, 0.25 * margin).is_some()
            {
                found.push(key);
            }
        };
        let bvh = mesh.bvh([from, to], margin);
        let points = PrimitiveList::new(mesh, &bvh, |facet| {
            facet.points.into_iter().flatten().map(|point| (point, [point; 3]))
        });
        let edges = PrimitiveList::new(mesh, &bvh, |facet| {
            facet.edges.into_iter().flatten().map(|edge| {
                let [a, b] = mesh.edges[edge as usize];
                (edge, [a, b, b])
            })
        });
        let triangles = PrimitiveList::new(mesh, &bvh, |facet| {
            facet.triangle.map(|triangle| (triangle, facet.corners)).into_iter()
        });
        let meet = |a: Cluster, b: Cluster, found: &mut Vec<PairKey>| {
            for (own, other) in
                [(&a, &b), (&b, &a)].into_iter().take(if a.facets == b.facets { 1 } else { 2 })
            {
                for_each_pair(points.of(own), triangles.of(other), other.bounds, |first, second| {
                    offer(PairKey { kind: PairKind::Face, first, second }, found);
                });
            }
            for_each_pair(edges.of(&a), edges.of(&b), b.bounds, |own, other| {
                offer(
                    PairKey { kind: PairKind::Edges, first: own.min(other), second: own.max(other) },
                    found,
                );
            });
        };
        let mut found = bvh.overlapping_clusters(
            CLUSTERS,
            |a, b| are_wanted([a, b]) && can_collide(contact, [a, b]),
            meet,
        );
        for &second in &mesh.planes {
            let [start, end] = [from, to].map(|positions| {
                let origin = positions[mesh.triangles[second as usize][0] as usize];
                let normal = mesh.area_vector(second, positions).normalize();
                move |point: usize| normal.dot(&(positions[point] - origin)) - mesh.radii[point]
            });
            let near =
                mesh.body_points().filter(|&point| start(point as usize).min(end(point as usize)) <= margin);
            near.for_each(|first| offer(PairKey { kind: PairKind::Plane, first, second }, &mut found));
        }
        for cylinder in &mesh.cylinders {
            for first in mesh.body_points() {
                offer(PairKey { kind: PairKind::Cylinder, first, second: cylinder.first }, &mut found);
            }
        }
        // Under the barrier a sphere meets whole triangles.
        for first in mesh.body_points().filter(|&point| !is_barrier || mesh.stars[point as usize].is_empty())
        {
            for &second in &mesh.spheres {
                offer(PairKey { kind: PairKind::Ball, first, second }, &mut found);
            }
        }
        found
    }
}

pub fn are_finite(positions: &[Vec3]) -> bool {
    positions.iter().all(|position| position.norm_squared().is_finite())
}
