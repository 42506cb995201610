//! The `[probe.NAME]` table.

use crate::bodies::{Bodies, Body, BodyNames, Context, StressProbe};
use crate::error::Result;
use crate::fem::Observation;
use crate::format::{point, short};
use crate::input::Vector;
use crate::math::Vec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Records the motion and stress of one node.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [probe.tip]")]
pub struct ProbeTable {
    /// The node nearest to this placed rest position is recorded.
    at: Vector,
    body: Option<BodyNames>,
    /// Takes the nearest node, however far that is.
    #[serde(default)]
    snap: bool,
}

pub struct Probe {
    pub name: String,
    pub node: usize,
    stress: Option<StressProbe>,
}

impl ProbeTable {
    pub fn build(&self, name: &str, bodies: &Bodies, rest: &[Vec3], context: &mut Context) -> Result<Probe> {
        let key = format!("probe.{name}");
        let searched = bodies.named(self.body.as_ref()).map_err(context.fault(&key))?;
        let distance = |node: usize| (rest[node] - self.at.get()).norm();
        // A tie goes to the first body, and within it to the node that its file lists first.
        let nodes = searched.iter().enumerate().flat_map(|(index, body)| {
            body.numbered_nodes().map(move |(node, source)| (node, (index, source)))
        });
        let (node, (index, _)) = nodes
            .min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)).then(a.1.cmp(&b.1)))
            .expect("a body has nodes");
        if distance(node) > 2.0 * longest_edge_at(searched[index], node, rest) {
            let warning =
                format!("the nearest node, at {}, is {} m away", point(&rest[node]), short(distance(node)));
            if !self.snap {
                return Err(context.error(&key, "at", format!("{warning}; snap = true takes that node")));
            }
            context.warn(&key, warning);
        }
        Ok(Probe::new(name, node, bodies))
    }
}

/// In m: the distance from `node` to the farthest corner of its cells, and at least the body's shortest edge.
fn longest_edge_at(body: &dyn Body, node: usize, rest: &[Vec3]) -> f64 {
    let cells = body.cells();
    let neighbours = cells.all().filter(|corners| corners.contains(&(node as u32))).flatten();
    neighbours.map(|&other| (rest[other as usize] - rest[node]).norm()).fold(body.data().min_edge, f64::max)
}

impl Probe {
    pub(super) fn new(name: &str, node: usize, bodies: &Bodies) -> Self {
        let owner = bodies.iter().find(|body| body.nodes().contains(&node));
        Self { name: name.to_owned(), node, stress: owner.and_then(|body| body.stress_probe(node)) }
    }

    /// In Pa: the von Mises stress at the node. It is 0 in a body that has no stress tensor.
    pub fn stress(&self, at: Observation) -> f64 {
        self.stress.as_ref().map_or(0.0, |stress| stress(at))
    }
}
