//! The `start` key of a body, which deforms it at time 0.

use super::NO_SOURCE;
use crate::input::{Index, Vector};
use crate::math::{Random, Vec3, at_node};
use crate::mesh::bounds;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { stretch } or { scramble }")]
#[schemars(rename = "Start")]
pub struct StartShape {
    /// Factors along x, y and z, about the centre of mass. 0 flattens, and a negative one turns inside out.
    stretch: Option<Vector>,
    /// A seed. The nodes start at random in the box around the body.
    scramble: Option<Index>,
}

impl StartShape {
    /// The displacement of each node. Its number in `sources` seeds its place, so that the order within the model does not.
    pub fn displacements(
        self,
        points: &[Vec3],
        sources: &[u32],
        center: Vec3,
    ) -> Result<Vec<Vec3>, &'static str> {
        let of_points = |moved: &dyn Fn(&Vec3, u32) -> Vec3| {
            let of_node =
                |(point, &source)| if source == NO_SOURCE { Vec3::zeros() } else { moved(point, source) };
            Ok(points.iter().zip(sources).map(of_node).collect())
        };
        match (self.stretch, self.scramble) {
            (Some(stretch), None) => {
                of_points(&|point, _| (point - center).component_mul(&stretch.get().add_scalar(-1.0)))
            }
            (None, Some(Index(seed))) => {
                let (low, high) = bounds(points);
                let last = sources.iter().filter(|&&source| source != NO_SOURCE).max();
                let noise = Random::new(seed.into()).vector(3 * last.map_or(0, |&last| last as usize + 1));
                of_points(&|point, source| {
                    0.5 * (low + high + at_node(&noise, source as usize).component_mul(&(high - low))) - point
                })
            }
            _ => Err("give one of `stretch` and `scramble`"),
        }
    }

    /// Whether it may flatten elements or turn them inside out.
    pub fn inverts(self) -> bool {
        self.stretch.is_none_or(|stretch| stretch.get().product() <= 0.0)
    }
}
