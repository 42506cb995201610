//! The kinds of pairs of primitives.

use super::{ClosestPoints, Corners, Cylinder};
use crate::math::Vec3;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum PairKind {
    /// A point, and the triangle of a plane.
    Plane,
    /// A point, and the centre of a sphere.
    Ball,
    /// A point and a triangle.
    Face,
    Edges,
    /// A point, and the [`Cylinder::corners`].
    Cylinder,
}

impl PairKind {
    /// Where the first primitive's corners end, and the second's.
    pub fn ends(self) -> [usize; 2] {
        match self {
            Self::Plane | Self::Face | Self::Cylinder => [1, 4],
            Self::Ball => [1, 2],
            Self::Edges => [2, 4],
        }
    }

    /// Whether the distance is surely over `limit`, by a test that costs a fraction of finding it.
    #[inline(always)]
    pub fn is_beyond(self, x: &Corners, limit: f64) -> bool {
        let (direction, arm) = match self {
            Self::Ball => return (x[0] - x[1]).norm_squared() > limit * limit,
            Self::Cylinder => return self.nearest(x).distance > limit,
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

    /// The distance of a plane or a cylinder is signed.
    pub fn nearest(self, x: &Corners) -> ClosestPoints {
        match self {
            Self::Plane => {
                ClosestPoints::of_point_and_plane(x).unwrap_or_else(|| ClosestPoints::of_points(x))
            }
            Self::Ball => ClosestPoints::of_points(x),
            Self::Face => ClosestPoints::of_point_and_triangle(x),
            Self::Edges => ClosestPoints::of_edges(x),
            Self::Cylinder => Cylinder::of_pair(x).nearest(x[0]),
        }
    }
}

/// The values at four `points`.
#[inline(always)]
pub fn gather(values: &[Vec3], points: [u32; 4]) -> Corners {
    let [a, b, c, d] = points;
    [values[a as usize], values[b as usize], values[c as usize], values[d as usize]]
}
