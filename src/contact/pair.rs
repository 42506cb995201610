//! Two primitives that can touch.

use super::distance::{Corners, Nearest};
use super::{Contact, Layout};
use crate::math::{Vec3, at_node};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Kind {
    /// A point, and the triangle of a plane.
    Plane,
    /// A point, and the centre of a sphere.
    Ball,
    /// A point and a triangle.
    Face,
    Edges,
}

impl Kind {
    /// Where the first primitive's corners end, and the second's.
    pub fn ends(self) -> [usize; 2] {
        match self {
            Self::Plane | Self::Face => [1, 4],
            Self::Ball => [1, 2],
            Self::Edges => [2, 4],
        }
    }

    /// Whether the distance is surely over `limit`, by a test that costs a fraction of finding it.
    #[inline(always)]
    pub fn is_beyond(self, x: &Corners, limit: f64) -> bool {
        let (direction, arm) = match self {
            Self::Ball => return (x[0] - x[1]).norm_squared() > limit * limit,
            Self::Plane | Self::Face => ((x[2] - x[1]).cross(&(x[3] - x[1])), x[0] - x[1]),
            Self::Edges => ((x[1] - x[0]).cross(&(x[3] - x[2])), x[0] - x[2]),
        };
        let height = direction.dot(&arm);
        let is_sure =
            direction.norm_squared() > 1e-12 * ((x[1] - x[0]).norm_squared() * (x[3] - x[2]).norm_squared());
        is_sure
            && (height > 0.0 || self != Self::Plane)
            && height * height > limit * limit * direction.norm_squared()
    }

    /// The distance of a plane is signed.
    pub fn nearest(self, x: &Corners) -> Nearest {
        match self {
            Self::Plane => Nearest::of_point_and_plane(x).unwrap_or_else(|| Nearest::of_points(x)),
            Self::Ball => Nearest::of_points(x),
            Self::Face => Nearest::of_point_and_triangle(x),
            Self::Edges => Nearest::of_edges(x),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Key {
    pub kind: Kind,
    pub first: u32,
    pub second: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Pair {
    pub key: Key,
    /// The gap below which it pushes.
    pub reach: f64,
    /// For a node that has gone through a triangle: 1 if it came from the front, and −1 from the back.
    pub side: Option<f64>,
    /// The normal force that a solve expects it to end with.
    pub expected: Option<f64>,
}

/// A pair as it lies.
#[derive(Clone, Copy)]
pub struct Meeting {
    pub points: [u32; 4],
    pub corners: Corners,
    pub nearest: Nearest,
    pub gap: f64,
}

/// The item of a sorted list that has this key.
pub fn find<T>(items: &[T], key: Key, key_of: impl Fn(&T) -> Key) -> Option<&T> {
    items.binary_search_by_key(&key, key_of).ok().map(|place| &items[place])
}

#[inline(always)]
pub fn gather(values: &[Vec3], points: [u32; 4]) -> Corners {
    let [a, b, c, d] = points;
    [values[a as usize], values[b as usize], values[c as usize], values[d as usize]]
}

impl Contact {
    /// Its corners. A `Ball` repeats the last.
    pub(super) fn points(&self, Key { kind, first, second }: Key) -> [u32; 4] {
        match kind {
            Kind::Plane | Kind::Face => {
                let [a, b, c] = self.surface.triangles[second as usize];
                [first, a, b, c]
            }
            Kind::Ball => [first, second, second, second],
            Kind::Edges => {
                let [[a, b], [c, d]] = [first, second].map(|edge| self.surface.edges[edge as usize]);
                [a, b, c, d]
            }
        }
    }

    /// The model's nodes among its corners.
    pub fn nodes(&self, key: Key) -> impl Iterator<Item = u32> + Clone {
        self.points(key).into_iter().filter_map(|point| self.surface.nodes.get(point as usize).copied())
    }

    /// The part of a distance that is not gap. Parts of one body that are near at rest are thinner to each other, so
    /// that they stay free to move.
    pub(super) fn standoff(&self, kind: Kind, points: [u32; 4]) -> f64 {
        let thickness = self.thickness(points);
        if thickness > 0.0 && self.is_within_one_body(points) {
            thickness.min(0.5 * kind.nearest(&gather(&self.surface.rest, points)).distance)
        } else {
            thickness
        }
    }

    /// The most that [`Self::standoff`] can be.
    pub(super) fn thickness(&self, points: [u32; 4]) -> f64 {
        self.surface.radii[points[0] as usize] + self.surface.radii[points[3] as usize]
    }

    pub(super) fn is_within_one_body(&self, points: [u32; 4]) -> bool {
        self.surface.owner(points[0]) == self.surface.owner(points[3])
    }

    pub(super) fn obstacle_of(&self, points: [u32; 4]) -> Option<usize> {
        self.surface.owner(points[0]).max(self.surface.owner(points[3])).checked_sub(self.surface.bodies)
    }

    pub(super) fn meeting_at(&self, key: Key, side: Option<f64>, position: impl Fn(u32) -> Vec3) -> Meeting {
        let points = self.points(key);
        let corners = points.map(position);
        let nearest = match side {
            Some(side) => Kind::Plane.nearest(&corners).seen_from(side),
            None => key.kind.nearest(&corners),
        };
        Meeting { points, corners, nearest, gap: nearest.distance - self.standoff(key.kind, points) }
    }

    pub(super) fn meeting(&self, pair: &Pair, layout: Layout) -> Meeting {
        self.meeting_at(pair.key, pair.side, |point| self.position(layout, point))
    }

    pub(super) fn gap(&self, key: Key, positions: &[Vec3]) -> f64 {
        self.meeting_at(key, None, |point| positions[point as usize]).gap
    }

    /// The gap, if it is below `limit`.
    pub(super) fn gap_below(&self, key: Key, positions: &[Vec3], limit: f64) -> Option<f64> {
        let points = self.points(key);
        let is_beyond = key.kind.is_beyond(&gather(positions, points), limit + self.thickness(points));
        (!is_beyond).then(|| self.gap(key, positions)).filter(|&gap| gap < limit)
    }

    /// A nodal vector at each corner, and zero at those of an obstacle.
    pub(super) fn at_corners(&self, values: &[f64], points: [u32; 4]) -> Corners {
        points.map(|point| self.surface.node(point).map_or(Vec3::zeros(), |node| at_node(values, node)))
    }

    /// Each corner that is a node of the model, with that node.
    pub(super) fn moving_corners(&self, points: [u32; 4]) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..4).filter_map(move |corner| Some((corner, self.surface.node(points[corner])?)))
    }
}
