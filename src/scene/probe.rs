//! The `[probe.NAME]` table.

use super::selection::{BodyNames, Fault, narrow};
use super::solid::Body;
use super::values::Vector;
use crate::math::Vec3;
use crate::solid::{Solid, von_mises};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Records the motion and stress of one node.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [probe.tip]")]
pub struct ProbeTable {
    /// The node nearest to this placed rest position is recorded.
    at: Vector,
    body: Option<BodyNames>,
}

pub struct Probe {
    pub name: String,
    pub node: usize,
    solid: Arc<dyn Solid>,
    /// The solid's elements around the node.
    elements: Vec<usize>,
}

impl ProbeTable {
    pub fn build(&self, name: &str, bodies: &[Body], rest: &[Vec3]) -> Result<Probe, Fault> {
        let distance = |node: usize| (rest[node] - self.at.get()).norm();
        let bodies = narrow(bodies, self.body.as_ref())?;
        // A tie goes to the first body, and within it to the node that its file lists first.
        let nodes = bodies
            .iter()
            .enumerate()
            .flat_map(|(body, nodes)| nodes.nodes().map(move |(node, source)| (node, (body, source))));
        let (node, (body, _)) = nodes
            .min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)).then(a.1.cmp(&b.1)))
            .expect("a body has nodes");
        let solid = bodies[body].solid.clone();
        let elements = solid
            .elements()
            .corners()
            .enumerate()
            .filter(|(_, corners)| corners.contains(&(node as u32)))
            .map(|(element, _)| element)
            .collect();
        Ok(Probe { name: name.to_owned(), node, solid, elements })
    }
}

impl Probe {
    /// The von Mises value of the mean stress around the node.
    pub fn stress(&self, displacement: &[f64]) -> f64 {
        von_mises(self.solid.mean_stress(displacement, &self.elements))
    }
}
