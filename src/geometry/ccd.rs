//! Continuous collision detection (CCD): how far two primitives can move along straight lines before they come too near.

use super::{Corners, PairKind};
use crate::math::Vec3;

const MOST_ADVANCES: usize = 100;
const MOST_HALVINGS: usize = 12;

/// Advancing stops once it has used up all but this fraction of the room that there was.
const NEAR_ENOUGH: f64 = 0.1;

pub fn between(from: &Corners, to: &Corners, fraction: f64) -> Corners {
    let at = |corner: usize| from[corner] + (to[corner] - from[corner]) * fraction;
    [at(0), at(1), at(2), at(3)]
}

/// The time of impact, as a fraction of the move, up to which their distance stays above `floor`, and at which it is within `slack` of that.
/// `None` if the whole move is free.
///
/// It is conservative advancement on the plane that parts the nearest points: no corner may pass that, and sliding along it is free.
pub fn time_of_impact(kind: PairKind, from: &Corners, to: &Corners, floor: f64, slack: f64) -> Option<f64> {
    if kind == PairKind::Plane {
        return time_of_impact_to_plane(from, to, floor);
    } else if kind == PairKind::Cylinder {
        return super::cylinder::time_of_impact(from, to, floor, slack);
    }
    let ([split, end], mut fraction) = (kind.ends(), 0.0);
    for _ in 0..MOST_ADVANCES {
        let now = between(from, to, fraction);
        let nearest = kind.nearest(&now);
        let [heights, last_heights] =
            [&now, to].map(|x| x.map(|corner| nearest.normal.dot(&(corner - x[0]))));
        let mut advance: f64 = 1.0;
        for (upper, lower) in (0..split).flat_map(|upper| (split..end).map(move |lower| (upper, lower))) {
            let [room, last_room] =
                [heights, last_heights].map(|heights| heights[upper] - heights[lower] - floor);
            if room <= 0.0 {
                return Some(fraction);
            } else if last_room < 0.0 {
                advance = advance.min(room / (room - last_room));
            }
        }
        if advance == 1.0 {
            return None;
        } else if nearest.distance <= floor + slack {
            return Some(fraction);
        }
        advance *= 1.0 - NEAR_ENOUGH * slack / (nearest.distance - floor);
        let mut longer = std::iter::successors(Some(1.0), |part| Some(0.5 * part))
            .take_while(|&part| part > advance)
            .take(MOST_HALVINGS);
        match longer.find(|&part| stay_unaligned(kind, &now, &between(&now, to, part), floor)) {
            Some(1.0) => return None,
            part => fraction += (1.0 - fraction) * part.unwrap_or(advance),
        }
    }
    Some(fraction)
}

/// Whether they surely stay `floor` apart, along the line between their centres. It is a cheap test that clears most
/// neighbours on a surface.
#[inline(always)]
pub fn stay_apart(kind: PairKind, from: &Corners, to: &Corners, floor: f64) -> bool {
    let axis = match kind {
        PairKind::Plane | PairKind::Cylinder => return false,
        PairKind::Edges => from[0] + from[1] - from[2] - from[3],
        PairKind::Ball | PairKind::Face => from[0] * 3.0 - from[1] - from[2] - from[3],
    };
    let room = |x: &Corners| {
        let height = |corner: usize| axis.dot(&(x[corner] - x[0]));
        let (second, rest) = (height(1), height(2).max(height(3)));
        if kind == PairKind::Edges { second.min(0.0) - rest } else { -second.max(rest) }
    };
    room(from).min(room(to)) > floor * axis.norm()
}

/// Whether a point stays `floor` away from the whole plane of a triangle, or two edges' whole lines from each other.
/// Unlike a fixed plane between them, this lets them turn. The distance is a cubic volume over a quadratic area,
/// and each of those is bounded by its Bernstein coefficients.
fn stay_unaligned(kind: PairKind, from: &Corners, to: &Corners, floor: f64) -> bool {
    let spans = match kind {
        PairKind::Face => [[0, 1], [2, 1], [3, 1]],
        PairKind::Edges => [[0, 2], [1, 0], [3, 2]],
        _ => return false,
    };
    let [arm, a, b] = spans.map(|[head, tail]| [from, to].map(|x| x[head] - x[tail]));
    let areas = [a[0].cross(&b[0]), 0.5 * (a[0].cross(&b[1]) + a[1].cross(&b[0])), a[1].cross(&b[1])];
    let [early, late] = arm.map(|arm| areas.map(|area| arm.dot(&area)));
    let volumes = [early[0], (2.0 * early[1] + late[0]) / 3.0, (early[2] + 2.0 * late[1]) / 3.0, late[2]];
    let longest = |ends: [Vec3; 2]| ends[0].norm().max(ends[1].norm());
    let least = floor * areas.iter().map(Vec3::norm).fold(0.0, f64::max)
        + 1e-14 * longest(arm) * longest(a) * longest(b);
    volumes.iter().all(|volume| volume * volumes[0].signum() > least)
}

/// Nothing can tunnel through a half-space, so only the end of the move counts.
fn time_of_impact_to_plane(from: &Corners, to: &Corners, floor: f64) -> Option<f64> {
    let room = |fraction: f64| PairKind::Plane.nearest(&between(from, to, fraction)).distance - floor;
    let (first, mut fraction) = (room(0.0), 1.0);
    if first <= 0.0 {
        return Some(0.0);
    }
    for _ in 0..MOST_ADVANCES {
        let last = room(fraction);
        if last >= if fraction < 1.0 { -NEAR_ENOUGH * floor } else { 0.0 } {
            return (fraction < 1.0).then_some(fraction);
        }
        fraction *= first / (first - last);
    }
    Some(0.0)
}
