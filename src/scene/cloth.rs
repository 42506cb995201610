//! The `[cloth.NAME]` table.

use super::Builder;
use super::body::{Body, body_table};
use super::fabric::Fabric;
use super::load::{Applied, Kind};
use super::values::{Count, Finite, NonNegative, Positive, Vector};
use crate::error::Result;
use crate::force::Air;
use crate::format::{counted, point};
use crate::mesh::{Edges, Sheet, boundary};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A closed cloth encloses nothing if its volume is below this share of its size cubed.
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
struct Pattern {
    sheet: Sheet,
    source_nodes: Vec<u32>,
    source_count: usize,
    groups: IndexMap<String, Vec<u32>>,
}

impl ClothTable {
    pub fn build(&self, name: &str, builder: &mut Builder) -> Result<Body> {
        let (key, first) = (format!("cloth.{name}"), builder.nodes.rest.len() as u32);
        let Pattern { sheet, source_nodes, source_count, groups } = match (&self.mesh, &self.grid) {
            (Some(file), None) => self.read(file, &key, builder)?,
            (None, Some(grid)) => self.generate(grid, &key, builder)?,
            (Some(_), Some(_)) => return Err(builder.error(&key, "grid", "give `mesh` or `grid`, not both")),
            (None, None) => return Err(builder.error(&key, "mesh", "missing; give `mesh` or `grid`")),
        };
        self.check_edges(&sheet, &source_nodes, &key, builder)?;
        let fabric = Fabric {
            density: self.density.0,
            spring: self.common().spring(self.stiffness.map(|given| given.0), self.damping.0),
            bending: self.bending.0,
            bulk: self.bulk.0,
            tear: self.tear.map_or(f64::INFINITY, |given| given.0),
            wind_rate: self
                .wind
                .as_ref()
                .map_or(0.0, |wind| wind.density.0 * wind.velocity.get().norm() / self.density.0),
            textures: sheet.textures.into(),
        };
        let triangles = sheet.triangles.iter().map(|corners| corners.map(|node| first + node)).collect();
        let woven = fabric.weave(name, &sheet.points, triangles, |node| node, &mut builder.nodes);
        let thickness = self.thickness.map(|given| given.0).filter(|&thickness| thickness > 0.0);
        let body = Body { source_nodes, source_count, groups, thickness, ..woven };
        let (low, high) = crate::mesh::bounds(&sheet.points);
        let mut enclosures = body.cloth.iter().flat_map(|cloth| &cloth.enclosures);
        if self.bulk.0 > 0.0 && enclosures.any(|part| part.rest_volume <= EMPTY * (high - low).norm().powi(3))
        {
            return Err(builder.error(&key, "bulk", "the mesh is flat, so it has no volume to hold"));
        }
        let gas = (self.pressure.0 != 0.0).then_some(("pressure", Kind::Gas(self.pressure.0)));
        let wind = self
            .wind
            .as_ref()
            .map(|wind| ("wind", Kind::Wind(Air { velocity: wind.velocity.get(), density: wind.density.0 })));
        for (load, kind) in gas.into_iter().chain(wind) {
            builder.applied.push(Applied::on_faces(format!("{name}.{load}"), kind, &body.boundary, builder));
        }
        self.common().finish(body, &key, builder)
    }

    fn generate(&self, Grid { size, cells }: &Grid, key: &str, builder: &mut Builder) -> Result<Pattern> {
        let (&[x, z], &[n, m]) = (&size[..], &cells[..]) else {
            let field = if size.len() == 2 { "grid.cells" } else { "grid.size" };
            return Err(builder.error(key, field, "expected two numbers, along x and along z"));
        };
        builder.take_elements(2.0 * n.0 as f64 * m.0 as f64, key, "grid.cells")?;
        let mut sheet = Sheet::grid([x.0, z.0], [n.0 as u32, m.0 as u32]);
        self.common().placing.place(&mut sheet.points, key, builder)?;
        if sheet.first_flat().is_some() {
            return Err(builder.error(key, "grid", "as placed, its cells are too thin to have an area"));
        }
        let source_count = sheet.points.len();
        Ok(Pattern {
            sheet,
            source_nodes: (0..source_count as u32).collect(),
            source_count,
            ..Pattern::default()
        })
    }

    fn read(&self, file: &str, key: &str, builder: &mut Builder) -> Result<Pattern> {
        let source = builder.files.read_mesh(file, |cause| builder.error(key, "mesh", cause))?;
        let is_surface = source.mesh.tets.is_empty();
        let triangles = if is_surface { source.triangles.clone() } else { boundary(&source.mesh.tets) };
        builder.take_elements(triangles.len() as f64, key, "mesh")?;
        let (mut sheet, given) =
            (Sheet::new(source.mesh.points.clone(), triangles.clone(), source.textures.clone()), triangles);
        let heirs = sheet.weld();
        self.common().placing.place(&mut sheet.points, key, builder)?;
        if let Some(flat) = sheet.first_flat() {
            let ([a, b, c], [p, q, r]) = (given[flat], sheet.triangles[flat]);
            let flaw = if p == q || q == r || r == p { "an edge of zero length" } else { "no area" };
            let cause = format!(
                "triangle {flat} of {file}, on the nodes {a}, {b} and {c} (all counted from 0), has {flaw}"
            );
            return Err(builder.error(key, "mesh", cause));
        }
        let (repeats, welded) =
            (sheet.drop_repeats(), (0..).zip(&heirs).filter(|(own, heir)| own != *heir).count());
        if sheet.triangles.is_empty() {
            return Err(builder.error(key, "mesh", format!("{file} has no triangles")));
        }
        sheet.orient();
        let (source_count, source_nodes) = (heirs.len(), sheet.renumber());
        if welded > 0 {
            builder.warn(
                key,
                format!(
                    "joined {} to earlier ones in the same places; `nodes = [...]` names the first of each",
                    counted(welded, "node")
                ),
            );
        }
        if is_surface {
            let unused = source_count - source_nodes.len() - welded;
            source.repairs(unused, repeats).into_iter().for_each(|repair| builder.warn(key, repair));
        }
        let groups = source.groups.iter().map(|(name, group)| {
            let mut nodes: Vec<u32> =
                source.nodes_of(group).iter().map(|&node| heirs[node as usize]).collect();
            nodes.sort_unstable();
            (name.clone(), nodes)
        });
        Ok(Pattern { sheet, source_nodes, source_count, groups: groups.collect() })
    }

    /// Bending needs at most two triangles at each edge, and a filling needs exactly two.
    fn check_edges(&self, sheet: &Sheet, source_nodes: &[u32], key: &str, builder: &Builder) -> Result<()> {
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
            return Err(builder.error(key, "bending", cause));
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
        Err(builder.error(key, field, cause))
    }
}
