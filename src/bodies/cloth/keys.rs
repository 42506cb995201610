//! The `[cloth.NAME]` table.

use super::{Cloth, Fabric, KIND};
use crate::bodies::common_keys::body_table;
use crate::bodies::sheet::{Fluids, Grid, SheetSource, WindTable};
use crate::bodies::size::BodySize;
use crate::bodies::{Body, BodyBuilder, BodyTable, KeyInfo};
use crate::error::Result;
use crate::input::{Finite, NonNegative, Positive};
use crate::mesh::Edges;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

body_table! {
    /// A sheet of triangles, with a spring along each edge.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [cloth.sheet]")]
    pub struct ClothTable {
        /// A file of triangles, or of tetrahedra whose outside is taken, relative to the experiment. Or give `grid`.
        mesh: Option<String>,
        grid: Option<Grid>,
        /// In kg/m².
        density: Positive,
        /// In N/m, of each edge. With none, it is inextensible.
        stiffness: Option<NonNegative>,
        /// In N·s/m, of each edge.
        #[serde(default)]
        damping: NonNegative,
        /// In N·m: a hinge constant, whose effect depends on the mesh. A `shell` bends by its real modulus.
        #[serde(default)]
        bending: NonNegative,
        /// In m. Contact keeps half of this on each side.
        thickness: Option<NonNegative>,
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
    KeyInfo::stiffness("stiffness"),
    KeyInfo::stiffness("bending"),
    KeyInfo::stiffness("bulk"),
    KeyInfo::new("density").label("density (kg/m²)"),
];

impl BodyTable for ClothTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        self.source().reserve(&format!("{KIND}.{name}"), builder)
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let source = self.source().build(&key, builder)?;
        let edges = Edges::new(&source.sheet.triangles);
        if let Some(sides) = edges.iter().find(|sides| sides.len() > 2).filter(|_| self.bending.0 > 0.0) {
            let cause = format!("it needs a manifold mesh, but {}", source.describe(sides));
            return Err(builder.context.error(&key, "bending", cause));
        }
        let fluids = Fluids::new(self.pressure.0, self.bulk.0, self.wind.as_ref());
        fluids.validate(&source, &edges).map_err(builder.context.fault(&key))?;
        let fabric = Fabric {
            density: self.density.0,
            bond_law: self.common().bond_law(self.stiffness.map(|given| given.0), self.damping.0),
            bending: self.bending.0,
            tear: self.tear.map_or(f64::INFINITY, |given| given.0),
            thickness: self.thickness.map(|given| given.0).filter(|&thickness| thickness > 0.0),
            fluids,
            textures: source.sheet.textures[..].into(),
        };
        let first = builder.nodes.rest.len();
        let triangles =
            source.sheet.triangles.iter().map(|corners| corners.map(|node| first as u32 + node)).collect();
        let mut cloth =
            Cloth::new(name, fabric, &source.sheet.points, triangles, &|node| node, &mut builder.nodes);
        source.label(&mut cloth.data, first..);
        self.common().finish(&mut cloth.data, builder)?;
        Ok(Arc::new(cloth))
    }
}

impl ClothTable {
    fn source(&self) -> SheetSource<'_> {
        SheetSource {
            mesh: self.mesh.as_deref(),
            grid: self.grid.as_ref(),
            placing: self.common().placing,
            size: if self.bending.0 > 0.0 {
                |triangles, width| BodySize::of_sheet(triangles, width, true)
            } else {
                |triangles, width| BodySize::of_sheet(triangles, width, false)
            },
        }
    }
}
