//! The `[shell.NAME]` table.

use super::angles::AngleLayout;
use super::section::ShellSection;
use super::{KIND, Shell, ShellMesh, ShellProperties};
use crate::bodies::common_keys::body_table;
use crate::bodies::sheet::{Fluids, Grid, SheetSource, SourcedSheet, WindTable, limit_clearances};
use crate::bodies::size::BodySize;
use crate::bodies::{Body, BodyBuilder, BodyData, BodyTable, DataSheet, KeyInfo};
use crate::error::Result;
use crate::format::short;
use crate::input::{Fault, Finite, NonNegative, Poisson, Positive};
use crate::mesh::{Edges, bounds};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Thicker than this fraction of its size, a body is no shell at all.
const THICKEST: f64 = 0.3;

body_table! {
    /// A thin sheet of a real material, which stretches and bends.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [shell.plate]")]
    pub struct ShellTable {
        /// Its mid-surface: a file of triangles, or of tetrahedra whose outside is taken, relative to the experiment. Or give `grid`.
        mesh: Option<String>,
        grid: Option<Grid>,
        /// In m, whatever its `scale`. Contact keeps half of this on each side.
        thickness: Positive,
        /// Young's modulus in Pa.
        young: Positive,
        /// Poisson's ratio.
        poisson: Poisson,
        /// In kg/m³.
        density: Positive,
        /// A strain that it may not pass in any direction, such as 0.1 for 10%.
        max_stretch: Option<Positive>,
        /// In Pa, constant, within a closed mesh. It pushes outward where positive.
        #[serde(default)]
        pressure: Finite,
        /// In Pa: the modulus with which a closed mesh holds its volume.
        #[serde(default)]
        bulk: NonNegative,
        /// The strain at which an edge tears.
        tear: Option<Positive>,
        wind: Option<WindTable>,
    }
}

const KEYS: &[KeyInfo] = &[
    KeyInfo::file("mesh"),
    KeyInfo::new("thickness").label("thickness (m)"),
    KeyInfo::YOUNG,
    KeyInfo::POISSON,
    KeyInfo::DENSITY,
    KeyInfo::stiffness("bulk"),
];

impl BodyTable for ShellTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn has_slopes(&self) -> bool {
        true
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        self.source().reserve(&format!("{KIND}.{name}"), builder)
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let mut source = self.source().build(&key, builder)?;
        source.sheet.sort_triangles();
        let edges = Edges::new(&source.sheet.triangles);
        let properties = self.properties(&source, builder.take_history_slot());
        self.validate(&source, &edges, &properties.fluids).map_err(builder.context.fault(&key))?;

        let (low, high) = bounds(&source.sheet.points);
        if self.thickness.0 > THICKEST * (high - low).max() {
            let (thickness, size) = (short(self.thickness.0), short((high - low).max()));
            let doubt = format!(
                "it is {thickness} m thick and only {size} m across, and a shell must be thin; `thickness` is in metres, whatever the `scale`, and a thick body is a `solid`"
            );
            builder.context.warn(&key, doubt);
        }

        let first = builder.nodes.rest.len();
        let clamping_pin = source.clamping_pins(name, builder);
        let AngleLayout { places, angles, inertias, clamps } =
            AngleLayout::new(&source.sheet, &edges, &properties.section, &clamping_pin, &mut builder.nodes);
        drop(clamping_pin);
        let triangles: Vec<[u32; 3]> = source
            .sheet
            .triangles
            .iter()
            .map(|corners| corners.map(|point| places[point as usize]))
            .collect();
        limit_clearances(&triangles, &mut builder.nodes);
        let length =
            |[a, b]: [u32; 2]| (source.sheet.points[a as usize] - source.sheet.points[b as usize]).norm();
        let mut data = BodyData {
            name: name.to_owned(),
            kind: KIND,
            nodes: first..builder.nodes.rest.len(),
            least_damping: self.rayleigh,
            min_edge: edges.iter().map(|sides| length(sides[0].ends)).fold(f64::INFINITY, f64::min),
            clamps,
            ..BodyData::default()
        };
        source.label(&mut data, places.iter().map(|&node| node as usize));

        let mut shell =
            Shell::new(data, properties, ShellMesh { triangles, angles, inertias }, &builder.nodes);
        self.common().finish(&mut shell.data, builder)?;
        shell.curvature.follow_faces(&mut builder.displacement, &mut builder.velocity);
        Ok(Arc::new(shell))
    }
}

impl ShellTable {
    fn source(&self) -> SheetSource<'_> {
        let placing = self.common().placing;
        SheetSource {
            mesh: self.mesh.as_deref(),
            grid: self.grid.as_ref(),
            placing,
            size: BodySize::of_shell,
        }
    }

    fn properties(&self, source: &SourcedSheet, history_slot: usize) -> ShellProperties {
        ShellProperties {
            section: ShellSection {
                thickness: self.thickness.0,
                material: DataSheet { young: self.young.0, density: self.density.0 },
                poisson: self.poisson.0,
                max_stretch: self.max_stretch.map(|given| given.0),
                retardation: self.rayleigh.stiffness.0,
            },
            fluids: Fluids::new(self.pressure.0, self.bulk.0, self.wind.as_ref()),
            tear: self.tear.map(|given| given.0),
            textures: source.sheet.textures[..].into(),
            history_slot,
        }
    }

    fn validate(&self, source: &SourcedSheet, edges: &Edges, fluids: &Fluids) -> Result<(), Fault> {
        if let Some(sides) = edges.iter().find(|sides| sides.len() > 2) {
            let cause = format!(
                "it is no surface, which has at most two triangles at an edge: {}",
                source.describe(sides)
            );
            return Err(Fault::new("mesh", cause));
        }
        if let Some(pinch) = edges.pinch(&source.sheet.triangles) {
            let cause = format!(
                "it is no surface: separate fans of triangles touch in {}, and share no edge there",
                source.describe_point(pinch)
            );
            return Err(Fault::new("mesh", cause));
        }
        if self.tear.zip(self.max_stretch).is_some_and(|(tear, limit)| tear.0 >= limit.0) {
            return Err(Fault::new("tear", "it must be below `max_stretch`, which no edge ever reaches"));
        }
        fluids.validate(source, edges)
    }
}
