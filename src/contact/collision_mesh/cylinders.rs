//! A cylinder in the collision mesh. Nodes meet its exact shape, edges its side, its rims and their ribs, and triangles
//! the points of its rims. [`Cylinder`]'s module says why.

use super::{CollisionMesh, PairKey};
use crate::contact::obstacle::rim;
use crate::geometry::bvh::Facet;
use crate::geometry::ccd::time_of_impact;
use crate::geometry::{ClosestPoints, Corners, Cylinder, PairKind, SquashedCapsule};

/// For edges the side ends this fraction of the radius short of each cap, and its dome takes half of that.
const SHORTFALL: f64 = 1.0 / 16.0;

pub struct CylinderPoints {
    /// The first of its three [`Cylinder::corners`].
    pub first: u32,
    /// The ends of the thick edge that is its side.
    axis: [u32; 2],
    capsule: SquashedCapsule,
    /// Those of both rims.
    rim_edges: Vec<[u32; 2]>,
    /// From each point of a rim to the end of the side. They keep edges out of the groove between the two.
    ribs: Vec<[u32; 2]>,
}

impl CylinderPoints {
    /// Each with its lower point first.
    pub(super) fn edges(&self) -> impl Iterator<Item = [u32; 2]> {
        self.rim_edges.iter().chain(&self.ribs).chain([&self.axis]).map(|&[a, b]| [a.min(b), a.max(b)])
    }

    /// They have no triangle, so no node meets them. `edges` are those of the whole mesh.
    pub(super) fn facets(&self, edges: &[[u32; 2]]) -> impl Iterator<Item = Facet> {
        let facet = move |[a, b]: [u32; 2], point: Option<u32>| {
            let edge = edges.binary_search(&[a.min(b), a.max(b)]).ok().map(|edge| edge as u32);
            Facet {
                corners: [a, b, b],
                triangle: None,
                points: [point, None, None],
                edges: [edge, None, None],
            }
        };
        let others = self.ribs.iter().chain([&self.axis]).map(move |&ends| facet(ends, None));
        self.rim_edges.iter().map(move |&ends| facet(ends, Some(ends[0]))).chain(others)
    }
}

impl CollisionMesh {
    pub(super) fn add_cylinder(&mut self, owner: u32, cylinder: &Cylinder) {
        let Cylinder { length, radius, .. } = *cylinder;
        let first = self.add_points(owner, cylinder.corners(), 0.0);
        let shortfall = (SHORTFALL * radius).min(0.25 * length);
        let side_ends = [shortfall, length - shortfall];
        let axis = self.add_points(owner, side_ends.map(|height| cylinder.on_axis(height)), radius);
        let (mut rim_edges, mut ribs) = (Vec::new(), Vec::new());
        for (cap, side_end) in [0.0, length].into_iter().zip(side_ends) {
            let [outer, inner] =
                [cap, side_end].map(|height| self.add_points(owner, rim(cylinder, height), 0.0));
            let points = outer..inner;
            ribs.extend(points.clone().zip(inner..).map(<[u32; 2]>::from));
            rim_edges.extend(points.clone().zip(points.cycle().skip(1)).map(<[u32; 2]>::from));
        }
        let capsule = SquashedCapsule { stretch: 2.0 * radius / shortfall };
        self.cylinders.push(CylinderPoints { first, axis: [axis, axis + 1], capsule, rim_edges, ribs });
    }

    /// The side of a cylinder, if that is the second edge of this pair.
    #[inline(always)]
    fn capsule_of(&self, key: PairKey) -> Option<SquashedCapsule> {
        if self.cylinders.is_empty() || key.kind != PairKind::Edges {
            return None;
        }
        let place = self.cylinders.binary_search_by_key(&self.edges[key.second as usize], |own| own.axis);
        place.ok().map(|place| self.cylinders[place].capsule)
    }

    /// The closest points of a pair whose corners are at `x`.
    #[inline(always)]
    pub fn nearest(&self, key: PairKey, x: &Corners) -> ClosestPoints {
        match self.capsule_of(key) {
            Some(capsule) => capsule.nearest(x),
            None => key.kind.nearest(x),
        }
    }

    /// As [`time_of_impact`], for the distance that [`Self::nearest`] gives.
    pub fn time_of_impact(
        &self,
        key: PairKey,
        [from, to]: [&Corners; 2],
        floor: f64,
        slack: f64,
    ) -> Option<f64> {
        // The plain capsule holds the squashed one, so it serves for an edge that starts at the side.
        match self.capsule_of(key).filter(|_| SquashedCapsule::is_at_dome(&key.kind.nearest(from))) {
            Some(capsule) => {
                time_of_impact(key.kind, &capsule.stretched(from), &capsule.stretched(to), floor, slack)
            }
            None => time_of_impact(key.kind, from, to, floor, slack),
        }
    }
}
