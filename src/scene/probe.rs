//! The `[probe.NAME]` table.

use crate::bodies::fracture::Renumbering;
use crate::bodies::{Bodies, Body, BodyNames, Context, MaterialPoint, PointStress, StressProbe};
use crate::error::Result;
use crate::fem::Observation;
use crate::format::{point, short};
use crate::input::Vector;
use crate::math::Vec3;
use crate::mesh::bounds;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Records the motion and stress of one point.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [probe.tip]")]
pub struct ProbeTable {
    /// The placed rest position that is recorded. Outside the bodies, it is their nearest point.
    at: Vector,
    body: Option<BodyNames>,
    /// Takes the nearest node, however far that is.
    #[serde(default)]
    snap: bool,
}

pub struct Probe {
    pub name: String,
    pub point: MaterialPoint,
    is_snapped: bool,
    stress: Option<StressProbe>,
}

impl ProbeTable {
    pub fn build(&self, name: &str, bodies: &Bodies, rest: &[Vec3], context: &mut Context) -> Result<Probe> {
        let key = format!("probe.{name}");
        let searched = bodies.named(self.body.as_ref()).map_err(context.fault(&key))?;
        let (body, found, distance) = self.search(&searched, rest);
        let (place, away) = (point(&found.position(rest)), short(distance));
        let reach = if distance > 0.0 { 2.0 * longest_edge_at(body, &found, rest) } else { 0.0 };
        if self.snap {
            if distance > reach {
                context.warn(&key, format!("the nearest node, at {place}, is {away} m away"));
            }
        } else if distance > reach.min(0.5 * extent(body, rest)) {
            let cause = format!(
                "it is {away} m away from the nearest point, which is {place} of {}; move it there, or take the nearest node with snap = true",
                body.key()
            );
            return Err(context.error(&key, "at", cause));
        }
        Ok(Probe::new(name, found, self.snap, body))
    }

    /// The nearest of the `bodies`, its point, and the distance to that. A tie goes to the first body.
    fn search<'a>(&self, bodies: &[&'a dyn Body], rest: &[Vec3]) -> (&'a dyn Body, MaterialPoint, f64) {
        let nearest = if self.snap { MaterialPoint::nearest_node } else { MaterialPoint::nearest };
        let found = bodies.iter().map(|&body| {
            let point = nearest(body, rest, self.at.get());
            let distance = (point.position(rest) - self.at.get()).norm();
            (body, point, distance)
        });
        let best = found.reduce(|best, other| {
            let tie = if self.snap { 0.0 } else { MaterialPoint::tie(other.0) };
            if other.2 < best.2 - tie { other } else { best }
        });
        best.expect("a scene with probes has a body")
    }
}

/// In m: the distance from a node of `point` to the farthest node of its cells, and at least the body's shortest edge.
fn longest_edge_at(body: &dyn Body, point: &MaterialPoint, rest: &[Vec3]) -> f64 {
    let node = point.shape_values[0].0;
    let mut longest = body.data().min_edge;
    for nodes in body.cells().connectivity().filter(|nodes| nodes.contains(&(node as u32))) {
        longest =
            nodes.iter().map(|&other| (rest[other as usize] - rest[node]).norm()).fold(longest, f64::max);
    }
    longest
}

/// In m: the diagonal of the box around `body`, and at least its shortest edge.
fn extent(body: &dyn Body, rest: &[Vec3]) -> f64 {
    let (low, high) = bounds(&rest[body.nodes()]);
    (high - low).norm().max(body.data().min_edge)
}

impl Probe {
    fn new(name: &str, point: MaterialPoint, is_snapped: bool, body: &dyn Body) -> Self {
        Self { name: name.to_owned(), stress: body.stress_probe(&point, is_snapped), point, is_snapped }
    }

    /// This probe of the uncracked scene, in the `cracked` bodies.
    pub(super) fn cracked(&self, cracked: &Bodies, renumbering: &Renumbering) -> Self {
        let body = &*cracked[cracked.index_at(renumbering.first_copy(self.point.shape_values[0].0))];
        Self::new(&self.name, self.point.cracked(body, renumbering), self.is_snapped, body)
    }

    /// Whether its body has a stress tensor.
    pub fn has_stress(&self) -> bool {
        self.stress.is_some()
    }

    pub fn stress(&self, at: Observation) -> Option<PointStress> {
        self.stress.as_ref().map(|stress| stress(at))
    }
}
