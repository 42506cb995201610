//! The `[probe.NAME]` table.

use super::Builder;
use super::body::Body;
use super::selection::{BodyNames, narrow};
use super::values::Vector;
use crate::error::Result;
use crate::format::{point, short};
use crate::math::Mat3;
use crate::model::Kinematics;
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
    /// Each part of its solid, with that part's elements around the node.
    around: Vec<(Arc<dyn Solid>, Vec<usize>)>,
}

impl ProbeTable {
    pub fn build(&self, name: &str, builder: &mut Builder, bodies: &[Body]) -> Result<Probe> {
        let (key, rest) = (format!("probe.{name}"), &builder.nodes.rest);
        let bodies = narrow(bodies, self.body.as_ref()).map_err(builder.fault(&key))?;
        let distance = |node: usize| (rest[node] - self.at.get()).norm();
        // A tie goes to the first body, and within it to the node that its file lists first.
        let nodes = bodies.iter().enumerate().flat_map(|(body, nodes)| {
            nodes.numbered_nodes().map(move |(node, source)| (node, (body, source)))
        });
        let (node, (body, _)) = nodes
            .min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)).then(a.1.cmp(&b.1)))
            .expect("a body has nodes");
        let bonds = bodies[body].bonds().iter();
        let mut neighbours: Vec<u32> =
            bonds.filter(|bond| bond.ends.contains(&(node as u32))).flat_map(|bond| bond.ends).collect();
        let corners = bodies[body].solids.iter().flat_map(|solid| solid.elements().corners());
        neighbours.extend(corners.filter(|corners| corners.contains(&(node as u32))).flatten());
        let reach = neighbours
            .iter()
            .map(|&other| (rest[other as usize] - rest[node]).norm())
            .fold(bodies[body].min_edge, f64::max);
        if distance(node) > 2.0 * reach {
            builder.warn(
                &key,
                format!("the nearest node, at {}, is {} m away", point(&rest[node]), short(distance(node))),
            );
        }
        Ok(Probe::new(name, node, std::slice::from_ref(bodies[body])))
    }
}

impl Probe {
    pub fn new(name: &str, node: usize, bodies: &[Body]) -> Self {
        let solids = bodies.iter().filter(|body| body.nodes.contains(&node)).flat_map(|body| &body.solids);
        let around = solids.map(|solid| {
            let touching = solid
                .elements()
                .corners()
                .enumerate()
                .filter(|(_, corners)| corners.contains(&(node as u32)));
            (solid.clone(), touching.map(|(element, _)| element).collect())
        });
        Self { name: name.to_owned(), node, around: around.collect() }
    }

    /// The von Mises value of the mean stress around the node. It is 0 outside solids.
    pub fn stress(&self, at: Kinematics) -> f64 {
        let integrals = self.around.iter().map(|(solid, elements)| solid.stress_integral(at, elements));
        let (stress, volume) =
            integrals.fold((Mat3::ZERO, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        if volume > 0.0 { von_mises(stress.scaled(volume.recip())) } else { 0.0 }
    }
}
