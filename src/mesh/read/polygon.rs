//! Triangles that cover a polygon.

use crate::math::Vec3;
use earcut::Earcut;

/// A triangle with less than this fraction of its polygon's area has none.
const FLAT: f64 = 1e-9;
/// The cosine of the angle between a quadrilateral's halves past which one lies over the other. Short of it, the
/// quadrilateral is only warped.
const FOLDED: f64 = -0.5;

/// Calls `visit` with each triangle, as places among `corners`. They turn as the polygon does, and are a fan from the
/// first corner where that covers it once.
pub fn triangulate(points: &[Vec3], corners: &[u32], mut visit: impl FnMut([usize; 3])) {
    let point = |corner: usize| points[corners[corner] as usize];
    let area = |[a, b, c]: [usize; 3]| (point(b) - point(a)).cross(&(point(c) - point(a)));
    let fan = (2..corners.len()).map(|last| [0, last - 1, last]);
    let normal: Vec3 = fan.clone().map(area).sum();
    let turns_with_polygon = |triangle| area(triangle).dot(&normal) > FLAT * normal.norm_squared();
    let is_only_warped = || {
        let [first, second] = [[0, 1, 2], [0, 2, 3]].map(area);
        first.norm().min(second.norm()) > FLAT * normal.norm()
            && first.dot(&second) > FOLDED * first.norm() * second.norm()
    };
    if fan.clone().all(turns_with_polygon) || (corners.len() == 4 && is_only_warped()) {
        return fan.for_each(visit);
    }
    let across = normal.iamax();
    let projected = (0..corners.len()).map(|corner| [1, 2].map(|axis| point(corner)[(across + axis) % 3]));
    let mut ears: Vec<usize> = Vec::new();
    Earcut::new().earcut(projected, &[], &mut ears);
    if ears.is_empty() {
        // It has no area, which is for its user to refuse or to drop.
        return fan.for_each(visit);
    }
    let mut is_used = vec![false; corners.len()];
    ears.iter().for_each(|&corner| is_used[corner] = true);
    let next = |corner: usize| (corner + 1) % corners.len();
    // Earcut may pass over a corner on a straight side, which the neighbouring face needs.
    let passed_over = |from: usize, to: usize| {
        let mut between = std::iter::successors(Some(next(from)), |&corner| Some(next(corner)));
        let is_side = between.clone().find(|&corner| is_used[corner]) == Some(to);
        let is_apart = |&corner: &usize| point(corner) != point(from) && point(corner) != point(to);
        between.by_ref().take_while(|&corner| is_side && corner != to).find(is_apart)
    };
    let turned =
        |&[a, b, c]: &[usize; 3]| if area([a, b, c]).dot(&normal) < 0.0 { [a, c, b] } else { [a, b, c] };
    let mut triangles: Vec<[usize; 3]> = ears.as_chunks().0.iter().rev().map(turned).collect();
    while let Some([a, b, c]) = triangles.pop() {
        let mut sides = [[a, b, c], [b, c, a], [c, a, b]].into_iter();
        match sides.find_map(|[from, to, wing]| Some([from, passed_over(from, to)?, to, wing])) {
            Some([from, middle, to, wing]) => triangles.extend([[middle, to, wing], [from, middle, wing]]),
            None => visit([a, b, c]),
        }
    }
}
