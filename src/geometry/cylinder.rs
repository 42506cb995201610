//! Distances to a solid cylinder with flat ends.
//!
//! A point meets the exact shape. The exact distance of an edge has a kink where the edge lies flat on a cap, so an
//! edge meets a capsule that has the same side, and whose ends are squashed into shallow domes just under the caps.
//! The rims, as polygons, hold the edges that cross a cap.

use super::ccd::between;
use super::distance::CurvedSurface;
use super::{ClosestPoints, Corners};
use crate::math::{Vec3, tangents};

const MOST_ADVANCES: usize = 100;

/// Advancing aims at this fraction of the slack above the floor.
const AIM: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Cylinder {
    /// The centre of the first cap.
    pub base: Vec3,
    /// Of length 1.
    pub axis: Vec3,
    pub length: f64,
    pub radius: f64,
}

impl Cylinder {
    /// `from` and `to` must differ.
    pub fn new(from: Vec3, to: Vec3, radius: f64) -> Self {
        let length = (to - from).norm();
        Self { base: from, axis: (to - from) / length, length, radius }
    }

    /// The place on its axis at this `height` over the first cap.
    pub fn on_axis(&self, height: f64) -> Vec3 {
        self.base + self.axis * height
    }

    /// The three points that stand for it in a pair: the centres of its caps, and the point of its axis one radius
    /// from the first. A spin about the axis moves none of them, so it costs CCD nothing.
    pub fn corners(&self) -> [Vec3; 3] {
        [0.0, self.length, self.radius].map(|height| self.on_axis(height))
    }

    /// The inverse of [`Self::corners`], for a pair whose first corner is a point.
    pub(super) fn of_pair(x: &Corners) -> Self {
        Self::new(x[1], x[2], (x[3] - x[1]).norm())
    }

    /// The closest points of `point` and its surface. The distance is negative inside.
    pub fn nearest(&self, point: Vec3) -> ClosestPoints {
        let height = self.axis.dot(&(point - self.base));
        let arm = point - self.on_axis(height);
        let reach = arm.norm();
        let radial = if reach > 1e-12 * self.radius { arm / reach } else { tangents(self.axis)[0] };
        let (axial, past_cap) = if 2.0 * height > self.length {
            (self.axis, height - self.length)
        } else {
            (-self.axis, -height)
        };
        let (past_side, around) = (reach - self.radius, self.axis.cross(&radial));
        let (normal, distance, bends) = if past_side > 0.0 && past_cap > 0.0 {
            let distance = past_side.hypot(past_cap);
            let normal = (radial * past_side + axial * past_cap) / distance;
            let along_rim = around * (past_side / (distance * reach)).sqrt();
            (normal, distance, [along_rim, normal.cross(&around) / distance.sqrt()])
        } else if past_side > past_cap {
            (radial, past_side, [around / reach.max(1e-12 * self.radius).sqrt(), Vec3::zeros()])
        } else {
            (axial, past_cap, [Vec3::zeros(); 2])
        };
        let fraction = (height / self.length).clamp(0.0, 1.0);
        let weights = [1.0, fraction - 1.0, -fraction, 0.0];
        ClosestPoints::on_curved(weights, normal, distance, CurvedSurface { bends, edge: None })
    }

    /// How far `point` is beyond the plane that touches it with this outward `normal`.
    fn clearance(&self, point: Vec3, normal: Vec3) -> f64 {
        normal.dot(&(point - self.base))
            - (self.length * normal.dot(&self.axis)).max(0.0)
            - self.radius * normal.cross(&self.axis).norm()
    }
}

/// As [`time_of_impact`](super::ccd::time_of_impact), for a point and a cylinder.
pub(super) fn time_of_impact(from: &Corners, to: &Corners, floor: f64, slack: f64) -> Option<f64> {
    let (last, mut fraction) = (Cylinder::of_pair(to), 0.0);
    for _ in 0..MOST_ADVANCES {
        let now = between(from, to, fraction);
        let nearest = Cylinder::of_pair(&now).nearest(now[0]);
        let (room, last_room) = (nearest.distance - floor, last.clearance(to[0], nearest.normal) - floor);
        if room > 0.0 && last_room >= 0.0 {
            return None;
        } else if room <= slack {
            break;
        }
        fraction += (1.0 - fraction) * (room - AIM * slack) / (room - last_room);
    }
    Some(fraction)
}

/// The axis of a capsule whose ends are squashed. It is a plain capsule once space is stretched along that axis,
/// which changes no distance from the side. In a pair, an edge comes first and the axis second.
#[derive(Clone, Copy)]
pub struct SquashedCapsule {
    /// Its radius over the depth of its domes.
    pub stretch: f64,
}

