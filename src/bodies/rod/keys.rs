//! The `[rod.NAME]` table.

use super::centerline::{Centerline, helix};
use super::section::RoundSection;
use super::{KIND, Rod};
use crate::bodies::common_keys::body_table;
use crate::bodies::size::BodySize;
use crate::bodies::tuft_table::TuftTable;
use crate::bodies::{Body, BodyBuilder, BodyTable, KeyDomain, KeyInfo};
use crate::error::Result;
use crate::format::{point, short};
use crate::input::{Count, Fault, Poisson, Positive, Vector};
use crate::math::Vec3;
use crate::mesh::{Cells, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Fewer segments in a turn make no helix.
const FEWEST_IN_TURN: f64 = 3.0;

body_table! {
    /// An elastic rod of round section, which stretches, bends and twists. Its groups are `roots` and `tips`.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [rod.wire]")]
    pub struct RodTable {
        /// The root, which is point 0, with `to` and `segments`. Or give `points` or `mesh`.
        from: Option<Vector>,
        /// The tip.
        to: Option<Vector>,
        /// Of each rod, all of one length.
        segments: Option<Count>,
        curl: Option<CurlTable>,
        /// Its shape at rest, from root to tip. If the last is the first again, it is a ring.
        points: Option<Vec<Vector>>,
        /// A file of lines, relative to the experiment. Lines that meet are joined rigidly.
        mesh: Option<String>,
        /// In m, of its section. Contact keeps this much around it.
        radius: Positive,
        /// Young's modulus in Pa.
        young: Positive,
        /// Poisson's ratio, which sets the stiffness in twist.
        poisson: Poisson,
        /// In kg/m³.
        density: Positive,
        tuft: Option<TuftTable>,
    }
}

/// Makes the rest shape a right-handed helix around the line from `from` to `to`.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { radius, turns }")]
struct CurlTable {
    /// In m, from that line to the centre of the section.
    radius: Positive,
    turns: Positive,
}

const KEYS: &[KeyInfo] = &[
    KeyInfo::file("mesh"),
    KeyInfo::YOUNG,
    KeyInfo::POISSON,
    KeyInfo::DENSITY,
    KeyInfo::new("radius").domain(KeyDomain::Positive),
];

impl BodyTable for RodTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn has_slopes(&self) -> bool {
        true
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        let (segments, field) = match (&self.points, self.segments) {
            (Some(points), _) => (points.len() as f64, "points"),
            (None, Some(segments)) => (segments.0 as f64, "segments"),
            (None, None) => return Ok(()),
        };
        let rods = self.tuft.map_or(1.0, |tuft| tuft.count.0 as f64);
        reserve(rods * segments, name, if rods > segments { "tuft.count" } else { field }, builder)
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let field = self.shape_key().map_err(builder.context.fault(&key))?;
        let mut line = match &self.mesh {
            Some(file) => read(file, name, builder)?,
            None => self.generate().map_err(builder.context.fault(&key))?,
        };
        self.common().placing.place(&mut line.points, &key, &builder.context)?;
        if let Some(cause) = line.flaw() {
            return Err(builder.context.error(&key, field, cause));
        }
        line.name_ends();
        let section = RoundSection {
            radius: self.radius.0,
            young: self.young.0,
            poisson: self.poisson.0,
            density: self.density.0,
        };
        let mut rod = Rod::new(name, line, section, self.rayleigh.stiffness.0, builder);
        self.common().finish(&mut rod.data, builder)?;
        rod.start_spinning(self.spin.get(), builder);
        Ok(Arc::new(rod))
    }
}

