//! The `tuft` key of strands and rods.

use crate::input::{Count, Positive};
use crate::math::{Vec3, tangents};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In radians. Turning by this from each root to the next spreads them evenly.
const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;

/// Parallel copies, whose roots fill a disc around the first. Their points are numbered copy by copy.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { count, radius }")]
pub struct TuftTable {
    pub count: Count,
    /// In m.
    radius: Positive,
}

impl TuftTable {
    /// From the first root to each, on a sunflower's spiral around the unit vector `axis`, from the centre out.
    pub fn offsets(self, axis: Vec3) -> Vec<Vec3> {
        let [across, along] = tangents(axis);
        let offset = |copy: u64| {
            let distance = self.radius.0 * (copy as f64 / self.count.0 as f64).sqrt();
            let (sine, cosine) = (copy as f64 * GOLDEN_ANGLE).sin_cos();
            (across * cosine + along * sine) * distance
        };
        (0..self.count.0).map(offset).collect()
    }
}
