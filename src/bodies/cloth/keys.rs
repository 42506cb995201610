//! The `[cloth.NAME]` table.

use super::{Cloth, Fabric, KIND};
use crate::bodies::common_keys::body_table;
use crate::bodies::forces::Air;
use crate::bodies::size::BodySize;
use crate::bodies::{Body, BodyBuilder, BodyTable, KeyInfo, SurfaceLoad};
use crate::error::Result;
use crate::format::{counted, point};
use crate::input::{Count, Finite, NonNegative, Positive, Vector};
use crate::mesh::{Edges, Sheet, Simplex, boundary, bounds};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A closed cloth encloses nothing if its volume is below this fraction of its size cubed.
const EMPTY: f64 = 1e-12;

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
        /// In N·m, as in discrete shells.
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

/// A generated rectangle in the plane y = 0, with a corner at the origin and one diagonal in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
struct Grid {
    /// Along x and z, in m.
    size: Vec<Positive>,
    cells: Vec<Count>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { velocity, density }")]
struct WindTable {
    /// In m/s.
    velocity: Vector,
    /// Of the air, in kg/m³.
    #[serde(default = "air_density")]
    density: NonNegative,
}

fn air_density() -> NonNegative {
    NonNegative(1.2)
}

/// A sheet, with what its source says of it.
#[derive(Default)]
struct SourcedSheet {
    sheet: Sheet,
    source_nodes: Vec<u32>,
    source_count: usize,
    groups: IndexMap<String, Vec<u32>>,
    group_cells: IndexMap<String, Vec<Simplex>>,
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
        let Some(&[n, m]) = self.grid.as_ref().map(|grid| &grid.cells[..]) else { return Ok(()) };
        let (key, triangles) = (format!("{KIND}.{name}"), 2.0 * n.0 as f64 * m.0 as f64);
        let size = BodySize::of_sheet(triangles, n.0.min(m.0) as f64, self.bending.0 > 0.0);
        builder.budget.add(size, format!("{key}.grid.cells"));
        builder.take_elements(triangles, &key, "grid.cells")
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let first = builder.nodes.rest.len() as u32;
        let SourcedSheet { sheet, source_nodes, source_count, groups, group_cells } =
            match (&self.mesh, &self.grid) {
                (Some(file), None) => self.read(file, &key, builder)?,
                (None, Some(grid)) => self.generate(grid, &key, builder)?,
                (Some(_), Some(_)) => {
                    return Err(builder.context.error(&key, "grid", "give `mesh` or `grid`, not both"));
                }
                (None, None) => {
                    return Err(builder.context.error(&key, "mesh", "missing; give `mesh` or `grid`"));
                }
            };
        self.check_edges(&sheet, &source_nodes, &key, builder)?;
        let fabric = Fabric {
            density: self.density.0,
            bond_law: self.common().bond_law(self.stiffness.map(|given| given.0), self.damping.0),
            bending: self.bending.0,
            bulk: self.bulk.0,
            tear: self.tear.map_or(f64::INFINITY, |given| given.0),
            thickness: self.thickness.map(|given| given.0).filter(|&thickness| thickness > 0.0),
            loads: self.loads(),
            textures: sheet.textures.into(),
        };
        let triangles = sheet.triangles.iter().map(|corners| corners.map(|node| first + node)).collect();
        let mut cloth = Cloth::new(name, fabric, &sheet.points, triangles, &|node| node, &mut builder.nodes);
        cloth.data.source_nodes = source_nodes;
        cloth.data.source_count = source_count;
        cloth.data.groups = groups;
        cloth.data.group_cells = Arc::new(group_cells);
        let (low, high) = bounds(&sheet.points);
        let least_volume = EMPTY * (high - low).norm().powi(3);
        if self.bulk.0 > 0.0 && cloth.enclosures.iter().any(|part| part.rest_volume <= least_volume) {
            return Err(builder.context.error(&key, "bulk", "the mesh is flat, so it has no volume to hold"));
        }
        self.common().finish(&mut cloth.data, builder)?;
        Ok(Arc::new(cloth))
    }
}

impl ClothTable {
    fn loads(&self) -> Vec<SurfaceLoad> {
        let mut loads = Vec::new();
        if self.pressure.0 != 0.0 {
            loads.push(SurfaceLoad::Gas(self.pressure.0));
        }
        if let Some(wind) = &self.wind {
            loads.push(SurfaceLoad::Wind(Air { velocity: wind.velocity.get(), density: wind.density.0 }));
        }
        loads
    }

    fn generate(
        &self,
        Grid { size, cells }: &Grid,
        key: &str,
        builder: &mut BodyBuilder,
    ) -> Result<SourcedSheet> {
        let (&[x, z], &[n, m]) = (&size[..], &cells[..]) else {
            let field = if size.len() == 2 { "grid.cells" } else { "grid.size" };
            return Err(builder.context.error(key, field, "expected two numbers, along x and along z"));
        };
        let mut sheet = Sheet::grid([x.0, z.0], [n.0 as u32, m.0 as u32]);
        self.common().placing.place(&mut sheet.points, key, &builder.context)?;
        if sheet.first_flat().is_some() {
            return Err(builder.context.error(
                key,
                "grid",
                "as placed, its cells are too thin to have an area",
            ));
        }
        let source_count = sheet.points.len();
        Ok(SourcedSheet {
            sheet,
            source_nodes: (0..source_count as u32).collect(),
            source_count,
            ..SourcedSheet::default()
        })
    }

