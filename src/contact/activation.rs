//! The activation distance d̂ of each pair.
//!
//! Surfaces that begin closer than the law's d̂ get a shorter one, which grows as they part. So the barrier never throws
//! them apart. The faces of a new crack have none: they pass through each other until they first come clear.

use super::overlap::intersections;
use super::{BroadPhase, CollisionMesh, Contact, ContactPair, PairKey};
use crate::math::Vec3;

/// The entries of a point: against its own body, and against anything else.
const OWN: usize = 0;
const FOREIGN: usize = 1;

/// For each entry, the largest d̂ over the gap. Parts of one body may be near at rest, and must still be free to strain.
const GAP_FRACTIONS: [f64; 2] = [0.5, 1.0];

/// A corner of six-node faces has this fraction of the d̂ of its pair. Bodies rest at wider gaps, on their mid-edge
/// nodes. A larger one makes the stress under a press uneven, and a smaller one makes impacts too sudden for the step.
const CORNER_DISTANCE: f64 = 0.2;

/// A crack has come clear once its points can have this fraction of the law's d̂.
const CLEAR: f64 = 1e-2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ActivationDistances {
    /// In m, for each point of a body: d̂ against that body, and against anything else. It is `None` while every point
    /// has the law's d̂, which the points of obstacles always have.
    of_points: Option<Vec<[f64; 2]>>,
    /// No pair has more than the law's d̂, halved so often. See [`super::narrowing`].
    pub halvings: i32,
}

fn entry(mesh: &CollisionMesh, points: [u32; 4]) -> usize {
    if mesh.is_within_one_body(points) { OWN } else { FOREIGN }
}

/// The longest distances at which nothing would push.
fn unloaded_distances(contact: &Contact, broad_phase: &mut BroadPhase, positions: &[Vec3]) -> Vec<[f64; 2]> {
    let mesh = &contact.mesh;
    let mut distances = vec![[contact.law.distance; 2]; mesh.nodes.len()];
    for &key in broad_phase.candidates(contact, positions, positions) {
        let (points, gap) = (mesh.points(key), mesh.gap(key, positions));
        let entry = entry(mesh, points);
        for point in points {
            if let Some(own) = distances.get_mut(point as usize) {
                own[entry] = own[entry].min(GAP_FRACTIONS[entry] * gap);
            }
        }
    }
    distances
}

impl ActivationDistances {
    pub(super) const UNIFORM: Self = Self { of_points: None, halvings: 0 };

    /// From the list of a checkpoint, in the mesh's order. Both stored formats leave it empty if all are the law's.
    pub fn from_stored(distances: Vec<[f64; 2]>, halvings: i32) -> Self {
        Self { of_points: Some(distances).filter(|distances| !distances.is_empty()), halvings }
    }

    /// In m: the d̂ of a pair that did not begin closer than that.
    pub fn longest(&self, contact: &Contact) -> f64 {
        contact.law.distance / f64::from(1 << self.halvings.clamp(0, 30))
    }

    /// The distances of a point, unless it simply has the law's.
    pub fn of_point(&self, point: usize) -> Option<[f64; 2]> {
        self.of_points.as_ref()?.get(point).copied()
    }

    /// Whether every point has the law's d̂.
    pub(super) fn is_uniform(&self) -> bool {
        self.of_points.is_none()
    }

    /// The d̂ of a pair. `None` across a crack that has not yet come clear.
    pub(super) fn of(&self, contact: &Contact, key: PairKey) -> Option<f64> {
        let full = self.longest(contact);
        let fraction = if contact.mesh.is_of_corner(key) { CORNER_DISTANCE } else { 1.0 };
        let Some(all) = &self.of_points else { return Some(fraction * full) };
        let (points, split) = (contact.mesh.points(key), key.kind.ends()[0]);
        let entry = entry(&contact.mesh, points);
        let distances = points.map(|point| all.get(point as usize).map_or(full, |own| own[entry]));
        let is_new_crack = distances[..split].contains(&0.0) && distances[split..].contains(&0.0);
        (!is_new_crack)
            .then(|| fraction * distances.into_iter().filter(|&distance| distance > 0.0).fold(full, f64::min))
    }

    /// Shortens the distances until nothing pushes but the `active` pairs.
    pub(super) fn shorten(
        &mut self,
        contact: &Contact,
        broad_phase: &mut BroadPhase,
        active: &[ContactPair],
        positions: &[Vec3],
    ) {
        let full = [contact.law.distance; 2];
        let mut unloaded = unloaded_distances(contact, broad_phase, positions);
        for point in active.iter().flat_map(|pair| contact.mesh.points(pair.key)) {
            if let Some(own) = unloaded.get_mut(point as usize) {
                *own = full;
            }
        }
        let distances = self.of_points.get_or_insert_default();
        distances.resize(unloaded.len(), full);
        for (distance, unloaded) in distances.as_flattened_mut().iter_mut().zip(unloaded.as_flattened()) {
            *distance = distance.min(unloaded.max(0.0));
        }
    }

    /// Lengthens the distances as far as adds no force.
    pub(super) fn lengthen(&mut self, contact: &Contact, broad_phase: &mut BroadPhase, positions: &[Vec3]) {
        let Some(distances) = &mut self.of_points else { return };
        let mut unloaded = unloaded_distances(contact, broad_phase, positions);
        if distances.iter().any(|own| own[OWN] == 0.0) {
            for point in intersections(contact, broad_phase, positions).into_iter().flatten() {
                if let Some(own) = unloaded.get_mut(point as usize) {
                    own[OWN] = 0.0;
                }
            }
        }
        for (distance, &unloaded) in distances.as_flattened_mut().iter_mut().zip(unloaded.as_flattened()) {
            if *distance > 0.0 || unloaded > CLEAR * contact.law.distance {
                *distance = distance.max(unloaded);
            }
        }
        if distances.iter().all(|&own| own == [contact.law.distance; 2]) {
            self.of_points = None;
        }
    }

    /// These distances of an `earlier` mesh, once cracks have made that of `contact`. Each node is a copy of its entry
    /// in `sources`.
    pub(super) fn after_cracks(&self, contact: &Contact, earlier: &CollisionMesh, sources: &[u32]) -> Self {
        let mut copies = vec![0; sources.len()];
        for &source in sources {
            copies[source as usize] += 1;
        }
        let distances = contact.mesh.nodes.iter().map(|&node| {
            let source = sources[node as usize];
            let known = earlier.nodes.binary_search(&source).ok().and_then(|point| self.of_point(point));
            let [own, foreign] = known.unwrap_or([contact.law.distance; 2]);
            [if copies[source as usize] > 1 { 0.0 } else { own }, foreign]
        });
        Self { of_points: Some(distances.collect()), halvings: self.halvings }
    }
}
