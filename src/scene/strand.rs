//! The `[strand.NAME]` table.

use super::Builder;
use super::body::{Body, body_table};
use super::values::{Count, NonNegative, Positive, Vector};
use crate::constraint::{Bond, Tuft};
use crate::contact::tangents;
use crate::error::Result;
use crate::math::Vec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// In radians. Turning by this from each root to the next spreads them evenly.
const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;

body_table! {
    /// A straight thread of particles, or a tuft of them. Its groups are `roots` and `tips`.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [strand.thread]")]
    pub struct StrandTable {
        /// The root, which is particle 0.
        from: Vector,
        /// The tip.
        to: Vector,
        /// Of each strand: at least 2.
        particles: Count,
        /// In kg, of each particle.
        mass: Positive,
        /// In N/m, of each spring. With none, it is inextensible.
        stiffness: Option<NonNegative>,
        /// In N·s/m, of each spring.
        #[serde(default)]
        damping: NonNegative,
        /// In m. Contact keeps half of this around it.
        thickness: Option<Positive>,
        tuft: Option<TuftTable>,
    }
}

/// Parallel strands, whose roots fill a disc around `from`. Their particles are numbered strand by strand.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { count, radius }")]
struct TuftTable {
    count: Count,
    /// In m.
    radius: Positive,
}

impl StrandTable {
    pub fn build(&self, name: &str, builder: &mut Builder) -> Result<Body> {
        let (key, first_node) = (format!("strand.{name}"), builder.nodes.rest.len());
        let (strands, particles) =
            (self.tuft.map_or(1, |tuft| tuft.count.0 as usize), self.particles.0 as usize);
        if particles < 2 {
            return Err(builder.error(&key, "particles", "a strand needs at least 2"));
        }
        builder.take_elements(
            strands as f64 * (particles - 1) as f64,
            &key,
            if strands > particles { "tuft.count" } else { "particles" },
        )?;
        let mut ends = [self.from.get(), self.to.get()];
        self.common().placing.place(&mut ends, &key, builder)?;
        let tuft =
            Tuft { first_node, strands, particles, span: (ends[1] - ends[0]) / (particles - 1) as f64 };
        if tuft.span.norm() <= 1e-50 {
            return Err(builder.error(
                &key,
                "to",
                "it is in the same place as `from`, so the bonds have no length",
            ));
        }
        let (mut roots, count) = (self.roots(strands), strands * particles);
        self.common().placing.place(&mut roots, &key, builder)?;
        let [stiffness, damping] = self.common().spring(self.stiffness.map(|given| given.0), self.damping.0);
        let (nodes, mut sources, mut bonds) = (&mut builder.nodes, vec![0; count], Vec::new());
        nodes.rest.resize(first_node + count, Vec3::zeros());
        nodes.masses.resize(first_node + count, self.mass.0);
        for (strand, particle) in (0..count).map(|source| (source / particles, source % particles)) {
            let node = tuft.node(strand, particle);
            nodes.rest[node] = roots[strand] + tuft.span * particle as f64;
            sources[node - first_node] = (strand * particles + particle) as u32;
            let ends = |parent| [tuft.node(strand, parent) as u32, node as u32];
            bonds.extend(
                particle.checked_sub(1).map(|parent| Bond::new(ends(parent), tuft.span, stiffness, damping)),
            );
        }
        bonds.sort_by_key(|bond| bond.ends);
        let mut body = Body::bonded("strand", name, bonds, nodes);
        body.springs.iter_mut().for_each(|springs| Arc::make_mut(springs).tuft = Some(tuft));
        let group =
            |particle: usize| (0..strands).map(|strand| (strand * particles + particle) as u32).collect();
        body.groups = [("roots".to_owned(), group(0)), ("tips".to_owned(), group(particles - 1))].into();
        (body.source_nodes, body.thickness) = (sources, self.thickness.map(|given| given.0));
        self.common().finish(body, &key, builder)
    }

    /// On a sunflower's spiral, from the centre out.
    fn roots(&self, count: usize) -> Vec<Vec3> {
        let [across, along] = tangents((self.to.get() - self.from.get()).normalize());
        let root = |strand: usize| {
            let distance =
                self.tuft.map_or(0.0, |tuft| tuft.radius.0) * (strand as f64 / count as f64).sqrt();
            let (sine, cosine) = (strand as f64 * GOLDEN_ANGLE).sin_cos();
            self.from.get() + (across * cosine + along * sine) * distance
        };
        (0..count).map(root).collect()
    }
}
