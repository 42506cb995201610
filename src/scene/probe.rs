//! The `[probe.NAME]` table.

use super::Builder;
use super::selection::{BodyNames, narrow};
use super::solid::Body;
use super::values::Vector;
use crate::error::Result;
use crate::format::{point, short};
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
    pub fn build(&self, name: &str, builder: &mut Builder, bodies: &[Body], rest: &[Vec3]) -> Result<Probe> {
        let key = format!("probe.{name}");
        let bodies =
            narrow(bodies, self.body.as_ref()).map_err(|(field, cause)| builder.error(&key, field, cause))?;
        let distance = |node: usize| (rest[node] - self.at.get()).norm();
        // A tie goes to the first body, and within it to the node that its file lists first.
        let nodes = bodies
            .iter()
            .enumerate()
            .flat_map(|(body, nodes)| nodes.nodes().map(move |(node, source)| (node, (body, source))));
        let (node, (body, _)) = nodes
            .min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)).then(a.1.cmp(&b.1)))
            .expect("a body has nodes");
        let solid = bodies[body].solid.clone();
        let around =
            solid.elements().corners().enumerate().filter(|(_, corners)| corners.contains(&(node as u32)));
        let (elements, corners): (Vec<usize>, Vec<[u32; 4]>) = around.unzip();
        let reach = corners
            .as_flattened()
            .iter()
            .map(|&other| (rest[other as usize] - rest[node]).norm())
            .fold(0.0, f64::max);
        if distance(node) > 2.0 * reach {
            builder.warn(
                &key,
                format!("the nearest node, at {}, is {} m away", point(&rest[node]), short(distance(node))),
            );
        }
        Ok(Probe { name: name.to_owned(), node, solid, elements })
    }
}

impl Probe {
    /// The von Mises value of the mean stress around the node.
    pub fn stress(&self, displacement: &[f64]) -> f64 {
        von_mises(self.solid.mean_stress(displacement, &self.elements))
    }
}