impl SquashedCapsule {
    fn stretch_vector(self, x: &Corners, vector: Vec3) -> Vec3 {
        let axis = (x[3] - x[2]).normalize();
        vector + axis * ((self.stretch - 1.0) * axis.dot(&vector))
    }

    /// The corners in the stretched space.
    pub fn stretched(self, x: &Corners) -> Corners {
        x.map(|corner| self.stretch_vector(x, corner - x[2]))
    }

    /// Whether these closest points of an edge and the axis are at one of its ends.
    pub fn is_at_dome(closest: &ClosestPoints) -> bool {
        closest.weights[2] == 0.0 || closest.weights[3] == 0.0
    }

    /// At a dome the distance is that of the stretched space, and the weights carry the length of its gradient.
    pub fn nearest(self, x: &Corners) -> ClosestPoints {
        let plain = ClosestPoints::of_edges(x);
        if !Self::is_at_dome(&plain) {
            return plain;
        }
        let ClosestPoints { weights, normal, distance, .. } = ClosestPoints::of_edges(&self.stretched(x));
        if distance == 0.0 {
            return plain;
        }
        let gradient = self.stretch_vector(x, normal);
        let slope = gradient.norm();
        let bends = tangents(normal).map(|across| self.stretch_vector(x, across) / (slope * distance.sqrt()));
        let edge = (weights[0] != 0.0 && weights[1] != 0.0).then(|| x[1] - x[0]);
        let weights = weights.map(|weight| weight * slope);
        ClosestPoints::on_curved(weights, gradient / slope, distance, CurvedSurface { bends, edge })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    fn point(random: &mut Random) -> Vec3 {
        Vec3::from_vec(random.vector(3))
    }

    /// Central differences of the distance and of its gradient, as the first `moving` corners move.
    fn assert_derivatives(
        x: Corners,
        moving: usize,
        nearest: impl Fn(&Corners) -> ClosestPoints,
        random: &mut Random,
    ) {
        let moves: Corners = std::array::from_fn(|i| if i < moving { point(random) } else { Vec3::zeros() });
        let (closest, step) = (nearest(&x), 1e-7);
        let [after, before] = [step, -step].map(|by| nearest(&std::array::from_fn(|i| x[i] + moves[i] * by)));
        let slope = closest.normal.dot(&closest.relative(&moves));
        assert!((slope - (after.distance - before.distance) / (2.0 * step)).abs() < 1e-6);
        for (i, product) in closest.curvature(&moves).into_iter().enumerate().take(moving) {
            let change = (after.normal * after.weights[i] - before.normal * before.weights[i]) / (2.0 * step);
            assert!((product - change).norm() < 1e-5 * (1.0 + change.norm()), "{product} against {change}");
        }
    }

    #[test]
    fn distances_have_their_derivatives_at_the_side_the_caps_the_rims_and_the_domes() {
        let (mut random, mut regions, mut domes) = (Random::new(1), [0; 3], 0);
        for _ in 0..500 {
            let [a, b, c] = Cylinder::new(point(&mut random), point(&mut random), 0.5).corners();
            let x = [point(&mut random), a, b, c];
            regions[Cylinder::of_pair(&x).nearest(x[0]).freedom()] += 1;
            assert_derivatives(x, 1, |x| Cylinder::of_pair(x).nearest(x[0]), &mut random);
            let x = [x[0], point(&mut random), a, b];
            domes += usize::from(SquashedCapsule::is_at_dome(&ClosestPoints::of_edges(&x)));
            assert_derivatives(x, 2, |x| SquashedCapsule { stretch: 8.0 }.nearest(x), &mut random);
        }
        assert!(
            regions.iter().all(|&count| count > 20) && (100..450).contains(&domes),
            "{regions:?} {domes}"
        );
    }

    #[test]
    fn a_point_is_stopped_just_before_it_comes_too_near() {
        let (mut random, floor, slack, mut impacts) = (Random::new(2), 0.02, 0.01, 0);
        for _ in 0..500 {
            let [a, b, c] = Cylinder::new(point(&mut random), point(&mut random), 0.4).corners();
            let shift = point(&mut random) * 0.3;
            let from = [point(&mut random) * 1.5, a, b, c];
            let to = [point(&mut random) * 1.5, a + shift, b + shift, c + shift];
            let distance = |fraction: f64| {
                let x = between(&from, &to, fraction);
                Cylinder::of_pair(&x).nearest(x[0]).distance
            };
            if distance(0.0) > floor {
                let impact = time_of_impact(&from, &to, floor, slack);
                assert!((0..=100).all(|k| distance(impact.unwrap_or(1.0) * f64::from(k) / 100.0) >= floor));
                assert!(impact.is_none_or(|impact| distance(impact) <= floor + slack));
                impacts += usize::from(impact.is_some());
            }
        }
        assert!(impacts > 50);
    }
}