    fn read(&self, file: &str, key: &str, builder: &mut BodyBuilder) -> Result<SourcedSheet> {
        let source =
            builder.context.files.read_mesh(file, |cause| builder.context.error(key, "mesh", cause))?;
        source.warnings().into_iter().for_each(|warning| builder.context.warn(key, warning));
        let is_surface = source.mesh.tets.is_empty();
        let mut triangles = if is_surface { source.triangles.clone() } else { boundary(&source.mesh.tets) };
        builder.context.seams(&source.mesh.points, &source.mesh.tets).drop_buried(&mut triangles);
        builder.take_elements(triangles.len() as f64, key, "mesh")?;
        builder.budget.add(
            BodySize::of_sheet(triangles.len() as f64, 1.0, self.bending.0 > 0.0),
            format!("{key}.mesh"),
        );
        builder.budget.require(builder.context.document)?;
        let mut sheet = Sheet::new(source.mesh.points.clone(), triangles.clone(), source.textures.clone());
        let welded_to = sheet.weld();
        self.common().placing.place(&mut sheet.points, key, &builder.context)?;
        if let Some(flat) = sheet.first_flat() {
            let [a, b, c] = triangles[flat];
            let [p, q, r] = sheet.triangles[flat];
            let flaw = if p == q || q == r || r == p { "an edge of zero length" } else { "no area" };
            let cause = format!(
                "triangle {flat} of {file}, on the nodes {a}, {b} and {c} (all counted from 0), has {flaw}"
            );
            return Err(builder.context.error(key, "mesh", cause));
        }
        let repeats = sheet.drop_repeats();
        let welded = (0..).zip(&welded_to).filter(|(own, kept)| own != *kept).count();
        if sheet.triangles.is_empty() {
            return Err(builder.context.error(key, "mesh", format!("{file} has no triangles")));
        }
        sheet.orient();
        let source_count = welded_to.len();
        let source_nodes = sheet.renumber();
        if welded > 0 {
            builder.context.warn(
                key,
                format!(
                    "joined {} to earlier ones in the same places; `nodes = [...]` names the first of each",
                    counted(welded, "node")
                ),
            );
        }
        if is_surface {
            let unused = source_count - source_nodes.len() - welded;
            for repair in source.repairs(unused, repeats) {
                builder.context.warn(key, repair);
            }
        }
        let groups = source.groups.iter().map(|(name, group)| {
            let mut nodes: Vec<u32> =
                source.nodes_of(group).iter().map(|&node| welded_to[node as usize]).collect();
            nodes.sort_unstable();
            (name.clone(), nodes)
        });
        let group_cells = source.groups.iter().map(|(name, group)| {
            (
                name.clone(),
                source.cells_of(group).into_iter().map(|cell| cell.renumbered(&welded_to)).collect(),
            )
        });
        Ok(SourcedSheet {
            sheet,
            source_nodes,
            source_count,
            groups: groups.collect(),
            group_cells: group_cells.collect(),
        })
    }

    /// Bending needs at most two triangles at each edge, and a filling needs exactly two.
    fn check_edges(
        &self,
        sheet: &Sheet,
        source_nodes: &[u32],
        key: &str,
        builder: &BodyBuilder,
    ) -> Result<()> {
        let edges = Edges::new(&sheet.triangles);
        let describe = |[a, b]: [u32; 2], triangles: usize| {
            let [first, second] = [a, b].map(|end| source_nodes[end as usize]);
            let place = point(&(0.5 * (sheet.points[a as usize] + sheet.points[b as usize])));
            format!(
                "the edge between nodes {first} and {second}, at {place}, has {}",
                counted(triangles, "triangle")
            )
        };
        if let Some(sides) = edges.iter().find(|sides| sides.len() > 2).filter(|_| self.bending.0 > 0.0) {
            let cause = format!("it needs a manifold mesh, but {}", describe(sides[0].ends, sides.len()));
            return Err(builder.context.error(key, "bending", cause));
        }
        let filling = [("pressure", self.pressure.0), ("bulk", self.bulk.0)]
            .into_iter()
            .find(|(_, value)| *value != 0.0);
        let Some(((field, _), sides)) = filling.zip(edges.leak()) else { return Ok(()) };
        let cause = match sides.len() {
            1 => format!("it needs a closed mesh, and this one is open: {}. A [load.NAME] can press on an open one", describe(sides[0].ends, 1)),
            2 => "it needs a closed mesh, and this one has no inside, since its triangles cannot all face one way".to_owned(),
            count => format!("it needs a closed, manifold mesh, but {}", describe(sides[0].ends, count)),
        };
        Err(builder.context.error(key, field, cause))
    }
}
