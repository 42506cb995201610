//! How far two primitives can move along straight lines before they come too near.

use super::Kind;
use super::distance::Corners;

const MOST_ADVANCES: usize = 100;

/// Advancing stops once it has used up all but this share of the room that there was.
const NEAR_ENOUGH: f64 = 0.1;

pub fn between(from: &Corners, to: &Corners, share: f64) -> Corners {
    [0, 1, 2, 3].map(|corner| from[corner] + (to[corner] - from[corner]) * share)
}

/// A share of the move up to which their distance stays above `floor`, and at which it is within `slack` of that.
/// `None` if the whole move is free.
///
/// It is conservative advancement on the plane that parts the nearest points: no corner may pass that, and sliding along it is free.
pub fn first_approach(kind: Kind, from: &Corners, to: &Corners, floor: f64, slack: f64) -> Option<f64> {
    if kind == Kind::Plane {
        return first_approach_to_plane(from, to, floor);
    }
    let ([split, end], mut share) = (kind.ends(), 0.0);
    for _ in 0..MOST_ADVANCES {
        let now = between(from, to, share);
        let nearest = kind.nearest(&now);
        let [heights, last_heights] =
            [&now, to].map(|x| x.map(|corner| nearest.normal.dot(&(corner - x[0]))));
        let mut advance: f64 = 1.0;
        for (upper, lower) in (0..split).flat_map(|upper| (split..end).map(move |lower| (upper, lower))) {
            let [room, last_room] =
                [heights, last_heights].map(|heights| heights[upper] - heights[lower] - floor);
            if room <= 0.0 {
                return Some(share);
            } else if last_room < 0.0 {
                advance = advance.min(room / (room - last_room));
            }
        }
        if advance == 1.0 {
            return None;
        } else if nearest.distance <= floor + slack {
            return Some(share);
        }
        share += (1.0 - share) * advance * (1.0 - NEAR_ENOUGH * slack / (nearest.distance - floor));
    }
    Some(share)
}

/// Nothing can tunnel through a half-space, so only the end of the move counts.
fn first_approach_to_plane(from: &Corners, to: &Corners, floor: f64) -> Option<f64> {
    let room = |share: f64| Kind::Plane.nearest(&between(from, to, share)).distance - floor;
    let (first, mut share) = (room(0.0), 1.0);
    if first <= 0.0 {
        return Some(0.0);
    }
    for _ in 0..MOST_ADVANCES {
        let last = room(share);
        if last >= if share < 1.0 { -NEAR_ENOUGH * floor } else { 0.0 } {
            return (share < 1.0).then_some(share);
        }
        share *= first / (first - last);
    }
    Some(0.0)
}
