//! Continuous collision detection (CCD) over the whole collision mesh: the largest feasible step.

use super::broad_phase::PAIRS_PER_TASK;
use super::{BroadPhase, Configuration, Contact, ContactSet, PairKey, Proximity};
use crate::geometry::{PairKind, gather};
use crate::math::{Vec3, parallel};

/// One move may close a gap to the first fraction of itself, or to the second fraction of d̂ if that is less.
const LEAST_REMAINDER: f64 = 0.1;
const LANDING: f64 = 0.5;

/// What a straight move runs into.
pub struct CcdResult {
    /// α: the largest feasible fraction of the move.
    pub max_step: f64,
    /// Each pair in the way, with its time of impact as a fraction of the move.
    pub impacts: Vec<(PairKey, f64)>,
    /// The positions at the start and the end of the whole move.
    ends: [Vec<Vec3>; 2],
}

impl CcdResult {
    pub fn new(
        contact: &Contact,
        broad_phase: &mut BroadPhase,
        set: &ContactSet,
        ends: [Configuration; 2],
    ) -> Self {
        let mesh = &contact.mesh;
        let ends = ends.map(|configuration| mesh.positions(configuration));
        let impact = |&key: &PairKey| {
            let (points, activation) = (mesh.points(key), set.activation.of(contact, key)?);
            let [from, to] = [gather(&ends[0], points), gather(&ends[1], points)];
            let travel = (1..4)
                .map(|corner| (to[corner] - from[corner] - to[0] + from[0]).norm_squared())
                .fold(0.0, f64::max)
                .sqrt();
            if key.kind != PairKind::Plane
                && key.kind.is_beyond(&from, activation + 2.0 * travel + mesh.thickness(points))
            {
                return None;
            }
            let floor = (LEAST_REMAINDER * mesh.gap(key, &ends[0])).min(LANDING * activation);
            let min_distance = floor + mesh.min_distance(key.kind, points);
            Some((key, mesh.time_of_impact(key, [&from, &to], min_distance, 0.5 * floor)?))
        };
        let impacts =
            parallel::filter_map(broad_phase.candidates(contact, &ends[0], &ends[1]), PAIRS_PER_TASK, impact);
        Self { max_step: impacts.iter().map(|&(_, time)| time).fold(1.0, f64::min), impacts, ends }
    }

    /// In m: how much the whole move would close the gap of a pair, to first order.
    pub fn closing(&self, Proximity { points, closest, .. }: &Proximity) -> f64 {
        let [from, to] = self.ends.each_ref().map(|positions| gather(positions, *points));
        closest.normal.dot(&closest.relative(&[0, 1, 2, 3].map(|i| from[i] - to[i])))
    }
}
