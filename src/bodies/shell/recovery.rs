//! Values at the points of a shell, from those on its triangles.
//!
//! A plane is fitted to the triangles around each point (Zienkiewicz and Zhu 1992), so a moment that peaks at a clamp is
//! read there and not half a triangle away. No fit crosses a crease, so a point on one has a patch for each side.

use super::facet::ShellFacet;
use crate::math::{Mat3, Vec3, nearest_rotation, tangents};
use nalgebra::Matrix3;
use std::ops::Range;

/// Triangles whose normals differ by more than the angle of this cosine, 35°, lie across a crease.
const SMOOTH: f64 = 0.82;

/// A fit that would magnify the scatter of its triangles by more than this gives way to their mean.
const MOST_GAIN: f64 = 5.0;

/// A smooth part of the surface at one point. Its tensors are in a frame of its own, so that no turn of the triangles, at
/// rest or since, enters the fit.
#[derive(Clone)]
pub struct RecoveryPatch {
    pub node: usize,
    /// At rest.
    pub normal: Vec3,
    pub samples: Vec<PatchSample>,
}

/// The value at a patch's point is the sum of those on some triangles, times their weights.
#[derive(Clone, Copy)]
pub struct PatchSample {
    pub facet: usize,
    pub weight: f64,
    /// The patch's x, in the frame of the triangle.
    pub axis: [f64; 2],
}

impl RecoveryPatch {
    pub fn new(
        node: usize,
        normal: Vec3,
        weights: impl IntoIterator<Item = (usize, f64)>,
        facets: &[ShellFacet],
    ) -> Self {
        let [along, _] = tangents(normal);
        let sample = |(facet, weight): (usize, f64)| {
            let [x, y, own] = facets[facet].axes();
            let carried = along - (normal + own) * (along.dot(&own) / (1.0 + normal.dot(&own)));
            PatchSample { facet, weight, axis: [carried.dot(&x), carried.dot(&y)] }
        };
        Self { node, normal, samples: weights.into_iter().map(sample).collect() }
    }

    /// Its x and y, as they have turned.
    pub fn axes(&self, facets: &[ShellFacet], displacement: &[f64]) -> [Vec3; 2] {
        let (mut x, mut y) = (Vec3::zeros(), Vec3::zeros());
        for &PatchSample { facet, weight, axis: [cosine, sine] } in &self.samples {
            let [first, second] = facets[facet].deformation(displacement);
            x += (first * cosine + second * sine) * weight;
            y += (second * cosine - first * sine) * weight;
        }
        let rotation = nearest_rotation(Mat3::of_rows([x, y, x.cross(&y)]));
        [rotation.row(0), rotation.row(1)]
    }
}

impl PatchSample {
    /// What a `stress` (xx, yy, xy) in the triangle's frame adds to the patch's.
    #[inline(always)]
    pub fn share(&self, stress: Vec3) -> Vec3 {
        let [cosine, sine] = self.axis;
        let (double_cosine, double_sine) = (cosine * cosine - sine * sine, 2.0 * cosine * sine);
        let (mean, half) = (0.5 * (stress.x + stress.y), 0.5 * (stress.x - stress.y));
        let turned = half * double_cosine + stress.z * double_sine;
        Vec3::new(mean + turned, mean - turned, stress.z * double_cosine - half * double_sine) * self.weight
    }
}

/// The patches of all the points among `nodes`, in order.
pub fn patches(facets: &[ShellFacet], nodes: Range<usize>, rest: &[Vec3]) -> Vec<RecoveryPatch> {
    let mut stars = vec![Vec::new(); nodes.len()];
    for (index, facet) in facets.iter().enumerate() {
        facet.corners.iter().for_each(|&corner| stars[corner as usize - nodes.start].push(index));
    }
    let normals: Vec<Vec3> = facets.iter().map(ShellFacet::normal).collect();
    let mut patches = Vec::new();
    for (node, star) in nodes.clone().zip(&stars) {
        let mut left = star.clone();
        while let Some(&seed) = left.first() {
            let fan: Vec<usize> =
                left.extract_if(.., |&mut facet| normals[facet].dot(&normals[seed]) >= SMOOTH).collect();
            let normal =
                fan.iter().map(|&facet| normals[facet] * facets[facet].area).sum::<Vec3>().normalize();
            let corners =
                distinct(fan.iter().flat_map(|&facet| facets[facet].corners).map(|corner| corner as usize));
            // A fan that does not surround its point needs the next ring too.
            let members = if corners.len() == fan.len() + 1 {
                fan.clone()
            } else {
                let ring = corners.iter().flat_map(|corner| &stars[corner - nodes.start]).copied();
                distinct(ring.filter(|&facet| normals[facet].dot(&normal) >= SMOOTH))
            };
            let centroid = |facet: usize| {
                facets[facet].corners.map(|corner| rest[corner as usize] - rest[node]).iter().sum::<Vec3>()
                    / 3.0
            };
            let samples: Vec<_> =
                members.iter().map(|&facet| (facet, facets[facet].area, centroid(facet))).collect();
            let weights = fitted(&samples, normal).unwrap_or_else(|| {
                let area: f64 = fan.iter().map(|&facet| facets[facet].area).sum();
                fan.iter().map(|&facet| (facet, facets[facet].area / area)).collect()
            });
            patches.push(RecoveryPatch::new(node, normal, weights, facets));
        }
    }
    patches
}

fn distinct(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut numbers: Vec<usize> = numbers.collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The weights of a least-squares plane's value at the origin. Each sample is a triangle, its area and its centroid.
fn fitted(samples: &[(usize, f64, Vec3)], normal: Vec3) -> Option<Vec<(usize, f64)>> {
    if samples.len() < 4 {
        return None;
    }
    let [x, y] = tangents(normal);
    let basis = |place: Vec3| Vec3::new(1.0, place.dot(&x), place.dot(&y));
    let moments: Matrix3<f64> =
        samples.iter().map(|&(_, area, place)| basis(place) * basis(place).transpose() * area).sum();
    let dual = moments.cholesky()?.solve(&Vec3::x());
    let weights: Vec<_> =
        samples.iter().map(|&(facet, area, place)| (facet, area * dual.dot(&basis(place)))).collect();
    (weights.iter().map(|(_, weight)| weight.abs()).sum::<f64>() <= MOST_GAIN).then_some(weights)
}