impl RodTable {
    /// The key that gives the shape, if no other contradicts it.
    fn shape_key(&self) -> Result<&'static str, Fault> {
        let field = match (&self.mesh, &self.points) {
            (Some(_), _) => "mesh",
            (None, Some(_)) => "points",
            (None, None) => return Ok("to"),
        };
        let others = [
            ("points", self.mesh.is_some() && self.points.is_some()),
            ("from", self.from.is_some()),
            ("to", self.to.is_some()),
            ("segments", self.segments.is_some()),
            ("curl", self.curl.is_some()),
            ("tuft", self.mesh.is_some() && self.tuft.is_some()),
        ];
        match others.into_iter().find(|(_, is_given)| *is_given) {
            Some((other, _)) => {
                Err(Fault::new(other, format!("`{field}` gives the whole shape, so leave this out")))
            }
            None => Ok(field),
        }
    }

    fn generate(&self) -> Result<Centerline, Fault> {
        let (path, axis) = match &self.points {
            Some(points) if points.len() < 2 => return Err(Fault::new("points", "a rod needs at least 2")),
            Some(points) => {
                (points.iter().map(|point| point.get()).collect(), points[1].get() - points[0].get())
            }
            None => self.path_between_ends()?,
        };
        let offsets = match self.tuft.zip(axis.try_normalize(0.0)) {
            Some((tuft, axis)) => tuft.offsets(axis),
            None => vec![Vec3::zeros()],
        };
        Ok(Centerline::of_path(&path, &offsets))
    }

    /// The points from `from` to `to`, and the line between those.
    fn path_between_ends(&self) -> Result<(Vec<Vec3>, Vec3), Fault> {
        let missing =
            |field| Fault::new(field, "missing; give `from`, `to` and `segments`, or `points`, or `mesh`");
        let from = self.from.as_ref().ok_or_else(|| missing("from"))?.get();
        let to = self.to.as_ref().ok_or_else(|| missing("to"))?.get();
        let segments = self.segments.ok_or_else(|| missing("segments"))?.0 as usize;
        if (to - from).norm() <= 1e-50 {
            let cause = format!("it is at {}, as `from` is, so the segments have no length", point(&to));
            return Err(Fault::new("to", cause));
        }
        let (radius, turns) = self.curl.map_or((0.0, 0.0), |curl| (curl.radius.0, curl.turns.0));
        if (segments as f64) < FEWEST_IN_TURN * turns {
            let cause = format!(
                "a curl of {} turns needs at least {}, and about 30 for each turn make it right to 1%",
                short(turns),
                short((FEWEST_IN_TURN * turns).ceil())
            );
            return Err(Fault::new("segments", cause));
        }
        Ok((helix([from, to], radius, turns, segments), to - from))
    }
}

fn reserve(segments: f64, name: &str, field: &str, builder: &mut BodyBuilder) -> Result<()> {
    let key = format!("{KIND}.{name}");
    builder.budget.add(BodySize::of_rods(segments), format!("{key}.{field}"));
    builder.take_elements(segments, &key, field)
}

fn read(file: &str, name: &str, builder: &mut BodyBuilder) -> Result<Centerline> {
    let key = format!("{KIND}.{name}");
    let source =
        builder.context.files.read_lines(file, |cause| builder.context.error(&key, "mesh", cause))?;
    reserve(source.segments().len() as f64, name, "mesh", builder)?;
    builder.budget.require(builder.context.document)?;
    let (mut cells, given) = (Cells::default(), source.segments());
    cells.points.clone_from(&source.mesh.points);
    cells.lines.extend(given);
    let welded_to = cells.weld();
    // A segment of no length keeps both its ends, so that its error can name them.
    for (line, given) in cells.lines.iter_mut().zip(given).filter(|([from, to], _)| from == to) {
        *line = *given;
    }
    let repeats = cells.drop_repeated_lines();
    let welded = (0..).zip(&welded_to).filter(|(own, kept)| own != *kept).count();
    let unused =
        cells.clone().drop_unused().iter().filter(|number| number.is_none()).count().saturating_sub(welded);
    let joined = (welded > 0).then(|| Source::joined(welded));
    for warning in
        source.warnings_for_lines().into_iter().chain(joined).chain(Source::dropped(unused, repeats))
    {
        builder.context.warn(&key, warning);
    }
    let groups = source.groups.iter().map(|(name, group)| {
        let mut nodes: Vec<u32> =
            source.nodes_of(group).iter().map(|&node| welded_to[node as usize]).collect();
        nodes.sort_unstable();
        nodes.dedup();
        (name.clone(), nodes)
    });
    Ok(Centerline { points: cells.points, lines: cells.lines, groups: groups.collect() })
}
