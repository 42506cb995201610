//! Threads of particles, and the `[strand.NAME]` table.

use super::common_keys::body_table;
use super::forces::Springs;
use super::fracture::Splitting;
use super::measures::{Bond, Tuft};
use super::size::BodySize;
use super::tuft_table::TuftTable;
use super::{Body, BodyBuilder, BodyData, BodyTable, CollisionSurface, DrawingSurface, KeyInfo, Reported};
use crate::error::Result;
use crate::input::{Count, NonNegative, Positive, Vector};
use crate::math::Vec3;
use crate::mesh::Cells;
use crate::model::{Mass, Term};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const KIND: &str = "strand";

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

const KEYS: &[KeyInfo] = &[KeyInfo::stiffness("stiffness")];

impl BodyTable for StrandTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        let (strands, particles) =
            (self.tuft.map_or(1.0, |tuft| tuft.count.0 as f64), self.particles.0 as f64);
        let (key, field) =
            (format!("{KIND}.{name}"), if strands > particles { "tuft.count" } else { "particles" });
        let bonds = strands * (particles - 1.0);
        builder.budget.add(BodySize::of_strands(strands * particles, bonds), format!("{key}.{field}"));
        builder.take_elements(bonds, &key, field)
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let first_node = builder.nodes.rest.len();
        let strands = self.tuft.map_or(1, |tuft| tuft.count.0 as usize);
        let particles = self.particles.0 as usize;
        if particles < 2 {
            return Err(builder.context.error(&key, "particles", "a strand needs at least 2"));
        }
        let mut ends = [self.from.get(), self.to.get()];
        self.common().placing.place(&mut ends, &key, &builder.context)?;
        let tuft =
            Tuft { first_node, strands, particles, span: (ends[1] - ends[0]) / (particles - 1) as f64 };
        if tuft.span.norm() <= 1e-50 {
            return Err(builder.context.error(
                &key,
                "to",
                "it is in the same place as `from`, so the bonds have no length",
            ));
        }
        let mut roots = self.roots();
        self.common().placing.place(&mut roots, &key, &builder.context)?;
        let law = self.common().bond_law(self.stiffness.map(|given| given.0), self.damping.0);
        let count = strands * particles;
        let mut source_nodes = vec![0; count];
        let mut bonds = Vec::new();
        builder.nodes.rest.resize(first_node + count, Vec3::zeros());
        for (strand, root) in roots.into_iter().enumerate() {
            for particle in 0..particles {
                let node = tuft.node(strand, particle);
                builder.nodes.rest[node] = root + tuft.span * particle as f64;
                source_nodes[node - first_node] = (strand * particles + particle) as u32;
                if particle > 0 {
                    let ends = [tuft.node(strand, particle - 1) as u32, node as u32];
                    bonds.push(Bond::new(ends, tuft.span, law.stiffness, law.damping));
                }
            }
        }
        bonds.sort_by_key(|bond| bond.ends);
        let springs = Springs::new(name, first_node..first_node + count, bonds).in_tuft(tuft);
        let mass = Mass::diagonal(&vec![self.mass.0; count]);
        let group =
            |particle: usize| (0..strands).map(|strand| (strand * particles + particle) as u32).collect();
        let mut data = BodyData {
            source_nodes,
            groups: [("roots".to_owned(), group(0)), ("tips".to_owned(), group(particles - 1))].into(),
            ..BodyData::of_springs(KIND, name, &springs, mass, &mut builder.nodes)
        };
        self.common().finish(&mut data, builder)?;
        Ok(Arc::new(Strand { data, springs, tuft, thickness: self.thickness.map(|given| given.0) }))
    }
}

impl StrandTable {
    /// Before they are placed.
    fn roots(&self) -> Vec<Vec3> {
        let (from, axis) = (self.from.get(), (self.to.get() - self.from.get()).normalize());
        self.tuft.map_or(vec![from], |tuft| tuft.offsets(axis).iter().map(|offset| from + offset).collect())
    }
}

/// One strand, or a tuft of parallel ones.
pub struct Strand {
    data: BodyData,
    springs: Springs,
    pub tuft: Tuft,
    /// In m, where it is given.
    thickness: Option<f64>,
}

impl Body for Strand {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        self.springs.terms(&self.data.name)
    }

    fn springs(&self) -> Option<&Springs> {
        Some(&self.springs)
    }

    fn elements(&self) -> usize {
        self.springs.bonds().len()
    }

    fn cells(&self) -> Cells {
        Cells { lines: self.springs.lines(), ..Cells::default() }
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &[],
            faces: &[],
            edges: self.springs.lines(),
            thickness: self.thickness,
            is_solid: false,
            is_round: false,
            particle_spacing: self.springs.mean_length(),
        }
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface::of_lines(self.springs.lines(), self.thickness)
    }

    fn reported(&self) -> Reported {
        Reported { strain: true, speed: true, ..Reported::default() }
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let data = splitting.keep_whole(&self.data);
        let tuft = Tuft { first_node: data.nodes.start, ..self.tuft };
        Arc::new(Self {
            springs: self.springs.moved_to(data.nodes.clone()),
            data,
            tuft,
            thickness: self.thickness,
        })
    }
}
